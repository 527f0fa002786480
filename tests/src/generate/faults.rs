//! Pods with one fault each. Among many faults, a rule that is missing would go unnoticed.

use serde_json::{Value, json};

use super::restricted_pod;

/// A pod for each field that a check reads, and each place where the field can be. Each fails some
/// level at some version by that field alone, so a few are not valid in an apiserver.
pub fn pods_with_one_fault() -> Vec<Value> {
    let patched = |mut value: Value, patch: &Value| {
        json_patch::merge(&mut value, patch);
        value
    };
    let mut good = restricted_pod("web")["spec"]["containers"][0].take();
    good["name"] = json!("second");
    let mut patches = in_pod();
    for fault in in_container() {
        let container = patched(good.clone(), &fault);
        let first = restricted_pod("web")["spec"]["containers"][0].take();
        patches.push(json!({"spec": {"containers": [first, container]}}));
        for list in ["initContainers", "ephemeralContainers"] {
            patches.push(json!({"spec": {list: [container]}}));
        }
    }
    patches.iter().map(|patch| patched(restricted_pod("web"), patch)).collect()
}

fn in_pod() -> Vec<Value> {
    let sysctl = |name| json!({"sysctls": [{"name": name, "value": "1"}]});
    let sysctls = ["kernel.sem", "net.ipv4.ip_local_reserved_ports"].map(sysctl);
    let contexts = in_any_context().into_iter().chain(sysctls);
    let volumes = [
        json!({"name": "data", "hostPath": {"path": "/"}}),
        json!({"name": "data", "hostPath": {"path": "/"}, "emptyDir": {}}),
        json!({"name": "data", "nfs": {"server": "nfs.example.com", "path": "/"}}),
    ];
    let specs = (contexts.map(|context| json!({"securityContext": context})))
        .chain(["hostNetwork", "hostPID", "hostIPC"].map(|field| json!({field: true})))
        .chain(volumes.map(|volume| json!({"volumes": [volume]})));
    let annotations = [
        ("container.apparmor.security.beta.kubernetes.io/app", "unconfined"),
        ("container.apparmor.security.beta.kubernetes.io/app", "docker/default"),
        ("container.seccomp.security.alpha.kubernetes.io/app", "unconfined"),
        ("seccomp.security.alpha.kubernetes.io/pod", "unconfined"),
        ("seccomp.security.alpha.kubernetes.io/pod", ""),
    ];
    let annotations =
        annotations.map(|(key, value)| json!({"metadata": {"annotations": {key: value}}}));
    specs.map(|spec| json!({"spec": spec})).chain(annotations).collect()
}

fn in_container() -> Vec<Value> {
    let contexts = in_any_context().into_iter().chain([
        Value::Null,
        json!({"allowPrivilegeEscalation": true}),
        json!({"allowPrivilegeEscalation": null}),
        json!({"capabilities": null}),
        json!({"capabilities": {"drop": null}}),
        json!({"capabilities": {"drop": ["all"]}}),
        json!({"capabilities": {"add": ["NET_BIND_SERVICE", "CHOWN"]}}),
        json!({"capabilities": {"add": ["NET_RAW"]}}),
        json!({"privileged": true}),
        json!({"procMount": "Unmasked"}),
        json!({"runAsNonRoot": null}),
        json!({"seccompProfile": null}),
    ]);
    let mut faults: Vec<_> = contexts.map(|context| json!({"securityContext": context})).collect();
    faults.push(json!({"ports": [{"containerPort": 81}, {"containerPort": 80, "hostPort": 80}]}));
    for kind in ["httpGet", "tcpSocket"] {
        let handler = json!({kind: {"host": "192.0.2.1", "port": 80}});
        let probes = ["livenessProbe", "readinessProbe", "startupProbe"];
        faults.extend(probes.map(|probe| json!({probe: handler})));
        faults.extend(["postStart", "preStop"].map(|hook| json!({"lifecycle": {hook: handler}})));
    }
    faults
}

fn in_any_context() -> [Value; 9] {
    [
        json!({"appArmorProfile": {"type": "Unconfined"}}),
        json!({"runAsNonRoot": false}),
        json!({"runAsUser": 0}),
        json!({"seLinuxOptions": {"role": "system_r"}}),
        json!({"seLinuxOptions": {"type": "container_engine_t"}}),
        json!({"seLinuxOptions": {"type": "spc_t"}}),
        json!({"seLinuxOptions": {"user": "root"}}),
        json!({"seccompProfile": {"type": "Unconfined"}}),
        json!({"windowsOptions": {"hostProcess": true}}),
    ]
}
