//! A user's own webhook does what it did.

use compatibility::fixtures::*;
use compatibility::recording::assert_as_recorded;
use harness::Environment;
use serde_json::{Value, json};
use shared::Webhook;
use shared::description::Hook;
use shared::review::Operation;

#[test]
fn its_function_runs_beside_the_built_in_sections() {
    let start = |webhook| {
        let environment = Environment::new().config(&input("own-webhook.yaml"));
        function("compatibility-function", &environment.set("WEBHOOK", webhook))
    };
    let (validator, mutator) = (start("validator"), start("mutator"));
    let labelled = |labels| {
        let mut pod = pod("web");
        pod["metadata"]["labels"] = labels;
        pod["spec"]["hostname"] = json!("web");
        creation("shop", pod)
    };
    let (owned, malformed) = (labelled(json!({"owner": null})), labelled(json!([])));
    let observed = json!({
        "allowed": ask(&validator, "/own/validate", &owned),
        "denied by a cluster's own setting": ask(&validator, "/own/validate/prod", &owned),
        "failed": ask(&validator, "/own/validate", &malformed),
        "not at the root": ask(&validator, "/", &owned),
        "patched": ask(&mutator, "/own/mutate", &owned),
        "patched at the root": ask(&mutator, "/", &owned),
        "refused for its shape": ask(&mutator, "/own/mutate", &malformed),
        "failed open": ask(&mutator, "/own/mutate", &owned.clone().with("object", Value::Null)),
    });
    assert_as_recorded("own-webhook", &observed);
}

#[test]
fn a_hook_has_the_same_defaults_and_builders() {
    let hook = Hook::new("check")
        .on(&[Operation::Create, Operation::Update], "apps/v1", &["deployments"])
        .only_labelled("a", Some("b"))
        .only_labelled("c", None)
        .except_namespaces(["z".to_owned(), "y".to_owned()]);
    let observed = json!({
        "name": hook.name,
        "rules": hook.rules,
        "exact_versions": hook.exact_versions,
        "fail_closed": hook.fail_closed,
        "timeout_seconds": hook.timeout_seconds,
        "namespace_selector": hook.namespace_selector,
        "object_selector": hook.object_selector,
        "match_conditions": hook.match_conditions,
        "reinvoke": hook.reinvoke,
    });
    assert_as_recorded("hook", &observed);
}

#[test]
fn the_families_webhooks_keep_their_names_paths_and_sections() {
    fn of<W: Webhook>(section: &str) -> (&'static str, &'static str) {
        assert_eq!((W::SECTION, W::SERVES_ROOT), (section, W::NAME == "pod-security"));
        (W::NAME, W::PATH)
    }
    let webhooks = [
        of::<pod_security::PodSecurity>("podSecurity"),
        of::<pod_security::PodSecurityFix>("podSecurity"),
        of::<fluent_pvc::Mutator>("fluentPVC"),
        of::<fluent_pvc::Validator>("fluentPVC"),
        of::<controller_mesh::ControllerMesh>("controllerMesh"),
        of::<dispatch::DispatchValidate>("dispatch"),
        of::<dispatch::DispatchMutate>("dispatch"),
        of::<game_servers::GameServerPod>("gameServers"),
        of::<game_servers::GameServerSet>("gameServers"),
    ];
    assert_eq!(webhooks, ENDPOINTS);
}
