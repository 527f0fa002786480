//! Addresses and answers, from the functions and from `ravelin serve` alike.

use compatibility::fixtures::*;
use compatibility::recording::{answer, assert_as_recorded, set};
use harness::Endpoint;
use harness::endpoint::Request;
use serde_json::{Value, json};

/// The HTTP status of each form of an endpoint's address.
fn statuses(host: &dyn Endpoint, path: &str) -> Value {
    let object = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}});
    let review = creation("monitoring", object);
    let request = |rest: &str| Request::review(&format!("{path}{rest}"), &review);
    let mut forms = vec!["", "/", "/default", "/prod/rvl_path", "/prod/rvl_path/"];
    forms.extend(["/prod", "/prod/wrong", "/prod/rvl_path/more", "/unlisted"]);
    forms.extend(["/staging", "/certified"]);
    if path.starts_with("/dispatch") {
        forms.extend(["/default.fail-fb0066f6", "/prod.fail-efa2726b/rvl_path", "/prod.outdated"]);
    }
    let status = |request| send(host, request).status;
    let mut statuses: Value =
        forms.into_iter().map(|rest| (format!("PATH{rest}"), status(request(rest)))).collect();
    let bearer = request("/staging").header("authorization", &format!("Bearer {BEARER_TOKEN}"));
    statuses["PATH/staging, with its bearer token"] = json!(status(bearer));
    statuses
}

/// The answers of one endpoint that need no lookup.
fn answers(host: &dyn Endpoint, name: &str, path: &str) -> Value {
    let send = |request| answer(&send(host, request));
    let mut answers = json!({
        "statuses": statuses(host, path),
        "a pod in an exempt namespace": ask(host, path, &creation("monitoring", pod("web"))),
    });
    match name {
        "pod-security" => {
            let denied = mislabelled_namespace();
            let mut older = denied.clone();
            older.0["apiVersion"] = json!("admission.k8s.io/v1beta1");
            answers["a denial"] = ask(host, path, &denied);
            answers["a denial at the root"] = ask(host, "/", &denied);
            answers["a denial in v1beta1"] = ask(host, path, &older);
            answers["a stranger"] = ask(host, "/pod-security/prod/wrong", &denied);
            answers["another path"] = ask(host, "/elsewhere", &denied);
            answers["no review"] = send(Request::new(path, "{}"));
            answers["no JSON"] =
                send(Request::review(path, &denied).header("content-type", "text/plain"));
        }
        "pod-security-fix" => answers["a patch"] = ask(host, path, &creation("shop", pod("web"))),
        "game-server-set" => {
            let set = harness::game::set("Kubernetes-HostPort", &[("ContainerPorts", "game:80")]);
            let mut repeating = set.clone();
            repeating["spec"]["reserveGameServerIds"] = json!([1, 1]);
            answers["a set"] = ask(host, path, &creation("games", set));
            answers["a warning"] = ask(host, path, &creation("games", repeating));
        }
        _ => {}
    }
    answers
}

#[test]
fn each_function_answers_as_it_did() {
    let environment = everything(&unreachable_cluster());
    let observed =
        ENDPOINTS.map(|(name, path)| (name, answers(&function(name, &environment), name, path)));
    assert_as_recorded("routes", &observed.into_iter().collect());
}

#[test]
fn serve_answers_as_it_did() {
    let server = serve_everything(&unreachable_cluster()).start_unready();
    let observed = ENDPOINTS.map(|(name, path)| (name, answers(&server, name, path)));
    assert_as_recorded("routes", &observed.into_iter().collect());
    assert_eq!(["/healthz", "/readyz"].map(|path| server.get(path).status), [200, 503]);

    let metrics = server.get("/metrics").body;
    let samples = metrics.lines().filter(|line| !line.starts_with('#'));
    let series = samples.filter_map(|line| Some(line.rsplit_once(' ')?.0));
    let is_example = |it: &&str| it.contains(r#"cluster="prod",endpoint="pod-security""#);
    let series = series.filter(|it| !it.contains("endpoint=") || is_example(it));
    assert_as_recorded("prometheus-series", &set(series));
}
