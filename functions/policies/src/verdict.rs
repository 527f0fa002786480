//! Applies the bindings' actions and the exceptions to what the policies found.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::StatusCause;
use serde::Serialize;
use shared::exception::ExceptionTracker;
use shared::names::audit_key;
use shared::{Failure, Finding, Request, Status, Verdict};

use crate::binding::{Action, Binding};
use crate::evaluation::PolicyFailure;
use crate::exceptions::Excused;
use crate::review::BindingResult;

/// An apiserver's key, with a dot for its slash, which a webhook's key cannot hold.
const AUDIT_KEY: &str = "validation.policy.admission.k8s.io.validation_failure";
const MAX_AUDITED: usize = 50;

pub(crate) struct VerdictBuilder<'a> {
    request: &'a Request,
    /// Whether a command asks, which wants every failure and shows them itself.
    is_for_report: bool,
    exceptions: ExceptionTracker<'a, Excused>,
    verdict: Verdict,
    audited: Vec<Audited<'a>>,
    /// The distinct values of each audit annotation.
    annotations: BTreeMap<String, Vec<String>>,
    /// Each failure for the log, without its message, which may quote the object.
    logged: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Audited<'a> {
    message: String,
    policy: &'a str,
    binding: &'a str,
    expression_index: usize,
    validation_actions: &'a [Action],
}

impl<'a> VerdictBuilder<'a> {
    pub(crate) fn new(
        request: &'a Request,
        is_for_report: bool,
        exceptions: ExceptionTracker<'a, Excused>,
    ) -> Self {
        Self {
            request,
            is_for_report,
            exceptions,
            verdict: Verdict::allow(),
            audited: Vec::new(),
            annotations: BTreeMap::new(),
            logged: Vec::new(),
        }
    }

    pub(crate) fn add(&mut self, binding: &'a Binding, result: BindingResult) {
        let policy = &binding.policy.name;
        let has_failures = result.evaluations.iter().any(|it| !it.failures.is_empty());
        let is_excused = (has_failures || result.not_judged.is_some()) && {
            let candidates = self.exceptions.candidates(|it| it.covers(policy, self.request));
            candidates.is_some_and(|candidates| self.exceptions.excuses(&candidates, []))
        };
        for evaluated in result.evaluations {
            for (key, value) in evaluated.annotations {
                let values = self.annotations.entry(format!("{policy}.{key}")).or_default();
                if !values.contains(&value) {
                    values.push(value);
                }
            }
            for failure in evaluated.failures.iter().filter(|_| !is_excused) {
                self.add_failure(binding, failure);
            }
        }
        if let Some(why) = result.not_judged.filter(|_| !is_excused) {
            self.verdict.findings_mut().push(Finding::NotJudged { rule: policy.clone(), why });
        }
    }

    fn add_failure(&mut self, binding: &'a Binding, failure: &PolicyFailure) {
        let (policy, name, message) = (&binding.policy.name, &binding.name, &failure.message);
        let subject = format!("ValidatingAdmissionPolicy '{policy}' with binding '{name}'");
        let actions = if failure.always_denies { &[Action::Deny] } else { &binding.actions[..] };
        self.logged.push(format!("{policy}/{name}[{}] {actions:?}", failure.index));
        for action in actions {
            match action {
                Action::Deny if self.is_for_report => {
                    self.verdict.findings_mut().push(Finding::Refusal {
                        rule: policy.clone(),
                        message: message.clone(),
                        remedy: format!(
                            "change the object, or add an exception for policy {policy}"
                        ),
                    });
                }
                Action::Deny if self.verdict.denial.is_none() => {
                    let cause = format!("{subject} denied request: {message}");
                    self.verdict.denial = Some(denial(self.request, failure.code, cause));
                }
                Action::Warn => self.warn(format!("Validation failed for {subject}: {message}")),
                Action::Audit if self.is_for_report && actions.len() == 1 => {
                    self.warn(format!(
                        "Validation failed for {subject}, which only audits: {message}"
                    ));
                }
                Action::Audit if self.audited.len() < MAX_AUDITED => self.audited.push(Audited {
                    message: message.clone(),
                    policy,
                    binding: name,
                    expression_index: failure.index,
                    validation_actions: actions,
                }),
                Action::Deny | Action::Audit => {}
            }
        }
    }

    /// An apiserver drops a warning that repeats, or that holds a line break. A report shows that one.
    fn warn(&mut self, warning: String) {
        let is_shown = self.is_for_report || !warning.contains(char::is_control);
        if is_shown && !self.verdict.warnings.contains(&warning) {
            self.verdict.warnings.push(warning);
        }
    }

    /// Records a failure of Ravelin's own that refuses nothing.
    pub(crate) fn set_failure(&mut self, failure: Failure) {
        self.verdict.failure = Some(failure);
    }

    pub(crate) fn finish(self) -> Verdict {
        let mut verdict = self.exceptions.notices().fold(self.verdict, Verdict::warn);
        for (key, values) in self.annotations {
            verdict = verdict.annotate(&audit_key(key), values.join(", "));
        }
        if !self.audited.is_empty() {
            let audited = serde_json::to_string(&self.audited).expect("it is strings and numbers");
            verdict = verdict.annotate(AUDIT_KEY, audited);
        }
        verdict.note = (!self.logged.is_empty()).then(|| self.logged.join(", "));
        verdict.excused_by(self.exceptions.used())
    }
}

fn denial(request: &Request, code: u16, cause: String) -> Status {
    let mut status = Status::forbidden(request, code, &cause);
    let cause = StatusCause { message: Some(cause), ..StatusCause::default() };
    status.details_mut().get_or_insert_default().causes = Some(vec![cause]);
    status
}
