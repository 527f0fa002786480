//! The proxy, and the init container that redirects traffic to it.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use shared::patch::{items, text};

use crate::annotations::{Annotations, ENV_SYNC, SyncedVariable, check_copied};
use crate::pod::{INIT, KUBECONFIG_FOLDER, PROXY, Routing, apps, env_var};
use crate::real_kubeconfig::RealKubeconfig;
use crate::refusal::Refusal;
use crate::settings::Settings;
use crate::sharding::ShardingConfig;

const ENABLE_IPTABLES: &str = "ENABLE_IPTABLE_PROXY";
const ENABLE_WEBHOOK: &str = "ENABLE_WEBHOOK_PROXY";

const ADDRESS: [&str; 2] = ["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"];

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
        let variables = AppVariables::find(pod, ADDRESS.into_iter().chain([ENABLE_WEBHOOK]));
        let mut env = variables.apiserver_address()?;
        env.extend(variables.first(ENABLE_WEBHOOK).cloned());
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
        let synced = &self.annotations.env_sync;
        let names =
            synced.iter().map(|variable| variable.name).chain(ADDRESS).chain(PROXY_SWITCHES);
        let variables = AppVariables::find(pod, names);
        let mut bytes = 0;
        for &SyncedVariable { name, value } in synced {
            let copied = || Some(text(&variables.first(name)?["value"])).filter(|v| !v.is_empty());
            let Some(value) = value.or_else(copied) else { continue };
            bytes += value.len();
            check_copied(ENV_SYNC, bytes)?;
            env.push(env_var(name, value));
        }
        env.extend(variables.apiserver_address()?);
        env.extend(PROXY_SWITCHES.iter().filter_map(|name| variables.first(name).cloned()));
        Ok(env)
    }
}

fn with_lists<const N: usize>(mut container: Value, lists: [(&str, Vec<Value>); N]) -> Value {
    for (field, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
        container[field] = list.into();
    }
    container
}

/// For some names, the first entry of that name in each app that has one, with the app's index.
struct AppVariables<'a>(BTreeMap<&'a str, Vec<(usize, &'a Value)>>);

impl<'a> AppVariables<'a> {
    fn find(pod: &'a Value, names: impl Iterator<Item = &'a str>) -> Self {
        let mut found = BTreeMap::new();
        found.extend(names.map(|name| (name, Vec::new())));
        for (index, app) in apps(pod).enumerate() {
            for entry in items(&app["env"]) {
                if let Some(entries) = found.get_mut(text(&entry["name"]))
                    && entries.last().is_none_or(|&(last, _)| last != index)
                {
                    entries.push((index, entry));
                }
            }
        }
        Self(found)
    }

    fn entries(&self, name: &str) -> impl Iterator<Item = &'a Value> {
        self.0.get(name).into_iter().flatten().map(|&(_, entry)| entry)
    }

    fn first(&self, name: &str) -> Option<&'a Value> {
        self.entries(name).next()
    }

    /// Where the apps override the apiserver's address, the proxy has to go there too.
    fn apiserver_address(&self) -> Result<Vec<Value>, Refusal> {
        let mut address = Vec::new();
        for name in ADDRESS {
            let Some(first) = self.first(name) else { continue };
            let earlier = text(&first["value"]);
            let mut values = self.entries(name).map(|entry| text(&entry["value"]));
            if let Some(later) = values.find(|value| *value != earlier) {
                let problem = format!("found multiple {name} values: {earlier}, {later}");
                return Err(Refusal::new(problem));
            }
            // Entries with `valueFrom` count as equal, and of those upstream takes the last.
            address.extend(self.entries(name).last().cloned());
        }
        Ok(address)
    }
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
