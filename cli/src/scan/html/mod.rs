//! The report of a scan as one page, which loads nothing and in which all text stays text.

mod view;

use base64::prelude::{BASE64_STANDARD, Engine};
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value, context, escape_formatter};
use ring::digest::{SHA256, digest};

use super::report::ClusterReport;
use crate::output::one_line;

const SCRIPT: &str = include_str!("filter.js");

pub fn render(reports: &[ClusterReport]) -> Result<String, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    // The template's name turns escaping on. This also spells out what could reorder a line.
    environment.set_formatter(|out, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => {
            escape_formatter(out, state, &one_line(text).into_owned().into())
        }
        _ => escape_formatter(out, state, value),
    });
    let own = |text: &str| Value::from_safe_string(text.to_owned());
    let values = context! {
        fleet => Serde(view::Fleet::of(reports)),
        time => jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M UTC").to_string(),
        style => own(include_str!("page.css")),
        script => own(SCRIPT),
        script_digest => own(&BASE64_STANDARD.encode(digest(&SHA256, SCRIPT.as_bytes()))),
    };
    environment.render_named_str("page.html", include_str!("page.html"), values)
}
