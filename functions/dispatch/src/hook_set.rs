//! The hooks of one stage, and the entries that they are registered under.

use std::sync::Arc;

use shared::cluster::Resource;
use shared::config::{ConfigError, Section};
use shared::description::{CaBundle, Description, Hook, Stage};
use shared::matching::needs_namespace_lookup;
use shared::quote::Quoted;
use shared::{Context, Failure, Request, Verdict};

use crate::config;
use crate::entries::{self, Entry};
use crate::hook::{Address, Downstream};

pub(crate) struct HookSet {
    hooks: Vec<Downstream>,
    entries: Arc<[Entry]>,
}

/// The hooks that run under the entry that an apiserver called.
pub(crate) struct CalledEntry<'a> {
    /// `None` if the entry is not known.
    pub(crate) entry: Option<&'a Hook>,
    pub(crate) hooks: Vec<&'a Downstream>,
}

impl HookSet {
    /// `None` if the stage has no hooks.
    pub(crate) fn read(section: &Section, stage: Stage) -> Result<Option<Self>, ConfigError> {
        let hooks = config::read(section, stage)?;
        Ok((!hooks.is_empty())
            .then(|| Self { entries: entries::derive(&hooks, stage).into(), hooks }))
    }

    pub(crate) fn for_cluster(&self, name: &str) -> Option<Self> {
        let hooks = self.hooks.iter().map(|hook| config::for_cluster(hook, name));
        Some(Self { hooks: hooks.collect::<Option<_>>()?, entries: Arc::clone(&self.entries) })
    }

    pub(crate) fn describe(&self) -> Description {
        let mut description = Description::default();
        description =
            description.hooks_told_apart(self.entries.iter().map(|entry| entry.hook.clone()));
        description.has_outside_effects = self.hooks.iter().any(Downstream::has_outside_effects);
        if self.hooks.iter().any(|hook| needs_namespace_lookup(&hook.namespace_selector)) {
            description = description.needs(&["get"], Resource::NAMESPACES);
        }
        let services = self.hooks.iter().filter_map(|hook| hook.address.service());
        description = services.fold(description, Description::posts_to);
        let warnings = self.entries.iter().flat_map(|entry| {
            let hooks: Vec<_> = entry.members.iter().map(|&index| &self.hooks[index]).collect();
            let shortened = entry.is_shortened.then(|| entries::outage::shortened(&hooks));
            entries::outage::warnings(&hooks).into_iter().chain(shortened.flatten())
        });
        let ca_bundles = self.hooks.iter().filter_map(|hook| {
            let Address::Url { trust, .. } = &hook.address else { return None };
            let certificates = trust.authorities()?.to_vec();
            Some(CaBundle { server: format!("webhook {}", Quoted(&hook.name)), certificates })
        });
        let warnings = warnings.chain(self.unused_ca_bundles());
        description.with_warnings(warnings).with_ca_bundles(ca_bundles)
    }

    fn unused_ca_bundles(&self) -> Option<String> {
        let hooks = self.hooks.iter();
        let hooks =
            hooks.filter(|it| matches!(it.address, Address::Service { has_ca_bundle: true, .. }));
        let names = hooks.map(|hook| Quoted(&hook.name).to_string());
        Some(format!(
            "the apiserver's proxy verifies no certificate, so the caBundle of {} has no effect",
            names.reduce(|all, name| format!("{all}, {name}"))?,
        ))
    }

    /// The entry that was called, and the hooks that run under it.
    ///
    /// An entry that is not known comes from another version of the configuration. All hooks then
    /// run, since calling one twice is better than leaving one out. The chain is not run for a
    /// former entry of shadow hooks, because the chain has an entry of its own.
    pub(crate) fn called_entry(&self, context: &Context) -> CalledEntry<'_> {
        let is_for_shadows = context.entry().is_some_and(entries::is_shadow_entry);
        let is_due =
            |hook: &&Downstream| hook.stage == Stage::Validating || hook.shadow || !is_for_shadows;
        match self.entries.iter().find(|entry| Some(&*entry.hook.name) == context.entry()) {
            Some(Entry { hook, members, .. }) => CalledEntry {
                entry: Some(hook),
                hooks: members.iter().map(|&index| &self.hooks[index]).collect(),
            },
            None => CalledEntry { entry: None, hooks: self.hooks.iter().filter(is_due).collect() },
        }
    }

    /// Ravelin's own failure refuses a request only if a failure of one of the entry's hooks would.
    pub(crate) fn on_failure(
        &self,
        request: &Request,
        context: &Context,
        failure: Failure,
    ) -> Verdict {
        let hooks = self.called_entry(context).hooks;
        let fails_closed = hooks.iter().any(|hook| hook.fail_closed && hook.is_for(request));
        if fails_closed { failure.into() } else { Verdict::allow() }
    }
}
