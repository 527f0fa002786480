//! The mutating webhook: look up, build the whole pod, and only then write.

use std::collections::HashSet;

use futures_util::future::join;
use shared::cluster::ClusterError;
use shared::config::{ConfigError, Section};
use shared::description::Description;
use shared::patch::{Draft, WrongShape, check_mounts};
use shared::quote::Quoted;
use shared::{Context, Failure, Mutation, Request, Status, Verdict, Webhook};

use crate::api::{self, BINDING_LABEL, BINDINGS, CLAIMS, FLUENT_PVCS, NAME_LABEL};
use crate::api::{Binding, FluentPvc, Pod};
use crate::inject::{Invocation, inject};
use crate::name;
use crate::other_pods::{self, OtherPods};
use crate::provision::{ProvisionError, Provisioner};
use crate::settings::{SCHEMA, SECTION, Settings};

/// The `fluent-pvc-mutate` endpoint.
#[derive(Debug)]
pub struct Mutator {
    max_unbound: usize,
}

impl Webhook for Mutator {
    const NAME: &'static str = "fluent-pvc-mutate";
    const PATH: &'static str = "/pod/mutate";
    const SECTION: &'static str = SECTION;
    const SCHEMA: &'static str = SCHEMA;

    type Answer = Mutation;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        Ok(Some(Self { max_unbound: Settings::read(section)?.max_unbound() }))
    }

    fn for_cluster(&self, _: &str) -> Option<Self> {
        Some(Self { max_unbound: self.max_unbound })
    }

    fn describe(&self) -> Description {
        let mut hook = api::pod_hook("inject");
        // Reinvocation gives the mounts to containers that later mutators add.
        hook.reinvoke = true;
        // The timeout covers three writes in a row, and undoing one.
        hook.timeout_seconds = 10;
        Description::default()
            .hook(hook)
            .needs(&["get"], FLUENT_PVCS)
            // Setting blockOwnerDeletion needs this under OwnerReferencesPermissionEnforcement.
            .needs(&["update"], FLUENT_PVCS.sub("finalizers"))
            .needs(&["get", "create", "patch", "delete"], CLAIMS)
            .needs(&["get", "list", "create"], BINDINGS)
            .needs(&["patch"], BINDINGS.sub("status"))
            .with_optional_rights(other_pods::rights())
            .replaces("pod-mutation-webhook.fluent-pvc-operator.tech.zozo.com")
    }

    async fn review(&self, request: &Request, context: &Context<'_>) -> Result<Mutation, Failure> {
        if !request.creates_pod() {
            return Ok(Verdict::allow().into());
        }
        match self.mutate(request, context).await {
            Ok(mutation) => Ok(mutation),
            Err(NotAdmitted::Denied(status)) => Ok(Verdict::deny(status).into()),
            Err(NotAdmitted::Failed(error)) => Err(Failure::new(error.to_string())),
        }
    }
}

impl Mutator {
    async fn mutate(
        &self,
        request: &Request,
        context: &Context<'_>,
    ) -> Result<Mutation, NotAdmitted> {
        let mut draft = Draft::of(request).map_err(NotAdmitted::Denied)?;
        let pod: Pod = draft.view()?;
        if pod.spec.containers.is_empty() {
            return Err(forbid("pod has no containers".to_owned()));
        }
        let wanted = pod.label(NAME_LABEL);
        let wanted =
            wanted.ok_or_else(|| forbid(format!("pod does not have {NAME_LABEL} label.")))?;
        let (fluent_pvc, bindings) = look_up(context, &request.namespace, wanted).await?;
        check_usable(&fluent_pvc, &pod)?;

        let namespace = &request.namespace;
        let others = OtherPods { context, namespace, bindings: &bindings };
        let (name, invocation) = match earlier_claim(&pod, &fluent_pvc, &others, request).await {
            Some(name) => (name.to_owned(), Invocation::Repeated),
            None => (name::for_review(wanted, &request.uid), Invocation::First),
        };
        inject(&mut draft.object, &fluent_pvc.spec, &name, invocation)?;
        check_mounts(&draft.object)
            .map_err(|clash| forbid(format!("with FluentPVC {}, {clash}", Quoted(wanted))))?;

        let mut verdict = Verdict::allow();
        if invocation == Invocation::First {
            self.check_cap(namespace, &bindings, &name)?;
            if !request.dry_run {
                let (fluent_pvc, pod_name) = (&fluent_pvc, pod.metadata.name.as_str());
                let pod_name =
                    if others.leave_name_free(pod_name, &name).await { pod_name } else { "" };
                let provisioner =
                    Provisioner { context, fluent_pvc, namespace, name: &name, pod_name };
                if let Some(warning) = provisioner.provision().await? {
                    verdict = verdict.warn(warning.to_string());
                }
                verdict.note = Some(format!("provisioned {name}"));
            }
        }
        Ok(draft.finish(verdict))
    }

    /// A review that is delivered again adds nothing, so its own binding does not count. Nor does
    /// one that has been deleted, which the operator keeps until its hour is over, or one that it
    /// keeps for as long as a later pod has the name that it waits for.
    fn check_cap(
        &self,
        namespace: &str,
        bindings: &[Binding],
        own: &str,
    ) -> Result<(), NotAdmitted> {
        let bound = bindings.iter().filter(|binding| !binding.is_unbound());
        let taken: HashSet<_> = bound.map(|binding| &binding.spec.pod.name).collect();
        let is_stalled =
            |it: &Binding| !it.spec.pod.name.is_empty() && taken.contains(&it.spec.pod.name);
        let others = bindings.iter().filter(|it| it.metadata.name != own && !is_stalled(it));
        let unbound = others.filter(|it| it.is_unbound() && !it.metadata.is_terminating()).count();
        if unbound < self.max_unbound {
            return Ok(());
        }
        Err(forbid(format!(
            "namespace {} has {unbound} FluentPVCBindings without a pod, and \
             fluentPVC.maxUnboundBindings is {}: check that fluent-pvc-operator is running, and \
             whether pods are refused after injection",
            Quoted(namespace),
            self.max_unbound,
        )))
    }
}

async fn look_up(
    context: &Context<'_>,
    namespace: &str,
    name: &str,
) -> Result<(FluentPvc, Vec<Binding>), NotAdmitted> {
    let (fluent_pvc, bindings) =
        join(context.get(FLUENT_PVCS, None, name), context.list(BINDINGS, Some(namespace), None))
            .await;
    let fluent_pvc = fluent_pvc.map_err(|source: ClusterError| {
        let is_missing = source.is_not_found();
        let error = MutatorError::GetFluentPvc { name: name.to_owned(), source };
        // The answer is upstream's either way, but a mistyped label should raise no alarm.
        if is_missing {
            NotAdmitted::Denied(Status::internal_error(&error.to_string()))
        } else {
            NotAdmitted::Failed(error)
        }
    })?;
    let bindings = bindings.map_err(|source| {
        NotAdmitted::Failed(MutatorError::ListBindings { namespace: namespace.to_owned(), source })
    })?;
    Ok((fluent_pvc, bindings))
}

fn check_usable(fluent_pvc: &FluentPvc, pod: &Pod) -> Result<(), NotAdmitted> {
    let (name, sidecar) = (Quoted(&fluent_pvc.metadata.name), fluent_pvc.spec.sidecar_name());
    if fluent_pvc.metadata.is_terminating() {
        return Err(forbid(format!("FluentPVC {name} is being deleted")));
    }
    if pod.spec.init_containers.iter().any(|container| container.name == sidecar) {
        let sidecar = Quoted(sidecar);
        return Err(forbid(format!(
            "init container {sidecar} has the name of the sidecar of FluentPVC {name}"
        )));
    }
    Ok(())
}

/// The claim that an earlier invocation in this admission made. The label alone does not show that:
/// it also comes with a manifest copied from a running pod.
async fn earlier_claim<'a>(
    pod: &'a Pod,
    fluent_pvc: &FluentPvc,
    others: &OtherPods<'_>,
    request: &Request,
) -> Option<&'a str> {
    let name = pod.label(BINDING_LABEL).filter(|name| pod.claims(&fluent_pvc.spec, name))?;
    let is_fresh = |binding: &Binding| {
        binding.metadata.name == name
            && binding.check_usable(&fluent_pvc.metadata.name, &pod.metadata.name).is_ok()
            && binding.status.conditions.is_empty()
    };
    let is_ours = request.dry_run
        || (others.bindings.iter().any(is_fresh)
            && !others.use_binding(name, &pod.metadata.name).await);
    is_ours.then_some(name)
}

/// Why a pod is not admitted.
enum NotAdmitted {
    Denied(Status),
    Failed(MutatorError),
}

/// Why the mutator could not do its work, which is worth an alarm.
#[derive(Debug, thiserror::Error)]
enum MutatorError {
    #[error("cannot get FluentPVC {}: {source}", Quoted(.name))]
    GetFluentPvc { name: String, source: ClusterError },
    #[error("cannot list FluentPVCBindings in {}: {source}", Quoted(.namespace))]
    ListBindings { namespace: String, source: ClusterError },
    #[error(transparent)]
    Provision(ProvisionError),
}

fn forbid(message: String) -> NotAdmitted {
    NotAdmitted::Denied(Status::new(403, message))
}

impl From<WrongShape> for NotAdmitted {
    fn from(error: WrongShape) -> Self {
        Self::Denied(error.into())
    }
}

impl From<ProvisionError> for NotAdmitted {
    fn from(error: ProvisionError) -> Self {
        Self::Failed(MutatorError::Provision(error))
    }
}
