//! `check` and `scan`, with and without `--online`.

use harness::generate;
use harness::images::ecr::{ACCOUNT, Ecr, basic};
use harness::process::{self, Output};
use harness::support::check::{documents, list};

use super::*;

fn ravelin(section: &Value, arguments: &[&str]) -> Output {
    let mut command = cli::command();
    command
        .env("AWS_ENDPOINT_URL", moto().url())
        .args(arguments)
        .arg("--config")
        .arg(config(section));
    process::run(&mut command)
}

fn report(output: &Output) -> Value {
    output.stdout.parse().unwrap_or_else(|_| panic!("{output:?}"))
}

#[test]
fn check_asks_the_registry_only_with_online() {
    let front = front(Call::forward);
    let images =
        [front.tagged(&BUNDLED), front.tagged(&UNSIGNED), format!("{}/none:1", front.host())];
    let workloads = images.each_ref().map(|it| generate::workload("Deployment", &pod_with(&[it])));
    let file = scratch::file("in.yaml", documents(&workloads));
    let check = |section: &Value, flags: &[&str]| {
        ravelin(section, &[&["check", scratch::text(&file), "-o", "json"], flags].concat())
    };

    let offline = check(&signed_section(&front), &[]);
    let expected = format!(r#"image-policy: tag, signature of "{}": it needs --online"#, images[1]);
    assert_eq!(
        (offline.code, &report(&offline)["results"][1]["notJudged"]),
        (Some(0), &json!([expected]))
    );
    assert!(front.take_calls().is_empty());

    let online = check(&signed_section(&front), &["--online"]);
    let results = report(&online)["results"].take();
    let summary = list(&results)
        .iter()
        .map(|it| json!([it["allowed"], it["violations"][0]["check"], it["notJudged"]]));
    let expected = json!([[true, null, null], [false, "signature", null], [false, "tag", null]]);
    assert_eq!((online.code, Value::from_iter(summary)), (Some(1), expected));
    assert_mentions(text(&results[1]["violations"][0]["detail"]), &front.pinned(&UNSIGNED));

    let mut untrusted = signed_section(&front);
    untrusted["registries"] = json!({});
    let failed = check(&untrusted, &["--online"]);
    assert_mentions(
        text(&report(&failed)["results"][0]["notJudged"][0]),
        "its certificate is not trusted",
    );
    assert_mentions(&failed.failure(1), "a lookup failed for 3 workloads");
}

#[test]
fn scan_lists_each_image_once_judges_what_runs_and_prints_the_exceptions_that_it_needs() {
    let (ecr, running) = (Ecr::new(moto(), ACCOUNT), new_image());
    ecr.add_scanned(&running, basic(&[("CVE-1", "CRITICAL")]));
    // The tag has moved on to an image with which nothing is wrong.
    let newer = REGISTRY.push(&running.path, &running.tag);
    KEY.sign(Format::Legacy, &[&newer]);
    ecr.add_scanned(&newer, basic(&[]));
    let front = front(Call::forward);
    let mut section = signed_section(&front);
    section["rules"][0]["findings"] = json!({"deny": "HIGH"});
    section["registries"][front.host()]["ecr"] = ecr.settings();

    let (cluster, tagged) = (shared_cluster(), front.tagged(&running));
    let (api, namespace) = (cluster.api(), cluster.namespace(&[]));
    let pods = format!("/api/v1/namespaces/{namespace}/pods");
    let owners = json!([{"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "1", "controller": true}]);
    for (name, owners) in [("a", Value::Null), ("b", owners)] {
        api.post(
            &pods,
            &merged(
                pod_with(&[&tagged]),
                json!({"metadata": {"name": name, "ownerReferences": owners}}),
            ),
        )
        .success();
        let id = format!("docker-pullable://{}/{}@{}", front.host(), running.path, running.digest);
        let status = json!({"name": "app", "image": tagged, "imageID": id, "ready": true, "restartCount": 0});
        api.patch(
            &format!("{pods}/{name}/status"),
            &json!({"status": {"containerStatuses": [status]}}),
        )
        .success();
    }
    let deployment = generate::workload("Deployment", &pod_with(&[&tagged]));
    api.post(&harness::api::collection_of(&namespace, &deployment), &deployment).success();
    let scan = |section: &Value, flags: &[&str]| {
        let kubeconfig = scratch::text(cluster.admin_kubeconfig());
        ravelin(section, &[&["scan", "--kubeconfig", kubeconfig, "-n", &namespace], flags].concat())
    };

    let offline = scan(&section, &[]).success();
    assert_mentions(&offline, "not judged: findings, signature: it needs --online");
    assert_mentions(&offline, "2 images: 0 passed, 0 failed, 2 not judged in full");
    assert!(front.take_calls().is_empty());

    let online = scan(&section, &["--online", "-o", "json"]);
    let summary = |it: &Value| {
        let checks = Value::from_iter(list(&it["violations"]).iter().map(|it| it["check"].clone()));
        json!([it["image"], it["workloads"], checks])
    };
    let owner = |name| format!("{namespace}/{name}");
    assert_eq!(
        Value::from_iter(list(&report(&online)["images"]).iter().map(summary)),
        json!([
            [tagged, [owner("Deployment/web")], []],
            [
                front.pinned(&running),
                [owner("Deployment/web"), owner("Pod/a")],
                ["signature", "findings"]
            ],
        ])
    );
    assert_mentions(&online.failure(1), "1 image would be refused");

    let printed = scan(&section, &["--online", "--exceptions", "--level", "baseline"]).success();
    assert_mentions(&printed, r#"values: ["CVE-1"]"#);
    assert_mentions(&printed, &format!(r#"images: ["{}"]"#, front.pinned(&running)));
    let exceptions = shared::yaml::documents(&printed).next().unwrap().unwrap().root.to_value();
    let excused = scan(&merged(section, exceptions["images"].clone()), &["--online"]).success();
    assert_mentions(&excused, "2 images: 2 passed, 0 failed");
}
