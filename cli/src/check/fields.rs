//! Finds the fields of a workload that are misspelt, misplaced or of the wrong type.
//!
//! The checks read only the fields that they know, so `privilged: true` would pass them. Here the
//! pod is read into the API's own types, by a deserializer that notes what those leave over.

use std::cell::RefCell;

use k8s_openapi::api::core::v1::PodSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{Deserialize, Deserializer, IntoDeserializer, Visitor};
use serde_json::{Error, Map, Value};
use shared::yaml::Node;

use super::report::{Problem, Severity};
use crate::pod_template::spell;

/// Fields that people put in the wrong place, where they do nothing.
const SECURITY_FIELDS: [&str; 24] = [
    "allowPrivilegeEscalation",
    "appArmorProfile",
    "capabilities",
    "containers",
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "hostPath",
    "hostPort",
    "hostProcess",
    "hostUsers",
    "initContainers",
    "privileged",
    "procMount",
    "readOnlyRootFilesystem",
    "runAsGroup",
    "runAsNonRoot",
    "runAsUser",
    "seLinuxOptions",
    "seccompProfile",
    "securityContext",
    "sysctls",
    "volumes",
    "windowsOptions",
];

pub struct Fault {
    /// Keys and indices, from the workload's root.
    pub path: Vec<String>,
    pub severity: Severity,
    pub problem: String,
}

impl Fault {
    pub fn locate(&self, file: &str, root: &Node) -> Problem {
        Problem {
            file: file.to_owned(),
            line: Some(root.nearest(&self.path).line()),
            severity: self.severity,
            message: format!("{}: {}", spell(&self.path), self.problem),
        }
    }
}

/// For an object that holds no pod.
pub fn metadata_faults(object: &Value) -> Vec<Fault> {
    let log = Log::default();
    let root = Walk { value: object, parent: None, log: &log };
    root.child(Step::Key("metadata"), &object["metadata"]).read::<ObjectMeta>();
    log.faults.into_inner()
}

/// `template` holds the keys that lead from `object` to its pod.
pub fn faults(object: &Value, template: &[&str]) -> Vec<Fault> {
    let log = Log::default();
    descend(&Walk { value: object, parent: None, log: &log }, template);
    log.faults.into_inner()
}

/// For the pod's spec in a custom kind, which may have fields of its own and read others its own way.
pub fn custom_faults(spec: &Value, path: &[String]) -> Vec<Fault> {
    let log = Log::default();
    Walk { value: spec, parent: None, log: &log }.read::<PodSpec>();
    let faults = log.faults.into_inner().into_iter().filter(|it| it.severity == Severity::Error);
    let as_warning =
        |it: Fault| Fault { path: [path, &it.path].concat(), severity: Severity::Warning, ..it };
    faults.map(as_warning).collect()
}

/// Above the pod only security fields are looked for: the rest differs between API versions.
fn descend(walk: &Walk, template: &[&str]) {
    for (key, value) in walk.value.as_object().into_iter().flatten() {
        let child = walk.child(Step::Key(key), value);
        match (template, key.as_str()) {
            ([next, rest @ ..], _) if next == key => descend(&child, rest),
            ([], "spec") => child.read::<PodSpec>(),
            (_, "metadata") => child.read::<ObjectMeta>(),
            ([], "apiVersion" | "kind" | "status") => {}
            ([], _) => child.unknown(key, &["metadata", "spec"]),
            // Every workload has these, and looking for a likeness is slow.
            (_, "apiVersion" | "kind" | "replicas" | "selector" | "status") => {}
            _ if closest(key, &SECURITY_FIELDS).is_some() => child.unknown(key, &[]),
            _ => {}
        }
    }
}

fn closest(key: &str, names: &[&'static str]) -> Option<&'static str> {
    let key = key.to_lowercase();
    let near = names.iter().filter(|name| name.len().abs_diff(key.len()) <= 2);
    let distances = near.map(|&name| (strsim::osa_distance(&key, &name.to_lowercase()), name));
    distances.min().filter(|&(distance, name)| distance <= 2.min(name.len() / 3)).map(|it| it.1)
}

#[derive(Default)]
struct Log {
    faults: RefCell<Vec<Fault>>,
    /// Where the error that is on its way up began.
    failed_at: RefCell<Option<Vec<String>>>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

#[derive(Clone, Copy)]
struct Walk<'a> {
    value: &'a Value,
    parent: Option<(&'a Walk<'a>, Step<'a>)>,
    log: &'a Log,
}

impl<'a> Walk<'a> {
    fn child(&'a self, step: Step<'a>, value: &'a Value) -> Self {
        Self { value, parent: Some((self, step)), log: self.log }
    }

    fn path(&self) -> Vec<String> {
        let Some((parent, step)) = self.parent else { return Vec::new() };
        let mut path = parent.path();
        path.push(match step {
            Step::Key(key) => key.to_owned(),
            Step::Index(index) => index.to_string(),
        });
        path
    }

    fn read<T: for<'de> Deserialize<'de>>(self) {
        if let Err(error) = T::deserialize(self) {
            let path = self.log.failed_at.take().unwrap_or_else(|| self.path());
            let fault = Fault { path, severity: Severity::Error, problem: error.to_string() };
            self.log.faults.borrow_mut().push(fault);
        }
    }

    /// A field that resembles none may be newer than Ravelin, so it is only a warning.
    fn unknown(&self, key: &str, known: &[&'static str]) {
        let path = self.path();
        let (severity, problem) = if let Some(meant) = closest(key, known) {
            (Severity::Error, format!("unknown field; did you mean {meant}?"))
        } else if closest(key, &SECURITY_FIELDS).is_some() {
            (Severity::Error, "this field does not belong here, and has no effect".to_owned())
        } else if path.iter().any(|step| step == "securityContext") {
            (Severity::Error, "unknown field".to_owned())
        } else {
            (Severity::Warning, "unknown field".to_owned())
        };
        self.log.faults.borrow_mut().push(Fault { path, severity, problem });
    }

    fn entries<'de, V: Visitor<'de>>(
        &self,
        entries: impl Iterator<Item = (&'a String, &'a Value)>,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let entries = entries.map(|(key, value)| (&**key, self.child(Step::Key(key), value)));
        visitor.visit_map(MapDeserializer::new(entries))
    }

    fn locate<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        result.inspect_err(|_| {
            self.log.failed_at.borrow_mut().get_or_insert_with(|| self.path());
        })
    }
}

impl IntoDeserializer<'_, Error> for Walk<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// As in Go, a null is the zero value of whatever is expected.
impl<'de> Deserializer<'de> for Walk<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.locate(match self.value {
            Value::Null => visitor.visit_i64(0),
            Value::Bool(value) => visitor.visit_bool(*value),
            Value::Number(number) => number.clone().deserialize_any(visitor),
            Value::String(text) => visitor.visit_str(text),
            Value::Array(items) => {
                let items =
                    items.iter().enumerate().map(|(at, it)| self.child(Step::Index(at), it));
                visitor.visit_seq(SeqDeserializer::new(items))
            }
            Value::Object(entries) => self.entries(entries.iter(), visitor),
        })
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.value.is_null() { visitor.visit_str("") } else { self.deserialize_any(visitor) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let empty = Map::new();
        let Some(entries) = self.value.as_object().or(self.value.is_null().then_some(&empty))
        else {
            return self.deserialize_any(visitor);
        };
        let is_known = |key: &String| fields.contains(&key.as_str());
        for (key, value) in entries.iter().filter(|(key, _)| !is_known(key)) {
            self.child(Step::Key(key), value).unknown(key, fields);
        }
        self.locate(self.entries(entries.iter().filter(|(key, _)| is_known(key)), visitor))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str bytes byte_buf unit
        unit_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
