//! A kubeconfig of the pod's own, which moves from the apps to the proxy.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde_json::Value;
use shared::Context;
use shared::cluster::Resource;
use shared::patch::{items, named, text};

use crate::refusal::Refusal;

pub(crate) struct RealKubeconfig<'a> {
    pub(crate) volume: &'a str,
    /// The kubeconfig's path in the volume.
    pub(crate) file: String,
}

shared::view! {
    struct ConfigMap {
        data: BTreeMap<String, IgnoredAny>,
    }
}

pub(crate) async fn find<'a>(
    context: &Context<'_>,
    namespace: &str,
    pod: &Value,
    volume: &'a str,
) -> Result<RealKubeconfig<'a>, Refusal> {
    let prefix = format!("get kubeconfig from volume {volume} error:");
    let refuse = |problem: &str| Refusal::new(format!("{prefix} {problem}"));

    let source = named(&pod["spec"]["volumes"], volume);
    let source = source.ok_or_else(|| refuse("the pod has no such volume"))?;
    if !source["configMap"].is_object() {
        return Err(refuse(&format!("only support configmap volume, {source}")));
    }
    let name = text(&source["configMap"]["name"]);
    let config_map = context.get(Resource::CONFIG_MAPS, Some(namespace), name).await;
    let ConfigMap { data } = config_map.map_err(|error| Refusal::of_call(&prefix, error))?;
    if data.len() > 1 {
        return Err(Refusal::new(format!("kubeconfig config map {name} data size > 1")));
    }
    let key = data.into_keys().next();
    let key = key.ok_or_else(|| refuse(&format!("config map {name} has no data")))?;

    let renamed = items(&source["configMap"]["items"]).iter().find(|item| item["key"] == *key);
    let file = renamed.map_or(key, |item| text(&item["path"]).to_owned());
    Ok(RealKubeconfig { volume, file })
}
