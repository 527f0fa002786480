//! The `check` and `values` of an entry of `images.exceptions`.

use std::fmt;

use serde_json::Value;
use shared::config::ConfigError;
use shared::exception::{CommonKeys, EntryPath, Exception};

/// In `values`, this stands for the lack of a scan.
pub(crate) const UNSCANNED: &str = "unscanned";

/// What an exception excuses. It displays as its `check`.
#[derive(Debug, PartialEq)]
pub(crate) enum Excused {
    Signature,
    AllFindings,
    /// Vulnerability ids, or [`UNSCANNED`].
    Findings(Vec<String>),
}

shared::view! {
    #[serde(deny_unknown_fields)]
    pub(super) struct WrittenException {
        namespaces: Vec<String>,
        check: String,
        containers: Option<Vec<String>>,
        images: Option<Vec<String>>,
        values: Option<Vec<String>>,
        reason: String,
        expires: Option<String>,
    }
}

impl WrittenException {
    /// `json` is the same entry, and still has the keys whose value is `null`.
    pub(super) fn read(
        self,
        path: EntryPath,
        json: &Value,
    ) -> Result<Exception<Excused>, ConfigError> {
        let Self { namespaces, check, containers, images, values, reason, expires } = self;
        path.refuse_empty_limits(json, &["values"])?;
        let excused = match (&*check, values) {
            ("signature", None) => Excused::Signature,
            ("signature", Some(_)) => return Err(path.invalid("values", "is only for findings")),
            ("findings", None) => Excused::AllFindings,
            ("findings", Some(ids)) => match ids.iter().position(|id| id.contains('*')) {
                Some(at) => {
                    return Err(path.invalid(&format!("values[{at}]"), "must be an exact id"));
                }
                None => Excused::Findings(ids),
            },
            _ => return Err(path.invalid("check", "must be one of findings, signature")),
        };
        let keys = CommonKeys { namespaces, containers, images, reason, expires };
        Exception::read(path, keys, || Ok(excused))
    }
}

impl Excused {
    pub(crate) fn covers_finding(&self, id: &str) -> bool {
        match self {
            Self::Signature => false,
            Self::AllFindings => true,
            Self::Findings(ids) => ids.iter().any(|it| it == id),
        }
    }
}

impl fmt::Display for Excused {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(if *self == Self::Signature { "signature" } else { "findings" })
    }
}
