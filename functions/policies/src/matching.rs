//! A policy's `matchConstraints`, or a binding's `matchResources`.

use shared::Request;
use shared::description::{LabelSelector, RuleWithOperations};
use shared::matching::{lists, rule_matches, rule_matches_in_any_version};

#[derive(Debug, Default)]
pub(crate) struct Matcher {
    /// A binding may have none, and is then for every resource.
    pub(crate) rules: Vec<NamedRule>,
    pub(crate) excluded: Vec<NamedRule>,
    /// Whether its `matchPolicy` is `Exact`.
    pub(crate) exact_versions: bool,
    pub(crate) namespace_selector: LabelSelector,
    pub(crate) object_selector: LabelSelector,
}

#[derive(Debug)]
pub(crate) struct NamedRule {
    pub(crate) rule: RuleWithOperations,
    /// Empty for every name.
    pub(crate) names: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RuleMatch {
    No,
    Yes,
    /// An apiserver would convert the object first, if it serves the rule's version.
    InOtherVersion,
}

impl Matcher {
    pub(crate) fn rule_match(&self, request: &Request) -> RuleMatch {
        let original = request.request_resource.as_ref().unwrap_or(&request.resource);
        let is_named =
            |rule: &&NamedRule| rule.names.is_empty() || rule.names.contains(&request.name);
        let lists_original = |rule: &RuleWithOperations| {
            lists(&rule.api_versions, &original.version)
                && rule_matches_in_any_version(rule, request)
        };
        let applies = |it: &NamedRule| {
            lists_original(&it.rule) || !self.exact_versions && rule_matches(&it.rule, request)
        };
        let rules = || self.rules.iter().filter(is_named);
        // The core group has one version.
        let may_convert = !self.exact_versions && !request.resource.group.is_empty();
        if self.excluded.iter().filter(is_named).any(applies) {
            RuleMatch::No
        } else if self.rules.is_empty()
            || rules().any(|it| rule_matches(&it.rule, request) && applies(it))
        {
            RuleMatch::Yes
        } else if rules()
            .any(|it| applies(it) || may_convert && rule_matches_in_any_version(&it.rule, request))
        {
            RuleMatch::InOtherVersion
        } else {
            RuleMatch::No
        }
    }
}
