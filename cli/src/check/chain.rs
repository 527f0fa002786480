//! The configured webhooks other than Pod Security, run as an apiserver runs a dry run.

use std::collections::HashSet;

use images::{ImagePin, ImagePolicy};
use serde::Deserialize;
use serde_json::Value;
use shared::description::{Hook, Stage};
use shared::matching::{rule_matches, rule_matches_in_any_version};
use shared::selector::{self, NAME_LABEL};
use shared::view::{StringMap, Strings};
use shared::{Context, Instance, Request, Webhook};
use tokio::time::Instant;

use super::created::{self, Owner};
use super::kinds::plural_of;
use super::store::{Lookups, Store};
use crate::findings::{self, Findings, REVIEW_TIMEOUT};
use crate::online::Online;
use crate::workload;

pub struct Chain {
    called: Vec<Instance>,
    /// The validators that list their findings, and so do not end the chain.
    listing: Vec<Instance>,
}

/// An object as the endpoints have left it so far, and what they said.
#[derive(Default)]
pub struct Admission {
    pub object: Value,
    pub warnings: Vec<String>,
    /// The endpoints that a cluster would have called, each with why it could not be run.
    pub not_run: Vec<(&'static str, String)>,
    /// The endpoint that refused the object, and its words.
    pub denial: Option<(&'static str, String)>,
    pub findings: Findings,
    /// Whether those were made without the defaults that an apiserver would add.
    pub is_undefaulted: bool,
    /// The pod before `pod-security-fix` first changed it.
    pub unfixed: Option<Value>,
}

/// What is created, and where.
#[derive(Clone, Copy)]
pub struct Creation<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub resource: &'a str,
    pub namespace: &'a str,
    pub namespace_labels: &'a StringMap,
    pub store: &'a Store,
    /// Set for what is made from a workload.
    pub owner: Option<Owner<'a>>,
}

#[derive(PartialEq)]
enum Call {
    Allowed,
    Denied,
    NotMade,
}

impl Chain {
    pub fn new(mut instances: Vec<Instance>, online: Online) -> Self {
        // The checker applies Pod Security itself, to give each violation its line and remedy.
        instances.retain(|instance| instance.endpoint.name != pod_security::PodSecurity::NAME);
        // It judges images too. Online they are pinned here, because later endpoints see the digests.
        instances.retain(|instance| match instance.endpoint.name {
            ImagePin::NAME => online.online,
            name => name != ImagePolicy::NAME,
        });
        // An apiserver goes by the names of the webhook configurations.
        instances.sort_by_key(|instance| instance.endpoint.name);
        let is_listing = |it: &Instance| it.description.lists_findings() && it.runs_offline();
        let (listing, called) = instances.into_iter().partition(is_listing);
        Self { called, listing }
    }

    pub fn is_empty(&self) -> bool {
        self.called.is_empty() && self.listing.is_empty()
    }

    /// Whether it has a validator.
    pub fn can_refuse(&self) -> bool {
        self.called.iter().chain(&self.listing).any(|it| it.endpoint.stage == Stage::Validating)
    }

    pub fn notes(&self) -> Vec<String> {
        findings::notes(&self.listing)
    }

    /// Whether an endpoint that runs offline may be called for this request.
    pub fn has_rule_for(&self, request: &Request) -> bool {
        let offline = self.called.iter().filter(|instance| instance.runs_offline());
        let mut rules = offline.flat_map(|it| it.description.hooks()).flat_map(|hook| &hook.rules);
        rules.any(|rule| rule_matches(rule, request)) || self.listing_for(request).next().is_some()
    }

    /// The plural of a custom kind. A rule may show that it is the singular, as for `PodChaos`.
    pub fn guess_plural(&self, kind: &str) -> String {
        let hooks = self.listing.iter().flat_map(|it| it.description.hooks());
        let mut named =
            hooks.flat_map(|hook| &hook.rules).flat_map(|rule| rule.resources.iter().flatten());
        named.find(|it| it.eq_ignore_ascii_case(kind)).cloned().unwrap_or_else(|| plural_of(kind))
    }

    /// They compare versions themselves, to say so if they cannot convert.
    fn listing_for(&self, request: &Request) -> impl Iterator<Item = &Instance> {
        self.listing.iter().filter(|instance| {
            let mut rules = instance.description.hooks().iter().flat_map(|hook| &hook.rules);
            rules.any(|rule| rule_matches_in_any_version(rule, request))
        })
    }

    /// Goes on with `admission`, which for a pod may hold what was said of its workload.
    pub async fn run(&self, mut admission: Admission, creation: Creation<'_>) -> Admission {
        let stage = |stage| self.called.iter().filter(move |it| it.endpoint.stage == stage);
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
        if admission.denial.is_none() {
            self.list_findings(&mut admission, creation).await;
        }
        for instance in stage(Stage::Validating) {
            admission.call(instance, creation, |_| true).await;
        }
        admission
    }

    /// Adds what the endpoints that list their findings say of the object as it is now.
    pub async fn list_findings(&self, admission: &mut Admission, creation: Creation<'_>) {
        if self.listing.is_empty() {
            return;
        }
        let request = creation.request();
        let instances: Vec<_> = self.listing_for(&request).collect();
        if instances.is_empty() || !admission.object.is_object() {
            return;
        }
        let mut object = admission.object.clone();
        // The items of a typed list may leave these out.
        (object["apiVersion"], object["kind"]) =
            (creation.api_version.into(), creation.kind.into());
        admission.is_undefaulted |=
            !created::complete(&mut object, creation.namespace, creation.owner);
        let (request, lookups) =
            (findings::as_real_creation(request, &object), Lookups::new(creation.store));
        for instance in instances {
            admission.findings.ask(instance, &request, &lookups, None).await;
        }
    }
}

impl Creation<'_> {
    /// The request, without the object and its name.
    pub fn request(&self) -> Request {
        findings::creation(self.api_version, self.kind, self.resource.to_owned(), self.namespace)
    }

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
        let mut request = creation.request();
        let is_called = |hook| is_due(hook) && self.is_selected(hook, &request, creation);
        if self.denial.is_some() || !instance.description.hooks().iter().any(is_called) {
            return Call::NotMade;
        }
        let name = instance.endpoint.name;
        if !instance.runs_offline() && name != ImagePin::NAME {
            return self.skip(name, "it needs a live cluster or other services".to_owned());
        }
        request.name = self.object["metadata"]["name"].as_str().unwrap_or_default().to_owned();
        request.object = serde_json::value::to_raw_value(&self.object).ok();
        let (lookups, deadline) = (Lookups::new(creation.store), Instant::now() + REVIEW_TIMEOUT);
        let answer = instance.review(&request, &Context::new(&lookups, deadline), deadline).await;
        match (answer.verdict.denial, lookups.missed()) {
            // The checker meets the same obstacle, and gives it its line.
            (Some(_), _) if name == ImagePin::NAME => Call::NotMade,
            (Some(_), Some(what)) => self.skip(name, format!("the inputs have no {what}")),
            (Some(status), None) => self.deny(name, status.message),
            (None, _) => {
                // A mutator that only warns says the same when it is called again.
                let mut warnings = answer.verdict.warnings;
                let known: HashSet<_> = self.warnings.iter().collect();
                warnings.retain(|warning| !known.contains(warning));
                self.warnings.extend(warnings);
                if name == pod_security::PodSecurityFix::NAME && !answer.patch.is_empty() {
                    self.unfixed.get_or_insert_with(|| self.object.clone());
                }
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
            && (creation.namespace.is_empty()
                || selector::matches(&hook.namespace_selector, &namespace_labels))
            && selector::matches(&hook.object_selector, &labels)
    }
}
