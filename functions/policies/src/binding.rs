//! A binding, joined with its policy and its params.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shared::Request;
use shared::description::{LabelSelector, RuleWithOperations};
use shared::matching::critical;

use crate::matching::{Matcher, RuleMatch};
use crate::params::Params;
use crate::policy::Policy;

#[derive(Debug)]
pub(crate) struct Binding {
    pub(crate) name: String,
    pub(crate) policy: Arc<Policy>,
    pub(crate) matcher: Matcher,
    /// What both the policy's and the binding's `namespaceSelector` ask for.
    pub(crate) namespace_selector: LabelSelector,
    pub(crate) params: Params,
    pub(crate) actions: Vec<Action>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) enum Action {
    Deny,
    Warn,
    Audit,
}

impl Binding {
    /// Whether a request is refused if Ravelin cannot decide on it.
    pub(crate) fn fails_closed(&self) -> bool {
        self.policy.fails_closed && self.actions.contains(&Action::Deny)
    }

    /// The rules of the policy and of the binding.
    pub(crate) fn written_rules(&self) -> impl Iterator<Item = &RuleWithOperations> + Clone {
        self.policy.matcher.rules.iter().chain(&self.matcher.rules).map(|it| &it.rule)
    }

    /// What the rules of the policy and the binding say of a request. Selectors are not looked at.
    pub(crate) fn rule_match(&self, request: &Request) -> RuleMatch {
        let found = self.policy.matcher.rule_match(request);
        // The policy's rules alone choose the version that the expressions see.
        let is_wanted = found != RuleMatch::No
            && self.matcher.rule_match(request) != RuleMatch::No
            && !critical::is_virtual(&request.resource.group)
            && critical::may_see(self.written_rules(), request);
        if is_wanted { found } else { RuleMatch::No }
    }
}
