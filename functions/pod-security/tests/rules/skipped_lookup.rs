//! Skipping the lookup changes nothing that a user sees.

use harness::generate::{Generator, WORKLOAD_KINDS, workload};
use pod_security::checks::evaluate;
use pod_security::pod::Pod;
use pod_security::policy::{Level, NEWEST_RELEASE};

use super::*;

const PODS: usize = 1500;

#[tokio::test]
async fn against_a_successful_lookup_skipping_it_changes_no_verdict_or_warning() {
    let [skipping, looking] =
        [true, false].map(|skip| webhook(json!({"skipLookupForCompliantPods": skip})));
    let mut random = Generator::new(7);
    let (mut skipped, mut only_recently_compliant, mut denied_by_an_old_version) = (0, 0, 0);
    for index in 0..PODS {
        let pod = match index % 3 {
            0 => random.compliant_pod("web"),
            1 => random.recently_compliant_pod("web"),
            _ => random.pod("web"),
        };
        let view: Pod = serde_json::from_str(&pod.to_string()).unwrap();
        let passes = |level, release| evaluate(&view, level, release).is_empty();
        let passes_latest = passes(Level::Restricted, NEWEST_RELEASE);
        let passes_all = (0..=NEWEST_RELEASE)
            .all(|r| passes(Level::Baseline, r) && passes(Level::Restricted, r));

        let labels = if random.chance(0.1) { random.invalid_labels() } else { random.labels() };
        let old_version = enforcing("restricted", &format!("v1.{}", index as u64 % NEWEST_RELEASE));
        for namespace in [namespace(&labels), old_version] {
            for object in [pod.clone(), workload(random.pick(&WORKLOAD_KINDS), &pod)] {
                let review = Review::create("shop", object);
                let [maybe, surely] = [(); 2].map(|()| Lookup::of(namespace.clone()));
                let (quick, full) = (
                    maybe.review(&skipping, &review).await,
                    surely.review(&looking, &review).await,
                );
                assert_eq!(
                    (&quick.denial, &quick.warnings),
                    (&full.denial, &full.warnings),
                    "{pod} in {namespace}"
                );
                assert_eq!((maybe.was_made(), surely.was_made()), (!passes_all, true), "{pod}");
                denied_by_an_old_version += usize::from(passes_latest && full.denial.is_some());
            }
        }
        skipped += usize::from(passes_all);
        only_recently_compliant += usize::from(passes_latest && !passes_all);
    }
    println!("of {PODS}: {skipped} skipped, {only_recently_compliant} pass only newer versions");
    assert!(skipped >= PODS / 3, "{skipped}");
    assert!(only_recently_compliant >= PODS / 4, "{only_recently_compliant}");
    assert!(denied_by_an_old_version >= PODS / 10, "{denied_by_an_old_version}");
}
