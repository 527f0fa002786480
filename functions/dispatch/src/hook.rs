//! One downstream webhook.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use shared::Request;
use shared::cluster::ServicePort;
use shared::description::{LabelSelector, RuleWithOperations, Stage};
use shared::matching;

use crate::conditions::Condition;
use crate::proxy_calls;
use crate::transport::{ServiceTarget, Target, Trust};

/// A hook, as one cluster calls it.
pub(crate) struct Downstream {
    pub(crate) definition: Arc<Definition>,
    pub(crate) target: Target,
}

/// An entry of a webhook configuration, with its defaults filled in. Clusters share it.
pub(crate) struct Definition {
    pub(crate) name: String,
    /// The name of the webhook configuration that has this entry.
    pub(crate) configuration: String,
    pub(crate) stage: Stage,
    pub(crate) address: Address,
    pub(crate) rules: Vec<RuleWithOperations>,
    pub(crate) exact_versions: bool,
    pub(crate) namespace_selector: LabelSelector,
    pub(crate) object_selector: LabelSelector,
    pub(crate) conditions: Vec<Condition>,
    /// Whether a failed call refuses the request. Never true for a shadow hook.
    pub(crate) fail_closed: bool,
    pub(crate) timeout: Duration,
    pub(crate) side_effects: SideEffects,
    /// The `apiVersion` of the reviews that the hook is sent.
    pub(crate) review_version: &'static str,
    pub(crate) reinvoke: bool,
    pub(crate) shadow: bool,
    /// For a hook that names a Service: the Services of all such hooks. See [`proxy_calls`].
    pub(crate) proxied_services: OnceLock<Arc<[ServicePort]>>,
}

/// Where a hook is, with `{cluster}` not yet replaced.
pub(crate) enum Address {
    Url { url: String, trust: Trust, token_secret: Option<String> },
    Service { target: ServiceTarget, has_ca_bundle: bool },
}

impl Address {
    pub(crate) fn service(&self) -> Option<&ServicePort> {
        match self {
            Self::Url { .. } => None,
            Self::Service { target, .. } => Some(&target.port),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
pub(crate) enum SideEffects {
    None,
    NoneOnDryRun,
    #[serde(alias = "Unknown")]
    Some,
}

impl Deref for Downstream {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &self.definition
    }
}

impl Downstream {
    /// `CONFIGURATION/NAME`. The name alone is unique only within its configuration.
    pub(crate) fn full_name(&self) -> String {
        format!("{}/{}", self.configuration, self.name)
    }

    /// Whether an apiserver would go on to look at the hook's selectors.
    pub(crate) fn is_for(&self, request: &Request) -> bool {
        (self.rules_match(request) || self.needs_conversion(request))
            && !proxy_calls::is_call_to(self.unseen_services(), request)
    }

    /// The Services whose calls through the proxy this hook is not asked about.
    pub(crate) fn unseen_services(&self) -> &[ServicePort] {
        self.proxied_services.get().map_or(&[], |services| services)
    }

    /// Whether the hook's rules are for the request as it came.
    pub(crate) fn rules_match(&self, request: &Request) -> bool {
        let is_converted =
            request.request_resource.as_ref().is_some_and(|r| *r != request.resource);
        !(self.exact_versions && is_converted)
            && self.rules.iter().any(|rule| matching::rule_matches(rule, request))
            && matching::critical::may_see(self.rules.iter(), request)
    }

    /// Whether an apiserver would convert the request for this hook.
    ///
    /// Each validating hook has an entry that asks for its versions. Mutating ones share a review,
    /// which may come from an outdated entry. The core group has only one version.
    pub(crate) fn needs_conversion(&self, request: &Request) -> bool {
        self.stage == Stage::Mutating
            && !self.exact_versions
            && !request.resource.group.is_empty()
            && !self.rules_match(request)
            && self.rules.iter().any(|rule| matching::rule_matches_in_any_version(rule, request))
            && matching::critical::may_see(self.rules.iter(), request)
    }

    /// Whether a condition is left to the cluster, which can decide it only for a whole entry.
    pub(crate) fn needs_own_entry(&self) -> bool {
        self.conditions.iter().any(|condition| condition.compiled().is_none())
    }

    /// Whether calling the hook does something that a stranger must not be able to bring about.
    pub(crate) fn has_outside_effects(&self) -> bool {
        matches!(self.address, Address::Url { token_secret: Some(_), .. })
            || (!self.shadow && self.side_effects != SideEffects::None)
    }
}
