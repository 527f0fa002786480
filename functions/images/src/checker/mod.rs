//! Judges images, for the endpoints and the commands alike.
//!
//! `plan` applies what needs no network, `look_up` gathers the facts for the rest, and `decide`
//! applies thresholds and exceptions to those facts.

mod decide;
mod findings;
mod look_up;
mod plan;

use std::time::SystemTime;

use shared::config::{ClusterConfig, ConfigError, Section};
use shared::exception::ExceptionTracker;

use crate::facts::Facts;
use crate::judgement::Judgement;
use crate::pod::ImageUse;
use crate::reference::Digest;
use crate::settings::{SECTION, Settings};
use decide::Decider;
pub use look_up::Lookups;
use plan::Plan;

/// One cluster's settings, and what has been learnt from registries under them.
pub struct Checker {
    pub(crate) settings: Settings,
    facts: Facts,
}

impl Checker {
    /// The checker of a cluster, if it has an `images` section.
    pub fn of(cluster: &ClusterConfig) -> Result<Option<Self>, ConfigError> {
        cluster.section(SECTION).as_ref().map(Self::read).transpose()
    }

    pub(crate) fn read(section: &Section) -> Result<Self, ConfigError> {
        let settings = Settings::read(section)?;
        Ok(Self { facts: Facts::new(settings.cache_age), settings })
    }

    /// Whether violations only warn.
    pub fn only_warns(&self) -> bool {
        self.settings.warn_only
    }

    /// Whether the namespace is exempt.
    pub fn exempts(&self, namespace: &str) -> bool {
        self.settings.exempts(namespace)
    }

    /// Applies every check to these images.
    pub async fn judge<'a>(
        &self,
        namespace: &str,
        images: &[ImageUse<'a>],
        lookups: Lookups,
    ) -> Judgement<'a> {
        let now = SystemTime::now();
        let images = if self.exempts(namespace) { &[] } else { images };
        let plans = images.iter().map(|image| Plan::new(&self.settings, namespace, *image));
        let plans =
            plans.map(|plan| plan.map(|it| it.without_excused(&self.settings, namespace, now)));
        let plans: Vec<_> = plans.collect();
        let mut decider = self.decider(namespace, now);
        let found =
            look_up::all(&self.settings, &self.facts, plans.iter().flatten().collect(), lookups)
                .await;
        for plan in plans {
            match plan {
                Ok(plan) => decider.decide(&plan, &found[&plan.question]),
                Err(violation) => decider.refuse(*violation),
            }
        }
        decider.finish()
    }

    /// The image as `image-pin` would leave it. One that cannot be pinned stays as it is.
    pub async fn pinned(&self, namespace: &str, image: ImageUse<'_>, lookups: Lookups) -> String {
        match self.resolve(namespace, &[image], lookups).await.0.first() {
            Some((_, digest)) => crate::reference::pinned(image.image, digest),
            None => image.image.to_owned(),
        }
    }

    /// The digests for those of `images` that need one, and what stands in the way of the others.
    /// It passes over an image that [`judge`](Self::judge) will refuse whatever its digest.
    pub(crate) async fn resolve<'a>(
        &self,
        namespace: &str,
        images: &[ImageUse<'a>],
        lookups: Lookups,
    ) -> (Vec<(ImageUse<'a>, Digest)>, Judgement<'a>) {
        let plans =
            images.iter().filter_map(|image| Plan::new(&self.settings, namespace, *image).ok());
        let plans: Vec<_> = plans.filter_map(Plan::only_resolving).collect();
        let found =
            look_up::all(&self.settings, &self.facts, plans.iter().collect(), lookups).await;
        let mut decider = self.decider(namespace, SystemTime::now());
        let digest = |plan: &Plan<'a, '_>| {
            Some((plan.subject, decider.digest(plan, &found[&plan.question])?.clone()))
        };
        (plans.iter().filter_map(digest).collect(), decider.finish())
    }

    fn decider<'a, 's>(&'s self, namespace: &'s str, now: SystemTime) -> Decider<'a, 's> {
        Decider::new(ExceptionTracker::new(&self.settings.exceptions, namespace, now))
    }
}
