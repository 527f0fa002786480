//! Game servers: pods get host ports and load balancer ports, which are recorded in the cluster.

use harness::game::{self, GamePod};
use harness::wait;
use serde_json::Value;

use crate::components::{Components, step};

pub fn run(components: &mut Components) {
    step("Adding the kinds and a node. This demo makes the controller's and the kubelet's writes");
    game::prepare(&components.cluster, "examples/game-servers/crds.yaml".as_ref());
    components
        .deploy_each(&["game-server-pod", "game-server-set"], "examples/game-servers/ravelin.yaml");
    let (api, sets) = (components.cluster.api(), game::collection("default", "gameserversets"));
    wait::until("the apiserver calls the webhooks", || {
        api.post(&format!("{sets}?dryRun=All"), &game::set("", &[])).status == 403
    });
    let apply = |name: &str| -> Value {
        components
            .kubectl(&["apply", "-f", &format!("examples/game-servers/{name}.yaml")])
            .success();
        api.get(&format!("{sets}/{name}")).success()
    };
    let bring_up = |set: &Value, ordinal| {
        let pod = GamePod::of(&components.cluster, "default", set, ordinal);
        let status = pod.bring_up();
        assert_eq!(status["currentNetworkState"], "Ready");
        println!("{} is reached at {}", pod.name, status["externalAddresses"]);
        status
    };

    step("Each pod of a HostPort set gets a port of its own");
    let arena = apply("arena");
    assert_ne!(bring_up(&arena, 0), bring_up(&arena, 1));

    step("A pod of an NLB set gets a port on the load balancer, a Service and a TargetGroup");
    bring_up(&apply("lobby"), 0);
    components
        .kubectl(&["get", "services,targetgroups", "-l", "managed-by=game.kruise.io"])
        .success();

    step("The ports are recorded in the cluster, not in the function");
    let data = r#"jsonpath={range .items[*]}{.data}{"\n"}{end}"#;
    let ledgers = components.kubectl(&["get", "configmaps", "-n", "ravelin", "-o", data]).success();
    assert_eq!(ledgers.matches(r#""p."#).count(), 3, "a port is not recorded");

    step("A set cannot change its network type");
    let patch = r#"{"spec":{"network":{"networkType":"Kubernetes-NodePort"}}}"#;
    let error = components.kubectl(&["patch", "gameserverset/arena", "--type=merge", "-p", patch]);
    assert!(error.failure(1).contains("change network type is not allowed"));

    step("The function logged its decisions");
    components.show_decisions("arena-0");
}
