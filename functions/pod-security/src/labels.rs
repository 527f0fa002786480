//! From a namespace's labels to the policies in force there.

use std::fmt;
use std::str::FromStr;

use shared::quote::Quoted;
use shared::view::StringMap;

use crate::policy::{Level, Policy, Version};

const PREFIX: &str = "pod-security.kubernetes.io/";
pub(crate) const ENFORCE: &str = "pod-security.kubernetes.io/enforce";

/// What happens to a pod that violates a policy: it is denied, recorded, or warned about.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs, reason = "the names are the labels'")]
pub struct Modes {
    pub enforce: Policy,
    pub audit: Policy,
    pub warn: Policy,
}

/// One of the three fields of [`Modes`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mode {
    Enforce,
    Audit,
    Warn,
}

impl Mode {
    pub(crate) const ALL: [Self; 3] = [Self::Enforce, Self::Audit, Self::Warn];

    /// The name in labels and metrics.
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Enforce => "enforce",
            Self::Audit => "audit",
            Self::Warn => "warn",
        }
    }
}

impl Modes {
    pub(crate) fn get(&self, mode: Mode) -> Policy {
        match mode {
            Mode::Enforce => self.enforce,
            Mode::Audit => self.audit,
            Mode::Warn => self.warn,
        }
    }

    pub(crate) fn are_privileged(&self) -> bool {
        Mode::ALL.into_iter().all(|mode| self.get(mode).is_privileged())
    }
}

/// The modes of one namespace, and the labels that had to be replaced by a fallback.
#[derive(Debug)]
pub(crate) struct NamespacePolicy {
    pub(crate) modes: Modes,
    pub(crate) errors: LabelErrors,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct LabelErrors(pub(crate) Vec<LabelError>);

#[derive(Debug, PartialEq)]
pub(crate) struct LabelError {
    pub(crate) field: String,
    pub(crate) message: String,
}

impl NamespacePolicy {
    pub(crate) fn read(labels: &StringMap, defaults: Modes) -> Self {
        let mut reader = Reader { labels, errors: LabelErrors::default() };
        // A level that cannot be read fails closed where it is enforced, and quietly elsewhere.
        let enforce = reader.policy(Mode::Enforce, defaults.enforce, Level::Restricted);
        let audit = reader.policy(Mode::Audit, defaults.audit, Level::Privileged);
        let mut warn = reader.policy(Mode::Warn, defaults.warn, Level::Privileged);

        // Workloads are never denied, so `warn` follows `enforce`, or their authors would not know.
        let has_valid_enforce =
            label(labels, "enforce").is_some_and(|v| v.parse::<Level>().is_ok());
        if has_valid_enforce && label(labels, "warn").is_none() && enforce.level > warn.level {
            warn.level = enforce.level;
            if label(labels, "warn-version").is_none() {
                warn.version = enforce.version;
            }
        }
        Self { modes: Modes { enforce, audit, warn }, errors: reader.errors }
    }
}

/// What is wrong with a namespace's Pod Security labels: bad values, and keys that mean nothing.
pub fn label_faults(labels: &StringMap) -> Vec<String> {
    let errors = NamespacePolicy::read(labels, Modes::default()).errors.0;
    let unknown = labels.keys().filter(|key| {
        let mode =
            key.strip_prefix(PREFIX).map(|name| name.strip_suffix("-version").unwrap_or(name));
        key.to_lowercase().starts_with(PREFIX)
            && !matches!(mode, Some("enforce" | "audit" | "warn"))
    });
    let unknown = unknown.map(|key| format!("metadata.labels[{key}]: not a Pod Security label"));
    errors.iter().map(|e| format!("{}: {}", e.field, e.message)).chain(unknown).collect()
}

/// The keys of the labels that choose a namespace's policies.
pub(crate) fn keys() -> impl Iterator<Item = String> {
    let modes = Mode::ALL.into_iter().map(Mode::as_str);
    modes.flat_map(|mode| [format!("{PREFIX}{mode}"), format!("{PREFIX}{mode}-version")])
}

/// Whether a namespace has a level or a version label for this mode.
pub(crate) fn has_label_for(labels: &StringMap, mode: Mode) -> bool {
    let mode = mode.as_str();
    label(labels, mode).or_else(|| label(labels, &format!("{mode}-version"))).is_some()
}

fn label<'a>(labels: &'a StringMap, name: &str) -> Option<&'a String> {
    labels.get(&[PREFIX, name].concat())
}

struct Reader<'a> {
    labels: &'a StringMap,
    errors: LabelErrors,
}

impl Reader<'_> {
    fn policy(&mut self, mode: Mode, default: Policy, if_invalid: Level) -> Policy {
        let mode = mode.as_str();
        Policy {
            level: self.value(mode, default.level, if_invalid),
            version: self.value(&[mode, "-version"].concat(), default.version, Version::Latest),
        }
    }

    fn value<T: FromStr<Err = &'static str>>(
        &mut self,
        name: &str,
        default: T,
        if_invalid: T,
    ) -> T {
        let Some(value) = label(self.labels, name) else { return default };
        value.parse().unwrap_or_else(|problem| {
            self.errors.0.push(LabelError {
                field: format!("metadata.labels[{PREFIX}{name}]"),
                message: format!("Invalid value: {}: {problem}", Quoted(value)),
            });
            if_invalid
        })
    }
}

impl LabelErrors {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for LabelErrors {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let errors: Vec<_> = self.0.iter().map(|e| format!("{}: {}", e.field, e.message)).collect();
        match errors.as_slice() {
            [only] => out.write_str(only),
            several => write!(out, "[{}]", several.join(", ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_is_no_mode_and_no_version_of_one_is_a_fault() {
        for (name, is_fault) in [("warn-version", false), ("warn-version-version", true)] {
            let faults = label_faults(&[(format!("{PREFIX}{name}"), "latest".to_owned())].into());
            let fault = format!("metadata.labels[{PREFIX}{name}]: not a Pod Security label");
            assert_eq!(faults, Vec::from_iter(is_fault.then_some(fault)));
        }
    }
}
