//! `shared::defaults` beside the dry runs of a real apiserver.

use harness::api::{collection_of, resource_of};
use harness::support::dispatch::{config_map, with};
use harness::webhooks::{Call, Webhooks, configuration, rule};
use harness::{Cluster, generate, programs, scratch, wait};
use serde_json::{Value, json};

use crate::support::{VALIDATING, exclusive_cluster, text};

/// What an apiserver makes up for each object, and what its admission plugins add.
const LEFT_OUT: [&str; 15] = [
    "/metadata/creationTimestamp",
    "/metadata/finalizers",
    "/metadata/managedFields",
    "/metadata/uid",
    "/spec/clusterIP",
    "/spec/clusterIPs",
    "/spec/ipFamilies",
    "/spec/ipFamilyPolicy",
    "/spec/ports/0/nodePort",
    "/spec/preemptionPolicy",
    "/spec/priority",
    "/spec/template/metadata/labels/batch.kubernetes.io~1controller-uid",
    "/spec/template/metadata/labels/batch.kubernetes.io~1job-name",
    "/spec/template/metadata/labels/controller-uid",
    "/spec/template/metadata/labels/job-name",
];

/// The object as a validating webhook sees it, or the apiserver's refusal. The answer to a dry run
/// would not do: it has also been through the storage format, which turns `[]` into null.
fn admitted(cluster: &Cluster, witness: &Webhooks, manifest: &Value) -> Result<Value, String> {
    let mut path = collection_of("default", manifest);
    let (.., plural) = resource_of(manifest);
    if plural.starts_with("cluster") || ["namespaces", "storageclasses"].contains(&&*plural) {
        path = path.replace("/namespaces/default", "");
    }
    let response = cluster.api().post(&format!("{path}?dryRun=All"), manifest);
    let call = witness.take_calls().into_iter().rfind(|call| call.request()["dryRun"] == true);
    call.map(|call| call.request()["object"].clone()).ok_or(response.body)
}

fn comparable(mut object: Value) -> Value {
    let more: &[&str] = match text(&object["kind"]) {
        "Pod" => &["/spec/tolerations"],
        // A Job without labels shares those of its pods, the generated ones too.
        "Job" => &["/spec/selector", "/metadata/labels"],
        _ => &[],
    };
    for pointer in LEFT_OUT.iter().chain(more) {
        let (parent, key) = pointer.rsplit_once('/').expect("a pointer has a slash");
        if let Some(Value::Object(parent)) = object.pointer_mut(parent) {
            parent.remove(&key.replace("~1", "/"));
        }
    }
    object
}

/// What has to change in our object to make it the apiserver's.
fn differences(manifest: &Value, theirs: Value) -> Vec<String> {
    let mut ours = manifest.clone();
    ours["metadata"]["namespace"] = "default".into();
    assert!(shared::defaults::apply(&mut ours), "{manifest}");

    let mut again = theirs.clone();
    assert!(shared::defaults::add(&mut again));
    assert_eq!(json_patch::diff(&theirs, &again).0, [], "an apiserver's object lacks no default");

    let name = format!("{} {}", text(&manifest["kind"]), text(&manifest["metadata"]["name"]));
    let patch = json_patch::diff(&comparable(ours), &comparable(theirs));
    patch.iter().map(|operation| format!("{name}: {operation}")).collect()
}

#[track_caller]
fn assert_all_agree(manifests: &[Value]) {
    let (cluster, witness) = (exclusive_cluster(), Webhooks::start(Call::allow));
    let hook = with(witness.entry("witness"), json!({"rules": [rule(&["CREATE"], "*", &["*"])]}));
    cluster.api().post(VALIDATING, &configuration("Validating", "witness", &[hook])).success();
    wait::until("the webhook is called", || admitted(&cluster, &witness, &config_map("a")).is_ok());

    let compare = |manifest| match admitted(&cluster, &witness, manifest) {
        Ok(theirs) => differences(manifest, theirs),
        Err(refusal) => vec![refusal],
    };
    let differences: Vec<_> = manifests.iter().flat_map(compare).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn each_kind_gets_the_defaults_of_an_apiserver() {
    let file = programs::repository().join("tests/tests/e2e/defaults/manifests.yaml");
    let text = scratch::read(&file);
    let manifests: Vec<_> =
        shared::yaml::documents(&text).map(|it| it.unwrap().root.to_value()).collect();
    assert!(manifests.len() > 30);
    assert_all_agree(&manifests);
}

#[test]
fn quantities_are_spelt_as_by_an_apiserver() {
    let mut random = fastrand::Rng::with_seed(16);
    let wholes = ["", "0", "1", "+1", "007", "8", "12", "1000", "1024", "1536", "2048000"];
    let fractions = ["", "", "", ".0", ".5", ".25", ".234", ".500", ".0001", ".0000000001"];
    let units = ["", "n", "u", "m", "k", "M", "G", "Ki", "Mi", "Gi", "Ti", "e3", "E2", "e-4", "e0"];
    let mut amounts = vec![json!(0.5), json!(2), json!(1e3), json!(null), json!(" 1Gi ")];
    while amounts.len() < 600 {
        let [whole, fraction, unit] =
            [&wholes[..], &fractions, &units].map(|parts| parts[random.usize(..parts.len())]);
        if !(whole.is_empty() && fraction.is_empty()) {
            amounts.push(format!("{whole}{fraction}{unit}").into());
        }
    }
    let pod = |amount: &Value| {
        let mut pod = generate::baseline_pod("amounts");
        pod["metadata"]["annotations"] = json!({"amount": amount.to_string()});
        pod["spec"]["containers"][0]["resources"] = json!({"limits": {"cpu": amount}});
        pod["spec"]["volumes"] = json!([{"name": "scratch", "emptyDir": {"sizeLimit": amount}}]);
        pod
    };
    assert_all_agree(&amounts.iter().map(pod).collect::<Vec<_>>());
}

#[test]
fn the_pull_policy_follows_the_image_as_in_an_apiserver() {
    let digest = format!("@sha256:{}", "a".repeat(64));
    let names = ["app", "app:1", "app:latest", "host:5000/app", "host:5000/app:latest", "App"];
    let images = names.iter().flat_map(|name| [name.to_string(), format!("{name}{digest}")]);
    let images = images.chain(["${IMAGE}", "app:Latest", "Host.example/app"].map(String::from));
    let container = |(index, image)| json!({"name": format!("c{index}"), "image": image});
    let mut pod = generate::baseline_pod("images");
    pod["spec"]["containers"] = images.enumerate().map(container).collect();
    assert_all_agree(&[pod]);
}
