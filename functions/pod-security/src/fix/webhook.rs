//! The mutating webhook: what it registers for, and which requests it changes.

use shared::config::{ConfigError, Section, UpstreamFormat};
use shared::description::{Description, Hook, LabelSelectorRequirement, MatchCondition};
use shared::patch::Draft;
use shared::pattern::Namespaces;
use shared::review::Operation::{Create, Update};
use shared::selector::NAME_LABEL;
use shared::{Context, Failure, Mutation, Request, Status, Verdict, Webhook};

use super::fill;
use crate::pod::Pod;
use crate::settings::{self, Settings};

/// The `pod-security-fix` endpoint.
#[derive(Debug)]
pub struct PodSecurityFix {
    settings: Settings,
}

impl Webhook for PodSecurityFix {
    const NAME: &'static str = "pod-security-fix";
    const PATH: &'static str = "/pod-security-fix";
    const SECTION: &'static str = settings::SECTION;
    const SCHEMA: &'static str = settings::SCHEMA;
    const UPSTREAM_FORMAT: Option<UpstreamFormat> = Some(settings::UPSTREAM_FORMAT);

    type Answer = Mutation;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        let settings = Settings::read(section)?;
        Ok(settings.fix.is_some().then_some(Self { settings }))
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
            limit_to_namespaces(&mut hook, &fix.namespaces);
        }
        Description::default()
            .hook(hook.except_namespaces(self.settings.exemptions.namespaces.clone()))
    }

    async fn review(&self, request: &Request, _: &Context<'_>) -> Result<Mutation, Failure> {
        Ok(self.mutate(request).unwrap_or_else(|status| Verdict::deny(status).into()))
    }

    fn on_failure(&self, _: &Request, _: &Context, failure: Failure) -> Verdict {
        Verdict::allow().warn(format!("pod-security-fix changed nothing: {failure}"))
    }
}

impl PodSecurityFix {
    fn mutate(&self, request: &Request) -> Result<Mutation, Status> {
        let is_pod = (&*request.resource.group, &*request.resource.resource) == ("", "pods");
        let is_exempt = self.settings.exemptions.usernames.contains(&request.user_info.username);
        let stored = match (request.operation, &*request.sub_resource) {
            (Create, "") if is_pod && !is_exempt => Pod::default(),
            (Update, "ephemeralcontainers") if is_pod && !is_exempt => {
                let old = request.old_object.as_ref().map(|old| serde_json::from_str(old.get()));
                let unreadable = || Status::new(400, "failed to decode old pod");
                old.and_then(Result::ok).ok_or_else(unreadable)?
            }
            _ => return Ok(Verdict::allow().into()),
        };
        let mut draft = Draft::of(request)?;
        let changes =
            fill::new_containers(&self.settings, &stored, &request.namespace, &mut draft.object)?;
        let mut verdict = Verdict::allow();
        if !changes.is_empty() {
            verdict = verdict.annotate("fixed", changes.join("; "));
        }
        let warnings = changes.iter().map(|change| format!("pod-security-fix {change}"));
        Ok(draft.finish(warnings.fold(verdict, Verdict::warn)))
    }
}

/// Keeps the apiserver from calling for other namespaces.
fn limit_to_namespaces(hook: &mut Hook, namespaces: &Namespaces) {
    match namespaces.exact() {
        Some(names) => {
            hook.namespace_selector.match_expressions = Some(vec![LabelSelectorRequirement {
                key: NAME_LABEL.to_owned(),
                operator: "In".to_owned(),
                values: Some(names),
            }]);
        }
        None => hook.match_conditions.push(MatchCondition {
            name: "chosen-namespaces".to_owned(),
            expression: format!("request.namespace.matches('{}')", namespaces.regex()),
        }),
    }
}
