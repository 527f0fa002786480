//! `ravelin scan`.

use harness::api::collection_of;
use harness::generate::{self, Generator};
use harness::wait;

use super::*;

fn create(cluster: &Cluster, namespace: &str, object: &Value) -> Value {
    cluster.api().post(&collection_of(namespace, object), object).success()
}

fn owned(mut object: Value, owner: &Value) -> Value {
    let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
    object["metadata"]["ownerReferences"] = json!([
        {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid, "controller": true},
    ]);
    object
}

#[test]
fn it_reads_in_pages_groups_by_owner_and_writes_nothing() {
    // Other tests add custom kinds to the shared cluster, which this user could not list.
    let cluster = &Cluster::start_with(&Options { audit: true, ..Options::default() });
    let namespace = cluster.namespace(&[]);
    let make = |object| create(cluster, &namespace, &object);
    let deployment = make(generate::workload("Deployment", &generate::privileged_pod("web")));
    let set = make(owned(
        generate::workload("ReplicaSet", &generate::privileged_pod("web-1")),
        &deployment,
    ));
    for index in 0..260 {
        make(owned(generate::privileged_pod(&format!("web-1-{index}")), &set));
    }
    make(generate::workload("CronJob", &generate::privileged_pod("nightly")));
    make(generate::baseline_pod("ordinary"));
    let user = cluster.user(&scratch::unique("scanner"));
    let resources = [
        "namespaces",
        "pods",
        "daemonsets",
        "deployments",
        "replicasets",
        "statefulsets",
        "cronjobs",
        "jobs",
        "replicationcontrollers",
    ];
    cluster.grant(
        &user,
        &json!([{"apiGroups": ["*"], "resources": resources, "verbs": ["get", "list"]}]),
    );
    let scan =
        |flags: &[&str]| cli::run_on(&cluster.kubeconfig(&user), &[&["scan"], flags].concat());

    let output = scan(&["-n", &namespace]);
    assert_mentions(&output.stderr, "pods read: 261\n");
    let report = output.success();
    let (table, blockers) = report.split_once("\n\n").unwrap();
    let cells: Vec<_> = table.split_whitespace().skip(5).collect();
    assert_eq!(
        cells,
        [&namespace, "261", "privileged:latest", "(default,", "assumed)", "privileged"]
    );
    let expected = format!(
        "{namespace} is kept from baseline by\n  CronJob/nightly (0 pods)\n    {PRIVILEGED}\n  \
         Deployment/web (260 pods)\n    {PRIVILEGED}\n"
    );
    let (blockers, note) = blockers.split_once("\nnote: ").unwrap();
    assert_eq!(blockers, expected);
    assert_mentions(note, "the levels in force are assumed: cannot list");
    let calls = wait::for_value("the second page is audited", || {
        let mut events = cluster.audit_events();
        events.retain(|event| event["user"]["username"] == user.name);
        events
            .iter()
            .any(|event| text(&event["requestURI"]).contains("continue="))
            .then_some(events)
    });
    assert!(calls.iter().all(|event| event["verb"] == "get" || event["verb"] == "list"));

    cluster.label(&namespace, &[(ENFORCE, "baseline")]);
    let output = scan(&["--output", "json"]);
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    let row = list(&report["namespaces"]).iter().find(|row| row["name"] == namespace).unwrap();
    assert_eq!(
        [&row["enforced"], &row["enforcedBy"], &row["next"]],
        ["baseline:latest", "label", "baseline"]
    );
    assert_mentions(&output.failure(1), "workloads that fail the level in force");
    assert_mentions(&scan(&["-n", "missing"]).failure(1), r#"namespaces "missing" not found"#);
}

#[test]
fn its_exceptions_let_the_workloads_pass_the_next_level_and_nothing_more() {
    let (cluster, mut generator) = (exclusive_cluster(), Generator::new(17));
    let namespace = cluster.namespace(&[]);
    let pods: Vec<_> = (0..40).map(|index| generator.pod(&format!("web-{index}"))).collect();
    for pod in &pods {
        let kind = generator.pick(&["Pod", "Deployment", "CronJob", "DaemonSet"]);
        let object = if kind == "Pod" { pod.clone() } else { generate::workload(kind, pod) };
        create(&cluster, &namespace, &object);
    }
    let mut stranger = generate::privileged_pod("stranger");
    stranger["spec"]["containers"][0]["image"] = json!("example.com/other:1");

    let mut config =
        "apiVersion: ravelin/v1\nkind: Configuration\npodSecurity:\n  exceptions:\n".to_owned();
    let mut servers = Vec::new();
    for level in ["baseline", "restricted"] {
        let before = scratch::file("ravelin.yaml", &config);
        let flags = ["scan", "-n", &namespace, "--exceptions", "--config", scratch::text(&before)];
        let printed = cli::run_on(cluster.admin_kubeconfig(), &flags).success();
        assert_mentions(&printed, &format!("{namespace} passes {level}:latest"));
        config += printed.strip_prefix("podSecurity:\n  exceptions:\n").unwrap();

        let floor = format!("  floors: [{{namespaces: [{namespace}], enforce: {level}}}]\n");
        servers.push(guard(&cluster, &scratch::file("ravelin.yaml", config.clone() + &floor)));
        wait::until("the floor refuses a stranger", || {
            let message = dry_run(&cluster, &namespace, &stranger).json()["message"].take();
            message
                .as_str()
                .is_some_and(|it| it.contains(&format!("\"{level}:latest\": {PRIVILEGED}")))
        });
        for mut pod in pods.clone() {
            pod["metadata"]["name"] = json!("again");
            dry_run(&cluster, &namespace, &pod).success();
        }
    }
}

#[test]
fn an_image_with_a_wildcard_wins_no_exception() {
    let cluster = shared_cluster();
    let namespace = cluster.namespace(&[]);
    for (name, image) in [("honest", "example.com/app:1"), ("planted", "*")] {
        let mut pod = generate::privileged_pod(name);
        pod["spec"]["containers"][0]["image"] = json!(image);
        create(cluster, &namespace, &pod);
    }
    let flags = ["scan", "-n", &namespace, "--exceptions"];
    let printed = cli::run_on(cluster.admin_kubeconfig(), &flags).success();
    assert_eq!(printed.matches("- namespaces:").count(), 1, "{printed}");
    assert_mentions(&printed, r#"images: ["example.com/app:1"]"#);
    assert_mentions(&printed, r#"# Except "Pod/planted""#);
}

#[test]
fn a_workload_gets_one_entry_and_a_path_that_is_only_read_stays_read_only() {
    let cluster = shared_cluster();
    let namespace = cluster.namespace(&[]);
    let mut pod = generate::privileged_pod("agent");
    pod["spec"]["hostPID"] = json!(true);
    pod["spec"]["initContainers"] = json!([{"name": "setup", "image": "example.com/setup:1"}]);
    pod["spec"]["volumes"] = json!([{"name": "root", "hostPath": {"path": "/"}}]);
    let root = json!({"name": "root", "mountPath": "/host", "readOnly": true});
    pod["spec"]["containers"][0]["volumeMounts"] = json!([root]);
    create(cluster, &namespace, &generate::workload("DaemonSet", &pod));

    let mut pod = generate::baseline_pod("shipper");
    pod["spec"]["volumes"] = json!([
        {"name": "root", "hostPath": {"path": "/"}},
        {"name": "state", "hostPath": {"path": "/var/state"}},
    ]);
    pod["spec"]["containers"][0]["volumeMounts"] =
        json!([root, {"name": "state", "mountPath": "/state"}]);
    create(cluster, &namespace, &pod);

    let flags = ["scan", "-n", &namespace, "--exceptions"];
    let expected = format!(
        r#"podSecurity:
  exceptions:
    # With these, {namespace} passes baseline:latest. Enforce it by a floor, not a label.
    - namespaces: ["{namespace}"]
      containers: ["app", "setup"]
      images: ["example.com/app:1", "example.com/setup:1"]
      # Not every container needs all of these. Split the entry to narrow it.
      allow:
        hostNamespaces: ["hostPID"]
        hostPathVolumes: ["/"]
        privileged: ["true"]
      readOnly: true
      reason: "needed by DaemonSet/agent; not reviewed yet"
    - namespaces: ["{namespace}"]
      containers: ["app"]
      images: ["example.com/app:1"]
      allow:
        hostPathVolumes: ["/", "/var/state"]
      # It writes only to ["/var/state"]. Move that to a second entry, and set readOnly here.
      reason: "needed by Pod/shipper; not reviewed yet"
"#
    );
    assert_eq!(cli::run_on(cluster.admin_kubeconfig(), &flags).success(), expected);
}

#[test]
fn exceptions_are_printed_for_the_list_that_counts_for_the_cluster() {
    let cluster = shared_cluster();
    let namespace = cluster.namespace(&[]);
    create(cluster, &namespace, &generate::privileged_pod("web"));
    let file = json!({
        "apiVersion": "ravelin/v1", "kind": "Configuration",
        "clusters": {"prod": {"podSecurity": {"exceptions": []}}, "test": {"podSecurity": {}}},
    });
    for (name, key) in [("prod", "clusters"), ("test", "podSecurity")] {
        let scan = |file: &Value| {
            let config = scratch::file("ravelin.yaml", file.to_string());
            let chosen = ["--config", scratch::text(&config), "--cluster", name];
            let flags = ["scan", "-n", &namespace, "--exceptions", "--level", "baseline"];
            cli::run_on(cluster.admin_kubeconfig(), &[&flags[..], &chosen].concat()).success()
        };
        let printed =
            shared::yaml::documents(&scan(&file)).next().unwrap().unwrap().root.to_value();
        assert_eq!(Vec::from_iter(printed.as_object().unwrap().keys()), [key]);
        assert_eq!(scan(&merged(file.clone(), printed)), "# No exception is needed.\n");
    }
}

#[test]
fn a_job_that_has_finished_needs_no_exception() {
    let cluster = shared_cluster();
    let namespace = cluster.namespace(&[]);
    let (time, condition) = ("2026-01-01T00:00:00Z", |it| json!({"type": it, "status": "True"}));
    let complete = [condition("SuccessCriteriaMet"), condition("Complete")];
    for (name, status) in [
        ("complete", json!({"completionTime": time, "conditions": complete})),
        ("failed", json!({"conditions": [condition("FailureTarget"), condition("Failed")]})),
        ("suspended", json!({"conditions": [condition("Suspended")]})),
    ] {
        let job = generate::workload("Job", &generate::privileged_pod(name));
        create(cluster, &namespace, &job);
        let path = format!("{}/{name}/status", collection_of(&namespace, &job));
        let status = merged(json!({"startTime": time}), status);
        cluster.api().patch(&path, &json!({"status": status})).success();
    }
    let flags = ["scan", "-n", &namespace, "--exceptions"];
    let printed = cli::run_on(cluster.admin_kubeconfig(), &flags).success();
    assert_eq!(printed.matches("- namespaces:").count(), 1, "{printed}");
    assert_mentions(&printed, "needed by Job/suspended;");
}
