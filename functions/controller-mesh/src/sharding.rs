//! Which ShardingConfig a pod belongs to.

use shared::cluster::Resource;
use shared::description::{LabelSelector, LabelSelectorRequirement};
use shared::names::is_dns_subdomain;
use shared::selector::{self, ExpressionExt};
use shared::view::{Metadata, StringMap};

use crate::refusal::Refusal;

pub(crate) const SHARDING_CONFIGS: Resource =
    Resource::new("ctrlmesh.kusionstack.io", "v1alpha1", "shardingconfigs");

shared::view! {
    pub(crate) struct ShardingConfig {
        pub(crate) metadata: Metadata,
        pub(crate) spec: Spec,
    }

    pub(crate) struct Spec {
        /// Marks a template from which the manager makes the real configs.
        root: Option<serde::de::IgnoredAny>,
        selector: Option<LabelSelector>,
        pub(crate) controller: Option<Controller>,
        pub(crate) webhook: Option<Webhook>,
    }

    pub(crate) struct Controller {
        pub(crate) leader_election_name: String,
    }

    pub(crate) struct Webhook {
        pub(crate) cert_dir: String,
        pub(crate) port: i64,
    }
}

/// The one config that selects these labels.
pub(crate) fn select<'a>(
    configs: &'a [ShardingConfig],
    labels: &StringMap,
) -> Result<&'a ShardingConfig, Refusal> {
    let selects =
        |selector: &LabelSelector| selector::matches(selector, labels) && is_valid(selector);
    let mut matching: Vec<_> = configs
        .iter()
        .filter(|config| config.spec.root.is_none())
        .filter(|config| config.spec.selector.as_ref().is_some_and(selects))
        .collect();
    matching.sort_by_key(|config| &config.metadata.name);
    match matching[..] {
        [only] => Ok(only),
        [] => Err(Refusal::new(
            "can not find ShardingConfig to inject proxy container, if don't need it please \
             disable ctrlmesh webhook label",
        )),
        [first, second, ..] => Err(Refusal::new(format!(
            "multiple ShardingConfig {} {} matched",
            first.metadata.name, second.metadata.name
        ))),
    }
}

/// The CRD stores any selector, and a mistaken `NotIn` or `DoesNotExist` would match every pod.
fn is_valid(selector: &LabelSelector) -> bool {
    let is_name = |name: &str| {
        let is_edge = |c: char| c.is_ascii_alphanumeric();
        name.len() <= 63
            && name.starts_with(is_edge)
            && name.ends_with(is_edge)
            && name.chars().all(|c| is_edge(c) || "-_.".contains(c))
    };
    let is_key = |key: &str| match key.split_once('/') {
        Some((prefix, name)) => is_dns_subdomain(prefix) && is_name(name),
        None => is_name(key),
    };
    let fits_operator = |LabelSelectorRequirement { operator, values, .. }: &_| {
        values.as_ref().is_none_or(Vec::is_empty) != matches!(operator.as_str(), "In" | "NotIn")
    };
    selector.match_expressions.iter().flatten().all(fits_operator)
        && selector::expressions(selector).all(|wanted| {
            is_key(wanted.key())
                && wanted.values().iter().all(|value| value.is_empty() || is_name(value))
        })
}
