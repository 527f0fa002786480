//! What pods and workloads have in common: exemptions, and the three modes.

use std::fmt::{self, Display};
use std::time::SystemTime;

use shared::quote::Quoted;
use shared::{Context, Request, Status, Verdict};

use super::lookup;
use super::metrics::{self, Decision};
use super::request_kind::RequestKind;
use crate::checks::{self, Wordings};
use crate::evaluator::{Evaluator, Refusal};
use crate::labels::{Mode, Modes, NamespacePolicy};
use crate::pod::Pod;
use crate::policy::Policy;
use crate::settings::Settings;

pub(super) fn exempt_request(settings: &Settings, request: &Request) -> Option<Verdict> {
    if settings.exempts_namespace(&request.namespace) {
        Some(exempt(request, "namespace"))
    } else if settings.exemptions.usernames.contains(&request.user_info.username) {
        Some(exempt(request, "user"))
    } else {
        None
    }
}

/// The verdict, if it is the same in every namespace. `pod` is `None` if nothing is to be checked.
pub(super) fn without_lookup(
    settings: &Settings,
    request: &Request,
    pod: Option<&Pod>,
    context: &Context,
) -> Option<Verdict> {
    let passes = |pod| checks::passes_everywhere(pod, settings.newest);
    (lookup::may_skip(settings, context) && pod.is_none_or(passes)).then(|| {
        let is_exempt = pod.is_some_and(|pod| settings.exempts_pod(pod));
        let mut verdict =
            if is_exempt { exempt(request, "runtimeClass") } else { Verdict::allow() };
        verdict.note = Some("no lookup needed".to_owned());
        verdict
    })
}

pub(super) fn evaluate(
    settings: &Settings,
    request: &Request,
    pod: &Pod,
    namespace: &NamespacePolicy,
) -> Verdict {
    if settings.exempts_pod(pod) {
        return exempt(request, "runtimeClass");
    }
    let NamespacePolicy { modes: Modes { enforce, audit, warn }, errors } = namespace;
    let mut verdict = Verdict::allow();
    if !errors.is_empty() {
        verdict = verdict
            .annotate("error", format!("Failed to parse policy: {errors}"))
            .count(metrics::label_error(request));
    }
    let mut evaluator = settings.evaluator(&request.namespace, SystemTime::now());
    let mut below_floor = None;
    if RequestKind::of(request) == RequestKind::Pod {
        verdict = record_enforcement(settings, request, &mut evaluator, pod, *enforce, verdict);
    } else {
        below_floor = evaluator.below_floors(pod, Mode::Enforce);
    }
    if let Some(refusal) = evaluator.advice(pod, Mode::Audit, *audit) {
        verdict = verdict
            .annotate("audit-violations", would_violate(&refusal))
            .count(metrics::evaluation(request, Mode::Audit, refusal.policy, Decision::Deny));
    }
    if verdict.denial.is_none() {
        // A workload is warned of a floor as of an enforce label, but of no policy twice.
        let warned = evaluator.warning(pod, *warn);
        let policy = warned.as_ref().map(|it| it.policy);
        for refusal in warned.into_iter().chain(below_floor.filter(|it| Some(it.policy) != policy))
        {
            let sample = metrics::evaluation(request, Mode::Warn, refusal.policy, Decision::Deny);
            verdict = verdict.warn(would_violate(&refusal)).count(sample);
        }
    }
    evaluator.notices().fold(verdict.excused_by(evaluator.used()), Verdict::warn)
}

fn record_enforcement(
    settings: &Settings,
    request: &Request,
    evaluator: &mut Evaluator,
    pod: &Pod,
    mut policy: Policy,
    mut verdict: Verdict,
) -> Verdict {
    if let Some(refusal) = evaluator.enforce(pod, policy) {
        policy = refusal.policy;
        let name = &request.name;
        let subject =
            if name.is_empty() { "pods".to_owned() } else { format!("pods {}", Quoted(name)) };
        let wordings = Wordings::of(&refusal.violations);
        let violated = describe(&refusal, &wordings);
        let mut parts = vec![format!("{subject} is forbidden: violates {violated}")];
        // Not as warnings, which no one sees when a controller creates the pod.
        for near_miss in refusal.violations.iter().filter_map(|it| evaluator.near_miss(pod, it)) {
            if !parts.contains(&near_miss) {
                parts.push(near_miss);
            }
        }
        verdict.denial = Some(Status::new(403, parts.join("; ")).about("pods", name));
        verdict.note = Some(format!("violates {policy}: {}", wordings.reasons()));
    }
    let floors: Vec<_> =
        settings.floors(&request.namespace).map(|floor| floor.to_string()).collect();
    if !floors.is_empty() {
        verdict = verdict.annotate("enforce-floor", floors.join(", "));
    }
    enforced(request, policy, verdict)
}

pub(super) fn has_floor(settings: &Settings, request: &Request) -> bool {
    settings.strictest_floor(&request.namespace).is_some()
}

fn describe(Refusal { policy, is_floor, .. }: &Refusal, wordings: &Wordings) -> impl Display {
    let origin =
        if *is_floor { "; this is the namespace's floor, which no label lowers" } else { "" };
    fmt::from_fn(move |out| write!(out, "PodSecurity \"{policy}\": {wordings}{origin}"))
}

fn would_violate(refusal: &Refusal) -> String {
    format!("would violate {}", describe(refusal, &Wordings::of(&refusal.violations)))
}

fn exempt(request: &Request, by: &str) -> Verdict {
    Verdict::allow().annotate("exempt", by).count(metrics::exemption(request))
}

/// Records that `policy` was enforced, with the outcome that `verdict` holds.
pub(super) fn enforced(request: &Request, policy: Policy, verdict: Verdict) -> Verdict {
    let decision = if verdict.denial.is_none() { Decision::Allow } else { Decision::Deny };
    let sample = metrics::evaluation(request, Mode::Enforce, policy, decision);
    verdict.annotate("enforce-policy", policy.to_string()).count(sample)
}
