//! SIGTERM ends `ravelin serve` while a kubeconfig's `exec` plugin never answers.

use std::path::PathBuf;

use harness::process::Signal;
use harness::{Endpoint, Server, scratch, wait};
use serde_json::{Value, json};

use crate::support::*;

/// A plugin that gives expired tokens until the file `hang` exists, and then says `hanging`.
struct Plugin {
    folder: PathBuf,
    kubeconfig: PathBuf,
}

impl Plugin {
    fn new() -> Self {
        let (folder, version) = (scratch::folder("plugin"), "client.authentication.k8s.io/v1");
        let status = json!({"token": "unused", "expirationTimestamp": "2020-01-01T00:00:00Z"});
        let credential = json!({"apiVersion": version, "kind": "ExecCredential", "status": status});
        let script = r#"cd "$0"; [ -e hang ] && touch hanging && exec sleep 600; echo "$1""#;
        let mut kubeconfig: Value =
            serde_json::from_str(&scratch::read(&no_cluster())).expect("it is JSON");
        kubeconfig["users"][0]["user"] = json!({"exec": {
            "apiVersion": version,
            "interactiveMode": "Never",
            "command": "sh",
            "args": ["-c", script, folder, credential.to_string()],
        }});
        Self { folder, kubeconfig: scratch::file("kubeconfig", kubeconfig.to_string()) }
    }

    fn hang(&self) {
        scratch::write(&self.folder.join("hang"), "");
    }

    fn await_hanging(&self) {
        wait::until("the plugin hangs", || self.folder.join("hanging").exists());
    }
}

#[test]
fn it_ends_while_it_starts() {
    for signal in [Signal::TERM, Signal::INT] {
        let plugin = Plugin::new();
        plugin.hang();
        let server = Server::on(&plugin.kubeconfig).spawn();
        plugin.await_hanging();
        server.signal(signal);
        assert_eq!(server.finish().success(), "");
    }
}

#[test]
fn it_ends_while_its_watch_waits_for_a_token() {
    let plugin = Plugin::new();
    let server = Server::on(&plugin.kubeconfig).start_unready();
    plugin.hang();
    plugin.await_hanging();
    server.process().signal(Signal::TERM);
    let log = server.finish().success();
    assert!(log.contains("finishing open requests") && !log.contains("did not finish"), "{log}");
}
