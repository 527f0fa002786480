//! Reads `matchConstraints` and `matchResources`.

use shared::config::InvalidField;
use shared::description::{LabelSelector, LabelSelectorRequirement};
use shared::matching::written::{MatchPolicy, Rule, Selector};

use crate::matching::{Matcher, NamedRule};

shared::view! {
    #[serde(deny_unknown_fields)]
    pub(super) struct WrittenMatcher {
        resource_rules: Vec<WrittenRule>,
        exclude_resource_rules: Vec<WrittenRule>,
        match_policy: Option<MatchPolicy>,
        namespace_selector: Selector,
        object_selector: Selector,
    }

    #[serde(deny_unknown_fields)]
    struct WrittenRule {
        resource_names: Vec<String>,
        operations: Vec<String>,
        api_groups: Vec<String>,
        api_versions: Vec<String>,
        resources: Vec<String>,
        scope: Option<String>,
    }
}

impl WrittenMatcher {
    pub(super) fn read(self) -> Result<Matcher, InvalidField> {
        Ok(Matcher {
            rules: rules("resourceRules", self.resource_rules)?,
            excluded: rules("excludeResourceRules", self.exclude_resource_rules)?,
            exact_versions: self.match_policy == Some(MatchPolicy::Exact),
            namespace_selector: self.namespace_selector.read("namespaceSelector")?,
            object_selector: self.object_selector.read("objectSelector")?,
        })
    }
}

fn rules(key: &str, written: Vec<WrittenRule>) -> Result<Vec<NamedRule>, InvalidField> {
    let rules = written.into_iter().enumerate().map(|(index, written)| {
        let WrittenRule { resource_names, operations, api_groups, api_versions, resources, scope } =
            written;
        let rule = Rule { operations, api_groups, api_versions, resources, scope };
        Ok(NamedRule { rule: rule.read(&format!("{key}[{index}]"))?, names: resource_names })
    });
    rules.collect()
}

/// The selector for the labels that both `a` and `b` select.
pub(super) fn both(a: &LabelSelector, b: &LabelSelector) -> LabelSelector {
    if *a == LabelSelector::default() || a == b {
        return b.clone();
    }
    let mut both = a.clone();
    // As requirements, since the two may want different values of one label.
    let labels = b.match_labels.iter().flatten().map(|(key, value)| LabelSelectorRequirement {
        key: key.clone(),
        operator: "In".to_owned(),
        values: Some(vec![value.clone()]),
    });
    for requirement in labels.chain(b.match_expressions.iter().flatten().cloned()) {
        both.match_expressions.get_or_insert_default().push(requirement);
    }
    both
}
