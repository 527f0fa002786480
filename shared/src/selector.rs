//! Label selectors, evaluated by kube.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
pub use kube::core::Expression;
use kube::core::SelectorExt;

use crate::view::StringMap;

/// The label in which an apiserver keeps each namespace's name.
pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// Stands for every value that a selector does not name. A label cannot hold its spaces.
pub const OTHER_VALUE: &str = "no label has this value";

/// A selector's `matchLabels` and then its `matchExpressions`, all of which must hold.
///
/// An invalid requirement, such as one with an unknown operator, becomes one that nothing meets.
pub fn expressions(selector: &LabelSelector) -> impl Iterator<Item = Expression> {
    let equal = |(key, value): (&String, &String)| Expression::Equal(key.clone(), value.clone());
    let parse = |requirement: &LabelSelectorRequirement| {
        let never = |_| Expression::In(requirement.key.clone(), [].into());
        requirement.clone().try_into().unwrap_or_else(never)
    };
    let labels = selector.match_labels.iter().flatten().map(equal);
    labels.chain(selector.match_expressions.iter().flatten().map(parse))
}

/// Whether `labels` satisfy `selector`. An empty selector matches everything.
pub fn matches(selector: &LabelSelector, labels: &StringMap) -> bool {
    expressions(selector).all(|expression| expression.matches(labels))
}

/// The parts of an [`Expression`], for comparing selectors key by key.
pub trait ExpressionExt {
    /// The label that the expression is about.
    fn key(&self) -> &str;

    /// The values that the expression names, sorted.
    fn values(&self) -> Vec<&str>;

    /// Whether the label may have this value, or be absent.
    fn admits(&self, value: Option<&str>) -> bool;
}

impl ExpressionExt for Expression {
    fn key(&self) -> &str {
        match self {
            Self::In(key, _)
            | Self::NotIn(key, _)
            | Self::Equal(key, _)
            | Self::NotEqual(key, _)
            | Self::Exists(key)
            | Self::DoesNotExist(key) => key,
        }
    }

    fn values(&self) -> Vec<&str> {
        match self {
            Self::In(_, values) | Self::NotIn(_, values) => {
                values.iter().map(String::as_str).collect()
            }
            Self::Equal(_, value) | Self::NotEqual(_, value) => vec![value],
            Self::Exists(_) | Self::DoesNotExist(_) => Vec::new(),
        }
    }

    fn admits(&self, value: Option<&str>) -> bool {
        let label = value.map(|value| (self.key().to_owned(), value.to_owned()));
        self.matches(&label.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_invalid_requirement_matches_nothing() {
        for requirement in [
            json!({"key": "team", "operator": "notin", "values": ["a"]}),
            json!({"key": "team", "operator": ""}),
            json!({"key": "team", "operator": "NotIn"}),
        ] {
            let selector = serde_json::from_value(json!({"matchExpressions": [requirement]}));
            let selector = selector.unwrap();
            for labels in [json!({}), json!({"team": "a"}), json!({"team": "b"})] {
                let labels = serde_json::from_value(labels).unwrap();
                assert!(!matches(&selector, &labels), "{requirement} {labels:?}");
            }
        }
    }
}
