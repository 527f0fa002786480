//! The fields of a pod that the standard restricts, under the API's names. All others are skipped.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;
use shared::view::Metadata;
use shared::work;

use crate::bounded::Bounded;

/// The types of seccomp and AppArmor profile that restrict anything.
pub(crate) const CONFINING_PROFILES: [&str; 2] = ["RuntimeDefault", "Localhost"];

shared::view! {
    /// A pod, or the template of one.
    pub struct Pod {
        pub(crate) api_version: String,
        pub(crate) kind: String,
        pub(crate) metadata: Metadata,
        pub(crate) spec: PodSpec,
    }

    pub(crate) struct PodSpec {
        pub(crate) init_containers: Bounded<Container>,
        pub(crate) containers: Bounded<Container>,
        pub(crate) ephemeral_containers: Bounded<Container>,
        pub(crate) volumes: Bounded<Volume>,
        pub(crate) security_context: SecurityContext,
        pub(crate) host_network: bool,
        #[serde(rename = "hostPID")]
        pub(crate) host_pid: bool,
        #[serde(rename = "hostIPC")]
        pub(crate) host_ipc: bool,
        pub(crate) host_users: Option<bool>,
        pub(crate) os: Named,
        pub(crate) runtime_class_name: String,
    }

    /// An ordinary, init or ephemeral container.
    pub struct Container {
        /// Unique within its pod.
        pub name: String,
        /// As written, with its tag or digest.
        pub image: String,
        pub(crate) ports: Vec<Port>,
        pub(crate) security_context: SecurityContext,
        pub(crate) liveness_probe: Handler,
        pub(crate) readiness_probe: Handler,
        pub(crate) startup_probe: Handler,
        pub(crate) lifecycle: Lifecycle,
        pub(crate) volume_mounts: Vec<Mount>,
        pub(crate) volume_devices: Vec<Named>,
    }

    /// A pod's or a container's. Each check reads only the fields that the API has at that place.
    pub(crate) struct SecurityContext {
        pub(crate) allow_privilege_escalation: Option<bool>,
        pub(crate) app_armor_profile: Option<Profile>,
        pub(crate) capabilities: Capabilities,
        pub(crate) privileged: bool,
        pub(crate) proc_mount: Option<String>,
        pub(crate) run_as_non_root: Option<bool>,
        pub(crate) run_as_user: Option<i64>,
        pub(crate) se_linux_options: SeLinuxOptions,
        pub(crate) seccomp_profile: Option<Profile>,
        pub(crate) sysctls: Vec<Named>,
        pub(crate) windows_options: WindowsOptions,
    }

    pub(crate) struct Capabilities {
        pub(crate) add: Vec<Option<String>>,
        pub(crate) drop: Vec<Option<String>>,
    }

    pub(crate) struct Profile {
        pub(crate) r#type: String,
    }

    pub(crate) struct SeLinuxOptions {
        pub(crate) user: String,
        pub(crate) role: String,
        pub(crate) r#type: String,
    }

    pub(crate) struct WindowsOptions {
        pub(crate) host_process: bool,
    }

    pub(crate) struct Port {
        pub(crate) host_port: i32,
    }

    pub(crate) struct Lifecycle {
        pub(crate) post_start: Handler,
        pub(crate) pre_stop: Handler,
    }

    /// A probe or a lifecycle hook.
    pub(crate) struct Handler {
        pub(crate) http_get: Target,
        pub(crate) tcp_socket: Target,
    }

    pub(crate) struct Target {
        pub(crate) host: String,
    }

    pub(crate) struct Mount {
        pub(crate) name: String,
        pub(crate) read_only: bool,
    }

    pub(crate) struct Named {
        pub(crate) name: String,
    }

    struct HostPath {
        path: String,
    }
}

/// One of a pod's volumes.
#[derive(Debug, Default)]
pub struct Volume {
    /// Unique within its pod.
    pub name: String,
    /// `hostPath.path`, or empty.
    pub(crate) host_path: String,
    /// The keys that hold an object, such as `emptyDir`. A valid volume has one.
    pub(crate) sources: Vec<String>,
}

impl Volume {
    pub(crate) fn has(&self, source: &str) -> bool {
        self.sources.iter().any(|present| present == source)
    }
}

impl<'de> Deserialize<'de> for Volume {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let fields = Option::<BTreeMap<String, Option<Box<RawValue>>>>::deserialize(input)?;
        let mut volume = Self::default();
        for (key, raw) in fields.unwrap_or_default() {
            let Some(json) = raw.as_deref().map(RawValue::get) else { continue };
            if key == "name" {
                volume.name = serde_json::from_str(json).map_err(de::Error::custom)?;
            } else if key == "hostPath" {
                let HostPath { path } = serde_json::from_str(json).map_err(de::Error::custom)?;
                volume.host_path = path;
            }
            if json.starts_with('{') {
                volume.sources.push(key);
            }
        }
        Ok(volume)
    }
}

impl Pod {
    /// Init, ordinary and ephemeral containers, in the order in which messages name them.
    pub(crate) fn containers(&self) -> impl Iterator<Item = &Container> {
        let PodSpec { init_containers, containers, ephemeral_containers, .. } = &self.spec;
        work::count(init_containers.len() + containers.len() + ephemeral_containers.len());
        init_containers.iter().chain(containers.iter()).chain(ephemeral_containers.iter())
    }

    /// The list in `spec` that holds one of this pod's containers, and its index there.
    pub(crate) fn place_of(&self, container: &Container) -> Option<(&'static str, usize)> {
        let lists = [
            ("initContainers", &self.spec.init_containers),
            ("containers", &self.spec.containers),
            ("ephemeralContainers", &self.spec.ephemeral_containers),
        ];
        lists.into_iter().find_map(|(key, list)| Some((key, list.element_offset(container)?)))
    }

    pub(crate) fn is_windows(&self) -> bool {
        self.spec.os.name == "windows"
    }

    /// Whether root in the pod is not root on the node.
    pub(crate) fn has_user_namespace(&self) -> bool {
        self.spec.host_users == Some(false)
    }
}

impl Capabilities {
    pub(crate) fn added(&self) -> impl Iterator<Item = &str> {
        self.add.iter().map(|name| name.as_deref().unwrap_or_default())
    }

    pub(crate) fn drops_all(&self) -> bool {
        self.drop.iter().flatten().any(|name| name == "ALL")
    }
}

impl Profile {
    /// Whether this seccomp or AppArmor profile restricts anything.
    pub(crate) fn confines(&self) -> bool {
        CONFINING_PROFILES.contains(&self.r#type.as_str())
    }
}
