//! The verdict on one object.

use std::collections::BTreeSet;
use std::time::SystemTime;

use pod_security::checks::{self, Finding, Subject};
use pod_security::pod::Pod;
use pod_security::policy::{Policy, Version};
use pod_security::{OverruledExceptions, Refusal, Settings};
use serde_json::{Value, json};
use shared::quote::Quoted;
use shared::view::StringMap;
use shared::yaml::Node;

use super::chain::{Admission, Chain, Creation};
use super::created::{self, Owner};
use super::fields;
use super::image_checks::ImageChecks;
use super::inputs::{Manifest, Workload};
use super::report::{Outcome, Problem, Severity, Violation};
use super::store::Store;
use crate::new_pod::NewPod;

pub struct Checker {
    pub settings: Settings,
    pub images: Option<ImageChecks>,
    pub chain: Chain,
    pub store: Store,
    /// The one policy for every workload, or `None` to go by its namespace.
    pub fixed: Option<Policy>,
    /// Replaces the version that a namespace enforces.
    pub version: Option<Version>,
    pub now: SystemTime,
}

impl Checker {
    /// `None` if there is no pod to judge, which `problems` then explains.
    pub async fn check(&self, workload: &Workload, problems: &mut Vec<Problem>) -> Option<Outcome> {
        let (manifest, pod) = (&workload.manifest, read_pod(workload, problems)?);
        let creation = self.creation(manifest);
        let mut admission = Admission::of(pod);
        if !creation.is_pod() && self.chain.has_rule_for(&creation.request()) {
            admission = self.chain.run(Admission::of(manifest.node.to_value()), creation).await;
            let pod = crate::workload::pod(workload.kind, admission.object.take());
            admission.object = pod.map_or(Value::Null, |pod| as_new(pod, manifest));
        }
        let mut owner =
            (!creation.is_pod()).then_some(Owner { kind: workload.kind, name: &manifest.name });
        if let Some(kind) = workload.kind.intermediate() {
            let between = Creation {
                api_version: kind.api_version,
                kind: kind.name,
                resource: kind.plural,
                owner,
                ..creation
            };
            if self.chain.has_rule_for(&between.request()) {
                let pod = std::mem::replace(
                    &mut admission.object,
                    created::intermediate(manifest.node.to_value()),
                );
                self.chain.list_findings(&mut admission, between).await;
                admission.object = pod;
            }
            owner = Some(Owner { kind, name: &manifest.name });
        }
        let as_pod =
            Creation { api_version: "v1", kind: "Pod", resource: "pods", owner, ..creation };
        let mut admission = self.chain.run(admission, as_pod).await;

        let (pod, findings) = (admission.object.take(), std::mem::take(&mut admission.findings));
        let mut outcome =
            outcome(manifest, admission, Outcome { is_workload: true, ..Outcome::default() });
        let images = self.images.as_ref().filter(|_| outcome.allowed).map(|it| (it, pod.clone()));
        if outcome.allowed {
            match NewPod::read(&self.settings, &manifest.namespace, pod) {
                Ok(pod) => self.judge(workload, &pod, creation.namespace_labels, &mut outcome),
                Err(error) => {
                    outcome.refuse_by("pod-security", format!("bad pod: {error}"));
                    outcome.allowed = self.only_warns();
                }
            }
        }
        outcome.add(findings);
        if let Some((images, pod)) = images {
            images.judge(workload, &pod, &mut outcome).await;
        }
        Some(outcome)
    }

    /// The endpoints' verdict on an object that holds no pod.
    pub async fn check_other(&self, manifest: &Manifest) -> Outcome {
        let admission = Admission::of(manifest.node.to_value());
        let mut admission = self.chain.run(admission, self.creation(manifest)).await;
        let mut findings = std::mem::take(&mut admission.findings);
        if manifest.may_be_cluster_scoped {
            let mut other = Admission::of(manifest.node.to_value());
            self.chain
                .list_findings(&mut other, Creation { namespace: "", ..self.creation(manifest) })
                .await;
            let only_there =
                other.findings.refusals.iter().filter(|it| !findings.refusals.contains(it));
            let why = "it would refuse this if the kind is cluster-scoped; name a namespace, or add the CRD to the inputs";
            let not_judged: Vec<_> =
                only_there.map(|it| format!("{}: {why}", it.check())).collect();
            findings.not_judged.extend(not_judged);
        }
        let mut outcome = outcome(manifest, admission, Outcome::default());
        outcome.add(findings);
        if manifest.kind == "Namespace" {
            outcome.namespace.clear();
        }
        outcome
    }

    fn creation<'a>(&'a self, manifest: &'a Manifest) -> Creation<'a> {
        static UNLABELLED: StringMap = StringMap::new();
        let Manifest { api_version, kind, resource, namespace, .. } = manifest;
        let namespace_labels = self.store.labels(namespace).unwrap_or(&UNLABELLED);
        Creation {
            api_version,
            kind,
            resource,
            namespace,
            namespace_labels,
            store: &self.store,
            owner: None,
        }
    }

    /// `--level` asks for a verdict at that level, whatever the configuration would let pass.
    fn only_warns(&self) -> bool {
        self.settings.only_warns() && self.fixed.is_none()
    }

    fn judge(&self, workload: &Workload, new: &NewPod, labels: &StringMap, outcome: &mut Outcome) {
        let pod = new.when_enforcing();
        let (settings, namespace) = (&self.settings, workload.manifest.namespace.as_str());
        let mut evaluator = settings.evaluator(namespace, self.now);
        let modes = settings.modes(labels);
        let enforce =
            Policy { version: self.version.unwrap_or(modes.enforce.version), ..modes.enforce };
        let is_exempt = settings.exempts_namespace(namespace) || settings.exempts_pod(pod);
        let mut refusal = match self.fixed {
            _ if is_exempt => None,
            Some(policy) => evaluator.refusal(pod, policy),
            None => evaluator.enforce(pod, enforce),
        };
        outcome.allowed = refusal.is_none() || self.only_warns();

        if let Some(builtin) = settings.builtin_refusal(labels, &new.submitted) {
            let is_unrefused = outcome.allowed && self.fixed.is_none();
            let overruled = settings.overruled_exceptions(namespace, labels, self.now);
            if let Some(OverruledExceptions { problem, remedy, .. }) =
                overruled.filter(|_| !evaluator.used().is_empty())
            {
                outcome.warnings.push(format!("{problem}; {remedy}"));
                if is_unrefused {
                    (outcome.allowed, refusal) = (false, Some(builtin));
                }
            } else if is_unrefused {
                // Whether the plugin has the same exemptions cannot be told from here.
                outcome.warnings.push(format!(
                    "the namespace's enforce label makes the built-in plugin refuse this at \"{}\", \
                     unless that is off or exempts it too",
                    builtin.policy,
                ));
            }
        }

        if let Some(Refusal { policy, is_floor, violations, .. }) = &refusal {
            outcome.policy = Some(policy.to_string());
            outcome.floor = *is_floor;
            let describe = |it| describe(it, evaluator.near_miss(pod, it), workload);
            outcome.violations = violations.iter().map(describe).collect();
        } else if !is_exempt
            && self.fixed.is_none()
            && let Some(warned) = evaluator.warning(pod, modes.warn)
        {
            let reasons: Vec<_> = warned.violations.iter().map(|it| it.wording().reason).collect();
            outcome.warnings.push(format!(
                "would violate \"{}\": {}",
                warned.policy,
                reasons.join(", ")
            ));
        }
        outcome.exceptions = evaluator.used().iter().map(ToString::to_string).collect();
        outcome.warnings.extend(evaluator.notices());
    }

    /// What the verdicts had to assume.
    pub fn notes(&self, workloads: &[Workload], results: &[Outcome]) -> Vec<String> {
        let by_namespace = workloads.iter().filter(|_| self.fixed.is_none());
        let namespaces: BTreeSet<_> =
            by_namespace.map(|workload| &workload.manifest.namespace).collect();
        let unknown = namespaces.into_iter().filter(|name| self.store.labels(name).is_none());
        let note = |name: &String| {
            format!("Namespace {} is not among the inputs, and counts as unlabelled", Quoted(name))
        };
        let undefaulted: BTreeSet<_> =
            results.iter().filter(|it| it.is_undefaulted).map(|it| &it.kind).collect();
        let undefaulted = undefaulted.into_iter().map(|kind| {
            format!(
                "{kind} is judged as it is written, without the defaults that a cluster would add"
            )
        });
        let of_settings = self.settings.warnings().map(|it| format!("pod-security: {it}"));
        unknown.map(note).chain(undefaulted).chain(of_settings).chain(self.chain.notes()).collect()
    }
}

fn read_pod(workload: &Workload, problems: &mut Vec<Problem>) -> Option<Value> {
    let Workload { kind, manifest: manifest @ Manifest { file, node, .. } } = workload;
    let object = node.to_value();
    let mut faults = fields::faults(&object, kind.template);
    let has_containers = |pod: &Value| pod["spec"]["containers"].get(0).is_some();
    let is_clean = faults.iter().all(|fault| fault.severity == Severity::Warning);
    let pod =
        crate::workload::pod(kind, object).filter(has_containers).map(|pod| as_new(pod, manifest));
    // A wrong type has been reported above, and may leave too little to judge.
    let pod = pod.filter(|pod| is_clean || Pod::deserialize(pod).is_ok());
    if pod.is_none() && is_clean {
        let path = kind.template.iter().chain(&["spec", "containers"]).map(|&key| key.to_owned());
        let (severity, problem) = (Severity::Error, "is required".to_owned());
        faults.push(fields::Fault { path: path.collect(), severity, problem });
    }
    problems.extend(faults.iter().map(|fault| fault.locate(file, node)));
    pod
}

/// The apiserver sets these fields, so a mistake in them must not keep the pod from being judged.
fn as_new(mut pod: Value, manifest: &Manifest) -> Value {
    if let Some(metadata) = pod["metadata"].as_object_mut() {
        metadata.retain(|key, _| key != "resourceVersion" && key != "deletionTimestamp");
    }
    pod["metadata"]["namespace"] = json!(manifest.namespace);
    pod
}

/// What the chain's endpoints said, laid over `rest`.
fn outcome(manifest: &Manifest, admission: Admission, rest: Outcome) -> Outcome {
    let mut outcome = Outcome {
        file: manifest.file.to_string(),
        line: manifest.node.line(),
        kind: manifest.kind.clone(),
        namespace: manifest.namespace.clone(),
        name: manifest.name.clone(),
        allowed: true,
        is_undefaulted: admission.is_undefaulted,
        warnings: admission.warnings,
        not_run: admission.not_run.iter().map(|(name, why)| format!("{name}: {why}")).collect(),
        ..rest
    };
    if let Some((endpoint, message)) = admission.denial {
        outcome.refuse_by(endpoint, message);
    }
    outcome
}

fn describe(
    violation: &checks::Violation,
    near_miss: Option<String>,
    workload: &Workload,
) -> Violation {
    let template = workload.manifest.node.nearest(workload.kind.template);
    let lines: Vec<_> = violation.findings.iter().map(|it| line_of(it, template)).collect();
    let mut remedy = violation.remedy();
    if lines.contains(&None) {
        remedy += " (for what was injected, in the injector's settings or by an exception)";
    }
    remedy.extend(near_miss.map(|it| format!("; {it}")));
    let wording = violation.wording();
    Violation {
        check: violation.control().into(),
        reason: wording.reason.into(),
        detail: wording.detail,
        line: lines.into_iter().flatten().next().unwrap_or(workload.manifest.node.line()),
        remedy,
    }
}

/// The line of the field, or of what should hold it. `None` for what a webhook added.
fn line_of(finding: &Finding, template: &Node) -> Option<usize> {
    let spec = template.get("spec")?;
    let named = |lists: &[&str], name: &str| {
        let mut items = lists.iter().filter_map(|list| spec.get(list)).flat_map(Node::items);
        items.find(|item| item.get("name").and_then(Node::as_str).unwrap_or_default() == name)
    };
    let subject = match finding.subject {
        Subject::Pod => spec,
        Subject::Container(container) => {
            named(&["initContainers", "containers", "ephemeralContainers"], &container.name)?
        }
        Subject::Volume(volume) => named(&["volumes"], &volume.name)?,
        Subject::Annotation(key) => template.nearest(["metadata", "annotations", key]),
    };
    Some(subject.nearest(finding.field.split('.')).line())
}
