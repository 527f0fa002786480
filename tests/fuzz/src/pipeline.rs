//! The pipeline with every endpoint, in front of objects that the input supplies.

use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use catalog::Catalog;
use futures_util::future::BoxFuture;
use http::{HeaderMap, Method, header};
use http_body_util::Full;
use serde_json::{Value, json};
use shared::cluster::{Call, Cluster, ClusterError};
use shared::patch::items;
use shared::pipeline::{Exposure, Pipeline, RequestHead};
use tokio::runtime::{Builder, Runtime};

/// The folder of the configuration that the endpoints run with.
pub const CONFIG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/config");

/// Lists of objects by their plural, such as `{"pods": [...]}`. One without a name has them all.
pub static STORED: Mutex<Value> = Mutex::new(Value::Null);

pub static CATALOG: LazyLock<Catalog> = LazyLock::new(Catalog::builtin);

static PIPELINE: LazyLock<Pipeline> = LazyLock::new(|| {
    let configuration = CATALOG.load(Some(&Path::new(CONFIG).join("ravelin.yaml"))).unwrap();
    let (endpoints, exposure) = (CATALOG.endpoints(), Exposure::Private);
    Pipeline::new(&configuration, endpoints, exposure, |_, _| Arc::new(Stored), Arc::new(()))
        .unwrap()
});

/// It has no I/O driver, so nothing that it runs can open a connection.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
    RUNTIME.block_on(future)
}

pub fn json_headers() -> HeaderMap {
    HeaderMap::from_iter([(header::CONTENT_TYPE, "application/json".parse().unwrap())])
}

/// The `response` of the endpoint at `path`, or `None` if `body` is no review.
pub fn send(path: &str, body: &[u8]) -> Option<Value> {
    let headers = json_headers();
    let mut head = RequestHead::new(path, &headers);
    head.timeout = Some("2s");
    let answer = block_on(PIPELINE.handle(head, Full::new(body)));
    let mut document: Value = serde_json::from_slice(answer.body()).unwrap();
    if answer.status() != 200 {
        assert_eq!((&document["kind"], &document["code"]), (&json!("Status"), &json!(400)));
        return None;
    }
    Some(document["response"].take())
}

/// `object` with the patch of `response`, which must apply.
pub fn patched(object: &Value, response: &Value) -> Value {
    let mut object = object.clone();
    if let Some(patch) = response["patch"].as_str() {
        let patch: json_patch::Patch =
            serde_json::from_slice(&BASE64_STANDARD.decode(patch).unwrap()).unwrap();
        json_patch::patch_unsafe(&mut object, &patch).unwrap();
    }
    object
}

/// Whether a pod plainly breaks `baseline`.
pub fn is_privileged(pod: &Value) -> bool {
    let containers = ["initContainers", "containers"].map(|list| items(&pod["spec"][list]));
    pod["spec"]["hostPID"] == true
        || containers.into_iter().flatten().any(|it| it["securityContext"]["privileged"] == true)
}

/// Hands [`STORED`] to the parsers of replies. It keeps what is created, and ignores other writes.
struct Stored;

impl Cluster for Stored {
    fn send<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Bytes, ClusterError>> {
        Box::pin(async {
            // Or else no deadline could end a loop of calls.
            tokio::task::yield_now().await;
            let absent = || ClusterError::Refused { code: 404, message: "not found".to_owned() };
            Ok(reply(call).ok_or_else(absent)?.to_string().into())
        })
    }
}

fn reply(call: &Call) -> Option<Value> {
    let (mut stored, plural) = (STORED.lock().unwrap(), call.resource.plural);
    let objects = items(&stored[plural]);
    match (call.name, call.body) {
        (Some(name), _) => {
            let answers_to = |own: &Value| own == name || own.is_null();
            objects.iter().find(|it| answers_to(&it["metadata"]["name"])).cloned()
        }
        (None, Some(created)) if call.method == Method::POST => {
            let objects = objects.iter().chain([created]).cloned().collect();
            stored.as_object_mut()?.insert(plural.to_owned(), objects);
            Some(created.clone())
        }
        _ => Some(json!({"items": objects})),
    }
}
