//! `ravelin serve` as a replacement for upstream's webhook server.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;

use harness::connection::on_wire;
use harness::endpoint::{Request, verdict};
use harness::http::Client;
use harness::identity::User;
use harness::serve::Launch;
use harness::{Endpoint, Review, Server, generate, port, programs, scratch, wait};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

/// A user whose requests can be told apart in the audit log.
fn namespace_reader(account: &str, verbs: &[&str]) -> User {
    let cluster = shared_cluster();
    let user = cluster.user(account);
    cluster
        .grant(&user, &json!([{"apiGroups": [""], "resources": ["namespaces"], "verbs": verbs}]));
    user
}

/// What `user` has asked of the apiserver, up to and including a live read of `namespace`.
fn requests_until_read_of(user: &User, namespace: &str) -> Vec<Value> {
    wait::for_value("the live read is audited", || {
        let mut events = shared_cluster().audit_events();
        events.retain(|event| event["user"]["username"] == user.name);
        events.iter().any(|event| event["objectRef"]["name"] == namespace).then_some(events)
    })
}

#[test]
fn no_reply_to_eight_concurrent_clients_carries_another_uid() {
    let cluster = shared_cluster();
    let (guarded, open) = (cluster.baseline_namespace(), cluster.namespace(&[]));
    let config = pod_security_config(json!({"exemptions": {"usernames": ["bob"]}}));
    let server = Server::on(&cluster.reader).config(&config).start();

    // `review` checks the uid. The three allows are the ones that upstream answers from shared state.
    let client = || {
        for _ in 0..60 {
            let exempt = privileged(&guarded).with("userInfo", json!({"username": "bob"}));
            let ignored = privileged(&guarded).with("requestSubResource", json!("status"));
            for review in [exempt, ignored, privileged(&open)] {
                assert_allowed(&server.review(PATH, &review));
            }
            assert_violation(&server.review(PATH, &privileged(&guarded)));
        }
    };
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(client);
        }
    });
}

#[test]
fn labels_come_from_a_watch_made_under_our_own_user_agent() {
    let cluster = shared_cluster();
    let user = namespace_reader("watcher", &["get", "list", "watch"]);
    let namespace = cluster.baseline_namespace();
    let server = Server::on(&cluster.kubeconfig(&user)).start();
    let review = privileged(&namespace);

    assert_violation(&server.review(PATH, &review));
    cluster.label(&namespace, &[(ENFORCE, "privileged")]);
    wait::until("the watch brings the label", || server.review(PATH, &review)["allowed"] == true);
    server.review(PATH, &privileged("missing"));

    let requests = requests_until_read_of(&user, "missing");
    let reads = requests.iter().filter(|request| request["verb"] == "get");
    assert_eq!(reads.map(|read| &read["objectRef"]["name"]).collect::<Vec<_>>(), ["missing"]);
    for request in &requests {
        assert_eq!(request["userAgent"], concat!("ravelin/", env!("CARGO_PKG_VERSION")));
    }
}

#[test]
fn a_namespace_that_the_cache_lacks_is_read_live() {
    let cluster = shared_cluster();
    // Without the right to watch, the cache stays as it was first listed.
    let user = namespace_reader("lister", &["get", "list"]);
    let server = Server::on(&cluster.kubeconfig(&user)).start();

    let namespace = cluster.baseline_namespace();
    assert_violation(&server.review(PATH, &privileged(&namespace)));
    requests_until_read_of(&user, &namespace);
}

#[test]
fn it_is_healthy_at_once_and_ready_when_the_cache_is_filled() {
    let cluster = shared_cluster();
    let user = cluster.user("granted-later");
    let health_port = port::claim();
    let flags = ["--health-port", &health_port.to_string()];
    let server = Server::on(&cluster.kubeconfig(&user)).flags(&flags).start_unready();
    wait::until("the plain port listens", || port::is_open(health_port));
    let statuses = |path: &str| {
        let plain = Client::plain().get(&format!("http://127.0.0.1:{health_port}{path}"));
        [server.get(path).status, plain.status]
    };

    assert_eq!(statuses("/healthz"), [200, 200]);
    assert_eq!(statuses("/metrics"), [200, 200]);
    assert_eq!(statuses("/readyz"), [503, 503]);
    let rule = json!({"apiGroups": [""], "resources": ["namespaces"], "verbs": ["list", "watch"]});
    cluster.grant(&user, &json!([rule]));
    wait::until("it is ready", || statuses("/readyz") == [200, 200]);
}

#[test]
fn the_plain_port_takes_no_reviews() {
    let health_port = port::claim();
    let flags = ["--health-port", &health_port.to_string()];
    let _server = Server::on(&shared_cluster().reader).flags(&flags).start();

    let url = format!("http://127.0.0.1:{health_port}{PATH}");
    let body = privileged("default").0.to_string();
    let answer = Client::plain().send("POST", &url, &[("content-type", "application/json")], body);
    assert_eq!(answer.status, 404, "{}", answer.body);
}

#[test]
fn metrics_are_upstreams_series() {
    let cluster = shared_cluster();
    let namespace = cluster.baseline_namespace();
    let config = pod_security_config(json!({"exemptions": {"usernames": ["bob"]}}));
    let server = Server::on(&cluster.reader).config(&config).start();
    let series = || {
        let page = server.get("/metrics").body;
        let mut lines: Vec<_> = page
            .lines()
            .filter(|line| line.starts_with("pod_security_"))
            .map(str::to_owned)
            .collect();
        lines.sort();
        lines
    };
    let target = |operation: &str, resource: &str| {
        format!(r#"request_operation="{operation}",resource="{resource}",subresource="""#)
    };
    let evaluations = |decision: &str, mode: &str, level: &str, target: &str, count: u32| {
        let policy = format!(r#"policy_level="{level}",policy_version="latest""#);
        format!(
            r#"pod_security_evaluations_total{{decision="{decision}",mode="{mode}",{policy},{target}}} {count}"#
        )
    };
    let exemptions =
        |target: &str, count: u32| format!("pod_security_exemptions_total{{{target}}} {count}");
    let (pod, controller) = (target("create", "pod"), target("create", "controller"));

    let mut expected = vec![
        evaluations("allow", "enforce", "privileged", &pod, 0),
        evaluations("allow", "enforce", "privileged", &target("update", "pod"), 0),
        exemptions(&controller, 0),
        exemptions(&pod, 0),
        exemptions(&target("update", "controller"), 0),
        exemptions(&target("update", "pod"), 0),
    ];
    assert_eq!(series(), expected);

    for review in [
        privileged(&namespace),
        privileged(&namespace),
        Review::create(&namespace, generate::restricted_pod("web")),
        Review::create(&namespace, generate::workload("Job", &generate::privileged_pod("web"))),
        privileged(&namespace).with("userInfo", json!({"username": "bob"})),
        privileged("missing"),
    ] {
        server.review(PATH, &review);
    }
    expected.retain(|line| *line != exemptions(&pod, 0));
    expected.extend([
        evaluations("deny", "enforce", "baseline", &pod, 2),
        evaluations("allow", "enforce", "baseline", &pod, 1),
        evaluations("deny", "warn", "baseline", &controller, 1),
        exemptions(&pod, 1),
        format!(r#"pod_security_errors_total{{fatal="true",{pod}}} 1"#),
    ]);
    expected.sort();
    assert_eq!(series(), expected);
}

#[test]
fn a_lookup_beyond_the_rate_limit_waits_and_fails_closed() {
    let flags = ["--client-qps-limit", "0.001", "--client-qps-burst", "2"];
    let server = Server::on(&shared_cluster().reader).flags(&flags).start();
    let review = privileged("missing");
    let cause = |timeout| {
        let answer =
            verdict(&review, &server.send(&Request::review(PATH, &review).timeout(timeout)));
        assert_eq!(answer["allowed"], false, "{answer}");
        text(&answer["auditAnnotations"]["error"]).to_owned()
    };

    for _ in 0..2 {
        assert_mentions(&cause("30s"), r#"namespaces "missing" not found"#);
    }
    assert_mentions(&cause("3s"), "timed out waiting");
    // A namespace in the cache does not count against the rate limit.
    assert_allowed(&server.review(PATH, &privileged("default")));
}

#[test]
fn failed_connections_are_logged_only_with_v() {
    for (flags, is_logged) in [(&[][..], false), (&["-v"], true), (&["--v=2"], true)] {
        let server = Server::on(&shared_cluster().reader).flags(flags).start();
        let mut stream = TcpStream::connect(("127.0.0.1", server.port())).unwrap();
        stream.write_all(b"no TLS here\n").unwrap();
        // A reset ends the connection as well as a close does.
        let _ = stream.read_to_end(&mut Vec::new());
        let address = stream.local_addr().unwrap().to_string();
        let has_line = |log: &str| log.contains(&format!(r#""address":"{address}""#));

        if is_logged {
            wait::until("the failure is logged", || has_line(&server.process().stdout()));
        }
        server.process().signal(Signal::TERM);
        assert_eq!(has_line(&server.finish().success()), is_logged, "{flags:?}");
    }
}

#[test]
#[ignore = "needs the right to make a mount namespace; scripts/test runs it where there is one"]
fn in_a_mount_namespace_it_finds_a_pods_credentials() {
    let cluster = shared_cluster();
    let account = scratch::folder("serviceaccount");
    scratch::write(
        &account.join("token"),
        namespace_reader("in-cluster", &["get", "list", "watch"]).token,
    );
    scratch::write(&account.join("ca.crt"), scratch::read(cluster.ca_file()));
    scratch::write(&account.join("namespace"), "default");
    let (_, port) = cluster.url().rsplit_once(':').unwrap();

    // The mount is private to the new namespace, so the machine's own /var/run is untouched.
    let script = r#"mount -t tmpfs tmpfs /var/run && mkdir -p /var/run/secrets/kubernetes.io &&
        ln -s "$0" /var/run/secrets/kubernetes.io/serviceaccount && exec "$@""#;
    let mut command = programs::command("unshare");
    command
        .args(["--map-root-user", "--mount", "--propagation", "private", "sh", "-c", script])
        .args([account, programs::binary("ravelin")])
        .envs([("KUBERNETES_SERVICE_HOST", "127.0.0.1"), ("KUBERNETES_SERVICE_PORT", port)]);

    let server = Launch::through(command).start();
    assert_violation(&server.review(PATH, &privileged(&cluster.baseline_namespace())));
}

#[test]
fn a_review_that_waits_for_the_apiserver_holds_up_no_other() {
    let flags = ["--client-qps-limit", "0.001", "--client-qps-burst", "1"];
    let server = Server::on(&shared_cluster().reader).flags(&flags).start();
    let lookup = Request::review(PATH, &privileged("missing")).timeout("30s");
    server.send(&lookup);

    let _waiting = [(); 32].map(|()| having_sent(&server, &on_wire(&lookup)));
    assert_allowed(&server.review(PATH, &privileged("default")));
    assert_eq!(server.process().logged("decision").len(), 2);
}
