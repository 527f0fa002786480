//! The `policies` section.

use serde::de::IgnoredAny;
use shared::config::{ConfigError, Section};
use shared::exception::Exception;
use shared::matching::terms::MAX_CONDITION_BYTES;
use shared::quote::Quoted;

use crate::binding::Binding;
use crate::entries::{self, Entry};
use crate::exceptions::{self, Excused, WrittenException};
use crate::{load, warnings};

shared::view! {
    #[serde(deny_unknown_fields)]
    struct Written {
        files: Vec<String>,
        warn_only: bool,
        exceptions: Vec<WrittenException>,
    }
}

#[derive(Debug)]
pub(crate) struct Settings {
    /// In the order of their policies' names, and then of their own.
    pub(crate) bindings: Vec<Binding>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) exceptions: Vec<Exception<Excused>>,
    pub(crate) only_warns: bool,
    pub(crate) warnings: Vec<String>,
}

impl Settings {
    /// `None` for `files: []`, by which one cluster does without the policies of the rest.
    pub(crate) fn read(section: &Section) -> Result<Option<Self>, ConfigError> {
        let Written { files, warn_only, exceptions } = section.parse()?;
        if section.part("files").is_some_and(|it| it.parse::<[IgnoredAny; 0]>().is_ok()) {
            return Ok(None);
        }
        if files.is_empty() {
            return Err(section.invalid("files", "is required; [] turns the policies off"));
        }
        let (bindings, mut warnings) = load::files(section, &files)?;
        let entries = entries::derive(&bindings);
        if entries.is_empty() {
            let problem = "no policy is bound to any request, so nothing would be checked";
            let hint = warnings.first().map(|warning| format!(": {warning}")).unwrap_or_default();
            return Err(section.invalid("files", format!("{problem}{hint}")));
        }
        let is_too_long = |entry: &&Entry| {
            entry.hook.match_conditions.iter().any(|it| it.expression.len() > MAX_CONDITION_BYTES)
        };
        if let Some(entry) = entries.iter().find(is_too_long) {
            let name = Quoted(&bindings[entry.members[0]].name);
            let problem = format!(
                "binding {name} has more resourceNames and exclusions than a registration can hold; test the name in a matchCondition"
            );
            return Err(section.invalid("files", problem));
        }
        warnings.extend(warnings::about(&bindings));
        let exceptions = exceptions::read(section, exceptions, &bindings)?;
        Ok(Some(Self { bindings, entries, exceptions, only_warns: warn_only, warnings }))
    }
}
