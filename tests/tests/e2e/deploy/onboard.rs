//! The steps that `ravelin onboard` prints, run by a shell against moto and a real apiserver.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use harness::process::Signal;
use harness::proxy::Proxy;
use harness::relay::Relay;
use harness::support::onboard::{Checkout, with_cluster_settings};
use harness::tls::Certificates;
use harness::{Endpoint, Environment, LambdaWatch, Server, fault, wait};

use super::stack::{Registrar, properties, succeeded};
use super::steps::*;
use super::*;
use crate::support::*;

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
    set_stack(&checkout, NO_GATEWAY, "");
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
    set_stack(&checkout, &format!("https://{}", alias.address()), "prod");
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
        let mut deploy = || {
            let previous = std::mem::replace(&mut version, start());
            alias.switch_to(version.url());
            previous.process().signal(Signal::TERM);
            assert_not_logged(previous.process(), &[TOKEN, &next]);
            previous.finish().success();
            register();
        };
        // The second change set is declined, which SAM calls a success.
        at_deployment(&checkout, &script, 1, &mut deploy);
        at_deployment(&checkout, &script, 2, || ());
        assert_mentions(&script.finish().failure(1), "the stack may still accept it");

        let script = start_steps(&checkout, &steps);
        for number in [1, 2] {
            at_deployment(&checkout, &script, number, &mut deploy);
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
    assert_stopped_by_a_check(&checkout, &steps, "these steps are finished or out of date");
}

#[test]
fn an_eks_cluster_is_checked_and_gets_access_entries_and_aws_own_kubeconfig() {
    let cluster = TestCluster::start();
    let role = "--role-arn=arn:aws:iam::123456789012:role/eks";
    let network = "--resources-vpc-config=endpointPublicAccess=true";
    let created = moto().aws(&["eks", "create-cluster", "--name=shop", role, network]);
    let arn = text(&created["cluster"]["arn"]);
    // The proxy takes every address to the test's apiserver.
    let proxy = Proxy::to(cluster.url());
    let settings = json!({
        "server": created["cluster"]["endpoint"],
        "proxy-url": proxy.url("http"),
        "tls-server-name": "localhost",
    });
    let checkout = Checkout::new(&with_cluster_settings(cluster.admin_kubeconfig(), settings));
    set_stack(&checkout, NO_GATEWAY, "");

    let foreign = checkout.onboard(&["--eks", &arn.replace("123456789012", "210987654321")]);
    assert_stopped_by_a_check(&checkout, &foreign.success(), "is not in account 123456789012");
    let steps = checkout.onboard(&["--eks", arn]).success();
    assert_stopped_by_a_check(&checkout, &steps, "authentication mode is CONFIG_MAP");

    // moto has no access entries, so the AWS CLI only checks those calls against its API model.
    let with_mode = r#"--query "merge(cluster, {accessConfig: {authenticationMode: 'API'}})""#;
    let checked = r#"--kubernetes-groups "$2" --generate-cli-skeleton output >/dev/null"#;
    let steps = steps
        .replace("--query cluster", with_mode)
        .replace(r#"--kubernetes-groups "$2" >/dev/null"#, checked)
        .replace("aws eks describe-access-entry", "false");
    let script = start_steps(&checkout, &steps);
    script.wait_until("it deploys", || script.stdout().contains("deploying\n"));
    assert_mentions(&script.stdout(), "role/lookup as ravelin\n");
    assert_mentions(&script.stdout(), "role/registrar as ravelin-registrar\n");

    let stored = secret(&checkout, "kubeconfig/prod");
    for part in ["get-token", "current-context: local", "tls-server-name: localhost"] {
        assert_mentions(&stored, part);
    }
    assert!(!stored.contains("proxy-url"), "a proxy on this machine is of no use to a function");
    let binding = cluster.api().get(&format!("{BINDINGS}/ravelin")).success();
    assert_eq!(
        (text(&binding["subjects"][0]["kind"]), text(&binding["subjects"][0]["name"])),
        ("Group", "ravelin")
    );
    drop(script);

    // The stored kubeconfig tells `offboard` that this is EKS.
    let steps = checkout.offboard(&[]).success();
    let checked = r#"--principal-arn "$arn" --generate-cli-skeleton output"#;
    let removed = start_steps(&checkout, &steps.replace(r#"--principal-arn "$arn""#, checked));
    assert_mentions(&removed.finish().success(), "role/registrar has no access entry\n");
}

#[test]
fn a_missing_build_or_stack_and_a_silent_cluster_stop_the_steps_before_their_first_write() {
    let silent = fault::Silent::listen();
    let checkout = Checkout::new(&kubeconfig_for(&silent.address()));
    let steps = checkout.onboard(&["--region", "eu-west-1"]).success();
    set_stack(&checkout, NO_GATEWAY, "");
    let missing = format!("stack {} in region eu-west-1 of account 123456789012", checkout.stack);
    assert_stopped_by_a_check(&checkout, &steps, &missing);

    let steps = checkout.onboard(&[]).success();
    let cause = format!(
        "https://{}: cannot list MutatingWebhookConfigurations: the apiserver did not answer",
        silent.address()
    );
    assert_stopped_by_a_check(&checkout, &steps, &cause);

    std::fs::remove_dir_all(checkout.folder.join(".aws-sam")).unwrap();
    assert_stopped_by_a_check(&checkout, &steps, "run 'sam build'");
}
