//! Names with wildcards.

use crate::config::{ConfigError, Section};
use crate::names::is_dns_label;
use crate::quote::Quoted;

/// Text in which `*` stands for any run of characters. A pattern matches whole names only.
#[derive(Debug)]
pub struct Pattern(pub String);

impl Pattern {
    /// Whether it matches the whole of `name`.
    pub fn matches(&self, name: &str) -> bool {
        let Some((prefix, rest)) = self.0.split_once('*') else { return self.0 == name };
        let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
        let between = name.strip_prefix(prefix).and_then(|name| name.strip_suffix(suffix));
        let left = between.and_then(|between| {
            middle.split('*').try_fold(between, |left, part| Some(left.split_once(part)?.1))
        });
        left.is_some()
    }
}

/// The `namespaces` key of a setting: names, with `*` as a wildcard. Never empty.
#[derive(Debug)]
pub struct Namespaces(Vec<Pattern>);

impl Namespaces {
    /// Checks the list. `owner` is the path of the setting that has it.
    pub fn read(section: &Section, owner: &str, names: Vec<String>) -> Result<Self, ConfigError> {
        if names.is_empty() {
            let problem = r#"is required; ["*"] means every namespace"#;
            return Err(section.invalid(&format!("{owner}.namespaces"), problem));
        }
        if let Some(index) = names.iter().position(|name| !is_dns_label(&name.replace('*', "x"))) {
            let name = Quoted(&names[index]);
            let problem = format!("{name} is not a namespace's name, with * as the only wildcard");
            return Err(section.invalid(&format!("{owner}.namespaces[{index}]"), problem));
        }
        Ok(Self(names.into_iter().map(Pattern).collect()))
    }

    /// Whether one of the patterns matches `namespace`.
    pub fn contains(&self, namespace: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(namespace))
    }

    /// The names, if none has a wildcard.
    pub fn exact(&self) -> Option<Vec<String>> {
        self.0.iter().map(|Pattern(name)| (!name.contains('*')).then(|| name.clone())).collect()
    }

    /// The patterns as one regular expression. A namespace's name has nothing to escape.
    pub fn regex(&self) -> String {
        let choices: Vec<_> = self.0.iter().map(|Pattern(name)| name.replace('*', ".*")).collect();
        format!("^({})$", choices.join("|"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_whole_names() {
        for (pattern, matching, others) in [
            ("prod", &["prod"][..], &["prod-a", "preprod", ""][..]),
            ("prod-*", &["prod-a", "prod-"], &["prod", "preprod-a"]),
            ("*-prod", &["a-prod"], &["a-prod-b"]),
            ("a*a", &["aa", "aba"], &["a", "ab"]),
            ("a*b*c*d", &["abcd", "axbxcxd"], &["acbd", "abd"]),
            ("*", &["", "a"], &[]),
        ] {
            let pattern = Pattern(pattern.to_owned());
            assert!(matching.iter().all(|name| pattern.matches(name)), "{pattern:?}");
            assert!(!others.iter().any(|name| pattern.matches(name)), "{pattern:?}");
        }
    }
}
