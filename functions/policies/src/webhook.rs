//! The `policies` endpoint.

use std::sync::Arc;
use std::time::SystemTime;

use shared::cluster::Resource;
use shared::config::{ConfigError, Section};
use shared::description::Description;
use shared::exception::{Exception, ExceptionTracker};
use shared::matching::needs_namespace_lookup;
use shared::{Context, Failure, Request, Verdict, Webhook};

use crate::binding::Binding;
use crate::entries::Entry;
use crate::matching::RuleMatch;
use crate::review::Review;
use crate::settings::Settings;
use crate::verdict::VerdictBuilder;

/// The `policies` endpoint.
pub struct Policies(Arc<Settings>);

impl Webhook for Policies {
    const NAME: &'static str = "policies";
    const PATH: &'static str = "/policies/validate";
    const SECTION: &'static str = "policies";
    const SCHEMA: &'static str = include_str!("../schema.json");
    const TAKES_ANY_DEPTH: bool = true;
    const IS_OFF_BY_SETTINGS_ALONE: bool = true;

    type Answer = Verdict;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        Ok(Settings::read(section)?.map(|settings| Self(Arc::new(settings))))
    }

    fn for_cluster(&self, _name: &str) -> Option<Self> {
        Some(Self(Arc::clone(&self.0)))
    }

    fn describe(&self) -> Description {
        let Settings { bindings, entries, exceptions, only_warns, warnings } = &*self.0;
        let description = Description::default()
            .hooks_told_apart(entries.iter().map(|entry| entry.hook.clone()))
            .warn_only(*only_warns)
            .listing_findings()
            .with_exception_ends(exceptions.iter().filter_map(Exception::end))
            .with_warnings(warnings.iter().cloned());
        let looks_up = |binding: &Binding| {
            needs_namespace_lookup(&binding.namespace_selector) || binding.policy.reads_namespace()
        };
        if bindings.iter().any(looks_up) {
            description.needs(&["get"], Resource::NAMESPACES)
        } else {
            description
        }
    }

    async fn review(&self, request: &Request, context: &Context<'_>) -> Result<Verdict, Failure> {
        // Policies may take millions of steps. Once a review has waited, `serve` moves it off the
        // thread that serves connections.
        tokio::task::yield_now().await;
        let is_for_report = context.is_for_report();
        let matched =
            self.entry(context).filter(|_| !is_for_report).map(|it| &it.hook.namespace_selector);
        let mut review = Review::new(request, context, matched);
        let exceptions =
            ExceptionTracker::new(&self.0.exceptions, &request.namespace, SystemTime::now());
        let mut verdict = VerdictBuilder::new(request, is_for_report, exceptions);
        for binding in self.bindings(context) {
            match review.evaluate(binding).await {
                Ok(result) => verdict.add(binding, result),
                Err(failure) if binding.fails_closed() || is_for_report => return Err(failure),
                // The other bindings may still refuse.
                Err(failure) => verdict.set_failure(failure),
            }
        }
        Ok(verdict.finish())
    }

    /// Ravelin's own failure refuses a request only where an outage would.
    fn on_failure(&self, request: &Request, context: &Context, failure: Failure) -> Verdict {
        let refuses = |it: &Binding| it.fails_closed() && it.rule_match(request) == RuleMatch::Yes;
        if self.bindings(context).into_iter().any(refuses) {
            failure.into()
        } else {
            Verdict::allow()
        }
    }
}

impl Policies {
    fn entry(&self, context: &Context) -> Option<&Entry> {
        self.0.entries.iter().find(|entry| Some(&*entry.hook.name) == context.entry())
    }

    /// The bindings of the entry that was called. An entry that is not known comes from another
    /// version of the configuration, and gets them all.
    fn bindings(&self, context: &Context) -> Vec<&Binding> {
        match self.entry(context) {
            Some(entry) => entry.members.iter().map(|&index| &self.0.bindings[index]).collect(),
            None => self.0.bindings.iter().collect(),
        }
    }
}
