//! What an operator should know about bindings that load, and may not do what was meant.

use shared::matching::critical::CRITICAL_RESOURCES;
use shared::matching::resource_parts;
use shared::quote::Quoted;

use crate::binding::Binding;
use crate::entries;
use crate::params::Params;

pub(crate) fn about(bindings: &[Binding]) -> Vec<String> {
    let mut warnings = Vec::new();
    for binding in bindings {
        let rules = entries::rules(binding);
        let reaches = |group: &str, resource: &str| {
            rules.iter().any(|rule| {
                rule.api_groups.iter().flatten().any(|it| it == "*" || it == group)
                    && rule
                        .resources
                        .iter()
                        .flatten()
                        .any(|it| ["*", resource].contains(&resource_parts(it).0))
            })
        };
        let excludes_secrets = [&binding.policy.matcher, &binding.matcher].iter().any(|matcher| {
            let mut resources =
                matcher.excluded.iter().flat_map(|it| it.rule.resources.iter().flatten());
            resources.any(|resource| resource == "secrets")
        });
        let mut warn = |holds: bool, text: &str| {
            if holds {
                let [name, policy] = [&binding.name, &binding.policy.name].map(|it| Quoted(it));
                warnings.push(format!("binding {name} of policy {policy} {text}"));
            }
        };
        warn(rules.is_empty(), "is for no request: its rules and the policy's have none in common");
        warn(
            reaches("", "secrets") && !excludes_secrets,
            "has Secrets sent out of the cluster, with their data",
        );
        warn(
            ["validating", "mutating"].iter().any(|stage| {
                reaches("admissionregistration.k8s.io", &format!("{stage}webhookconfigurations"))
            }),
            "does not hold for webhook configurations, which an apiserver sends to no webhook",
        );
        warn(
            CRITICAL_RESOURCES
                .iter()
                .any(|it| it.resource.is_some() && it.is_left_out(&rules, binding.written_rules())),
            "does not hold for nodes or leases unless a rule names them, so that an outage cannot stop the cluster",
        );
        if let Params::Fixed(Err(cause)) = &binding.params {
            let effect = if binding.policy.fails_closed { "refuses" } else { "skips" };
            warn(
                true,
                &format!(
                    "{effect} every request that it is for: {cause}. Params come from the files alone"
                ),
            );
        }
    }
    warnings
}
