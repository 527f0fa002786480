//! The configured webhooks other than Pod Security, run as an apiserver runs a dry run.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use shared::description::{Hook, Stage};
use shared::matching::rule_matches;
use shared::names::split_api_version;
use shared::selector::{self, NAME_LABEL};
use shared::view::{StringMap, Strings};
use shared::{Context, Instance, Request, Webhook};
use tokio::time::Instant;

use super::store::{Lookups, Store, plural_of};
use crate::workload;

const REVIEW_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Chain(Vec<Instance>);

/// An object as the endpoints have left it so far, and what they said.
#[derive(Default)]
pub struct Admission {
    pub object: Value,
    pub warnings: Vec<String>,
    /// The endpoints that a cluster would have called, each with why it could not be run.
    pub not_run: Vec<(&'static str, String)>,
    /// The endpoint that refused the object, and its words.
    pub denial: Option<(&'static str, String)>,
}

/// What is created, and where.
#[derive(Clone, Copy)]
pub struct Creation<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub namespace: &'a str,
    pub namespace_labels: &'a StringMap,
    pub store: &'a Store,
}

#[derive(PartialEq)]
enum Call {
    Allowed,
    Denied,
    NotMade,
}

impl Chain {
    pub fn new(mut instances: Vec<Instance>) -> Self {
        // The checker applies Pod Security itself, to give each violation its line and remedy.
        instances.retain(|instance| instance.endpoint.name != pod_security::PodSecurity::NAME);
        // An apiserver goes by the names of the webhook configurations.
        instances.sort_by_key(|instance| instance.endpoint.name);
        Self(instances)
    }

    /// Whether an endpoint that runs offline may be called for a new object of this kind.
    pub fn has_rule_for(&self, api_version: &str, kind: &str) -> bool {
        let offline = self.0.iter().filter(|instance| instance.runs_offline());
        let mut rules = offline.flat_map(|it| it.description.hooks()).flat_map(|hook| &hook.rules);
        // Offline, every kind but Namespace is taken to be namespaced.
        let request = request(api_version, kind, "any");
        rules.any(|rule| rule_matches(rule, &request))
    }

    /// Goes on with `admission`, which for a pod may hold what was said of its workload.
    pub async fn run(&self, mut admission: Admission, creation: Creation<'_>) -> Admission {
        let stage = |stage| self.0.iter().filter(move |it| it.endpoint.stage == stage);
        let mut called = Vec::new();
        for instance in stage(Stage::Mutating) {
            if admission.call(instance, creation, |_| true).await == Call::Allowed {
                called.push((instance, admission.object.clone()));
            }
        }
        for (instance, left) in called {
            if admission.object != left {
                admission.call(instance, creation, |hook| hook.reinvoke).await;
            }
        }
        if creation.is_pod() {
            workload::prepare_for_validation(&mut admission.object);
        }
        for instance in stage(Stage::Validating) {
            admission.call(instance, creation, |_| true).await;
        }
        admission
    }
}

impl Creation<'_> {
    pub fn is_pod(&self) -> bool {
        (self.api_version, self.kind) == ("v1", "Pod")
    }
}

impl Admission {
    pub fn of(object: Value) -> Self {
        Self { object, ..Self::default() }
    }

    async fn call(
        &mut self,
        instance: &Instance,
        creation: Creation<'_>,
        is_due: fn(&Hook) -> bool,
    ) -> Call {
        let mut request = request(creation.api_version, creation.kind, creation.namespace);
        let is_called = |hook| is_due(hook) && self.is_selected(hook, &request, creation);
        if self.denial.is_some() || !instance.description.hooks().iter().any(is_called) {
            return Call::NotMade;
        }
        let name = instance.endpoint.name;
        if !instance.runs_offline() {
            return self.skip(name, "it needs a live cluster or other services".to_owned());
        }
        request.name = self.object["metadata"]["name"].as_str().unwrap_or_default().to_owned();
        request.object = serde_json::value::to_raw_value(&self.object).ok();
        let (lookups, deadline) = (Lookups::new(creation.store), Instant::now() + REVIEW_TIMEOUT);
        let answer = instance.review(&request, &Context::new(&lookups, deadline), deadline).await;
        match (answer.verdict.denial, lookups.missed()) {
            (Some(_), Some(what)) => self.skip(name, format!("the inputs have no {what}")),
            (Some(status), None) => self.deny(name, status.message),
            (None, _) => {
                // A mutator that only warns says the same when it is called again.
                let mut warnings = answer.verdict.warnings;
                warnings.retain(|warning| !self.warnings.contains(warning));
                self.warnings.extend(warnings);
                if let Err(error) = json_patch::patch(&mut self.object, &answer.patch) {
                    return self.deny(name, format!("its patch does not apply: {error}"));
                }
                if creation.is_pod() {
                    workload::set_defaults(&mut self.object);
                }
                Call::Allowed
            }
        }
    }

    fn skip(&mut self, endpoint: &'static str, why: String) -> Call {
        self.not_run.push((endpoint, why));
        Call::NotMade
    }

    fn deny(&mut self, endpoint: &'static str, message: String) -> Call {
        self.denial = Some((endpoint, message));
        Call::Denied
    }

    /// `matchConditions` are taken to hold: an endpoint that runs here applies its own.
    fn is_selected(&self, hook: &Hook, request: &Request, creation: Creation) -> bool {
        let labels = Strings::deserialize(&self.object["metadata"]["labels"]).unwrap_or_default();
        let mut namespace_labels = creation.namespace_labels.clone();
        namespace_labels.insert(NAME_LABEL.to_owned(), creation.namespace.to_owned());
        hook.rules.iter().any(|rule| rule_matches(rule, request))
            && selector::matches(&hook.namespace_selector, &namespace_labels)
            && selector::matches(&hook.object_selector, &labels)
    }
}

/// The request that creates an object of this kind, without the object and its name.
fn request(api_version: &str, kind: &str, namespace: &str) -> Request {
    let (group, version) = split_api_version(api_version);
    let mut request = Request::default();
    request.uid = "ravelin-check".to_owned();
    request.operation = shared::review::Operation::Create;
    request.dry_run = true;
    (request.kind.group, request.kind.version) = (group.to_owned(), version.to_owned());
    (request.resource.group, request.resource.version) = (group.to_owned(), version.to_owned());
    (request.kind.kind, request.resource.resource) = (kind.to_owned(), plural_of(kind));
    request.namespace = namespace.to_owned();
    request
}
