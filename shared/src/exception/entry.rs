//! One exception, and the checks on the keys that every family's exceptions have.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::time::SystemTime;

use serde_json::Value;

use super::end::ExceptionEnd;
use super::expiry::Expiry;
use crate::config::{ConfigError, Section};
use crate::names::is_dns_label;
use crate::pattern::{Namespaces, Pattern};

/// One entry of `exceptions`. It displays as `exceptions[INDEX] (EXCUSED: REASON)`.
#[derive(Debug)]
pub struct Exception<T> {
    /// What the entry excuses, in its family's terms.
    pub excused: T,
    pub(super) index: usize,
    namespaces: Namespaces,
    containers: Option<Vec<String>>,
    images: Option<Vec<Pattern>>,
    reason: String,
    expiry: Option<Expiry>,
}

/// The keys that every family's exceptions have, as written.
#[derive(Debug)]
#[allow(missing_docs, reason = "the names are the configuration's")]
pub struct CommonKeys {
    pub namespaces: Vec<String>,
    pub containers: Option<Vec<String>>,
    pub images: Option<Vec<String>>,
    pub reason: String,
    pub expires: Option<String>,
}

/// What an exception's `containers` and `images` are compared with.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names are the API's")]
pub struct Container<'a> {
    pub name: &'a str,
    pub image: &'a str,
}

/// A common key that keeps an exception from applying in one of its namespaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are the configuration's")]
pub enum Mismatch {
    Containers,
    Images,
    Expires,
}

/// Where an entry is in the configuration. It displays as `exceptions[INDEX]`.
#[derive(Clone, Copy, Debug)]
pub struct EntryPath<'a> {
    /// The section that has the list.
    pub section: &'a Section<'a>,
    /// The entry's position in the list.
    pub index: usize,
}

impl EntryPath<'_> {
    /// An error about one of the entry's keys.
    pub fn invalid(&self, key: &str, problem: impl Display) -> ConfigError {
        self.section.invalid(&format!("{self}.{key}"), problem)
    }

    /// Refuses a key of `entry` that is `null` or `[]`. Read as absent, a list whose last item was
    /// deleted would widen the exception. `own_keys` are the family's keys that set a limit.
    pub fn refuse_empty_limits(&self, entry: &Value, own_keys: &[&str]) -> Result<(), ConfigError> {
        let is_empty =
            |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
        let mut keys = ["containers", "images"].iter().chain(own_keys).chain(&["expires"]);
        match keys.find(|key| entry.get(key).is_some_and(is_empty)) {
            Some(key) => Err(self.invalid(key, "is empty; leave it out to set no limit")),
            None => Ok(()),
        }
    }
}

impl Display for EntryPath<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "exceptions[{}]", self.index)
    }
}

impl<T> Exception<T> {
    /// Checks the common keys, and calls `read_excused` for the family's own.
    pub fn read(
        path: EntryPath,
        keys: CommonKeys,
        read_excused: impl FnOnce() -> Result<T, ConfigError>,
    ) -> Result<Self, ConfigError> {
        // The reason goes into warnings, which an apiserver drops if they hold a line break.
        let reason = keys.reason.replace(char::is_control, " ").trim().to_owned();
        if reason.is_empty() {
            return Err(path.invalid("reason", "is required"));
        }
        if let Some(at) = keys.containers.iter().flatten().position(|name| !is_dns_label(name)) {
            return Err(
                path.invalid(&format!("containers[{at}]"), "must be the name of a container")
            );
        }
        let not_a_time =
            |_| path.invalid("expires", "must be a date such as 2027-06-30, or an RFC 3339 time");
        Ok(Self {
            index: path.index,
            namespaces: Namespaces::read(path.section, &path.to_string(), keys.namespaces)?,
            excused: read_excused()?,
            containers: keys.containers,
            images: keys.images.map(|images| images.into_iter().map(Pattern).collect()),
            reason,
            expiry: keys.expires.map(Expiry::parse).transpose().map_err(not_a_time)?,
        })
    }

    /// Whether the exception names `namespace`, and has not expired.
    pub fn is_in_force(&self, namespace: &str, now: SystemTime) -> bool {
        self.namespaces.contains(namespace) && !self.has_expired(now)
    }

    /// Whether the exception is for this container, whatever the time. `None` stands for an object
    /// without containers.
    pub(super) fn covers(&self, namespace: &str, container: Option<Container>) -> bool {
        self.name_fits(container)
            && self.image_fits(container)
            && self.namespaces.contains(namespace)
    }

    /// Whether the exception names `namespace`, whatever the time.
    pub fn names_namespace(&self, namespace: &str) -> bool {
        self.namespaces.contains(namespace)
    }

    /// The common keys, `namespaces` aside, that keep the exception from this container now.
    pub fn mismatches(&self, container: Container, now: SystemTime) -> Vec<Mismatch> {
        let keys = [
            (Mismatch::Containers, self.name_fits(Some(container))),
            (Mismatch::Images, self.image_fits(Some(container))),
            (Mismatch::Expires, !self.has_expired(now)),
        ];
        keys.into_iter().filter_map(|(key, fits)| (!fits).then_some(key)).collect()
    }

    /// Whether the exception is limited to some containers, by name or by image.
    pub fn names_containers(&self) -> bool {
        self.containers.is_some() || self.images.is_some()
    }

    /// The entry's position in its list.
    pub fn index(&self) -> usize {
        self.index
    }

    fn name_fits(&self, container: Option<Container>) -> bool {
        self.containers.as_ref().is_none_or(|names| {
            container.is_some_and(|it| names.iter().any(|name| name == it.name))
        })
    }

    fn image_fits(&self, container: Option<Container>) -> bool {
        self.images.as_ref().is_none_or(|images| {
            let mut spellings = container.into_iter().flat_map(|it| spellings(it.image));
            spellings.any(|spelling| images.iter().any(|image| image.matches(&spelling)))
        })
    }

    pub(super) fn has_expired(&self, now: SystemTime) -> bool {
        self.expiry.as_ref().is_some_and(|expiry| expiry.has_passed(now))
    }

    /// The expiry, if it has passed or is near.
    pub(super) fn expiry_to_announce(&self, now: SystemTime) -> Option<&Expiry> {
        self.expiry.as_ref().filter(|expiry| expiry.needs_notice(now))
    }
}

/// An image as it is, as its author may have written it before a webhook added its digest, and by
/// that digest alone.
fn spellings(image: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let unpinned = image.split_once("@sha256:").map(|(name, _)| name);
    let untagged = unpinned.and_then(|name| name.strip_suffix(":latest"));
    let by_digest = unpinned.and_then(|name| {
        let (repository, _) = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'))?;
        Some(format!("{repository}{}", &image[name.len()..]).into())
    });
    [Some(image), unpinned, untagged].into_iter().flatten().map(Cow::from).chain(by_digest)
}

impl<T: Display> Exception<T> {
    /// When the exception ends, if it does.
    pub fn end(&self) -> Option<ExceptionEnd> {
        self.expiry.clone().map(|expiry| ExceptionEnd { exception: self.to_string(), expiry })
    }
}

impl<T: Display> Display for Exception<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "exceptions[{}] ({}: {})", self.index, self.excused, self.reason)
    }
}
