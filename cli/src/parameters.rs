//! What CloudFormation would refuse in a stack's parameters.

use std::path::Path;

use regex::Regex;
use serde_json::Value;
use shared::quote::Quoted;

use crate::exit::usage;
use crate::file::read_text;
use crate::samconfig::{Parameters, SamConfig};

/// The template's `Rules`: each first parameter needs the second.
const NEEDS: [(&str, &str); 3] = [
    ("DomainName", "CertificateArn"),
    ("SubnetIds", "SecurityGroupIds"),
    ("TruststoreUri", "DomainName"),
];

/// The `Parameters` of a template.
pub struct Declared(Value);

impl Declared {
    pub fn read(template: &Path) -> anyhow::Result<Self> {
        let document = shared::yaml::documents(&read_text(template)?).next().transpose();
        let document =
            document.map_err(|error| usage(format!("{}:{error}", template.display())))?;
        let parameters = document.and_then(|it| Some(it.root.get("Parameters")?.to_value()));
        Ok(Self(parameters.unwrap_or_default()))
    }

    pub fn defaults(&self) -> Parameters {
        let declared = self.0.as_object().into_iter().flatten();
        declared.map(|(name, parameter)| (name.clone(), as_text(&parameter["Default"]))).collect()
    }

    /// One sentence for each value in `samconfig.toml` that its parameter does not take.
    pub fn bad_values(&self, sam: &SamConfig) -> anyhow::Result<Vec<String>> {
        let problems = sam.parameters()?.into_iter().filter_map(|(name, value)| {
            let problem = self.0.get(&name).map_or_else(
                || Some("but template.yaml has no such parameter".to_owned()),
                |declaration| broken_constraint(declaration, &value),
            )?;
            let (file, value) = (sam.file.path.display(), Quoted(&value));
            Some(format!("{file} sets {name} to {value}, {problem}"))
        });
        Ok(problems.collect())
    }
}

fn broken_constraint(declaration: &Value, value: &str) -> Option<String> {
    let allowed = declaration["AllowedValues"].as_array().into_iter().flatten();
    let allowed: Vec<_> = allowed.map(as_text).collect();
    if !allowed.is_empty() && !allowed.iter().any(|it| it == value) {
        return Some(format!("which is none of {}", allowed.join(", ")));
    }
    if let Some(pattern) = declaration["AllowedPattern"].as_str()
        && Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|whole| !whole.is_match(value))
    {
        return Some(format!("which does not match {pattern}"));
    }
    let least = declaration["MinValue"].as_f64()?;
    let is_enough = value.parse().is_ok_and(|number: f64| number >= least);
    (!is_enough).then(|| format!("which is not a number of at least {least}"))
}

/// One sentence for each pair of parameters that do not go together.
pub fn bad_combinations(parameters: &Parameters) -> Vec<String> {
    let is_set = |name| parameters.get(name).is_some_and(|value| !value.is_empty());
    let lacking = NEEDS.into_iter().filter(|(given, needed)| is_set(*given) && !is_set(*needed));
    let mut problems =
        Vec::from_iter(lacking.map(|(given, needed)| format!("{given} needs {needed}")));
    if is_set("DomainName") && is_set("VpcEndpointId") {
        problems.push(
            "DomainName is for the HTTP API, and cannot be combined with VpcEndpointId".to_owned(),
        );
    }
    problems
}

fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_combinations_are_the_rules_of_the_template() {
        let lines = include_str!("template/template.yaml.jinja").lines();
        let rules = lines.filter_map(|line| line.trim().strip_prefix("AssertDescription: "));
        let cases = [&["DomainName", "VpcEndpointId", "SubnetIds"][..], &["TruststoreUri"]];
        let found = cases.into_iter().flat_map(|names| {
            bad_combinations(&names.iter().map(|&name| (name.into(), "set".into())).collect())
        });
        assert_eq!(BTreeSet::from_iter(found), rules.map(str::to_owned).collect());
    }
}
