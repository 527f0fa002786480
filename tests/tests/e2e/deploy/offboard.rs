//! A cluster's way in and out again, with steps that fail midway and are run once more.

use harness::proxy::Proxy;
use harness::relay::Relay;
use harness::support::onboard::{Checkout, with_cluster_settings};
use harness::tls::Certificates;
use harness::{Server, fault};

use super::stack::{Registrar, properties, succeeded};
use super::steps::*;
use super::*;
use crate::support::*;

/// The stack's secrets that are not deleted.
fn live_secrets(checkout: &Checkout) -> usize {
    let listed = moto().aws(&["secretsmanager", "list-secrets"]);
    let secrets = listed["SecretList"].as_array().into_iter().flatten();
    let prefix = format!("{}/", checkout.stack);
    secrets
        .filter(|it| text(&it["Name"]).starts_with(&prefix) && it["DeletedDate"].is_null())
        .count()
}

#[test]
fn offboarding_undoes_onboarding_and_touches_no_other_cluster() {
    // Of its own, because the steps remove the roles that other tests' users have.
    let cluster = TestCluster::start();
    let _tokens = cluster.start_controllers(&["serviceaccount-token-controller"]);
    // Without both of these settings, the registrar could not use the stored kubeconfig.
    let settings = json!({
        "server": "https://127.0.0.2:1",
        "proxy-url": Proxy::to(cluster.url()).url("http"),
        "tls-server-name": "localhost",
    });
    let mut checkout = Checkout::new(&with_cluster_settings(cluster.admin_kubeconfig(), settings));
    let shipped = scratch::read(&checkout.config);
    let (certificates, gateway) = (Certificates::generate(), Relay::to(NO_GATEWAY));
    let url = format!("https://{}", gateway.address());
    let resource = properties(&url, &certificates.ca_file);
    set_stack(&checkout, &url, "");

    let steps = checkout.onboard(&[]).success();
    let error = fail_deployment(&checkout, &steps);
    for part in
        ["done:    4. Secrets", "stopped: 6. Deployment", "list prod, but the stack may not"]
    {
        assert_mentions(&error, part);
    }
    let onboard = |checkout: &Checkout, steps: &str| {
        let script = start_steps(checkout, steps);
        let deployed = at_deployment(checkout, &script, 1, || {
            let launch = Server::on(cluster.admin_kubeconfig()).config(&checkout.config);
            let server = launch.certificates(&certificates).start();
            gateway.replace_server(server.url());
            let registrar = Registrar::start(&checkout.stack, &checkout.config, 60);
            let created = succeeded(registrar.create(&resource));
            set_stack(checkout, &url, "prod");
            (server, registrar, created)
        });
        assert_not_logged(&script, &[&checkout.token("path-token"), "eyJ", "p%40ss"]);
        script.finish().success();
        deployed
    };
    let (_server, registrar, created) = onboard(&checkout, &steps);
    let registration = cluster.registration();

    // Only the cluster itself can say that this other address is the same cluster.
    let mut direct = json_file(cluster.admin_kubeconfig());
    direct["contexts"][0]["name"] = json!("direct");
    let direct = scratch::file("kubeconfig", direct.to_string());
    let flags = ["--context=direct", "--kubeconfig", scratch::text(&direct)];
    let second = [&["onboard", "second", "--stack", &checkout.stack], &flags[..]].concat();
    let second = checkout.run(&second).success();
    assert_stopped_by_a_check(&checkout, &second, "is registered with this stack as prod");

    // Here the entry's context leads to another cluster.
    let own =
        std::mem::replace(&mut checkout.kubeconfig, shared_cluster().admin_kubeconfig().into());
    assert_stopped_by_a_check(&checkout, &steps, "leads to another cluster than prod");
    let steps = checkout.offboard(&[]).success();
    assert_stopped_by_a_check(&checkout, &steps, "leads to another cluster than prod");
    assert_eq!(cluster.registration(), registration);

    checkout.kubeconfig = own;
    let error = fail_deployment(&checkout, &steps);
    assert_mentions(&error, "done:    2. Registrations");
    assert_mentions(&error, "no longer list it, but the stack may");
    assert_eq!(cluster.api().list(VALIDATING), [Value::Null; 0]);
    assert_eq!(scratch::read(&checkout.config), shipped);
    assert_mentions(&scratch::read(&checkout.samconfig()), r#"Clusters="""#);

    // Printed again, with the entry gone.
    let steps = checkout.offboard(&[]).success();
    let declined = start_steps(&checkout, &steps);
    at_deployment(&checkout, &declined, 1, || ());
    assert_mentions(&declined.finish().failure(1), "the stack still has prod");
    assert_eq!(live_secrets(&checkout), 3);

    let script = start_steps(&checkout, &steps);
    at_deployment(&checkout, &script, 1, || {
        succeeded(registrar.delete(&created, &resource));
        set_stack(&checkout, &url, "");
    });
    assert_not_logged(&script, &["eyJ"]);
    script.finish().success();
    let accounts = "/api/v1/namespaces/ravelin/serviceaccounts";
    for (collection, name) in [BINDINGS, accounts].into_iter().zip(["ravelin", "ravelin-registrar"])
    {
        assert_eq!(cluster.api().get(&format!("{collection}/{name}")).status, 404);
    }
    assert_eq!(live_secrets(&checkout), 0);
    assert!(!checkout.folder.join(".ravelin/prod").exists());
    assert_mentions(&start_steps(&checkout, &steps).finish().success(), "prod is offboarded");

    onboard(&checkout, &checkout.onboard(&[]).success());
    assert_eq!(live_secrets(&checkout), 3);
}

#[test]
fn a_cluster_that_is_gone_is_removed_by_force() {
    let checkout = Checkout::new(&kubeconfig_for(&fault::dead_address()));
    checkout.add_entry(&checkout.onboard(&[]).success()).success();
    let id = format!("{}/registrar/prod/kubeconfig", checkout.stack);
    moto().create_secret(&id, &scratch::read(&checkout.kubeconfig));
    set_stack(&checkout, NO_GATEWAY, "prod");
    assert_stopped_by_a_check(&checkout, &checkout.offboard(&[]).success(), "give --gone");

    let script = start_steps(&checkout, &checkout.offboard(&["--gone"]).success());
    let parameters =
        [r#"Clusters="prod" ForceDelete="true""#, r#"Clusters="" ForceDelete="false""#];
    for (number, parameters) in [1, 2].into_iter().zip(parameters) {
        let samconfig = || {
            if number == 2 {
                set_stack(&checkout, NO_GATEWAY, "");
            }
            scratch::read(&checkout.samconfig())
        };
        assert_mentions(&at_deployment(&checkout, &script, number, samconfig), parameters);
    }
    script.finish().success();
    assert_eq!(live_secrets(&checkout), 0);
}

#[test]
fn the_registration_of_another_name_or_deployment_is_left_alone_with_its_roles() {
    let cluster = exclusive_cluster();
    let config = config_file(json!({"podSecurity": {}, "clusters": {"staging": {}}}));
    let server = Server::on(&cluster.reader).config(&config).start();
    let flags = ["--config", scratch::text(&config)];
    harness::cli::register(cluster.admin_kubeconfig(), server.url(), server.ca_file(), &flags)
        .success();
    let registration = cluster.registration();

    let checkout = Checkout::new(cluster.admin_kubeconfig());
    set_stack(&checkout, NO_GATEWAY, "");
    let steps = checkout.onboard(&[]).success();
    assert_stopped_by_a_check(&checkout, &steps, "calls another deployment of Ravelin");

    set_stack(&checkout, server.url(), "");
    let script = start_steps(&checkout, &checkout.offboard(&["--context=local"]).success());
    assert_mentions(&script.finish().success(), "kept, because the cluster is still registered");
    assert_eq!(cluster.registration(), registration);

    // The roles stay for another entry too, while that is not registered.
    harness::cli::run_on(cluster.admin_kubeconfig(), &["unregister"]).success();
    let entry = "  staging: {context: local, callers: {trustNetwork: true}}\n";
    scratch::write(&checkout.config, scratch::read(&checkout.config) + entry);
    set_stack(&checkout, server.url(), "staging");
    let output =
        start_steps(&checkout, &checkout.offboard(&["--context=local"]).success()).finish();
    assert_mentions(&output.stderr, "left alone, since it is staging's too");
    output.success();
    cluster.api().get(&format!("{BINDINGS}/ravelin")).success();
}
