//! Semantic versions.

use std::cmp::Ordering;

use shared::quote::Quoted;

use super::number::split_digits;
use crate::error::Result;

/// A version without its build metadata, which no comparison looks at.
#[derive(Debug)]
pub struct Semver {
    /// Major, minor and patch.
    pub(crate) numbers: [u64; 3],
    prerelease: Vec<Identifier>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Word(String),
}

impl Semver {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let [major, minor, rest] = text.splitn(3, '.').collect::<Vec<_>>()[..] else {
            let reason = if text.is_empty() {
                "Version string empty"
            } else {
                "No Major.Minor.Patch elements found"
            };
            return Err(reason.into());
        };
        let (rest, build) = rest.split_once('+').map_or((rest, None), |(a, b)| (a, Some(b)));
        let (patch, prerelease) = rest.split_once('-').map_or((rest, None), |(a, b)| (a, Some(b)));
        let numbers = [part(major, "Major")?, part(minor, "Minor")?, part(patch, "Patch")?];
        let prerelease = prerelease.into_iter().flat_map(|it| it.split('.')).map(|identifier| {
            check_word(identifier, "Prerelease")?;
            match split_digits(identifier) {
                (_, "") => number(identifier, "Numeric PreRelease version").map(Identifier::Number),
                _ => Ok(Identifier::Word(identifier.to_owned())),
            }
        });
        let prerelease = prerelease.collect::<Result<_>>()?;
        build
            .into_iter()
            .flat_map(|it| it.split('.'))
            .try_for_each(|it| check_word(it, "Build meta data"))?;
        Ok(Self { numbers, prerelease })
    }

    /// Also takes a `v`, leading zeros, and a version of one or two numbers.
    pub(crate) fn parse_leniently(text: &str) -> Result<Self> {
        let parts = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(|part| {
            let stripped = part.trim_start_matches('0');
            let needs_zero = part.len() > 1 && split_digits(stripped).0.is_empty() || part == "0";
            format!("{}{stripped}", if needs_zero { "0" } else { "" })
        });
        let mut parts: Vec<_> = parts.collect();
        if parts.len() < 3 && parts.last().is_some_and(|last| last.contains(['+', '-'])) {
            return Err("short version cannot contain PreRelease/Build meta data".into());
        }
        parts.resize(3, "0".to_owned());
        Self::parse(&parts.join("."))
    }

    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        let rank = |it: &Self| (it.numbers, it.prerelease.is_empty());
        rank(self).cmp(&rank(other)).then_with(|| self.prerelease.cmp(&other.prerelease))
    }
}

fn part(text: &str, name: &str) -> Result<u64> {
    if !split_digits(text).1.is_empty() {
        let name = name.to_lowercase();
        return Err(format!("Invalid character(s) found in {name} number {}", Quoted(text)).into());
    }
    number(text, &format!("{name} number"))
}

fn number(digits: &str, name: &str) -> Result<u64> {
    if digits.len() > 1 && digits.starts_with('0') {
        return Err(format!("{name} must not contain leading zeroes {}", Quoted(digits)).into());
    }
    let reason = if digits.is_empty() { "invalid syntax" } else { "value out of range" };
    digits
        .parse()
        .map_err(|_| format!("strconv.ParseUint: parsing {}: {reason}", Quoted(digits)).into())
}

fn check_word(word: &str, name: &str) -> Result<()> {
    if word.is_empty() {
        return Err(format!("{name} is empty").into());
    }
    if !word.bytes().all(|it| it == b'-' || it.is_ascii_alphanumeric()) {
        let name = name.to_lowercase();
        return Err(format!("Invalid character(s) found in {name} {}", Quoted(word)).into());
    }
    Ok(())
}
