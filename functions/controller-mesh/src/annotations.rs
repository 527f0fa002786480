//! What a pod's annotations ask for. A malformed one is ignored, with a warning.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value, json};
use shared::view::StringMap;

use crate::quantity::Quantity;
use crate::refusal::Refusal;

const PROXY_RESOURCE: &str = "ctrlmesh.kusionstack.io/proxy-resource";
pub(crate) const ENV_SYNC: &str = "ctrlmesh.kusionstack.io/env-sync";
const ENV_INJECT: &str = "ctrlmesh.kusionstack.io/env-inject";
pub(crate) const LOG_PATH: &str = "ctrlmesh.kusionstack.io/log-path";

/// An apiserver takes no larger request, and stores no larger object.
const MAX_COPIED_BYTES: usize = 3 << 20;

#[derive(Default)]
pub(crate) struct Annotations<'a> {
    pub(crate) proxy_resources: Option<Value>,
    pub(crate) env_sync: Vec<SyncedVariable<'a>>,
    pub(crate) env_inject: Vec<AnyCase<ContainerEnv>>,
    pub(crate) log_path: Option<&'a str>,
    pub(crate) warnings: Vec<String>,
}

/// A variable for the proxy.
pub(crate) struct SyncedVariable<'a> {
    pub(crate) name: &'a str,
    /// `None` to copy the value from an app.
    pub(crate) value: Option<&'a str>,
}

shared::view! {
    #[serde(deny_unknown_fields)]
    struct Resources {
        limits: BTreeMap<String, Quantity>,
        requests: BTreeMap<String, Quantity>,
        claims: Vec<AnyCase<BTreeMap<String, String>>>,
    }

    #[serde(deny_unknown_fields)]
    pub(crate) struct ContainerEnv {
        pub(crate) name: String,
        pub(crate) env: Vec<AnyCase<Variable>>,
    }

    #[serde(deny_unknown_fields)]
    pub(crate) struct Variable {
        pub(crate) key: String,
        pub(crate) value: String,
    }
}

/// An object whose own keys match in any case, as the fields of a Go struct do. `null` is an empty one.
#[derive(Debug, Serialize)]
pub(crate) struct AnyCase<T>(pub(crate) T);

impl<'de, T: DeserializeOwned> Deserialize<'de> for AnyCase<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let fields = Option::<Map<_, _>>::deserialize(input)?.unwrap_or_default().into_iter();
        let fields = fields.map(|(key, value)| (key.to_lowercase(), value));
        T::deserialize(Value::Object(fields.collect())).map(Self).map_err(D::Error::custom)
    }
}

impl<'a> Annotations<'a> {
    pub(crate) fn read(written: &'a StringMap) -> Self {
        let mut read = Self::default();
        read.proxy_resources = read.json(written, PROXY_RESOURCE).map(|AnyCase::<Resources>(wanted)| {
            json!({"limits": wanted.limits, "requests": wanted.requests, "claims": wanted.claims})
        });

        read.env_inject = read.json(written, ENV_INJECT).unwrap_or_default();
        let mut variables = read.env_inject.iter().flat_map(|AnyCase(container)| &container.env);
        if variables.any(|AnyCase(variable)| variable.key.is_empty()) {
            read.env_inject.clear();
            read.ignore(ENV_INJECT, "a variable has no key");
        }

        let items = written.get(ENV_SYNC).into_iter().flat_map(|list| list.split(','));
        let items = items.filter(|item| !item.is_empty());
        read.env_sync = items
            .map(|item| match item.split_once('=') {
                Some((name, value)) => SyncedVariable { name, value: Some(value) },
                None => SyncedVariable { name: item, value: None },
            })
            .collect();
        if read.env_sync.iter().any(|variable| variable.name.is_empty()) {
            read.env_sync.clear();
            read.ignore(ENV_SYNC, "a variable has no name");
        }

        read.log_path = written.get(LOG_PATH).map(String::as_str);
        if read.log_path.take_if(|path| path.is_empty()).is_some() {
            read.ignore(LOG_PATH, "it is empty");
        }
        read
    }

    fn json<T: DeserializeOwned>(&mut self, written: &StringMap, key: &str) -> Option<T> {
        let parsed = serde_json::from_str(written.get(key)?);
        parsed.inspect_err(|error| self.ignore(key, error)).ok()
    }

    fn ignore(&mut self, key: &str, problem: impl Display) {
        self.warnings.push(format!("annotation {key} is ignored: {problem}"));
    }
}

/// Refuses an annotation that has one long text copied so often that it could fill the memory.
pub(crate) fn check_copied(key: &str, bytes: usize) -> Result<(), Refusal> {
    match bytes <= MAX_COPIED_BYTES {
        true => Ok(()),
        false => {
            Err(Refusal::new(format!("annotation {key} would make the pod too large to store")))
        }
    }
}
