//! `examples/require-owner`, served, registered and probed by its own command and registrar.

use harness::process::{self, Output};
use harness::serve::Launch;
use harness::{Server, cli, programs, wait};

use super::stack::{Registrar, assert_failed, properties, succeeded};
use super::*;
use crate::support::*;

const COMMAND: &str = "ravelin-with-owner";

fn config() -> PathBuf {
    let prod = json!({"callers": {"pathTokens": [digest(TOKEN)]}});
    config_file(json!({"requireOwner": {}, "clusters": {"prod": prod}}))
}

fn serve() -> Server {
    Launch::through(programs::command(programs::binary(COMMAND))).config(&config()).start()
}

fn run(cluster: &TestCluster, arguments: &[&str]) -> Output {
    let mut command = programs::command(programs::binary(COMMAND));
    command.args(arguments).arg("--config").arg(config());
    process::run(command.arg("--kubeconfig").arg(cluster.admin_kubeconfig()))
}

fn await_owner_required(cluster: &TestCluster) {
    let create = |labels: Value| {
        let namespace = json!({"metadata": {"name": "shop", "labels": labels}});
        cluster.api().post("/api/v1/namespaces?dryRun=All", &namespace)
    };
    let refusal = denied_by("check.require-owner.ravelin") + "set the label owner to your team";
    wait::until("it refuses a namespace", || create(json!({})).json()["message"] == refusal);
    create(json!({"owner": "checkout"})).success();
}

#[test]
fn its_command_registers_it_and_no_command_shows_its_token() {
    let (cluster, server, token) = (exclusive_cluster(), serve(), scratch::file("token", TOKEN));
    let (ca, token) = (scratch::text(server.ca_file()), scratch::text(&token));
    let register = ["register", "--url", server.url(), "--ca-file", ca, "--token-file", token];
    let created = run(&cluster, &register).success();
    assert_eq!(created, "validatingwebhookconfiguration/ravelin-require-owner created\n");
    await_owner_required(&cluster);

    let statuses =
        || [run(&cluster, &["status"]), cli::run_on(cluster.admin_kubeconfig(), &["status"])];
    for status in statuses().map(Output::success) {
        assert_mentions(&status, "/require-owner/prod/<token>\n");
        assert_mentions(&status, "probe    passed");
    }
    // Now the apiserver quotes the URL in its error.
    drop(server);
    for status in statuses() {
        assert_mentions(&status.stdout, "/require-owner/prod/<token>?timeout");
        assert!(!status.stdout.contains(TOKEN), "{}", status.stdout);
        status.failure(1);
    }
}

#[test]
fn its_registrar_checks_its_switch_and_registers_it() {
    let (cluster, server) = (exclusive_cluster(), serve());
    let stack = super::registrar::stack_with(cluster.admin_kubeconfig());
    let registrar = Registrar::start_binary("registrar-with-owner", &stack, &config(), 60);
    let unswitched = registrar.check(&["prod"], "public", &[]);
    assert_failed(&unswitched, "turns require-owner on, but the parameter RequireOwner is false");

    let resource = properties(server.url(), server.ca_file());
    let created = succeeded(registrar.create(&resource));
    await_owner_required(&cluster);
    succeeded(registrar.delete(&created, &resource));
    assert_eq!(cluster.snapshot(), [Value::Null; 0]);
}
