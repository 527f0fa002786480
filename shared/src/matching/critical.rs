//! The requests that users' hooks and policies are kept from, so that an outage cannot stop a cluster.

use super::rules::{lists, resource_parts};
use crate::Request;
use crate::description::RuleWithOperations;

/// Something that a cluster needs to keep running, and that a wildcard therefore does not reach.
pub struct CriticalResource {
    group: &'static str,
    /// `None` for the whole group.
    pub resource: Option<&'static str>,
}

/// Leases, nodes, and the reviews by which the cluster's parts recognise each other.
pub const CRITICAL_RESOURCES: [CriticalResource; 4] = [
    CriticalResource { group: "coordination.k8s.io", resource: Some("leases") },
    CriticalResource { group: "", resource: Some("nodes") },
    CriticalResource { group: "authentication.k8s.io", resource: None },
    CriticalResource { group: "authorization.k8s.io", resource: None },
];

impl CriticalResource {
    fn is(&self, group: &str, resource: &str) -> bool {
        group == self.group && self.resource.is_none_or(|own| own == resource)
    }

    /// Whether the rules of an entry reach this resource, and those that the user `wrote` do not ask
    /// for it.
    pub fn is_left_out<'a>(
        &self,
        entry: &[RuleWithOperations],
        wrote: impl Iterator<Item = &'a RuleWithOperations>,
    ) -> bool {
        entry.iter().any(|rule| self.is_reached_by(rule)) && !self.is_named_by(wrote)
    }

    /// The term of CEL that a request is not for this resource.
    pub fn exclusion(&self) -> String {
        let other_group = format!("request.resource.group != '{}'", self.group);
        match self.resource {
            Some(resource) => format!("{other_group} || request.resource.resource != '{resource}'"),
            None => other_group,
        }
    }

    /// Whether `rule` would match some request for this resource.
    fn is_reached_by(&self, rule: &RuleWithOperations) -> bool {
        lists(&rule.api_groups, self.group)
            && resources(rule).any(|name| name == "*" || self.is(self.group, name))
    }

    /// Whether `rules` ask for this resource by name, or by a group other than the core one.
    fn is_named_by<'a>(&self, rules: impl Iterator<Item = &'a RuleWithOperations>) -> bool {
        let is_its_own = |name: &str| match self.resource {
            Some(own) => name == own,
            None => name.ends_with("reviews"),
        };
        rules.filter(|rule| self.is_reached_by(rule)).any(|rule| {
            resources(rule).any(is_its_own)
                || rule.api_groups.iter().flatten().any(|g| !g.is_empty() && g == self.group)
        })
    }
}

fn resources(rule: &RuleWithOperations) -> impl Iterator<Item = &str> {
    rule.resources.iter().flatten().map(|entry| resource_parts(entry).0)
}

/// Whether a hook with these `rules` is called for the request, given that they match it.
pub fn may_see<'a>(
    rules: impl Iterator<Item = &'a RuleWithOperations> + Clone,
    request: &Request,
) -> bool {
    let (group, resource) = (&request.resource.group, &request.resource.resource);
    !is_exempt(request)
        && CRITICAL_RESOURCES
            .iter()
            .all(|critical| !critical.is(group, resource) || critical.is_named_by(rules.clone()))
}

/// Whether `group` holds only reviews, which are not stored, and which no policy ever sees.
pub fn is_virtual(group: &str) -> bool {
    CRITICAL_RESOURCES.iter().any(|it| it.group == group && it.resource.is_none())
}

/// Whether no webhook ever sees this request, so that a broken one can always be removed.
fn is_exempt(request: &Request) -> bool {
    let kind = &request.kind;
    let rest = kind.kind.strip_prefix("Validating").or_else(|| kind.kind.strip_prefix("Mutating"));
    kind.group == "admissionregistration.k8s.io"
        && matches!(
            rest,
            Some("WebhookConfiguration" | "AdmissionPolicy" | "AdmissionPolicyBinding")
        )
}
