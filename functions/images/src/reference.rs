//! Image references: `[host[:port]/]path[:tag][@digest]`.
//!
//! An apiserver stores any text as an image. URLs are built only from the parts that pass here.

use std::fmt;
use std::net::Ipv6Addr;
use std::str::FromStr;

use serde::Deserialize;

pub(crate) const DOCKER_HUB: &str = "docker.io";
pub(crate) const DEFAULT_TAG: &str = "latest";
const MAX_NAME_BYTES: usize = 255;
const MAX_TAG_BYTES: usize = 128;

/// A parsed image. It displays in full, as `host/path[:tag][@digest]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reference {
    pub(crate) repository: Repository,
    /// `latest` if neither a tag nor a digest was written.
    pub(crate) tag: Option<String>,
    pub(crate) digest: Option<Digest>,
}

/// Where an image is kept, with Docker Hub's short names spelt out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Repository {
    /// In lower case, with its port.
    pub(crate) host: String,
    pub(crate) path: String,
}

/// `sha256:` and 64 lower-case hex digits.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq, Hash)]
#[serde(try_from = "String")]
pub(crate) struct Digest(String);

/// Why text is no image reference.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say when each occurs")]
pub enum InvalidReference {
    #[error("it is empty")]
    Empty,
    #[error("it is an image id, and names no repository")]
    BareId,
    #[error("its host is not a host name or address, with an optional port")]
    Host,
    #[error("its path may hold only lower-case letters and digits, joined by / . _ __ or dashes")]
    Path,
    #[error("its name is longer than {MAX_NAME_BYTES} characters")]
    TooLong,
    #[error(
        "its tag must be up to {MAX_TAG_BYTES} letters, digits and _ . -, and not start with . or -"
    )]
    Tag,
    #[error("its digest must be sha256: and 64 lower-case hex digits")]
    Digest,
}

impl FromStr for Reference {
    type Err = InvalidReference;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.is_empty() {
            return Err(InvalidReference::Empty);
        }
        if is_sha256_hex(text.strip_prefix("sha256:").unwrap_or(text)) {
            return Err(InvalidReference::BareId);
        }
        let (name, tag, digest) = split(text);
        let repository = Repository::parse(name)?;
        if tag.is_some_and(|tag| !is_tag(tag)) {
            return Err(InvalidReference::Tag);
        }
        let tag = tag.or(digest.is_none().then_some(DEFAULT_TAG)).map(str::to_owned);
        let digest = digest.map(|digest| digest.to_owned().try_into()).transpose()?;
        Ok(Self { repository, tag, digest })
    }
}

/// The name, tag and digest of a reference, none of them checked.
pub(crate) fn split(text: &str) -> (&str, Option<&str>, Option<&str>) {
    let (rest, digest) = text.split_once('@').map_or((text, None), |(rest, it)| (rest, Some(it)));
    match rest.rsplit_once(':') {
        Some((name, tag)) if !tag.contains('/') => (name, Some(tag), digest),
        _ => (rest, None, digest),
    }
}

/// `written`, which has no digest, with this one. The author's spelling of the name stays.
pub(crate) fn pinned(written: &str, digest: &Digest) -> String {
    let (name, tag, _) = split(written);
    format!("{name}:{}@{digest}", tag.unwrap_or(DEFAULT_TAG))
}

impl Repository {
    fn parse(name: &str) -> Result<Self, InvalidReference> {
        let (host, path) = split_host(name).unwrap_or((DOCKER_HUB, name));
        let host = normal_host(host).ok_or(InvalidReference::Host)?;
        let path = if host == DOCKER_HUB && !path.contains('/') {
            format!("library/{path}")
        } else {
            path.to_owned()
        };
        if host.len() + 1 + path.len() > MAX_NAME_BYTES {
            return Err(InvalidReference::TooLong);
        }
        if is_path(&path) { Ok(Self { host, path }) } else { Err(InvalidReference::Path) }
    }
}

/// The host and the path, if the first component of `name` is a host.
pub(crate) fn split_host(name: &str) -> Option<(&str, &str)> {
    let marks_a_host = |it: char| matches!(it, '.' | ':' | 'A'..='Z');
    name.split_once('/').filter(|(first, _)| *first == "localhost" || first.contains(marks_a_host))
}

/// A registry's `host[:port]` in the form in which it is compared, if it is valid.
pub(crate) fn normal_host(text: &str) -> Option<String> {
    // Another spelling of a host must not slip past that host's rule to a later one.
    let host = plain_host(text)?;
    let aliases = ["index.docker.io", "registry-1.docker.io", "registry.hub.docker.com"];
    Some(if aliases.contains(&host.as_str()) { DOCKER_HUB.to_owned() } else { host })
}

/// A `host[:port]` in lower case and without the port 443, if it is valid.
pub(crate) fn plain_host(text: &str) -> Option<String> {
    is_host(text).then(|| text.strip_suffix(":443").unwrap_or(text).to_ascii_lowercase())
}

/// Whether this is a host name, an IPv4 address or a bracketed IPv6 one, with an optional port.
fn is_host(text: &str) -> bool {
    let is_port = |port: &str| !port.starts_with(['+', '0']) && port.parse::<u16>().is_ok();
    let name = text.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(text, |it| it.0);
    match name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => address.parse::<Ipv6Addr>().is_ok(),
        None => shared::names::is_dns_subdomain(&name.to_ascii_lowercase()),
    }
}

pub(crate) fn is_path(path: &str) -> bool {
    let is_alphanumeric = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit();
    let is_separator = |it: &str| matches!(it, "." | "_" | "__") || it.bytes().all(|it| it == b'-');
    path.split('/').all(|component| {
        component.starts_with(is_alphanumeric)
            && component.ends_with(is_alphanumeric)
            && component.split(is_alphanumeric).all(is_separator)
    })
}

pub(crate) fn is_tag(tag: &str) -> bool {
    (1..=MAX_TAG_BYTES).contains(&tag.len())
        && !tag.starts_with(['.', '-'])
        && tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

fn is_sha256_hex(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

impl Digest {
    pub(crate) fn of(content: &[u8]) -> Self {
        let hash = ring::digest::digest(&ring::digest::SHA256, content);
        Self(format!("sha256:{}", hex::encode(hash)))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn hex(&self) -> &str {
        &self.0["sha256:".len()..]
    }
}

impl TryFrom<String> for Digest {
    type Error = InvalidReference;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_valid = text.strip_prefix("sha256:").is_some_and(is_sha256_hex);
        if is_valid { Ok(Self(text)) } else { Err(InvalidReference::Digest) }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.host, self.path)
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(out, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(out, "@{digest}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_names_are_spelt_out() {
        let digest = Digest::of(b"");
        for (written, full) in [
            ("nginx", "docker.io/library/nginx:latest"),
            ("localhost:5000", "docker.io/library/localhost:5000"),
            ("team/app:1.0", "docker.io/team/app:1.0"),
            ("index.docker.io/nginx:_A-b.c", "docker.io/library/nginx:_A-b.c"),
            ("localhost/app", "localhost/app:latest"),
            ("Registry/a__b.c_d---e", "registry/a__b.c_d---e:latest"),
            ("GHCR.io:443/a/b", "ghcr.io/a/b:latest"),
            ("registry-1.docker.io/a/b:1", "docker.io/a/b:1"),
            ("[::1]:5000/app", "[::1]:5000/app:latest"),
            (&format!("app@{digest}"), &format!("docker.io/library/app@{digest}")),
            (&format!("a.io/app:1@{digest}"), &format!("a.io/app:1@{digest}")),
        ] {
            assert_eq!(written.parse::<Reference>().unwrap().to_string(), full);
        }
    }

    #[test]
    fn anything_else_is_refused_with_its_fault() {
        use InvalidReference as Invalid;
        let hex = "a".repeat(64);
        for (written, fault) in [
            ("", Invalid::Empty),
            (&hex, Invalid::BareId),
            (&format!("sha256:{hex}"), Invalid::BareId),
            ("https://x/../y?z#w", Invalid::Host),
            ("a.io:0/b", Invalid::Host),
            ("a.io:65536/b", Invalid::Host),
            ("a_b.io/c", Invalid::Host),
            ("a b", Invalid::Path),
            ("App", Invalid::Path),
            ("a.io/../b", Invalid::Path),
            ("a.io/a//b", Invalid::Path),
            ("a.io/a___b", Invalid::Path),
            ("a.io/a%2fb", Invalid::Path),
            ("a.io/é", Invalid::Path),
            ("app\n", Invalid::Path),
            (&format!("a.io/{}", "b".repeat(251)), Invalid::TooLong),
            ("app:", Invalid::Tag),
            ("app:..", Invalid::Tag),
            ("app:1?x", Invalid::Tag),
            (&format!("app:{}", "1".repeat(129)), Invalid::Tag),
            ("user@a.io/app", Invalid::Digest),
            (&format!("app@sha256:{}", hex.to_uppercase()), Invalid::Digest),
            (&format!("app@sha512:{hex}{hex}"), Invalid::Digest),
        ] {
            assert_eq!(written.parse::<Reference>(), Err(fault), "{written}");
        }
    }

    #[test]
    fn whatever_parses_means_the_same_in_full_and_pinned_and_stays_in_its_place_in_a_url() {
        let pieces = ["a", "b1", "X", ".", "..", "/", "/", ":", "5", "@", "_", "-", "?", "#", "%"];
        let (mut random, digest, mut valid) = (fastrand::Rng::with_seed(17), Digest::of(b""), 0);
        for _ in 0..50_000 {
            let count = random.usize(1..8);
            let text: String = (0..count).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let Ok(reference) = text.parse::<Reference>() else { continue };
            valid += 1;
            let Repository { host, path } = &reference.repository;
            // A host that only a capital marked as one is not taken for one in lower case.
            if split_host(&reference.to_string()).is_some() {
                assert_eq!(reference.to_string().parse().as_ref(), Ok(&reference), "{text}");
            }
            let url: http::Uri = format!("https://{host}/v2/{path}/tags").parse().unwrap();
            assert_eq!(url.authority().unwrap(), &**host, "{text}");
            assert_eq!(url.path(), format!("/v2/{path}/tags"), "{text}");
            assert!(!url.path().contains(".."), "{text}");
            let expected = Reference { digest: Some(digest.clone()), ..reference };
            assert_eq!(pinned(&text, &digest).parse(), Ok(expected), "{text}");
        }
        assert!(valid > 1000, "{valid}");
    }
}
