//! The mutating webhook, which turns tags into digests.

use std::sync::Arc;

use shared::config::{ConfigError, Section};
use shared::description::{AwsPermission, Description, Hook};
use shared::patch::Draft;
use shared::{Context, Failure, Mutation, Request, Verdict, Webhook};
use tokio::time::Instant;

use super::permissions::{ECR_MANIFESTS, ECR_ROLES, ECR_TOKEN, SECRETS};
use super::request::{PodChange, is_about_pod};
use super::{hooks, verdict};
use crate::checker::{Checker, Lookups};
use crate::judgement::list;
use crate::reference::{self, Reference};
use crate::settings;

/// The `image-pin` endpoint.
pub struct ImagePin {
    checker: Arc<Checker>,
}

impl Webhook for ImagePin {
    const NAME: &'static str = "image-pin";
    const PATH: &'static str = "/images/pin";
    const SECTION: &'static str = settings::SECTION;
    const SCHEMA: &'static str = settings::SCHEMA;
    const RUNS_OFFLINE: bool = false;
    const AWS_PERMISSIONS: &'static [AwsPermission] =
        &[SECRETS, ECR_TOKEN, ECR_MANIFESTS, ECR_ROLES];
    const IS_OFF_BY_SETTINGS_ALONE: bool = true;

    type Answer = Mutation;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        let checker = Checker::read(section)?;
        let pins = checker.settings.rules.iter().any(|rule| rule.pins);
        Ok(pins.then(|| Self { checker: checker.into() }))
    }

    fn for_cluster(&self, _: &str) -> Option<Self> {
        Some(Self { checker: Arc::clone(&self.checker) })
    }

    fn describe(&self) -> Description {
        let mut hook = hooks::for_pods(&self.checker.settings);
        // Reinvocation reaches the sidecars that later mutators add.
        hook.reinvoke = true;
        Description::default().hook(hook).warn_only(self.checker.only_warns())
    }

    fn prefilter(&self, hooks: &[Hook]) -> Option<Vec<Hook>> {
        Some(hooks::prefiltered(hooks))
    }

    async fn review(&self, request: &Request, context: &Context<'_>) -> Result<Mutation, Failure> {
        let (checker, namespace) = (&self.checker, &request.namespace);
        // Under `warnOnly`, `image-policy` resolves tags, and warns of what this would refuse.
        if !is_about_pod(request) || checker.exempts(namespace) || checker.only_warns() {
            return Ok(Verdict::allow().into());
        }
        let PodChange { new, old } = PodChange::read(request)?;
        let (mut edits, mut changed) = (Vec::new(), Vec::new());
        for (image, old) in new.changed_images(&old) {
            match old.filter(|old| self.lost_its_digest(namespace, old, image.image)) {
                Some(old) => edits.push((image, old.to_owned())),
                None => changed.push(image),
            }
        }
        let lookups = Lookups::TagsUntil(Instant::now() + context.time_left());
        let (digests, judgement) = checker.resolve(namespace, &changed, lookups).await;
        edits.extend(digests.iter().map(|(it, digest)| (*it, reference::pinned(it.image, digest))));
        let verdict = verdict::of(&judgement);
        if edits.is_empty() || verdict.denial.is_some() {
            return Ok(verdict.into());
        }

        let mut draft = match Draft::of(request) {
            Ok(draft) => draft,
            Err(status) => return Ok(Verdict::deny(status).into()),
        };
        let mut originals = Vec::new();
        for (image, pinned) in edits {
            if let Some(field) = draft.object.pointer_mut(&image.pointer()) {
                *field = pinned.into();
                originals.push(image);
            }
        }
        Ok(draft.finish(verdict.annotate("pinned", list(&originals, "; ", verdict::MAX_LISTED))))
    }
}

impl ImagePin {
    /// Applying a pod's manifest again sends its tag back. Pinning that afresh would replace the
    /// running image if the tag has moved.
    fn lost_its_digest(&self, namespace: &str, old: &str, new: &str) -> bool {
        let (Ok(old), Ok(new)) = (old.parse::<Reference>(), new.parse::<Reference>()) else {
            return false;
        };
        let rule = self.checker.settings.rule_for(namespace, &new.repository);
        old.digest.is_some()
            && Reference { digest: None, ..old } == new
            && rule.is_none_or(|rule| rule.pins)
    }
}
