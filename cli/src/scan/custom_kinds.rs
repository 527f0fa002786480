//! The custom kinds of a cluster that may hold a pod template.

use std::collections::{BTreeMap, HashSet};

use futures_util::{StreamExt, stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, APIResourceList};
use serde::Deserialize;
use serde_json::value::RawValue;
use shared::names::split_api_version;

use super::resources;
use crate::api_groups::is_built_in;
use crate::paging::{self, Unreadable};
use crate::pod_template::holds_patterns;

/// How many API versions are asked about at once. Some clusters have hundreds.
const CALLS_AT_ONCE: usize = 4;

pub struct CustomKind {
    pub api_version: String,
    pub name: String,
    pub plural: String,
}

#[derive(Deserialize)]
struct OpenApi {
    components: Components,
}

#[derive(Deserialize)]
struct Components {
    schemas: BTreeMap<String, Schema>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Schema {
    #[serde(rename = "x-kubernetes-group-version-kind")]
    kinds: Vec<Named>,
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    is_open: bool,
    properties: BTreeMap<String, Box<RawValue>>,
}

#[derive(Deserialize)]
struct Named {
    kind: String,
}

/// Each kind once, in its most preferred version, and the API versions that could not be read.
pub async fn find(client: &kube::Client) -> Result<(Vec<CustomKind>, Vec<Unreadable>), Unreadable> {
    let groups: APIGroupList = paging::one(client, "/apis", "the API groups").await?;
    // The metrics APIs store nothing, and are often down.
    let may_hold_pods = |group: &str| {
        !is_built_in(group) && !holds_patterns(group) && !group.ends_with("metrics.k8s.io")
    };
    let groups = groups.groups.into_iter().filter(|group| may_hold_pods(&group.name));
    let versions = groups.flat_map(|group| group.versions).map(|it| it.group_version);
    let answers = stream::iter(versions).map(|it| in_version(client, it)).buffered(CALLS_AT_ONCE);

    let (mut kinds, mut unread, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for answer in answers.collect::<Vec<_>>().await {
        let is_new = |it: &CustomKind| {
            seen.insert((split_api_version(&it.api_version).0.to_owned(), it.plural.clone()))
        };
        match answer {
            Ok(found) => kinds.extend(found.into_iter().filter(is_new)),
            Err(error) => unread.push(error),
        }
    }
    Ok((kinds, unread))
}

async fn in_version(
    client: &kube::Client,
    api_version: String,
) -> Result<Vec<CustomKind>, Unreadable> {
    let (root, what) = (resources::root(&api_version), format!("the resources of {api_version}"));
    let mut all = paging::one::<APIResourceList>(client, &root, &what).await?.resources;
    all.retain(|it| it.namespaced && resources::is_stored(it));
    if !all.is_empty() {
        // The schemas spare lists, and the rights for them. Without one, a kind is listed.
        let document = paging::one::<OpenApi>(client, &format!("/openapi/v3{root}"), &what).await;
        let schemas = document.into_iter().flat_map(|it| it.components.schemas.into_values());
        let podless = schemas.filter(Schema::holds_no_pod).flat_map(|it| it.kinds);
        let podless: HashSet<_> = podless.map(|it| it.kind).collect();
        all.retain(|it| !podless.contains(&it.kind));
    }
    let kinds = all.into_iter();
    Ok(kinds
        .map(|it| CustomKind { api_version: api_version.clone(), name: it.kind, plural: it.name })
        .collect())
}

impl Schema {
    /// Whether it names no field of a pod, and leaves no place for fields that it does not name.
    fn holds_no_pod(&self) -> bool {
        let signs = [
            "\"containers\"",
            "\"initContainers\"",
            "\"securityContext\"",
            "\"hostNetwork\"",
            "\"hostPath\"",
            "x-kubernetes-preserve-unknown-fields",
            "\"$ref\"",
        ];
        let mut fields =
            self.properties.iter().filter(|(key, _)| *key != "metadata" && *key != "status");
        !self.is_open
            && !self.properties.is_empty()
            && fields.all(|(_, schema)| !signs.iter().any(|sign| schema.get().contains(sign)))
    }
}
