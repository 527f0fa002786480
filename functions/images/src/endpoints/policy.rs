//! The validating webhook, which judges repository, tag, signature and findings.

use std::sync::Arc;

use shared::config::{ConfigError, Section};
use shared::description::{AwsPermission, Description, Hook};
use shared::exception::Exception;
use shared::{Context, Failure, Request, Verdict, Webhook};
use tokio::time::Instant;

use super::permissions::{
    ECR_MANIFESTS, ECR_ROLES, ECR_SIGNATURES_AND_FINDINGS, ECR_TOKEN, INSPECTOR_FINDINGS, SECRETS,
};
use super::request::{PodChange, is_about_pod, template};
use super::{hooks, verdict};
use crate::checker::{Checker, Lookups};
use crate::settings;

/// The `image-policy` endpoint.
pub struct ImagePolicy {
    checker: Arc<Checker>,
}

impl Webhook for ImagePolicy {
    const NAME: &'static str = "image-policy";
    const PATH: &'static str = "/images/validate";
    const SECTION: &'static str = settings::SECTION;
    const SCHEMA: &'static str = settings::SCHEMA;
    const RUNS_OFFLINE: bool = false;
    const AWS_PERMISSIONS: &'static [AwsPermission] = &[
        SECRETS,
        ECR_TOKEN,
        ECR_MANIFESTS,
        ECR_ROLES,
        ECR_SIGNATURES_AND_FINDINGS,
        INSPECTOR_FINDINGS,
    ];

    type Answer = Verdict;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        Ok(Some(Self { checker: Checker::read(section)?.into() }))
    }

    /// Clusters with the same settings share their caches, which hold nothing of any cluster.
    fn for_cluster(&self, _: &str) -> Option<Self> {
        Some(Self { checker: Arc::clone(&self.checker) })
    }

    fn describe(&self) -> Description {
        let settings = &self.checker.settings;
        Description::default()
            .hook(hooks::for_pods(settings))
            .hook(hooks::for_workloads(settings))
            .warn_only(settings.warn_only)
            .with_exception_ends(settings.exceptions.iter().filter_map(Exception::end))
            .with_ca_bundles(settings.registries.values().filter_map(|it| it.ca_bundle.clone()))
    }

    fn prefilter(&self, hooks: &[Hook]) -> Option<Vec<Hook>> {
        Some(hooks::prefiltered(hooks))
    }

    async fn review(&self, request: &Request, context: &Context<'_>) -> Result<Verdict, Failure> {
        if !is_about_pod(request) {
            return Ok(self.warn_of_template(request).await);
        }
        let PodChange { new, old } = PodChange::read(request)?;
        let changed: Vec<_> = new.changed_images(&old).into_iter().map(|(new, _)| new).collect();
        let deadline = Instant::now() + context.time_left();
        // Under `warnOnly` nothing is pinned.
        let until =
            if self.checker.only_warns() { Lookups::TagsUntil } else { Lookups::DigestsUntil };
        Ok(verdict::of(&self.checker.judge(&request.namespace, &changed, until(deadline)).await))
    }

    fn on_failure(&self, request: &Request, _: &Context, failure: Failure) -> Verdict {
        if is_about_pod(request) {
            failure.into()
        } else {
            Verdict::allow().warn(format!("image-policy checked nothing: {failure}"))
        }
    }
}

impl ImagePolicy {
    /// A workload is never refused, and costs no lookup. Its pods are judged when they are created.
    async fn warn_of_template(&self, request: &Request) -> Verdict {
        let pod = template(request).unwrap_or_default();
        let judgement =
            self.checker.judge(&request.namespace, &pod.images(), Lookups::Offline).await;
        let mode = if self.checker.only_warns() { " without warnOnly" } else { "" };
        let violations = judgement.violations.iter().take(verdict::MAX_LISTED);
        let warnings = violations.map(|it| format!("its pods would be refused{mode}: {it}"));
        warnings.fold(Verdict::allow(), Verdict::warn)
    }
}
