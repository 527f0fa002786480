//! `AlibabaCloud-AutoNLBs-V2`: a set's own EIPs and NLBs, and a Service for each pod and line.
//!
//! Upstream makes all of them ahead, in the background. A webhook has only its reviews: each makes
//! the pod's own objects, and then a few others.

mod manifests;
mod owners;
mod stored;
mod zones;

use std::collections::HashSet;
use std::ops::Range;

use shared::cluster::found;
use shared::description::Description;

use super::auto_parameters::{Parameters, balancer_name, retains_balancers};
use crate::network::service::{SERVICES, Service};
use crate::network::status::{self, Address, Addresses, State, StatusEdit};
use crate::network::{Admission, Edits, Plugin, PluginError, PluginFuture, Serves};
use crate::objects::{SET_KIND, controller_uid};
use crate::shapes::by_ordinal::{Ahead, MAX_WRITES_AHEAD, warning};
use manifests::Manifests;
use stored::{EIPS, NLBS, StoredObjects};
use zones::Zones;

const SET_DELETING: &str = "game.kruise.io/gss-deleting";
/// What upstream has in place of the owners. Nothing else would remove it.
const UPSTREAM_FINALIZER: &str = "game.kruise.io/delete-nlb-on-gss-deleted";

pub(super) struct AutoNlbsV2;

impl Plugin for AutoNlbsV2 {
    fn name(&self) -> &'static str {
        "AlibabaCloud-AutoNLBs-V2"
    }

    fn describe(&self, description: Description) -> Description {
        let verbs = &["list", "create", "patch"];
        description.needs(verbs, SERVICES).needs(verbs, NLBS).needs(verbs, EIPS)
    }

    fn create<'a>(&'a self, admission: &'a Admission) -> PluginFuture<'a> {
        Box::pin(async {
            Zones::parse(Parameters::parse(&admission.conf)?.zone_maps)?;
            Ok(Edits::default())
        })
    }

    fn update<'a>(&'a self, admission: &'a Admission) -> PluginFuture<'a> {
        Box::pin(reconcile(admission))
    }
}

async fn reconcile(admission: &Admission<'_>) -> Result<Edits, PluginError> {
    let (pod, set) = (admission.pod, found(admission.set().await)?);
    let finalizer = pod.metadata.finalizers.iter().any(|it| it == UPSTREAM_FINALIZER);
    let finalizer = finalizer.then_some(UPSTREAM_FINALIZER);
    let mut edits = Edits::default();
    let is_set_ending = set.is_none_or(|set| set.metadata.is_terminating());
    edits.labels.extend(is_set_ending.then(|| (SET_DELETING.into(), Some("true".into()))));
    let is_ending = is_set_ending || pod.metadata.is_terminating();
    let Some(set) = set.filter(|_| !is_ending || finalizer.is_some()) else {
        let warning = "the pod's set is gone, so its NLBs and EIPs stay until you delete them";
        let warning = finalizer.map(|_| warning.to_owned());
        return Ok(Edits { removed_finalizer: finalizer, warning, ..edits });
    };
    // The set decides, or pods with old and new parameters would undo each other's writes.
    let conf = set.spec.network.as_ref().map_or(&admission.conf, |it| &it.network_conf);
    let (set, is_retained) = (&set.metadata, retains_balancers(conf));

    let stored = if is_ending {
        StoredObjects::list(admission, &set.name, [].into()).await?
    } else {
        let parameters = &Parameters::parse(&admission.conf)?;
        let zones = &Zones::parse(parameters.zone_maps)?;
        let manifests = Manifests { set, parameters, zones, is_retained };
        let own = parameters.lines.iter().map(|line| manifests.service_name(line, pod.ordinal()));
        let stored = StoredObjects::list(admission, &set.name, own.collect()).await?;
        let mut step = Step { admission, manifests, stored };
        step.create_own().await?;
        edits = if status::is_present(pod) { step.report().await? } else { Edits::reset() };
        if finalizer.is_none() {
            edits.warning = step.create_ahead().await;
        }
        step.stored
    };
    match owners::update(admission, set, &stored, is_retained).await {
        Ok(()) => edits.removed_finalizer = finalizer,
        // Returning a conflict runs the step again: this may be the only update that the pod gets.
        Err(error) if error.is_conflict() && finalizer.is_some() => return Err(error),
        Err(error) => {
            edits.warning = warning("set the owners of NLBs and EIPs", error).or(edits.warning)
        }
    }
    Ok(edits)
}

struct Step<'a> {
    admission: &'a Admission<'a>,
    manifests: Manifests<'a>,
    stored: StoredObjects,
}

impl Step<'_> {
    async fn create_own(&mut self) -> Result<(), PluginError> {
        let Self { admission, manifests, stored } = self;
        let (ordinal, is_disabled) = (admission.pod.ordinal(), admission.pod.is_network_disabled());
        let balancer = manifests.parameters.layout.balancer_of(ordinal);
        for line in &manifests.parameters.lines {
            let mut created = Vec::new();
            for (resource, object) in manifests.missing(stored, line, balancer) {
                match admission.create(resource, &object).await {
                    Ok(object) => created.push((resource, object)),
                    // Another pod of this balancer was quicker.
                    Err(error) if error.is_conflict() => {}
                    Err(error) => return Err(error),
                }
            }
            created.into_iter().for_each(|(resource, object)| stored.add(resource, object));
            if let Some(manifest) = manifests.service(stored, line, ordinal, is_disabled) {
                let service: Service = admission.create_or_patch(SERVICES, None, manifest?).await?;
                stored.add_service(&service);
                stored.own_services.insert(service.metadata.name.clone(), service);
            }
        }
        Ok(())
    }

    /// Disables or enables the pod's Services, and says how far its network is.
    async fn report(&mut self) -> Result<Edits, PluginError> {
        let Self { admission, manifests, stored } = self;
        let (pod, parameters) = (admission.pod, manifests.parameters);
        let (mut services, mut addresses, mut is_ready) = (Vec::new(), Addresses::default(), true);
        let mut seen = HashSet::new();
        for line in &parameters.lines {
            let name = manifests.service_name(line, pod.ordinal());
            if !seen.insert(name.clone()) {
                continue;
            }
            let will_stay = |Service { metadata, .. }: &Service| {
                let owner = controller_uid(metadata, SET_KIND);
                !metadata.is_terminating() && owner.is_none_or(|uid| uid == manifests.set.uid)
            };
            let Some(service) = stored.own_services.remove(&name).filter(will_stay) else {
                is_ready = false;
                continue;
            };
            let service = parameters.exposure.switch(admission, service).await?;
            match service.ingress().first() {
                Some(ingress) => {
                    let outside = Address::ip(&ingress.ip).at(&ingress.end_point(line));
                    addresses = addresses.append(service.addresses(pod, &outside));
                }
                None => is_ready = false,
            }
            services.push(service);
        }
        if !is_ready {
            return Ok(Edits::mark(State::NotReady));
        }
        let in_place_update = admission.allow_not_ready(&services, Serves::OnePod).await?;
        Ok(Edits { in_place_update, ..StatusEdit::Ready(addresses).into() })
    }

    /// Creates some objects of other pods, those that the cloud takes longest over first. Returns a
    /// warning.
    async fn create_ahead(&mut self) -> Option<String> {
        let Self { admission, manifests, stored } = self;
        let mut ahead = Ahead::new(admission);
        if !ahead.may_go_on() {
            return None;
        }
        let (ordinal, parameters) = (admission.pod.ordinal(), manifests.parameters);
        let balancers = || {
            let lines = |balancer| parameters.lines.iter().map(move |&line| (line, balancer));
            parameters.balancers_for(ordinal).flat_map(lines)
        };
        let missing = balancers().flat_map(|(line, it)| manifests.missing(stored, line, it));
        let objects: Vec<_> = missing.take(MAX_WRITES_AHEAD).collect();
        // With fewer than that missing, there are few balancers to go through again.
        let writes_left = MAX_WRITES_AHEAD - objects.len();
        let usable = balancers().filter(|&(line, it)| {
            stored.balancer_id(&balancer_name(&manifests.set.name, line, it)).is_some()
        });
        let services = usable.flat_map(|(line, balancer)| {
            // Each pod starts at a place of its own, so that simultaneous reviews seldom collide.
            let Range { start, end } = parameters.layout.ordinals_on(balancer);
            let offset = ordinal.wrapping_mul(MAX_WRITES_AHEAD as u64).checked_rem(end - start);
            let first = start + offset.unwrap_or(0);
            (first..end).chain(start..first).map(move |ordinal| (line, ordinal))
        });
        let services =
            services.filter_map(|(line, it)| manifests.service(stored, line, it, false)?.ok());
        let services: Vec<_> = services.take(writes_left).collect();

        for (resource, object) in objects {
            if ahead.may_go_on()
                && let Some(object) = ahead.record(admission.create(resource, &object).await)
            {
                stored.add(resource, object);
            }
        }
        for manifest in services {
            if ahead.may_go_on()
                && let Some(service) =
                    ahead.record(admission.create_or_patch(SERVICES, None, manifest).await)
            {
                stored.add_service(&service);
            }
        }
        ahead.warning
    }
}
