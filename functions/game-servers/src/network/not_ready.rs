//! Keeps traffic flowing while containers that may be unready are updated in place.

use serde_json::json;
use shared::cluster::Resource;

use super::admission::Admission;
use super::edits::InPlaceUpdate;
use super::error::PluginError;
use super::service::{SERVICES, Service};
use crate::objects::{Pod, SET_LABEL, Set, index_by_name};

const ALLOW_NOT_READY: &str = "AllowNotReadyContainers";

/// Whose traffic a Service carries.
#[derive(Clone, Copy)]
pub(crate) enum Serves {
    OnePod,
    WholeSet,
}

impl Admission<'_> {
    pub(crate) fn allows_not_ready(&self) -> bool {
        self.conf.last(ALLOW_NOT_READY).is_some()
    }

    /// Has the Services publish unready pods for the time of an update. Returns `None` to leave the
    /// update as blocked or allowed as it is.
    pub(crate) async fn allow_not_ready(
        &self,
        services: &[Service],
        serves: Serves,
    ) -> Result<Option<InPlaceUpdate>, PluginError> {
        if !self.allows_not_ready() {
            return Ok(None);
        }
        let set = self.set().await?;
        let is_preparing = self.pod.lifecycle_state() == "PreparingUpdate";
        let is_behind = |it: &Service| it.spec.publish_not_ready_addresses != is_preparing;
        let must_switch = services.iter().any(is_behind)
            && match (is_preparing, serves) {
                (true, _) => is_updating(self.pod, set) && is_updating(self.confirm().await?, set),
                (false, Serves::OnePod) => self.pod.is_ready() && self.confirm().await?.is_ready(),
                (false, Serves::WholeSet) => self.has_settled(set).await?,
            };
        if must_switch {
            let patch = json!({"spec": {"publishNotReadyAddresses": is_preparing}});
            for service in services {
                if is_behind(service) {
                    self.patch(SERVICES, &service.metadata, patch.clone()).await?;
                }
            }
        }
        Ok(match is_preparing {
            // The next call releases the update, which gives the change time to spread.
            true if must_switch => None,
            true => Some(InPlaceUpdate::Allowed),
            false => Some(InPlaceUpdate::Blocked),
        })
    }

    /// Whether all of the set's pods are updated and ready.
    async fn has_settled(&self, set: &Set) -> Result<bool, PluginError> {
        if set.status.updated_replicas != set.status.replicas {
            return Ok(false);
        }
        let (selector, mut are_ready) = (format!("{SET_LABEL}={}", set.metadata.name), true);
        let check = |pod: Pod| are_ready &= pod.is_ready();
        self.context.for_each(Resource::PODS, self.namespace(), Some(&selector), check).await?;
        Ok(are_ready)
    }
}

/// Whether a container that may be unready runs another image than the set asks for.
fn is_updating(pod: &Pod, set: &Set) -> bool {
    let running = &pod.status.container_statuses;
    let wanted = &set.spec.game_server_template.spec.containers;
    let (in_running, in_wanted) = (index_by_name(running), index_by_name(wanted));
    let mut names = set.spec.network.iter().flat_map(|it| it.network_conf.items(ALLOW_NOT_READY));
    names.any(|name| {
        let indices = in_running.get(name).zip(in_wanted.get(name));
        indices.is_some_and(|(&now, &next)| running[now].image != wanted[next].image)
    })
}
