//! Which entry a pod is sent to, if it is not surely restricted.
//!
//! It goes to one that fails closed if a floor or its namespace's level could refuse it, and
//! otherwise to one that fails open. An entry costs an apiserver more than its expression does, so
//! selectors keep all but two from any namespace.

use serde_json::json;
use shared::description::Hook;
use shared::selector::NAME_LABEL;

use super::entry::{ADVISORY, ENFORCING, derived, failing_open};
use crate::cel::Cel;
use crate::checks::surely;
use crate::labels::{ENFORCE, Mode};
use crate::policy::Level::{self, Baseline, Privileged, Restricted};
use crate::settings::{Floor, Settings};

/// Namespaces that a selector can tell by their `enforce` label, and the level in force there.
struct Group {
    name: &'static str,
    level: Level,
    selector: Selector,
}

/// Requirements on the `enforce` label: each an operator with its values.
type Selector = Vec<(&'static str, &'static [Level])>;

/// The first entry is the one that refuses most.
pub(super) fn hooks(settings: &Settings, model: &Hook) -> Vec<Hook> {
    let exempt = is_exempt(settings);
    let entry = |name: String, is_sent: &dyn Fn(Level) -> Cel| {
        let condition = condition(is_sent(Baseline), is_sent(Privileged))?;
        let hook = derived(model, name, &["pods", "pods/ephemeralcontainers"]);
        Some(hook.only_if("may-violate", condition))
    };

    // `passed` is the strictest level that the pod surely passes.
    let floor_allows = |passed| !has_floor_above(settings, passed);
    let default = settings.defaults.enforce.level;
    let mut hooks = Vec::new();

    // An apiserver reads the label anew for each entry. So these two go by the pod, and each covers
    // every label that refuses it: with an entry for each label, a relabelling could slip between.
    for (name, taken) in
        [(ENFORCING.to_owned(), Privileged), (format!("restricted.{ENFORCING}"), Baseline)]
    {
        let closed = entry(name, &|passed| {
            Cel::all([Cel::Constant(passed == taken), !exempt.clone(), floor_allows(passed)])
        });
        hooks.extend(closed.map(|hook| select(hook, &stricter_than(taken, default))));
    }
    for group in groups(default) {
        let open = entry(format!("{}.{ADVISORY}", group.name), &|passed| {
            let level_allows = Cel::Constant(group.level <= passed);
            Cel::any([exempt.clone(), Cel::all([level_allows, floor_allows(passed)])])
        });
        hooks.extend(open.map(|hook| select(failing_open(hook), &group.selector)));
    }

    // This entry reads no label, so a namespace cannot slip past its floor by changing one.
    let floors = entry(format!("floor.{ENFORCING}"), &|passed| {
        Cel::all([has_floor_above(settings, passed), !exempt.clone()])
    });
    let names: Option<Vec<_>> =
        floors_above(settings, Privileged).map(|it| it.namespaces.exact()).collect();
    hooks.extend(floors.map(|hook| match names {
        Some(names) => hook.only_in_namespaces(NAME_LABEL, "In", names.concat()),
        None => hook,
    }));
    hooks
}

/// The namespaces whose level is above `level`. An invalid label means `restricted`.
fn stricter_than(level: Level, default: Level) -> Selector {
    let others: &[Level] =
        if level == Privileged { &[Privileged] } else { &[Privileged, Baseline] };
    // `NotIn` also holds where the label is absent.
    let mut selector = vec![("NotIn", others)];
    if default <= level {
        selector.push(("Exists", &[]));
    }
    selector
}

/// Every namespace is in one group.
fn groups(default: Level) -> Vec<Group> {
    let group = |level: Level, selector| Group { name: level.as_str(), level, selector };
    let mut groups = vec![
        group(Restricted, stricter_than(Baseline, default)),
        group(Baseline, vec![("In", &[Baseline])]),
        group(Privileged, vec![("In", &[Privileged])]),
    ];
    if default != Restricted {
        groups.push(Group { name: "unlabelled", ..group(default, vec![("DoesNotExist", &[])]) });
    }
    groups
}

fn select(hook: Hook, selector: &Selector) -> Hook {
    selector.iter().fold(hook, |hook, (operator, levels)| {
        let values = levels.iter().map(|level| level.as_str().to_owned()).collect();
        hook.only_in_namespaces(ENFORCE, operator, values)
    })
}

/// The condition of an entry, given which of the pods that surely pass only `baseline` it takes,
/// and which of those that surely pass nothing. `None` if it takes no pod.
fn condition(only_baseline: Cel, neither: Cel) -> Option<Cel> {
    let is_sent = if only_baseline == neither {
        Cel::all([neither, !surely::passes(Restricted, "object")])
    } else {
        let only_baseline = Cel::all([only_baseline, !surely::passes_beyond_baseline("object")]);
        surely::passes(Baseline, "object").choose(only_baseline, neither)
    };
    // An apiserver evaluates all of an entry's conditions, even after a false one, so there is one.
    Some(Cel::all([may_run_new_code(), is_sent])).filter(|it| *it != Cel::Constant(false))
}

/// False only of an update that leaves every container its name and its image.
fn may_run_new_code() -> Cel {
    let is_same = |list| {
        let [new, old] = ["object", "oldObject"].map(|pod| format!("{pod}.spec.{list}"));
        let images = |list| format!("{list}.map(it, [it.name, it.image])");
        let same_images = Cel::all([
            Cel::has(&old),
            Cel::is_short(&old),
            Cel::is_short(&new),
            Cel::term(format!("{} == {}", images(&new), images(&old))),
        ]);
        Cel::has(&new).choose(same_images, !Cel::has(&old))
    };
    let lists = ["containers", "initContainers", "ephemeralContainers"];
    Cel::any([Cel::term("request.operation != 'UPDATE'"), !Cel::all(lists.map(is_same))])
}

/// A floor for `warn` or `audit` needs no entry: those that fail open take its pods.
fn floors_above(settings: &Settings, level: Level) -> impl Iterator<Item = &Floor> {
    let floors = settings.floors.iter();
    floors.filter(move |floor| floor.policy(Mode::Enforce).is_some_and(|it| it.level > level))
}

fn has_floor_above(settings: &Settings, level: Level) -> Cel {
    Cel::any(floors_above(settings, level).map(|floor| match floor.namespaces.exact() {
        Some(names) => Cel::one_of("request.namespace", &names),
        None => {
            Cel::term(format!("request.namespace.matches({})", json!(floor.namespaces.regex())))
        }
    }))
}

fn is_exempt(settings: &Settings) -> Cel {
    let is_listed = |path, names: &[String]| Cel::all([Cel::has(path), Cel::one_of(path, names)]);
    Cel::any([
        is_listed("request.userInfo.username", &settings.exemptions.usernames),
        is_listed("object.spec.runtimeClassName", &settings.exemptions.runtime_classes),
    ])
}
