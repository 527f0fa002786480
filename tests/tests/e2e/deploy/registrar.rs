//! The stack's custom resources.

use harness::fault::{Silent, dead_address};
use harness::tls::Certificates;
use harness::{Endpoint, Server};
use registration::EMERGENCY_COMMAND;

use super::stack::{Registrar, assert_failed, properties, succeeded};
use super::*;
use crate::support::*;

fn config() -> PathBuf {
    prod_config(json!({"pathTokens": [digest(TOKEN)]}))
}

/// A new stack's name, once its registrar's secrets are stored.
pub(super) fn stack_with(kubeconfig: &Path) -> String {
    let stack = scratch::unique("stack");
    moto().create_secret(&format!("{stack}/registrar/prod/kubeconfig"), &scratch::read(kubeconfig));
    moto().create_secret(
        &format!("{stack}/registrar/prod/path-tokens"),
        &format!("another\n{TOKEN}\n"),
    );
    stack
}

#[test]
fn it_creates_repeats_updates_and_deletes_with_only_its_own_rights() {
    let cluster = exclusive_cluster();
    let kubeconfig = cluster
        .kubeconfig(&cluster.user_with_rbac(&scratch::unique("registrar"), &["--registrar"]));
    let registrar = Registrar::start(&stack_with(&kubeconfig), &config(), 60);
    let [first, second] = [(); 2].map(|()| Server::on(&cluster.reader).config(&config()).start());
    let [old, new] = [&first, &second].map(|server| properties(server.url(), server.ca_file()));

    let created = succeeded(registrar.create(&old));
    cluster.await_guarded();
    let snapshot = cluster.snapshot();
    assert_eq!(
        succeeded(registrar.create(&old))["PhysicalResourceId"],
        created["PhysicalResourceId"]
    );
    assert_eq!(cluster.snapshot(), snapshot);

    let updated = succeeded(registrar.registration("Update", &created, &old, &new));
    assert_eq!(updated["PhysicalResourceId"], created["PhysicalResourceId"]);
    let url = format!("{}/pod-security/prod/{TOKEN}", second.url());
    assert_eq!(cluster.registration()["webhooks"][0]["clientConfig"]["url"], url);

    // As when an old stack is deleted after its successor has registered.
    succeeded(registrar.delete(&created, &old));
    cluster.await_guarded();
    for _ in 0..2 {
        succeeded(registrar.delete(&created, &new));
        assert_eq!(cluster.snapshot(), [Value::Null; 0]);
    }
    for process in [registrar.process(), first.process(), second.process()] {
        assert_not_logged(process, &[TOKEN]);
        assert_not_logged(process, &secrets_in(&kubeconfig));
    }
}

#[test]
fn the_deletion_of_a_clusters_old_name_leaves_it_guarded_under_the_new_one() {
    let cluster = exclusive_cluster();
    let stack = stack_with(cluster.admin_kubeconfig());
    let kubeconfig = scratch::read(cluster.admin_kubeconfig());
    moto().create_secret(&format!("{stack}/registrar/pro/kubeconfig"), &kubeconfig);
    let registrar = Registrar::start(&stack, &config(), 60);
    let server = Server::on(&cluster.reader).config(&config()).start();
    let mut resource = properties(server.url(), server.ca_file());
    succeeded(registrar.create(&resource));
    let snapshot = cluster.snapshot();

    resource["Cluster"] = json!("pro");
    succeeded(registrar.delete(&json!({"PhysicalResourceId": "cluster/pro"}), &resource));
    assert_eq!(cluster.snapshot(), snapshot);
    cluster.await_guarded();
}

#[test]
fn a_failed_create_changes_nothing_and_its_delete_succeeds() {
    let cluster = exclusive_cluster();
    let registrar = Registrar::start(&stack_with(cluster.admin_kubeconfig()), &config(), 8);
    let dead =
        properties(&format!("https://{}", dead_address()), &Certificates::generate().ca_file);

    let failed = registrar.create(&dead);
    assert_failed(&failed, "cluster prod: nothing was changed:\npod-security does not work");
    assert_failed(&failed, "/pod-security/prod/<token>");
    assert_not_logged(registrar.process(), &[TOKEN]);
    assert_eq!(cluster.snapshot(), [Value::Null; 0]);

    // Even for a registrar that has no secret.
    succeeded(Registrar::start("none", &config(), 8).delete(&failed, &dead));
}

#[test]
fn a_cluster_that_does_not_answer_blocks_its_deletion_until_that_is_forced() {
    let silent = Silent::listen();
    let registrar = Registrar::start(&stack_with(&kubeconfig_for(&silent.address())), &config(), 5);
    let resource = json!({"Cluster": "prod", "Url": "https://127.0.0.1:1", "ForceDelete": "false"});
    let created = json!({"PhysicalResourceId": "cluster/prod"});

    let answer = registrar.delete(&created, &resource);
    for part in ["cluster prod", EMERGENCY_COMMAND, "ForceDelete", "no result after"] {
        assert_failed(&answer, part);
    }

    let mut forced = resource.clone();
    forced["ForceDelete"] = json!("true");
    succeeded(registrar.registration("Update", &created, &resource, &forced));
    succeeded(registrar.delete(&created, &forced));
}

#[test]
fn it_answers_whatever_it_is_asked() {
    let registrar = Registrar::start("none", &config(), 8);
    assert_failed(&registrar.create(&json!({"Cluster": 5})), "the resource's properties");
    let resource = |cluster| json!({"Cluster": cluster, "Url": "https://127.0.0.1:1"});
    assert_failed(
        &registrar.create(&resource("prod")),
        r#"cannot read secret "none/registrar/prod/path-tokens""#,
    );
    assert_failed(
        &registrar.create(&resource("dev")),
        "cluster dev: it is not in the configuration",
    );
    assert_failed(
        &registrar.send(json!({"RequestType": "Create", "ResourceType": "Custom::X"})),
        "Custom::X",
    );

    let made_up = json!({
        "RequestType": "Delete",
        "ResourceType": "Custom::RavelinConfiguration",
        "PhysicalResourceId": "made-up",
    });
    assert_eq!(succeeded(registrar.send(made_up))["PhysicalResourceId"], "made-up");

    // The one resource of a stack that has no clusters.
    let created = succeeded(registrar.create(&resource("")));
    succeeded(registrar.delete(&created, &resource("")));
}

#[test]
fn a_configuration_that_is_bad_or_disagrees_with_the_stack_fails_the_deployment() {
    let file = scratch::file("ravelin.yaml", "");
    let registrar = Registrar::start("none", &file, 8);
    let check = |config: &Path, clusters: &[&str], gateway, on: &[&str]| {
        scratch::write(&file, scratch::read(config));
        registrar.check(clusters, gateway, on)
    };
    let on = &["pod-security"];

    succeeded(check(
        &harness::programs::repository().join("config/ravelin.yaml"),
        &[""],
        "public",
        on,
    ));
    succeeded(check(&config(), &["prod"], "public", on));
    assert_failed(&check(&config(), &[""], "public", on), r#"set Clusters="prod""#);
    assert_failed(&check(&config(), &["prod", "dev"], "public", on), r#"set Clusters="prod""#);
    assert_failed(
        &check(&config(), &["prod"], "public", &[]),
        "the parameter PodSecurity is false",
    );
    let without = config_file(json!({"clusters": {}}));
    assert_failed(&check(&without, &[""], "public", on), "does not turn pod-security on");
    assert_failed(
        &check(&pod_security_config(json!({})), &["default"], "private", on),
        "needs the key `clusters`",
    );
    let typo = pod_security_config(json!({"warnonly": true}));
    assert_failed(
        &check(&typo, &[""], "public", on),
        "ravelin.yaml:5: podSecurity.warnonly: unknown field",
    );

    let open = prod_config(json!({}));
    assert_failed(&check(&open, &["prod"], "public", on), "cluster prod has no caller check");
    succeeded(check(&open, &["prod"], "private", on));
    let certified = prod_config(json!({"clientCertificates": [digest("der")]}));
    assert_failed(&check(&certified, &["prod"], "public", on), "TruststoreUri");
    succeeded(check(&certified, &["prod"], "mutual-tls", on));
}
