//! One label selector that stands for several.

use std::collections::BTreeSet;

use shared::description::{LabelSelector, LabelSelectorRequirement};
use shared::selector::{Expression, ExpressionExt, OTHER_VALUE, expressions};

/// A selector that matches whatever any of `selectors` matches, as narrow as can be, key by key.
pub(super) fn covering<'a>(selectors: impl Iterator<Item = &'a LabelSelector>) -> LabelSelector {
    let selectors: Vec<_> = selectors.collect();
    if let [first, rest @ ..] = selectors.as_slice()
        && rest.iter().all(|other| other == first)
    {
        return (*first).clone();
    }
    let selectors: Vec<Vec<_>> =
        selectors.into_iter().map(|it| expressions(it).collect()).collect();
    let all = || selectors.iter().flatten();
    let mut requirements = Vec::new();
    for key in all().map(|wanted| wanted.key()).collect::<BTreeSet<_>>() {
        let on_key = |wanted: &&Expression| wanted.key() == key;
        let admits = |value: Option<&str>| {
            selectors.iter().any(|s| s.iter().filter(on_key).all(|r| r.admits(value)))
        };
        let named: BTreeSet<_> = all().filter(on_key).flat_map(|wanted| wanted.values()).collect();
        let (admitted, refused): (Vec<_>, Vec<_>) =
            named.into_iter().map(str::to_owned).partition(|value| admits(Some(value)));
        let mut require = |operator: &str, values: Vec<String>| {
            let (key, operator) = (key.to_owned(), operator.to_owned());
            let values = (!values.is_empty()).then_some(values);
            requirements.push(LabelSelectorRequirement { key, operator, values });
        };
        match (admits(None), admits(Some(OTHER_VALUE)), admitted.is_empty()) {
            (false, false, false) => require("In", admitted),
            (true, false, true) => require("DoesNotExist", Vec::new()),
            (may_be_absent, ..) => {
                if !may_be_absent {
                    require("Exists", Vec::new());
                }
                if !refused.is_empty() {
                    require("NotIn", refused);
                }
            }
        }
    }
    let match_expressions = (!requirements.is_empty()).then_some(requirements);
    LabelSelector { match_labels: None, match_expressions }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use shared::selector::matches;

    use super::*;

    fn selector(requirements: &[(&str, &str, &[&str])]) -> LabelSelector {
        let requirement = |(key, operator, values): &(_, _, &[_])| json!({"key": key, "operator": operator, "values": (!values.is_empty()).then_some(values)});
        let expressions: Value = requirements.iter().map(requirement).collect();
        serde_json::from_value(json!({"matchExpressions": expressions})).unwrap()
    }

    #[test]
    fn keeps_what_all_selectors_ask_for() {
        let a = selector(&[("team", "In", &["a"]), ("tier", "NotIn", &["x", "y"])]);
        let b =
            selector(&[("team", "In", &["b"]), ("tier", "NotIn", &["y"]), ("z", "Exists", &[])]);
        let expected = selector(&[("team", "In", &["a", "b"]), ("tier", "NotIn", &["y"])]);
        assert_eq!(covering([&a, &b].into_iter()), expected);
    }

    #[test]
    fn never_leaves_out_what_one_selector_matches() {
        let mut random = fastrand::Rng::with_seed(6);
        let operators: [(&str, &[&str]); 6] = [
            ("In", &["a"]),
            ("In", &["a", "b"]),
            ("NotIn", &["a"]),
            ("NotIn", &["b"]),
            ("Exists", &[]),
            ("DoesNotExist", &[]),
        ];
        let values = [None, Some("a"), Some("b"), Some("c")];
        for _ in 0..2000 {
            let selectors = [(); 3].map(|()| {
                let count = random.usize(..4);
                let requirement = |_| {
                    let (operator, values) = random.choice(operators).unwrap();
                    (random.choice(["x", "y"]).unwrap(), operator, values)
                };
                selector(&(0..count).map(requirement).collect::<Vec<_>>())
            });
            let covering = covering(selectors.iter());
            for (x, y) in values.iter().flat_map(|x| values.map(|y| (*x, y))) {
                let labels = [("x", x), ("y", y)].into_iter();
                let labels = labels.filter_map(|(k, v)| Some((k.into(), v?.into()))).collect();
                let is_wanted = selectors.iter().any(|one| matches(one, &labels));
                assert!(!is_wanted || matches(&covering, &labels), "{selectors:?} {labels:?}");
            }
        }
    }
}
