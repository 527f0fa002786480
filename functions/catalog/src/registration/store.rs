//! The API calls of registration.

use std::time::Duration;

use kube::api::{DeleteParams, ListParams, PostParams, Preconditions};
use kube::core::Request;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use shared::description::Stage;
use shared::text::with_causes;

use super::object::{API_VERSION, WebhookConfiguration, kind_of};
use super::{Error, probe};

/// Longer than the longest webhook call, which a probe waits for.
const CALL_TIMEOUT: Duration = Duration::from_secs(35);

type HttpRequest = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

pub(super) struct Store {
    client: kube::Client,
}

/// A failed call. `code` is `None` if the apiserver did not answer.
pub(super) struct Failed {
    pub(super) code: Option<u16>,
    pub(super) message: String,
}

impl Failed {
    pub(super) fn trying_to(self, action: impl Into<String>) -> Error {
        Error::Cluster { action: action.into(), cause: self.message }
    }

    fn about(self, verb: &str, object: &WebhookConfiguration) -> Error {
        Error::Cluster { action: format!("{verb} {object}"), cause: object.redact(&self.message) }
    }
}

impl Store {
    pub(super) fn new(client: &kube::Client) -> Self {
        Self { client: client.clone() }
    }

    /// Every webhook configuration of the cluster, ours or not.
    pub(super) async fn list(&self) -> Result<Vec<WebhookConfiguration>, Error> {
        #[derive(Deserialize)]
        struct List {
            items: Vec<WebhookConfiguration>,
        }
        let mut all = Vec::new();
        for kind in [Stage::Mutating, Stage::Validating].map(kind_of) {
            let list = self.call::<List>(collection(kind).list(&ListParams::default())).await;
            let items = list.map_err(|failed| failed.trying_to(format!("list {kind}s")))?.items;
            all.extend(items.into_iter().map(|item| WebhookConfiguration {
                api_version: API_VERSION.to_owned(),
                kind: kind.to_owned(),
                ..item
            }));
        }
        Ok(all)
    }

    /// Those that register an endpoint of ours.
    pub(super) async fn registrations(&self) -> Result<Vec<WebhookConfiguration>, Error> {
        let mut all = self.list().await?;
        all.retain(|object| object.is_ours() && !probe::is_temporary(object));
        Ok(all)
    }

    /// Creates an object, or updates it if it was read from the cluster and has not changed since.
    pub(super) async fn write(
        &self,
        object: &WebhookConfiguration,
    ) -> Result<WebhookConfiguration, Error> {
        self.put(object, false).await
    }

    /// What [`write`](Self::write) would store.
    pub(super) async fn rehearse(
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
        self.call(request).await.map_err(|failed| failed.about("write", object))
    }

    /// Deletes this very object, not a namesake made since. One that is gone already is no error.
    pub(super) async fn delete(&self, object: &WebhookConfiguration) -> Result<(), Error> {
        let same = Preconditions { uid: object.metadata.uid.clone(), resource_version: None };
        let params = DeleteParams::default().preconditions(same);
        match self.call::<IgnoredAny>(collection(&object.kind).delete(object.name(), &params)).await
        {
            Ok(_) | Err(Failed { code: Some(404), .. }) => Ok(()),
            Err(failed) => Err(failed.about("delete", object)),
        }
    }

    pub(super) async fn namespace_uid(&self, name: &str) -> Result<String, Error> {
        let request = Request::new("/api/v1/namespaces").get(name, &Default::default());
        let namespace = self.call::<Value>(request).await;
        let namespace =
            namespace.map_err(|failed| failed.trying_to(format!("read namespace {name}")))?;
        Ok(namespace["metadata"]["uid"].as_str().unwrap_or_default().to_owned())
    }

    pub(super) async fn rehearse_config_map(
        &self,
        namespace: &str,
        object: &Value,
    ) -> Result<(), Failed> {
        let params = PostParams { dry_run: true, ..Default::default() };
        let api = Request::new(format!("/api/v1/namespaces/{namespace}/configmaps"));
        self.call::<IgnoredAny>(api.create(&params, object.to_string().into_bytes()))
            .await
            .map(drop)
    }

    async fn call<T: DeserializeOwned>(&self, request: HttpRequest) -> Result<T, Failed> {
        let unanswered = |message| Failed { code: None, message };
        let request = request.map_err(|error| unanswered(error.to_string()))?;
        match tokio::time::timeout(CALL_TIMEOUT, self.client.request(request)).await {
            Ok(Ok(reply)) => Ok(reply),
            Ok(Err(kube::Error::Api(status))) => {
                Err(Failed { code: Some(status.code), message: status.message })
            }
            Ok(Err(kube::Error::Service(cause))) => Err(unanswered(with_causes(&*cause))),
            Ok(Err(error)) => Err(unanswered(with_causes(&error))),
            Err(_) => Err(unanswered("the apiserver did not answer".to_owned())),
        }
    }
}

fn collection(kind: &str) -> Request {
    Request::new(format!("/apis/{API_VERSION}/{}s", kind.to_lowercase()))
}
