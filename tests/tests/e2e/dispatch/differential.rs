//! The same webhooks, registered with one apiserver directly and with another behind Ravelin.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;
use harness::Cluster;
use harness::cluster::Options;
use harness::http::Response;
use harness::webhooks::{Answer, Call, Webhooks, configuration, dispatch_section, rule};
use serde_json::{Value, json};

use super::{cluster, config, config_map, deploy, replace_webhooks, with};
use crate::support::text;

const HOOK_SETS: u64 = 12;
const OBJECTS_PER_SET: usize = 14;
const NAME_LABEL: &str = "kubernetes.io/metadata.name";
const VALIDATORS: usize = 5;
const NAMESPACES: [(&str, &str); 3] = [("twin-a", "a"), ("twin-b", "b"), ("twin-c", "c")];

/// It has no answer for an object without the annotation `tier`.
const FALLIBLE: &str = "object == null || object.metadata.annotations.tier == 'gold'";
const CONDITIONS: [&str; 6] = [
    FALLIBLE,
    "request.operation != 'UPDATE'",
    "!request.dryRun",
    "object != null && object.metadata.?labels.?color.orValue('') != 'red'",
    "'system:masters' in request.userInfo.groups // always",
    "oldObject == null || has(request.subResource)",
];

#[derive(Clone, Copy, PartialEq)]
enum Release {
    Current,
    /// It has no warnings (1.19), no label with a namespace's name (1.21) and no conditions (1.28).
    Oldest,
}

#[test]
fn an_apiserver_does_the_same_with_the_hooks_and_with_ravelin_in_front_of_them() {
    compare_hook_sets(&Cluster::start(), &cluster(), Release::Current);
}

#[test]
#[ignore = "needs scripts/install-tools old-kubernetes"]
fn the_oldest_apiserver_does_the_same_too() {
    let options = Options { old_release: Some("1.17.2"), ..Options::default() };
    let [direct, behind] = [(); 2].map(|()| Cluster::start_with(&options));
    compare_hook_sets(&direct, &behind, Release::Oldest);
}

fn compare_hook_sets(direct: &Cluster, behind: &Cluster, release: Release) {
    for (name, team) in NAMESPACES {
        let labels = json!({"team": team, NAME_LABEL: name});
        let namespace = json!({"metadata": {"name": name, "labels": labels}});
        for cluster in [direct, behind] {
            cluster.api().post("/api/v1/namespaces", &namespace).success();
        }
    }
    let mut twins = Twins {
        clusters: [direct, behind],
        webhooks: Webhooks::start(answer),
        seen: BTreeSet::new(),
    };
    let first = std::env::var("RAVELIN_SEED").map_or(0, |seed| seed.parse().unwrap());
    for seed in first..first + HOOK_SETS {
        let mut random = Rng::with_seed(seed);
        let mut configurations = random_hook_set(&mut random, &twins.webhooks);
        if release == Release::Oldest {
            // The apiserver would drop them, and Ravelin would not.
            let hooks = configurations.iter_mut().flat_map(|it| it["webhooks"].as_array_mut());
            hooks.flatten().for_each(|hook| hook["matchConditions"] = json!([]));
            // Only a condition keeps the last set's dead registration from refusing the probe.
            replace_webhooks(behind, &[]);
        }
        println!("seed {seed}: {}", json!(configurations));
        replace_webhooks(direct, &configurations);
        let _server = deploy(behind, &config(&dispatch_section(&configurations)));
        for index in 0..OBJECTS_PER_SET {
            twins.live_a_life(&mut random, &format!("twin-{seed}-{index}"));
        }
    }
    let expected = "200 201 400 403 409 500 CREATE DELETE UPDATE admission.k8s.io/v1 \
        admission.k8s.io/v1beta1 condition-error dry-run patched reinvocation scale uncalled warning";
    let missing: Vec<_> = expected.split(' ').filter(|case| !twins.seen.contains(*case)).collect();
    let impossible = match release {
        Release::Current => &[][..],
        Release::Oldest => &["condition-error", "warning"],
    };
    assert_eq!(missing, impossible, "these cases never came up");
}

/// The test above leaves these out, since an apiserver may reinvoke hooks after one.
#[test]
fn a_patch_without_effect_differs_at_most_in_reinvocation() {
    let webhooks = Webhooks::start(|call| match call.path.as_str() {
        "same" => call.patch(&json!([{"op": "replace", "path": "/data/a", "value": "1"}])),
        _ => call.allow(),
    });
    let entry = |name| {
        let rules = [rule(&["CREATE", "UPDATE"], "", &["configmaps"])];
        with(webhooks.entry(name), json!({"rules": rules, "reinvocationPolicy": "IfNeeded"}))
    };
    let hooks = [configuration("Mutating", "changes", &["look", "same"].map(entry))];
    let cluster = cluster();
    let live = || {
        let (collection, name) = ("/api/v1/namespaces/default/configmaps", "without-effect");
        let path = format!("{collection}/{name}");
        let outcome = |response: Response| {
            let mut calls = webhooks.take_calls();
            calls.retain(|call| call.request()["name"] == name);
            let paths: Vec<_> = calls.into_iter().map(|call| call.path).collect();
            (scrubbed(&response.success()), paths.join(" "))
        };
        let created = outcome(cluster.api().post(collection, &config_map(name)));
        let updated = outcome(cluster.api().patch(&path, &json!({"data": {"c": "3"}})));
        cluster.api().delete(&path).success();
        [created, updated]
    };
    replace_webhooks(&cluster, &hooks);
    let direct = live();
    replace_webhooks(&cluster, &[]);
    let _server = deploy(&cluster, &config(&dispatch_section(&hooks)));
    for ((expected, direct_calls), (stored, calls)) in direct.into_iter().zip(live()) {
        assert_eq!((stored, calls.as_str()), (expected, "look same"));
        assert!(["look same", "look same look"].contains(&&*direct_calls), "{direct_calls}");
    }
}

fn random_hook_set(random: &mut Rng, webhooks: &Webhooks) -> Vec<Value> {
    let validating: Vec<_> =
        (0..VALIDATORS).map(|index| entry(random, webhooks, &format!("v{index}"))).collect();
    let mutating: Vec<_> = (0..random.usize(2..6))
        .map(|index| {
            let mut entry = entry(random, webhooks, &format!("m{index}"));
            entry["reinvocationPolicy"] = json!(random.choice(["Never", "IfNeeded", "IfNeeded"]));
            entry
        })
        .collect();
    // The file's order is not that of the names.
    let (last, first) = mutating.split_at(1);
    vec![
        configuration("Validating", "checks", &validating),
        configuration("Mutating", "z-last", last),
        configuration("Mutating", "a-first", first),
    ]
}

fn entry(random: &mut Rng, webhooks: &Webhooks, name: &str) -> Value {
    let mut entry = webhooks.entry(name);
    let policy = random.choice(["Fail", "Ignore"]).unwrap();
    entry["failurePolicy"] = json!(policy);
    entry["clientConfig"] = webhooks.client_config(&format!("{name}/{policy}"));
    entry["admissionReviewVersions"] =
        json!(random.choice([["v1", "v1beta1"], ["v1beta1", "v1"], ["v9", "v1"]]));
    let scoped = |scope: &str| with(rule(&["*"], "", &["*"]), json!({"scope": scope}));
    let everything = json!([rule(&["*"], "", &["*"]), rule(&["*"], "apps", &["*/*"])]);
    entry["rules"] = random
        .choice([
            everything.clone(),
            everything.clone(),
            everything,
            json!([rule(&["CREATE", "UPDATE"], "", &["configmaps", "namespaces"])]),
            json!([rule(&["*"], "apps", &["deployments/*"]), scoped("Cluster")]),
            json!([rule(&["UPDATE", "DELETE"], "apps", &["*/scale"]), scoped("Namespaced")]),
        ])
        .unwrap();
    if random.u8(..3) == 0 {
        entry["objectSelector"] = selector(random, "color", ["red", "blue"]);
    }
    match random.u8(..6) {
        0 | 1 => entry["namespaceSelector"] = selector(random, "team", ["a", "b"]),
        2 => entry["namespaceSelector"] = selector(random, NAME_LABEL, ["twin-a", "twin-b"]),
        _ => {}
    }
    let condition =
        |index| json!({"name": format!("c{index}"), "expression": random.choice(CONDITIONS)});
    let conditions: Vec<_> = (0..2).map(condition).collect();
    entry["matchConditions"] = json!(conditions[..random.choice([0, 0, 1, 2]).unwrap()]);
    entry
}

fn selector(random: &mut Rng, key: &str, values: [&str; 2]) -> Value {
    let requirement = match random.u8(..6) {
        0 => return json!({"matchLabels": {key: values[0]}}),
        1 => json!({"key": key, "operator": "In", "values": values}),
        2 => json!({"key": key, "operator": "Exists"}),
        3 => json!({"key": key, "operator": "DoesNotExist"}),
        _ => json!({"key": key, "operator": "NotIn", "values": [random.choice(values)]}),
    };
    json!({"matchExpressions": [requirement]})
}

fn seeded(seed: impl Hash) -> Rng {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    Rng::with_seed(hasher.finish())
}

/// Depends on nothing but the hook and the request, so that both sides get the same.
fn answer(call: &Call) -> Answer {
    let (hook, policy) = call.path.split_once('/').unwrap();
    let request = call.request();
    let subject = (request["name"].as_str(), request["operation"].as_str());
    let mut random = seeded((hook, subject));
    // An apiserver reports whichever refusal is quickest, so only one validator may refuse. Nor may
    // it race with the error of a condition.
    let is_culprit = hook == format!("v{}", seeded(subject).usize(..VALIDATORS))
        && request["object"]["metadata"]["annotations"]["tier"].is_string();
    let is_mutating = hook.starts_with('m');
    let may_refuse = is_culprit || (is_mutating && random.u8(..5) == 0);
    match random.u8(..10) {
        0 | 1 if may_refuse => call.deny(random.choice([200, 403, 409]).unwrap(), "no"),
        2 if may_refuse && is_mutating => call.patch(&json!([{"op": "remove", "path": "/none/x"}])),
        3 if may_refuse || policy == "Ignore" => Answer::Http(500, String::new(), "{}".into()),
        4 if may_refuse || policy == "Ignore" => Answer::Http(200, String::new(), "junk".into()),
        // Fine in v1beta1.
        5 if may_refuse || policy == "Ignore" => call.respond(json!({"allowed": true, "uid": "x"})),
        6 => call.respond(json!({"allowed": true, "warnings": [hook, "said by many"]})),
        _ if is_mutating && (may_refuse || !request["object"].is_null()) => {
            call.patch(&edit(&mut random, hook, &request["object"]))
        }
        _ => call.allow(),
    }
}

fn warnings_for(call: &Call) -> Vec<String> {
    let Answer::Http(_, _, body) = answer(call) else { return Vec::new() };
    let review: Value = serde_json::from_str(&body).unwrap_or_default();
    serde_json::from_value(review["response"]["warnings"].clone()).unwrap_or_default()
}

fn edit(random: &mut Rng, hook: &str, object: &Value) -> Value {
    let trail = object["metadata"]["annotations"]["trail"].as_str().unwrap_or_default();
    let (op, path, value) = match random.u8(..4) {
        _ if object["kind"] == "Scale" => ("add", "/spec/replicas", json!(random.u8(1..4))),
        0 => ("replace", "/metadata/labels/color", json!(random.choice(["red", "blue"]))),
        1 => ("add", "/metadata/labels/fixed", json!("yes")),
        _ => ("add", "/metadata/annotations/trail", json!(format!("{trail} {hook}"))),
    };
    // An apiserver may take a patch without effect for a change, and reinvoke hooks for nothing.
    if object.pointer(path) == Some(&value) {
        return json!([]);
    }
    json!([{"op": op, "path": path, "value": value}])
}

struct Twins<'a> {
    clusters: [&'a Cluster; 2],
    webhooks: Webhooks,
    /// The cases that have come up.
    seen: BTreeSet<String>,
}

impl Twins<'_> {
    fn live_a_life(&mut self, random: &mut Rng, name: &str) {
        let (collection, object) = new_object(random, name);
        let path = format!("{collection}/{name}");
        let mut query = || if random.u8(..6) == 0 { "?dryRun=All" } else { "" };
        let queries = [query(), query(), query()];
        self.compare(name, |c| c.api().post(&format!("{collection}{}", queries[0]), &object));
        let recolor =
            json!({"metadata": {"labels": {"color": random.choice([Some("red"), None])}}});
        self.compare(name, |c| c.api().patch(&format!("{path}{}", queries[1]), &recolor));
        if object["kind"] == "Deployment" {
            let scale = json!({"spec": {"replicas": 2}});
            self.compare(name, |c| c.api().patch(&format!("{path}/scale"), &scale));
        }
        self.compare(name, |c| c.api().get(&path));
        if object["kind"] != "Namespace" {
            self.compare(name, |c| c.api().delete(&format!("{path}{}", queries[2])));
        }
    }

    fn compare(&mut self, name: &str, send: impl Fn(&Cluster) -> Response) {
        let [(direct, direct_calls), (behind, mut behind_calls)] = self.clusters.map(|cluster| {
            let response = send(cluster);
            let mut calls = self.webhooks.take_calls();
            calls.retain(|call| call.request()["name"] == name);
            // Validators have no order.
            calls.sort_by_key(|call| call.path.starts_with('v').then(|| call.path.clone()));
            (response, calls)
        });
        let context = format!("{name}\ndirect: {}\nbehind: {}", direct.body, behind.body);
        assert_eq!(direct.status, behind.status, "{context}");
        let warnings = |response: &Response| BTreeSet::from_iter(response.warnings());
        let mut expected_warnings = warnings(&direct);
        if direct.body.contains("resulted in error") {
            assert!(behind.body.contains("resulted in error"), "{context}");
            self.seen.insert("condition-error".to_owned());
            // The apiserver then calls no validator. If it is one of Ravelin's validating entries
            // that meets the error, the others are under way, and their warnings count.
            if behind.body.contains(".dispatch-validate.ravelin") {
                let surplus = behind_calls.extract_if(.., |call| call.path.starts_with('v'));
                expected_warnings.extend(surplus.flat_map(|call| warnings_for(&call)));
            }
        }
        assert_eq!(expected_warnings, warnings(&behind), "{context}");
        let paths = |calls: &[Call]| calls.iter().map(|c| c.path.clone()).collect::<Vec<_>>();
        assert_eq!(paths(&direct_calls), paths(&behind_calls), "{context}");
        for (direct, behind) in direct_calls.iter().zip(&behind_calls) {
            assert_eq!(scrubbed(&direct.review), scrubbed(&behind.review), "{}", direct.path);
        }
        let message = direct.json()["message"].clone();
        if direct.status < 300 {
            assert_eq!(scrubbed(&direct.json()), scrubbed(&behind.json()), "{context}");
        } else if text(&message).contains("denied the request") {
            assert!(text(&behind.json()["message"]).ends_with(text(&message)), "{context}");
        }
        self.note(&direct, &direct_calls);
    }

    fn note(&mut self, response: &Response, calls: &[Call]) {
        let hooks: BTreeSet<_> = calls.iter().map(|call| &call.path).collect();
        let cases = [
            ("uncalled", response.status == 201 && calls.is_empty()),
            ("reinvocation", hooks.len() < calls.len()),
            ("warning", !response.warnings().is_empty()),
            ("patched", response.body.contains("\"trail\"")),
            ("dry-run", calls.iter().any(|call| call.request()["dryRun"] == true)),
        ];
        let cases = cases.into_iter().filter_map(|(case, came_up)| came_up.then_some(case));
        let fields = calls.iter().flat_map(|call| {
            [
                &call.review["apiVersion"],
                &call.request()["operation"],
                &call.request()["subResource"],
            ]
        });
        self.seen.extend(cases.chain(fields.filter_map(Value::as_str)).map(str::to_owned));
        self.seen.insert(response.status.to_string());
    }
}

fn new_object(random: &mut Rng, name: &str) -> (String, Value) {
    let mut metadata = json!({"name": name, "labels": {"app": "twin"}, "annotations": {"a": "b"}});
    for (map, key, value) in [
        ("labels", "color", random.choice([Some("red"), Some("blue"), None])),
        ("labels", "team", random.choice([Some("a"), None])),
        ("annotations", "tier", random.choice([Some("gold"), Some("gold"), Some("tin"), None])),
    ] {
        if let Some(value) = value.flatten() {
            metadata[map][key] = json!(value);
        }
    }
    let (namespace, _) = random.choice(NAMESPACES).unwrap();
    let pod = json!({"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [{"name": "a", "image": "a"}]}});
    match random.u8(..5) {
        0 => {
            metadata["labels"][NAME_LABEL] = json!(name);
            let object = json!({"kind": "Namespace", "apiVersion": "v1", "metadata": metadata});
            ("/api/v1/namespaces".to_owned(), object)
        }
        1 | 2 => {
            let spec = json!({"selector": {"matchLabels": {"app": "a"}}, "template": pod});
            let object = json!({"kind": "Deployment", "apiVersion": "apps/v1", "metadata": metadata, "spec": spec});
            (format!("/apis/apps/v1/namespaces/{namespace}/deployments"), object)
        }
        _ => (format!("/api/v1/namespaces/{namespace}/configmaps"), json!({"metadata": metadata})),
    }
}

/// Without what differs between any two clusters.
fn scrubbed(value: &Value) -> Value {
    let Some(fields) = value.as_object() else { return value.clone() };
    let varying = ["uid", "resourceVersion", "creationTimestamp", "managedFields"];
    let kept = fields.iter().filter(|(key, _)| !varying.contains(&key.as_str()));
    kept.map(|(key, value)| (key.clone(), scrubbed(value))).collect()
}
