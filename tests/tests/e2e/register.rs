//! `ravelin register` and `unregister`, which must never lock a cluster out.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use harness::fault::dead_address;
use harness::process::{self, Output};
use harness::tls::Certificates;
use harness::{Environment, LambdaWatch, Server, api, cli, generate, programs, scratch, wait};
use serde_json::{Value, json};

use crate::support::*;

const UPSTREAM: &str = "pod-security-webhook.kubernetes.io";

fn register(cluster: &TestCluster, server: &Server, flags: &[&str]) -> Output {
    cli::register(cluster.admin_kubeconfig(), server.url(), server.ca_file(), flags)
}

#[track_caller]
fn assert_reports(output: Output, action: &str) {
    let printed = output.success().to_lowercase();
    let line = format!("validatingwebhookconfiguration/{REGISTRATION} {action}");
    assert!(printed.lines().any(|printed| printed == line), "no {line:?} in: {printed}");
}

/// Shows that registering `url` is refused and changes nothing. Returns what was printed.
#[track_caller]
fn refusal(cluster: &TestCluster, url: &str, ca_file: &Path) -> String {
    let before = cluster.snapshot();
    let error = cli::register(cluster.admin_kubeconfig(), url, ca_file, &[]).failure(1);
    assert_eq!(cluster.snapshot(), before);
    error
}

/// Someone else's hook on new objects of one core `resource`, at an address that is dead.
fn foreign_hook(name: &str, resource: &str) -> Value {
    json!({
        "name": name,
        "clientConfig": {"url": format!("https://{}/", dead_address())},
        "rules": [{
            "apiGroups": [""],
            "apiVersions": ["v1"],
            "operations": ["CREATE", "UPDATE"],
            "resources": [resource],
        }],
        "failurePolicy": "Ignore",
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    })
}

fn create_configuration(cluster: &TestCluster, name: &str, hooks: &[Value]) -> Value {
    cluster
        .api()
        .post(VALIDATING, &json!({"metadata": {"name": name}, "webhooks": hooks}))
        .success()
}

/// Runs, as printed, the kubectl commands in a refusal.
#[track_caller]
fn run_remedies(cluster: &TestCluster, refusal: &str) {
    let remedies: Vec<_> =
        refusal.lines().map(str::trim).filter(|line| line.starts_with("kubectl ")).collect();
    assert!(!remedies.is_empty(), "no remedy in: {refusal}");
    for remedy in remedies {
        let mut shell = programs::command("sh");
        process::run(shell.env("KUBECONFIG", cluster.admin_kubeconfig()).args(["-c", remedy]))
            .success();
    }
}

#[test]
fn a_function_is_registered_once_and_unregistered() {
    let cluster = exclusive_cluster();
    let function = LambdaWatch::start("pod-security", &from_secret(&cluster.reader));
    let register =
        || cli::register(cluster.admin_kubeconfig(), function.url(), function.ca_file(), &[]);

    assert_reports(register(), "created");
    cluster.await_guarded();
    let registration = cluster.registration();
    assert_eq!(cluster.snapshot(), std::slice::from_ref(&registration), "the probe is gone");
    assert_eq!(registration["metadata"]["labels"]["app.kubernetes.io/managed-by"], "ravelin");
    let client = |suffix| {
        json!({
            "url": format!("{}/pod-security{suffix}", function.url()),
            "caBundle": BASE64_STANDARD.encode(scratch::read(function.ca_file())),
        })
    };
    let (plain, advisory) = (client(""), client("/default.advisory"));
    let hooks = registration["webhooks"].as_array().unwrap().iter();
    let hooks: Vec<_> = hooks
        .map(|hook| json!([hook["name"], hook["failurePolicy"], hook["clientConfig"]]))
        .collect();
    assert_eq!(
        hooks,
        [
            json!([ENFORCE_HOOK, "Fail", plain]),
            json!(["restricted.enforce.pod-security.ravelin", "Fail", plain]),
            json!(["baseline.advisory.pod-security.ravelin", "Ignore", advisory]),
            json!(["privileged.advisory.pod-security.ravelin", "Ignore", advisory]),
            json!(["unlabelled.advisory.pod-security.ravelin", "Ignore", advisory]),
            json!(["namespaces.enforce.pod-security.ravelin", "Fail", plain]),
            json!(["advisory.pod-security.ravelin", "Ignore", plain]),
        ]
    );

    assert_reports(register(), "unchanged");
    assert_eq!(cluster.snapshot(), [registration], "not even the resource version changes");

    assert_reports(cli::run_on(cluster.admin_kubeconfig(), &["unregister"]), "deleted");
    assert_eq!(json!(cluster.snapshot()), json!([]));
    cluster.await_unguarded();
    cli::run_on(cluster.admin_kubeconfig(), &["unregister"]).success();
}

#[test]
fn a_controllers_pods_are_refused_and_its_author_is_warned() {
    let cluster = exclusive_cluster();
    let server = Server::on(&cluster.reader).start();
    register(&cluster, &server, &[]).success();
    cluster.await_guarded();
    let _controllers = cluster.start_controllers(&["replicaset-controller"]);

    let replica_set = generate::workload("ReplicaSet", &generate::privileged_pod("web"));
    let path = api::collection_of(&cluster.baseline_namespace(), &replica_set);
    let warning = format!(r#"would violate PodSecurity "baseline:latest": {PRIVILEGED}"#);
    assert_eq!(cluster.api().post(&path, &replica_set).warnings(), [warning]);

    let failure = wait::for_value("the controller reports the denial", || {
        let replica_set = cluster.api().get(&format!("{path}/web")).success();
        replica_set["status"]["conditions"][0]["message"].as_str().map(str::to_owned)
    });
    assert!(
        failure.starts_with(&denied_by(ENFORCE_HOOK)) && failure.ends_with(PRIVILEGED),
        "{failure}"
    );
}

#[test]
fn a_dead_url_is_refused() {
    let cluster = exclusive_cluster();
    let error = refusal(
        &cluster,
        &format!("https://{}", dead_address()),
        &Certificates::generate().ca_file,
    );
    assert_mentions(&error, "connection refused");
}

#[test]
fn a_wrong_authority_or_path_is_refused_and_the_working_registration_stays() {
    let cluster = exclusive_cluster();
    let server = Server::on(&cluster.reader).start();
    register(&cluster, &server, &[]).success();

    assert_mentions(&refusal(&cluster, server.url(), &Certificates::generate().ca_file), "x509");
    let error = refusal(&cluster, &format!("{}/elsewhere", server.url()), server.ca_file());
    assert_mentions(&error, "no endpoint is served at this path");
    cluster.await_guarded();
}

#[test]
fn a_function_with_a_broken_secret_is_refused() {
    let cluster = exclusive_cluster();
    moto().create_secret("garbled", "this: [is no kubeconfig");
    for secret in ["garbled", "never-made"] {
        let function =
            LambdaWatch::start("pod-security", &Environment::new().secret(moto().url(), secret));
        assert_mentions(&refusal(&cluster, function.url(), function.ca_file()), secret);
    }
}

#[test]
fn an_endpoint_that_reads_another_cluster_is_refused() {
    let server = Server::on(&shared_cluster().reader).start();
    let error = refusal(&exclusive_cluster(), server.url(), server.ca_file());
    assert_mentions(&error, "another cluster");
}

#[test]
fn an_endpoint_that_lacks_a_right_is_refused() {
    let cluster = exclusive_cluster();
    let user = cluster.user("cannot-list-pods");
    let verbs = ["get", "list", "watch"];
    cluster
        .grant(&user, &json!([{"apiGroups": [""], "resources": ["namespaces"], "verbs": verbs}]));
    let function = LambdaWatch::start("pod-security", &from_secret(&cluster.kubeconfig(&user)));

    let error = refusal(&cluster, function.url(), function.ca_file());
    assert_mentions(&error, "list pods");
}

#[test]
fn a_user_who_may_not_register_is_told_so() {
    let cluster = exclusive_cluster();
    let server = Server::on(&cluster.reader).start();
    let error = cli::register(&cluster.reader, server.url(), server.ca_file(), &[]).failure(1);
    assert_mentions(&error, "forbidden");
    assert_eq!(json!(cluster.snapshot()), json!([]));
}

#[test]
fn a_registration_moves_from_a_dead_url_to_a_live_one() {
    let cluster = exclusive_cluster();
    let namespace = cluster.baseline_namespace();
    register(&cluster, &Server::on(&cluster.reader).start(), &[]).success();
    wait::until("the dead hook stops pods", || {
        cluster.try_privileged_pod(&namespace).status == 500
    });

    let successor = Server::on(&cluster.reader).start();
    assert_reports(register(&cluster, &successor, &[]), "configured");
    wait::until("the new hook answers", || cluster.try_privileged_pod(&namespace).status == 403);
    cluster.await_guarded();
}

#[test]
fn an_edited_registration_is_put_right() {
    let cluster = exclusive_cluster();
    let server = Server::on(&cluster.reader).start();
    register(&cluster, &server, &[]).success();
    let hooks = cluster.registration()["webhooks"].take();

    let selector = json!({"matchLabels": {"checked": "yes"}});
    let edit = json!({"webhooks": [{"name": ENFORCE_HOOK, "objectSelector": selector}]});
    cluster.api().patch_strategically(&format!("{VALIDATING}/{REGISTRATION}"), &edit).success();
    assert_reports(register(&cluster, &server, &[]), "configured");
    assert_eq!(cluster.registration()["webhooks"], hooks);
}

#[test]
fn exempt_namespaces_and_kube_system_keep_working_while_the_webhook_is_down() {
    let cluster = exclusive_cluster();
    let (exempt, guarded) = (cluster.baseline_namespace(), cluster.baseline_namespace());
    let section =
        json!({"defaults": {"enforce": "baseline"}, "exemptions": {"namespaces": [exempt]}});
    let config = pod_security_config(section);
    let config = ["--config", scratch::text(&config)];
    let await_statuses = |expected: [u16; 3]| {
        wait::until(&format!("pods get {expected:?}"), || {
            [&guarded, &exempt, "kube-system"].map(|it| cluster.try_privileged_pod(it).status)
                == expected
        });
    };

    register(&cluster, &Server::on(&cluster.reader).start(), &config).success();
    await_statuses([500, 201, 201]);

    let flags = [&config[..], &["--include-kube-system"]].concat();
    register(&cluster, &Server::on(&cluster.reader).start(), &flags).success();
    await_statuses([500, 201, 500]);
}

#[test]
fn other_configurations_are_left_alone() {
    let cluster = exclusive_cluster();
    let other =
        create_configuration(&cluster, "other", &[foreign_hook("pods.example.com", "pods")]);
    let server = Server::on(&cluster.reader).start();

    register(&cluster, &server, &[]).success();
    cli::run_on(cluster.admin_kubeconfig(), &["unregister"]).success();
    assert_eq!(cluster.snapshot(), [other]);
}

#[test]
fn a_configuration_that_only_has_our_name_is_left_alone() {
    let cluster = exclusive_cluster();
    let foreign =
        create_configuration(&cluster, REGISTRATION, &[foreign_hook("pods.example.com", "pods")]);
    let server = Server::on(&cluster.reader).start();

    assert_mentions(&refusal(&cluster, server.url(), server.ca_file()), REGISTRATION);
    cli::run_on(cluster.admin_kubeconfig(), &["unregister"]);
    assert_eq!(cluster.snapshot(), [foreign]);
}

#[test]
fn upstreams_webhook_must_go_first_and_the_printed_command_removes_it() {
    let cluster = exclusive_cluster();
    let advisory = foreign_hook(&format!("advisory.{UPSTREAM}"), "podtemplates");
    create_configuration(&cluster, UPSTREAM, &[foreign_hook(UPSTREAM, "pods"), advisory]);
    let server = Server::on(&cluster.reader).start();

    let error = refusal(&cluster, server.url(), server.ca_file());
    assert_mentions(&error, UPSTREAM);
    run_remedies(&cluster, &error);
    assert_reports(register(&cluster, &server, &[]), "created");
    cluster.await_guarded();
}

#[test]
fn the_printed_command_spares_hooks_that_share_upstreams_configuration() {
    let cluster = exclusive_cluster();
    let hooks = [
        foreign_hook(UPSTREAM, "pods"),
        foreign_hook("secrets.example.com", "secrets"),
        foreign_hook(&format!("advisory.{UPSTREAM}"), "podtemplates"),
    ];
    let before = create_configuration(&cluster, UPSTREAM, &hooks);
    let server = Server::on(&cluster.reader).start();

    run_remedies(&cluster, &refusal(&cluster, server.url(), server.ca_file()));
    assert_reports(register(&cluster, &server, &[]), "created");
    let after = cluster.api().get(&format!("{VALIDATING}/{UPSTREAM}")).success();
    assert_eq!(after["webhooks"], json!([before["webhooks"][1]]));
}

#[test]
fn a_dry_run_needs_no_cluster_and_prints_what_would_be_registered() {
    let cluster = exclusive_cluster();
    let server = Server::on(&cluster.reader).start();
    let arguments = [
        "register",
        "--dry-run",
        "--url",
        server.url(),
        "--ca-file",
        scratch::text(server.ca_file()),
    ];
    let manifest = scratch::file("registration.yaml", cli::run(&arguments).success());

    cluster.kubectl(&["apply", "-f", scratch::text(&manifest)]).success();
    cluster.await_guarded();
    assert_reports(register(&cluster, &server, &[]), "unchanged");
}

#[test]
fn the_context_flag_chooses_the_cluster() {
    let cluster = exclusive_cluster();
    let server = Server::on(&cluster.reader).start();
    let mut kubeconfig: Value =
        serde_json::from_str(&scratch::read(cluster.admin_kubeconfig())).unwrap();
    kubeconfig["current-context"] = json!("elsewhere");
    let kubeconfig = scratch::file("kubeconfig", kubeconfig.to_string());

    assert_mentions(
        &cli::register(&kubeconfig, server.url(), server.ca_file(), &[]).failure(2),
        "elsewhere",
    );
    assert_reports(
        cli::register(&kubeconfig, server.url(), server.ca_file(), &["--context", "local"]),
        "created",
    );
}
