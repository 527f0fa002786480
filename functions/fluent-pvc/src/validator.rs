//! The validating webhook: injection survived the mutators that came after it.

use futures_util::future::try_join;
use serde::de::DeserializeOwned;
use shared::cluster::{Resource, found};
use shared::config::{ConfigError, Section};
use shared::description::Description;
use shared::patch::Draft;
use shared::quote::Quoted;
use shared::{Context, Failure, Request, Status, Verdict, Webhook};

use crate::api::{self, BINDING_LABEL, BINDINGS, FLUENT_PVCS, NAME_LABEL};
use crate::api::{Binding, FluentPvc, Pod, Template, UnusableBinding};
use crate::settings::{Annotation, SCHEMA, SECTION, Settings};

/// The `fluent-pvc-validate` endpoint.
#[derive(Debug)]
pub struct Validator {
    required_annotation: Option<Annotation>,
}

impl Webhook for Validator {
    const NAME: &'static str = "fluent-pvc-validate";
    const PATH: &'static str = "/pod/validate";
    const SECTION: &'static str = SECTION;
    const SCHEMA: &'static str = SCHEMA;

    type Answer = Verdict;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        Ok(Some(Self { required_annotation: Settings::read(section)?.required_annotation }))
    }

    fn for_cluster(&self, _: &str) -> Option<Self> {
        Some(Self { required_annotation: self.required_annotation.clone() })
    }

    fn describe(&self) -> Description {
        Description::default()
            .hook(api::pod_hook("verify"))
            .needs(&["get"], FLUENT_PVCS)
            .needs(&["get"], BINDINGS)
            .replaces("pod-validation-webhook.fluent-pvc-operator.tech.zozo.com")
    }

    async fn review(&self, request: &Request, context: &Context<'_>) -> Result<Verdict, Failure> {
        if !request.creates_pod() {
            return Ok(Verdict::allow());
        }
        let pod = match read_pod(request) {
            Ok(pod) => pod,
            Err(status) => return Ok(Verdict::deny(status)),
        };
        if let Some(fault) = self.annotation_fault(&pod) {
            return Ok(Verdict::deny(Status::new(403, fault)));
        }
        let Some(wanted) = pod.label(NAME_LABEL) else { return Ok(Verdict::allow()) };

        let (fluent_pvc, binding_fault) = try_join(
            find::<FluentPvc>(context, FLUENT_PVCS, None, wanted),
            binding_fault(request, context, &pod, wanted),
        )
        .await?;
        let mut findings = Findings::default();
        if pod.label(BINDING_LABEL).is_none() {
            findings.faults.push(format!("label {BINDING_LABEL} is missing"));
        }
        match fluent_pvc {
            Some(fluent_pvc) => findings.compare(&pod, &fluent_pvc.spec),
            None => findings.faults.push("the FluentPVC does not exist".to_owned()),
        }
        findings.faults.extend(binding_fault);
        Ok(findings.verdict(wanted))
    }
}

impl Validator {
    fn annotation_fault(&self, pod: &Pod) -> Option<String> {
        let Annotation { key, value } = self.required_annotation.as_ref()?;
        match (pod.metadata.annotations.get(key), value) {
            (None, _) => Some(format!("missing annotation {key}")),
            (Some(actual), Some(value)) if actual != value => {
                Some(format!("annotation {key} did not have value {}", Quoted(value)))
            }
            _ => None,
        }
    }
}

#[derive(Default)]
struct Findings {
    faults: Vec<String>,
    warnings: Vec<String>,
}

impl Findings {
    fn compare(&mut self, pod: &Pod, template: &Template) {
        let (volume, sidecar) = (Quoted(&template.pvc_volume_name), template.sidecar_name());
        if let Some(claim) = pod.label(BINDING_LABEL).filter(|claim| !pod.claims(template, claim)) {
            self.faults.push(format!("volume {volume} does not claim {}", Quoted(claim)));
        }
        if !pod.spec.containers.iter().any(|container| container.name == sidecar) {
            self.faults.push(format!("sidecar {} is missing", Quoted(sidecar)));
        }
        for container in pod.spec.containers.iter().filter(|c| !c.mounts_claim(template)) {
            let (name, path) = (Quoted(&container.name), Quoted(&template.pvc_volume_mount_path));
            let list =
                if container.name == sidecar { &mut self.faults } else { &mut self.warnings };
            list.push(format!("container {name} does not mount volume {volume} at {path}"));
        }
    }

    fn verdict(self, fluent_pvc: &str) -> Verdict {
        let mut verdict = Verdict::allow();
        if !self.faults.is_empty() {
            let (name, faults) = (Quoted(fluent_pvc), self.faults.join("; "));
            let message = format!("pod is not injected as FluentPVC {name} requires: {faults}");
            verdict = Verdict::deny(Status::new(403, message));
        }
        verdict.warnings = self.warnings;
        verdict
    }
}

fn read_pod(request: &Request) -> Result<Pod, Status> {
    // A draft is slower, but it names the field at fault.
    request.read().or_else(|_| Ok(Draft::of(request)?.view()?))
}

async fn binding_fault(
    request: &Request,
    context: &Context<'_>,
    pod: &Pod,
    fluent_pvc: &str,
) -> Result<Option<String>, Failure> {
    // A dry run made no binding.
    let Some(name) = pod.label(BINDING_LABEL).filter(|_| !request.dry_run) else { return Ok(None) };
    let binding = find::<Binding>(context, BINDINGS, Some(&request.namespace), name).await?;
    let binding = binding.ok_or(UnusableBinding::Missing);
    let checked = binding.and_then(|it| it.check_usable(fluent_pvc, &pod.metadata.name));
    Ok(checked.err().map(|fault| format!("FluentPVCBinding {} {fault}", Quoted(name))))
}

async fn find<T: DeserializeOwned>(
    context: &Context<'_>,
    resource: Resource,
    namespace: Option<&str>,
    name: &str,
) -> Result<Option<T>, Failure> {
    found(context.get(resource, namespace, name).await)
        .map_err(|error| Failure::new(format!("cannot get {resource} {}: {error}", Quoted(name))))
}
