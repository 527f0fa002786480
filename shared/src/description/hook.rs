//! The entries of a webhook configuration.

use k8s_openapi::api::admissionregistration::v1::{MatchCondition, RuleWithOperations};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};

use crate::names::split_api_version;
use crate::review::Operation;
use crate::selector::NAME_LABEL;

/// When an apiserver calls a webhook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// In turn, before validation; the webhook may change the object.
    Mutating,
    /// In parallel, last.
    Validating,
}

/// The requests that stay with an entry of upstream's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Remainder {
    /// The name of the entry.
    pub upstream_hook: &'static str,
    /// What the entry must have among its `matchConditions`.
    pub condition: MatchCondition,
}

/// One entry of a webhook configuration.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use]
pub struct Hook {
    /// The entry is named `<name>.<endpoint>.ravelin`, which users see in denials.
    pub name: String,
    /// Which requests it is for.
    pub rules: Vec<RuleWithOperations>,
    /// Whether a request in a version that no rule names is left out, instead of being converted.
    pub exact_versions: bool,
    /// Whether a request is refused when the endpoint cannot be reached.
    pub fail_closed: bool,
    /// How long the apiserver waits, from 1 to 30.
    pub timeout_seconds: u8,
    /// Which namespaces it is for.
    pub namespace_selector: LabelSelector,
    /// Which objects it is for.
    pub object_selector: LabelSelector,
    /// CEL expressions that must all hold for the apiserver to call.
    pub match_conditions: Vec<MatchCondition>,
    /// Whether a mutator is called again after a later one has changed the object.
    pub reinvoke: bool,
}

impl Hook {
    /// An entry that fails closed after 5 seconds, and has no rules yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            rules: Vec::new(),
            exact_versions: false,
            fail_closed: true,
            timeout_seconds: 5,
            namespace_selector: LabelSelector::default(),
            object_selector: LabelSelector::default(),
            match_conditions: Vec::new(),
            reinvoke: false,
        }
    }

    /// Adds a rule. `api_version` is spelt as in a manifest: `v1`, `apps/v1`.
    pub fn on(mut self, operations: &[Operation], api_version: &str, resources: &[&str]) -> Self {
        let (group, version) = split_api_version(api_version);
        self.rules.push(RuleWithOperations {
            api_groups: Some(vec![group.to_owned()]),
            api_versions: Some(vec![version.to_owned()]),
            operations: Some(operations.iter().map(|op| op.as_str().to_owned()).collect()),
            resources: Some(resources.iter().map(|&resource| resource.to_owned()).collect()),
            scope: Some("*".to_owned()),
        });
        self
    }

    /// Narrows it to the objects that have a label, with this value or else with any.
    pub fn only_labelled(mut self, key: &str, value: Option<&str>) -> Self {
        let (selector, key) = (&mut self.object_selector, key.to_owned());
        if let Some(value) = value {
            selector.match_labels.get_or_insert_default().insert(key, value.to_owned());
        } else {
            let exists = LabelSelectorRequirement { key, operator: "Exists".into(), values: None };
            selector.match_expressions.get_or_insert_default().push(exists);
        }
        self
    }

    /// Narrows it to the requests for which a CEL expression holds.
    #[cfg(feature = "unstable")]
    pub fn only_if(mut self, name: &str, expression: impl ToString) -> Self {
        let (name, expression) = (name.to_owned(), expression.to_string());
        self.match_conditions.push(MatchCondition { name, expression });
        self
    }

    /// Narrows it to the namespaces whose label `key` meets a selector's `operator`.
    #[cfg(feature = "unstable")]
    pub fn only_in_namespaces(mut self, key: &str, operator: &str, values: Vec<String>) -> Self {
        let (key, operator) = (key.to_owned(), operator.to_owned());
        let values = Some(values).filter(|values| !values.is_empty());
        let requirements = self.namespace_selector.match_expressions.get_or_insert_default();
        requirements.push(LabelSelectorRequirement { key, operator, values });
        self
    }

    /// Leaves these namespaces out.
    pub fn except_namespaces(mut self, names: impl IntoIterator<Item = String>) -> Self {
        let requirements = self.namespace_selector.match_expressions.get_or_insert_default();
        let earlier = requirements.extract_if(.., |r| r.key == NAME_LABEL && r.operator == "NotIn");
        let mut names: Vec<_> = earlier.filter_map(|r| r.values).flatten().chain(names).collect();
        names.sort();
        names.dedup();
        if !names.is_empty() {
            requirements.push(LabelSelectorRequirement {
                key: NAME_LABEL.to_owned(),
                operator: "NotIn".to_owned(),
                values: Some(names),
            });
        }
        // An apiserver stores no empty list, and registration compares with what is stored.
        self.namespace_selector.match_expressions.take_if(|requirements| requirements.is_empty());
        self
    }
}
