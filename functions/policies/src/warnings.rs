//! What an operator should know about bindings that load, and may not do what was meant.

use shared::description::RuleWithOperations;
use shared::matching::critical::CRITICAL_RESOURCES;
use shared::matching::{lists, resource_parts};
use shared::quote::Quoted;

use crate::binding::Binding;
use crate::rules;

pub(crate) fn about(bindings: &[Binding]) -> Vec<String> {
    let mut warnings = Vec::new();
    for binding in bindings {
        let rules = rules::joined(binding);
        let reaches = |group, resource| rules.iter().any(|rule| is_for(rule, group, resource));
        let excluded = binding.policy.matcher.excluded.iter().chain(&binding.matcher.excluded);
        let excluded = excluded.filter(|it| it.names.is_empty() && is_for(&it.rule, "", "secrets"));
        let is_kept =
            |operation: &str| excluded.clone().any(|it| lists(&it.rule.operations, operation));
        let sends_secrets = ["CREATE", "UPDATE", "DELETE"].into_iter().any(|operation| {
            let mut rules = rules.iter().filter(|rule| is_for(rule, "", "secrets"));
            rules.any(|rule| lists(&rule.operations, operation)) && !is_kept(operation)
        });
        let mut warn = |holds: bool, text: &str| {
            if holds {
                let [name, policy] = [&binding.name, &binding.policy.name].map(|it| Quoted(it));
                warnings.push(format!("binding {name} of policy {policy} {text}"));
            }
        };
        warn(rules.is_empty(), "is for no request: its rules and the policy's have none in common");
        warn(sends_secrets, "has Secrets sent out of the cluster, with their data");
        warn(
            ["validatingwebhookconfigurations", "mutatingwebhookconfigurations"]
                .iter()
                .any(|it| reaches("admissionregistration.k8s.io", it)),
            "does not hold for webhook configurations, which an apiserver sends to no webhook",
        );
        warn(
            CRITICAL_RESOURCES
                .iter()
                .any(|it| it.resource.is_some() && it.is_left_out(&rules, binding.written_rules())),
            "does not hold for nodes or leases unless a rule names them, so that an outage cannot stop the cluster",
        );
        let (effect, cause) = match binding.params.at_best() {
            Ok([]) => ("skips", "no param is found"),
            Ok(_) => continue,
            Err(cause) => (if binding.policy.fails_closed { "refuses" } else { "skips" }, cause),
        };
        warn(
            true,
            &format!(
                "{effect} every request that it is for: {cause}. Params come from the files alone"
            ),
        );
    }
    warnings
}

fn is_for(rule: &RuleWithOperations, group: &str, resource: &str) -> bool {
    let mut resources = rule.resources.iter().flatten().map(|it| resource_parts(it));
    lists(&rule.api_groups, group)
        && resources.any(|(name, sub)| ["*", resource].contains(&name) && ["*", ""].contains(&sub))
}
