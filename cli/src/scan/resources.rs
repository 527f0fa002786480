//! The resources of a cluster that endpoints have rules for, found by discovery.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, APIResource, APIResourceList};
use shared::description::RuleWithOperations;
use shared::matching::rule_matches;
use shared::names::split_api_version;
use shared::{Instance, Request};

use crate::findings;
use crate::paging::{self, Unreadable};

/// One collection to list, in one version.
pub struct Wanted<'a> {
    pub api_version: String,
    pub resource: APIResource,
    /// The endpoints that are for it, each with the name of its entry.
    pub entries: Vec<(&'a Instance, &'a str)>,
}

impl Wanted<'_> {
    pub fn creation(&self, namespace: &str) -> Request {
        findings::creation(
            &self.api_version,
            &self.resource.kind,
            self.resource.name.clone(),
            namespace,
        )
    }
}

/// The path under which an API version's resources are.
pub fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

/// The path of a resource's objects, in one namespace or in all.
pub fn collection(api_version: &str, plural: &str, namespace: Option<&str>) -> String {
    let scope = namespace.map(|name| format!("namespaces/{name}/")).unwrap_or_default();
    format!("{}/{scope}{plural}", root(api_version))
}

/// Whether a resource has objects that someone created, and is no mere view or subresource.
pub fn is_stored(resource: &APIResource) -> bool {
    ["create", "list"].iter().all(|verb| resource.verbs.iter().any(|it| it == verb))
}

/// What to list for `instances`, and the API versions whose resources could not be learnt.
///
/// An entry is asked about a resource in one version only: the most preferred that its rules name.
pub async fn wanted<'a>(
    client: &kube::Client,
    instances: &'a [Instance],
) -> Result<(Vec<Wanted<'a>>, Vec<Unreadable>), Unreadable> {
    let hooks = || {
        instances.iter().flat_map(|it| it.description.hooks().iter().map(move |hook| (it, hook)))
    };
    let is_named = |group: &str| {
        let names = |rule: &RuleWithOperations| {
            rule.api_groups.iter().flatten().any(|it| it == "*" || it == group)
        };
        hooks().any(|(_, hook)| hook.rules.iter().any(names))
    };
    let groups: APIGroupList = paging::one(client, "/apis", "the API groups").await?;
    let versions =
        groups.groups.into_iter().flat_map(|group| group.versions).map(|it| it.group_version);
    let versions = ["v1".to_owned()]
        .into_iter()
        .chain(versions)
        .filter(|it| is_named(split_api_version(it).0));

    let (mut all, mut unread) = (Vec::<Wanted>::new(), Vec::new());
    for api_version in versions {
        let what = format!("the resources of {api_version}");
        let list = paging::one::<APIResourceList>(client, &root(&api_version), &what).await;
        let resources =
            list.map_err(|error| unread.push(error)).into_iter().flat_map(|list| list.resources);
        for resource in resources.filter(is_stored) {
            let mut wanted =
                Wanted { api_version: api_version.clone(), resource, entries: Vec::new() };
            let request = wanted.creation(if wanted.resource.namespaced { "any" } else { "" });
            let is_same = |other: &&Wanted| {
                other.resource.name == wanted.resource.name
                    && split_api_version(&other.api_version).0 == request.resource.group
            };
            let asked: Vec<_> = all
                .iter()
                .filter(is_same)
                .flat_map(|it| &it.entries)
                .map(|(it, entry)| (it.endpoint.name, *entry))
                .collect();
            let entries = hooks().filter(|(instance, hook)| {
                hook.rules.iter().any(|rule| rule_matches(rule, &request))
                    && !asked.contains(&(instance.endpoint.name, &hook.name))
            });
            wanted.entries =
                entries.map(|(instance, hook)| (instance, hook.name.as_str())).collect();
            all.extend((!wanted.entries.is_empty()).then_some(wanted));
        }
    }
    Ok((all, unread))
}
