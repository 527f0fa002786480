//! Webhooks with their types erased, so that one list and one pipeline can hold them all.

use std::panic::{AssertUnwindSafe, catch_unwind};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::time::{Instant, timeout_at};

use crate::cluster::Resource;
use crate::config::{ClusterConfig, ConfigError, LoadedSettings, Section, SectionFormat};
use crate::description::{AwsPermission, Description, Stage};
use crate::webhook::sealed::Sealed;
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
    fn configure(&self, cluster: &ClusterConfig) -> Result<Option<Instance>, ConfigError> {
        let Some(section) = cluster.section(self.section.name) else { return Ok(None) };
        let Some(webhook) = (self.configure)(&section)? else { return Ok(None) };
        let (description, settings) = (webhook.describe(), cluster.loaded(section));
        Ok(Some(Instance { endpoint: *self, description, settings, webhook }))
    }
}

/// An endpoint, configured for one cluster.
pub struct Instance {
    /// Which endpoint this is.
    pub endpoint: Endpoint,
    /// What it said of itself.
    pub description: Description,
    /// What it was configured with.
    pub settings: LoadedSettings,
    webhook: Box<dyn Erased>,
}

impl Instance {
    /// Those of `endpoints` that are on for a cluster.
    pub fn all(endpoints: &[Endpoint], cluster: &ClusterConfig) -> Result<Vec<Self>, ConfigError> {
        endpoints.iter().filter_map(|endpoint| endpoint.configure(cluster).transpose()).collect()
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
        let answer = self.decide(request, context, deadline).await;
        #[cfg(feature = "unstable")]
        if self.description.only_warns {
            return answer.verdict.only_warning().into();
        }
        answer
    }

    async fn decide(
        &self,
        request: &Request,
        context: &Context<'_>,
        deadline: Instant,
    ) -> Mutation {
        let context = &context.for_request(request);
        let guarded = AssertUnwindSafe(self.webhook.review(request, context)).catch_unwind();
        let failure = match timeout_at(deadline, guarded).await {
            Ok(Ok(Ok(answer))) => return answer,
            Ok(Ok(Err(failure))) => failure,
            Ok(Err(_)) => Failure::new(format!("{} panicked", self.endpoint.name)),
            Err(_) => Failure::new(format!("{} did not decide in time", self.endpoint.name)),
        };
        let on_failure = || self.webhook.on_failure(request, context, failure.clone());
        catch_unwind(AssertUnwindSafe(on_failure))
            .unwrap_or_else(|_| failure.clone().into())
            .caused_by(failure)
            .into()
    }
}

trait Erased: Send + Sync {
    fn describe(&self) -> Description;

    fn review<'a>(
        &'a self,
        request: &'a Request,
        context: &'a Context,
    ) -> BoxFuture<'a, Result<Mutation, Failure>>;

    fn on_failure(&self, request: &Request, context: &Context, failure: Failure) -> Verdict;
}

impl<W: Webhook> Erased for W {
    fn describe(&self) -> Description {
        Webhook::describe(self)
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
