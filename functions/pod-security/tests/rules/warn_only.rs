//! `warnOnly` changes nothing, and predicts exactly what enforcing would do.

use harness::generate::{self, Generator};
use pod_security::PodSecurityFix;
use shared::Mutation;

use super::*;

/// What the two endpoints answer, called in an apiserver's order.
async fn admit(settings: &Value, lookup: &Lookup, review: &Review) -> (Mutation, Verdict) {
    let file =
        json!({"apiVersion": "ravelin/v1", "kind": "Configuration", "podSecurity": settings});
    let configuration = Configuration::parse(&file.to_string(), &sections()).unwrap();
    let section = configuration.top_level().section("podSecurity").unwrap();
    let fix = PodSecurityFix::configure(&section).unwrap().unwrap();
    let request: Request = serde_json::from_str(&review.0["request"].to_string()).unwrap();
    let context = Context::new(lookup, Instant::now() + Duration::from_secs(60));
    let mutation = fix.review(&request, &context).await.unwrap();

    let mut review = review.clone();
    json_patch::patch(&mut review.0["request"]["object"], &mutation.patch).unwrap();
    (mutation, lookup.review(&webhook(settings.clone()), &review).await)
}

/// The creation of a pod, a new image for it, or a debugging container.
fn any_review(generator: &mut Generator) -> Review {
    let pod = match generator.chance(0.4) {
        true => generate::baseline_pod("web"),
        false => generator.pod("web"),
    };
    let mut changed = pod.clone();
    match generator.pick(&["create", "create", "image", "debug"]) {
        "create" => Review::create("shop", pod),
        "image" => {
            changed["spec"]["containers"][0]["image"] = json!("example.com/app:next");
            Review::update("shop", pod, changed)
        }
        _ => {
            let pod = if generator.chance(0.5) { generate::restricted_pod("web") } else { pod };
            let mut changed = pod.clone();
            changed["spec"]["ephemeralContainers"] = json!([{"name": "debug", "image": "debug"}]);
            Review::update("shop", pod, changed)
                .with("subResource", json!("ephemeralcontainers"))
                .with("requestSubResource", json!("ephemeralcontainers"))
        }
    }
}

#[tokio::test]
async fn it_reports_the_refusals_and_the_fixes_that_enforcing_makes_and_no_others() {
    let (mut generator, mut refused, mut repaired) = (Generator::new(31), 0, 0);
    for _ in 0..400 {
        let mut settings = json!({
            "defaults": {"enforce": generator.pick(&["baseline", "restricted", "restricted"])},
            "fix": {
                "namespaces": [generator.pick(&["*", "shop", "other"])],
                "runAsNonRoot": generator.chance(0.8),
            },
        });
        if generator.chance(0.3) {
            settings["exceptions"] =
                json!([{"namespaces": ["shop"], "check": "capabilities", "reason": "legacy"}]);
        }
        let (review, lookup) = (any_review(&mut generator), Lookup::of(namespace(&json!({}))));
        let (fixed, enforced) = admit(&settings, &lookup, &review).await;
        settings["warnOnly"] = json!(true);
        let (unchanged, warned) = admit(&settings, &lookup, &review).await;

        let case = format!("{settings}\n{}", review.0);
        assert!(unchanged.patch.is_empty(), "{case}");
        assert_eq!((&unchanged.verdict.denial, &warned.denial), (&None, &None), "{case}");
        assert_eq!(
            unchanged.verdict.audit_annotations.get("would-fix"),
            fixed.verdict.audit_annotations.get("fixed"),
            "{case}"
        );
        assert_eq!(
            warned.audit_annotations.get("would-deny"),
            enforced.denial.as_ref().map(|status| &status.message),
            "{case}"
        );
        refused += usize::from(enforced.denial.is_some());
        repaired += usize::from(enforced.denial.is_none() && !fixed.patch.is_empty());
    }
    assert!(refused > 50 && repaired > 50, "{refused} refused, {repaired} repaired");
}

#[tokio::test]
async fn the_fix_lets_a_pod_through_that_it_cannot_read() {
    let settings = json!({"warnOnly": true, "fix": {"namespaces": ["*"]}});
    let mut pod = generate::baseline_pod("web");
    pod["spec"]["containers"] = json!("none");
    let (lookup, review) = (Lookup::of(namespace(&json!({}))), Review::create("shop", pod));
    let (Mutation { verdict: fix, .. }, validation) = admit(&settings, &lookup, &review).await;
    assert_eq!((fix.denial, validation.denial), (None, None));
    assert_eq!(fix.warnings, ["would be denied without warnOnly: failed to decode pod"]);
}
