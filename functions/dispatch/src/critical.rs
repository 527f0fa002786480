//! The requests that hooks are kept from, so that a broken one cannot stop its cluster.

use shared::Request;
use shared::description::RuleWithOperations;
use shared::matching::resource_parts;

/// Something that a cluster needs to keep running, and that a wildcard therefore does not reach.
pub(crate) struct CriticalResource {
    pub(crate) group: &'static str,
    /// `None` for the whole group.
    pub(crate) resource: Option<&'static str>,
}

pub(crate) const CRITICAL_RESOURCES: [CriticalResource; 4] = [
    CriticalResource { group: "coordination.k8s.io", resource: Some("leases") },
    CriticalResource { group: "", resource: Some("nodes") },
    CriticalResource { group: "authentication.k8s.io", resource: None },
    CriticalResource { group: "authorization.k8s.io", resource: None },
];

impl CriticalResource {
    fn is(&self, group: &str, resource: &str) -> bool {
        group == self.group && self.resource.is_none_or(|own| own == resource)
    }

    /// Whether `rule` would match some request for this resource.
    pub(crate) fn is_reached_by(&self, rule: &RuleWithOperations) -> bool {
        let mut groups = rule.api_groups.iter().flatten();
        groups.any(|group| group == "*" || group == self.group)
            && resources(rule).any(|name| name == "*" || self.is(self.group, name))
    }

    /// Whether `rules` ask for this resource by name, or by a group other than the core one.
    pub(crate) fn is_named_by(&self, rules: &[RuleWithOperations]) -> bool {
        let is_its_own = |name: &str| match self.resource {
            Some(own) => name == own,
            None => name.ends_with("reviews"),
        };
        rules.iter().filter(|rule| self.is_reached_by(rule)).any(|rule| {
            resources(rule).any(is_its_own)
                || rule.api_groups.iter().flatten().any(|g| !g.is_empty() && g == self.group)
        })
    }
}

fn resources(rule: &RuleWithOperations) -> impl Iterator<Item = &str> {
    rule.resources.iter().flatten().map(|entry| resource_parts(entry).0)
}

/// Whether a hook with these `rules` is called for the request, given that they match it.
pub(crate) fn may_see(rules: &[RuleWithOperations], request: &Request) -> bool {
    let (group, resource) = (&request.resource.group, &request.resource.resource);
    !is_exempt(request)
        && CRITICAL_RESOURCES
            .iter()
            .all(|critical| !critical.is(group, resource) || critical.is_named_by(rules))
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
