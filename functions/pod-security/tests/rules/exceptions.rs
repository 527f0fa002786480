//! An exception excuses exactly what it names.

use std::collections::BTreeSet;
use std::time::SystemTime;

use harness::generate::{self, Generator};
use pod_security::Settings;
use pod_security::checks::Subject;
use pod_security::pod::Pod;
use pod_security::policy::{Level, Policy, Version};

use super::*;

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

fn passes(exceptions: &[Value], pod: &Value) -> bool {
    let settings = with(exceptions);
    let verdicts =
        [Level::Baseline, Level::Restricted].map(|it| found(&settings, "shop", 0, pod, it));
    assert_eq!(verdicts[0].is_empty(), verdicts[1].is_empty(), "the levels differ on {pod}");
    verdicts[0].is_empty()
}

/// Has the containers `app` and `side`, of which the first mounts `path`.
fn mounting(path: &str) -> Value {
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
    for (setting, expected) in [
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
