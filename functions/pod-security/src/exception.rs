//! What an entry of `podSecurity.exceptions` excuses: `check` and `values` or `allow`, and `readOnly`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;
use shared::config::ConfigError;
use shared::exception::{CommonKeys, EntryPath, Exception};
use shared::quote::Quoted;

use crate::checks::control::{HOST_PATHS, UNSET, controls, level_of};
use crate::checks::{AffectedContainers, Finding, Violation};
use crate::policy::Level;

/// What an exception excuses. It displays as the names of its controls.
#[derive(Debug)]
pub struct ExcusedChecks {
    /// Never empty, and no control is in it twice.
    checks: Vec<ExcusedCheck>,
    read_only: bool,
}

/// One control, or some of its values.
#[derive(Debug)]
struct ExcusedCheck {
    control: &'static str,
    values: Option<Vec<String>>,
}

/// A finding, in the terms of an exception.
pub(crate) struct Offence<'a> {
    pub(crate) control: &'static str,
    pub(crate) value: Cow<'a, str>,
    /// Whether it is a host path that some container can write to.
    pub(crate) is_writable: bool,
}

impl<'a> Offence<'a> {
    pub(crate) fn of<'p>(
        violation: &Violation,
        finding: &'a Finding<'p>,
        affected: &AffectedContainers<'p>,
    ) -> Self {
        Self {
            control: violation.control_of(finding),
            value: violation.value_of(finding),
            is_writable: affected.is_writable(finding) == Some(true),
        }
    }
}

/// The part of an offence that an exception does not excuse.
#[derive(Clone, Copy)]
pub(crate) enum Unexcused {
    Control,
    Value,
    WritableMount,
}

shared::view! {
    #[serde(deny_unknown_fields)]
    pub(crate) struct RawException {
        namespaces: Vec<String>,
        check: Option<String>,
        allow: Option<BTreeMap<String, Option<Vec<Value>>>>,
        containers: Option<Vec<String>>,
        images: Option<Vec<String>>,
        values: Option<Vec<Value>>,
        read_only: bool,
        reason: String,
        expires: Option<String>,
    }
}

#[derive(Debug, thiserror::Error)]
enum InvalidValue {
    #[error("must be text, a number or a boolean")]
    NotScalar,
    #[error("must be one port")]
    NotPort,
    #[error("hostPath is excused by the check hostPathVolumes")]
    HostPath,
    #[error("{} is not one of {}", Quoted(.text), .possible.join(", "))]
    Impossible { text: String, possible: &'static [&'static str] },
}

impl RawException {
    /// `json` is the same entry, and still has the keys whose value is `null`.
    pub(crate) fn read(
        self,
        path: EntryPath,
        json: &Value,
    ) -> Result<Exception<ExcusedChecks>, ConfigError> {
        let Self {
            namespaces,
            check,
            allow,
            containers,
            images,
            values,
            read_only,
            reason,
            expires,
        } = self;
        path.refuse_empty_limits(json, &["values", "readOnly"])?;
        let checks = match (allow, check) {
            (None, None) => return Err(path.invalid("allow", "is required, unless check is set")),
            (None, Some(check)) => vec![ExcusedCheck::read(path, &check, values)?],
            (Some(allow), None) if values.is_none() => read_allow(path, allow)?,
            (Some(_), _) => {
                return Err(path.invalid("allow", "takes the place of check and values"));
            }
        };
        if read_only && checks.iter().all(|check| check.control != HOST_PATHS) {
            return Err(
                path.invalid("readOnly", "limits only hostPathVolumes, which is not excused")
            );
        }
        let keys = CommonKeys { namespaces, containers, images, reason, expires };
        Exception::read(path, keys, || Ok(ExcusedChecks { checks, read_only }))
    }
}

fn read_allow(
    path: EntryPath,
    allow: BTreeMap<String, Option<Vec<Value>>>,
) -> Result<Vec<ExcusedCheck>, ConfigError> {
    if allow.is_empty() {
        return Err(path.invalid("allow", "names no check"));
    }
    let mut checks = Vec::new();
    for (name, values) in allow {
        let key = format!("allow.{name}");
        let control = read_control(path, &key, &name)?;
        // Read as "any value", a list whose last item was deleted would widen the exception.
        let values = values.filter(|list| !list.is_empty()).ok_or_else(|| {
            path.invalid(&key, "lists no value; to excuse any, write an entry with check alone")
        })?;
        checks.push(ExcusedCheck {
            control,
            values: Some(read_values(path, &key, control, values)?),
        });
    }
    Ok(checks)
}

impl ExcusedCheck {
    fn read(path: EntryPath, check: &str, values: Option<Vec<Value>>) -> Result<Self, ConfigError> {
        let control = read_control(path, "check", check)?;
        let values = values.map(|values| read_values(path, "values", control, values));
        Ok(Self { control, values: values.transpose()? })
    }

    fn level(&self) -> Level {
        let levels = self.values.iter().flatten().map(|value| level_of(self.control, Some(value)));
        levels.min().unwrap_or_else(|| level_of(self.control, None))
    }
}

impl ExcusedChecks {
    pub(crate) fn covers(&self, offence: &Offence) -> bool {
        self.unexcused(offence).next().is_none()
    }

    pub(crate) fn unexcused(&self, offence: &Offence) -> impl Iterator<Item = Unexcused> + use<> {
        let check = self.checks.iter().find(|check| check.control == offence.control);
        let values = check.and_then(|check| check.values.as_ref());
        let is_other_value = values.is_some_and(|all| all.iter().all(|it| *it != offence.value));
        let parts = [
            check.is_none().then_some(Unexcused::Control),
            is_other_value.then_some(Unexcused::Value),
            (self.read_only && offence.is_writable).then_some(Unexcused::WritableMount),
        ];
        parts.into_iter().flatten()
    }

    /// The least strict level that objects to something that is excused.
    pub(crate) fn level(&self) -> Level {
        self.checks.iter().map(ExcusedCheck::level).min().unwrap_or(Level::Restricted)
    }

    /// Each value with a `*`, which its author may have taken for a wildcard, and its control.
    pub(crate) fn starred_values(&self) -> impl Iterator<Item = (&'static str, &String)> {
        self.checks.iter().flat_map(|check| {
            let starred = check.values.iter().flatten().filter(|value| value.contains('*'));
            starred.map(|value| (check.control, value))
        })
    }
}

impl fmt::Display for ExcusedChecks {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&Vec::from_iter(self.checks.iter().map(|check| check.control)).join(", "))
    }
}

fn read_control(path: EntryPath, key: &str, name: &str) -> Result<&'static str, ConfigError> {
    let known = controls();
    let unknown = || path.invalid(key, format!("must be one of {}", known.join(", ")));
    known.iter().copied().find(|&control| control == name).ok_or_else(unknown)
}

fn read_values(
    path: EntryPath,
    key: &str,
    control: &str,
    values: Vec<Value>,
) -> Result<Vec<String>, ConfigError> {
    let read = |(at, value)| {
        read_value(control, value).map_err(|why| path.invalid(&format!("{key}[{at}]"), why))
    };
    values.into_iter().enumerate().map(read).collect()
}

/// Refuses what no finding could ever equal, where that is known.
fn read_value(control: &str, value: Value) -> Result<String, InvalidValue> {
    let text = match value {
        Value::String(text) => text,
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        _ => return Err(InvalidValue::NotScalar),
    };
    let possible: &'static [&str] = match control {
        "allowPrivilegeEscalation" => &["true", UNSET],
        "appArmorProfile" => &["Unconfined"],
        "hostNamespaces" => &["hostNetwork", "hostPID", "hostIPC"],
        "privileged" | "windowsHostProcess" => &["true"],
        "procMount" => &["Unmasked"],
        "runAsNonRoot" => &["false", UNSET],
        "runAsUser" => &["0"],
        "seccompProfile" => &["Unconfined", UNSET],
        "hostPorts" if text.parse::<u16>().is_err() => return Err(InvalidValue::NotPort),
        "restrictedVolumes" if text == "hostPath" => return Err(InvalidValue::HostPath),
        _ => return Ok(text),
    };
    if possible.contains(&&*text) {
        return Ok(text);
    }
    Err(InvalidValue::Impossible { text, possible })
}
