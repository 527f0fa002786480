//! What `check` found.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::findings::Findings;

#[derive(Serialize)]
pub struct Report {
    #[serde(serialize_with = "with_verdicts")]
    pub results: Vec<Outcome>,
    pub problems: Vec<Problem>,
    pub notes: Vec<String>,
    pub skipped: BTreeMap<String, usize>,
}

/// The verdict on one object.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub file: String,
    pub line: usize,
    pub kind: String,
    /// Any other object is judged only if an endpoint has a rule for it.
    #[serde(skip)]
    pub is_workload: bool,
    pub namespace: String,
    pub name: String,
    #[serde(skip)]
    pub allowed: bool,
    /// An allowed workload has some only under `warnOnly`.
    pub violations: Vec<Violation>,
    /// The policy that they violate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub floor: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exceptions: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_run: Vec<String>,
    /// The rules that could not be applied offline, each with why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_judged: Vec<String>,
    #[serde(skip)]
    pub is_undefaulted: bool,
    /// Whether some of the violations are not of `policy`.
    #[serde(skip)]
    pub has_other_violations: bool,
    /// Whether something is in `not_judged` although `--online` asked for it.
    #[serde(skip)]
    pub has_failed_lookup: bool,
}

#[derive(Serialize)]
pub struct Violation {
    pub check: Cow<'static, str>,
    pub reason: Cow<'static, str>,
    pub detail: String,
    pub line: usize,
    pub remedy: String,
}

/// Something wrong with the input itself.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    pub file: String,
    pub line: Option<usize>,
    pub severity: Severity,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// An object that was not judged in full has `allowed: null`, which no test takes for a pass.
fn with_verdicts<S: serde::Serializer>(results: &[Outcome], out: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct WithVerdict<'a> {
        allowed: Option<bool>,
        #[serde(flatten)]
        outcome: &'a Outcome,
    }
    out.collect_seq(results.iter().map(|outcome| WithVerdict {
        allowed: (!outcome.is_undecided()).then_some(outcome.allowed),
        outcome,
    }))
}

impl Report {
    pub fn refused(&self) -> usize {
        self.results.iter().filter(|outcome| !outcome.allowed).count()
    }

    /// What to call the results when they are counted.
    pub fn noun(&self) -> &'static str {
        if self.results.iter().all(|outcome| outcome.is_workload) { "workload" } else { "object" }
    }

    pub fn errors(&self) -> impl Iterator<Item = &Problem> {
        self.problems.iter().filter(|problem| problem.severity == Severity::Error)
    }
}

impl Outcome {
    /// Records that an endpoint refuses the object for a reason of its own.
    pub fn refuse_by(&mut self, endpoint: &'static str, message: String) {
        let noun = if self.is_workload { "workload" } else { &self.kind };
        self.allowed = false;
        self.violations.push(Violation {
            check: endpoint.into(),
            reason: endpoint.into(),
            detail: message,
            line: self.line,
            remedy: format!("change the {noun}, or the objects that {endpoint} reads"),
        });
    }

    /// Adds what the endpoints that list their findings have said.
    pub fn add(&mut self, findings: Findings) {
        for refusal in findings.refusals {
            self.allowed &= refusal.only_warns;
            self.has_other_violations = true;
            self.violations.push(Violation {
                check: refusal.check().into(),
                reason: refusal.rule.into(),
                detail: refusal.message,
                line: self.line,
                remedy: refusal.remedy,
            });
        }
        self.not_judged = findings.not_judged;
        self.warnings.extend(findings.warnings);
        self.exceptions.extend(findings.exceptions);
    }

    /// Whether nothing refuses it, and something could not be asked.
    pub(super) fn is_undecided(&self) -> bool {
        self.allowed && !self.not_judged.is_empty()
    }

    pub(super) fn title(&self) -> String {
        let separator = if self.namespace.is_empty() { "" } else { "/" };
        format!("{} {}{separator}{}", self.kind, self.namespace, self.name)
    }

    pub(super) fn verdict(&self) -> String {
        let verb = if self.allowed { "would be refused without warnOnly" } else { "is refused" };
        let floor = if self.floor { "the floor " } else { "" };
        let others = if self.has_other_violations { ", among others" } else { "" };
        self.policy
            .as_ref()
            .map_or(verb.to_owned(), |policy| format!("{verb} by {floor}{policy}{others}"))
    }

    /// Its warnings, and what was not run or judged.
    pub(super) fn cautions(&self) -> impl Iterator<Item = String> {
        let not_run = self.not_run.iter().map(|what| format!("could not run {what}"));
        let not_judged = self.not_judged.iter().map(|what| format!("not judged by {what}"));
        self.warnings.iter().cloned().chain(not_run).chain(not_judged)
    }
}

impl Problem {
    pub(super) fn place(&self) -> String {
        self.line.map_or_else(|| self.file.clone(), |line| format!("{}:{line}", self.file))
    }
}
