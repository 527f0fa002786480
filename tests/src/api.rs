//! The Kubernetes API as plain JSON, for one user.

use serde_json::Value;

use crate::http::{Client, Response};

/// A client of one apiserver. Paths start at its root and may carry a query.
#[derive(Clone)]
pub struct Api {
    client: Client,
    url: String,
    authorization: String,
}

impl Api {
    pub(crate) fn new(client: Client, url: &str, token: &str) -> Self {
        Self { client, url: url.to_owned(), authorization: format!("Bearer {token}") }
    }

    /// Reads an object or a list.
    #[track_caller]
    pub fn get(&self, path: &str) -> Response {
        let headers = [("authorization", self.authorization.as_str())];
        self.client.send("GET", &format!("{}{path}", self.url), &headers, ())
    }

    /// The items of a list that must be readable.
    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        self.get(path).success()["items"].as_array().expect("a list has items").clone()
    }

    /// Creates an object.
    #[track_caller]
    pub fn post(&self, path: &str, object: &Value) -> Response {
        self.write("POST", path, "application/json", object)
    }

    /// Applies a JSON merge patch.
    #[track_caller]
    pub fn patch(&self, path: &str, patch: &Value) -> Response {
        self.write("PATCH", path, "application/merge-patch+json", patch)
    }

    /// Applies a strategic merge patch, which joins lists of containers by name.
    #[track_caller]
    pub fn patch_strategically(&self, path: &str, patch: &Value) -> Response {
        self.write("PATCH", path, "application/strategic-merge-patch+json", patch)
    }

    /// Deletes an object or a collection.
    #[track_caller]
    pub fn delete(&self, path: &str) -> Response {
        let headers = [("authorization", self.authorization.as_str())];
        self.client.send("DELETE", &format!("{}{path}", self.url), &headers, ())
    }

    #[track_caller]
    fn write(&self, method: &str, path: &str, content_type: &str, body: &Value) -> Response {
        let headers = [("authorization", &*self.authorization), ("content-type", content_type)];
        self.client.send(method, &format!("{}{path}", self.url), &headers, body.to_string())
    }
}

/// The group, version and plural resource name of a built-in kind of object.
pub fn resource_of(object: &Value) -> (&str, &str, String) {
    let api_version = object["apiVersion"].as_str().expect("the object has an apiVersion");
    let kind = object["kind"].as_str().expect("the object has a kind");
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    (group, version, plural(kind))
}

/// The resource name of a kind.
pub fn plural(kind: &str) -> String {
    kind.to_lowercase() + if kind.ends_with('s') { "es" } else { "s" }
}

/// The path at which `object` is created in `namespace`.
pub fn collection_of(namespace: &str, object: &Value) -> String {
    match resource_of(object) {
        ("", version, plural) => format!("/api/{version}/namespaces/{namespace}/{plural}"),
        (group, version, plural) => {
            format!("/apis/{group}/{version}/namespaces/{namespace}/{plural}")
        }
    }
}
