//! The verdict on one object.

use std::collections::BTreeSet;
use std::time::Instant;

use pod_security::pod::Pod;
use rayon::prelude::*;
use serde_json::{Value, json};
use shared::quote::Quoted;
use shared::view::StringMap;

use super::chain::{Admission, Chain, Creation};
use super::created::{self, Owner};
use super::fields;
use super::image_checks::ImageChecks;
use super::manifest::{Manifest, Workload};
use super::report::{Outcome, Problem, Severity};
use super::standards::Standards;
use super::store::Store;
use crate::pod_template::{ONLY_IN_PART, spell};

static UNLABELLED: StringMap = StringMap::new();

pub struct Checker {
    pub standards: Standards,
    pub images: Option<ImageChecks>,
    pub chain: Chain,
    pub store: Store,
}

impl Checker {
    /// The results in the order of the input, worked out on every core.
    pub fn check_all(
        &self,
        workloads: &[Workload],
        others: &[Manifest],
        problems: &mut Vec<Problem>,
    ) -> Vec<Outcome> {
        let runtime = tokio::runtime::Handle::current();
        let check = |workload| {
            let mut problems = Vec::new();
            (runtime.block_on(self.check(workload, &mut problems)), problems)
        };
        let of_others =
            others.par_iter().map(|it| (Some(runtime.block_on(self.check_other(it))), Vec::new()));
        // Rayon would run a short list on this thread, which may not block on its own runtime.
        let (results, found): (Vec<_>, Vec<_>) =
            rayon::scope(|_| workloads.par_iter().map(check).chain(of_others).unzip());
        problems.extend(found.into_iter().flatten());
        results.into_iter().flatten().collect()
    }

    /// `None` if there is no pod to judge, which `problems` then explains.
    async fn check(&self, workload: &Workload, problems: &mut Vec<Problem>) -> Option<Outcome> {
        let (Workload { manifest, template, .. }, started) = (workload, Instant::now());
        let mut admission = self.admit(workload, read_pod(workload, problems)?).await;

        let pods = (admission.object.take(), admission.unfixed.take());
        let findings = std::mem::take(&mut admission.findings);
        let path = workload.template.kind().is_none().then(|| spell(&template.spec));
        let rest = Outcome { is_workload: true, template: path, ..Outcome::default() };
        let mut outcome = outcome(manifest, admission, rest);
        let images = self.images.as_ref().filter(|_| outcome.allowed && !template.is_partial());
        let images = images.map(|it| (it, pods.0.clone()));
        if outcome.allowed {
            self.standards.judge(workload, pods, self.labels(&manifest.namespace), &mut outcome);
        }
        if template.is_partial() {
            outcome.not_judged.push(format!("pod-security: {ONLY_IN_PART}"));
        }
        outcome.add(findings);
        if let Some((images, pod)) = images {
            images.judge(workload, &pod, &mut outcome).await;
        }
        outcome.time = started.elapsed();
        Some(outcome)
    }

    /// Runs the chain on the workload, on what its controller makes of it, and on its pod.
    async fn admit(&self, workload: &Workload, pod: Value) -> Admission {
        let Workload { manifest, template, .. } = workload;
        let (creation, mut admission) = (self.creation(manifest), Admission::of(pod));
        if workload.is_first && !creation.is_pod() && self.has_rule_for(creation) {
            admission = self.chain.run(Admission::of(manifest.node.to_value()), creation).await;
            let pod = template.take_pod(&mut admission.object);
            admission.object = pod.map_or(Value::Null, |pod| as_new(pod, manifest));
        }
        if template.is_partial() {
            return admission;
        }
        let (api_version, kind, name) = (creation.api_version, creation.kind, &manifest.name);
        let mut owner = (!creation.is_pod()).then_some(Owner { api_version, kind, name });
        if let Some(made) = workload.template.kind().and_then(|kind| kind.intermediate()) {
            let (api_version, kind, resource) = (made.api_version, made.name, made.plural);
            let between = Creation { api_version, kind, resource, owner, ..creation };
            if self.has_rule_for(between) {
                let object = created::intermediate(manifest.node.to_value());
                let pod = std::mem::replace(&mut admission.object, object);
                self.chain.list_findings(&mut admission, between).await;
                admission.object = pod;
            }
            owner = Some(Owner { api_version, kind, name });
        }
        let as_pod =
            Creation { api_version: "v1", kind: "Pod", resource: "pods", owner, ..creation };
        self.chain.run(admission, as_pod).await
    }

    /// The endpoints' verdict on an object that holds no pod.
    async fn check_other(&self, manifest: &Manifest) -> Outcome {
        let (admission, started) = (Admission::of(manifest.node.to_value()), Instant::now());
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
        outcome.time = started.elapsed();
        outcome
    }

    fn has_rule_for(&self, creation: Creation) -> bool {
        !self.chain.is_empty() && self.chain.has_rule_for(&creation.request())
    }

    fn labels(&self, namespace: &str) -> &StringMap {
        self.store.labels(namespace).unwrap_or(&UNLABELLED)
    }

    /// What the configuration's author should know about its effect on these workloads.
    pub fn warnings(&self, workloads: &[Workload]) -> Vec<String> {
        let namespaces: BTreeSet<_> = workloads.iter().map(|it| &it.manifest.namespace).collect();
        let mut open = Vec::from_iter(&namespaces);
        open.retain(|name| !self.standards.sets_a_level(name, self.labels(name)));
        let mut warnings = Vec::from_iter(self.standards.settings.warnings());
        if open.len() < namespaces.len() {
            // Many charts name no namespace, and are then judged in the wrong one.
            open.retain(|name| {
                self.store.labels(name).is_none()
                    && !self.standards.settings.exempts_namespace(name)
            });
            warnings.extend(open.iter().map(|name| {
                format!(
                    "Pod Security allows everything in namespace {}, where no level is set; for \
                     objects that name no namespace, pass --namespace",
                    Quoted(name)
                )
            }));
        } else if !(open.is_empty() || self.chain.can_refuse() || self.images.is_some()) {
            let warning = "this configuration allows everything in the input: no default, floor \
                           or namespace label sets a level; set one, or pass --level";
            warnings.push(warning.to_owned());
        }
        warnings
    }

    fn creation<'a>(&'a self, manifest: &'a Manifest) -> Creation<'a> {
        let Manifest { api_version, kind, resource, namespace, .. } = manifest;
        let namespace_labels = self.labels(namespace);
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

    /// What the verdicts had to assume.
    pub fn notes(&self, workloads: &[Workload], results: &[Outcome]) -> Vec<String> {
        let by_namespace = workloads.iter().filter(|_| self.standards.fixed.is_none());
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
        unknown.map(note).chain(undefaulted).chain(self.chain.notes()).collect()
    }
}

fn read_pod(workload: &Workload, problems: &mut Vec<Problem>) -> Option<Value> {
    let Workload { manifest: manifest @ Manifest { file, node, .. }, template, .. } = workload;
    let Some(kind) = template.kind() else {
        let pod = template.copy_pod(node);
        if !template.is_partial() {
            let faults = fields::custom_faults(&pod["spec"], &template.spec);
            problems.extend(faults.iter().map(|fault| fault.locate(file, node)));
        }
        return Some(as_new(pod, manifest));
    };
    let mut object = node.to_value();
    let mut faults = fields::faults(&object, kind.template);
    let has_containers = |pod: &Value| pod["spec"]["containers"].get(0).is_some();
    let is_clean = faults.iter().all(|fault| fault.severity == Severity::Warning);
    let pod = template.take_pod(&mut object).filter(has_containers);
    // A wrong type has been reported above, and may leave too little to judge.
    let pod = pod.map(|pod| as_new(pod, manifest));
    let pod = pod.filter(|pod| is_clean || Pod::deserialize(pod).is_ok());
    if pod.is_none() && is_clean {
        let path = [&template.spec[..], &["containers".to_owned()]].concat();
        let (severity, problem) = (Severity::Error, "is required".to_owned());
        faults.push(fields::Fault { path, severity, problem });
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
