//! The API calls of registration.

use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Either, Shared, select};
use kube::api::{DeleteParams, ListParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::Request;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use shared::Endpoint;
use shared::cluster::request_with_retries;
use shared::description::Stage;

use crate::error::{CallError, Error};
use crate::object::{API_VERSION, WebhookConfiguration, kind_of};
use crate::patch;
use crate::tokens::redact;

/// Longer than the longest webhook call, which a probe waits for.
const CALL_TIMEOUT: Duration = Duration::from_secs(35);
/// For a question whose answer is not worth a delay.
const OPTIONAL_CALL_TIMEOUT: Duration = Duration::from_secs(2);
const FIELD_MANAGER: &str = "ravelin";

type HttpRequest = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

/// Whether a write is stored.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    DryRun,
    Lasting,
}

/// The webhook configurations of one cluster.
pub struct Store {
    client: kube::Client,
    endpoints: Vec<Endpoint>,
    stop: Shared<BoxFuture<'static, ()>>,
    call_timeout: Duration,
}

impl Store {
    /// `endpoints` are those whose registrations are ours to replace when they are switched off.
    pub fn new(client: kube::Client, endpoints: &[Endpoint]) -> Self {
        let stop = std::future::pending().boxed().shared();
        Self { client, endpoints: endpoints.to_vec(), stop, call_timeout: CALL_TIMEOUT }
    }

    /// Limits each attempt at a call, for work that sends no probe.
    #[must_use]
    pub fn with_call_timeout(self, call_timeout: Duration) -> Self {
        Self { call_timeout, ..self }
    }

    /// Ends the work early once `stop` is ready. Unlike dropping the work, this lets a write that
    /// was begun be finished and reported, and removes the probes.
    #[must_use]
    pub fn stopping_on(self, stop: impl Future<Output = ()> + Send + 'static) -> Self {
        Self { stop: stop.boxed().shared(), ..self }
    }

    pub(crate) fn endpoints(&self) -> &[Endpoint] {
        &self.endpoints
    }

    /// Every webhook configuration of the cluster, ours or not, the mutating ones first.
    pub(crate) async fn list(&self) -> Result<Vec<WebhookConfiguration>, Error> {
        let mut all = Vec::new();
        for kind in [Stage::Mutating, Stage::Validating].map(kind_of) {
            all.extend(self.list_kind(kind, &ListParams::default()).await?);
        }
        Ok(all)
    }

    /// The object as it is now. The registrar's role may list, and may not get.
    pub(crate) async fn reread(
        &self,
        object: &WebhookConfiguration,
    ) -> Result<Option<WebhookConfiguration>, Error> {
        let by_name = ListParams::default().fields(&format!("metadata.name={}", object.name()));
        Ok(self.list_kind(&object.kind, &by_name).await?.pop())
    }

    async fn list_kind(
        &self,
        kind: &str,
        params: &ListParams,
    ) -> Result<Vec<WebhookConfiguration>, Error> {
        #[derive(Deserialize)]
        struct List {
            items: Vec<WebhookConfiguration>,
        }
        let list = self.read::<List>(collection(kind).list(params)).await;
        let items = list.map_err(|error| error.trying_to(format!("list {kind}s")))?.items;
        let complete = |item| WebhookConfiguration {
            api_version: API_VERSION.to_owned(),
            kind: kind.to_owned(),
            ..item
        };
        Ok(items.into_iter().map(complete).collect())
    }

    pub(crate) async fn create(
        &self,
        object: &WebhookConfiguration,
        mode: Mode,
    ) -> Result<WebhookConfiguration, Error> {
        let request = collection(&object.kind).create(&post_params(mode), body(object));
        self.write(request).await.map_err(|error| self.failed_to("write", object, error))
    }

    /// Replaces `current` with `next`. A conflict means that `current` has to be read again.
    pub(crate) async fn update(
        &self,
        current: &WebhookConfiguration,
        next: &WebhookConfiguration,
        mode: Mode,
    ) -> Result<WebhookConfiguration, Error> {
        let (api, name) = (collection(&next.kind), next.name());
        let mut outcome = self.write(api.replace(name, &post_params(mode), body(next))).await;
        if matches!(outcome, Err(CallError::Refused { code: 409, .. })) {
            // A client that keeps annotating can outrun every update, but not a patch. If the user
            // may not patch, or the entries have changed, the conflict stands.
            match self.write(json_patch(&api, name, &patch::between(current, next), mode)).await {
                Err(CallError::Refused { .. }) => {}
                patched => outcome = patched,
            }
        }
        outcome.map_err(|error| self.failed_to("write", next, error))
    }

    /// Deletes this very object, not one made since under its name. One that is gone already is no
    /// error, and a probe is deleted even after a stop.
    pub(crate) async fn delete(&self, object: &WebhookConfiguration) -> Result<(), Error> {
        let same = Preconditions { uid: object.metadata.uid.clone(), resource_version: None };
        let params = DeleteParams::default().preconditions(same);
        let request = collection(&object.kind).delete(object.name(), &params);
        let outcome =
            if object.is_probe() { self.call(request).await } else { self.write(request).await };
        match outcome {
            Ok(IgnoredAny) | Err(CallError::Refused { code: 404, .. }) => Ok(()),
            Err(error) => Err(self.failed_to("delete", object, error)),
        }
    }

    pub(crate) async fn namespace_uid(&self, name: &str) -> Result<String, Error> {
        let request = Request::new("/api/v1/namespaces").get(name, &Default::default());
        let namespace = self.read::<Value>(request).await;
        let namespace =
            namespace.map_err(|error| error.trying_to(format!("read namespace {name}")))?;
        Ok(namespace["metadata"]["uid"].as_str().unwrap_or_default().to_owned())
    }

    pub(crate) async fn dry_run_config_map(
        &self,
        namespace: &str,
        object: &Value,
    ) -> Result<(), CallError> {
        let params = PostParams { dry_run: true, ..Default::default() };
        let api = Request::new(format!("/api/v1/namespaces/{namespace}/configmaps"));
        self.read::<IgnoredAny>(api.create(&params, body(object))).await.map(drop)
    }

    /// The user's name as the cluster knows it. Kubernetes tells from 1.28 on.
    pub(crate) async fn user_name(&self) -> Option<String> {
        let api = Request::new("/apis/authentication.k8s.io/v1/selfsubjectreviews");
        let request = api.create(&PostParams::default(), body(&json!({})));
        let review = tokio::time::timeout(OPTIONAL_CALL_TIMEOUT, self.read::<Value>(request)).await;
        Some(review.ok()?.ok()?["status"]["userInfo"]["username"].as_str()?.to_owned())
    }

    /// Whether the apiserver is known to be older than 1.28, and so to drop `matchConditions`.
    pub(crate) async fn drops_match_conditions(&self) -> bool {
        let version = tokio::time::timeout(OPTIONAL_CALL_TIMEOUT, self.client.apiserver_version());
        let Ok(Ok(version)) = version.await else { return false };
        // EKS writes `27+`.
        version.minor.trim_end_matches('+').parse().is_ok_and(|minor: u32| minor < 28)
    }

    /// A call that changes nothing, which a stop cuts short.
    async fn read<T: DeserializeOwned>(&self, request: HttpRequest) -> Result<T, CallError> {
        match select(self.stop.clone(), pin!(self.call(request))).await {
            Either::Left(_) => Err(CallError::Stopped),
            Either::Right((outcome, _)) => outcome,
        }
    }

    /// A call that is not begun after a stop, and that is otherwise seen through.
    async fn write<T: DeserializeOwned>(&self, request: HttpRequest) -> Result<T, CallError> {
        if self.stop.clone().now_or_never().is_some() {
            return Err(CallError::Stopped);
        }
        self.call(request).await
    }

    async fn call<T: DeserializeOwned>(&self, request: HttpRequest) -> Result<T, CallError> {
        let request = request.map_err(|error| CallError::Failed(error.into()))?;
        Ok(request_with_retries(&self.client, request, self.call_timeout).await?)
    }

    fn failed_to(&self, verb: &str, object: &WebhookConfiguration, mut error: CallError) -> Error {
        if let CallError::Refused { message, .. } = &mut error {
            *message = redact(message, object, &self.endpoints);
        }
        error.trying_to(format!("{verb} {object}"))
    }
}

fn collection(kind: &str) -> Request {
    Request::new(format!("/apis/{API_VERSION}/{}s", kind.to_lowercase()))
}

fn post_params(mode: Mode) -> PostParams {
    PostParams { dry_run: mode == Mode::DryRun, field_manager: Some(FIELD_MANAGER.to_owned()) }
}

fn body(object: &impl serde::Serialize) -> Vec<u8> {
    json!(object).to_string().into_bytes()
}

/// kube's own `Patch::Json` needs a feature that every function would then be built with.
fn json_patch(api: &Request, name: &str, patch: &Value, mode: Mode) -> HttpRequest {
    let PostParams { dry_run, field_manager } = post_params(mode);
    let params = PatchParams { dry_run, field_manager, ..Default::default() };
    let mut request = api.patch(name, &params, &Patch::Merge(patch))?;
    let content_type = http::HeaderValue::from_static("application/json-patch+json");
    request.headers_mut().insert(http::header::CONTENT_TYPE, content_type);
    Ok(request)
}
