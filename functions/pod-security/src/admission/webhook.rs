//! The webhook: what it registers for, and where each request goes.

use std::sync::Arc;

use shared::cluster::Resource;
use shared::config::{ConfigError, Section, UpstreamFormat};
use shared::description::{Description, Hook};
use shared::exception::Exception;
use shared::review::OnePass;
use shared::review::Operation::{Create, Update};
use shared::{Context, Failure, Request, Verdict, Webhook, workload};

use super::error::ReviewError;
use super::lookup::LabelCache;
use super::request_kind::RequestKind;
use super::{metrics, namespaces, pods, workloads};
use crate::pod::Pod;
use crate::prefilter::{self, ADVISORY, ENFORCING};
use crate::settings::{self, Settings};

/// The `pod-security` endpoint.
#[derive(Debug)]
pub struct PodSecurity {
    settings: Arc<Settings>,
    label_cache: LabelCache,
}

impl Webhook for PodSecurity {
    const NAME: &'static str = "pod-security";
    const PATH: &'static str = "/pod-security";
    const SECTION: &'static str = settings::SECTION;
    const SCHEMA: &'static str = settings::SCHEMA;
    const UPSTREAM_FORMAT: Option<UpstreamFormat> = Some(settings::UPSTREAM_FORMAT);
    const SERVES_ROOT: bool = true;

    type Answer = Verdict;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        Ok(Some(Self {
            settings: Settings::read(section)?.into(),
            label_cache: LabelCache::default(),
        }))
    }

    fn for_cluster(&self, _: &str) -> Option<Self> {
        Some(Self { settings: Arc::clone(&self.settings), label_cache: LabelCache::default() })
    }

    fn describe(&self) -> Description {
        let writes = &[Create, Update];
        let hook =
            |name| Hook::new(name).except_namespaces(self.settings.exemptions.namespaces.clone());
        let enforce =
            hook(ENFORCING).on(writes, "v1", &["namespaces", "pods", "pods/ephemeralcontainers"]);
        let mut advisory = workload::on_templates(hook(ADVISORY));
        advisory.fail_closed = false;
        Description::default()
            .hook(enforce)
            .hook(advisory)
            .telling_apart(ADVISORY)
            .warn_only(self.settings.warn_only)
            .needs(&["get"], Resource::NAMESPACES)
            .needs(&["list"], Resource::PODS)
            .replaces("pod-security-webhook.kubernetes.io")
            .replaces("advisory.pod-security-webhook.kubernetes.io")
            .with_warnings(self.settings.warnings())
            .with_initial_series(metrics::initial_series())
            .with_exception_ends(self.settings.exceptions.iter().filter_map(Exception::end))
    }

    fn prefilter(&self, hooks: &[Hook]) -> Option<Vec<Hook>> {
        let [enforcing, advisory] = hooks else { return None };
        self.settings.prefilter.then(|| prefilter::hooks(&self.settings, enforcing, advisory))
    }

    fn one_pass(&self) -> Option<OnePass> {
        // Under `warnOnly` a pod is judged as the fix would leave it, which takes its JSON.
        (!self.settings.warn_only).then(OnePass::of::<Pod>)
    }

    async fn review(&self, request: &Request, context: &Context<'_>) -> Result<Verdict, Failure> {
        let Self { settings, label_cache } = self;
        let outcome = match RequestKind::of(request) {
            RequestKind::Pod => pods::review(settings, label_cache, request, context).await,
            RequestKind::Namespace => namespaces::review(settings, request, context).await,
            RequestKind::Workload => {
                workloads::review(settings, label_cache, request, context).await
            }
        };
        let verdict = outcome.unwrap_or_else(|error| error.into_verdict(request, context));
        Ok(settings.apply_warn_only(verdict))
    }

    fn on_failure(&self, request: &Request, context: &Context, failure: Failure) -> Verdict {
        self.settings.apply_warn_only(ReviewError::Pipeline(failure).into_verdict(request, context))
    }
}
