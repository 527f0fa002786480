//! The exceptions that a scan found a need for, as part of a configuration.

use pod_security::policy::{Level, Policy};
use shared::quote::Quoted;

use super::survey::{Need, Scope, Survey};

/// Go's quoting is also YAML's, so any name stays one string. Empty if none is needed.
pub fn render(survey: &Survey, level: Option<Level>) -> String {
    let mut lines = Vec::new();
    for (name, namespace) in &survey.namespaces {
        let Some((level, obstacles)) = namespace.goal(level) else { continue };
        let policy = Policy { level, version: survey.version };
        lines.push(format!(
            "    # With these, {name} passes {policy}. Enforce it by a floor, not a label."
        ));
        for (Scope { container, image, check, values }, need) in &obstacles.needs {
            let Need { first_owner, has_other_owners } = need;
            // In `images` it is a wildcard, so a pod's author could have any image excused.
            if image.contains('*') {
                let [owner, container] = [&**first_owner, container].map(Quoted);
                lines.push(format!(
                    "    # Except {owner}: container {container} has a * in its image, so it cannot \
                     run, and gets no exception for {check}."
                ));
                continue;
            }
            let values: Vec<_> = values.iter().map(|value| Quoted(value).to_string()).collect();
            lines.push(format!("    - namespaces: [{}]", Quoted(name)));
            lines.push(format!("      check: {check}"));
            lines.push(format!("      values: [{}]", values.join(", ")));
            lines.push(format!("      containers: [{}]", Quoted(container)));
            lines.push(format!("      images: [{}]", Quoted(image)));
            let others = if *has_other_owners { " and others" } else { "" };
            let reason = format!("needed by {first_owner}{others}; not reviewed yet");
            lines.push(format!("      reason: {}", Quoted(&reason)));
        }
    }
    if lines.is_empty() {
        return String::new();
    }
    format!("podSecurity:\n  exceptions:\n{}\n", lines.join("\n"))
}
