//! The edits to a pod. They leave a proxy or init container that is already there as it is.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use shared::patch::{Edit, WrongShape, check_mounts, items, named, set_variables, text};
use shared::view::Metadata;

use crate::annotations::{AnyCase, ContainerEnv, LOG_PATH, check_copied};
use crate::containers::InjectionInputs;
use crate::fake_kubeconfig;
use crate::pod::{CONTAINERS, INIT, INJECTED, PROXY, Routing, VOLUMES, apps_mut};
use crate::refusal::Refusal;

const LOG_VOLUME: &str = "app-shared-logs";

pub(crate) fn inject(
    pod: &mut Value,
    metadata: &Metadata,
    inputs: &InjectionInputs,
) -> Result<(), Refusal> {
    // The proxy and the init container copy from the apps, so they are built before
    // the apps are edited.
    if named(&pod["spec"]["containers"], PROXY).is_none() {
        let proxy = inputs.proxy_container(pod)?;
        // The proxy goes first, so that its postStart hook holds back the apps.
        pod.list_at(CONTAINERS)?.insert(0, proxy);
    }
    if inputs.routing == Routing::FakeKubeconfig {
        fake_kubeconfig::mount(pod, metadata, &inputs.settings.fake_kubeconfig)?;
    } else if named(&pod["spec"]["initContainers"], INIT).is_none() {
        let init = inputs.init_container(pod)?;
        pod.list_at(&["spec", "initContainers"])?.insert(0, init);
    }
    if let Some(kubeconfig) = &inputs.real_kubeconfig {
        apps_mut(pod)?.try_for_each(|app| app.set_mounts(kubeconfig.volume, Vec::new()))?;
    }
    set_env(pod, &inputs.annotations.env_inject)?;
    pod.set_label(INJECTED, &inputs.config.metadata.name)?;
    if let Some(path) = inputs.annotations.log_path {
        share_logs(pod, path)?;
    }
    check_mounts(pod).map_err(|clash| Refusal::Mounts(clash.into()))
}

fn set_env(pod: &mut Value, wanted: &[AnyCase<ContainerEnv>]) -> Result<(), WrongShape> {
    let mut by_container = BTreeMap::<_, Vec<_>>::new();
    for AnyCase(ContainerEnv { name, env }) in wanted.iter().filter(|it| !it.0.env.is_empty()) {
        let variables = env.iter().map(|AnyCase(variable)| (&*variable.key, &*variable.value));
        by_container.entry(name.as_str()).or_default().extend(variables);
    }
    for container in pod.list_at(CONTAINERS)? {
        // A second container of that name gets nothing: the apiserver will refuse its pod.
        if let Some(variables) = container["name"].as_str().and_then(|it| by_container.remove(it)) {
            set_variables(container.list_at(&["env"])?, &variables)?;
        }
    }
    Ok(())
}

fn share_logs(pod: &mut Value, path: &str) -> Result<(), Refusal> {
    let containers = items(&pod["spec"]["containers"]);
    let count = containers.len();
    let mut mounts = containers.iter().flat_map(|container| items(&container["volumeMounts"]));
    let volume = match mounts.find(|mount| mount["mountPath"] == path) {
        Some(mount) => text(&mount["name"]).to_owned(),
        None => {
            pod.add_if_absent(VOLUMES, &json!({"name": LOG_VOLUME, "emptyDir": {}}))?;
            LOG_VOLUME.to_owned()
        }
    };
    check_copied(LOG_PATH, count.saturating_mul(volume.len() + path.len()))?;
    let mount = json!({"name": volume, "mountPath": path});
    let mut containers = pod.list_at(CONTAINERS)?.iter_mut();
    Ok(containers.try_for_each(|container| container.add_if_absent(&["volumeMounts"], &mount))?)
}
