//! What the image endpoints decide without a registry, and the settings that they refuse.

use harness::environment::config_file;
use harness::fault::Silent;
use harness::support::images::*;
use harness::tls::Certificates;
use harness::{Emulator, Endpoint, Environment, Review, Server, cli, fault, generate, scratch};
use serde_json::{Value, json};

use crate::support::*;

const DIGEST: &str = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

fn serve(sections: Value) -> Server {
    Server::on(&kubeconfig_for(&fault::dead_address()))
        .config(&config_file(sections))
        .start_unready()
}

fn example_key() -> std::path::PathBuf {
    harness::programs::repository().join("examples/images/release.pub")
}

#[test]
fn the_first_rule_that_matches_decides_and_a_refusal_says_what_to_do() {
    let mut registry = Silent::listen();
    let host = registry.address();
    let server = serve(json!({"images": {
        "rules": [
            {"images": [format!("{host}/*")], "namespaces": ["dev-*"], "pin": false},
            {"images": [format!("{host}/shop/*")], "denyTags": ["latest", "*-dirty"]},
            {"images": ["docker.io/library/busybox"], "pin": false},
        ],
        "exemptions": {"namespaces": ["system"]},
    }}));
    let denied_tag =
        |tag| format!("has the denied tag {tag:?}: use another tag, or a digest alone");
    for (image, problem) in [
        (format!("{host}/shop/web"), denied_tag("latest")),
        (format!("{host}/shop/web:1-dirty@{DIGEST}"), denied_tag("1-dirty")),
        (
            "nginx".to_owned(),
            "is allowed by no rule in this namespace: use an allowed repository, or add \
             docker.io/library/nginx to images.rules".to_owned(),
        ),
        (
            format!("{host}/shop/../admin:1"),
            "is not a valid reference (its path may hold only lower-case letters and digits, joined \
             by / . _ __ or dashes): write it as [host/]path[:tag][@digest]".to_owned(),
        ),
    ] {
        assert_eq!(pin(&server, &creation(&image)), pod_with(&[&image]));
        let expected = format!(r#"container "app": image "{image}" {problem}"#);
        assert_eq!(refusal(&validate(&server, &image)), expected);
    }
    assert_mentions(refusal(&validate(&server, &format!("{host}/shop/web:1"))), "has no digest");

    for (namespace, image) in [
        ("shop", "busybox".to_owned()),
        ("shop", format!("{host}/shop/web@{DIGEST}")),
        ("dev-1", format!("{host}/shop/web")),
        ("system", format!("{host}/shop/web:1")),
        ("system", "a b".to_owned()),
    ] {
        let review = Review::create(namespace, pod_with(&[&image]));
        assert_eq!(pin(&server, &review), pod_with(&[&image]));
        assert_allowed(&server.review(VALIDATE, &review));
    }
    assert_eq!(registry.connections(), 0);
}

#[test]
fn only_new_images_of_pods_are_pinned_and_judged() {
    let mut registry = Silent::listen();
    let image = format!("{}/web:1", registry.address());
    let rule = json!({"images": [format!("{}/*", registry.address())], "signedBy": [{"key": example_key()}]});
    let server = serve(json!({"images": {"rules": [rule]}}));

    let old = pod_with(&[&image, "a b"]);
    let relabelled = merged(old.clone(), json!({"metadata": {"labels": {"a": "b"}}}));
    let update = Review::update("shop", old.clone(), relabelled.clone());
    assert_eq!(pin(&server, &update), relabelled);
    assert_allowed(&server.review(VALIDATE, &update));
    let swapped = Review::update("shop", old, pod_with(&["a b", "a b"]));
    assert!(refusal(&server.review(VALIDATE, &swapped)).starts_with(r#"container "app": "#));

    let pinned = pod_with(&[format!("{image}@{DIGEST}")]);
    assert_eq!(pin(&server, &Review::update("shop", pinned.clone(), pod_with(&[&image]))), pinned);

    for kind in ["Deployment", "CronJob"] {
        let workload = generate::workload(kind, &pod_with(&[&image, "nginx"]));
        let review = Review::create("shop", workload.clone());
        assert_eq!(pin(&server, &review), workload);
        let verdict = server.review(VALIDATE, &review);
        assert_allowed(&verdict);
        assert_mentions(
            text(&verdict["warnings"][0]),
            r#"its pods would be refused: container "app-1""#,
        );
    }
    assert_eq!(registry.connections(), 0);
}

#[test]
fn a_huge_or_unreadable_pod_gets_a_short_refusal() {
    let server = serve(json!({"images": {"rules": [{"images": ["a.example/*"], "pin": false}]}}));
    let verdict =
        server.review(VALIDATE, &Review::create("shop", pod_with(&vec!["é\n".repeat(300); 1000])));
    let message = refusal(&verdict);
    assert!(
        message.len() < 32 << 10 && !message.contains('\n') && message.ends_with("; and 968 more")
    );

    let unreadable =
        merged(pod_with(&["a.example/b"]), json!({"spec": {"volumes": [{"image": "x"}]}}));
    assert_eq!(server.review(VALIDATE, &Review::create("shop", unreadable))["status"]["code"], 500);
}

#[test]
fn an_exception_spares_the_lookup_until_it_expires() {
    let host = fault::dead_address();
    let entry = |namespace, expires| json!({"namespaces": [namespace], "check": "signature", "reason": "vendor", "expires": expires});
    let server = serve(json!({"images": {
        "rules": [{"images": [format!("{host}/*")], "signedBy": [{"key": example_key()}]}],
        "exceptions": [entry("shop", "2999-01-01"), entry("late", "2020-01-01")],
    }}));
    let image = format!("{host}/web@{DIGEST}");
    let verdict = validate(&server, &image);
    assert_allowed(&verdict);
    assert_eq!(verdict["auditAnnotations"]["exceptions"], "exceptions[0] (signature: vendor)");
    let late = server.review(VALIDATE, &Review::create("late", pod_with(&[&image])));
    assert_mentions(
        text(&late["status"]["message"]),
        &format!("registry {host}: connection refused"),
    );
}

#[test]
fn pod_securitys_exceptions_match_an_image_that_was_pinned() {
    let exception = json!({"namespaces": ["default"], "check": "privileged", "images": ["agent:1", "tool", format!("build@{DIGEST}")], "reason": "r"});
    let config = pod_security_config(json!({"exceptions": [exception]}));
    for (image, code) in
        [("agent:1", 0), ("tool:latest", 0), ("build:3", 0), ("agent:2", 1), ("agent:latest", 1)]
    {
        let mut pod = generate::privileged_pod("web");
        pod["spec"]["containers"][0]["image"] = json!(format!("{image}@{DIGEST}"));
        let flags = ["--config", scratch::text(&config), "--level", "baseline"];
        assert_eq!(
            harness::support::check::check(pod.to_string(), &flags).code,
            Some(code),
            "{image}"
        );
    }
}

#[test]
fn bad_settings_are_refused_with_their_place() {
    let rule = |more| json!({"rules": [merged(json!({"images": ["a.example/*"]}), more)]});
    let pattern = |pattern: &str| rule(json!({"images": [pattern]}));
    let key = |file: Value| rule(json!({"signedBy": [{"key": file}]}));
    let registry = |entry| merged(rule(json!({})), json!({"registries": {"a.example": entry}}));
    let exception = |entry| {
        let entry = merged(json!({"namespaces": ["a"], "reason": "r"}), entry);
        merged(rule(json!({})), json!({"exceptions": [entry]}))
    };
    let ed25519 = "-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\n-----END PUBLIC KEY-----";
    let private_key = Certificates::generate().key_file;
    for (section, expected) in [
        (json!({}), "images.rules: is required"),
        (pattern("nginx"), r#"images[0]: "nginx" must start with a host"#),
        (pattern("*.example/a"), "must name one host"),
        (pattern("https://a.example/b"), "must name one host"),
        (pattern("a.example/b:1"), "must have no tag or digest"),
        (pattern("a.example/B"), "has a path that no repository can have"),
        (pattern("*"), "* needs pin: false"),
        (rule(json!({"denyTags": [":latest"]})), "denyTags[0]: is no tag"),
        (rule(json!({"signedBy": []})), "signedBy: is empty"),
        (rule(json!({"findings": {}})), "findings: is empty"),
        (
            json!({"rules": [{"images": ["a.example/*"], "findings": {"deny": null}}]}),
            "findings.deny: is empty",
        ),
        (
            json!({"rules": [{"images": ["a.example/*"], "pin": false}, {"images": ["a.example/shop/*"]}]}),
            "rules[1].images[0]: is never reached, because rules[0] matches first",
        ),
        (rule(json!({"pin": false, "signedBy": [{"key": example_key()}]})), "pin: must be true"),
        (
            rule(json!({"signedBy": [{"issuer": "a", "subject": "b"}]})),
            "signedBy[0]: keyless signatures are not supported",
        ),
        (key(json!("missing.pub")), r#"key: cannot read "missing.pub""#),
        (key(json!("awskms:///alias/a")), "key: must name a PEM file"),
        (key(json!(private_key)), "holds no PEM public key"),
        (key(json!(scratch::file("a.pub", ed25519))), "must be an ECDSA key on P-256 or P-384"),
        (rule(json!({"findings": {"deny": "HIGH"}})), "a.example is no ECR host"),
        (
            rule(json!({"findings": {"warn": "HIGH", "deny": "LOW"}})),
            "warn: must not be higher than deny",
        ),
        (rule(json!({"findings": {"deny": "SEVERE"}})), "findings.deny: unknown variant"),
        (registry(json!({"otherHosts": ["*.example"]})), "otherHosts[0]: must be a host"),
        (registry(json!({"caFile": example_key()})), "holds no PEM certificate"),
        (
            registry(json!({"credentialsSecret": "user:hidden"})),
            "must be the name or ARN of a secret",
        ),
        (
            registry(json!({"ecr": {"account": 1, "region": "eu-west-1"}})),
            "needs an account of twelve digits",
        ),
        (exception(json!({"check": "tag"})), "check: must be one of findings, signature"),
        (
            exception(json!({"check": "findings", "values": ["CVE-*"]})),
            "values[0]: must be an exact id",
        ),
        (exception(json!({"check": "findings", "values": []})), "values: is empty"),
    ] {
        let config = config_file(json!({"images": section}));
        let error = cli::run(&["rbac", "--config", scratch::text(&config)]).failure(2);
        assert_mentions(&error, expected);
        assert!(!error.contains("hidden"), "{error}");
    }
}

#[test]
fn check_gives_a_violation_its_line_and_says_what_it_could_not_judge() {
    let mut command = cli::command();
    command.current_dir(harness::programs::repository().join("examples/images"));
    let output = harness::process::run(command.args([
        "check",
        "--config",
        "ravelin.yaml",
        "workloads.yaml",
    ]));
    assert_eq!(output.code, Some(1), "{output:?}");
    for part in [
        r#"workloads.yaml:16: image (container "proxy": image "nginx:1.29" is allowed by no rule"#,
        "remedy: use an allowed repository, or add docker.io/library/nginx to images.rules",
        r#"image-policy: tag, signature, findings of "111122223333.dkr.ecr.eu-west-1.amazonaws.com/shop/web:1.4": it needs --online"#,
    ] {
        assert_mentions(&output.stdout, part);
    }

    let lenient =
        config_file(json!({"images": {"warnOnly": true, "rules": [{"images": ["a.example/*"]}]}}));
    let flags = ["--config", scratch::text(&lenient)];
    let printed =
        harness::support::check::check(pod_with(&["nginx"]).to_string(), &flags).success();
    assert_mentions(&printed, "would be refused without warnOnly");
}

#[test]
fn the_functions_answer_the_sample_events_under_the_example_configuration() {
    let root = harness::programs::repository();
    let environment = Environment::new().config(&root.join("examples/images/ravelin.yaml"));
    let [allowed, refused] = [("image-pin", "allowed-image"), ("image-policy", "unlisted-image")]
        .map(|(binary, event)| {
            let event = scratch::read(&root.join(format!("events/{event}.json"))).parse().unwrap();
            let function = Emulator::start(&harness::programs::binary(binary), &environment);
            harness::event::response(&function.invoke(&event).success()).json()["response"].take()
        });
    assert_allowed(&allowed);
    assert_mentions(refusal(&refused), r#"image "nginx:1.29" is allowed by no rule"#);
}
