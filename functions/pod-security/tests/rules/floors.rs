//! A floor is a second evaluation.

use harness::generate::{self, Generator};

use super::*;

fn floor(level: &str, version: &str) -> Value {
    json!({"floors": [{"namespaces": ["sh*"], "enforce": level, "version": version}]})
}

#[tokio::test]
async fn a_pod_passes_only_if_it_passes_both_its_labels_and_the_floor() {
    let (mut generator, plain) = (Generator::new(3), webhook(json!({})));
    let mut outcomes = std::collections::BTreeSet::new();
    for _ in 0..1500 {
        let (level, version) = (generator.pick(&["baseline", "restricted"]), generator.version());
        let labelled = Lookup::of(namespace(&generator.labels()));
        let review = Review::create("shop", generator.pod("web"));
        let by_labels = labelled.review(&plain, &review).await.denial.is_none();
        let by_floor =
            Lookup::of(enforcing(level, &version)).review(&plain, &review).await.denial.is_none();

        let verdict = labelled.review(&webhook(floor(level, &version)), &review).await;
        assert_eq!(
            verdict.denial.is_none(),
            by_labels && by_floor,
            "{level}:{version} {}",
            review.0
        );
        outcomes.insert((by_labels, by_floor));
    }
    assert_eq!(outcomes.len(), 4);
}

#[tokio::test]
async fn exemptions_and_other_namespaces_are_beyond_a_floor() {
    let mut settings = floor("baseline", "latest");
    settings["exemptions"] = json!({"namespaces": ["shed"], "usernames": ["bob"]});
    let (webhook, lookup) = (webhook(settings), Lookup::of(namespace(&json!({}))));
    let review = |namespace| Review::create(namespace, generate::privileged_pod("web"));
    assert!(lookup.review(&webhook, &review("shop")).await.denial.is_some());
    for review in [
        review("shed"),
        review("a-shop"),
        review("shop").with("userInfo", json!({"username": "bob"})),
    ] {
        assert_eq!(lookup.review(&webhook, &review).await.denial, None, "{}", review.0);
    }
}

#[tokio::test]
async fn a_floor_for_warn_or_audit_reports_whatever_the_labels_say_and_refuses_nothing() {
    let (mut generator, mut reported) = (Generator::new(5), [0; 2]);
    for _ in 0..600 {
        let mode = generator.pick(&["warn", "audit"]);
        let (level, version) = (generator.pick(&["baseline", "restricted"]), generator.version());
        let (kind, pod) = (generator.pick(&["Pod", "Deployment"]), generator.pod("web"));
        let object = if kind == "Pod" { pod } else { generate::workload(kind, &pod) };
        let review = Review::create("shop", object);
        let reports = |verdict: Verdict| {
            assert_eq!(verdict.denial, None);
            let audited = verdict.audit_annotations.get("audit-violations").cloned();
            (verdict.warnings, audited)
        };
        let labelled = |level: &str| {
            let key = format!("pod-security.kubernetes.io/{mode}");
            Lookup::of(namespace(&json!({&key: level, format!("{key}-version"): version})))
        };
        let (warnings, audited) =
            reports(labelled(level).review(&webhook(json!({})), &review).await);
        let as_floor = |it| format!("{it}; this is the namespace's floor, which no label lowers");
        let expected = (Vec::from_iter(warnings.into_iter().map(as_floor)), audited.map(as_floor));

        let floor = json!({"namespaces": ["sh*"], mode: level, "version": version});
        let webhook = webhook(json!({"floors": [floor]}));
        for label in ["privileged", level] {
            let verdict = labelled(label).review(&webhook, &review).await;
            assert_eq!(reports(verdict), expected, "{floor} {}", review.0);
        }
        reported[0] += expected.0.len();
        reported[1] += usize::from(expected.1.is_some());
    }
    assert!(reported.iter().all(|&count| count > 100), "{reported:?}");
}
