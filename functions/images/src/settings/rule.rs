//! One entry of `images.rules`.

use std::fmt::Display;

use serde::Deserialize;
use serde_json::Value;
use shared::config::{ConfigError, Section};
use shared::file::read_pem;
use shared::pattern::{Namespaces, Pattern};
use shared::quote::Quoted;

use super::pattern::ImagePattern;
use crate::ecr::Severity;
use crate::reference::{Repository, is_tag};
use crate::signature::Key;

pub(crate) struct Rule {
    /// Its place in the list.
    pub(crate) index: usize,
    images: Vec<ImagePattern>,
    namespaces: Option<Namespaces>,
    pub(crate) pins: bool,
    denied_tags: Vec<Pattern>,
    /// Empty if no signature is needed.
    pub(crate) keys: Vec<Key>,
    pub(crate) findings: Option<Thresholds>,
}

shared::view! {
    #[serde(deny_unknown_fields)]
    pub(super) struct WrittenRule {
        images: Vec<String>,
        namespaces: Option<Vec<String>>,
        pin: Option<bool>,
        deny_tags: Vec<String>,
        signed_by: Vec<WrittenSigner>,
        findings: Option<Thresholds>,
    }

    #[serde(deny_unknown_fields)]
    struct WrittenSigner {
        key: String,
    }

    /// A rule's `findings`.
    #[serde(deny_unknown_fields)]
    pub(crate) struct Thresholds {
        warn: Option<Severity>,
        deny: Option<Severity>,
        unscanned: Option<Action>,
    }
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    Warn,
    Deny,
}

impl WrittenRule {
    /// `json` is the same entry, and still has the keys whose value is `null`.
    pub(super) fn read(
        self,
        section: &Section,
        index: usize,
        json: &Value,
    ) -> Result<Rule, ConfigError> {
        let path = format!("rules[{index}]");
        let invalid =
            |key: &str, problem: &dyn Display| section.invalid(&format!("{path}.{key}"), problem);
        // Read as absent, a list whose last item was deleted would widen the rule.
        let is_empty = |value: &Value| {
            value.is_null() || *value == Value::Array(Vec::new()) || *value == serde_json::json!({})
        };
        let mut limits = ["namespaces", "signedBy", "findings"].into_iter();
        if let Some(key) = limits.find(|key| json.get(key).is_some_and(is_empty)) {
            return Err(invalid(key, &"is empty; leave it out to set no limit"));
        }
        let mut thresholds = ["warn", "deny", "unscanned"].into_iter();
        if let Some(key) = thresholds.find(|key| json["findings"].get(key).is_some_and(is_empty)) {
            return Err(invalid(
                &format!("findings.{key}"),
                &"is empty; give it a value, or leave it out",
            ));
        }
        let pins = self.pin.unwrap_or(true);
        if !pins && (!self.signed_by.is_empty() || self.findings.is_some()) {
            return Err(invalid(
                "pin",
                &"must be true, since signedBy and findings judge a digest",
            ));
        }
        if self.images.is_empty() {
            return Err(invalid("images", &"is required"));
        }
        let images = self.images.iter().enumerate().map(|(at, text)| {
            let key = format!("images[{at}]");
            match text.parse() {
                Ok(ImagePattern::Any) if pins => {
                    Err(invalid(&key, &"* needs pin: false, since only named hosts are contacted"))
                }
                other => other.map_err(|why| invalid(&key, &format!("{} {why}", Quoted(text)))),
            }
        });
        if let Some(at) = self.deny_tags.iter().position(|tag| !is_tag(&tag.replace('*', "x"))) {
            return Err(invalid(
                &format!("denyTags[{at}]"),
                &"is no tag, with * as the only wildcard",
            ));
        }
        if let Some(Thresholds { warn: Some(warn), deny: Some(deny), .. }) = self.findings
            && warn > deny
        {
            return Err(invalid("findings.warn", &"must not be higher than deny"));
        }
        let mut keys = Vec::new();
        for (at, WrittenSigner { key: file }) in self.signed_by.iter().enumerate() {
            let read = read_keys(section, file);
            keys.extend(read.map_err(|why| invalid(&format!("signedBy[{at}].key"), &why))?);
        }
        Ok(Rule {
            index,
            images: images.collect::<Result<_, _>>()?,
            namespaces: self
                .namespaces
                .map(|it| Namespaces::read(section, &path, it))
                .transpose()?,
            pins,
            denied_tags: self.deny_tags.into_iter().map(Pattern).collect(),
            keys,
            findings: self.findings,
        })
    }
}

/// The first rule that matches decides, so a narrow rule behind a wide one would check nothing.
pub(super) fn refuse_unreachable(section: &Section, rules: &[Rule]) -> Result<(), ConfigError> {
    for rule in rules {
        let for_all_namespaces = rules[..rule.index].iter().filter(|it| it.namespaces.is_none());
        for (at, pattern) in rule.images.iter().enumerate() {
            if let Some(earlier) =
                for_all_namespaces.clone().find(|it| it.images.iter().any(|it| it.covers(pattern)))
            {
                let problem = format!(
                    "is never reached, because rules[{}] matches first; put the narrower rule before it",
                    earlier.index
                );
                return Err(
                    section.invalid(&format!("rules[{}].images[{at}]", rule.index), problem)
                );
            }
        }
    }
    Ok(())
}

/// Keyless signers are refused by name, since an unknown key would read like a typing mistake.
pub(super) fn refuse_keyless(section: &Section, json: &Value) -> Result<(), ConfigError> {
    let items = |list: &Value| list.as_array().map_or(0, Vec::len);
    for index in 0..items(&json["rules"]) {
        let signers = &json["rules"][index]["signedBy"];
        let is_keyless =
            |&at: &usize| ["issuer", "subject"].iter().any(|it| !signers[at][it].is_null());
        if let Some(at) = (0..items(signers)).find(is_keyless) {
            let problem = "keyless signatures are not supported: sign with a key, such as one in \
                           KMS, and list its public half as {key: FILE}";
            return Err(section.invalid(&format!("rules[{index}].signedBy[{at}]"), problem));
        }
    }
    Ok(())
}

fn read_keys(section: &Section, file: &str) -> Result<Vec<Key>, String> {
    // A key that was pasted in place of a name may be a private one, so it is not quoted.
    if file.is_empty() || file.starts_with("-----") || file.contains("://") {
        return Err("must name a PEM file: `cosign public-key --key KEY` prints one".to_owned());
    }
    let pem = read_pem(&section.resolve(file));
    let pem = pem.map_err(|error| format!("cannot read {}: {error}", Quoted(file)))?;
    Key::read_all(file, &pem).map_err(|why| format!("{} {why}", Quoted(file)))
}

impl Rule {
    pub(super) fn matches(&self, namespace: &str, repository: &Repository) -> bool {
        self.images.iter().any(|pattern| pattern.matches(repository))
            && self.namespaces.as_ref().is_none_or(|namespaces| namespaces.contains(namespace))
    }

    pub(super) fn hosts(&self) -> impl Iterator<Item = &str> {
        self.images.iter().filter_map(ImagePattern::host)
    }

    pub(crate) fn denies_tag(&self, tag: &str) -> bool {
        self.denied_tags.iter().any(|pattern| pattern.matches(tag))
    }
}

impl Thresholds {
    /// A finding without a known severity only warns.
    pub(crate) fn for_finding(&self, severity: Option<Severity>) -> Option<Action> {
        let reaches = |threshold: Option<Severity>| threshold.is_some() && severity >= threshold;
        if reaches(self.deny) {
            Some(Action::Deny)
        } else {
            (severity.is_none() || reaches(self.warn)).then_some(Action::Warn)
        }
    }

    pub(crate) fn for_unscanned(&self) -> Action {
        self.unscanned.unwrap_or(if self.deny.is_some() { Action::Deny } else { Action::Warn })
    }
}
