//! The steps that `ravelin onboard` prints, run by a shell against moto and a real apiserver.
//!
//! moto cannot deploy a SAM template. So at each `sam deploy` the script waits while the test does
//! what the stack would: start the endpoint on the new configuration, and call the registrar.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use harness::process::{self, Signal};
use harness::relay::Relay;
use harness::support::onboard::Checkout;
use harness::tls::Certificates;
use harness::{Endpoint, Environment, LambdaWatch, Server, programs, wait};

use super::stack::{Registrar, properties, succeeded};
use super::*;
use crate::support::*;

fn start_steps(checkout: &Checkout, script: &str) -> Process {
    let file = scratch::file("onboard.sh", script);
    process::run(programs::command(programs::tool("shellcheck")).arg(&file)).success();
    let deploy = script
        .lines()
        .find(|line| line.trim_start().starts_with("sam deploy "))
        .expect("it deploys");
    scratch::write(
        &file,
        script.replace(deploy, r#"echo "deploying $clusters"; read -r _ <deployed"#),
    );
    let _ = std::fs::remove_file(checkout.folder.join("deployed"));
    process::run(programs::command("mkfifo").arg(checkout.folder.join("deployed"))).success();

    let mut bash = programs::command("bash");
    bash.current_dir(&checkout.folder)
        .env("KUBECONFIG", &checkout.kubeconfig)
        .env("AWS_ENDPOINT_URL", moto().url());
    Process::spawn(programs::with_binaries_on_path(&mut bash).arg(file))
}

/// Runs `deploy` when the script reaches its `number`th deployment.
fn at_deployment<T>(
    checkout: &Checkout,
    script: &Process,
    number: usize,
    deploy: impl FnOnce() -> T,
) -> T {
    script
        .wait_until("it deploys", || script.stdout().matches("deploying prod\n").count() == number);
    let deployed = deploy();
    std::fs::write(checkout.folder.join("deployed"), "\n").expect("the script reads the pipe");
    deployed
}

fn run_registrar(checkout: &Checkout, url: &str, ca_file: &Path, secrets: &[&str]) {
    let registrar = Registrar::start(&checkout.stack, &checkout.config, 60);
    succeeded(registrar.check(&["prod"], "public", &["pod-security"]));
    succeeded(registrar.create(&properties(url, ca_file)));
    assert_not_logged(registrar.process(), secrets);
}

#[test]
fn the_steps_end_in_a_guarded_cluster() {
    // Of its own, because the steps rebind the roles that other tests' users have.
    let cluster = TestCluster::start();
    let _tokens = cluster.start_controllers(&["serviceaccount-token-controller"]);
    let checkout = Checkout::new(cluster.admin_kubeconfig());
    let steps = checkout.onboard(&[]).success();
    let token = checkout.token("path-token");
    assert!(!steps.contains(&token));
    assert_eq!(checkout.onboard(&[]).success(), steps);

    // What the removal of an earlier cluster of this name has left.
    let secret = format!("{}/kubeconfig/prod", checkout.stack);
    moto().create_secret(&secret, "deleted");
    moto().aws(&["secretsmanager", "delete-secret", "--secret-id", &secret]);

    let deploy = || {
        let environment = Environment::new()
            .config(&checkout.config)
            .set("RAVELIN_EXPOSURE", "internet")
            .secret(moto().url(), &format!("{}/kubeconfig/{{cluster}}", checkout.stack));
        let function = LambdaWatch::start("pod-security", &environment);
        run_registrar(&checkout, function.url(), function.ca_file(), &[&token]);
        function
    };
    let script = start_steps(&checkout, &steps);
    let warning_only = at_deployment(&checkout, &script, 1, deploy);
    assert_not_logged(&script, &[&token, "eyJ"]);
    assert_mentions(&script.finish().success(), "probe    passed");

    assert_eq!(cluster.registration()["webhooks"][0]["failurePolicy"], "Ignore");
    let admitted = cluster.try_privileged_pod("default");
    assert_eq!(admitted.status, 201);
    assert_eq!(admitted.warnings(), [format!("would be denied without warnOnly: {}", violation())]);

    let enforcing = scratch::read(&checkout.config).replace("{warnOnly: true}", "{}");
    scratch::write(&checkout.config, enforcing);
    let function = deploy();
    cluster.await_guarded();
    for function in [&warning_only, &function] {
        assert_not_logged(function.process(), &[&token, "eyJ"]);
    }
}

#[test]
fn a_rotation_under_traffic_drops_no_request_and_retires_the_old_token() {
    let cluster = exclusive_cluster();
    let checkout = Checkout::new(cluster.admin_kubeconfig());
    // The comment must not be replaced in place of the setting.
    let entry = format!("  prod: # {0}\n    callers:\n      pathTokens: [{0}]\n", digest(TOKEN));
    scratch::write(&checkout.config, scratch::read(&checkout.config) + &entry);
    let secrets = format!("{}/registrar/prod", checkout.stack);
    moto().create_secret(
        &format!("{secrets}/kubeconfig"),
        &scratch::read(cluster.admin_kubeconfig()),
    );
    moto().create_secret(&format!("{secrets}/path-tokens"), TOKEN);
    let steps = checkout.onboard(&["--rotate"]).success();
    let next = checkout.token("next-path-token");

    // The relay is the alias: one address, behind which a version gives way to the next.
    let certificates = Certificates::generate();
    let start =
        || Server::on(&cluster.reader).config(&checkout.config).certificates(&certificates).start();
    let mut version = start();
    let alias = Relay::to(version.url());
    let register = || {
        run_registrar(
            &checkout,
            &format!("https://{}", alias.address()),
            &certificates.ca_file,
            &[TOKEN, &next],
        )
    };
    register();
    cluster.await_guarded();

    let (namespace, is_over) = (cluster.baseline_namespace(), AtomicBool::new(false));
    let refusal = format!("{}{}", denied_by(ENFORCE_HOOK), violation());
    let script = start_steps(&checkout, &steps);
    thread::scope(|scope| {
        let traffic = scope.spawn(|| {
            let (mut requests, give_up) = (0, std::time::Instant::now() + 3 * wait::PATIENCE);
            while !is_over.load(Ordering::SeqCst) && std::time::Instant::now() < give_up {
                assert_eq!(cluster.try_privileged_pod(&namespace).json()["message"], refusal);
                requests += 1;
                thread::sleep(std::time::Duration::from_millis(10));
            }
            requests
        });
        for number in [1, 2] {
            at_deployment(&checkout, &script, number, || {
                let previous = std::mem::replace(&mut version, start());
                alias.switch_to(version.url());
                previous.process().signal(Signal::TERM);
                assert_not_logged(previous.process(), &[TOKEN, &next]);
                previous.finish().success();
                register();
            });
        }
        assert_not_logged(&script, &[TOKEN, &next]);
        script.finish().success();
        is_over.store(true, Ordering::SeqCst);
        assert!(traffic.join().expect("no request was dropped") > 10);
    });

    let status = |token: &str| {
        let path = format!("{PATH}/prod/{token}");
        version.send(&harness::endpoint::Request::review(&path, &privileged(&namespace))).status
    };
    assert_eq!((status(TOKEN), status(&next)), (403, 200));
    assert_eq!(checkout.token("path-token"), next);
}

#[test]
fn an_eks_cluster_gets_access_entries_and_aws_own_kubeconfig() {
    let cluster = TestCluster::start();
    let checkout = Checkout::new(cluster.admin_kubeconfig());
    let role = |name| format!("arn:aws:iam::123456789012:role/{name}");
    let outputs = json!({
        "Resources": {"AlarmTopic": {"Type": "AWS::SNS::Topic"}},
        "Outputs": {"PodSecurityLookupRole": {"Value": role("lookup")}, "RegistrarRole": {"Value": role("registrar")}},
    });
    moto().aws(&[
        "cloudformation",
        "create-stack",
        "--stack-name",
        &checkout.stack,
        "--template-body",
        &outputs.to_string(),
    ]);
    let created = moto().aws(&[
        "eks",
        "create-cluster",
        "--name",
        "shop",
        "--role-arn",
        &role("eks"),
        "--resources-vpc-config",
        "{}",
    ]);
    let steps = checkout.onboard(&["--eks", text(&created["cluster"]["arn"])]).success();

    // moto has no access entries, so the AWS CLI only checks those calls against its API model.
    let checked = r#"--kubernetes-groups "$2" --generate-cli-skeleton output >/dev/null"#;
    let steps = steps.replace(r#"--kubernetes-groups "$2" >/dev/null"#, checked);
    let script =
        start_steps(&checkout, &steps.replace(r#"aws eks describe-access-entry"#, "false"));
    script.wait_until("it deploys", || script.stdout().contains("deploying prod\n"));
    assert_mentions(&script.stdout(), &format!("admitted {} as ravelin\n", role("lookup")));
    assert_mentions(
        &script.stdout(),
        &format!("admitted {} as ravelin-registrar\n", role("registrar")),
    );

    let id = format!("{}/kubeconfig/prod", checkout.stack);
    let secret = moto().aws(&["secretsmanager", "get-secret-value", "--secret-id", &id]);
    for part in ["get-token", "current-context: local"] {
        assert_mentions(text(&secret["SecretString"]), part);
    }
    let binding = cluster
        .api()
        .get("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/ravelin")
        .success();
    assert_eq!(
        (text(&binding["subjects"][0]["kind"]), text(&binding["subjects"][0]["name"])),
        ("Group", "ravelin")
    );
}
