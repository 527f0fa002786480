//! The report of `status`, for people.

use registration::{RegisteredHook, Suspension};

use super::report::{ClusterReport, Comparison, EndpointReport, Level, ProbeResult};
use crate::output::one_line;

/// With `names_clusters`, each cluster's part is indented under its name.
pub fn render(reports: &[ClusterReport], names_clusters: bool) -> String {
    let mut text = String::new();
    for report in reports {
        if names_clusters {
            text += &format!("{}:\n", report.name.as_deref().unwrap_or_default());
        }
        let indent = if names_clusters { "  " } else { "" };
        text.extend(lines(report).iter().map(|line| format!("{indent}{}\n", one_line(line))));
    }
    text
}

fn lines(report: &ClusterReport) -> Vec<String> {
    let mut subjects = Vec::new();
    let endpoints = report.endpoints.iter().map(|endpoint| &endpoint.name);
    for subject in endpoints.chain(report.findings.iter().map(|finding| &finding.subject)) {
        subjects.extend((!subjects.contains(&subject)).then_some(subject));
    }
    let mut lines = Vec::new();
    for subject in subjects {
        lines.push(subject.clone());
        let mut add = |label: &str, text: &str| lines.push(format!("  {label:8} {text}"));
        for endpoint in report.endpoints.iter().filter(|endpoint| endpoint.name == *subject) {
            describe(endpoint, &mut add);
        }
        for finding in report.findings.iter().filter(|finding| finding.subject == *subject) {
            let label = match finding.level {
                Level::Problem => "problem",
                Level::Warning => "warning",
                Level::Skipped => "skipped",
            };
            add(label, &finding.message);
            add("remedy", &finding.remedy);
        }
    }
    lines
}

fn describe(endpoint: &EndpointReport, add: &mut impl FnMut(&str, &str)) {
    add("address", &endpoint.address);
    for RegisteredHook { name, failure_policy, suspended, .. } in &endpoint.hooks {
        let remark = if *suspended { ", suspended" } else { "" };
        add("hook", &format!("{name} (failurePolicy: {failure_policy}{remark})"));
    }
    if let Some(Suspension { by, at: Some(at), reason }) = &endpoint.suspension {
        let by = by.as_deref().unwrap_or("an unknown user");
        let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        add("state", &format!("suspended by {by} at {at}{reason}"));
    }
    match (endpoint.probe, endpoint.probe_milliseconds) {
        (_, Some(time)) => add("probe", &format!("passed in {time} ms")),
        (ProbeResult::Skipped, _) => add("probe", "not run"),
        _ => add("probe", "failed"),
    }
    if endpoint.settings == Comparison::Same {
        add("settings", "it runs those of the configuration");
    }
    if endpoint.is_configured_to_warn {
        add("mode", "the configuration has warnOnly, so no violation is refused");
    }
}
