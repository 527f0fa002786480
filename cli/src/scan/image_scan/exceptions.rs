//! The exceptions that the images of a scan need, as part of a configuration.

use shared::quote::Quoted;

use super::rows::{Problem, Row};

/// Go's quoting is also YAML's, so any name stays one string. Empty if there is nothing to say.
pub fn render(rows: &[Row]) -> String {
    let (mut comments, mut entries) = (String::new(), String::new());
    for row in rows {
        let image = Quoted(&row.image);
        for (check, reason) in &row.not_judged {
            comments += &format!("# Not judged: {check} of {image}: {reason}\n");
        }
        for Problem { check, problem, namespaces, excuse, builds, .. } in &row.violations {
            let Some(values) = excuse else {
                comments += &format!("# No exception helps {image}, which {problem}\n");
                continue;
            };
            entries += &format!("    - namespaces: {}\n      check: {check}\n", list(namespaces));
            if !values.is_empty() {
                entries += &format!("      values: {}\n", list(values));
            }
            let reason = format!("needed by {}; not reviewed yet", row.image);
            entries +=
                &format!("      images: {}\n      reason: {}\n", list(builds), Quoted(&reason));
        }
    }
    if entries.is_empty() {
        comments
    } else {
        format!("{comments}images:\n  exceptions:\n{entries}")
    }
}

fn list(items: impl IntoIterator<Item: AsRef<str>>) -> String {
    let quoted: Vec<_> = items.into_iter().map(|it| Quoted(it.as_ref()).to_string()).collect();
    format!("[{}]", quoted.join(", "))
}
