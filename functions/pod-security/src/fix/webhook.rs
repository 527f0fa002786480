//! The mutating webhook: what it registers for, and what it answers.

use std::sync::Arc;

use shared::config::{ConfigError, Section, UpstreamFormat};
use shared::description::{Description, Hook};
use shared::pattern::Namespaces;
use shared::review::Operation::{Create, Update};
use shared::selector::NAME_LABEL;
use shared::{Context, Failure, Mutation, Request, Verdict, Webhook};

use super::fill;
use super::request::{Fixed, apply};
use crate::settings::{self, Settings};

/// The `pod-security-fix` endpoint.
#[derive(Debug)]
pub struct PodSecurityFix {
    settings: Arc<Settings>,
}

impl Webhook for PodSecurityFix {
    const NAME: &'static str = "pod-security-fix";
    const PATH: &'static str = "/pod-security-fix";
    const SECTION: &'static str = settings::SECTION;
    const SCHEMA: &'static str = settings::SCHEMA;
    const UPSTREAM_FORMAT: Option<UpstreamFormat> = Some(settings::UPSTREAM_FORMAT);
    const IS_OFF_BY_SETTINGS_ALONE: bool = true;

    type Answer = Mutation;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        let settings = Settings::read(section)?;
        Ok(settings.fix.is_some().then(|| Self { settings: settings.into() }))
    }

    fn for_cluster(&self, _: &str) -> Option<Self> {
        Some(Self { settings: Arc::clone(&self.settings) })
    }

    fn describe(&self) -> Description {
        // The fix guards nothing: a pod that it misses is still checked by `pod-security`.
        let mut hook = Hook::new("fix").on(&[Create], "v1", &["pods"]).on(
            &[Update],
            "v1",
            &["pods/ephemeralcontainers"],
        );
        hook.fail_closed = false;
        // Reinvocation reaches the sidecars that later mutators add.
        hook.reinvoke = true;
        if let Some(fix) = &self.settings.fix {
            hook = limited_to(hook, &fix.namespaces);
        }
        Description::default()
            .hook(hook.except_namespaces(self.settings.exemptions.namespaces.clone()))
            .warn_only(self.settings.warn_only)
    }

    fn prefilter(&self, hooks: &[Hook]) -> Option<Vec<Hook>> {
        self.settings.prefilter.then(|| {
            let may_change = !fill::surely_changes_nothing();
            hooks.iter().map(|hook| hook.clone().only_if("may-lack-fields", &may_change)).collect()
        })
    }

    async fn review(&self, request: &Request, _: &Context<'_>) -> Result<Mutation, Failure> {
        Ok(match apply(&self.settings, request) {
            Ok(None) => Verdict::allow().into(),
            Ok(Some(fixed)) if self.settings.warn_only => warn_of(&fixed).into(),
            Ok(Some(fixed)) => patch(&fixed),
            Err(status) => {
                let mut verdict = Verdict::deny(status);
                verdict.note = Some("the pod cannot be read".to_owned());
                self.settings.apply_warn_only(verdict).into()
            }
        })
    }

    fn on_failure(&self, _: &Request, _: &Context, failure: Failure) -> Verdict {
        Verdict::allow().warn(format!("pod-security-fix changed nothing: {failure}"))
    }
}

fn patch(Fixed { draft, changes }: &Fixed) -> Mutation {
    let verdict = Verdict::allow().annotate("fixed", changes.join("; "));
    let warnings = changes.iter().map(|change| format!("pod-security-fix {change}"));
    draft.finish(warnings.fold(verdict, Verdict::warn))
}

fn warn_of(Fixed { changes, .. }: &Fixed) -> Verdict {
    let mut verdict = Verdict::allow().annotate("would-fix", changes.join("; "));
    verdict.note = Some("would be changed without warnOnly".to_owned());
    let warning = |change| format!("without warnOnly, pod-security-fix would {change}");
    changes.iter().map(warning).fold(verdict, Verdict::warn)
}

/// Keeps the apiserver from calling for other namespaces.
fn limited_to(hook: Hook, namespaces: &Namespaces) -> Hook {
    match namespaces.exact() {
        Some(names) => hook.only_in_namespaces(NAME_LABEL, "In", names),
        None => {
            let is_chosen = format!("request.namespace.matches('{}')", namespaces.regex());
            hook.only_if("chosen-namespaces", is_chosen)
        }
    }
}
