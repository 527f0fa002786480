//! The check of `spec.reserveGameServerIds`.

use std::collections::BTreeMap;

use crate::objects::ReservedIds;

/// What is wrong with the first entry that is at fault, in upstream's words.
pub(super) fn first_finding(entries: &[ReservedIds]) -> Option<String> {
    // The ids are kept as disjoint intervals, first to last: a range may be too long to expand.
    let mut reserved = BTreeMap::new();
    for entry in entries {
        let (first, last, spelt) = match entry {
            ReservedIds::One(id) if *id < 0 => {
                return Some(format!(
                    "reserveGameServerIds should be greater or equal to 0. Now it is {id}"
                ));
            }
            ReservedIds::One(id) => (*id, *id, id.to_string()),
            ReservedIds::Range(text) => match parse_range(text) {
                Some((first, last)) => (first, last, format!("{first}-{last}")),
                None => {
                    return Some(format!(
                        "invalid range reserveGameServerIds found, an empty slice will be \
                         returned: {text}"
                    ));
                }
            },
        };
        if reserved.range(..=last).next_back().is_some_and(|(_, &end)| end >= first) {
            return Some(format!("reserveGameServerIds should not be repeat. Now it is {spelt}"));
        }
        reserved.insert(first, last);
    }
    None
}

fn parse_range(text: &str) -> Option<(i64, i64)> {
    let (first, last) = text.split_once('-').filter(|(_, last)| !last.contains('-'))?;
    let (first, last) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
    (first <= last).then_some((first, last))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use serde_json::{Value, json};

    use super::*;

    fn finding(entries: Value) -> Option<String> {
        first_finding(&serde_json::from_value::<Vec<_>>(entries).unwrap())
    }

    #[test]
    fn words_each_finding_as_upstream_does() {
        let invalid = "invalid range reserveGameServerIds found, an empty slice will be returned:";
        let repeated = "reserveGameServerIds should not be repeat. Now it is";
        assert_eq!(finding(json!([0, " 1 - 3 ", "4-4", "5-9000000000000"])), None);
        for (entries, expected) in [
            (
                json!([-1, "x"]),
                "reserveGameServerIds should be greater or equal to 0. Now it is -1".to_owned(),
            ),
            (json!(["1-3", 3]), format!("{repeated} 3")),
            (json!([5, "1 - 9"]), format!("{repeated} 1-9")),
            (json!(["5"]), format!("{invalid} 5")),
            (json!(["3-1"]), format!("{invalid} 3-1")),
            (json!(["-1-3"]), format!("{invalid} -1-3")),
            (json!(["0--0"]), format!("{invalid} 0--0")),
        ] {
            assert_eq!(finding(entries), Some(expected));
        }
    }

    #[test]
    fn comparing_intervals_agrees_with_expanding_them() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..2000 {
            let range = |_| {
                let first = random.i64(0..40);
                (first, first + random.i64(0..6))
            };
            let ranges: Vec<_> = (0..4).map(range).collect();
            let mut seen = HashSet::new();
            let repeats = ranges.iter().flat_map(|&(a, b)| a..=b).any(|id| !seen.insert(id));
            let entries = ranges.iter().map(|(a, b)| format!("{a}-{b}")).collect();
            assert_eq!(finding(entries).is_some(), repeats, "{ranges:?}");
        }
    }
}
