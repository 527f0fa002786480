//! Adds and updates registrations.

use futures_util::future::join_all;
use shared::probe::Fault;
use shared::quote::Quoted;

use crate::apply::apply;
use crate::change::{Change, Event, Outcome};
use crate::error::Error;
use crate::object::WebhookConfiguration;
use crate::plan::Plan;
use crate::prefilter::{self, Obstacle};
use crate::store::{Mode, Store};
use crate::unregister::delete_ours;
use crate::{overlap, probe, route, settings};

/// Makes the cluster's registration what `plan` says, after proving that every endpoint works.
pub async fn register(
    store: &Store,
    plan: &Plan,
    probe_namespace: &str,
    mut report: impl FnMut(Event),
) -> Result<(), Error> {
    let earlier = store.list().await?;
    for object in earlier.iter().filter(|object| object.is_registration()) {
        check_name(store, plan, object)?;
    }
    let probes = plan.wanted.iter().map(|it| probe::run(store, &it.object, probe_namespace));
    let probes = join_all(probes).await.into_iter().collect::<Result<Vec<_>, _>>()?;
    // The probes can take seconds, in which someone may have suspended the cluster.
    let stored = store.list().await?;
    for warning in check(store, plan, &probes, &stored)? {
        report(Event::Warning(warning));
    }

    // Trying every write as a dry run first keeps a bad object from leaving the others half-applied.
    // It also fills in the apiserver's defaults, without which nothing would compare as unchanged.
    let may_replace = |current: &WebhookConfiguration| check_name(store, plan, current);
    let mut defaulted = Vec::new();
    for (wanted, probe) in plan.wanted.iter().zip(&probes) {
        let dry_run = async |object: &WebhookConfiguration| {
            apply(store, object, &stored, may_replace, Mode::DryRun).await.map(|it| it.object)
        };
        let mut tried = dry_run(&wanted.object).await;
        if let Some(unfiltered) = &wanted.unfiltered
            && let Some(obstacle) = known_obstacle(plan, &wanted.object, probe, &stored)
                .or_else(|| prefilter::obstacle_in_dry_run(&wanted.object, tried.as_ref()))
        {
            tried = Ok(dry_run(unfiltered).await?);
            let endpoint = unfiltered.endpoint();
            report(Event::Warning(format!("{endpoint} gets no prefilter, because {obstacle}")));
        }
        defaulted.push(WebhookConfiguration { webhooks: tried?.webhooks, ..wanted.object.clone() });
    }
    for wanted in &defaulted {
        report(apply(store, wanted, &stored, may_replace, Mode::Lasting).await?.into());
    }
    delete_ours(store, &stored, |it| is_switched_off(store, plan, it), &mut report).await?;
    probe::remove_left_over(store, &earlier, &mut report).await;
    Ok(())
}

/// Takes back the `changes` that [`register`] reported, the last one first.
pub async fn undo(
    store: &Store,
    changes: &[Change],
    mut report: impl FnMut(Event),
) -> Result<(), Error> {
    for change in changes.iter().rev().filter(|change| change.has_effect()) {
        let stored = store.list().await?;
        if change.outcome == Outcome::Created {
            let is_it = |it: &WebhookConfiguration| it.metadata.uid == change.object.metadata.uid;
            delete_ours(store, &stored, is_it, &mut report).await?;
        } else {
            let previous = change.previous.as_ref().unwrap_or(&change.object).as_new();
            report(apply(store, &previous, &stored, require_ours, Mode::Lasting).await?.into());
        }
    }
    Ok(())
}

/// The warnings, unless there are reasons to refuse.
fn check(
    store: &Store,
    plan: &Plan,
    probes: &[probe::Outcome],
    stored: &[WebhookConfiguration],
) -> Result<Vec<String>, Error> {
    let (mut refusals, mut warnings) = (Vec::new(), Vec::new());
    for (wanted, probe) in plan.wanted.iter().zip(probes) {
        match probe {
            Err(fault @ Fault::CallerRefused(_)) if plan.is_assumed => refusals.push(format!(
                "{}. If its configuration lists clusters or callers, pass that with --config",
                probe::refusal(&wanted.object, fault)
            )),
            Err(fault) => refusals.push(probe::refusal(&wanted.object, fault)),
            Ok(passed) => {
                let (endpoint, running) = (wanted.object.endpoint(), passed.settings.as_ref());
                warnings.extend(passed.rights_warning().map(|warning| {
                    format!("{endpoint} works, but {warning}: apply the output of `ravelin rbac`")
                }));
                if plan.is_assumed {
                    refusals.extend(settings::refusal(wanted, running, stored));
                }
                warnings.extend(settings::warning(wanted, running));
            }
        }
        refusals.extend(overlap::conflicts(wanted, stored));
        warnings.extend(overlap::changed_order(wanted, stored));
    }
    if plan.is_assumed {
        let switched_off = stored.iter().filter(|it| is_switched_off(store, plan, it));
        refusals.extend(switched_off.map(settings::refusal_to_delete));
    }
    let ours = stored.iter().filter(|object| object.is_registration());
    let mut routes = ours.flat_map(|object| route::all(object, store.endpoints()));
    if let Some(route) = routes.find(|route| route.cluster != plan.cluster) {
        let [old, new] = [route.cluster, &plan.cluster].map(Quoted);
        warnings.push(format!("this cluster was registered as {old}, and will now be {new}"));
    }
    if refusals.is_empty() { Ok(warnings) } else { Err(Error::Refused(refusals)) }
}

/// What is known, without a dry run, to keep `object` from having its prefilter.
fn known_obstacle(
    plan: &Plan,
    object: &WebhookConfiguration,
    probe: &probe::Outcome,
    stored: &[WebhookConfiguration],
) -> Option<Obstacle> {
    if probe.as_ref().is_ok_and(|passed| passed.settings.is_none()) {
        return Some(Obstacle::OldEndpoint);
    }
    prefilter::later_mutator(object, stored.iter().chain(plan.wanted.iter().map(|it| &it.object)))
}

/// Two names for one cluster would replace each other's hooks, and the laxer settings could win.
fn check_name(store: &Store, plan: &Plan, current: &WebhookConfiguration) -> Result<(), Error> {
    require_ours(current)?;
    match route::all(current, store.endpoints()).find(|route| plan.has_other_name(route)) {
        Some(route) => Err(Error::OtherName {
            registered: route.cluster.to_owned(),
            wanted: plan.cluster.clone(),
        }),
        None => Ok(()),
    }
}

fn require_ours(current: &WebhookConfiguration) -> Result<(), Error> {
    if current.is_ours() { Ok(()) } else { Err(Error::NotOurs(current.to_string())) }
}

fn is_switched_off(store: &Store, plan: &Plan, object: &WebhookConfiguration) -> bool {
    object.is_ours()
        && store.endpoints().iter().any(|endpoint| endpoint.name == object.endpoint())
        && !plan.wanted.iter().any(|wanted| wanted.object.is(object))
}
