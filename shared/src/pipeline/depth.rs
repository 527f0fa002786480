//! The depth of JSON, which serde_json does not count in what it skips or keeps raw.

/// serde_json's own limit, so that every object that gets past here can be parsed whole.
pub(super) const MAX_DEPTH: usize = 128;

pub(super) fn is_too_deep(json: &[u8]) -> bool {
    // All but the innermost level hold something. This settles most reviews without a walk.
    filled_containers(json) >= MAX_DEPTH && walk_finds_too_deep(json)
}

/// The brackets that open, in strings too, less the `{}` that `managedFields` is full of.
fn filled_containers(json: &[u8]) -> usize {
    let count = |bracket| memchr::memchr_iter(bracket, json).count();
    count(b'{') + count(b'[') - memchr::memmem::find_iter(json, "{}").count()
}

fn walk_finds_too_deep(json: &[u8]) -> bool {
    let (mut depth, mut in_string) = (0_usize, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match (in_string, byte) {
            (_, b'"') => in_string = !in_string,
            (true, b'\\') => drop(bytes.next()),
            (false, b'{' | b'[') if depth == MAX_DEPTH => return true,
            (false, b'{' | b'[') => depth += 1,
            (false, b'}' | b']') => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_depth_counts_whatever_stands_beside_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..500 {
            let depth = random.usize(MAX_DEPTH - 3..=MAX_DEPTH + 3);
            let mut json = "{}".to_owned();
            for _ in 1..depth {
                // The first rounds have nothing but the nesting, which is where the shortcut ends.
                json = match random.u8(..if round < 100 { 2 } else { 5 }) {
                    0 => format!("[{json}]"),
                    1 => format!(r#"{{"a":{json}}}"#),
                    2 => format!("[{{}},{json},[]]"),
                    3 => format!(r#"{{"]}}\"]":{json}}}"#),
                    _ => format!(r#"["[{{\\", {json}]"#),
                };
            }
            assert_eq!(is_too_deep(json.as_bytes()), depth > MAX_DEPTH, "{json}");
        }
    }
}
