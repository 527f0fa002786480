//! The API calls of registration.

use std::time::Duration;

use kube::api::{DeleteParams, ListParams, PostParams, Preconditions};
use kube::core::Request;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use shared::Endpoint;
use shared::description::Stage;

use crate::error::{CallError, Error};
use crate::object::{API_VERSION, WebhookConfiguration, kind_of};
use crate::tokens::redact;

/// Longer than the longest webhook call, which a probe waits for.
const CALL_TIMEOUT: Duration = Duration::from_secs(35);

type HttpRequest = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

/// The webhook configurations of one cluster.
pub struct Store {
    client: kube::Client,
    endpoints: Vec<Endpoint>,
}

impl Store {
    /// `endpoints` are those whose registrations are ours to replace when they are switched off.
    pub fn new(client: kube::Client, endpoints: &[Endpoint]) -> Self {
        Self { client, endpoints: endpoints.to_vec() }
    }

    pub(crate) fn endpoints(&self) -> &[Endpoint] {
        &self.endpoints
    }

    /// Every webhook configuration of the cluster, ours or not.
    pub(crate) async fn list(&self) -> Result<Vec<WebhookConfiguration>, Error> {
        #[derive(Deserialize)]
        struct List {
            items: Vec<WebhookConfiguration>,
        }
        let mut all = Vec::new();
        for kind in [Stage::Mutating, Stage::Validating].map(kind_of) {
            let list = self.call::<List>(collection(kind).list(&ListParams::default())).await;
            let items = list.map_err(|error| error.trying_to(format!("list {kind}s")))?.items;
            all.extend(items.into_iter().map(|item| WebhookConfiguration {
                api_version: API_VERSION.to_owned(),
                kind: kind.to_owned(),
                ..item
            }));
        }
        Ok(all)
    }

    /// Those that register an endpoint of ours.
    pub(crate) async fn registrations(&self) -> Result<Vec<WebhookConfiguration>, Error> {
        let mut all = self.list().await?;
        all.retain(|object| object.is_ours() && !object.is_probe());
        Ok(all)
    }

    /// Creates an object, or updates it if it was read from the cluster and has not changed since.
    pub(crate) async fn write(
        &self,
        object: &WebhookConfiguration,
    ) -> Result<WebhookConfiguration, Error> {
        self.put(object, false).await
    }

    /// What [`write`](Self::write) would store.
    pub(crate) async fn dry_run(
        &self,
        object: &WebhookConfiguration,
    ) -> Result<WebhookConfiguration, Error> {
        self.put(object, true).await
    }

    async fn put(
        &self,
        object: &WebhookConfiguration,
        dry_run: bool,
    ) -> Result<WebhookConfiguration, Error> {
        let params = PostParams { dry_run, field_manager: Some("ravelin".to_owned()) };
        let (api, body) = (collection(&object.kind), json!(object).to_string().into_bytes());
        let request = match object.metadata.resource_version {
            Some(_) => api.replace(object.name(), &params, body),
            None => api.create(&params, body),
        };
        self.call(request).await.map_err(|error| self.failed_to("write", object, error))
    }

    /// Deletes this very object, not one made since under its name. One that is gone already is no error.
    pub(crate) async fn delete(&self, object: &WebhookConfiguration) -> Result<(), Error> {
        let same = Preconditions { uid: object.metadata.uid.clone(), resource_version: None };
        let params = DeleteParams::default().preconditions(same);
        match self.call::<IgnoredAny>(collection(&object.kind).delete(object.name(), &params)).await
        {
            Ok(_) | Err(CallError::Refused { code: 404, .. }) => Ok(()),
            Err(error) => Err(self.failed_to("delete", object, error)),
        }
    }

    pub(crate) async fn namespace_uid(&self, name: &str) -> Result<String, Error> {
        let request = Request::new("/api/v1/namespaces").get(name, &Default::default());
        let namespace = self.call::<Value>(request).await;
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
        self.call::<IgnoredAny>(api.create(&params, object.to_string().into_bytes()))
            .await
            .map(drop)
    }

    async fn call<T: DeserializeOwned>(&self, request: HttpRequest) -> Result<T, CallError> {
        let request = request.map_err(|error| CallError::Failed(error.into()))?;
        let reply = tokio::time::timeout(CALL_TIMEOUT, self.client.request(request)).await;
        Ok(reply.map_err(|_| CallError::TimedOut)??)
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
