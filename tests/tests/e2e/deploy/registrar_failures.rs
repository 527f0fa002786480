//! A Create of the registrar that fails.

use harness::api_proxy::{self, FAULT};
use harness::process::Signal;
use harness::{Endpoint, Server, cli};

use super::registrar::stack_with;
use super::stack::{Registrar, assert_failed, properties, succeeded};
use super::*;
use crate::support::*;

/// The entries of the cluster's webhook configurations.
fn hooks(cluster: &TestCluster) -> Value {
    cluster.snapshot().iter().map(|object| object["webhooks"].clone()).collect()
}

#[test]
fn a_repeated_create_that_fails_leaves_what_the_first_one_made() {
    let (cluster, config) = (exclusive_cluster(), prod_config(json!({})));
    let stack = stack_with(cluster.admin_kubeconfig());
    let server = Server::on(&cluster.reader).config(&config).start();
    let resource = properties(server.url(), server.ca_file());
    let registrar = Registrar::start(&stack, &config, 8);
    succeeded(registrar.create(&resource));
    let before = cluster.snapshot();

    server.process().signal(Signal::STOP);
    let failed = registrar.create(&resource);
    server.process().signal(Signal::CONT);
    assert_failed(&failed, "cluster prod: no result after");
    assert_eq!(cluster.snapshot(), before);
    cluster.await_guarded();

    // If CloudFormation did wait for this answer, it now rolls back, and the hooks have to go.
    succeeded(registrar.delete(&failed, &resource));
    assert_eq!(hooks(&cluster), json!([]));
}

#[test]
fn a_create_that_fails_midway_takes_its_changes_back_and_says_so() {
    let cluster = exclusive_cluster();
    let section = json!({"fix": {"namespaces": ["shop"]}});
    let config = config_file(json!({"podSecurity": section, "clusters": {"prod": {}}}));
    let admin = cluster.admin_kubeconfig();
    let proxy = api_proxy::kubeconfig(&cluster, admin, |call| call.changes(REGISTRATION));
    let registrar = Registrar::start(&stack_with(&proxy), &config, 6);
    let [old, new] = [(); 2].map(|()| Server::on(&cluster.reader).config(&config).start());

    for outcome in ["created", "configured"] {
        let before = hooks(&cluster);
        let failed = registrar.create(&properties(new.url(), new.ca_file()));
        let done = format!("mutatingwebhookconfiguration/ravelin-pod-security-fix {outcome}");
        assert_failed(
            &failed,
            &format!("{FAULT}\nBefore that: {done}\nThose changes were taken back"),
        );
        assert_eq!(failed["PhysicalResourceId"], "never-registered");
        assert_eq!(hooks(&cluster), before);

        // The second time the cluster is moving here from another stack.
        let flags = ["--config", scratch::text(&config)];
        cli::register(admin, old.url(), old.ca_file(), &flags).success();
    }
}

#[test]
fn a_second_name_for_a_cluster_is_refused() {
    let cluster = exclusive_cluster();
    let clusters = json!({"first": {}, "prod": {"podSecurity": {"warnOnly": true}}});
    let config = config_file(json!({"podSecurity": {}, "clusters": clusters}));
    let server = Server::on(cluster.admin_kubeconfig()).config(&config).start();
    let flags = ["--config", scratch::text(&config), "--cluster", "first"];
    cli::register(cluster.admin_kubeconfig(), server.url(), server.ca_file(), &flags).success();
    let before = cluster.snapshot();

    let registrar = Registrar::start(&stack_with(cluster.admin_kubeconfig()), &config, 60);
    let resource = properties(server.url(), server.ca_file());
    let failed = registrar.create(&resource);
    assert_failed(&failed, r#"cluster prod: this cluster is already registered as "first""#);
    succeeded(registrar.delete(&failed, &resource));
    assert_eq!(cluster.snapshot(), before);
}
