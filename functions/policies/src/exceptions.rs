//! Objects that may fail a policy.

use std::fmt;

use shared::Request;
use shared::config::{ConfigError, Section};
use shared::exception::{CommonKeys, EntryPath, Exception};
use shared::pattern::Pattern;
use shared::quote::Quoted;

use crate::binding::Binding;

shared::view! {
    #[serde(deny_unknown_fields)]
    pub(crate) struct WrittenException {
        policy: String,
        namespaces: Vec<String>,
        kinds: Vec<String>,
        names: Vec<String>,
        reason: String,
        expires: Option<String>,
    }
}

/// What one exception excuses. An empty list sets no limit.
#[derive(Debug)]
pub(crate) struct Excused {
    policy: String,
    kinds: Vec<String>,
    names: Vec<Pattern>,
}

impl Excused {
    pub(crate) fn covers(&self, policy: &str, request: &Request) -> bool {
        self.policy == policy
            && (self.kinds.is_empty() || self.kinds.contains(&request.kind.kind))
            && (self.names.is_empty() || {
                let name = request.object_name();
                self.names.iter().any(|pattern| pattern.matches(&name))
            })
    }
}

impl fmt::Display for Excused {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.policy)
    }
}

pub(crate) fn read(
    section: &Section,
    written: Vec<WrittenException>,
    bindings: &[Binding],
) -> Result<Vec<Exception<Excused>>, ConfigError> {
    let entries = written.into_iter().zip(section.items("exceptions")?).enumerate();
    let entries = entries.map(|(index, (written, entry))| {
        let path = EntryPath { section, index };
        path.refuse_empty_limits(&entry.parse()?, &["kinds", "names"])?;
        let WrittenException { policy, namespaces, kinds, names, reason, expires } = written;
        let keys = CommonKeys { namespaces, containers: None, images: None, reason, expires };
        Exception::read(path, keys, || {
            if !bindings.iter().any(|binding| binding.policy.name == policy) {
                let (name, cluster) = (Quoted(&policy), Quoted(section.cluster()));
                return Err(
                    path.invalid("policy", format!("cluster {cluster} has no bound policy {name}"))
                );
            }
            if let Some(at) = kinds.iter().position(|it| !it.starts_with(char::is_uppercase)) {
                return Err(
                    path.invalid(&format!("kinds[{at}]"), "must be a kind, such as Service")
                );
            }
            Ok(Excused { policy, kinds, names: names.into_iter().map(Pattern).collect() })
        })
    });
    entries.collect()
}
