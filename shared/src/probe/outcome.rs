//! A probe's outcome, which crosses the apiserver as the text of a denial.
//!
//! Functions and commands of different releases meet, so these words may not change.

use crate::callers::{self, Digest};
use crate::config::LoadedSettings;

const PASSED: &str = "ravelin probe passed: ";
const LACKS: &str = "lacks=";
const FAILED: &str = "ravelin probe failed: ";
const MISSING_RIGHTS: (&str, &str) = ("it may not ", ": apply the output of `ravelin rbac`");
const LOOKUP_FAILED: &str = "its lookup failed: ";
const OTHER_CLUSTER: &str = "its kubeconfig leads to another cluster";

/// Why an endpoint would not work.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    /// It lacks these rights.
    #[error("{before}{0}{after}", before = MISSING_RIGHTS.0, after = MISSING_RIGHTS.1)]
    MissingRights(String),
    /// It could not call its cluster, for this reason.
    #[error("{LOOKUP_FAILED}{0}")]
    LookupFailed(String),
    /// Its lookups reach a cluster that is not the one that probed it.
    #[error("{OTHER_CLUSTER}")]
    OtherCluster,
    /// This other endpoint answered.
    #[error("the URL leads to {0}")]
    OtherEndpoint(String),
    /// It did not accept the apiserver as a caller, which the apiserver put in these words.
    #[error("{0}")]
    CallerRefused(String),
    /// The probe did not reach it, for this reason.
    #[error("{0}")]
    NotReached(String),
}

/// What an endpoint runs with, for the cluster that probed it.
#[derive(Clone, Debug, PartialEq)]
pub struct RunningSettings {
    /// The digest of its settings.
    pub digest: Digest,
    /// The sections that its configuration has, other endpoints' included.
    pub sections: Vec<String>,
}

impl From<&LoadedSettings> for RunningSettings {
    fn from(loaded: &LoadedSettings) -> Self {
        Self { digest: loaded.digest(), sections: loaded.section_names().to_vec() }
    }
}

impl RunningSettings {
    /// Reads `KEY=VALUE` words, and passes over those that a later release may add.
    fn parse(details: &str) -> Option<Self> {
        let value = |key| details.split(' ').find_map(|word| word.strip_prefix(key));
        let sections = value("sections=")?.split(',').map(str::to_owned).collect();
        Some(Self { digest: Digest::parse(value("settings=")?)?, sections })
    }
}

/// `lacking` are the optional rights that the endpoint does not have.
pub(super) fn passed(
    endpoint: &str,
    settings: Option<RunningSettings>,
    lacking: &[String],
) -> String {
    let mut text = format!("{PASSED}{endpoint}");
    if let Some(RunningSettings { digest, sections }) = settings {
        text += &format!(" settings={digest} sections={}", sections.join(","));
    }
    if !lacking.is_empty() {
        text += &format!(" {LACKS}{}", lacking.join(", ").replace(' ', "+"));
    }
    text
}

/// The optional rights, in words, that the endpoint of a passed probe does not have.
pub fn lacking_rights(refusal: &str) -> Option<String> {
    let mut words = refusal.split_once(PASSED)?.1.split(' ');
    Some(words.find_map(|word| word.strip_prefix(LACKS))?.replace('+', " "))
}

pub(super) fn failed(fault: &Fault) -> String {
    format!("{FAILED}{fault}")
}

/// Reads the apiserver's refusal of a probe that was meant for `endpoint`. One of release
/// 0.1.0 passes without saying what it runs with.
pub fn outcome(refusal: &str, endpoint: &str) -> Result<Option<RunningSettings>, Fault> {
    if let Some((_, answer)) = refusal.split_once(PASSED) {
        let (answered, details) = answer.split_once(' ').unwrap_or((answer, ""));
        if answered != endpoint {
            return Err(Fault::OtherEndpoint(answered.into()));
        }
        return Ok(RunningSettings::parse(details));
    }
    let text = refusal.split_once(FAILED).map_or(refusal, |(_, text)| text);
    let (before, after) = MISSING_RIGHTS;
    Err(if let Some(rights) = text.strip_prefix(before).and_then(|it| it.strip_suffix(after)) {
        Fault::MissingRights(rights.to_owned())
    } else if let Some(cause) = text.strip_prefix(LOOKUP_FAILED) {
        Fault::LookupFailed(cause.to_owned())
    } else if text == OTHER_CLUSTER {
        Fault::OtherCluster
    } else if text.ends_with(callers::REFUSAL) {
        Fault::CallerRefused(text.to_owned())
    } else {
        Fault::NotReached(text.to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_is_read_back_whatever_its_cause_quotes() {
        for fault in [
            Fault::MissingRights("get namespaces, list pods in shop".to_owned()),
            Fault::LookupFailed("apply the output of `ravelin rbac`".to_owned()),
            Fault::LookupFailed(callers::REFUSAL.to_owned()),
            Fault::OtherCluster,
        ] {
            let refusal = format!("admission webhook \"a\" denied the request: {}", failed(&fault));
            assert_eq!(outcome(&refusal, "a"), Err(fault));
        }
    }

    #[test]
    fn a_pass_is_read_back_with_or_without_the_settings() {
        let sections = vec!["a".to_owned(), "b".to_owned()];
        for settings in [None, Some(RunningSettings { digest: Digest::of("a"), sections })] {
            let answer = passed("a", settings.clone(), &[]);
            assert_eq!(lacking_rights(&answer), None);
            let lacking = passed("a", settings.clone(), &["get a".into(), "get b in c".into()]);
            assert_eq!(lacking_rights(&lacking).unwrap(), "get a, get b in c");
            assert_eq!(outcome(&lacking, "a"), Ok(settings.clone()));
            assert_eq!(outcome(&answer, "a"), Ok(settings.clone()));
            assert_eq!(outcome(&format!("{answer} later=1"), "a"), Ok(settings));
            assert_eq!(outcome(&answer, "b"), Err(Fault::OtherEndpoint("a".to_owned())));
        }
    }

    #[test]
    fn a_host_that_sounds_like_a_fault_is_only_not_reached() {
        let refusal = "failed to call webhook: dial tcp: lookup failed.example: no such host";
        assert_eq!(outcome(refusal, "a"), Err(Fault::NotReached(refusal.to_owned())));
    }
}
