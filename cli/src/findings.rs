//! Asks the endpoints that list their findings about an object, for `check` and `scan`.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;
use shared::cluster::Cluster;
use shared::description::RuleWithOperations;
use shared::names::split_api_version;
use shared::review::Operation;
use shared::{Context, Finding, Instance, Request};
use tokio::time::Instant;

pub const REVIEW_TIMEOUT: Duration = Duration::from_secs(30);

/// What those endpoints have said of one object. Nothing stands twice.
#[derive(Default)]
pub struct Findings {
    pub refusals: Vec<Refusal>,
    /// Each as `endpoint/rule: why`.
    pub not_judged: Vec<String>,
    pub warnings: Vec<String>,
    /// The exceptions that excused something.
    pub exceptions: Vec<String>,
}

#[derive(PartialEq)]
pub struct Refusal {
    pub endpoint: &'static str,
    pub rule: String,
    pub message: String,
    pub remedy: String,
    /// Whether the endpoint's section is `warnOnly`.
    pub only_warns: bool,
}

impl Refusal {
    /// The name of the check, among those of all endpoints.
    pub fn check(&self) -> String {
        format!("{}/{}", self.endpoint, self.rule)
    }
}

impl Findings {
    /// Adds what `instance` says of `request`, under one of its entries or else under all.
    pub async fn ask(
        &mut self,
        instance: &Instance,
        request: &Request,
        cluster: &dyn Cluster,
        entry: Option<&str>,
    ) {
        let (endpoint, deadline) = (instance.endpoint.name, Instant::now() + REVIEW_TIMEOUT);
        let context = Context::for_report(cluster, deadline, entry);
        let mut verdict = instance.review(request, &context, deadline).await.verdict;
        if let Some(failure) = &verdict.failure {
            return add_new(&mut self.not_judged, format!("{endpoint}: {failure}"));
        }
        for finding in std::mem::take(verdict.findings_mut()) {
            match finding {
                Finding::Refusal { rule, message, remedy } => {
                    let only_warns = instance.description.only_warns();
                    add_new(
                        &mut self.refusals,
                        Refusal { endpoint, rule, message, remedy, only_warns },
                    );
                }
                Finding::NotJudged { rule, why } => {
                    add_new(&mut self.not_judged, format!("{endpoint}/{rule}: {why}"));
                }
            }
        }
        for exception in verdict.exceptions() {
            add_new(
                &mut self.exceptions,
                format!("{}.{exception}", instance.endpoint.section.name),
            );
        }
        verdict.warnings.into_iter().for_each(|warning| add_new(&mut self.warnings, warning));
    }
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

/// The dry run that creates an object of this kind, without the object and its name.
pub fn creation(api_version: &str, kind: &str, resource: String, namespace: &str) -> Request {
    let (group, version) = split_api_version(api_version);
    let mut request = Request::default();
    request.uid = "ravelin-check".to_owned();
    request.operation = Operation::Create;
    request.dry_run = true;
    (request.kind.group, request.kind.version) = (group.to_owned(), version.to_owned());
    (request.resource.group, request.resource.version) = (group.to_owned(), version.to_owned());
    (request.kind.kind, request.resource.resource) = (kind.to_owned(), resource);
    request.namespace = namespace.to_owned();
    request
}

/// Makes `request` the one that really creates `object`. A policy may let every dry run pass.
pub fn as_real_creation(mut request: Request, object: &Value) -> Request {
    request.dry_run = false;
    request.name = object["metadata"]["name"].as_str().unwrap_or_default().to_owned();
    request.object = serde_json::value::to_raw_value(object).ok();
    let options = serde_json::json!({"apiVersion": "meta.k8s.io/v1", "kind": "CreateOptions"});
    request.options = serde_json::value::to_raw_value(&options).ok();
    (request.request_kind, request.request_resource) =
        (Some(request.kind.clone()), Some(request.resource.clone()));
    request
}

/// What a report must say of these endpoints, whatever the objects are.
pub fn notes<'a>(instances: impl IntoIterator<Item = &'a Instance>) -> Vec<String> {
    let mut notes = Vec::new();
    for Instance { endpoint, description, .. } in instances {
        let rules = description.hooks().iter().flat_map(|hook| &hook.rules);
        let untried: BTreeSet<_> = rules.flat_map(untried).collect();
        if !untried.is_empty() {
            let untried = Vec::from_iter(untried).join(", ");
            notes.push(format!(
                "{}: objects are judged as creations, so the rules for {untried} are not tried",
                endpoint.name
            ));
        }
        notes.extend(description.warnings().iter().map(|it| format!("{}: {it}", endpoint.name)));
    }
    notes
}

/// What a rule is for that no creation of an object comes under.
fn untried(rule: &RuleWithOperations) -> Vec<String> {
    let operations = rule.operations.as_deref().unwrap_or_default();
    let is_for_creation = operations.iter().any(|it| it == "*" || it == Operation::Create.as_str());
    let resources = rule.resources.iter().flatten();
    let resources =
        resources.filter(|it| !is_for_creation || it.contains('/') && !it.ends_with("/*"));
    resources.map(|resource| format!("{} of {resource}", operations.join(" or "))).collect()
}
