//! Reads policies, bindings and params from files, and refuses what an apiserver would not store.

mod binding;
mod matcher;
mod policy;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use serde::de::IgnoredAny;
use shared::config::{ConfigError, InvalidField, Section, require};
use shared::names::{is_dns_subdomain, split_api_version};
use shared::quote::Quoted;
use shared::view::Metadata;

use crate::binding::Binding;
use crate::params::{Param, Params, ParamsOfKind};
use crate::policy::{ParamKind, Policy};
use binding::UnjoinedBinding;

const GROUP: &str = "admissionregistration.k8s.io";
const POLICY: &str = "ValidatingAdmissionPolicy";
const BINDING: &str = "ValidatingAdmissionPolicyBinding";

shared::view! {
    struct Header {
        api_version: String,
        kind: String,
        metadata: Metadata,
    }
}

/// A policy or a binding. Unlike k8s-openapi's types, these refuse a misspelt key.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[expect(dead_code, reason = "the other keys are only allowed")]
struct Object<S> {
    api_version: Option<IgnoredAny>,
    kind: Option<IgnoredAny>,
    metadata: IgnoredAny,
    status: Option<IgnoredAny>,
    spec: S,
}

#[derive(Default)]
struct Documents {
    policies: BTreeMap<String, Arc<Policy>>,
    bindings: BTreeMap<String, UnjoinedBinding>,
    params: BTreeMap<ParamKind, ParamsOfKind>,
}

/// The bindings that have a policy, and a warning for each policy or binding that does nothing.
pub(crate) fn files(
    section: &Section,
    files: &[String],
) -> Result<(Vec<Binding>, Vec<String>), ConfigError> {
    let mut documents = Documents::default();
    for (index, file) in files.iter().enumerate() {
        let mut is_empty = true;
        section.read_each(file, |document| {
            is_empty = false;
            documents.add(document, document.parse()?)
        })?;
        if is_empty {
            return Err(section
                .invalid(&format!("files[{index}]"), format!("{} holds no object", Quoted(file))));
        }
    }
    Ok(documents.join())
}

impl Documents {
    fn add(&mut self, document: &Section, header: Header) -> Result<(), ConfigError> {
        let item_kind =
            header.kind.strip_suffix("List").filter(|_| document.part("items").is_some());
        let Some(item_kind) = item_kind else { return self.add_object(document, header) };
        document.items("items")?.iter().try_for_each(|item| {
            let mut own: Header = item.parse()?;
            // The API's own lists leave these out of their items.
            if own.kind.is_empty() {
                (own.kind, own.api_version) = (item_kind.to_owned(), header.api_version.clone());
            }
            self.add_object(item, own)
        })
    }

    fn add_object(&mut self, document: &Section, header: Header) -> Result<(), ConfigError> {
        check_header(&header).map_err(|it| document.invalid(&it.field, it.problem))?;
        let name = header.metadata.name.clone();
        let noun = match header.kind.as_str() {
            POLICY => "policy",
            BINDING => "binding",
            _ => "param",
        };
        let subject = format!("{noun} {}", Quoted(&name));
        let in_subject = |error: ConfigError| error.with_subject(&subject);
        let added = match header.kind.as_str() {
            POLICY => {
                let Object { spec, .. } = document.parse().map_err(in_subject)?;
                policy::compile(name.clone(), spec)
                    .and_then(|it| insert(&mut self.policies, name, it.into()))
            }
            BINDING => {
                let Object { spec, .. } = document.parse().map_err(in_subject)?;
                binding::read(spec).and_then(|it| insert(&mut self.bindings, name, it))
            }
            _ => self.add_param(header, document.parse()?),
        };
        added.map_err(|it| in_subject(document.invalid(&it.field, it.problem)))
    }

    fn add_param(&mut self, header: Header, value: ravelin_cel::Value) -> Result<(), InvalidField> {
        let Header { api_version, kind, metadata } = header;
        let value = value
            .with_field("apiVersion", (&*api_version).into())
            .with_field("kind", (&*kind).into());
        let of_kind = self.params.entry(ParamKind { api_version, kind }).or_default();
        let agrees =
            of_kind.keys().next().is_none_or(|it| it.0.is_empty() == metadata.namespace.is_empty());
        require(agrees, "metadata.namespace", "either every param of a kind has one, or none has")?;
        insert(
            of_kind,
            (metadata.namespace, metadata.name),
            Param { labels: metadata.labels.0, value },
        )
    }

    fn join(self) -> (Vec<Binding>, Vec<String>) {
        let (mut bindings, mut warnings) = (Vec::new(), Vec::new());
        for (name, UnjoinedBinding { policy_name, matcher, param_ref, actions }) in self.bindings {
            let Some(policy) = self.policies.get(&policy_name) else {
                let [name, policy] = [&name, &policy_name].map(|it| Quoted(it));
                warnings.push(format!(
                    "binding {name} does nothing: the files have no policy {policy}"
                ));
                continue;
            };
            let params = match (&policy.param_kind, param_ref) {
                (Some(kind), Some(it)) => {
                    Params::choose(&it, self.params.get(kind).unwrap_or(&BTreeMap::new()))
                }
                _ => Params::none(),
            };
            let namespace_selector =
                matcher::both(&policy.matcher.namespace_selector, &matcher.namespace_selector);
            bindings.push(Binding {
                name,
                policy: Arc::clone(policy),
                matcher,
                namespace_selector,
                params,
                actions,
            });
        }
        bindings.sort_by(|a, b| a.policy.name.cmp(&b.policy.name));
        let unbound = self.policies.values().filter(|policy| Arc::strong_count(policy) == 1);
        warnings.extend(
            unbound
                .map(|it| format!("policy {} does nothing: it has no binding", Quoted(&it.name))),
        );
        (bindings, warnings)
    }
}

fn check_header(Header { api_version, kind, metadata }: &Header) -> Result<(), InvalidField> {
    require(!kind.is_empty(), "kind", "is required")?;
    require(!api_version.is_empty(), "apiVersion", "is required")?;
    require(!metadata.name.is_empty(), "metadata.name", "is required")?;
    require(
        !kind.starts_with("MutatingAdmissionPolicy"),
        "kind",
        "mutating policies are not supported",
    )?;
    let (group, version) = split_api_version(api_version);
    // A misspelt policy or binding must not pass for a param.
    if group == GROUP || kind == POLICY || kind == BINDING {
        require(
            kind == POLICY || kind == BINDING,
            "kind",
            &format!("must be {POLICY} or {BINDING}"),
        )?;
        let is_known = group == GROUP && ["v1", "v1beta1"].contains(&version);
        require(is_known, "apiVersion", &format!("must be {GROUP}/v1 or /v1beta1"))?;
        require(
            is_dns_subdomain(&metadata.name),
            "metadata.name",
            "must be a lowercase RFC 1123 subdomain",
        )?;
    }
    Ok(())
}

fn insert<K: Ord, V>(objects: &mut BTreeMap<K, V>, key: K, object: V) -> Result<(), InvalidField> {
    let Entry::Vacant(place) = objects.entry(key) else {
        return Err(InvalidField::new("metadata.name", "the files have another of this name"));
    };
    place.insert(object);
    Ok(())
}
