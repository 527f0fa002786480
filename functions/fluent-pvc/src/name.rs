//! The name that a claim and its binding share.

use shared::names::stable_hash;

/// The whole name must fit a DNS label: it also becomes a label's value and a Job's name.
const MAX_PREFIX_LENGTH: usize = 63 - "-0123456789abcdef".len();

/// Replicas are identical and nameless at this stage, so only the review tells them apart.
pub(crate) fn for_review(fluent_pvc: &str, review_uid: &str) -> String {
    let prefix: String = fluent_pvc.replace('.', "-").chars().take(MAX_PREFIX_LENGTH).collect();
    format!("{}-{:016x}", prefix.trim_end_matches('-'), stable_hash(review_uid))
}

#[cfg(test)]
mod tests {
    use shared::names::is_dns_label;

    use super::*;

    #[test]
    fn is_the_fluent_pvc_and_a_digest_of_the_review() {
        assert_eq!(for_review("app.logs", "abc"), "app-logs-ba7816bf8f01cfea");
    }

    #[test]
    fn is_a_dns_label_wherever_the_cut_falls() {
        for length in 1..=250 {
            let name = for_review(&format!("{}.b", "a".repeat(length)), "uid");
            assert!(is_dns_label(&name) && !name.contains("--"), "{name}");
        }
    }
}
