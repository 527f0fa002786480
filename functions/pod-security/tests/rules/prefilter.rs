//! The prefilter's conditions spare a call only where the Rust rules would find nothing.

use harness::generate::{self, Generator, pods_with_one_fault};
use pod_security::checks::evaluate;
use pod_security::pod::Pod;
use pod_security::policy::{Level, NEWEST_RELEASE};
use pod_security::{PodSecurityFix, Settings};
use ravelin_cel::conditions::{self, ConditionMatch};
use ravelin_cel::{Expression, Inputs, Scope};
use shared::description::Hook;

use super::*;

/// The condition of one entry.
struct Condition(Expression);

impl Condition {
    fn of(webhook: &impl Webhook, name: &str) -> Self {
        let hooks = prefiltered(webhook).unwrap();
        let hook = hooks.iter().find(|hook| hook.name == name).unwrap();
        let [condition] = &hook.match_conditions[..] else { panic!("{hook:?}") };
        Self(Scope::default().compile(&condition.expression).unwrap())
    }

    /// Whether it is false of a new `pod`. An error spares no call on an entry that fails closed.
    fn spares(&self, pod: &Value) -> bool {
        let request = (&json!({"operation": "CREATE"})).into();
        let inputs = Inputs { object: pod.into(), request, ..Inputs::default() };
        conditions::evaluate([&self.0], &inputs) == ConditionMatch::Excluded
    }
}

fn prefiltered(webhook: &impl Webhook) -> Option<Vec<Hook>> {
    webhook.prefilter(webhook.describe().hooks())
}

/// The entries that refuse at each level.
pub(super) struct Enforcing([(Level, Condition); 2]);

impl Enforcing {
    pub(super) fn new() -> Self {
        let condition = |name| Condition::of(&webhook(json!({})), name);
        Self([
            (Level::Baseline, condition("enforce")),
            (Level::Restricted, condition("restricted.enforce")),
        ])
    }

    /// At how many levels `pod` is spared. It must pass those, and all below, at every version.
    #[track_caller]
    pub(super) fn assert_sound(&self, pod: &Value) -> usize {
        // A `restricted` namespace has both entries.
        let spared: Vec<_> = self.0.iter().take_while(|(_, it)| it.spares(pod)).collect();
        if let Some((highest, _)) = spared.last() {
            let view: Pod = serde_json::from_str(&pod.to_string()).unwrap();
            for level in [Level::Baseline, *highest] {
                for release in 0..=NEWEST_RELEASE {
                    let violations = evaluate(&view, level, release);
                    assert!(violations.is_empty(), "{} at v1.{release}: {pod}", violations[0]);
                }
            }
        }
        spared.len()
    }
}

/// `value` with one of its parts, at any depth, replaced by null.
fn with_a_null(mut value: Value, random: &mut Generator) -> Value {
    fn pointers(value: &Value, path: &str) -> Vec<String> {
        let children: Vec<_> = match value {
            Value::Object(map) => map.iter().map(|(k, v)| (k.replace('/', "~1"), v)).collect(),
            Value::Array(list) => {
                list.iter().enumerate().map(|(i, v)| (i.to_string(), v)).collect()
            }
            _ => Vec::new(),
        };
        let below = children.iter().flat_map(|(key, it)| pointers(it, &format!("{path}/{key}")));
        below.chain([path.to_owned()]).collect()
    }
    let pointer = random.pick(&pointers(&value["spec"], "/spec"));
    *value.pointer_mut(&pointer).unwrap() = Value::Null;
    value
}

fn seeded_pods() -> Vec<Value> {
    let mut random = Generator::new(14);
    let pod = |index| match index % 4 {
        0 => with_a_null(random.compliant_pod("web"), &mut random),
        1 => random.recently_compliant_pod("web"),
        _ => random.pod("web"),
    };
    (0..1200).map(pod).collect()
}

#[test]
fn a_pod_that_is_spared_passes_at_every_version() {
    let (enforcing, mut by_levels) = (Enforcing::new(), [0; 3]);
    for pod in seeded_pods() {
        by_levels[enforcing.assert_sound(&pod)] += 1;
    }
    assert!(by_levels.iter().all(|&count| count > 100), "{by_levels:?}");
}

#[test]
fn no_single_fault_is_overlooked() {
    let enforcing = Enforcing::new();
    assert_eq!(enforcing.assert_sound(&generate::restricted_pod("web")), 2);
    for pod in pods_with_one_fault() {
        assert!(enforcing.assert_sound(&pod) < 2, "{pod}");
    }
}

#[test]
fn a_pod_with_more_volumes_than_the_rules_read_is_not_spared() {
    let mut pod = generate::restricted_pod("web");
    pod["spec"]["volumes"] = vec![json!({"name": "data", "emptyDir": {}}); 10_001].into();
    assert_eq!(Enforcing::new().assert_sound(&pod), 0);
}

fn fix(section: Value) -> (PodSecurityFix, Settings) {
    let file = json!({"apiVersion": "ravelin/v1", "kind": "Configuration", "podSecurity": section});
    let configuration = Configuration::parse(&file.to_string(), &sections()).unwrap();
    let cluster = configuration.top_level();
    let webhook = PodSecurityFix::configure(&cluster.section("podSecurity").unwrap());
    (webhook.unwrap().unwrap(), Settings::of(cluster).unwrap())
}

#[test]
fn the_fix_is_spared_only_where_it_would_change_nothing() {
    let (registered, _) = fix(json!({"fix": {"namespaces": ["shop"]}}));
    let (_, running) = fix(json!({"fix": {"namespaces": ["shop"], "runAsNonRoot": true}}));
    let condition = Condition::of(&registered, "fix");
    let (mut spared, mut changed) = (0, 0);
    for pod in seeded_pods().into_iter().chain(pods_with_one_fault()) {
        let changes = running.fix("shop", &mut pod.clone());
        if condition.spares(&pod) {
            assert_eq!(changes, Ok(Vec::new()), "{pod}");
            spared += 1;
        }
        changed += usize::from(changes.is_ok_and(|changes| !changes.is_empty()));
    }
    assert!(spared > 100 && changed > 100, "{spared} were spared, and {changed} changed");
}

#[test]
fn either_setting_turns_it_off() {
    for key in ["prefilter", "skipLookupForCompliantPods"] {
        let section = json!({key: false, "fix": {"namespaces": ["shop"]}});
        assert!(prefiltered(&webhook(section.clone())).is_none(), "{key}");
        assert!(prefiltered(&fix(section).0).is_none(), "{key}");
    }
}

#[test]
fn under_warn_only_every_entry_fails_open() {
    let floors = json!([{"namespaces": ["*"], "enforce": "baseline"}]);
    let hooks = prefiltered(&webhook(json!({"warnOnly": true, "floors": floors}))).unwrap();
    assert!(hooks.len() > 2 && hooks.iter().all(|hook| !hook.fail_closed), "{hooks:?}");
}

#[test]
fn a_floor_for_warn_or_audit_gets_its_calls_and_refuses_nothing_in_an_outage() {
    let floors = json!([{"namespaces": ["*"], "warn": "restricted", "audit": "baseline"}]);
    let with_floors = webhook(json!({"floors": floors}));
    let entries = |webhook| format!("{:?}", prefiltered(webhook).unwrap());
    assert_eq!(entries(&with_floors), entries(&webhook(json!({}))));
    for name in ["privileged.advisory", "unlabelled.advisory"] {
        let condition = Condition::of(&with_floors, name);
        for pod in pods_with_one_fault().into_iter().chain([generate::baseline_pod("web")]) {
            assert!(!condition.spares(&pod), "{name}: {pod}");
        }
    }
}

#[test]
fn a_floor_whose_pattern_could_end_a_string_is_refused() {
    for pattern in [r#"a") || true || ("b"#, r"a\", "a'"] {
        let section = json!({"floors": [{"namespaces": [pattern], "enforce": "baseline"}]});
        let file =
            json!({"apiVersion": "ravelin/v1", "kind": "Configuration", "podSecurity": section});
        let error = configure(&file.to_string()).unwrap_err().to_string();
        assert!(error.contains("floors[0].namespaces[0]"), "{error}");
        assert!(error.contains("is not a namespace's name"), "{error}");
    }
}

/// An apiserver reads the label once for each entry, and it may change in between.
#[test]
fn one_entry_takes_a_violating_pod_under_every_label_that_refuses_it() {
    let webhook = webhook(json!({"defaults": {"enforce": "baseline"}}));
    let hooks = prefiltered(&webhook).unwrap();
    let hook = hooks.iter().find(|hook| hook.name == "enforce").unwrap();
    let key = "pod-security.kubernetes.io/enforce";
    let unless_privileged = json!([{"key": key, "operator": "NotIn", "values": ["privileged"]}]);
    assert_eq!(json!(hook.namespace_selector.match_expressions), unless_privileged);
    assert!(!Condition::of(&webhook, "enforce").spares(&generate::privileged_pod("web")));
}
