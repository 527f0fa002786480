//! The lifecycles and upstream's examples, on upstream's own definitions.

use std::path::PathBuf;

use harness::{game, scratch};

use super::fixture::{Case, Fixture};
use super::lifecycles;

#[test]
#[ignore = "needs upstream's files, in RAVELIN_CONFORMANCE_DIR"]
fn game_server_conformance() {
    let folder =
        std::env::var_os("RAVELIN_CONFORMANCE_DIR").expect("RAVELIN_CONFORMANCE_DIR is set");
    let folder = PathBuf::from(folder).join("kruise-game");
    let fixture = Fixture::start(&[folder.join("crds")], &game::example("ravelin.yaml"));
    lifecycles::ALL.iter().for_each(|lifecycle| lifecycle(&fixture));

    for (example, hashes) in [
        ("hostport", &[][..]),
        ("hostport-multi", &[]),
        ("nodeport", &[("services", "svc-hash", "324288360")]),
        (
            "ingress",
            &[("services", "svc-hash", "2980141244"), ("ingresses", "ingress-hash", "4284059634")],
        ),
        ("aws-nlb", &[("services", "network-config-hash", "2819173770")]),
    ] {
        let file = folder.join(format!("examples/{example}.yaml"));
        let convert = ["create", "--dry-run=client", "-o", "json", "-f", scratch::text(&file)];
        let mut set: serde_json::Value =
            serde_json::from_str(&fixture.cluster.kubectl(&convert).success()).unwrap();
        set["metadata"]["namespace"].take();
        let pod = Case::new(&fixture, &[], set).pod(0);
        assert_eq!(pod.bring_up()["currentNetworkState"], "Ready", "{example}");
        for (plural, key, hash) in hashes {
            let annotations = &pod.get(plural)["metadata"]["annotations"];
            assert_eq!(annotations[format!("game.kruise.io/{key}")], *hash, "{example}");
        }
    }
}
