//! From `<path>[/<cluster>[.<entry>][/<token>]]` to a webhook, for callers that may have it.

use std::collections::HashMap;
use std::sync::Arc;

use super::head::RequestHead;
use crate::callers::{self, Callers};
use crate::cluster::Cluster;
use crate::config::{ClusterConfig, ConfigError, Configuration, DEFAULT_CLUSTER};
use crate::quote::Quoted;
use crate::{Endpoint, Instance, Instances, Status};

/// Who can reach the pipeline, which decides how much it asks of the `callers` settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exposure {
    /// Only this machine, or only a private gateway: no check is needed.
    Private,
    /// Unknown: an endpoint that writes needs a strong check.
    Network,
    /// Everyone: besides that, a cluster without any check is not answered.
    Internet,
}

impl Exposure {
    /// Refuses an endpoint that writes, unless forged reviews are kept from it.
    pub fn check(self, cluster: &ClusterConfig, instance: &Instance) -> Result<(), ConfigError> {
        let is_reachable = self != Self::Private && self.answers(&cluster.callers);
        if is_reachable && instance.writes() && !cluster.callers.is_strong() {
            return Err(ConfigError::new(format!(
                "{} writes to cluster {}, so its callers need bearerTokens, clientCertificates or \
                 sourceAddresses; or set callers.trustNetwork if only apiservers can reach it",
                instance.endpoint.name,
                Quoted(&cluster.name),
            )));
        }
        Ok(())
    }

    /// Whether a cluster with these settings is answered at all.
    pub fn answers(self, callers: &Callers) -> bool {
        self != Self::Internet || !callers.is_open()
    }
}

pub(super) struct Routes {
    endpoints: Vec<Endpoint>,
    clusters: HashMap<Arc<str>, Served>,
}

struct Served {
    callers: Callers,
    instances: Vec<Arc<Instance>>,
    cluster: Arc<dyn Cluster>,
}

#[derive(Clone)]
pub(super) struct Route {
    pub(super) cluster_name: Arc<str>,
    pub(super) cluster: Arc<dyn Cluster>,
    pub(super) instance: Arc<Instance>,
    pub(super) entry: Option<String>,
}

impl Routes {
    pub(super) fn new(
        configuration: &Configuration,
        endpoints: &[Endpoint],
        exposure: Exposure,
        mut connect: impl FnMut(&ClusterConfig, &[Arc<Instance>]) -> Arc<dyn Cluster>,
    ) -> Result<Self, ConfigError> {
        let mut all = Instances::new(endpoints);
        let mut is_any_on = !all.of(configuration.top_level())?.is_empty();
        let mut clusters = HashMap::new();
        for config in configuration.clusters() {
            let instances = all.of(config)?;
            instances.iter().try_for_each(|instance| exposure.check(config, instance))?;
            is_any_on |= !instances.is_empty();
            if !instances.is_empty() && exposure.answers(&config.callers) {
                let (callers, cluster) = (config.callers.clone(), connect(config, &instances));
                clusters
                    .insert(config.name.as_str().into(), Served { callers, instances, cluster });
            }
        }
        if !is_any_on {
            let mut sections: Vec<_> =
                endpoints.iter().map(|endpoint| endpoint.section.name).collect();
            sections.dedup();
            let sections = sections.join(" or ");
            return Err(ConfigError::new(format!("the configuration does not turn on {sections}")));
        }
        Ok(Self { endpoints: endpoints.to_vec(), clusters })
    }

    /// An unknown cluster and a wrong credential get the same answer, so a stranger learns nothing.
    pub(super) fn admit(&self, head: &RequestHead) -> Result<Route, Status> {
        let not_found = || Status::new(404, "no endpoint is served at this path");
        let forbidden = || Status::new(403, callers::REFUSAL);

        let mut matches = self.endpoints.iter().filter_map(|e| Some((e, split(e, head.path)?)));
        let (endpoint, (name, path_token)) = matches.next().ok_or_else(not_found)?;
        let (name, entry) = name.split_once('.').map_or((name, None), |(n, e)| (n, Some(e)));
        let (cluster_name, served) = self.clusters.get_key_value(name).ok_or_else(forbidden)?;
        if !served.callers.admit(path_token, bearer_token(head), &head.peer) {
            return Err(forbidden());
        }
        let instance = served.instances.iter().find(|i| i.endpoint.name == endpoint.name);
        let instance = instance.ok_or_else(not_found)?;
        if entry.is_some_and(|entry| !instance.description.answers_as(entry)) {
            return Err(forbidden());
        }
        Ok(Route {
            cluster_name: Arc::clone(cluster_name),
            cluster: Arc::clone(&served.cluster),
            instance: Arc::clone(instance),
            entry: entry.map(str::to_owned),
        })
    }
}

/// The cluster and the token, if `path` is one of the endpoint's.
fn split<'a>(endpoint: &Endpoint, path: &'a str) -> Option<(&'a str, Option<&'a str>)> {
    let path = path.strip_suffix('/').unwrap_or(path);
    if path == endpoint.path || (path.is_empty() && endpoint.serves_root) {
        return Some((DEFAULT_CLUSTER, None));
    }
    let rest = path.strip_prefix(endpoint.path)?.strip_prefix('/')?;
    match rest.split_once('/') {
        None => Some((rest, None)),
        Some((cluster, token)) => (!token.contains('/')).then_some((cluster, Some(token))),
    }
}

fn bearer_token<'a>(head: &RequestHead<'a>) -> Option<&'a str> {
    let value = head.headers.get(http::header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = value.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
