//! The injectors' settings, and the rights that follow from them.

use harness::environment::config_file;
use harness::{cli, scratch};
use serde_json::{Value, json};

use crate::support::*;

fn rbac(sections: Value) -> harness::process::Output {
    cli::run(&["rbac", "--config", scratch::text(&config_file(sections))])
}

#[test]
fn a_bad_setting_is_refused_at_start_with_its_path() {
    let fluent = |settings| json!({"fluentPVC": settings});
    let mesh = |more| json!({"controllerMesh": merged(json!({"proxyImage": "proxy:1"}), more)});
    for (sections, error) in [
        (
            fluent(json!({"maxUnboundBindings": 0})),
            "fluentPVC.maxUnboundBindings: must be at least 1",
        ),
        (
            fluent(json!({"requiredAnnotation": {}})),
            "fluentPVC.requiredAnnotation.key: is required",
        ),
        (fluent(json!({"cap": 1})), "fluentPVC.cap: unknown field"),
        (mesh(json!({"proxyImage": null})), "controllerMesh.proxyImage: is required"),
        (
            mesh(json!({"initImage": "a b"})),
            "controllerMesh.initImage: must not contain white space",
        ),
        (mesh(json!({"proxyMemory": "1GB"})), "controllerMesh.proxyMemory: must be a quantity"),
        (
            mesh(json!({"fakeKubeconfig": "a.b"})),
            "controllerMesh.fakeKubeconfig: must be a DNS label",
        ),
        (mesh(json!({"proxy-image": "a"})), "controllerMesh.proxy-image: unknown field"),
    ] {
        assert_mentions(&rbac(sections).failure(2), error);
    }
}

#[test]
fn only_rollout_may_read_stateful_sets_and_revisions() {
    for is_on in [false, true] {
        let settings = json!({"proxyImage": "proxy:1", "revisionRollout": is_on});
        let role = rbac(json!({"controllerMesh": settings})).success();
        assert_eq!(
            [role.contains("statefulsets"), role.contains("controllerrevisions")],
            [is_on; 2]
        );
    }
}
