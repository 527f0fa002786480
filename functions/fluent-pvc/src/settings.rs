//! The `fluentPVC` section of the configuration.

use shared::config::{ConfigError, Section};

pub(crate) const SECTION: &str = "fluentPVC";
pub(crate) const SCHEMA: &str = include_str!("../schema.json");

const DEFAULT_MAX_UNBOUND: usize = 100;

shared::view! {
    #[serde(deny_unknown_fields)]
    pub(crate) struct Settings {
        max_unbound_bindings: Option<usize>,
        pub(crate) required_annotation: Option<Annotation>,
    }

    #[derive(Clone)]
    #[serde(deny_unknown_fields)]
    pub(crate) struct Annotation {
        pub(crate) key: String,
        pub(crate) value: Option<String>,
    }
}

impl Settings {
    pub(crate) fn read(section: &Section) -> Result<Self, ConfigError> {
        let settings: Self = section.parse()?;
        if settings.max_unbound() == 0 {
            return Err(section.invalid("maxUnboundBindings", "must be at least 1"));
        }
        if settings.required_annotation.as_ref().is_some_and(|wanted| wanted.key.is_empty()) {
            return Err(section.invalid("requiredAnnotation.key", "is required"));
        }
        Ok(settings)
    }

    pub(crate) fn max_unbound(&self) -> usize {
        self.max_unbound_bindings.unwrap_or(DEFAULT_MAX_UNBOUND)
    }
}
