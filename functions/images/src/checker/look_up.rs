//! Gathers the facts about the distinct images of a pod, several at once.

use std::collections::HashMap;

use futures_util::future::{OptionFuture, join};
use futures_util::{FutureExt, StreamExt, stream};
use tokio::time::Instant;

use super::plan::{Plan, Question};
use crate::error::LookupError;
use crate::facts::{Facts, Scans, Source};
use crate::limits::IMAGES_AT_ONCE;
use crate::reference::Digest;
use crate::registry::Resolution;
use crate::settings::{Rule, Settings};
use crate::signature::Found;

/// What may be asked of registries and of ECR.
#[derive(Clone, Copy, Debug)]
pub enum Lookups {
    /// Nothing. What would need a lookup is reported as not judged.
    Offline,
    /// Digests, until this deadline. A tag alone is refused, since it may move once it is judged.
    DigestsUntil(Instant),
    /// Digests, and what a tag stands for, until this deadline.
    TagsUntil(Instant),
}

pub(super) enum Answer {
    /// The rule has `pin: false`.
    NotNeeded,
    Offline,
    /// The image has only a tag, and that may not be resolved.
    NotPinned,
    UnknownTag,
    Schema1,
    Unresolved(LookupError),
    /// Each fact is there if the question asked for it.
    Resolved {
        digest: Digest,
        signer: Option<Found>,
        scans: Option<Scans>,
    },
}

/// An answer to the question of each plan.
pub(super) async fn all(
    settings: &Settings,
    facts: &Facts,
    plans: Vec<&Plan<'_, '_>>,
    lookups: Lookups,
) -> HashMap<Question, Answer> {
    let distinct: HashMap<_, _> = plans.into_iter().map(|it| (&it.question, it.rule)).collect();
    let ask = |(question, rule): (&Question, _)| (question.clone(), rule);
    let questions: Vec<(Question, &Rule)> = distinct.into_iter().map(ask).collect();
    // Each future is made when it is due, since a pod may have thousands of images.
    let answers = stream::iter(0..questions.len()).map(|index| {
        let (question, rule) = &questions[index];
        answer(settings, facts, question, rule, lookups).map(|it| (question.clone(), it)).boxed()
    });
    answers.buffer_unordered(IMAGES_AT_ONCE).collect().await
}

async fn answer(
    settings: &Settings,
    facts: &Facts,
    question: &Question,
    rule: &Rule,
    lookups: Lookups,
) -> Answer {
    let (Question { reference, .. }, repository) = (question, &question.reference.repository);
    if !rule.pins {
        return Answer::NotNeeded;
    }
    let (Lookups::DigestsUntil(deadline) | Lookups::TagsUntil(deadline)) = lookups else {
        return Answer::Offline;
    };
    let access = &settings.registries[&repository.host];
    let source = Source { access, repository, deadline };
    let digest = match (&reference.digest, &reference.tag, lookups) {
        (Some(digest), ..) => digest.clone(),
        (None, Some(tag), Lookups::TagsUntil(_)) => match facts.resolve(source, tag).await {
            Ok(Resolution::Found(digest)) => digest,
            Ok(Resolution::Unknown) => return Answer::UnknownTag,
            Ok(Resolution::Schema1) => return Answer::Schema1,
            Err(error) => return Answer::Unresolved(error),
        },
        _ => return Answer::NotPinned,
    };
    let signer = question.asks_signature.then(|| facts.signer(source, &digest, rule));
    let ecr = access.ecr.as_ref().filter(|_| question.asks_findings);
    let scans = ecr.map(|ecr| facts.scans(source, &digest, ecr));
    let (signer, scans) = join(OptionFuture::from(signer), OptionFuture::from(scans)).await;
    Answer::Resolved { digest, signer, scans }
}
