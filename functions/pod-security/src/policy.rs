//! Levels and versions of the standard.

use std::fmt;
use std::str::FromStr;

/// The minor number of a Kubernetes release: 34 for v1.34.
pub type Release = u64;

/// The newest release whose rules are known here.
pub const NEWEST_RELEASE: Release = 37;

/// How much a pod may do, by rising strictness.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Allows anything.
    #[default]
    Privileged,
    /// Leaves no known way to escalate privileges.
    Baseline,
    /// Also requires hardening.
    Restricted,
}

/// Which release's rules apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Version {
    /// The newest release. This differs from naming that release, in messages and in comparisons.
    #[default]
    Latest,
    /// `v1.N`, which may be newer than any release known here.
    Pinned(Release),
}

/// A level at a version, displayed as `restricted:v1.25`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the types say it all")]
pub struct Policy {
    pub level: Level,
    pub version: Version,
}

impl Level {
    /// The name in labels and messages.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Privileged => "privileged",
            Self::Baseline => "baseline",
            Self::Restricted => "restricted",
        }
    }
}

impl Version {
    /// The release whose rules apply, when none after `newest` is known.
    pub(crate) fn release(self, newest: Release) -> Release {
        match self {
            Self::Latest => newest,
            Self::Pinned(release) => release.min(newest),
        }
    }
}

impl Policy {
    /// Whether the policy allows every pod.
    pub(crate) fn is_privileged(self) -> bool {
        self.level == Level::Privileged
    }
}

impl FromStr for Level {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        [Self::Privileged, Self::Baseline, Self::Restricted]
            .into_iter()
            .find(|level| level.as_str() == text)
            .ok_or("must be one of privileged, baseline, restricted")
    }
}

impl FromStr for Version {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "latest" {
            return Ok(Self::Latest);
        }
        let release = text.strip_prefix("v1.").and_then(|digits| {
            // Writing the number back refuses signs and leading zeros.
            let release = Release::try_from(digits.parse::<i64>().ok()?).ok()?;
            (release.to_string() == digits).then_some(release)
        });
        release.map(Self::Pinned).ok_or(r#"must be "latest" or "v1.x""#)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Latest => out.write_str("latest"),
            Self::Pinned(release) => write!(out, "v1.{release}"),
        }
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.level.as_str(), self.version)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_have_one_spelling() {
        for text in ["latest", "v1.0", "v1.25", "v1.9223372036854775807"] {
            assert_eq!(text.parse::<Version>().unwrap().to_string(), text);
        }
        for text in ["", "v1.", "v1.01", "v1.+1", "v1.-1", "1.25", "v2.0", "v1.9223372036854775808"]
        {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
    }
}
