//! Reads webhook configuration objects, `v1` and `v1beta1`, alone or in a List.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use shared::config::{ConfigError, InvalidField, Section, require};
use shared::description::Stage;
use shared::matching::written::{FailurePolicy, MAX_CONDITIONS, MatchPolicy, Rule, Selector};
use shared::names::is_dns_subdomain;
use shared::quote::Quoted;

use super::client_config;
use super::settings::Settings;
use crate::conditions::Condition;
use crate::downstream::REVIEW_VERSIONS;
use crate::hook::{Definition, Downstream, SideEffects};

// k8s-openapi's types pass over unknown fields, so a misspelt selector would select everything.
shared::view! {
    struct Header {
        api_version: String,
        kind: String,
        metadata: Name,
    }

    struct Name {
        name: String,
    }

    #[serde(deny_unknown_fields)]
    struct Entry {
        name: String,
        /// This field is read separately, since serde's errors would quote a misplaced URL.
        client_config: Value,
        rules: Vec<Rule>,
        match_policy: Option<MatchPolicy>,
        namespace_selector: Selector,
        object_selector: Selector,
        match_conditions: Vec<MatchCondition>,
        failure_policy: Option<FailurePolicy>,
        timeout_seconds: Option<u64>,
        side_effects: Option<SideEffects>,
        admission_review_versions: Vec<String>,
        reinvocation_policy: Option<ReinvocationPolicy>,
    }

    #[serde(deny_unknown_fields)]
    struct MatchCondition {
        name: String,
        expression: String,
    }
}

#[derive(Debug, Deserialize, PartialEq)]
enum ReinvocationPolicy {
    Never,
    IfNeeded,
}

/// The object around an entry.
struct Parent {
    name: String,
    stage: Stage,
    is_beta: bool,
}

/// Adds the hooks of one document to those of the documents before it.
pub(super) fn read(
    document: &Section,
    settings: &Settings,
    hooks: &mut Vec<Downstream>,
) -> Result<(), ConfigError> {
    let list: Header = document.parse()?;
    let Some(item_kind) = list.kind.strip_suffix("List") else {
        return read_object(document, list, settings, hooks);
    };
    document.items("items")?.iter().try_for_each(|item| {
        let mut header: Header = item.parse()?;
        // The API's own lists leave these out of their items.
        if header.kind.is_empty() {
            (header.kind, header.api_version) = (item_kind.to_owned(), list.api_version.clone());
        }
        read_object(item, header, settings, hooks)
    })
}

fn read_object(
    object: &Section,
    header: Header,
    settings: &Settings,
    hooks: &mut Vec<Downstream>,
) -> Result<(), ConfigError> {
    let parent = Parent::of(header)
        .map_err(|InvalidField { field, problem }| object.invalid(&field, problem))?;
    let keys = object.parse::<BTreeMap<String, serde::de::IgnoredAny>>()?.into_keys();
    let known = ["apiVersion", "kind", "metadata", "webhooks"];
    if let Some(key) = keys.into_iter().find(|key| !known.contains(&key.as_str())) {
        let problem = format!("unknown key, expected one of {}", known.join(", "));
        return Err(object.invalid(&key, problem));
    }
    for written in object.items("webhooks")? {
        let entry: Entry = written.parse()?;
        let name = entry.name.clone();
        let hook = entry.into_hook(&parent, settings, object.cluster());
        let hook = hook.and_then(|hook| check_name(&hook, hooks).map(|()| hook));
        hooks.push(hook.map_err(|InvalidField { field, problem }| {
            written.invalid(&field, format!("webhook {}: {problem}", Quoted(&name)))
        })?);
    }
    Ok(())
}

fn check_name(hook: &Downstream, earlier: &[Downstream]) -> Result<(), InvalidField> {
    let is_same = |other: &Downstream| {
        (other.stage, &other.configuration, &other.name)
            == (hook.stage, &hook.configuration, &hook.name)
    };
    let problem = format!("the name is already used in {}", Quoted(&hook.configuration));
    require(!earlier.iter().any(is_same), "name", &problem)
}

impl Parent {
    fn of(header: Header) -> Result<Self, InvalidField> {
        let stage = match header.kind.as_str() {
            "ValidatingWebhookConfiguration" => Some(Stage::Validating),
            "MutatingWebhookConfiguration" => Some(Stage::Mutating),
            _ => None,
        };
        let kinds = "must be ValidatingWebhookConfiguration, MutatingWebhookConfiguration or List";
        let stage = stage.ok_or_else(|| InvalidField::new("kind", kinds))?;
        let version = header.api_version.strip_prefix("admissionregistration.k8s.io/");
        let is_known = matches!(version, Some("v1" | "v1beta1"));
        require(is_known, "apiVersion", "must be admissionregistration.k8s.io/v1 or /v1beta1")?;
        let name = header.metadata.name;
        require(!name.is_empty(), "metadata.name", "is required, since it decides the order")?;
        Ok(Self { name, stage, is_beta: version == Some("v1beta1") })
    }
}

impl Entry {
    fn into_hook(
        mut self,
        parent: &Parent,
        settings: &Settings,
        cluster: &str,
    ) -> Result<Downstream, InvalidField> {
        require(is_dns_subdomain(&self.name), "name", "must be a lowercase RFC 1123 subdomain")?;
        if parent.is_beta {
            self.default_as_beta();
        }
        let hook_settings = settings.of_hook(&parent.name, &self.name);
        let secret = hook_settings.and_then(|it| it.bearer_token_secret.as_deref());
        let in_client_config = |invalid: InvalidField| invalid.within("clientConfig");
        let address = client_config::read(&self.client_config, secret, settings.service_proxy)
            .map_err(in_client_config)?;
        let target = client_config::target(&address, cluster).map_err(in_client_config)?;

        let shadow = hook_settings.is_some_and(|it| it.shadow);
        let missing = || InvalidField::new("sideEffects", "must be None or NoneOnDryRun");
        let side_effects = self.side_effects.ok_or_else(missing)?;
        let problem = "a shadow hook is sent dry runs, so this must be None or NoneOnDryRun";
        require(!shadow || side_effects != SideEffects::Some, "sideEffects", problem)?;

        let timeout = self.timeout_seconds.unwrap_or(10);
        require((1..=30).contains(&timeout), "timeoutSeconds", "must be from 1 to 30")?;
        let may_be_set = parent.stage == Stage::Mutating || self.reinvocation_policy.is_none();
        require(may_be_set, "reinvocationPolicy", "only a mutating webhook has one")?;

        let read_rule = |(index, rule): (usize, Rule)| rule.read(&format!("rules[{index}]"));
        let definition = Definition {
            review_version: self.review_version()?,
            conditions: self.conditions()?,
            name: self.name,
            configuration: parent.name.clone(),
            stage: parent.stage,
            address,
            rules: self.rules.into_iter().enumerate().map(read_rule).collect::<Result<_, _>>()?,
            exact_versions: self.match_policy == Some(MatchPolicy::Exact),
            namespace_selector: self.namespace_selector.read("namespaceSelector")?,
            object_selector: self.object_selector.read("objectSelector")?,
            fail_closed: !shadow && self.failure_policy != Some(FailurePolicy::Ignore),
            timeout: Duration::from_secs(timeout),
            side_effects,
            reinvoke: self.reinvocation_policy == Some(ReinvocationPolicy::IfNeeded),
            shadow,
            proxied_services: OnceLock::new(),
        };
        Ok(Downstream { definition: definition.into(), target })
    }

    fn default_as_beta(&mut self) {
        self.match_policy.get_or_insert(MatchPolicy::Exact);
        self.failure_policy.get_or_insert(FailurePolicy::Ignore);
        self.timeout_seconds.get_or_insert(30);
        self.side_effects.get_or_insert(SideEffects::Some);
        if self.admission_review_versions.is_empty() {
            self.admission_review_versions.push("v1beta1".to_owned());
        }
    }

    fn review_version(&self) -> Result<&'static str, InvalidField> {
        let known = |version: &String| {
            REVIEW_VERSIONS.into_iter().find(|known| known.rsplit('/').next() == Some(version))
        };
        let first = self.admission_review_versions.iter().find_map(known);
        first.ok_or_else(|| {
            InvalidField::new("admissionReviewVersions", "must include v1 or v1beta1")
        })
    }

    fn conditions(&self) -> Result<Vec<Condition>, InvalidField> {
        let is_few = self.match_conditions.len() <= MAX_CONDITIONS;
        require(is_few, "matchConditions", &format!("may hold at most {MAX_CONDITIONS}"))?;
        let compile = |(index, written): (usize, &MatchCondition)| {
            let at = |field| format!("matchConditions[{index}].{field}");
            require(!written.name.is_empty(), &at("name"), "is required")?;
            Condition::compile(&written.expression).map_err(|error| {
                InvalidField::new(&at("expression"), format!("is not valid CEL {error}"))
            })
        };
        self.match_conditions.iter().enumerate().map(compile).collect()
    }
}
