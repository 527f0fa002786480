//! The proxy, and the init container that redirects traffic to it.

use serde_json::{Value, json};
use shared::patch::{items, named, text};

use crate::annotations::{Annotations, SyncedVariable};
use crate::pod::{INIT, KUBECONFIG_FOLDER, PROXY, Routing, apps, env_var};
use crate::real_kubeconfig::RealKubeconfig;
use crate::refusal::Refusal;
use crate::settings::Settings;
use crate::sharding::ShardingConfig;

const ENABLE_IPTABLES: &str = "ENABLE_IPTABLE_PROXY";
const ENABLE_WEBHOOK: &str = "ENABLE_WEBHOOK_PROXY";

/// Switches of the proxy, which users set on their own containers.
const PROXY_SWITCHES: [&str; 8] = [
    "ENABLE_SIM",
    ENABLE_IPTABLES,
    ENABLE_WEBHOOK,
    "DISABLE_CIRCUIT_BREAKER",
    "ENABLE_FAULT_INJECTION",
    "ENABLE_API_SERVER_BREAKER",
    "ENABLE_REST_BREAKER",
    "ENABLE_REST_FAULT_INJECTION",
];

/// Everything besides the pod that injection depends on.
pub(crate) struct InjectionInputs<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) config: &'a ShardingConfig,
    pub(crate) annotations: &'a Annotations<'a>,
    pub(crate) real_kubeconfig: Option<RealKubeconfig<'a>>,
    pub(crate) routing: Routing,
}

impl InjectionInputs<'_> {
    pub(crate) fn proxy_container(&self, pod: &Value) -> Result<Value, Refusal> {
        let env = self.proxy_env(pod)?;
        let (mut args, mut mounts) = (Vec::new(), Vec::new());
        if let Some(controller) = &self.config.spec.controller {
            args.push(format!("--leader-election-name={}", controller.leader_election_name));
        }
        if let Some(webhook) = &self.config.spec.webhook {
            args.push(format!("--webhook-cert-dir={}", webhook.cert_dir));
            args.push(format!("--webhook-serve-port={}", webhook.port));
            mounts.push(certificate_mount(pod, &webhook.cert_dir)?);
        }
        if let Some(RealKubeconfig { volume, file }) = &self.real_kubeconfig {
            args.push(format!("--kubeconfig={KUBECONFIG_FOLDER}/{file}"));
            mounts.push(json!({"name": volume, "mountPath": KUBECONFIG_FOLDER, "readOnly": true}));
        }
        let resources = self.annotations.proxy_resources.as_ref();
        let proxy = json!({
            "name": PROXY,
            "image": self.settings.proxy_image,
            "imagePullPolicy": self.settings.pull_policy,
            "resources": resources.unwrap_or(&self.settings.proxy_resources),
            "lifecycle": {"postStart": {"exec": {"command": ["/bin/sh", "-c", "/poststart.sh"]}}},
            "readinessProbe": {"httpGet": {"path": "/readyz", "port": 5441}, "periodSeconds": 3},
            "securityContext": {"privileged": true, "runAsUser": 1359},
        });
        let args = args.into_iter().map(Value::String).collect();
        Ok(with_lists(proxy, [("args", args), ("env", env), ("volumeMounts", mounts)]))
    }

    pub(crate) fn init_container(&self, pod: &Value) -> Result<Value, Refusal> {
        let mut env = apiserver_address(pod)?;
        env.extend(env_entries(pod, ENABLE_WEBHOOK).next().cloned());
        if let Some(webhook) = &self.config.spec.webhook {
            env.push(env_var("INBOUND_WEBHOOK_PORT", &webhook.port.to_string()));
        }
        let init = json!({
            "name": INIT,
            "image": self.settings.init_image,
            "imagePullPolicy": self.settings.pull_policy,
            "securityContext": {"privileged": true, "capabilities": {"add": ["NET_ADMIN"]}},
        });
        Ok(with_lists(init, [("env", env)]))
    }

    fn proxy_env(&self, pod: &Value) -> Result<Vec<Value>, Refusal> {
        let field =
            |name, path| json!({"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}});
        let mut env = vec![
            field("POD_NAME", "metadata.name"),
            field("POD_NAMESPACE", "metadata.namespace"),
            field("POD_IP", "status.podIP"),
        ];
        if self.routing == Routing::Iptables {
            env.push(env_var(ENABLE_IPTABLES, "true"));
        }
        env.extend(self.settings.extra_env.iter().cloned());
        for &SyncedVariable { name, value } in &self.annotations.env_sync {
            let copied =
                || Some(text(&env_entries(pod, name).next()?["value"])).filter(|v| !v.is_empty());
            env.extend(value.or_else(copied).map(|value| env_var(name, value)));
        }
        env.extend(apiserver_address(pod)?);
        env.extend(PROXY_SWITCHES.iter().filter_map(|name| env_entries(pod, name).next().cloned()));
        Ok(env)
    }
}

fn with_lists<const N: usize>(mut container: Value, lists: [(&str, Vec<Value>); N]) -> Value {
    for (field, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
        container[field] = list.into();
    }
    container
}

/// The first entry for a variable in each app that has one.
fn env_entries<'a>(pod: &'a Value, name: &'a str) -> impl Iterator<Item = &'a Value> {
    apps(pod).filter_map(move |app| named(&app["env"], name))
}

/// Where the apps override the apiserver's address, the proxy has to go there too.
fn apiserver_address(pod: &Value) -> Result<Vec<Value>, Refusal> {
    let mut address = Vec::new();
    for name in ["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"] {
        let Some(first) = env_entries(pod, name).next() else { continue };
        let earlier = text(&first["value"]);
        if let Some(later) =
            env_entries(pod, name).map(|e| text(&e["value"])).find(|v| *v != earlier)
        {
            return Err(Refusal::new(format!("found multiple {name} values: {earlier}, {later}")));
        }
        address.push(first.clone());
    }
    Ok(address)
}

fn certificate_mount(pod: &Value, folder: &str) -> Result<Value, Refusal> {
    let mounts = apps(pod).flat_map(|app| items(&app["volumeMounts"]));
    match &mounts.filter(|mount| mount["mountPath"] == folder).collect::<Vec<_>>()[..] {
        [] => Err(Refusal::new(format!("find no volume mounts that mount at {folder}"))),
        &[only] => {
            let mut copy = only.clone();
            copy["readOnly"] = true.into();
            Ok(copy)
        }
        several => {
            let names: Vec<_> = several.iter().map(|mount| text(&mount["name"])).collect();
            let names = names.join(", ");
            Err(Refusal::new(format!(
                "find multiple volume mounts that mount at {folder}: {names}"
            )))
        }
    }
}
