//! What `check` found.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use crate::check::files::STDIN;
use crate::check::helm_sources::HelmSources;
use crate::findings::Findings;
use crate::output::count;

#[derive(Serialize)]
pub struct Report {
    #[serde(serialize_with = "with_verdicts")]
    pub results: Vec<Outcome>,
    pub problems: Vec<Problem>,
    pub notes: Vec<String>,
    pub skipped: BTreeMap<String, usize>,
    #[serde(skip)]
    pub helm_sources: HelmSources,
    /// The least that counts as a failure.
    #[serde(skip)]
    pub fail_on: FailureLevel,
}

/// What can be wrong with an object, the worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum FailureLevel {
    /// A cluster would refuse an object
    Refusal,
    /// Only warnOnly lets an object in
    WouldBeRefusal,
    /// A check could not be made offline
    NotJudged,
    /// There is any warning, about an object or about the input
    Warning,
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
    /// Where a custom resource holds the pod's spec.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<String>,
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
    /// Whether it would be refused without those.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub needs_exception: bool,
    /// Whether it would be refused without `pod-security-fix`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub needs_fix: bool,
    /// Whether an exemption keeps Pod Security from judging it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub exempt: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warned: Option<Warned>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_run: Vec<String>,
    /// The rules that could not be applied offline, each with why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_judged: Vec<String>,
    #[serde(skip)]
    pub is_undefaulted: bool,
    #[serde(skip)]
    pub time: Duration,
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
    /// Whether the check is one of the Pod Security Standards.
    #[serde(skip)]
    pub is_of_standards: bool,
}

/// What a pod that is allowed violates at its namespace's `warn` level.
#[derive(Serialize)]
pub struct Warned {
    pub policy: String,
    pub violations: Vec<Violation>,
}

impl Warned {
    /// The line that stands for it among the warnings.
    pub fn summary(&self) -> String {
        let reasons: Vec<_> = self.violations.iter().map(|it| &*it.reason).collect();
        format!("would violate \"{}\": {}", self.policy, reasons.join(", "))
    }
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
    /// For how many results this is the worst.
    pub fn count(&self, failure_level: FailureLevel) -> usize {
        self.results.iter().filter(|outcome| outcome.failure_level() == Some(failure_level)).count()
    }

    pub(super) fn fails(&self, outcome: &Outcome) -> bool {
        outcome.failure_level().is_some_and(|failure_level| failure_level <= self.fail_on)
    }

    /// The errors in the input, and its warnings if those count as failures.
    pub fn failing_problems(&self) -> impl Iterator<Item = &Problem> {
        let fails =
            |it: &&Problem| it.severity == Severity::Error || self.fail_on == FailureLevel::Warning;
        self.problems.iter().filter(fails)
    }

    /// The chart's file from which a line of standard input was rendered.
    pub(super) fn source(&self, file: &str, line: usize) -> Option<&str> {
        self.helm_sources.at(line).filter(|_| file == STDIN)
    }

    /// Names the objects that nothing judged.
    pub(super) fn skipped_summary(&self) -> Option<String> {
        let kinds: Vec<_> = self.skipped.iter().map(|(kind, n)| format!("{n} {kind}")).collect();
        let others = count(self.skipped.values().sum(), "other object");
        (!kinds.is_empty()).then(|| format!("{others} skipped ({})", kinds.join(", ")))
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
            is_of_standards: false,
        });
    }

    /// Adds what the endpoints that list their findings have said.
    pub fn add(&mut self, findings: Findings) {
        for refusal in findings.refusals {
            self.allowed &= refusal.only_warns;
            self.violations.push(Violation {
                check: refusal.check().into(),
                reason: refusal.rule.into(),
                detail: refusal.message,
                line: self.line,
                remedy: refusal.remedy,
                is_of_standards: false,
            });
        }
        self.not_judged.extend(findings.not_judged);
        self.needs_exception |= !findings.exceptions.is_empty();
        self.warnings.extend(findings.warnings);
        self.exceptions.extend(findings.exceptions);
    }

    /// The worst that is wrong with it.
    pub(super) fn failure_level(&self) -> Option<FailureLevel> {
        let all = [
            (FailureLevel::Refusal, !self.allowed),
            (FailureLevel::WouldBeRefusal, !self.violations.is_empty()),
            (FailureLevel::NotJudged, !self.not_judged.is_empty() || !self.not_run.is_empty()),
            (FailureLevel::Warning, !self.warnings.is_empty()),
        ];
        all.into_iter().find_map(|(failure_level, holds)| holds.then_some(failure_level))
    }

    /// Why an object without violations passes, where that is not its own merit. Each comes with
    /// its rule in SARIF.
    pub(super) fn excuses(&self) -> Vec<(&'static str, String)> {
        let mut excuses = Vec::new();
        if self.violations.is_empty() {
            let exceptions = self.exceptions.iter().filter(|_| self.needs_exception);
            excuses.extend(exceptions.map(|it| ("exception", format!("passes only by {it}"))));
            excuses
                .extend(self.needs_fix.then(|| ("fix", "passes only by pod-security-fix".into())));
        }
        excuses.extend(self.exempt.then(|| ("exemption", "is exempt from Pod Security".into())));
        excuses
    }

    /// Whether nothing refuses it, and something could not be asked.
    pub(super) fn is_undecided(&self) -> bool {
        self.allowed && !self.not_judged.is_empty()
    }

    pub(super) fn title(&self) -> String {
        let separator = if self.namespace.is_empty() { "" } else { "/" };
        let template = self.template.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
        format!("{} {}{separator}{}{template}", self.kind, self.namespace, self.name)
    }

    pub(super) fn verdict(&self) -> String {
        let verb = if self.allowed { "would be refused without warnOnly" } else { "is refused" };
        let floor = if self.floor { "the floor " } else { "" };
        let has_others = self.violations.iter().any(|it| !it.is_of_standards);
        let others = if has_others { ", among others" } else { "" };
        self.policy
            .as_ref()
            .map_or(verb.to_owned(), |policy| format!("{verb} by {floor}{policy}{others}"))
    }

    /// Its warnings, and what was not run or judged.
    pub(super) fn cautions(&self) -> impl Iterator<Item = String> {
        self.warnings_and_not_run().chain(self.gaps())
    }

    pub(super) fn warnings_and_not_run(&self) -> impl Iterator<Item = String> {
        let not_run = self.not_run.iter().map(|what| format!("could not run {what}"));
        self.warnings.iter().cloned().chain(not_run)
    }

    pub(super) fn gaps(&self) -> impl Iterator<Item = String> {
        self.not_judged.iter().map(|what| format!("not judged by {what}"))
    }
}

impl Problem {
    pub(super) fn place(&self) -> String {
        self.line.map_or_else(|| self.file.clone(), |line| format!("{}:{line}", self.file))
    }
}
