//! What a transcript expects so far, with variables for the ports that are allocated.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::views::KINDS;
use crate::support::text;

#[derive(Clone)]
pub struct Expectation {
    /// The range of each pool.
    pools: Value,
    views: BTreeMap<String, Value>,
    ports: BTreeMap<String, u64>,
}

impl Expectation {
    pub fn new(pools: &Value) -> Self {
        Self { pools: pools.clone(), views: BTreeMap::new(), ports: BTreeMap::new() }
    }

    pub fn lay_over(&mut self, changes: &Value) {
        self.views.extend(changes.as_object().cloned().unwrap_or_default());
        self.views.retain(|_, view| !view.is_null());
    }

    /// `value`, with each `${variable}` that is known replaced by its port.
    pub fn with_ports(&self, value: &Value) -> Value {
        let fill = |json: String, (name, port): (&String, &u64)| {
            json.replace(&format!("${{{name}}}"), &port.to_string())
                .replace(&format!("\"#{name}\""), &port.to_string())
        };
        serde_json::from_str(&self.ports.iter().fold(value.to_string(), fill)).unwrap()
    }

    /// Compares the objects of these kinds. Only a match gives variables their ports.
    pub fn compare(
        &mut self,
        actual: &BTreeMap<String, Value>,
        kinds: &[&str],
    ) -> Result<(), String> {
        let (mut tried, mut unexpected) = (self.clone(), actual.clone());
        for kind in KINDS.iter().filter(|kind| kinds.contains(kind)) {
            for (name, view) in
                self.views.iter().filter(|(it, _)| it.starts_with(&format!("{kind}/")))
            {
                let name = text(&tried.with_ports(&json!(name))).to_owned();
                tried.matches(&name, view, &unexpected.remove(&name).unwrap_or_default())?;
            }
        }
        if let Some(name) = unexpected.keys().next() {
            return Err(format!("{name} is not expected"));
        }
        tried.check_ports()?;
        *self = tried;
        Ok(())
    }

    fn matches(&mut self, path: &str, expected: &Value, actual: &Value) -> Result<(), String> {
        let is_same = match (expected, actual) {
            (Value::String(any), _) if any == "*" => true,
            (Value::String(variable), Value::Number(port)) if variable.starts_with('#') => {
                let port = port.as_u64().unwrap();
                *self.ports.entry(variable[1..].to_owned()).or_insert(port) == port
            }
            (Value::Object(wanted), Value::Object(found)) => {
                // In the order of the alphabet, so a pod's containers come before its network.
                for key in wanted.keys().chain(found.keys()).collect::<BTreeSet<_>>() {
                    self.matches(&format!("{path}.{key}"), &expected[key], &actual[key])?;
                }
                true
            }
            (Value::Array(wanted), Value::Array(found)) if wanted.len() == found.len() => {
                for (index, (wanted, found)) in wanted.iter().zip(found).enumerate() {
                    self.matches(&format!("{path}[{index}]"), wanted, found)?;
                }
                true
            }
            _ => self.with_ports(expected) == *actual,
        };
        if is_same { Ok(()) } else { Err(format!("{path} is {actual}, and not {expected}")) }
    }

    /// The ports that are expected together must differ, and be in their pools.
    fn check_ports(&self) -> Result<(), String> {
        let (state, mut taken) = (json!(self.views).to_string(), BTreeSet::new());
        for (name, &port) in
            self.ports.iter().filter(|(it, _)| state.contains(&format!("\"#{it}\"")))
        {
            let (pool, _) = name.rsplit_once('.').unwrap();
            let range = &self.pools[pool];
            let [min, max] = ["min", "max"].map(|key| range[key].as_u64().unwrap());
            let is_blocked =
                range["blocked"].as_array().is_some_and(|it| it.contains(&json!(port)));
            if !(min..=max).contains(&port) || is_blocked || !taken.insert((pool, port)) {
                return Err(format!("{name} may not be {port}"));
            }
        }
        Ok(())
    }
}
