//! Sorts documents into workloads to judge and objects that lookups may ask for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;
use shared::names::split_api_version;
use shared::quote::Quoted;
use shared::view::Strings;
use shared::yaml::{self, Document, Node};

use super::chain::Chain;
use super::fields;
use super::files::{self, Source};
use super::helm_sources::HelmSources;
use super::kinds::{Kinds, plural_of};
use super::manifest::{Manifest, Workload};
use super::report::{Problem, Severity};
use super::store::Store;
use crate::api_groups::is_built_in;
use crate::pod_template::{self, PodTemplate};
use crate::workload::{KINDS, Kind};

#[derive(Default)]
pub struct Inputs {
    pub workloads: Vec<Workload>,
    /// The objects that are no workloads, and that an endpoint has a rule for.
    pub others: Vec<Manifest>,
    pub store: Store,
    /// How many objects of each remaining kind there were.
    pub skipped: BTreeMap<String, usize>,
    pub problems: Vec<Problem>,
    pub notes: BTreeSet<String>,
    /// The chart's files that standard input names.
    pub helm_sources: HelmSources,
    /// How many objects with a kind there were.
    objects: usize,
    /// The other objects, until every CRD is read. With each, whether it may count as skipped.
    unsorted: Vec<(Manifest, bool)>,
    kinds: Kinds,
}

impl Inputs {
    pub fn read(
        paths: &[PathBuf],
        default_namespace: &str,
        allows_empty: bool,
        chain: &Chain,
    ) -> Self {
        let mut inputs = Self::default();
        let sources = files::read(paths);
        let parsed: Vec<_> =
            sources.par_iter().map(|it| it.text.as_deref().map(parse).ok()).collect();
        for (Source { name, is_found, text }, documents) in sources.into_iter().zip(parsed) {
            let file = name.into();
            let before = (inputs.objects, inputs.problems.len());
            let has_documents = documents.as_ref().is_some_and(|it| !it.is_empty());
            let mut reader = Reader { inputs: &mut inputs, file, is_found, default_namespace };
            match text {
                Ok(text) => reader.text(&text, documents.unwrap_or_default()),
                Err(cause) => reader.report(Severity::Error, None, cause.to_string()),
            }
            let Reader { file, .. } = reader;
            let has_nothing = before == (inputs.objects, inputs.problems.len());
            if has_nothing && !(allows_empty || is_found && has_documents) {
                // A folder may well hold an empty file, and the whole is looked at below.
                inputs.report_empty(
                    &file,
                    if is_found { Severity::Warning } else { Severity::Error },
                );
            }
        }
        let has_error = inputs.problems.iter().any(|it| it.severity == Severity::Error);
        if inputs.objects == 0 && !has_error && !allows_empty {
            paths
                .iter()
                .for_each(|path| inputs.report_empty(&path.to_string_lossy(), Severity::Error));
        }
        for (manifest, may_be_skipped) in std::mem::take(&mut inputs.unsorted) {
            inputs.sort(manifest, may_be_skipped, chain);
        }
        inputs
    }

    /// Without pipefail, nothing else would tell a pipeline that helm or kustomize failed.
    fn report_empty(&mut self, file: &str, severity: Severity) {
        let message = "holds no object; did the command before it fail? If it may be empty, pass \
                       --allow-empty";
        self.problems.push(Problem {
            file: file.to_owned(),
            line: None,
            severity,
            message: message.to_owned(),
        });
    }

    /// Gives an object its resource and its scope, and keeps it if it holds pods or an endpoint has
    /// a rule for it.
    fn sort(&mut self, mut manifest: Manifest, may_be_skipped: bool, chain: &Chain) {
        let (group, _) = split_api_version(&manifest.api_version);
        let (is_core, known) = (group.is_empty(), self.kinds.resource(group, &manifest.kind));
        manifest.may_be_cluster_scoped =
            known.is_none() && text(&manifest.node, &["metadata", "namespace"]).is_none();
        if known.as_ref().is_some_and(|it| it.is_cluster_scoped) {
            manifest.namespace.clear();
        }
        manifest.resource =
            known.map_or_else(|| chain.guess_plural(&manifest.kind), |it| it.plural);
        if !is_built_in(group) {
            let templates =
                pod_template::find(group, &manifest.node.to_value(), &manifest.namespace);
            if !templates.is_empty() && manifest.namespace.is_empty() {
                self.notes.insert(format!(
                    "the pod templates in {} are not judged: it is cluster-scoped, so their namespace is not known",
                    manifest.kind
                ));
            } else if !templates.is_empty() {
                return self.workloads.extend((0..).zip(templates).map(|(index, template)| {
                    Workload { manifest: manifest.clone(), template, is_first: index == 0 }
                }));
            }
        }
        let has_rule = |namespace| chain.has_rule_for(&manifest.request(namespace));
        if has_rule(&manifest.namespace) || manifest.may_be_cluster_scoped && has_rule("") {
            if is_core && manifest.api_version != "v1" {
                let (file, line) =
                    (manifest.file.to_string(), Some(manifest.node.nearest(["apiVersion"]).line()));
                let message = format!("clusters serve a {} only as apiVersion v1", manifest.kind);
                self.problems.push(Problem { file, line, severity: Severity::Error, message });
            }
            self.others.push(manifest);
        } else if may_be_skipped {
            *self.skipped.entry(manifest.kind).or_default() += 1;
        }
    }
}

struct Reader<'a> {
    inputs: &'a mut Inputs,
    file: Arc<str>,
    is_found: bool,
    default_namespace: &'a str,
}

impl Reader<'_> {
    fn text(&mut self, text: &str, documents: Vec<Result<Document, yaml::Error>>) {
        if &*self.file == files::STDIN {
            self.inputs.helm_sources = HelmSources::read(text);
        }
        for document in documents {
            match document {
                Ok(document) => {
                    self.object(&document.root, ("", ""));
                    for (line, key) in document.duplicates {
                        // Two manifests without a --- between them: the first would go unjudged.
                        let severity =
                            if key == "kind" { Severity::Error } else { Severity::Warning };
                        let message =
                            format!("{} is set twice, and only this one counts", Quoted(&key));
                        self.report(severity, Some(line), message);
                    }
                }
                Err(error) => self.report(Severity::Error, Some(error.line), error.problem),
            }
        }
    }

    /// `implied` is the apiVersion and kind that the items of a typed list may leave out.
    fn object(&mut self, node: &Node, implied: (&str, &str)) {
        let api_version = text(node, &["apiVersion"]).unwrap_or(implied.0);
        let kind = text(node, &["kind"]).unwrap_or(implied.1);
        if kind.is_empty() {
            return self.without_kind(node);
        }
        // As for kubectl, any object with a list of items is a list.
        let items = node.get("items").map(Node::items).unwrap_or_default();
        let may_be_list = node.get("items").is_some() || !api_version.contains('.');
        if !items.is_empty()
            || (may_be_list && kind.ends_with("List") && node.get("spec").is_none())
        {
            if items.is_empty() && has_containers(&node.to_value()) {
                let message = format!("{} holds a pod, but not in a list of items", Quoted(kind));
                self.report(Severity::Error, Some(node.line()), message);
            }
            let implied = (api_version, kind.strip_suffix("List").unwrap_or_default());
            return items.iter().for_each(|item| self.object(item, implied));
        }

        self.inputs.objects += 1;
        // The group of a custom resource has a dot, and its kind may have a built-in one's name.
        let (group, _) = split_api_version(api_version);
        let known = KINDS.iter().find(|known| known.name.eq_ignore_ascii_case(kind));
        let namespace = text(node, &["metadata", "namespace"]).unwrap_or(self.default_namespace);
        if let Some(known) = known.filter(|_| !group.contains('.')) {
            return self.workload(node, known, namespace, (api_version, kind));
        }
        let line = Some(node.nearest(["kind"]).line());
        let name = text(node, &["metadata", "name"]).unwrap_or_default();
        let is_namespace = (group, kind) == ("", "Namespace");
        let mut may_be_skipped = false;
        if is_namespace {
            self.namespace(node, name);
        } else if group.is_empty() && kind.eq_ignore_ascii_case("Namespace") {
            self.report(Severity::Error, line, "kind must be Namespace".to_owned());
        } else if !group.contains('.') && has_containers(&node.to_value()) {
            let message = format!("{} holds a pod, but is no built-in kind", Quoted(kind));
            self.report(Severity::Error, line, message);
        } else {
            may_be_skipped = true;
        }
        if (group, kind) == ("apiextensions.k8s.io", "CustomResourceDefinition") {
            self.inputs.kinds.define(node);
        }
        let manifest =
            self.manifest(node, (api_version, kind), if is_namespace { name } else { namespace });
        self.inputs.unsorted.push((manifest, may_be_skipped));
        self.inputs.store.add(group, kind, namespace, name, node);
    }

    fn workload(
        &mut self,
        node: &Node,
        kind: &'static Kind,
        namespace: &str,
        written: (&str, &str),
    ) {
        let line = |key| Some(node.nearest([key]).line());
        if written.1 != kind.name {
            self.report(Severity::Error, line("kind"), format!("kind must be {}", kind.name));
        }
        if written.0 != kind.api_version {
            let severity = if written.0.is_empty() { Severity::Error } else { Severity::Warning };
            let message =
                format!("clusters serve a {} only as apiVersion {}", kind.name, kind.api_version);
            self.report(severity, line("apiVersion"), message);
        }
        let manifest = self.manifest(node, (kind.api_version, kind.name), namespace);
        self.inputs.workloads.push(Workload {
            manifest,
            template: PodTemplate::of(kind),
            is_first: true,
        });
    }

    fn manifest(
        &self,
        node: &Node,
        (api_version, kind): (&str, &str),
        namespace: &str,
    ) -> Manifest {
        let name = ["name", "generateName"].iter().find_map(|key| text(node, &["metadata", key]));
        Manifest {
            file: Arc::clone(&self.file),
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            namespace: namespace.to_owned(),
            name: name.unwrap_or_default().to_owned(),
            resource: plural_of(kind),
            may_be_cluster_scoped: false,
            node: node.clone(),
        }
    }

    fn namespace(&mut self, node: &Node, name: &str) {
        let mut object = node.to_value();
        let faults = fields::metadata_faults(&object);
        self.inputs.problems.extend(faults.iter().map(|fault| fault.locate(&self.file, node)));
        // Labels of the wrong type are among those faults.
        let labels = object.pointer_mut("/metadata/labels").map(Value::take);
        let labels = labels.and_then(|it| serde_json::from_value::<Strings>(it).ok());
        let labels = labels.unwrap_or_default().0;
        let line = node.nearest(["metadata", "labels"]).line();
        for fault in pod_security::label_faults(&labels) {
            self.report(Severity::Error, Some(line), fault);
        }
        self.inputs.store.label(name, labels);
    }

    /// A folder may hold helm's values or a patch, but nothing that has containers goes unmentioned.
    fn without_kind(&mut self, node: &Node) {
        if self.is_found && !has_containers(&node.to_value()) {
            *self.inputs.skipped.entry("without a kind".to_owned()).or_default() += 1;
        } else {
            self.report(Severity::Error, Some(node.line()), "not an object with a kind".to_owned());
        }
    }

    fn report(&mut self, severity: Severity, line: Option<usize>, message: String) {
        self.inputs.problems.push(Problem { file: self.file.to_string(), line, severity, message });
    }
}

/// Parsing is most of the time that `check` takes, so it uses every core.
fn parse(text: &str) -> Vec<Result<Document, yaml::Error>> {
    Vec::from_iter(yaml::parts(text)).par_iter().flat_map_iter(yaml::Part::documents).collect()
}

fn text<'a>(node: &'a Node, path: &[&str]) -> Option<&'a str> {
    path.iter().try_fold(node, |node, key| node.get(key))?.as_str().filter(|text| !text.is_empty())
}

fn has_containers(value: &Value) -> bool {
    match value {
        Value::Object(fields) => {
            value["spec"]["containers"].is_array() || fields.values().any(has_containers)
        }
        Value::Array(items) => items.iter().any(has_containers),
        _ => false,
    }
}
