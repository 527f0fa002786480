//! Turns the facts about images into violations, with exceptions applied.

use shared::exception::ExceptionTracker;

use super::findings;
use super::look_up::Answer;
use super::plan::{Plan, excuses};
use crate::error::LookupError;
use crate::facts::Scans;
use crate::judgement::{Check, Judgement, Unjudged, Violation, list};
use crate::reference::Digest;
use crate::settings::{Action, Excused, Thresholds};
use crate::signature::{Found, Signer};

pub(super) struct Decider<'a, 's> {
    tracker: ExceptionTracker<'s, Excused>,
    judgement: Judgement<'a>,
}

impl<'a, 's> Decider<'a, 's> {
    pub(super) fn new(tracker: ExceptionTracker<'s, Excused>) -> Self {
        Self { tracker, judgement: Judgement::default() }
    }

    pub(super) fn refuse(&mut self, violation: Violation<'a>) {
        self.judgement.violations.push(violation);
    }

    pub(super) fn decide(&mut self, plan: &Plan<'a, '_>, answer: &Answer) {
        let Plan { subject, rule, question } = plan;
        // A lookup that was left out for an exception's sake counts as a use of that exception.
        for (is_due, is_asked, whole) in [
            (!rule.keys.is_empty(), question.asks_signature, Excused::Signature),
            (rule.findings.is_some(), question.asks_findings, Excused::AllFindings),
        ] {
            if is_due && !is_asked {
                excuses(&mut self.tracker, *subject, |it| *it == whole);
            }
        }
        self.digest(plan, answer);
        let Answer::Resolved { signer, scans, .. } = answer else { return };
        if let Some(found) = signer {
            self.signature(plan, found);
        }
        if let (Some(scans), Some(thresholds)) = (scans, &rule.findings) {
            self.findings(plan, scans, thresholds);
        }
    }

    /// The image's digest. If it needs one and has none, the reason is recorded.
    pub(super) fn digest<'d>(
        &mut self,
        plan: &Plan<'a, '_>,
        answer: &'d Answer,
    ) -> Option<&'d Digest> {
        let mut refuse = |check, problem: &str, remedy: &str| {
            self.refuse(Violation::new(plan.subject, check, problem, remedy));
        };
        match answer {
            Answer::Resolved { digest, .. } => return Some(digest),
            Answer::NotNeeded => {}
            Answer::NotPinned => refuse(
                Check::Image,
                "has no digest",
                "add @sha256:DIGEST, or register image-pin, which does that",
            ),
            Answer::UnknownTag => {
                refuse(Check::Tag, "is not in its registry", "correct the name or tag, or push it");
            }
            Answer::Schema1 => refuse(
                Check::Image,
                "has a manifest of the retired schema 1",
                "push it again with a current tool",
            ),
            Answer::Unresolved(error) => self.not_judged(plan, Check::Tag, Some(error)),
            Answer::Offline => {
                let question = &plan.question;
                let checks = [
                    (question.reference.digest.is_none(), Check::Tag),
                    (question.asks_signature, Check::Signature),
                    (question.asks_findings, Check::Findings),
                ];
                for (_, check) in checks.into_iter().filter(|(is_due, _)| *is_due) {
                    self.not_judged(plan, check, None);
                }
            }
        }
        None
    }

    fn signature(&mut self, plan: &Plan<'a, '_>, found: &Found) {
        match found {
            Ok(Some(Signer(key))) => self.judgement.signers.push((plan.subject, key.to_string())),
            // No exception is in force, but one that has expired gets its notice this way.
            Ok(None)
                if excuses(&mut self.tracker, plan.subject, |it| *it == Excused::Signature) => {}
            Ok(None) => {
                let mut keys: Vec<_> = plan.rule.keys.iter().map(|key| &key.name).collect();
                keys.dedup();
                let problem = format!("has no signature by {}", list(&keys, " or ", 5));
                let remedy = "sign its digest with `cosign sign --key`";
                self.refuse(Violation::new(plan.subject, Check::Signature, problem, remedy));
            }
            Err(error) => self.not_judged(plan, Check::Signature, Some(error)),
        }
    }

    fn findings(&mut self, plan: &Plan<'a, '_>, scans: &Scans, thresholds: &Thresholds) {
        let subject = plan.subject;
        match scans {
            Ok(Some(scans)) => {
                let is_excused =
                    |id: &str| excuses(&mut self.tracker, subject, |it| it.covers_finding(id));
                for (action, violation) in findings::judge(subject, scans, thresholds, is_excused) {
                    match action {
                        Action::Deny => self.judgement.violations.push(violation),
                        Action::Warn => self.judgement.warnings.push(violation),
                    }
                }
            }
            Ok(None) => {
                let (problem, remedy) =
                    ("is not in its registry", "correct the digest, or push it");
                self.refuse(Violation::new(subject, Check::Image, problem, remedy));
            }
            Err(error) => self.not_judged(plan, Check::Findings, Some(error)),
        }
    }

    fn not_judged(&mut self, plan: &Plan<'a, '_>, check: Check, error: Option<&LookupError>) {
        let host = &plan.question.reference.repository.host;
        let failure = error.map(|error| format!("registry {host}: {error}"));
        self.judgement.unjudged.push(Unjudged { subject: plan.subject, check, failure });
    }

    pub(super) fn finish(self) -> Judgement<'a> {
        let exceptions = self.tracker.used().iter().map(ToString::to_string).collect();
        Judgement { exceptions, notices: self.tracker.notices().collect(), ..self.judgement }
    }
}
