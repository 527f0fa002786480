//! The objects among the inputs, which answer a webhook's lookups in place of a cluster.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use shared::cluster::{Call, Cluster, ClusterError, Resource};
use shared::quote::Quoted;
use shared::view::StringMap;
use shared::yaml::Node;

use super::kinds::plural_of;

#[derive(Default)]
pub struct Store {
    /// By group and plural, then by name and namespace. A later one replaces one of the same name.
    objects: HashMap<(String, String), BTreeMap<(String, String), Node>>,
    labels: HashMap<String, StringMap>,
}

impl Store {
    pub fn add(&mut self, group: &str, kind: &str, namespace: &str, name: &str, node: &Node) {
        let collection = self.objects.entry((group.into(), plural_of(kind))).or_default();
        collection.insert((name.into(), namespace.into()), node.clone());
    }

    /// As applying a Namespace does, this keeps the labels that it does not mention.
    pub fn label(&mut self, namespace: &str, labels: StringMap) {
        self.labels.entry(namespace.to_owned()).or_default().extend(labels);
    }

    /// The labels of a namespace, if it is among the inputs.
    pub fn labels(&self, namespace: &str) -> Option<&StringMap> {
        self.labels.get(namespace)
    }

    /// Makes a Namespace's manifest what a cluster would hold once all the inputs are applied.
    fn complete(&self, namespace: &mut Value) {
        let name = namespace["metadata"]["name"].as_str();
        if let Some(labels) = name.and_then(|name| self.labels(name)) {
            namespace["metadata"]["labels"] = json!(labels);
        }
        shared::defaults::apply(namespace);
    }

    fn find(
        &self,
        resource: Resource,
        namespace: Option<&str>,
        name: Option<&str>,
    ) -> impl Iterator<Item = &Node> {
        let collection = self.objects.get(&(resource.group.into(), resource.plural.into()));
        let first = (name.unwrap_or_default().to_owned(), String::new());
        let from_name = collection.map(|objects| objects.range(first..)).into_iter().flatten();
        from_name
            .take_while(move |(key, _)| name.is_none_or(|name| key.0 == name))
            .filter(move |(key, _)| namespace.is_none_or(|namespace| key.1 == namespace))
            .map(|(_, node)| node)
    }
}

/// One review's lookups, which remember what the inputs lacked.
pub struct Lookups<'a> {
    store: &'a Store,
    made: Mutex<Vec<Lookup>>,
}

struct Lookup {
    what: String,
    is_list: bool,
    found: bool,
}

impl<'a> Lookups<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, made: Mutex::default() }
    }

    /// What a cluster may have that would have changed the answer. An empty list is no such thing
    /// if another lookup found what the review was about.
    pub fn missed(self) -> Option<String> {
        let made = self.made.into_inner().ok()?;
        let found_nothing = made.iter().all(|lookup| !lookup.found);
        let missed = made.into_iter().filter(|it| !it.found && (!it.is_list || found_nothing));
        missed.min_by_key(|lookup| lookup.is_list).map(|lookup| lookup.what)
    }

    fn answer(&self, call: &Call) -> Result<Value, ClusterError> {
        if call.method != http::Method::GET {
            return Err(ClusterError::DryRun(call.resource.plural));
        }
        let found = self.store.find(call.resource, call.namespace, call.name);
        let mut found: Vec<_> = found.map(Node::to_value).collect();
        if call.resource == Resource::NAMESPACES {
            found.iter_mut().for_each(|namespace| self.store.complete(namespace));
        }
        let name = call.name.map(|name| format!(" {}", Quoted(name))).unwrap_or_default();
        let place = call.namespace.map(|it| format!(" in {}", Quoted(it))).unwrap_or_default();
        let what = format!("{}{name}{place}", call.resource);
        let absent = ClusterError::Refused { code: 404, message: format!("{what} not found") };
        if let Ok(mut made) = self.made.lock() {
            // Selectors are not applied here, so such a list is treated as one that cannot be made.
            found.retain(|_| call.label_selector.is_none());
            made.push(Lookup { what, is_list: call.name.is_none(), found: !found.is_empty() });
        }
        if call.name.is_some() { found.pop().ok_or(absent) } else { Ok(json!({"items": found})) }
    }
}

impl Cluster for Lookups<'_> {
    fn send<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Bytes, ClusterError>> {
        Box::pin(async { Ok(self.answer(call)?.to_string().into()) })
    }
}
