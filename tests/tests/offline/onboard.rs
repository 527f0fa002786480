//! What `ravelin onboard` prints and saves, and what it refuses.

use harness::support::onboard::Checkout;
use harness::{process, programs, scratch};
use serde_json::{Value, json};
use shared::callers::Digest;

use crate::support::*;

/// Runs only the step that adds the entry to the configuration.
fn add_entry(checkout: &Checkout, steps: &str) {
    let (variables, _) = steps.split_once("umask").expect("the steps follow the variables");
    let (_, rest) = steps.split_once("# 4.").expect("there is a fourth step");
    let (step, _) = rest.split_once("# 5.").expect("there is a fifth step");
    let mut bash = programs::command("bash");
    process::run(bash.current_dir(&checkout.folder).args(["-c", &format!("{variables}#{step}")]))
        .success();
}

#[test]
fn an_injector_that_writes_is_onboarded_only_behind_a_strong_check() {
    for (section, endpoint, resource) in [
        ("fluentPVC: {}", "fluent-pvc-mutate", "persistentvolumeclaims"),
        ("controllerMesh: {proxyImage: proxy}", "controller-mesh", "shardingconfigs"),
    ] {
        let checkout = Checkout::new(&kubeconfig_for("127.0.0.1:1"));
        let shipped = scratch::read(&checkout.config);
        scratch::write(
            &checkout.config,
            shipped.replace("\nclusters:", &format!("\n{section}\nclusters:")),
        );

        let error = checkout.onboard(&[]).failure(2);
        assert_mentions(&error, &format!(r#"{endpoint} writes to cluster "prod""#));
        assert_mentions(&error, "--bearer-token, --source-address or --trust-network");
        assert!(!checkout.folder.join(".ravelin").exists());
        for (flag, key) in [
            ("--bearer-token", "bearerTokens"),
            ("--source-address=192.0.2.1", "sourceAddresses"),
            ("--trust-network", "trustNetwork"),
        ] {
            let steps = checkout.onboard(&[flag]).success();
            assert_mentions(&steps, key);
            assert_mentions(&steps, resource);
        }
    }
}

#[test]
fn it_makes_no_token_for_an_entry_that_could_not_work() {
    let checkout = Checkout::new(&kubeconfig_for("127.0.0.1:1"));
    assert_mentions(
        &checkout.onboard(&["--source-address", "nat"]).failure(2),
        "must be an IP address",
    );
    assert_mentions(&checkout.onboard(&["--eks", "shop"]).failure(2), "ARN");
    assert_mentions(&checkout.onboard(&["--rotate"]).failure(2), "lists no cluster prod");
    let shipped = scratch::read(&checkout.config);
    scratch::write(&checkout.config, format!("{shipped}callers: {{}}\n"));
    assert_mentions(&checkout.onboard(&[]).failure(2), "must end with `clusters`");
    scratch::write(&checkout.config, format!("{shipped}  prod:\n"));
    assert_mentions(&checkout.onboard(&[]).failure(2), "onboarded already");
    scratch::write(&checkout.config, format!("{shipped}  pr-od:\n"));
    assert_mentions(&checkout.onboard(&[]).failure(2), "differ from pr-od by more than hyphens");
    assert!(!checkout.folder.join(".ravelin").exists());
}

#[test]
fn steps_that_are_run_again_leave_an_edited_entry_alone() {
    let checkout = Checkout::new(&kubeconfig_for("127.0.0.1:1"));
    let steps = checkout.onboard(&[]).success();
    add_entry(&checkout, &steps);
    let enforcing = scratch::read(&checkout.config).replace("{warnOnly: true}", "{}");
    assert_mentions(&enforcing, "podSecurity: {}");
    scratch::write(&checkout.config, &enforcing);

    add_entry(&checkout, &steps);
    assert_eq!(scratch::read(&checkout.config), enforcing);
}

#[test]
fn a_second_run_refuses_a_check_that_the_entry_lacks() {
    let checkout = Checkout::new(&kubeconfig_for("127.0.0.1:1"));
    let first = ["--source-address", "192.0.2.1"];
    add_entry(&checkout, &checkout.onboard(&first).success());
    checkout.onboard(&first).success();

    for (flags, key) in [
        (&["--bearer-token"][..], "bearerTokens"),
        (&["--source-address", "192.0.2.2"], "sourceAddresses"),
        (&["--trust-network"], "trustNetwork"),
    ] {
        assert_mentions(&checkout.onboard(flags).failure(2), &format!("with other callers.{key}"));
    }
    assert!(!checkout.folder.join(".ravelin/prod/bearer-token").exists());
}

#[test]
fn what_a_user_typed_stays_text_in_the_script_and_in_the_entry() {
    let name = "it's $(touch owned) \"x\": #y";
    let mut kubeconfig: Value =
        serde_json::from_str(&scratch::read(&kubeconfig_for("127.0.0.1:1"))).unwrap();
    kubeconfig["contexts"][0]["name"] = json!(name);
    let checkout = Checkout::new(&scratch::file("kubeconfig", kubeconfig.to_string()));
    let steps = checkout.onboard(&["--context", name, "--bearer-token"]).success();

    let (variables, _) = steps.split_once("umask").expect("the steps follow the variables");
    let script = format!(r#"{variables} printf %s "$entry" >>"$config"; printf %s "$context""#);
    assert_eq!(
        process::run(programs::command("bash").current_dir(&checkout.folder).args(["-c", &script]))
            .success(),
        name
    );
    let configuration =
        catalog::Catalog::builtin().load(Some(&checkout.config)).expect("the entry is valid");
    let cluster = &configuration.clusters()[0];
    assert_eq!(cluster.context.as_deref(), Some(name));
    assert_eq!(cluster.callers.bearer_tokens, [Digest::of(checkout.token("bearer-token"))]);
}
