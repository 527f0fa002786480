//! The stack under `sam local`, on the debug binaries.

use std::net::IpAddr;
use std::process::Command;

use harness::cleanup::Cleanup;
use harness::process::{self, Signal};
use harness::relay::Relay;
use harness::{cli, port, programs};

use super::*;
use crate::support::*;

fn docker(arguments: &[&str]) -> String {
    process::run(programs::command("docker").args(arguments)).success().trim().to_owned()
}

/// A container network that lasts as long as this value.
struct Network {
    name: String,
    /// This machine's address on it.
    gateway: IpAddr,
    _cleanup: Cleanup,
}

impl Network {
    fn create() -> Self {
        let name = format!("ravelin-test-{}-{}", std::process::id(), scratch::unique("network"));
        docker(&["network", "create", &name]);
        let _cleanup = Cleanup::remove_container_network(&name);
        let gateway = docker(&[
            "network",
            "inspect",
            "--format",
            "{{(index .IPAM.Config 0).Gateway}}",
            &name,
        ]);
        Self { gateway: gateway.parse().expect("it is an address"), name, _cleanup }
    }

    fn sam_local(&self, flags: &[&str], sam_flags: &[&str]) -> Command {
        let binary = programs::binary("pod-security");
        let mut command = programs::command(programs::repository().join("scripts/sam-local"));
        command
            .current_dir(programs::repository())
            .args(["--offline", "--binaries"])
            .args(binary.parent());
        command.args(flags).args(["--", "--docker-network", &self.name]).args(sam_flags);
        command
    }
}

#[test]
#[ignore = "needs a Docker engine; scripts/test runs it where there is one"]
fn under_docker_sam_local_guards_a_cluster_and_answers_the_sample_events() {
    let (cluster, network) = (exclusive_cluster(), Network::create());
    let [apiserver, aws] =
        [cluster.url(), moto().url()].map(|url| Relay::listen_on(network.gateway, url));
    let mut kubeconfig = json_file(&cluster.reader);
    kubeconfig["clusters"][0]["cluster"]["server"] =
        json!(format!("https://{}", apiserver.address()));
    kubeconfig["clusters"][0]["cluster"]["tls-server-name"] = json!("localhost");
    moto().create_secret("local/kubeconfig/prod", &kubeconfig.to_string());

    let (folder, certificates, port) =
        (scratch::folder("config"), scratch::folder("tls"), port::claim());
    let config = folder.join("ravelin.yaml");
    scratch::write(&config, scratch::read(&prod_config(json!({"pathTokens": [digest(TOKEN)]}))));
    let flags = [
        ["--config", scratch::text(&folder)],
        ["--cert-dir", scratch::text(&certificates)],
        ["--port", &port.to_string()],
        ["--aws-endpoint", &format!("http://{}", aws.address())],
    ];
    let sam = Process::spawn(&mut network.sam_local(flags.as_flattened(), &[]));
    sam.wait_until("sam local listens", || port::is_open(port));

    let token_file = scratch::file("token", TOKEN);
    let flags = ["--config", scratch::text(&config), "--token-file", scratch::text(&token_file)];
    let url = format!("https://127.0.0.1:{port}");
    // The first call also starts the function, which can outlast the hook's timeout.
    sam.wait_until("the probe passes", || {
        cli::register(cluster.admin_kubeconfig(), &url, &certificates.join("tls.crt"), &flags).code
            == Some(0)
    });
    cluster.await_guarded();
    assert_not_logged(&sam, &secrets_in(&cluster.reader));
    // SAM's own gateway logs each path, so only the function's lines can be held to this.
    let lines = process::json_lines(&(sam.stdout() + &sam.stderr()));
    assert!(
        lines.iter().any(|line| line["verdict"] == "deny")
            && !json!(lines).to_string().contains(TOKEN)
    );
    sam.signal(Signal::TERM);
    sam.finish();

    let with_defaults: [&[&str]; 2] = [&[], &["--env-vars", "events/env.json"]];
    for (event, [flags, sam_flags], code) in [
        ("compliant-pod", with_defaults, None),
        ("privileged-pod", with_defaults, Some(500)),
        ("mislabelled-namespace", with_defaults, Some(422)),
        (
            "load-balancer",
            [&["--endpoint", "policies", "--config", "examples/policies"], &[]],
            Some(403),
        ),
        ("allowed-image", [&["--endpoint", "image-pin", "--config", "examples/images"], &[]], None),
        (
            "unlisted-image",
            [&["--endpoint", "image-policy", "--config", "examples/images"], &[]],
            Some(403),
        ),
    ] {
        let event = format!("events/{event}.json");
        let flags = [flags, &["--invoke", &event]].concat();
        let printed = process::run(&mut network.sam_local(&flags, sam_flags)).success();
        let result = process::json_lines(&printed).pop().expect("it prints the result");
        let response = &harness::event::response(&result).json()["response"];
        assert_eq!(
            (response["allowed"] == true, response["status"]["code"].as_u64()),
            (code.is_none(), code),
            "{response}"
        );
    }
}
