//! `ravelin status`, `suspend` and `resume`, and the emergency command.

use harness::process::{self, Output};
use harness::tls::Certificates;
use harness::{Server, cli, programs, wait};
use registration::EMERGENCY_COMMAND;

use super::*;
use crate::support::*;

struct Operator<'a> {
    cluster: &'a TestCluster,
    config: PathBuf,
    certificates: Certificates,
}

impl<'a> Operator<'a> {
    fn new(cluster: &'a TestCluster) -> Self {
        Self {
            cluster,
            config: prod_config(json!({"pathTokens": [digest(TOKEN)]})),
            certificates: Certificates::generate(),
        }
    }

    fn run(&self, arguments: &[&str]) -> Output {
        let output = cli::run_on(
            self.cluster.admin_kubeconfig(),
            &[arguments, &["--config", scratch::text(&self.config)]].concat(),
        );
        assert!(!format!("{output:?}").contains(TOKEN), "{output:?}");
        output
    }

    /// Starts an endpoint that reads the cluster with `kubeconfig`, and registers it.
    fn deploy(&self, kubeconfig: &Path) -> (Server, String) {
        let server = Server::on(kubeconfig)
            .config(&self.config)
            .certificates(&self.certificates)
            .start_unready();
        let (ca_file, token_file) =
            (scratch::text(server.ca_file()), scratch::file("token", format!("{TOKEN}\n")));
        let flags = [
            "register",
            "--url",
            server.url(),
            "--ca-file",
            ca_file,
            "--token-file",
            scratch::text(&token_file),
        ];
        let printed = self.run(&flags).success();
        (server, printed)
    }

    /// What `status` prints when it finds a problem.
    fn problems(&self) -> String {
        let output = self.run(&["status"]);
        assert_eq!(output.code, Some(1), "{output:?}");
        output.stdout
    }
}

#[test]
fn with_the_function_stopped_suspend_lets_pods_in_until_it_is_resumed() {
    let cluster = exclusive_cluster();
    let namespace = cluster.baseline_namespace();
    let operator = Operator::new(&cluster);
    drop(operator.deploy(&cluster.reader));
    wait::until("the dead hook stops pods", || {
        cluster.try_privileged_pod(&namespace).status == 500
    });
    assert_mentions(&operator.problems(), "connection refused");

    let object = format!("validatingwebhookconfiguration/{REGISTRATION}");
    assert_eq!(operator.run(&["suspend"]).success(), format!("{object} suspended\n"));
    cluster.await_unguarded();
    assert_eq!(operator.run(&["suspend"]).success(), format!("{object} unchanged\n"));
    assert_mentions(
        &operator.run(&["resume"]).failure(1),
        "nothing was changed:\npod-security does not work",
    );

    let (_server, printed) = operator.deploy(&cluster.reader);
    assert_eq!(printed, format!("{object} configured (suspended)\n"));
    cluster.await_unguarded();
    assert_mentions(
        &operator.problems(),
        "it is suspended, so the apiserver does not call it\n  remedy   run `ravelin resume`",
    );

    assert_eq!(operator.run(&["resume"]).success(), format!("{object} resumed\n"));
    cluster.await_guarded();
    assert_eq!(cluster.registration()["webhooks"][0]["objectSelector"], json!({}));
}

#[test]
fn status_says_what_is_registered_and_which_rights_are_missing() {
    let cluster = exclusive_cluster();
    let mut operator = Operator::new(&cluster);
    assert_mentions(&operator.problems(), "pod-security\n  problem  it is not registered");

    let account = scratch::unique("reader");
    let user = cluster.user(&account);
    cluster
        .grant(&user, &json!([{"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get"]}]));
    let subject = format!("--serviceaccount=default:{account}");
    cluster
        .kubectl(&["create", "clusterrolebinding", &account, "--clusterrole=ravelin", &subject])
        .success();
    cluster.await_rbac();
    let (server, _) = operator.deploy(&cluster.kubeconfig(&user));
    let healthy = operator.run(&["status"]).success();
    assert_mentions(&healthy, &format!("address  {}/pod-security/prod/<token>\n", server.url()));
    assert_mentions(&healthy, &format!("hook     {ENFORCE_HOOK} (failurePolicy: Fail)\n"));
    assert_mentions(&healthy, "probe    passed in ");

    cluster.kubectl(&["delete", "clusterrolebinding", &account]).success();
    cluster.await_rbac();
    assert_mentions(&operator.problems(), "it may not list pods");
    assert_mentions(&operator.problems(), "remedy   ravelin rbac | kubectl apply -f -");

    operator.config = prod_config(json!({"pathTokens": [digest("next"), digest(TOKEN)]}));
    assert_mentions(&operator.problems(), "its path token is not the first");
}

#[test]
fn status_holds_the_failure_policy_to_warn_only() {
    let cluster = exclusive_cluster();
    let mut operator = Operator::new(&cluster);
    let enforcing = operator.config.clone();
    let warning = config_file(json!({
        "podSecurity": {},
        "clusters": {"prod": {"callers": {"pathTokens": [digest(TOKEN)]}, "podSecurity": {"warnOnly": true}}},
    }));
    let mode = "mode     the configuration has warnOnly";

    for (registered, other, policy, wanted, outage) in [
        (&warning, &enforcing, "Ignore", "Fail", "admit"),
        (&enforcing, &warning, "Fail", "Ignore", "refuse"),
    ] {
        operator.config = registered.clone();
        let _server = operator.deploy(&cluster.reader);
        assert_eq!(operator.run(&["status"]).success().contains(mode), *registered == warning);

        operator.config = other.clone();
        let problem = format!(
            "hook {ENFORCE_HOOK} has failurePolicy {policy} where the configuration calls for \
             {wanted}, so an outage would {outage} every request"
        );
        assert_mentions(&operator.problems(), &problem);
    }

    let removal = json!([{"op": "remove", "path": "/webhooks/0"}]).to_string();
    let kind = "validatingwebhookconfiguration";
    cluster.kubectl(&["patch", kind, REGISTRATION, "--type=json", "--patch", &removal]).success();
    assert_mentions(&operator.problems(), &format!("hook {ENFORCE_HOOK} is not registered"));
}

#[test]
fn suspend_all_goes_on_past_a_cluster_that_it_cannot_reach() {
    let cluster = exclusive_cluster();
    let namespace = cluster.baseline_namespace();
    let mut operator = Operator::new(&cluster);
    drop(operator.deploy(&cluster.reader));
    operator.config = config_file(
        json!({"clusters": {"gone": {"context": "gone"}, "prod": {"context": "local"}, "vague": {}}}),
    );

    let output = operator.run(&["suspend", "--all"]);
    assert_eq!(
        output.stdout,
        format!("prod: validatingwebhookconfiguration/{REGISTRATION} suspended\n")
    );
    let errors = output.failure(1);
    for part in ["gone: kubeconfig", "vague: it has no context"] {
        assert_mentions(&errors, part);
    }
    cluster.await_unguarded();

    operator.run(&["resume", "--cluster", "prod", "--force"]).success();
    wait::until("the dead hook is back", || cluster.try_privileged_pod(&namespace).status == 500);
}

#[test]
fn a_mistake_in_a_section_does_not_stop_the_emergency_commands() {
    let cluster = exclusive_cluster();
    let mut operator = Operator::new(&cluster);
    drop(operator.deploy(&cluster.reader));
    operator.config = pod_security_config(json!({"warnonly": true}));

    for (command, outcome) in [("suspend", "suspended"), ("unregister", "deleted")] {
        let expected = format!("validatingwebhookconfiguration/{REGISTRATION} {outcome}\n");
        assert_eq!(operator.run(&[command]).success(), expected);
    }
}

#[test]
fn the_emergency_command_of_the_docs_needs_only_kubectl() {
    let cluster = exclusive_cluster();
    drop(Operator::new(&cluster).deploy(&cluster.reader));
    assert!(
        scratch::read(&programs::repository().join("docs/runbook.md")).contains(EMERGENCY_COMMAND)
    );
    let mut shell = programs::command("sh");
    process::run(
        shell.env("KUBECONFIG", cluster.admin_kubeconfig()).args(["-c", EMERGENCY_COMMAND]),
    )
    .success();
    assert_eq!(cluster.snapshot(), [Value::Null; 0]);
}
