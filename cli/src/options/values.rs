//! Parsers of the values that options take.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use pod_security::policy::Level;
use shared::names::is_dns_label;

pub fn dns_label(text: &str) -> Result<String, &'static str> {
    is_dns_label(text).then(|| text.to_owned()).ok_or("must be a lowercase RFC 1123 label")
}

pub fn level() -> impl TypedValueParser<Value = Level> {
    let names = [Level::Privileged, Level::Baseline, Level::Restricted].map(Level::as_str);
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Level>())
}
