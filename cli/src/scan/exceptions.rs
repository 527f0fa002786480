//! The exceptions that a scan found a need for, as part of a configuration.

use std::collections::{BTreeMap, BTreeSet};

use pod_security::policy::{Level, Policy};
use shared::config::ClusterConfig;
use shared::quote::Quoted;

use super::namespace::{Need, Obstacles};
use super::survey::Survey;
use crate::output::{count, one_line};

/// An entry of `exceptions`, without its namespace and its reason.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Entry<'a> {
    containers: BTreeSet<&'a str>,
    images: BTreeSet<&'a str>,
    allow: BTreeMap<&'a str, BTreeSet<&'a str>>,
    /// Whether some host path is only read.
    has_read_paths: bool,
    written_paths: BTreeSet<&'a str>,
    /// Whether it excuses some container for what only another one needs.
    is_wider_than_needed: bool,
}

/// Joins the sections' texts, each where its list of exceptions counts for `cluster`.
pub fn placed(cluster: &ClusterConfig, sections: [(&str, String); 2]) -> String {
    let (mut top_level, mut own) = (String::new(), String::new());
    for (section, text) in sections {
        let has_list = text.lines().any(|line| !line.starts_with('#'));
        if has_list && cluster.has_own_list(section, "exceptions") {
            own.extend(text.lines().map(|line| format!("    {line}\n")));
            continue;
        }
        if has_list && cluster.is_listed() {
            top_level += "# This list holds for every cluster that has none of its own.\n";
        }
        top_level += &text;
    }
    if own.is_empty() {
        return top_level;
    }
    format!("{top_level}clusters:\n  {}:\n{own}", Quoted(&cluster.name))
}

/// Go's quoting is also YAML's, so any name stays one string. Empty if none is needed.
pub fn render(survey: &Survey, level: Option<Level>) -> String {
    let mut lines = Vec::new();
    for (name, namespace) in &survey.namespaces {
        let Some((level, obstacles)) = namespace.goal(level) else { continue };
        let policy = Policy { level, version: survey.judge.version };
        lines.push(format!(
            "# With these, {name} passes {policy}. Enforce it by a floor, not a label."
        ));
        lines.extend(namespace_lines(name, obstacles));
    }
    if lines.is_empty() {
        return String::new();
    }
    if let existing @ 1.. = survey.judge.settings.exceptions().len() {
        lines.insert(
            0,
            format!("# Add these to the list, and keep its {}.", count(existing, "exception")),
        );
    }
    format!("podSecurity:\n  exceptions:\n    {}\n", lines.join("\n    "))
}

fn namespace_lines<'a>(namespace: &str, obstacles: &'a Obstacles) -> Vec<String> {
    let (mut lines, mut owners) = (Vec::new(), BTreeMap::<_, Vec<&str>>::new());
    let all = obstacles.owners.values().flat_map(|blocker| &blocker.needs);
    let key = |need: &'a Need| (&need.container, need.check, &need.value);
    let with_image: BTreeSet<_> = all.filter(|need| !need.image.is_empty()).map(key).collect();
    for (owner, blocker) in &obstacles.owners {
        if blocker.is_debugging {
            lines.push(format!("# Except the {}, which should end instead.", one_line(owner)));
        }
        // In `images` it is a wildcard, so a pod's author could have any image excused.
        let (starred, mut needs): (Vec<_>, Vec<_>) =
            blocker.needs.iter().partition(|need| need.image.contains('*'));
        for container in BTreeSet::from_iter(starred.iter().map(|need| &need.container)) {
            lines.push(format!(
                "# Except {}: container {} has a * in its image, so it cannot run, and gets no \
                 exception.",
                Quoted(owner),
                Quoted(container),
            ));
        }
        // The entry for what a controller made of a partial template excuses that template too.
        needs.retain(|need| !need.image.is_empty() || !with_image.contains(&key(need)));
        if !needs.is_empty() {
            owners.entry(Entry::of(&needs)).or_default().push(owner);
        }
    }
    // Workloads that need the very same entry share it.
    let mut entries = Vec::from_iter(owners);
    entries.sort_by_key(|(_, owners)| owners[0]);
    for (entry, owners) in entries {
        let others = if owners.len() > 1 { " and others" } else { "" };
        let reason = format!("needed by {}{others}; not reviewed yet", owners[0]);
        lines.extend(entry.lines(namespace, &reason));
    }
    lines
}

impl<'a> Entry<'a> {
    fn of(needs: &[&'a Need]) -> Self {
        let (mut entry, mut needed) = (Self::default(), BTreeSet::new());
        for Need { container, image, check, value, is_writable } in needs.iter().copied() {
            entry.containers.insert(container);
            entry.images.insert(image);
            entry.allow.entry(check).or_default().insert(value);
            entry.has_read_paths |= *is_writable == Some(false);
            entry.written_paths.extend((*is_writable == Some(true)).then_some(value.as_str()));
            needed.insert((container, check, value));
        }
        let values: usize = entry.allow.values().map(BTreeSet::len).sum();
        entry.is_wider_than_needed = needed.len() < entry.containers.len() * values;
        entry
    }

    fn lines(&self, namespace: &str, reason: &str) -> Vec<String> {
        let mut lines = vec![format!("- namespaces: [{}]", Quoted(namespace))];
        for (key, values) in [("containers", &self.containers), ("images", &self.images)] {
            lines.push(if values.contains("") {
                format!("  # Add {key}, which the template does not name. Without it, any matches.")
            } else {
                format!("  {key}: {}", list(values))
            });
        }
        if self.is_wider_than_needed {
            lines.push(
                "  # Not every container needs all of these. Split the entry to narrow it.".into(),
            );
        }
        lines.push("  allow:".into());
        lines.extend(
            self.allow.iter().map(|(check, values)| format!("    {check}: {}", list(values))),
        );
        if self.has_read_paths && self.written_paths.is_empty() {
            lines.push("  readOnly: true".into());
        } else if self.has_read_paths {
            lines.push(format!(
                "  # It writes only to {}. Move that to a second entry, and set readOnly here.",
                list(&self.written_paths),
            ));
        }
        lines.push(format!("  reason: {}", Quoted(reason)));
        lines
    }
}

fn list(items: &BTreeSet<&str>) -> String {
    let quoted: Vec<_> = items.iter().map(|item| Quoted(item).to_string()).collect();
    format!("[{}]", quoted.join(", "))
}
