//! Webhooks with their types erased, so that one list and one pipeline can hold them all.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::time::Instant;

use crate::cluster::Resource;
use crate::config::{ClusterConfig, ConfigError, LoadedSettings, Section, SectionFormat};
#[cfg(feature = "unstable")]
use crate::description::Hook;
use crate::description::{AwsPermission, Description, Stage};
use crate::review::OnePass;
use crate::webhook::sealed::Sealed;
use crate::work::{self, Unfinished};
use crate::{Context, Failure, Mutation, Request, Verdict, Webhook};

type Configure = fn(&Section) -> Result<Option<Box<dyn Erased>>, ConfigError>;

/// A [`Webhook`] type, before any configuration. The fields are its constants.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "documented on Webhook")]
pub struct Endpoint {
    pub name: &'static str,
    pub path: &'static str,
    pub section: SectionFormat,
    pub aws_permissions: &'static [AwsPermission],
    runs_offline: bool,
    pub(crate) serves_root: bool,
    pub(crate) is_off_by_settings_alone: bool,
    pub(crate) takes_any_depth: bool,
    pub stage: Stage,
    configure: Configure,
}

impl Endpoint {
    /// The endpoint that `W` implements.
    pub const fn of<W: Webhook>() -> Self {
        Self {
            name: W::NAME,
            path: W::PATH,
            section: SectionFormat {
                name: W::SECTION,
                schema: W::SCHEMA,
                upstream: W::UPSTREAM_FORMAT,
            },
            aws_permissions: W::AWS_PERMISSIONS,
            runs_offline: W::RUNS_OFFLINE,
            serves_root: W::SERVES_ROOT,
            #[cfg(feature = "unstable")]
            is_off_by_settings_alone: W::IS_OFF_BY_SETTINGS_ALONE,
            #[cfg(not(feature = "unstable"))]
            is_off_by_settings_alone: false,
            #[cfg(feature = "unstable")]
            takes_any_depth: W::TAKES_ANY_DEPTH,
            #[cfg(not(feature = "unstable"))]
            takes_any_depth: false,
            stage: W::Answer::STAGE,
            configure: |section| Ok(W::configure(section)?.map(|webhook| Box::new(webhook) as _)),
        }
    }

    /// What `template.yaml` calls the endpoint: its name in PascalCase.
    pub fn template_name(&self) -> String {
        let words = self.name.split('-').filter_map(|word| word.split_at_checked(1));
        words.map(|(initial, rest)| initial.to_uppercase() + rest).collect()
    }

    /// The endpoint with one cluster's settings, or `None` if they leave it off.
    pub(crate) fn configure(
        &self,
        cluster: &ClusterConfig,
    ) -> Result<Option<Instance>, ConfigError> {
        let Some(section) = cluster.section(self.section.name) else { return Ok(None) };
        let Some(webhook) = (self.configure)(&section)? else { return Ok(None) };
        let (description, settings) = (webhook.describe().into(), cluster.loaded(section));
        Ok(Some(Instance { endpoint: *self, description, settings, webhook }))
    }
}

/// An endpoint, configured for one cluster.
pub struct Instance {
    /// Which endpoint this is.
    pub endpoint: Endpoint,
    /// What it said of itself.
    pub description: Arc<Description>,
    /// What it was configured with.
    pub settings: LoadedSettings,
    webhook: Box<dyn Erased>,
}

impl Instance {
    /// Those of `endpoints` that are on for a cluster.
    pub fn all(endpoints: &[Endpoint], cluster: &ClusterConfig) -> Result<Vec<Self>, ConfigError> {
        endpoints.iter().filter_map(|endpoint| endpoint.configure(cluster).transpose()).collect()
    }

    /// The instance for a cluster with the same section, if the webhook can make one from itself.
    pub(crate) fn for_cluster(&self, cluster: &ClusterConfig) -> Option<Self> {
        Some(Self {
            webhook: self.webhook.for_cluster(&cluster.name)?,
            endpoint: self.endpoint,
            description: Arc::clone(&self.description),
            settings: cluster.loaded_like(&self.settings),
        })
    }

    /// Its entries with their [prefilter](Webhook::prefilter), if it has one.
    #[cfg(feature = "unstable")]
    pub fn prefiltered_hooks(&self) -> Option<Vec<Hook>> {
        self.webhook.prefilter(&self.description.hooks)
    }

    pub(crate) fn one_pass(&self) -> Option<OnePass> {
        self.webhook.one_pass()
    }

    /// Whether a review can change anything but its own object.
    pub fn writes(&self) -> bool {
        let mut verbs = self.description.rights.iter().flat_map(|right| right.verbs);
        self.description.has_outside_effects
            || verbs.any(|verb| !matches!(*verb, "get" | "list" | "watch"))
    }

    /// Whether it reads namespaces, which `ravelin serve` then watches.
    pub fn reads_namespaces(&self) -> bool {
        self.description.rights.iter().any(|right| right.resource == Resource::NAMESPACES)
    }

    /// Whether `ravelin check` may run it.
    pub fn runs_offline(&self) -> bool {
        self.endpoint.runs_offline && !self.description.has_outside_effects
    }

    /// Decides on a request by `deadline`, whatever the webhook does. A validator's patch is empty.
    pub async fn review(
        &self,
        request: &Request,
        context: &Context<'_>,
        deadline: Instant,
    ) -> Mutation {
        let context = &context.for_request(request);
        let answer = match work::until(deadline, self.webhook.review(request, context)).await {
            Ok(Ok(answer)) => answer,
            Ok(Err(failure)) => self.failed(request, context, failure),
            Err(Unfinished::Panicked) => {
                let failure = Failure::new(format!("{} panicked", self.endpoint.name));
                self.failed(request, context, failure)
            }
            Err(Unfinished::Overdue) => return self.overdue(request, context),
        };
        self.apply_warn_only(answer)
    }

    /// The answer to a request that was not decided by its deadline.
    pub(crate) fn overdue(&self, request: &Request, context: &Context) -> Mutation {
        let failure = Failure::new(format!("{} did not decide in time", self.endpoint.name));
        self.apply_warn_only(self.failed(request, &context.for_request(request), failure))
    }

    fn failed(&self, request: &Request, context: &Context, failure: Failure) -> Mutation {
        let on_failure = || self.webhook.on_failure(request, context, failure.clone());
        catch_unwind(AssertUnwindSafe(on_failure))
            .unwrap_or_else(|_| failure.clone().into())
            .caused_by(failure)
            .into()
    }

    fn apply_warn_only(&self, answer: Mutation) -> Mutation {
        #[cfg(feature = "unstable")]
        if self.description.only_warns {
            return answer.verdict.only_warning().into();
        }
        answer
    }
}

trait Erased: Send + Sync {
    fn for_cluster(&self, _name: &str) -> Option<Box<dyn Erased>> {
        None
    }

    fn describe(&self) -> Description;

    #[cfg(feature = "unstable")]
    fn prefilter(&self, hooks: &[Hook]) -> Option<Vec<Hook>>;

    fn one_pass(&self) -> Option<OnePass> {
        None
    }

    fn review<'a>(
        &'a self,
        request: &'a Request,
        context: &'a Context,
    ) -> BoxFuture<'a, Result<Mutation, Failure>>;

    fn on_failure(&self, request: &Request, context: &Context, failure: Failure) -> Verdict;
}

impl<W: Webhook> Erased for W {
    #[cfg(feature = "unstable")]
    fn for_cluster(&self, name: &str) -> Option<Box<dyn Erased>> {
        Some(Box::new(Webhook::for_cluster(self, name)?))
    }

    fn describe(&self) -> Description {
        Webhook::describe(self)
    }

    #[cfg(feature = "unstable")]
    fn prefilter(&self, hooks: &[Hook]) -> Option<Vec<Hook>> {
        Webhook::prefilter(self, hooks)
    }

    #[cfg(feature = "unstable")]
    fn one_pass(&self) -> Option<OnePass> {
        Webhook::one_pass(self)
    }

    fn review<'a>(
        &'a self,
        request: &'a Request,
        context: &'a Context,
    ) -> BoxFuture<'a, Result<Mutation, Failure>> {
        Box::pin(async { Ok(Webhook::review(self, request, context).await?.into()) })
    }

    fn on_failure(&self, request: &Request, context: &Context, failure: Failure) -> Verdict {
        Webhook::on_failure(self, request, context, failure)
    }
}
