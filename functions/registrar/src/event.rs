//! What CloudFormation and the stack's schedule send.

use anyhow::Context;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// What a scheduled event asks for, as in `{"Task": "CountExpiringExceptions"}`.
#[derive(Deserialize)]
pub enum Task {
    CountExpiringExceptions,
}

impl Task {
    /// `None` if the event names no task.
    pub fn read(payload: &Value) -> anyhow::Result<Option<Self>> {
        payload.get("Task").map(Self::deserialize).transpose().context("the event's Task")
    }
}

/// A custom resource's event. Not `Debug`, because the URL is a credential.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Event {
    pub request_type: String,
    pub resource_type: String,
    #[serde(rename = "ResponseURL")]
    pub response_url: String,
    pub stack_id: String,
    pub request_id: String,
    pub logical_resource_id: String,
    /// Absent on Create.
    pub physical_resource_id: Option<String>,
    pub resource_properties: Value,
    pub old_resource_properties: Value,
}

impl Event {
    pub fn read(payload: Value) -> Result<Self, &'static str> {
        let event = Self::deserialize(payload).ok().filter(|event| !event.response_url.is_empty());
        event.ok_or("this is no event of a CloudFormation custom resource")
    }

    pub fn properties<T: DeserializeOwned>(&self) -> anyhow::Result<T> {
        T::deserialize(&self.resource_properties).context("the resource's properties")
    }
}

/// CloudFormation turns booleans into strings.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Switch {
    True,
    #[default]
    False,
}
