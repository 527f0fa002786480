//! Takes the endpoints out of a cluster's way, and puts them back, with no help from them.

use futures_util::future::{join, join_all};

use crate::change::{Change, Event, Outcome};
use crate::error::Error;
use crate::latest::Latest;
use crate::object::WebhookConfiguration;
use crate::probe;
use crate::store::{Mode, Store};
use crate::suspension::{self, Suspension};

/// Stops a cluster from calling any endpoint. Registering again does not undo this.
///
/// Any one of them may be what stops pods, so a failure does not keep it from the others.
pub async fn suspend(
    store: &Store,
    reason: Option<&str>,
    mut report: impl FnMut(Event),
) -> Result<(), Error> {
    let (stored, by) = join(store.list(), store.user_name()).await;
    let stored = stored?;
    let at = format!("{:.0}", jiff::Timestamp::now());
    let suspension = Suspension { by, at: Some(at), reason: reason.map(str::to_owned) };

    let mut failures = Vec::new();
    for object in stored.iter().rev().filter(|object| object.is_registration()) {
        match set(store, object, Some(&suspension)).await {
            Ok(change) => report(change.into()),
            Err(error) => failures.push(error),
        }
    }
    probe::remove_left_over(store, &stored, &mut report).await;
    if failures.is_empty() { Ok(()) } else { Err(Error::Several(failures)) }
}

/// Undoes [`suspend`], after a probe of each endpoint unless `probe_namespace` is `None`.
pub async fn resume(
    store: &Store,
    probe_namespace: Option<&str>,
    mut report: impl FnMut(Event),
) -> Result<(), Error> {
    let stored = store.list().await?;
    let registrations = || stored.iter().filter(|object| object.is_registration());
    if let Some(namespace) = probe_namespace {
        let suspended: Vec<_> = registrations().filter(|it| suspension::is_suspended(it)).collect();
        let probes = join_all(suspended.iter().map(|it| probe::run(store, it, namespace))).await;
        let mut refusals = Vec::new();
        for (object, outcome) in suspended.into_iter().zip(probes) {
            refusals.extend(outcome?.err().map(|fault| probe::refusal(object, &fault)));
        }
        if !refusals.is_empty() {
            return Err(Error::Refused(refusals));
        }
    }
    for object in registrations() {
        report(set(store, object, None).await?.into());
    }
    probe::remove_left_over(store, &stored, &mut report).await;
    Ok(())
}

async fn set(
    store: &Store,
    object: &WebhookConfiguration,
    wanted: Option<&Suspension>,
) -> Result<Change, Error> {
    let mut latest = Latest::new(store, object, std::slice::from_ref(object));
    while let Some(current) = latest.object.as_ref().filter(|it| it.is_ours()) {
        // The first record stays, unless there is a new reason to give.
        let record = wanted.map(|wanted| {
            let says_it = |old: &Suspension| wanted.reason.is_none() || wanted.reason == old.reason;
            Suspension::of(current).filter(says_it).unwrap_or_else(|| wanted.clone())
        });
        let next = suspension::set(current.clone(), record);
        if next.webhooks == current.webhooks && Suspension::of(&next) == Suspension::of(current) {
            return Ok(Change::new(next, Outcome::Unchanged));
        }
        let outcome = if wanted.is_some() { Outcome::Suspended } else { Outcome::Resumed };
        match store.update(current, &next, Mode::Lasting).await {
            Ok(written) => return Ok(Change::new(written, outcome)),
            Err(error) => latest.refresh_after(error).await?,
        }
    }
    // Someone has used the emergency command meanwhile.
    Ok(Change::new(object.clone(), Outcome::Deleted))
}
