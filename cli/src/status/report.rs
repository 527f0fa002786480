//! What `status` found. These types are its JSON output, so a field may be added and never changed.

use registration::{RegisteredHook, Suspension};
use serde::Serialize;

/// The subject of a finding that is about no one endpoint or setting.
pub const WHOLE_CLUSTER: &str = "cluster";

pub const REGISTER: &str = "deploy the stack, or run `ravelin register` with its --config";

#[derive(Serialize)]
pub struct ClusterReport {
    /// `None` without a configuration.
    pub name: Option<String>,
    /// Whether no problem was found.
    ok: bool,
    /// Whether every check was made.
    complete: bool,
    pub endpoints: Vec<EndpointReport>,
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EndpointReport {
    pub name: String,
    pub address: String,
    pub hooks: Vec<RegisteredHook>,
    pub suspension: Option<Suspension>,
    pub probe: ProbeResult,
    pub probe_milliseconds: Option<u64>,
    pub settings: Comparison,
    /// For the text alone: it is what the file says, which need not be what runs.
    #[serde(skip)]
    pub is_configured_to_warn: bool,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ProbeResult {
    Passed,
    Failed,
    Skipped,
}

/// How the settings that an endpoint runs compare with the configuration's.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Comparison {
    Same,
    Different,
    Unknown,
}

#[derive(Serialize)]
pub struct Finding {
    pub level: Level,
    check: Check,
    /// An endpoint, a setting, or [`WHOLE_CLUSTER`].
    pub subject: String,
    pub message: String,
    pub remedy: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// The cluster is not guarded as it should be. Only this level makes the command fail.
    Problem,
    Warning,
    /// A check could not be made.
    Skipped,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    Connection,
    Probe,
    Settings,
    Registration,
    Suspension,
    LeftOverProbe,
    Exception,
    Certificate,
}

impl Check {
    pub fn finding(
        self,
        level: Level,
        subject: &str,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Finding {
        let (subject, message, remedy) = (subject.to_owned(), message.into(), remedy.into());
        Finding { level, check: self, subject, message, remedy }
    }
}

impl ClusterReport {
    pub fn new(
        name: Option<String>,
        endpoints: Vec<EndpointReport>,
        findings: Vec<Finding>,
    ) -> Self {
        let has_none = |level| findings.iter().all(|finding| finding.level != level);
        let (ok, complete) = (has_none(Level::Problem), has_none(Level::Skipped));
        Self { name, ok, complete, endpoints, findings }
    }

    pub fn unreachable(name: Option<String>, error: &anyhow::Error) -> Self {
        let finding = Check::Connection.finding(
            Level::Problem,
            WHOLE_CLUSTER,
            format!("nothing was checked: {error:#}"),
            "check its context, its apiserver, and your right to list webhook configurations",
        );
        Self { complete: false, ..Self::new(name, Vec::new(), vec![finding]) }
    }

    pub fn count(&self, level: Level) -> usize {
        self.findings.iter().filter(|finding| finding.level == level).count()
    }
}
