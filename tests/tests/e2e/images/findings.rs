//! ECR's findings, from moto, for images in the real registry.

use harness::images::ecr::{ACCOUNT, Ecr, basic};

use super::*;

const REMEDY: &str = "rebuild it with fixed packages, or add an exception";

fn ecr() -> Ecr<'static> {
    Ecr::new(moto(), ACCOUNT)
}

fn scanned(answer: Value) -> Image {
    let image = new_image();
    ecr().add_scanned(&image, answer);
    image
}

fn section(front: &Front, findings: Value) -> Value {
    let mut section = front.section(json!({"findings": findings}));
    section["registries"][front.host()]["ecr"] = ecr().settings();
    section
}

fn strict(front: &Front) -> Value {
    section(front, json!({"warn": "MEDIUM", "deny": "CRITICAL"}))
}

#[test]
fn basic_and_enhanced_findings_refuse_or_warn_by_their_severity() {
    let findings =
        [("CVE-1", "LOW"), ("CVE-2", "MEDIUM"), ("CVE-3", "UNDEFINED"), ("CVE-4", "CRITICAL")];
    let enhanced = |(id, severity): (&str, &str), status| json!({"packageVulnerabilityDetails": {"vulnerabilityId": id}, "severity": severity, "status": status});
    let mut list = Vec::from(findings.map(|it| enhanced(it, "ACTIVE")));
    list.extend(["SUPPRESSED", "CLOSED"].map(|status| enhanced(("CVE-5", "CRITICAL"), status)));
    let enhanced = json!({"imageScanStatus": {"status": "ACTIVE"}, "imageScanFindings": {"enhancedFindings": list}});

    let front = front(Call::forward);
    let server = serve_with_aws(&strict(&front));
    for name in [basic(&findings), enhanced].map(|answer| front.pinned(&scanned(answer))) {
        let verdict = validate(&server, &name);
        let words =
            |list| format!(r#"container "app": image "{name}" has findings ({list}): {REMEDY}"#);
        assert_eq!(refusal(&verdict), words("CVE-4 CRITICAL"));
        assert_eq!(verdict["warnings"], json!([words("CVE-2 MEDIUM, CVE-3 UNTRIAGED")]));
    }

    let clean = front.pinned(&scanned(basic(&[("CVE-1", "LOW")])));
    for is_cached in [false, true] {
        front.take_calls();
        let verdict = validate(&server, &clean);
        assert_allowed(&verdict);
        assert_eq!((verdict.get("warnings"), front.take_calls().is_empty()), (None, is_cached));
    }
}

#[test]
fn unscanned_is_never_clean_and_never_cached() {
    let front = front(Call::forward);
    let server = serve_with_aws(&strict(&front));
    let lenient = serve_with_aws(&section(&front, json!({"warn": "HIGH"})));
    let with_status =
        |status| scanned(merged(basic(&[]), json!({"imageScanStatus": {"status": status}})));
    let never_scanned = new_image();
    ecr().add(&never_scanned);
    for (image, why) in [
        (never_scanned.clone(), "ECR has no scan of it"),
        (with_status("PENDING"), "its status is PENDING"),
        (with_status("SCAN_ELIGIBILITY_EXPIRED"), "its status is SCAN_ELIGIBILITY_EXPIRED"),
        (with_status("UNHEARD_OF"), "its status is UNHEARD_OF"),
        (scanned(json!({"imageScanStatus": {"status": "COMPLETE"}})), "its results are not in yet"),
    ] {
        let expected = format!("is not scanned ({why}): wait for its scan");
        assert_mentions(refusal(&validate(&server, &front.pinned(&image))), &expected);
        let verdict = validate(&lenient, &front.pinned(&image));
        assert_allowed(&verdict);
        assert_mentions(text(&verdict["warnings"][0]), &expected);
    }
    ecr().add_scanned(&never_scanned, basic(&[]));
    assert_allowed(&validate(&server, &front.pinned(&never_scanned)));
}

#[test]
fn every_architecture_is_judged_and_build_attestations_are_not() {
    let amd = scanned(basic(&[]));
    let [arm, risc, attestation] =
        [("linux/arm64", "arm"), ("linux/riscv64", "risc"), ("unknown/unknown", "att")]
            .map(|(platform, tag)| REGISTRY.push_for(platform, &amd.path, tag));
    ecr().add_scanned(&arm, basic(&[("CVE-1", "CRITICAL")]));
    let front = front(Call::forward);
    let server = serve_with_aws(&strict(&front));
    let index = |children: &[&Image]| {
        REGISTRY.push_index(&scratch::unique("all"), children, &["--flatten=false"])
    };
    let judge = |children: &[&Image]| validate(&server, &front.pinned(&index(children)));

    assert_allowed(&judge(&[&amd, &attestation]));
    for (children, problem) in [
        (&[&amd, &arm][..], "has findings (CVE-1 CRITICAL on linux/arm64)"),
        (&[&amd, &risc], "is not scanned (ECR has no scan of it on linux/riscv64)"),
        (&[&attestation], "is not scanned (its index lists no image)"),
        (&[&amd, &index(&[&arm])], "is not scanned (its index lists another index)"),
    ] {
        assert_mentions(refusal(&judge(children)), problem);
    }

    let mut crowded = index(&[&amd]);
    let mut manifest = REGISTRY.manifest(&amd.path, &crowded.tag);
    manifest["manifests"] = json!(vec![&manifest["manifests"][0]; 33]);
    crowded.digest = REGISTRY.put_manifest(&amd.path, &crowded.tag, &manifest);
    assert_fails(&validate(&server, &front.pinned(&crowded)), "more than 32 images in its index");
}

#[test]
fn endless_pages_and_errors_of_ecr_are_failures() {
    let front = front(Call::forward);
    let server = serve_with_aws(&strict(&front));
    let endless = scanned(merged(basic(&[]), json!({"nextToken": "more"})));
    assert_fails(&validate(&server, &front.pinned(&endless)), "more than 10 pages of findings");
    let cause = "ECR's DescribeImageScanFindings failed: RepositoryNotFoundException";
    assert_fails(&validate(&server, &front.pinned(&new_image())), cause);
}

#[test]
fn another_account_is_read_through_its_role() {
    let (other, image) = (Ecr::new(moto(), "111122223333"), new_image());
    other.add_scanned(&image, basic(&[("CVE-1", "CRITICAL")]));
    let front = front(Call::forward);
    let (mut section, name) = (strict(&front), front.pinned(&image));
    section["registries"][front.host()]["ecr"] = other.settings();
    assert_fails(&validate(&serve_with_aws(&section), &name), "DescribeImageScanFindings failed");

    let role = "arn:aws:iam::111122223333:role/ravelin-images";
    section["registries"][front.host()]["ecr"]["roleArn"] = json!(role);
    assert_mentions(refusal(&validate(&serve_with_aws(&section), &name)), "CVE-1 CRITICAL");
}

#[test]
fn an_exception_excuses_exactly_its_ids_until_it_expires() {
    let front = front(Call::forward);
    let image = scanned(basic(&[("CVE-1", "CRITICAL"), ("CVE-12", "CRITICAL")]));
    let entry = |namespace, values: &[&str], expires| {
        json!({
            "namespaces": [namespace], "check": "findings", "values": values,
            "images": [front.tagged(&image)], "reason": "not reachable", "expires": expires,
        })
    };
    let exceptions = [
        entry("both", &["CVE-1", "CVE-12"], "2999-01-01"),
        entry("one", &["CVE-1", "unscanned"], "2999-01-01"),
        entry("late", &["CVE-1", "CVE-12"], "2020-01-01"),
    ];
    let server = serve_with_aws(&merged(strict(&front), json!({"exceptions": exceptions})));
    let judge = |namespace| {
        server.review(VALIDATE, &Review::create(namespace, pod_with(&[front.pinned(&image)])))
    };

    let both = judge("both");
    assert_allowed(&both);
    assert_eq!(both["auditAnnotations"]["exceptions"], "exceptions[0] (findings: not reachable)");
    assert_mentions(refusal(&judge("one")), "has findings (CVE-12 CRITICAL)");
    let late = judge("late");
    assert_mentions(refusal(&late), "has findings (CVE-1 CRITICAL, CVE-12 CRITICAL)");
    assert_eq!(
        late["warnings"],
        json!(["exceptions[2] (findings: not reachable) expired on 2020-01-01"])
    );
}
