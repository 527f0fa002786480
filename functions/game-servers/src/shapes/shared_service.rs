//! One LoadBalancer Service for each balancer, named by its id. Pods join it by a label, and all
//! have the same ports.

use serde_json::json;
use shared::cluster::{Resource, found};
use shared::description::Description;
use shared::quote::Quoted;
use shared::view::{Metadata, StringMap};

use crate::conf::{Conf, Target};
use crate::network::service::{CONFIG_HASH, Ingress, SERVICES, Service, port_to};
use crate::network::status::{self, Address, State, StatusEdit};
use crate::network::{
    Admission, Edits, Exposure, Manifest, Plugin, PluginError, PluginFuture, Serves,
};

/// The pods that an SLB takes.
const MAX_PODS: usize = 200;

/// One network type of this shape.
pub(crate) struct SharedService {
    pub(crate) name: &'static str,
    /// The pod label that names a load balancer, and that its Service selects.
    pub(crate) pod_label: &'static str,
    pub(crate) labels: &'static [(&'static str, &'static str)],
    /// The annotations of the Service that has this id.
    pub(crate) annotations: fn(&str) -> StringMap,
    pub(crate) class: Option<&'static str>,
    pub(crate) outside: fn(&Ingress) -> Address,
    pub(crate) read: for<'a> fn(&'a Conf) -> Result<Network<'a>, PluginError>,
}

/// What a plugin makes of a pod's parameters.
pub(crate) struct Network<'a> {
    pub(crate) balancers: Balancers<'a>,
    pub(crate) targets: Vec<Target>,
    /// `None` if a Service is never updated.
    pub(crate) hash: Option<String>,
    /// Another pod label, which is removed and restored with the first.
    pub(crate) second_label: Option<(&'a str, &'a str)>,
    /// Other Services that must keep traffic flowing during an update in place.
    pub(crate) other_services: Vec<&'a str>,
}

pub(crate) enum Balancers<'a> {
    One(&'a str),
    /// Each takes [`MAX_PODS`].
    AnyOf(Vec<&'a str>),
}

impl Plugin for SharedService {
    fn name(&self) -> &'static str {
        self.name
    }

    fn describe(&self, description: Description) -> Description {
        description.needs(&["get", "create", "patch"], SERVICES).needs(&["list"], Resource::PODS)
    }

    fn create<'a>(&'a self, admission: &'a Admission) -> PluginFuture<'a> {
        Box::pin(async {
            let network = (self.read)(&admission.conf)?;
            let id = self.choose(admission, &network.balancers).await?;
            Ok(Edits { labels: vec![(self.pod_label.into(), Some(id.into()))], ..Edits::default() })
        })
    }

    fn update<'a>(&'a self, admission: &'a Admission) -> PluginFuture<'a> {
        Box::pin(self.reconcile(admission))
    }
}

impl SharedService {
    async fn reconcile(&self, admission: &Admission<'_>) -> Result<Edits, PluginError> {
        let pod = admission.pod;
        if !status::is_present(pod) {
            return Ok(Edits::reset());
        }
        let network = (self.read)(&admission.conf)?;
        let id = self.choose(admission, &network.balancers).await?;
        let mut edits = Edits::default();
        let wanted = (!pod.is_network_disabled()).then_some(id);
        if pod.metadata.labels.get(self.pod_label).map(String::as_str) != wanted {
            let labels = [(self.pod_label, id)].into_iter().chain(network.second_label);
            edits
                .labels
                .extend(labels.map(|(key, value)| (key.into(), wanted.map(|_| value.into()))));
            edits.status = Some(StatusEdit::Mark(State::NotReady));
        }

        let service = match self.write_service(admission, &network, id).await {
            Ok(service) => service,
            // The labels are the pod's own, so they need not wait for the Service.
            Err(PluginError::AwaitingDeletion) => {
                return Ok(Edits { labels: edits.labels, ..Edits::mark(State::NotReady) });
            }
            Err(error) => return Err(error),
        };
        let Some(ingress) = service.ingress().first() else { return Ok(edits) };
        let mut ready = Some(StatusEdit::Ready(service.addresses(pod, &(self.outside)(ingress))));
        let mut services = vec![service];
        let others = if admission.allows_not_ready() { &network.other_services[..] } else { &[] };
        for &name in others {
            let Some(other) = admission.get_named(SERVICES, name).await? else {
                let name = Quoted(name);
                edits.warning = Some(format!("the network waits for the managed Service {name}"));
                ready = None;
                break;
            };
            services.push(other);
        }
        let in_place_update = admission.allow_not_ready(&services, Serves::WholeSet).await?;
        Ok(Edits { in_place_update, status: ready.or(edits.status.take()), ..edits })
    }

    async fn write_service(
        &self,
        admission: &Admission<'_>,
        network: &Network<'_>,
        id: &str,
    ) -> Result<Service, PluginError> {
        let stored = match admission.get_named::<Service>(SERVICES, id).await? {
            Some(service) if service.metadata.is_terminating() => {
                return Err(PluginError::AwaitingDeletion);
            }
            Some(service) if !self.is_outdated(admission, network, &service).await? => {
                return Ok(service);
            }
            stored => stored,
        };
        // The id may come from the review's label, which nothing has confirmed yet.
        if matches!(&network.balancers, Balancers::AnyOf(ids) if !ids.contains(&id))
            && admission.confirm().await?.metadata.label(self.pod_label) != id
        {
            return Err(PluginError::Unconfirmed);
        }
        let exposure = Exposure { class: self.class, ..Exposure::default() };
        let mut spec = exposure.spec(false, stored.as_ref());
        spec["selector"] = json!({self.pod_label: id});
        spec["ports"] = network.targets.iter().map(|it| port_to(it, it.port)).collect();
        let mut annotations = (self.annotations)(id);
        annotations.extend(network.hash.clone().map(|hash| (CONFIG_HASH.to_owned(), hash)));
        let labels = self.labels.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        let manifest = Manifest { name: id.to_owned(), labels, annotations, spec, is_fixed: true };
        admission.create_or_patch(SERVICES, stored.as_ref().map(AsRef::as_ref), manifest).await
    }

    /// Only the set's present parameters count, or old and new pods would undo each other's writes.
    async fn is_outdated(
        &self,
        admission: &Admission<'_>,
        network: &Network<'_>,
        Service { metadata, spec, .. }: &Service,
    ) -> Result<bool, PluginError> {
        if network.hash.as_ref().is_none_or(|hash| hash == metadata.annotation(CONFIG_HASH)) {
            return Ok(false);
        }
        if spec.selector.get(self.pod_label) != Some(&metadata.name) {
            return Err(admission.name_is_taken("Service", &metadata.name, "no game server's"));
        }
        let of_set = found(admission.set().await)?.and_then(|set| set.spec.network.as_ref());
        let of_set = of_set.and_then(|it| (self.read)(&it.network_conf).ok());
        Ok(of_set.is_some_and(|it| it.hash == network.hash))
    }

    /// The pod's load balancer. Ordinals spread a burst of new pods, with no ledger.
    async fn choose<'a>(
        &self,
        admission: &'a Admission<'_>,
        balancers: &Balancers<'a>,
    ) -> Result<&'a str, PluginError> {
        let pod = admission.pod;
        let ids = match (balancers, pod.metadata.label(self.pod_label)) {
            (Balancers::One(id), _) => return Ok(id),
            (Balancers::AnyOf(ids), "") => ids,
            (Balancers::AnyOf(_), own) => return Ok(own),
        };
        let usual = ids.get(pod.ordinal().checked_rem(ids.len() as u64).unwrap_or(0) as usize);
        let candidates: Vec<_> = usual.into_iter().chain(ids).copied().collect();
        if let Some(id) = self.find_by_address(admission, &candidates).await? {
            return Ok(id);
        }
        if let Some(&id) = usual
            && self.count_pods(admission, id).await? < MAX_PODS
        {
            return Ok(id);
        }
        let (mut fewest, mut least_used) = (MAX_PODS, None);
        for &id in ids.iter().filter(|&id| Some(id) != usual) {
            let count = self.count_pods(admission, id).await?;
            if count < fewest {
                (fewest, least_used) = (count, Some(id));
            }
        }
        least_used.ok_or_else(|| {
            PluginError::parameter(
                "the number of backends supported by slb reaches the upper limit",
            )
        })
    }

    /// A disabled pod has no label, but its status still has its balancer's address.
    async fn find_by_address<'a>(
        &self,
        admission: &Admission<'_>,
        ids: &[&'a str],
    ) -> Result<Option<&'a str>, PluginError> {
        let addresses = status::read(admission.pod).ok().flatten().unwrap_or_default();
        let Some(own) = addresses.external.first().map(|it| it.with(Vec::new())) else {
            return Ok(None);
        };
        for &id in ids {
            let service = admission.get_named::<Service>(SERVICES, id).await?.unwrap_or_default();
            if service.ingress().first().map(self.outside).as_ref() == Some(&own) {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    async fn count_pods(&self, admission: &Admission<'_>, id: &str) -> Result<usize, PluginError> {
        let (selector, mut count) = (format!("{}={id}", self.pod_label), 0);
        let add = |pod: Listed| count += usize::from(!pod.metadata.is_terminating());
        admission.context.for_each(Resource::PODS, None, Some(&selector), add).await?;
        Ok(count)
    }
}

shared::view! {
    struct Listed {
        metadata: Metadata,
    }
}
