//! The `controllerMesh` section of the configuration: upstream's flags, in camelCase.

use serde_json::{Value, json};
use shared::config::{ConfigError, Section};
use shared::names::is_dns_label;

use crate::pod::env_var;
use crate::quantity::Quantity;

#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) proxy_image: String,
    pub(crate) init_image: String,
    pub(crate) pull_policy: &'static str,
    pub(crate) proxy_resources: Value,
    pub(crate) extra_env: Vec<Value>,
    /// The name of the ConfigMap, of its volume and, with `.yaml`, of its key.
    pub(crate) fake_kubeconfig: String,
    pub(crate) revision_rollout: bool,
}

shared::view! {
    #[serde(deny_unknown_fields)]
    struct Written {
        proxy_image: String,
        init_image: String,
        proxy_image_pull_policy: String,
        proxy_cpu: Option<Quantity>,
        proxy_memory: Option<Quantity>,
        proxy_ephemeral_storage: Option<Quantity>,
        proxy_extra_envs: String,
        fake_kubeconfig: Option<String>,
        revision_rollout: bool,
        /// Accepted and ignored, as upstream does.
        #[serde(rename = "proxyLogv")]
        _proxy_logv: u32,
    }
}

impl Settings {
    pub(crate) fn read(section: &Section) -> Result<Self, ConfigError> {
        let written: Written = section.parse()?;
        if written.proxy_image.is_empty() {
            return Err(section.invalid("proxyImage", "is required"));
        }
        for (key, image) in
            [("proxyImage", &written.proxy_image), ("initImage", &written.init_image)]
        {
            if image.contains(char::is_whitespace) {
                return Err(section.invalid(key, "must not contain white space"));
            }
        }
        let fake_kubeconfig = written.fake_kubeconfig.unwrap_or("fake-kubeconfig".to_owned());
        if !is_dns_label(&fake_kubeconfig) {
            return Err(section.invalid("fakeKubeconfig", "must be a DNS label"));
        }

        let or = |set: Option<Quantity>, default: &str| set.map_or(default.to_owned(), |set| set.0);
        let amounts = json!({
            "cpu": or(written.proxy_cpu, "500m"),
            "memory": or(written.proxy_memory, "1Gi"),
            "ephemeral-storage": or(written.proxy_ephemeral_storage, "2Gi"),
        });
        let pairs = written.proxy_extra_envs.split(';').filter_map(|item| item.split_once('='));
        let pairs = pairs.filter(|(name, value)| !name.is_empty() && !value.contains('='));
        Ok(Self {
            proxy_image: written.proxy_image,
            init_image: written.init_image,
            pull_policy: match &*written.proxy_image_pull_policy {
                "IfNotPresent" => "IfNotPresent",
                _ => "Always",
            },
            proxy_resources: json!({"requests": amounts, "limits": amounts}),
            extra_env: pairs.map(|(name, value)| env_var(name, value)).collect(),
            fake_kubeconfig,
            revision_rollout: written.revision_rollout,
        })
    }
}
