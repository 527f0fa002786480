//! The edits to a pod. They leave a proxy or init container that is already there as it is.

use serde_json::{Value, json};
use shared::patch::{Edit, WrongShape, check_mounts, items, named, text};
use shared::view::Metadata;

use crate::annotations::ContainerEnv;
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

fn set_env(pod: &mut Value, wanted: &[ContainerEnv]) -> Result<(), WrongShape> {
    for ContainerEnv { name, env } in wanted {
        for container in pod.list_at(CONTAINERS)?.iter_mut().filter(|c| c["name"] == **name) {
            env.iter()
                .try_for_each(|variable| container.set_env(&variable.key, &variable.value))?;
        }
    }
    Ok(())
}

fn share_logs(pod: &mut Value, path: &str) -> Result<(), WrongShape> {
    let containers = items(&pod["spec"]["containers"]);
    let mut mounts = containers.iter().flat_map(|container| items(&container["volumeMounts"]));
    let volume = match mounts.find(|mount| mount["mountPath"] == path) {
        Some(mount) => text(&mount["name"]).to_owned(),
        None => {
            pod.add_if_absent(VOLUMES, &json!({"name": LOG_VOLUME, "emptyDir": {}}))?;
            LOG_VOLUME.to_owned()
        }
    };
    let mount = json!({"name": volume, "mountPath": path});
    let mut containers = pod.list_at(CONTAINERS)?.iter_mut();
    containers.try_for_each(|container| container.add_if_absent(&["volumeMounts"], &mount))
}
