//! The registrar under the emulator, and CloudFormation's side of a custom resource's events.

use catalog::Catalog;
use harness::{Emulator, Endpoint, Environment, programs};

use super::*;
use crate::support::moto;

pub struct Registrar(Emulator);

impl Registrar {
    /// It keeps trying for a third of `timeout_seconds`.
    pub fn start(stack: &str, config: &Path, timeout_seconds: u32) -> Self {
        Self::start_binary("registrar", stack, config, timeout_seconds)
    }

    /// Like [`start`](Self::start), for a registrar that was built with another catalog.
    pub fn start_binary(name: &str, stack: &str, config: &Path, timeout_seconds: u32) -> Self {
        let environment = Environment::new()
            .config(config)
            .set("AWS_ENDPOINT_URL", moto().url())
            .set("RAVELIN_REGISTRAR_SECRETS", &format!("{stack}/registrar"))
            .set("AWS_LAMBDA_FUNCTION_TIMEOUT", &timeout_seconds.to_string());
        Self(Emulator::start(&programs::binary(name), &environment))
    }

    pub fn process(&self) -> &Process {
        self.0.process()
    }

    /// Completes `event`, and returns what the registrar put at its response URL in moto's S3.
    #[track_caller]
    pub fn send(&self, mut event: Value) -> Value {
        let (request, url) = (scratch::unique("request"), moto().new_object_url());
        event["ResponseURL"] = json!(format!("{url}?signature=presigned-secret"));
        event["RequestId"] = json!(request);
        event["StackId"] = json!("stack");
        event["LogicalResourceId"] = json!("Resource");
        assert_eq!(self.0.invoke(&event).success(), Value::Null);

        let answer = moto().read_object(&url);
        let echoed =
            ["RequestId", "StackId", "LogicalResourceId"].map(|key| answer[key] == event[key]);
        assert_eq!(echoed, [true; 3], "{answer}");
        assert_ne!(crate::support::text(&answer["PhysicalResourceId"]), "");
        assert_not_logged(self.process(), &["presigned-secret"]);
        answer
    }

    /// `earlier` is the answer that gave the resource its id.
    #[track_caller]
    pub fn registration(&self, request: &str, earlier: &Value, old: &Value, new: &Value) -> Value {
        self.send(json!({
            "RequestType": request,
            "ResourceType": "Custom::RavelinRegistration",
            "PhysicalResourceId": earlier["PhysicalResourceId"],
            "OldResourceProperties": old,
            "ResourceProperties": new,
        }))
    }

    #[track_caller]
    pub fn create(&self, properties: &Value) -> Value {
        self.registration("Create", &Value::Null, &Value::Null, properties)
    }

    #[track_caller]
    pub fn delete(&self, created: &Value, properties: &Value) -> Value {
        self.registration("Delete", created, &Value::Null, properties)
    }

    /// The check of a stack in which only the endpoints named `on` are switched on.
    #[track_caller]
    pub fn check(&self, clusters: &[&str], gateway: &str, on: &[&str]) -> Value {
        let catalog = Catalog::builtin();
        let switches = catalog
            .endpoints()
            .iter()
            .map(|e| (e.template_name(), json!(on.contains(&e.name).to_string())));
        self.send(json!({
            "RequestType": "Create",
            "ResourceType": "Custom::RavelinConfiguration",
            "ResourceProperties": {"Clusters": clusters, "Gateway": gateway, "Switches": Value::Object(switches.collect())},
        }))
    }
}

/// The properties of cluster `prod`'s registration.
pub fn properties(url: &str, ca_file: &Path) -> Value {
    json!({"Cluster": "prod", "Url": url, "CaBundle": scratch::read(ca_file), "ForceDelete": "false"})
}

#[track_caller]
pub fn succeeded(answer: Value) -> Value {
    assert_eq!(answer["Status"], "SUCCESS", "{answer}");
    answer
}

#[track_caller]
pub fn assert_failed(answer: &Value, reason: &str) {
    assert_eq!(answer["Status"], "FAILED", "{answer}");
    crate::support::assert_mentions(crate::support::text(&answer["Reason"]), reason);
}
