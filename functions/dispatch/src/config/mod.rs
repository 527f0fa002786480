//! The `dispatch` section, and the webhook configurations that it names.

mod client_config;
mod manifest;
mod settings;

use std::sync::Arc;

use shared::config::{ConfigError, Section};
use shared::description::Stage;
use shared::quote::Quoted;

use crate::hook::Downstream;
use settings::Settings;

/// The hooks of one stage, in the order of an apiserver. The other stage's are checked too.
pub(crate) fn read(section: &Section, stage: Stage) -> Result<Vec<Downstream>, ConfigError> {
    let settings: Settings = section.parse()?;
    let mut hooks = Vec::new();
    for (index, file) in settings.webhook_configurations.iter().enumerate() {
        let before = hooks.len();
        section.read_each(file, |object| manifest::read(object, &settings, &mut hooks))?;
        if hooks.len() == before {
            let problem = format!("{} holds no webhooks", Quoted(file));
            return Err(section.invalid(&format!("webhookConfigurations[{index}]"), problem));
        }
    }
    if hooks.is_empty() {
        return Err(section.invalid("webhookConfigurations", "must name at least one file"));
    }
    for (name, hook_settings) in &settings.hooks {
        let written = section.part("hooks").and_then(|hooks| hooks.part(name));
        let written = written.as_ref().unwrap_or(section);
        if !hooks.iter().any(|hook| hook.name == *name || hook.full_name() == *name) {
            let cluster = Quoted(section.cluster());
            return Err(written.invalid("", format!("cluster {cluster} has no such webhook")));
        }
        if hook_settings.bearer_token_secret.as_ref().is_some_and(|secret| secret.trim().is_empty())
        {
            return Err(written.invalid("bearerTokenSecret", "must be a secret's name or ARN"));
        }
    }
    share_services(&hooks);
    hooks.retain(|hook| hook.stage == stage);
    hooks.sort_by(|a, b| a.configuration.cmp(&b.configuration));
    Ok(hooks)
}

/// Tells each hook behind the proxy of all Services that are called that way, in either stage.
fn share_services(hooks: &[Downstream]) {
    let mut services = Vec::new();
    for service in hooks.iter().filter_map(|hook| hook.address.service()) {
        if !services.contains(service) {
            services.push(service.clone());
        }
    }
    let services = Arc::<[_]>::from(services);
    for hook in hooks.iter().filter(|hook| hook.address.service().is_some()) {
        hook.proxied_services.get_or_init(|| Arc::clone(&services));
    }
}

/// The same hook for another cluster, unless that cluster's name makes its URL invalid.
pub(crate) fn for_cluster(hook: &Downstream, cluster: &str) -> Option<Downstream> {
    let target = client_config::target(&hook.address, cluster).ok()?;
    Some(Downstream { definition: Arc::clone(&hook.definition), target })
}
