//! `ravelin status`.

use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use harness::support::dispatch::{section, with};
use harness::webhooks::Call;

use super::*;

/// The report on the one cluster, and its findings as `level check: message`.
#[track_caller]
fn report(output: &Output) -> (Value, Vec<String>) {
    let mut report: Value = output.stdout.parse().expect(&output.stderr);
    let report = report["clusters"][0].take();
    assert_eq!(output.code, Some((report["ok"] != true).into()), "{output:?}");
    let findings = report["findings"].as_array().expect("it has findings").iter().map(|it| {
        format!("{} {}: {}", text(&it["level"]), text(&it["check"]), text(&it["message"]))
    });
    (report.clone(), findings.collect())
}

const JSON: &[&str] = &["status", "--output", "json"];

#[test]
fn it_compares_the_settings_that_run_with_the_file() {
    let cluster = exclusive_cluster();
    let sections = json!({"podSecurity": {"prefilter": false}});
    let mut deployment = Deployment::start(&cluster, sections).registered();
    let (mut healthy, _) = report(&deployment.run(JSON));
    assert!(healthy["endpoints"][0]["probeMilliseconds"].take().is_u64());
    let hook = |name, policy| json!({"name": name, "failurePolicy": policy, "suspended": false});
    let endpoint = json!({
        "name": "pod-security",
        "address": format!("{}/pod-security", deployment.server.url()),
        "hooks": [hook(ENFORCE_HOOK, "Fail"), hook("advisory.pod-security.ravelin", "Ignore")],
        "suspension": null,
        "probe": "passed",
        "probeMilliseconds": null,
        "settings": "same",
    });
    assert_eq!(
        healthy,
        json!({"name": "default", "ok": true, "complete": true, "endpoints": [endpoint], "findings": []})
    );

    // The hooks for this file are the very same.
    let other = json!({"prefilter": false, "defaults": {"enforce": "restricted"}});
    deployment.config = pod_security_config(other);
    let (drifted, findings) = report(&deployment.run(JSON));
    assert_eq!(drifted["endpoints"][0]["settings"], "different");
    assert_eq!(findings, ["problem settings: it runs other settings than the configuration's"]);

    let bare = cli::run_on(cluster.admin_kubeconfig(), &["status"]);
    assert_eq!(bare.stderr, "incomplete: 1 check skipped\n");
    assert_mentions(&bare.success(), "skipped  without --config, nothing was compared");
}

#[test]
fn every_edit_of_a_registration_is_drift() {
    let cluster = exclusive_cluster();
    let deployment = Deployment::start(&cluster, json!({"podSecurity": {}})).registered();
    let (path, original) = (format!("{VALIDATING}/{REGISTRATION}"), cluster.registration());
    let hooks = original["webhooks"].as_array().unwrap();
    let [enforce, between @ .., advisory] = &hooks[..] else { panic!("{original}") };
    let around =
        |first: Value, last: Vec<Value>| json!([vec![first], between.to_vec(), last].concat());
    let selector = json!({"matchLabels": {"checked": "yes"}});
    let edited = |edit| around(merged(enforce.clone(), edit), vec![advisory.clone()]);
    let second = |edit| around(enforce.clone(), vec![merged(advisory.clone(), edit)]);
    let extra = merged(advisory.clone(), json!({"name": "extra.pod-security.ravelin"}));
    for (hooks, expected) in [
        (edited(json!({"rules": advisory["rules"]})), "in its rules"),
        (edited(json!({"objectSelector": selector})), "in its objectSelector"),
        (edited(json!({"namespaceSelector": selector})), "in its namespaceSelector"),
        (
            edited(json!({"matchConditions": [{"name": "never", "expression": "false"}]})),
            "in its matchConditions",
        ),
        (
            edited(json!({"timeoutSeconds": 9})),
            "timeoutSeconds 9 where the configuration calls for 5",
        ),
        (edited(json!({"matchPolicy": "Exact"})), "has matchPolicy Exact"),
        (
            second(json!({"clientConfig": {"url": "https://127.0.0.1:1/pod-security"}})),
            "another address",
        ),
        (second(json!({"clientConfig": {"caBundle": null}})), "another caBundle"),
        (
            around(enforce.clone(), vec![advisory.clone(), extra]),
            "the configuration has no such hook",
        ),
    ] {
        cluster.api().patch(&path, &json!({"webhooks": hooks})).success();
        let (_, findings) = report(&deployment.run(JSON));
        let [finding] = &findings[..] else { panic!("{expected}: {findings:?}") };
        assert!(finding.starts_with("problem registration: hook "), "{finding}");
        assert_mentions(finding, expected);
    }
}

#[test]
fn with_read_only_rights_it_names_what_it_could_not_check() {
    let cluster = exclusive_cluster();
    let exception = json!({"namespaces": ["shop"], "check": "privileged", "reason": "why"});
    let sections = json!({"podSecurity": {"exceptions": [exception]}});
    let mut deployment = Deployment::start(&cluster, sections).registered();
    let user = cluster.user(&scratch::unique("auditor"));
    let rule = json!({"apiGroups": ["admissionregistration.k8s.io"], "resources": ["*"], "verbs": ["list"]});
    cluster.grant(&user, &json!([rule]));
    let auditor = cluster.kubeconfig(&user);

    let (seen, findings) = report(&deployment.run_as(&auditor, JSON));
    assert_eq!([&seen["ok"], &seen["complete"]], [true, false]);
    let endpoint = &seen["endpoints"][0];
    assert_eq!([&endpoint["probe"], &endpoint["settings"]], ["skipped", "unknown"]);
    let [probe, labels] = &findings[..] else { panic!("{findings:?}") };
    assert_mentions(probe, "skipped probe: whether it answers, and which settings it runs");
    assert_mentions(labels, "skipped exception: whether a namespace's label overrules");
    let printed = deployment.run_as(&auditor, &["status"]).success();
    assert_mentions(&printed, "probe    not run\n  skipped  whether it answers");

    deployment.config = pod_security_config(json!({}));
    let (_, findings) = report(&deployment.run_as(&auditor, JSON));
    assert_mentions(&findings[1], "problem settings: it was registered from other settings");
}

#[test]
fn it_says_who_suspended_and_why() {
    let cluster = exclusive_cluster();
    let deployment = Deployment::with_fix(&cluster).registered();
    let reason = "gateway down\n\u{1b}[2J";
    deployment.run_as(&registrar(&cluster), &["suspend", "--reason", reason]).success();
    deployment.run(&["suspend"]).success();
    deployment.run(&["register", "--include-kube-system"]).success();

    let suspension = || report(&deployment.run(JSON)).0["endpoints"][0]["suspension"].take();
    let Value::Object(first) = suspension() else { panic!("it is not suspended") };
    let (by, at) = (text(&first["by"]), text(&first["at"]));
    assert!(by.starts_with("system:serviceaccount:default:registrar-"), "{by}");
    assert_eq!(first["reason"], reason);
    let line = format!("  state    suspended by {by} at {at}: gateway down\\u000a\\u001b[2J\n");
    assert_mentions(&deployment.run(&["status"]).stdout, &line);

    deployment.run(&["suspend", "--reason", "still down"]).success();
    assert_eq!([&suspension()["by"], &suspension()["reason"]], ["admin", "still down"]);
    deployment.run(&["resume"]).success();
    assert!(!json!(cluster.snapshot()).to_string().contains("ravelin/suspended"));
}

#[test]
fn it_warns_of_exceptions_and_certificates_that_expire() {
    let cluster = exclusive_cluster();
    let mut authority = rcgen::CertificateParams::default();
    authority.not_after = (SystemTime::now() + Duration::from_hours(72)).into();
    let soon = authority.not_after.date().to_string();
    let authority = authority.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap().pem();

    let exception = |date: &str| json!({"namespaces": ["shop"], "check": "privileged", "reason": "why", "expires": date});
    let exceptions = ["2001-02-03", &soon, "2999-01-01"].map(exception);
    let target =
        json!({"url": "https://127.0.0.1:1/", "caBundle": BASE64_STANDARD.encode(&authority)});
    let hook = json!({"clientConfig": target, "objectSelector": {"matchLabels": {"no": "object"}}});
    let hook = with(Webhooks::start(Call::allow).entry("check"), hook);
    let deployment = Deployment::start(
        &cluster,
        json!({"podSecurity": {"exceptions": exceptions}, "dispatch": section(&[hook], &[])}),
    );
    let bundle = scratch::file("ca.crt", scratch::read(deployment.server.ca_file()) + &authority);
    let flags = ["--config", scratch::text(&deployment.config)];
    cli::register(cluster.admin_kubeconfig(), deployment.server.url(), &bundle, &flags).success();

    let certificate = |place| {
        let name = "CN=rcgen self signed cert";
        format!("warning certificate: certificate {name:?} in {place} expires on {soon}")
    };
    assert_eq!(
        report(&deployment.run(JSON)).1,
        [
            certificate("its caBundle"),
            certificate("its caBundle"),
            "warning exception: exceptions[0] (privileged: why) expired on 2001-02-03".to_owned(),
            format!("warning exception: exceptions[1] (privileged: why) expires on {soon}"),
            certificate(r#"the caBundle of webhook "check.example.com""#),
        ]
    );
}

#[test]
fn all_goes_on_past_a_dead_cluster() {
    let cluster = exclusive_cluster();
    let sections = |clusters| json!({"podSecurity": {}, "clusters": clusters});
    let live = json!({"context": "local"});
    let mut deployment = Deployment::start(&cluster, sections(json!({"live": live}))).registered();
    deployment.config = config_file(sections(json!({"dead": {"context": "dead"}, "live": live})));
    let kubeconfig = cluster.kubeconfig_with_dead_context();

    let output = deployment.run_as(&kubeconfig, &["status", "--all"]);
    assert!(output.stdout.starts_with("dead:\n  cluster\n    problem  nothing was checked: "));
    assert_mentions(&output.stdout, "live:\n  pod-security\n    address");
    assert_mentions(&output.failure(1), "1 problem found");

    let output = deployment.run_as(&kubeconfig, &["status", "--all", "-o", "json"]);
    let all: Value = output.stdout.parse().unwrap();
    let summary = |it: &Value| json!([it["name"], it["ok"], it["complete"]]);
    let summaries: Value = all["clusters"].as_array().unwrap().iter().map(summary).collect();
    assert_eq!(summaries, json!([["dead", false, false], ["live", true, true]]));
}
