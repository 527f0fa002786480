//! The fields of a request that webhooks and expressions see beside the objects.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::request::{GroupVersionKind, GroupVersionResource, Request};

/// A request without its uid and objects. What an apiserver leaves out when empty is left out.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Attributes<'a> {
    kind: Value,
    resource: Value,
    #[serde(skip_serializing_if = "str::is_empty")]
    sub_resource: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    request_kind: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    request_resource: Option<Value>,
    #[serde(skip_serializing_if = "str::is_empty")]
    request_sub_resource: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    namespace: &'a str,
    operation: &'static str,
    user_info: User<'a>,
    dry_run: bool,
    options: Value,
}

#[derive(Serialize)]
struct User<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    username: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    uid: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    groups: &'a [String],
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    extra: &'a BTreeMap<String, Option<Vec<String>>>,
}

impl<'a> Attributes<'a> {
    /// The attributes of `request`.
    pub fn of(request: &'a Request) -> Self {
        let kind = |GroupVersionKind { group, version, kind }: &_| json!({"group": group, "version": version, "kind": kind});
        let resource = |GroupVersionResource { group, version, resource }: &_| json!({"group": group, "version": version, "resource": resource});
        let user = &request.user_info;
        let options = request.options.as_ref().and_then(|raw| serde_json::from_str(raw.get()).ok());
        Self {
            kind: kind(&request.kind),
            resource: resource(&request.resource),
            sub_resource: &request.sub_resource,
            request_kind: request.request_kind.as_ref().map(kind),
            request_resource: request.request_resource.as_ref().map(resource),
            request_sub_resource: &request.request_sub_resource,
            name: &request.name,
            namespace: &request.namespace,
            operation: request.operation.as_str(),
            user_info: User {
                username: &user.username,
                uid: &user.uid,
                groups: &user.groups,
                extra: &user.extra,
            },
            dry_run: request.dry_run,
            options: options.unwrap_or_default(),
        }
    }

    /// Makes them those of a dry run.
    pub fn make_dry_run(&mut self) {
        self.dry_run = true;
        if let Some(options) = self.options.as_object_mut() {
            options.insert("dryRun".to_owned(), json!(["All"]));
        }
    }
}
