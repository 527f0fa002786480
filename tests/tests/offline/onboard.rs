//! What `ravelin onboard` prints and saves, and what it refuses.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use harness::support::onboard::Checkout;
use harness::{process, programs, scratch};
use serde_json::{Value, json};
use shared::callers::Digest;

use crate::support::*;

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
    let aliased = "apiVersion: ravelin/v1\nkind: Configuration\npodSecurity: &empty {}\n<<: {clusters: *empty}\n";
    scratch::write(&checkout.config, aliased);
    assert_mentions(&checkout.onboard(&[]).failure(2), "cannot add prod without changing anything");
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
    checkout.add_entry(&steps).success();
    let written = scratch::read(&checkout.config);
    let enforcing = written.replace("{warnOnly: true}", "{}").replace("\"prod\":", "prod:");
    assert_mentions(&enforcing, "podSecurity: {}");
    assert_mentions(&enforcing, "  prod:");
    scratch::write(&checkout.config, &enforcing);

    checkout.add_entry(&steps).success();
    assert_eq!(scratch::read(&checkout.config), enforcing);
}

#[test]
fn a_second_run_refuses_a_check_that_the_entry_lacks() {
    let checkout = Checkout::new(&kubeconfig_for("127.0.0.1:1"));
    let first = ["--source-address", "192.0.2.1"];
    checkout.add_entry(&checkout.onboard(&first).success()).success();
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
    let name = "it's $(touch owned) \"x\": #y\t\u{1b}[2J\u{2028}é\\";
    let mut kubeconfig: Value =
        serde_json::from_str(&scratch::read(&kubeconfig_for("127.0.0.1:1"))).unwrap();
    kubeconfig["contexts"][0]["name"] = json!(name);
    let checkout = Checkout::new(&scratch::file("kubeconfig", kubeconfig.to_string()));
    let steps = checkout.onboard(&["--context", name, "--bearer-token"]).success();

    assert!(!steps.contains(['\t', '\u{1b}', '\u{2028}']), "they could steer a terminal");
    assert_eq!(checkout.with_variables(&steps, r#"printf %s "$context""#).success(), name);
    checkout.add_entry(&steps).success();
    let configuration =
        catalog::Catalog::builtin().load(Some(&checkout.config)).expect("the entry is valid");
    let cluster = &configuration.clusters()[0];
    assert_eq!(cluster.context.as_deref(), Some(name));
    assert_eq!(cluster.callers.bearer_tokens, [Digest::of(checkout.token("bearer-token"))]);
}

#[test]
fn the_steps_call_the_command_by_the_name_that_it_was_run_as() {
    let checkout = Checkout::new(&no_cluster());
    let header = "apiVersion: ravelin/v1\nkind: Configuration\n";
    scratch::write(&checkout.config, format!("{header}requireOwner: {{label: team}}\n"));
    let mut own = programs::command(programs::binary("ravelin-with-owner"));
    own.current_dir(&checkout.folder).env("KUBECONFIG", &checkout.kubeconfig);
    let steps = process::run(own.args(["onboard", "prod", "--config", "ravelin.yaml"])).success();
    checkout.add_entry(&steps).success();
    assert_mentions(&scratch::read(&checkout.config), "team}\nclusters:\n  \"prod\":\n");
}

#[test]
fn an_edit_keeps_a_link_and_the_permissions_of_its_file() {
    let checkout = Checkout::new(&no_cluster());
    let target = scratch::file("shared.yaml", scratch::read(&checkout.config));
    fs::set_permissions(&target, fs::Permissions::from_mode(0o664)).unwrap();
    fs::remove_file(&checkout.config).unwrap();
    symlink(&target, &checkout.config).unwrap();

    checkout.add_entry(&checkout.onboard(&[]).success()).success();
    assert!(checkout.config.is_symlink());
    assert_mentions(&scratch::read(&target), "pathTokens");
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o664);
}

#[test]
fn the_steps_put_clusters_beside_the_other_parameters_in_samconfig() {
    let checkout = Checkout::new(&no_cluster());
    let steps = checkout.onboard(&[]).success();
    let arguments = checkout.with_variables(&steps, r#"sam() { echo "$*"; }; deploy"#).success();
    assert!(!arguments.contains("--parameter-overrides"), "it would replace those of the file");
    checkout.add_entry(&steps).success();
    let created = scratch::read(&checkout.samconfig());
    assert_mentions(&created, r#"parameter_overrides = 'Clusters="prod"'"#);

    let own = created.replace("'Clusters", "'MemorySize=512 Clusters") + "# mine\n";
    scratch::write(&checkout.samconfig(), &own);
    checkout.run(&["internal", "edit", "prod", "--remove"]).success();
    assert_eq!(scratch::read(&checkout.samconfig()), own.replace("\"prod\"", "\"\""));
}

#[test]
fn the_stack_and_its_region_are_those_of_samconfig() {
    let checkout = Checkout::new(&no_cluster());
    let settings = "stack_name = 'hooks'\nregion = 'eu-west-1'\nprofile = 'ops'\n";
    scratch::write(&checkout.samconfig(), format!("[default.global.parameters]\n{settings}"));
    for command in ["onboard", "offboard"] {
        let steps = checkout.run(&[command, "prod"]).success();
        let variables = checkout.with_variables(&steps, r#"echo "$stack $region $profile""#);
        assert_eq!(variables.success(), "hooks eu-west-1 ops\n");
        let refusal = checkout.run(&[command, "prod", "--region", "other"]).failure(2);
        assert_mentions(&refusal, "eu-west-1");
    }

    scratch::write(&checkout.samconfig(), "version = 0.1\n[default\n");
    assert_mentions(&checkout.onboard(&[]).failure(2), "samconfig.toml:2: ");
    fs::rename(checkout.samconfig(), checkout.folder.join("samconfig.yaml")).unwrap();
    assert_mentions(&checkout.onboard(&[]).failure(2), "convert samconfig.yaml");
}

#[test]
fn sam_reads_the_edited_parameters_in_each_of_its_forms() {
    let forms = [
        r#""MemorySize=512 Clusters=\"old\"""#,
        "'ParameterKey=MemorySize,ParameterValue=512'",
        "['Clusters=old', 'file://more.yaml']",
        "{MemorySize = 512}",
    ];
    let checkout = Checkout::new(&no_cluster());
    scratch::write(&checkout.folder.join("more.yaml"), "MemorySize: 512\nClusters: [older]\n");
    let steps = checkout.onboard(&[]).success();
    let mut edited = Vec::new();
    for form in forms {
        let text =
            format!("version = 0.1\n[default.global.parameters]\nparameter_overrides = {form}\n");
        scratch::write(&checkout.samconfig(), text);
        checkout.add_entry(&steps).success();
        edited.push(scratch::file("samconfig.toml", scratch::read(&checkout.samconfig())));
        checkout.run(&["internal", "edit", "prod", "--remove"]).success();
        edited.push(scratch::file("samconfig.toml", scratch::read(&checkout.samconfig())));
    }

    let read = "import os, sys\n\
        from samcli.cli.types import CfnParameterOverridesType as Overrides\n\
        from samcli.lib.config.samconfig import SamConfig\n\
        for file in sys.argv[1:]: \
        settings = SamConfig(*os.path.split(file)).get_all(['deploy'], 'parameters'); \
        print(sorted(Overrides().convert(settings['parameter_overrides'], None, None).items()))";
    let mut python = programs::sam_python();
    let printed = process::run(checkout.enter(&mut python).args(["-c", read]).args(edited));
    let with = |clusters| format!("[('Clusters', '{clusters}'), ('MemorySize', '512')]\n");
    assert_eq!(printed.success(), (with("prod") + &with("")).repeat(forms.len()));
}

#[test]
fn a_stack_that_samconfig_does_not_name_gets_its_clusters_on_the_command_line() {
    let checkout = Checkout::new(&no_cluster());
    let settings = "[default.deploy.parameters]\nstack_name = 'ravelin'\nregion = 'us-east-1'\n\
        parameter_overrides = 'MemorySize=512'\n";
    scratch::write(&checkout.samconfig(), settings);
    let steps = checkout.onboard(&["--region=eu-west-1"]).success();
    checkout.add_entry(&steps).success();
    assert_eq!(scratch::read(&checkout.samconfig()), settings);

    let arguments = checkout.with_variables(&steps, r#"sam() { echo "$*"; }; deploy"#).success();
    assert_mentions(&arguments, &format!("--stack-name {} --region eu-west-1", checkout.stack));
    assert!(arguments.ends_with("--parameter-overrides Clusters=\"prod\"\n"), "{arguments}");
}
