//! An exception excuses exactly what it names.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use harness::generate::{self, Generator};
use pod_security::Settings;
use pod_security::checks::Subject;
use pod_security::pod::Pod;
use pod_security::policy::{Level, Policy, Version};

use super::*;

const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];
const DAY: u64 = 86_400;
/// 2027-06-30T00:00:00Z.
const LAST_DAY: u64 = 1_814_313_600;

fn at(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
}

fn with(exceptions: &[Value]) -> Settings {
    let mut exceptions = exceptions.to_vec();
    for exception in &mut exceptions {
        (exception["namespaces"], exception["reason"]) = (json!(["shop"]), json!("why"));
    }
    let section = json!({"exceptions": exceptions});
    let file = json!({"apiVersion": "ravelin/v1", "kind": "Configuration", "podSecurity": section});
    Settings::of(Configuration::parse(&file.to_string(), &sections()).unwrap().top_level()).unwrap()
}

/// Control, value, and the container that has it, or none for the pod and its volumes.
type Found = BTreeSet<(String, String, Option<String>)>;

fn found(settings: &Settings, namespace: &str, now: u64, pod: &Value, level: Level) -> Found {
    let pod: Pod = serde_json::from_value(pod.clone()).unwrap();
    let policy = Policy { level, version: Version::Latest };
    let mut found = Found::new();
    let refusal = settings.evaluator(namespace, at(now)).refusal(&pod, policy);
    for violation in refusal.iter().flat_map(|refusal| &refusal.violations) {
        found.extend(violation.findings.iter().map(|finding| {
            let container = match finding.subject {
                Subject::Container(container) => Some(container.name.clone()),
                _ => None,
            };
            (violation.control_of(finding).into(), violation.value_of(finding).into(), container)
        }));
    }
    found
}

#[test]
fn it_excuses_no_other_container_value_check_namespace_or_day() {
    let (mut generator, none, mut controls) = (Generator::new(7), with(&[]), BTreeSet::new());
    for _ in 0..1500 {
        let (pod, level) =
            (generator.pod("web"), generator.pick(&[Level::Baseline, Level::Restricted]));
        let before = found(&none, "shop", 0, &pod, level);
        if before.is_empty() {
            continue;
        }
        let (check, value, container) = generator.pick(&Vec::from_iter(before.clone()));
        let mut exception = json!({"check": check, "values": [value], "expires": "2027-06-30"});
        if let Some(name) = &container {
            exception["containers"] = json!([name]);
        }
        let settings = with(&[exception.clone()]);

        let after = found(&settings, "shop", LAST_DAY + DAY - 1, &pod, level);
        assert!(
            !after.contains(&(check.clone(), value.clone(), container.clone())),
            "{exception} {pod}"
        );
        for (other_check, other_value, other_container) in before.difference(&after) {
            assert_eq!((other_check, other_value), (&check, &value), "{exception} {pod}");
            // What the pod sets for its only container is that container's.
            let is_shared = other_container.is_none();
            assert!(
                container.is_none() || is_shared || *other_container == container,
                "{exception} {pod}"
            );
        }
        assert_eq!(found(&settings, "shop", LAST_DAY + DAY, &pod, level), before, "{exception}");
        for namespace in ["shops", "sho", "shop-a", "a-shop"] {
            assert_eq!(found(&settings, namespace, 0, &pod, level), before, "{exception}");
        }
        controls.insert(check);
    }
    assert_eq!(controls.len(), 16, "{controls:?}");
}

#[test]
fn allow_excuses_exactly_what_its_single_entries_would() {
    let (mut random, none) = (Generator::new(18), with(&[]));
    let (mut controls, mut partly, mut wholly) = (BTreeSet::new(), 0, 0);
    for _ in 0..1500 {
        let (pod, other) = (with_random_mounts(&mut random), random.pod("other"));
        // Values come from another pod too, so that some are of no use.
        let mut allow = BTreeMap::<_, Vec<_>>::new();
        for source in [&pod, &other] {
            for (check, value, _) in found(&none, "shop", 0, source, Level::Restricted) {
                if random.chance(0.8) {
                    allow.entry(check).or_default().push(value);
                }
            }
        }
        if allow.is_empty() {
            continue;
        }
        let mut limits = json!({"expires": "2027-06-30"});
        for (key, field) in [("containers", "name"), ("images", "image")] {
            if random.chance(0.3) {
                limits[key] = json!([pod["spec"]["containers"][0][field]]);
            }
        }
        let is_read_only = random.chance(0.5);
        let entry = |own: Value, has_paths: bool| {
            merged(merged(limits.clone(), own), json!({"readOnly": is_read_only && has_paths}))
        };
        let joint = entry(json!({"allow": allow}), allow.contains_key("hostPathVolumes"));
        let singles = allow.iter().map(|(check, values)| {
            entry(json!({"check": check, "values": values}), check == "hostPathVolumes")
        });
        let (by_one, by_many) =
            (with(std::slice::from_ref(&joint)), with(&Vec::from_iter(singles)));
        for level in [Level::Baseline, Level::Restricted] {
            let before = found(&none, "shop", 0, &pod, level);
            let after = found(&by_one, "shop", 0, &pod, level);
            assert_eq!(after, found(&by_many, "shop", 0, &pod, level), "{joint} {pod}");
            for (check, value, _) in before.difference(&after) {
                assert!(allow[check].contains(value), "{joint} {pod}");
                controls.insert(check.clone());
            }
            assert_eq!(found(&by_one, "shop", LAST_DAY + DAY, &pod, level), before, "{joint}");
            assert_eq!(found(&by_one, "other", 0, &pod, level), before, "{joint}");
            partly += usize::from(after != before && !after.is_empty());
            wholly += usize::from(after != before && after.is_empty());
        }
    }
    assert!(controls.len() == 16 && partly > 100 && wholly > 100, "{controls:?} {partly} {wholly}");
}

/// A random pod, at times with a debugging container, whose containers mount some of its volumes.
fn with_random_mounts(random: &mut Generator) -> Value {
    let mut pod = random.pod("web");
    if random.chance(0.3) {
        pod["spec"]["ephemeralContainers"] = json!([random.ephemeral_container("debug", &pod)]);
    }
    let volumes = pod["spec"]["volumes"].as_array().cloned().unwrap_or_default();
    for list in CONTAINER_LISTS {
        let containers = pod["spec"].get_mut(list).and_then(Value::as_array_mut);
        for container in containers.into_iter().flatten() {
            let mount = |volume: &Value| {
                let mount = json!({"name": volume["name"], "readOnly": random.chance(0.7)});
                random.chance(0.5).then_some(mount)
            };
            container["volumeMounts"] = volumes.iter().filter_map(mount).collect();
        }
    }
    pod
}

#[test]
fn read_only_holds_for_every_mount_in_every_kind_of_container() {
    let single = json!({"check": "hostPathVolumes", "values": ["/"], "readOnly": true});
    let joint = json!({"allow": {"hostPathVolumes": ["/"], "hostPorts": [80]}, "readOnly": true});
    let mount =
        |read_only: Value| json!({"name": "logs", "mountPath": "/x", "readOnly": read_only});
    for exception in [[single], [joint]] {
        let mut pod = mounting("/");
        assert!(!passes(&exception, &pod));
        pod["spec"]["containers"][0]["volumeMounts"] = json!([mount(json!(true))]);
        assert!(passes(&exception, &pod));
        for list in CONTAINER_LISTS {
            for (key, mounts, is_excused) in [
                ("volumeMounts", json!([mount(json!(true))]), true),
                ("volumeMounts", json!([{"name": "other", "mountPath": "/y"}]), true),
                ("volumeMounts", json!([mount(json!(false))]), false),
                ("volumeMounts", json!([mount(Value::Null)]), false),
                ("volumeMounts", json!([mount(json!(true)), mount(json!(false))]), false),
                ("volumeDevices", json!([mount(json!(true))]), false),
            ] {
                let (mut pod, mut added) = (pod.clone(), pod["spec"]["initContainers"][0].clone());
                (added["name"], added[key]) = (json!("added"), mounts);
                let others = pod["spec"][list].as_array().cloned().unwrap_or_default();
                pod["spec"][list] = others.into_iter().chain([added]).collect();
                assert_eq!(passes(&exception, &pod), is_excused, "{pod}");
            }
        }

        // The verdict on one volume must not carry over to another with the same path.
        let twin = json!({"name": "twin", "hostPath": {"path": "/"}});
        pod["spec"]["volumes"].as_array_mut().unwrap().push(twin);
        assert!(passes(&exception, &pod));
        pod["spec"]["initContainers"][0]["volumeMounts"] = json!([{"name": "twin"}]);
        assert!(!passes(&exception, &pod));
    }
}

#[tokio::test]
async fn a_debugging_container_inherits_neither_the_pods_settings_nor_a_right_to_write() {
    let allow = json!({"hostNamespaces": ["hostPID"], "hostPathVolumes": ["/"]});
    let exception = json!({
        "namespaces": ["shop"], "allow": allow, "readOnly": true, "reason": "why",
        "containers": ["app", "side", "trusted"],
    });
    let webhook = webhook(json!({"exceptions": [exception]}));
    let mut old = mounting("/");
    old["spec"]["hostPID"] = json!(true);
    old["spec"]["containers"][0]["volumeMounts"][0]["readOnly"] = json!(true);
    for (name, read_only, refusal) in [
        ("trusted", true, None),
        ("trusted", false, Some("hostPath volumes")),
        ("debug", true, Some("host namespaces, hostPath volumes")),
    ] {
        let (mut pod, mounts) = (old.clone(), json!([{"name": "logs", "readOnly": read_only}]));
        pod["spec"]["ephemeralContainers"] =
            json!([{"name": name, "image": "debug", "volumeMounts": mounts}]);
        let review = Review::create("shop", pod)
            .with("operation", json!("UPDATE"))
            .with("requestSubResource", json!("ephemeralcontainers"))
            .with("oldObject", old.clone());
        let verdict = Lookup::of(enforcing("baseline", "latest")).review(&webhook, &review).await;
        let expected = refusal.map(|it| format!("violates baseline:latest: {it}"));
        assert_eq!(verdict.denial.and(verdict.note), expected, "{name}");
    }
}

#[test]
fn each_star_in_a_value_gets_a_warning_and_stays_literal() {
    let exceptions = [
        json!({"check": "privileged", "images": ["*"]}),
        json!({"check": "hostPathVolumes", "values": ["/var/log/*", "/run"]}),
        json!({"allow": {"capabilities": ["*"], "sysctls": ["net.*"]}}),
    ];
    let warning = |(index, check, value)| {
        format!(
            "podSecurity.exceptions[{index}] excuses {check} only for the exact value \"{value}\": \
             in values, * is no wildcard"
        )
    };
    let expected =
        [(1, "hostPathVolumes", "/var/log/*"), (2, "capabilities", "*"), (2, "sysctls", "net.*")];
    assert_eq!(Vec::from_iter(with(&exceptions).warnings()), expected.map(warning));
    assert!(!passes(&exceptions, &mounting("/var/log/app")));
}

fn passes(exceptions: &[Value], pod: &Value) -> bool {
    let settings = with(exceptions);
    let verdicts =
        [Level::Baseline, Level::Restricted].map(|it| found(&settings, "shop", 0, pod, it));
    assert_eq!(verdicts[0].is_empty(), verdicts[1].is_empty(), "the levels differ on {pod}");
    verdicts[0].is_empty()
}

/// Has the containers `app` and `side`, of which the first mounts `path`.
pub(super) fn mounting(path: &str) -> Value {
    let mut pod = generate::restricted_pod("web");
    let mut side = pod["spec"]["containers"][0].clone();
    (side["name"], side["image"]) = (json!("side"), json!("example.com/side:1"));
    pod["spec"]["initContainers"] = json!([side]);
    pod["spec"]["containers"][0]["volumeMounts"] = json!([{"name": "logs", "mountPath": "/logs"}]);
    pod["spec"]["volumes"] = json!([{"name": "logs", "hostPath": {"path": path}}]);
    pod
}

#[test]
fn a_path_is_that_path_at_both_levels() {
    let exception = [json!({"check": "hostPathVolumes", "values": ["/var/log"]})];
    assert!(passes(&exception, &mounting("/var/log")));
    for path in ["/var/logs", "/var/log/../..", "/var/log/app", "/var", "/VAR/LOG", ""] {
        assert!(!passes(&exception, &mounting(path)), "{path}");
    }
    assert!(!passes(&[json!({"check": "restrictedVolumes"})], &mounting("/var/log")));
}

#[test]
fn what_containers_share_is_excused_only_if_each_of_them_is() {
    let only = |check: &str, name: &str| json!({"check": check, "containers": [name]});
    let mut pod = mounting("/var/log");
    assert!(passes(&[only("hostPathVolumes", "app")], &pod));
    assert!(!passes(&[only("hostPathVolumes", "side")], &pod));
    pod["spec"]["initContainers"][0]["volumeMounts"] = json!([{"name": "logs", "mountPath": "/x"}]);
    assert!(!passes(&[only("hostPathVolumes", "app")], &pod));

    (pod["spec"]["volumes"], pod["spec"]["hostPID"]) = (Value::Null, json!(true));
    assert!(!passes(&[only("hostNamespaces", "app")], &pod));
    assert!(passes(&[only("hostNamespaces", "app"), only("hostNamespaces", "side")], &pod));
}

#[test]
fn an_image_is_matched_whole() {
    for (image, is_excused) in [
        ("example.com/app:1", true),
        ("example.com/app:*", true),
        ("example.com/app", false),
        ("app:1", false),
        ("example.com/side:*", false),
    ] {
        let exception = json!({"check": "hostPathVolumes", "images": [image]});
        assert_eq!(passes(&[exception], &mounting("/")), is_excused, "{image}");
    }
}

#[test]
fn users_are_warned_from_14_days_before_the_expiry_unless_it_is_renewed() {
    let pod: Pod = serde_json::from_value(generate::privileged_pod("web")).unwrap();
    let notices = |settings: &Settings, now| {
        let mut evaluator = settings.evaluator("shop", at(now));
        evaluator.refusal(&pod, Policy { level: Level::Baseline, version: Version::Latest });
        evaluator.notices().collect::<Vec<_>>()
    };
    let exception = json!({"check": "privileged", "expires": "2027-06-30"});
    let settings = with(std::slice::from_ref(&exception));
    let notice =
        |verb| [format!("PodSecurity exceptions[0] (privileged: why) {verb} on 2027-06-30")];
    assert!(notices(&settings, LAST_DAY - 14 * DAY - 1).is_empty());
    assert_eq!(notices(&settings, LAST_DAY - 14 * DAY), notice("expires"));
    assert_eq!(notices(&settings, LAST_DAY + DAY), notice("expired"));
    let renewed = with(&[exception, json!({"check": "privileged"})]);
    assert!(notices(&renewed, LAST_DAY).is_empty());
}

#[test]
fn a_label_overrules_only_what_its_level_forbids() {
    let capability = |name: &str| json!({"check": "capabilities", "values": [name]});
    for (exception, label, is_overruled) in [
        (capability("SYS_TIME"), "baseline", true),
        (capability("SYS_TIME"), "privileged", false),
        (capability("CHOWN"), "baseline", false),
        (capability("unset"), "baseline", false),
        (capability("unset"), "restricted", true),
        (json!({"check": "runAsUser"}), "baseline", false),
        (json!({"allow": {"runAsUser": [0], "capabilities": ["unset"]}}), "baseline", false),
        (json!({"allow": {"runAsUser": [0], "sysctls": ["kernel.sem"]}}), "baseline", true),
        (json!({"check": "privileged", "expires": "1999-01-01"}), "baseline", false),
    ] {
        let labels = [("pod-security.kubernetes.io/enforce".to_owned(), label.to_owned())].into();
        let overruled = with(std::slice::from_ref(&exception)).overruled_exceptions(
            "shop",
            &labels,
            at(LAST_DAY),
        );
        assert_eq!(overruled.is_some(), is_overruled, "{exception} under {label}");
    }
}

#[test]
fn a_mistake_is_named_and_never_widens_a_setting() {
    let valid = "namespaces: [a], reason: why, check: hostNamespaces";
    let exception = |more: &str| format!("exceptions: [{{{valid}, {more}}}]");
    let allow = |map: &str| format!("exceptions: [{{namespaces: [a], reason: why, allow: {map}}}]");
    for (setting, expected) in [
        (allow("{}"), "exceptions[0].allow: names no check"),
        (allow("null"), "exceptions[0].allow: is required, unless check is set"),
        (allow("{sysctls: []}"), "exceptions[0].allow.sysctls: lists no value"),
        (allow("{sysctls: null}"), "exceptions[0].allow.sysctls: lists no value"),
        (allow("{hostPath: [/]}"), "exceptions[0].allow.hostPath: must be one of"),
        (allow("{hostPorts: [80, http]}"), "exceptions[0].allow.hostPorts[1]: must be one port"),
        (allow("{hostPorts: [80]}, values: [80]"), "exceptions[0].allow: takes the place of"),
        (allow("{hostPathVolumes: [/]}, readOnly: null"), "exceptions[0].readOnly: is empty"),
        (exception("allow: {hostPorts: [80]}"), "exceptions[0].allow: takes the place of"),
        (exception("readOnly: true"), "exceptions[0].readOnly: limits only hostPathVolumes"),
        (
            "floors: [{namespaces: [a], enforce: baseline, warn: privileged}]".into(),
            "floors[0].warn: must be baseline or restricted",
        ),
        (
            "floors: [{namespaces: [a], enforce: null, warn: baseline}]".into(),
            "floors[0].enforce: must be baseline or restricted",
        ),
        (exception("containers: []"), "exceptions[0].containers: is empty"),
        (exception("values: null"), "exceptions[0].values: is empty"),
        (exception("value: [a]"), "exceptions[0].value: unknown field"),
        (
            exception("values: [hostPid]"),
            r#"exceptions[0].values[0]: "hostPid" is not one of hostNetwork"#,
        ),
        (
            exception("containers: ['a*']"),
            "exceptions[0].containers[0]: must be the name of a container",
        ),
        (exception("expires: 01/02/2027"), "exceptions[0].expires: must be a date"),
        (exception("expires: 2027-02-30"), "exceptions[0].expires: must be a date"),
        (
            "exceptions: [{check: sysctls, reason: why}]".into(),
            "exceptions[0].namespaces: is required",
        ),
        (
            "exceptions: [{check: sysctls, namespaces: [a]}]".into(),
            "exceptions[0].reason: is required",
        ),
        (
            "exceptions: [{check: capabilities_baseline}]".into(),
            "exceptions[0].check: must be one of allow",
        ),
        ("floors: [{namespaces: [a]}]".into(), "floors[0].enforce: must be baseline or restricted"),
        (
            "floors: [{namespaces: ['a.*'], enforce: baseline}]".into(),
            r#"floors[0].namespaces[0]: "a.*" is not"#,
        ),
        ("fix: {}".into(), "fix.namespaces: is required"),
    ] {
        let file =
            format!("apiVersion: ravelin/v1\nkind: Configuration\npodSecurity:\n  {setting}");
        let error = configure(&file).unwrap_err().to_string();
        assert!(error.starts_with(&format!("configuration:4: podSecurity.{expected}")), "{error}");
    }
}
