//! The fields that webhooks and policies share, as a file has them. A rule or a selector that would
//! silently match nothing is refused.
//!
//! k8s-openapi's types pass over unknown fields, so a misspelt selector would select everything.

use serde::Deserialize;

use crate::config::{InvalidField, require};
use crate::description::{LabelSelector, LabelSelectorRequirement, RuleWithOperations};
use crate::names::{is_dns_subdomain, is_label_word};
use crate::quote::Quoted;
use crate::view::StringMap;

/// The most `matchConditions` that an apiserver takes in one webhook or policy.
pub const MAX_CONDITIONS: usize = 64;

crate::view! {
    /// One of a webhook's `rules`.
    #[serde(deny_unknown_fields)]
    #[allow(missing_docs, reason = "the names are the API's")]
    pub struct Rule {
        pub operations: Vec<String>,
        pub api_groups: Vec<String>,
        pub api_versions: Vec<String>,
        pub resources: Vec<String>,
        pub scope: Option<String>,
    }

    /// A label selector.
    #[serde(deny_unknown_fields)]
    pub struct Selector {
        match_labels: StringMap,
        match_expressions: Vec<Requirement>,
    }

    #[serde(deny_unknown_fields)]
    struct Requirement {
        key: String,
        operator: String,
        values: Vec<String>,
    }
}

/// A `matchPolicy`.
#[derive(Debug, Deserialize, PartialEq)]
#[allow(missing_docs, reason = "the names are the API's")]
pub enum MatchPolicy {
    Exact,
    Equivalent,
}

/// A `failurePolicy`.
#[derive(Debug, Deserialize, PartialEq)]
#[allow(missing_docs, reason = "the names are the API's")]
pub enum FailurePolicy {
    Fail,
    Ignore,
}

impl Rule {
    /// Checks the rule at `path`. Its lists are sorted, so that rules which mean the same are equal.
    pub fn read(self, path: &str) -> Result<RuleWithOperations, InvalidField> {
        self.check().map_err(|invalid| invalid.within(path))?;
        // An apiserver takes nothing beside a `*`.
        let names = |names: Vec<String>| match names.iter().find(|name| *name == "*") {
            Some(wildcard) => Some(vec![wildcard.clone()]),
            None => sorted(names),
        };
        Ok(RuleWithOperations {
            operations: names(self.operations),
            api_groups: names(self.api_groups),
            api_versions: names(self.api_versions),
            resources: sorted(self.resources),
            scope: Some(self.scope.unwrap_or_else(|| "*".to_owned())),
        })
    }

    fn check(&self) -> Result<(), InvalidField> {
        for (field, list) in [
            ("operations", &self.operations),
            ("apiGroups", &self.api_groups),
            ("apiVersions", &self.api_versions),
            ("resources", &self.resources),
        ] {
            require(!list.is_empty(), field, "may not be empty")?;
            let is_blank = field != "apiGroups" && list.iter().any(String::is_empty);
            require(!is_blank, field, "may not hold an empty name")?;
        }
        let is_operation =
            |name: &String| ["CREATE", "UPDATE", "DELETE", "CONNECT", "*"].contains(&&**name);
        let are_operations = self.operations.iter().all(is_operation);
        require(are_operations, "operations", "must be CREATE, UPDATE, DELETE, CONNECT or *")?;
        let is_scope = matches!(self.scope.as_deref(), None | Some("Cluster" | "Namespaced" | "*"));
        require(is_scope, "scope", "must be Cluster, Namespaced or *")
    }
}

impl Selector {
    /// Checks the selector at `path`.
    pub fn read(self, path: &str) -> Result<LabelSelector, InvalidField> {
        for (key, value) in &self.match_labels {
            check_label(key, [value])
                .map_err(|it| InvalidField::new(&format!("{path}.matchLabels"), it))?;
        }
        let requirements = self.match_expressions.into_iter().enumerate().map(|(index, it)| {
            it.read()
                .map_err(|invalid| invalid.within(&format!("{path}.matchExpressions[{index}]")))
        });
        let requirements = requirements.collect::<Result<Vec<_>, _>>()?;
        Ok(LabelSelector {
            match_labels: (!self.match_labels.is_empty()).then_some(self.match_labels),
            match_expressions: (!requirements.is_empty()).then_some(requirements),
        })
    }
}

impl Requirement {
    fn read(self) -> Result<LabelSelectorRequirement, InvalidField> {
        let Self { key, operator, values } = self;
        require(!key.is_empty(), "key", "is required")?;
        check_label(&key, &values).map_err(|it| InvalidField::new("key", it))?;
        match operator.as_str() {
            "In" | "NotIn" => require(!values.is_empty(), "values", "In and NotIn need some"),
            "Exists" | "DoesNotExist" => {
                require(values.is_empty(), "values", "Exists and DoesNotExist take none")
            }
            _ => Err(InvalidField::new("operator", "must be In, NotIn, Exists or DoesNotExist")),
        }?;
        Ok(LabelSelectorRequirement { key, operator, values: sorted(values) })
    }
}

/// An apiserver refuses a whole registration for one label that cannot be.
fn check_label<'a>(key: &str, values: impl IntoIterator<Item = &'a String>) -> Result<(), String> {
    let (prefix, name) =
        key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    if !prefix.is_none_or(is_dns_subdomain) || !is_label_word(name) {
        return Err(format!("{} cannot be the key of a label", Quoted(key)));
    }
    match values.into_iter().find(|value| !value.is_empty() && !is_label_word(value)) {
        Some(value) => Err(format!(
            "{} cannot be the value of a label, and a selector has no wildcards",
            Quoted(value)
        )),
        None => Ok(()),
    }
}

fn sorted(mut names: Vec<String>) -> Option<Vec<String>> {
    names.sort();
    names.dedup();
    (!names.is_empty()).then_some(names)
}
