//! What the entries have in common.

use shared::description::Hook;

/// The name of the entry that refuses most, and the ending of the others that fail closed.
pub(crate) const ENFORCING: &str = "enforce";
/// The name of the entry for workloads, and the ending of those for pods that fail open.
pub(crate) const ADVISORY: &str = "advisory";

/// How long a request that cannot be refused waits for its warnings.
const ADVISORY_TIMEOUT_SECONDS: u8 = 3;

/// `model` under another name, for other resources of the core group.
pub(super) fn derived(model: &Hook, name: String, resources: &[&str]) -> Hook {
    let mut hook = model.clone();
    hook.name = name;
    for rule in &mut hook.rules {
        rule.resources = Some(resources.iter().map(|&resource| resource.to_owned()).collect());
    }
    hook
}

pub(super) fn failing_open(mut hook: Hook) -> Hook {
    (hook.fail_closed, hook.timeout_seconds) = (false, ADVISORY_TIMEOUT_SECONDS);
    hook
}
