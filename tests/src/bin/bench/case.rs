//! The reviews that are measured, and the check that every answer is the right one.

use std::cell::OnceCell;

use harness::{Cluster, programs, scratch};
use serde_json::{Value, json};

/// Where the captured pods are.
pub const NAMESPACE: &str = "shop";

/// A review of about 5 KB, as kube-apiserver 1.34 sent it for a pod of a Deployment.
fn captured(name: &str) -> String {
    scratch::read(
        &programs::repository().join(format!("functions/catalog/benches/reviews/{name}.json")),
    )
}

/// Creates a namespace whose label for `mode` is `restricted`.
pub fn create_namespace(cluster: &Cluster, name: &str, mode: &str) {
    let labels = json!({format!("pod-security.kubernetes.io/{mode}"): "restricted"});
    let namespace = json!({"metadata": {"name": name, "labels": labels}});
    cluster.api().post("/api/v1/namespaces", &namespace).success();
}

/// What an answer comes to. Stating it keeps a quick failure from being measured as a verdict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Allowed,
    Warned,
    Patched,
    Forbidden,
    Failed,
}

impl Outcome {
    fn of(response: &Value) -> Self {
        match response["allowed"].as_bool() {
            Some(true) if response["patch"].is_string() => Self::Patched,
            Some(true) if response["warnings"][0].is_string() => Self::Warned,
            Some(true) => Self::Allowed,
            _ if response["status"]["code"] == 403 => Self::Forbidden,
            _ => Self::Failed,
        }
    }
}

/// A review, which all who are asked must answer alike.
pub struct Case {
    pub path: &'static str,
    pub review: String,
    pub outcome: Outcome,
    /// Who answered first, and what.
    precedent: OnceCell<(String, Value)>,
}

impl Case {
    pub fn new(path: &'static str, review: impl ToString, outcome: Outcome) -> Self {
        Self { path, review: review.to_string(), outcome, precedent: OnceCell::new() }
    }

    /// A pod that passes `restricted`.
    pub fn compliant() -> Self {
        Self::new("/pod-security", captured("compliant"), Outcome::Allowed)
    }

    /// A pod that fails six checks of `restricted`.
    pub fn violating() -> Self {
        Self::new("/pod-security", captured("violating"), Outcome::Forbidden)
    }

    /// The same pod in another namespace.
    pub fn moved_to(&self, namespace: &str, outcome: Outcome) -> Self {
        let field = |name| format!(r#""namespace":"{name}""#);
        Self::new(self.path, self.review.replace(&field(NAMESPACE), &field(namespace)), outcome)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.review).expect("a review is JSON")
    }

    /// The pod as its ReplicaSet asked for it, to be created any number of times.
    pub fn manifest(&self) -> Value {
        let mut pod = self.json()["request"]["object"].take();
        let kept = ["generateName", "labels", "ownerReferences"];
        let metadata = pod["metadata"].as_object_mut().expect("a pod has metadata");
        metadata.retain(|field, _| kept.contains(&field.as_str()));
        pod
    }

    /// Holds the `response` that `who` gave to the expected outcome, and to the first response.
    pub fn check(&self, who: &str, response: &Value) -> Result<(), String> {
        let (first, precedent) = self.precedent.get_or_init(|| (who.to_owned(), response.clone()));
        // Audit annotations are left out: a function that skips the lookup cannot name the policy.
        let fields = ["/uid", "/allowed", "/status/code", "/status/message", "/warnings"];
        for field in fields {
            let [theirs, its] = [precedent, response].map(|it| it.pointer(field));
            if theirs != its {
                let [theirs, its] = [theirs, its].map(|it| it.unwrap_or(&Value::Null));
                return Err(format!("verdicts differ in {field}\n{first}: {theirs}\n{who}: {its}"));
            }
        }
        if Outcome::of(response) != self.outcome {
            return Err(format!("{who} should have {:?}, but answered {response}", self.outcome));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn denial() -> Value {
        json!({"uid": "1", "allowed": false, "status": {"code": 403, "message": "privileged"}})
    }

    #[test]
    fn verdicts_agree_whatever_their_annotations() {
        let (case, mut annotated) = (Case::violating(), denial());
        annotated["auditAnnotations"] = json!({"enforce-policy": "restricted:latest"});
        assert_eq!(case.check("serve", &denial()), Ok(()));
        assert_eq!(case.check("peer", &annotated), Ok(()));
    }

    #[test]
    fn each_difference_that_a_user_would_see_is_named() {
        let case = Case::violating();
        case.check("serve", &denial()).unwrap();
        for (field, value, expected) in [
            ("uid", json!("2"), "/uid\nserve: \"1\"\npeer: \"2\""),
            ("allowed", json!(true), "/allowed\nserve: false\npeer: true"),
            ("status", json!({"code": 500}), "/status/code\nserve: 403\npeer: 500"),
            ("status", json!({"code": 403}), "/status/message\nserve: \"privileged\"\npeer: null"),
            ("warnings", json!(["old"]), "/warnings\nserve: null\npeer: [\"old\"]"),
        ] {
            let mut response = denial();
            response[field] = value;
            assert_eq!(
                case.check("peer", &response),
                Err(format!("verdicts differ in {expected}"))
            );
        }
    }

    #[test]
    fn a_failed_lookup_does_not_pass_for_a_denial() {
        let failure = json!({"allowed": false, "status": {"code": 500}});
        let error = Case::violating().check("serve", &failure).unwrap_err();
        assert_eq!(error, format!("serve should have Forbidden, but answered {failure}"));
    }
}
