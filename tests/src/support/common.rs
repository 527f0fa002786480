//! The requests that tests of every area send, and the answers that they expect.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::connection::Connection;
use crate::endpoint::{Request, verdict};
use crate::environment::config_file;
use crate::identity::{User, kubeconfig_file};
use crate::tls::Certificates;
use crate::{Emulator, Endpoint, Environment, Review, Server, generate, programs, wait};

/// Where Pod Security is served.
pub const PATH: &str = "/pod-security";
/// The label that sets a namespace's level.
pub const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
/// What is wrong with [`generate::privileged_pod`].
pub const PRIVILEGED: &str =
    r#"privileged (container "app" must not set securityContext.privileged=true)"#;

/// A well-formed kubeconfig for whatever is at `address`.
pub fn kubeconfig_for(address: &str) -> PathBuf {
    let user = User { name: "nobody".to_owned(), token: "unused".to_owned() };
    kubeconfig_file(&format!("https://{address}"), &Certificates::generate().ca_file, &user)
}

/// A configuration file with this `podSecurity` section.
pub fn pod_security_config(section: Value) -> PathBuf {
    config_file(json!({"podSecurity": section}))
}

/// The Pod Security function, under the emulator.
pub fn function(environment: &Environment) -> Emulator {
    Emulator::start(&programs::binary("pod-security"), environment)
}

/// Runs `test` against the function and against `ravelin serve`, which need not become ready.
pub fn on_both_hosts(kubeconfig: &Path, section: Value, test: impl Fn(&dyn Endpoint)) {
    let config = pod_security_config(section);
    println!("against the function");
    test(&function(&Environment::new().kubeconfig(kubeconfig).config(&config)));
    println!("against serve");
    test(&Server::on(kubeconfig).config(&config).start_unready());
}

/// The creation of a privileged pod named `web`.
pub fn privileged(namespace: &str) -> Review {
    Review::create(namespace, generate::privileged_pod("web"))
}

/// Why `baseline:latest` refuses [`privileged`].
pub fn violation() -> String {
    format!(r#"pods "web" is forbidden: violates PodSecurity "baseline:latest": {PRIVILEGED}"#)
}

/// Asserts that `verdict` denies [`privileged`].
#[track_caller]
pub fn assert_violation(verdict: &Value) {
    let status = json!({
        "metadata": {},
        "status": "Failure",
        "code": 403,
        "reason": "Forbidden",
        "message": violation(),
        "details": {"name": "web", "kind": "pods"},
    });
    assert_eq!((&verdict["allowed"], &verdict["status"]), (&json!(false), &status), "{verdict}");
}

/// Asserts that `verdict` allows.
#[track_caller]
pub fn assert_allowed(verdict: &Value) {
    assert_eq!((&verdict["allowed"], verdict.get("status")), (&json!(true), None), "{verdict}");
}

/// Asserts that `text` holds `part`, in either case.
#[track_caller]
pub fn assert_mentions(text: &str, part: &str) {
    assert!(text.to_lowercase().contains(&part.to_lowercase()), "no {part:?} in: {text}");
}

/// The string that `value` must be.
#[track_caller]
pub fn text(value: &Value) -> &str {
    match value.as_str() {
        Some(text) => text,
        None => panic!("{value} is no string"),
    }
}

/// `object` after a JSON merge patch.
pub fn merged(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

/// A mebibyte.
pub const MIB: usize = 1024 * 1024;

/// A review whose JSON nests `depth` deep, in a field that nothing reads.
pub fn nested(review: &Review, depth: usize) -> String {
    // The review, its request and the object are three levels.
    let arrays = "[".repeat(depth - 3) + &"]".repeat(depth - 3);
    let mut review = review.0.clone();
    review["request"]["object"]["extra"] = json!("here");
    review.to_string().replace(r#""here""#, &arrays)
}

/// A review of exactly `size` bytes.
pub fn padded(review: &Review, size: usize) -> String {
    let mut review = review.0.clone();
    review["request"]["object"]["metadata"]["annotations"] = json!({"padding": ""});
    let padding = "x".repeat(size - review.to_string().len());
    review["request"]["object"]["metadata"]["annotations"]["padding"] = json!(padding);
    review.to_string()
}

/// A new connection, on which these bytes have been sent.
pub fn having_sent(server: &Server, bytes: &[u8]) -> Connection {
    let mut connection = server.connect();
    connection.write(bytes);
    connection
}

/// Shows that a pod is denied, and a workload allowed, because of `cause`.
#[track_caller]
pub fn assert_lookup_fails(endpoint: &dyn Endpoint, namespace: &str, timeout: &str, cause: &str) {
    let send =
        |review| verdict(&review, &endpoint.send(&Request::review(PATH, &review).timeout(timeout)));
    let failure = format!("failed to lookup namespace {namespace:?}");

    let pod = send(privileged(namespace));
    let status = json!({
        "metadata": {},
        "status": "Failure",
        "code": 500,
        "reason": "InternalError",
        "message": format!("Internal error occurred: {failure}"),
        "details": {"causes": [{"message": failure}]},
    });
    assert_eq!((&pod["allowed"], &pod["status"]), (&json!(false), &status), "{pod}");

    let workload = send(Review::create(
        namespace,
        generate::workload("Job", &generate::privileged_pod("web")),
    ));
    assert_allowed(&workload);

    for verdict in [pod, workload] {
        let error = text(&verdict["auditAnnotations"]["error"]);
        let Some(actual) = error.strip_prefix(&format!("{failure}: ")) else { panic!("{error}") };
        assert_mentions(actual, cause);
    }
}

/// Sends `review`, and returns the one line that its decision left.
pub fn decision(endpoint: &dyn Endpoint, review: &Review) -> Value {
    endpoint.review(PATH, review);
    logged_decision(endpoint, review)
}

/// The one line that the decision on `review`, which was sent, has left.
pub fn logged_decision(endpoint: &dyn Endpoint, review: &Review) -> Value {
    let mut lines = wait::for_value("the decision is logged", || {
        let mut lines = endpoint.process().logged("decision");
        lines.retain(|line| &line["uid"] == review.uid());
        (!lines.is_empty()).then_some(lines)
    });
    assert_eq!(lines.len(), 1, "{lines:?}");
    lines.remove(0)
}
