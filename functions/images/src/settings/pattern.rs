//! The patterns in a rule's `images`.

use std::str::FromStr;

use shared::pattern::Pattern;

use crate::reference::{self, DOCKER_HUB, Repository};

#[derive(Debug)]
pub(super) enum ImagePattern {
    /// The lone `*`.
    Any,
    /// The host is literal, so no pattern can match a host that only looks like it.
    In { host: String, path: Pattern },
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum InvalidPattern {
    #[error("must start with a host, as in docker.io/library/nginx or ghcr.io/team/*")]
    NoHost,
    #[error("must name one host, without a scheme or a wildcard")]
    Host,
    #[error("must have no tag or digest; denyTags refuses tags")]
    Tagged,
    #[error("has a path that no repository can have")]
    Path,
}

impl FromStr for ImagePattern {
    type Err = InvalidPattern;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "*" {
            return Ok(Self::Any);
        }
        let (host, path) = reference::split_host(text).ok_or(InvalidPattern::NoHost)?;
        let host = reference::normal_host(host).ok_or(InvalidPattern::Host)?;
        if path.contains([':', '@']) {
            return Err(InvalidPattern::Tagged);
        }
        if !reference::is_path(&path.replace('*', "x")) {
            return Err(InvalidPattern::Path);
        }
        let is_official = host == DOCKER_HUB && !path.contains(['/', '*']);
        let path = if is_official { format!("library/{path}") } else { path.to_owned() };
        Ok(Self::In { host, path: Pattern(path) })
    }
}

impl ImagePattern {
    pub(super) fn matches(&self, repository: &Repository) -> bool {
        match self {
            Self::Any => true,
            Self::In { host, path } => *host == repository.host && path.matches(&repository.path),
        }
    }

    /// Whether it is certain to match whatever `other` does.
    pub(super) fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Any, _) => true,
            (Self::In { host, path }, Self::In { host: other_host, path: Pattern(other_path) }) => {
                host == other_host && path.matches(other_path)
            }
            (Self::In { .. }, Self::Any) => false,
        }
    }

    pub(super) fn host(&self) -> Option<&str> {
        match self {
            Self::Any => None,
            Self::In { host, .. } => Some(host),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reference::Reference;

    #[test]
    fn a_wildcard_never_reaches_into_the_host() {
        for (pattern, matching, others) in [
            (
                "GHCR.io/team/*",
                &["ghcr.io/team/a:1", "ghcr.IO/team/a/b"][..],
                &["ghcr.io/team", "ghcr.io/team2/a", "ghcr.io:444/team/a", "a.io/ghcr.io/team/a"][..],
            ),
            ("a.io/*", &["a.io/b"], &["a.io.example.com/b", "xa.io/b", "a.io"]),
            ("docker.io/nginx", &["nginx", "index.docker.io/library/nginx:1"], &["team/nginx"]),
            ("docker.io/*", &["nginx", "team/app"], &["localhost/app"]),
        ] {
            let pattern: ImagePattern = pattern.parse().unwrap();
            let matches = |it: &&str| pattern.matches(&it.parse::<Reference>().unwrap().repository);
            assert!(matching.iter().all(matches) && !others.iter().any(matches), "{pattern:?}");
        }
    }
}
