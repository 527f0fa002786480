//! The `check` and `values` of an entry of `podSecurity.exceptions`.

use std::fmt;

use serde_json::Value;
use shared::config::ConfigError;
use shared::exception::{CommonKeys, EntryPath, Exception};
use shared::quote::Quoted;

use crate::checks::control::{UNSET, controls, level_of};
use crate::policy::Level;

/// What an exception excuses: one control, or some of its values. It displays as the control.
#[derive(Debug)]
pub struct ExcusedCheck {
    control: &'static str,
    values: Option<Vec<String>>,
}

shared::view! {
    #[serde(deny_unknown_fields)]
    pub(crate) struct RawException {
        namespaces: Vec<String>,
        check: String,
        containers: Option<Vec<String>>,
        images: Option<Vec<String>>,
        values: Option<Vec<Value>>,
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
    ) -> Result<Exception<ExcusedCheck>, ConfigError> {
        let Self { namespaces, check, containers, images, values, reason, expires } = self;
        path.refuse_empty_limits(json, &["values"])?;
        let known = controls();
        let unknown = || path.invalid("check", format!("must be one of {}", known.join(", ")));
        let control = *known.iter().find(|&&name| name == check).ok_or_else(unknown)?;
        let value = |(at, value)| {
            read_value(control, value).map_err(|why| path.invalid(&format!("values[{at}]"), why))
        };
        Exception::read(
            path,
            CommonKeys { namespaces, containers, images, reason, expires },
            || {
                let values = values.map(|list| list.into_iter().enumerate().map(value).collect());
                Ok(ExcusedCheck { control, values: values.transpose()? })
            },
        )
    }
}

impl ExcusedCheck {
    pub(crate) fn covers(&self, control: &str, value: &str) -> bool {
        self.control == control
            && self.values.as_ref().is_none_or(|values| values.iter().any(|it| it == value))
    }

    /// The least strict level that objects to something that is excused.
    pub(crate) fn level(&self) -> Level {
        let levels = self.values.iter().flatten().map(|value| level_of(self.control, Some(value)));
        levels.min().unwrap_or_else(|| level_of(self.control, None))
    }
}

impl fmt::Display for ExcusedCheck {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.control)
    }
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
