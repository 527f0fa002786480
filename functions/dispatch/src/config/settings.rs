//! The `dispatch` section, as written.

use std::collections::BTreeMap;

shared::view! {
    #[serde(deny_unknown_fields)]
    pub(super) struct Settings {
        pub(super) webhook_configurations: Vec<String>,
        pub(super) service_proxy: bool,
        pub(super) hooks: BTreeMap<String, HookSettings>,
    }

    /// What a webhook configuration has no field for.
    #[serde(deny_unknown_fields)]
    pub(super) struct HookSettings {
        pub(super) shadow: bool,
        pub(super) bearer_token_secret: Option<String>,
    }
}

impl Settings {
    /// The settings under `CONFIGURATION/NAME`, or else under `NAME`.
    pub(super) fn of_hook(&self, configuration: &str, name: &str) -> Option<&HookSettings> {
        self.hooks.get(&format!("{configuration}/{name}")).or_else(|| self.hooks.get(name))
    }
}
