//! The roles that a cluster gives Ravelin, as manifests.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use shared::Instance;
use shared::cluster::Resource;

const GROUP: &str = "rbac.authorization.k8s.io";

/// Whom a role is bound to.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the names are RBAC's")]
pub enum Subject {
    User(String),
    Group(String),
    ServiceAccount { namespace: String, name: String },
}

/// What the endpoints need for their lookups. With no subjects, it goes to the group `ravelin`.
pub fn for_endpoints(instances: &[Instance], subjects: &[Subject]) -> Vec<Value> {
    let mut roles = BTreeMap::<_, BTreeMap<_, BTreeSet<&str>>>::new();
    // Even without rules: kubectl refuses empty input, and applying it takes earlier rights away.
    roles.insert(None, BTreeMap::new());
    for right in instances.iter().flat_map(|instance| instance.description.rights()) {
        let role = roles.entry(right.namespace.as_deref()).or_default();
        let objects = (right.resource.group, right.resource.to_string(), right.name.as_deref());
        let verbs = role.entry(objects).or_default();
        verbs.extend(right.verbs);
        if right.resource == Resource::NAMESPACES {
            // For the cache of `ravelin serve`, so that one role fits both ways of running.
            verbs.extend(["list", "watch"]);
        }
    }
    let manifests = roles.into_iter().flat_map(|(namespace, role)| {
        let rules = role.iter().map(|((group, resource, name), verbs)| {
            let mut rule = rule(group, &[resource], verbs);
            if let Some(name) = name {
                rule["resourceNames"] = json!([name]);
            }
            rule
        });
        bound_role(namespace, "ravelin", rules.collect(), subjects)
    });
    manifests.collect()
}

/// What registering needs. With no subjects, it goes to the group `ravelin-registrar`.
///
/// Whoever may write webhook configurations can see and change every request to the cluster, so no
/// admission function gets this.
pub fn for_registrar(subjects: &[Subject]) -> Vec<Value> {
    let configurations = ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"];
    let rules = vec![
        rule(
            "admissionregistration.k8s.io",
            &configurations,
            ["create", "delete", "list", "update"],
        ),
        // For the probe, which only ever creates its ConfigMap as a dry run.
        rule("", &["configmaps"], ["create"]),
        rule("", &["namespaces"], ["get"]),
    ];
    bound_role(None, "ravelin-registrar", rules, subjects).into()
}

fn rule(group: &str, resources: &[&str], verbs: impl serde::Serialize) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}

fn bound_role(
    namespace: Option<&str>,
    name: &str,
    rules: Vec<Value>,
    subjects: &[Subject],
) -> [Value; 2] {
    let default = [Subject::Group(name.to_owned())];
    let subjects = if subjects.is_empty() { &default } else { subjects };
    let subjects = subjects.iter().map(|subject| match subject {
        Subject::User(name) => json!({"apiGroup": GROUP, "kind": "User", "name": name}),
        Subject::Group(name) => json!({"apiGroup": GROUP, "kind": "Group", "name": name}),
        Subject::ServiceAccount { namespace, name } => {
            json!({"kind": "ServiceAccount", "namespace": namespace, "name": name})
        }
    });
    let (kind, metadata) = match namespace {
        Some(namespace) => ("Role", json!({"namespace": namespace, "name": name})),
        None => ("ClusterRole", json!({"name": name})),
    };
    let api_version = format!("{GROUP}/v1");
    [
        json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules}),
        json!({
            "apiVersion": api_version,
            "kind": format!("{kind}Binding"),
            "metadata": metadata,
            "roleRef": {"apiGroup": GROUP, "kind": kind, "name": name},
            "subjects": subjects.collect::<Vec<_>>(),
        }),
    ]
}
