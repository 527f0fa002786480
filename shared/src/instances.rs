//! Configures endpoints for many clusters, and reads the settings that they share only once.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use crate::config::{ClusterConfig, ConfigError};
use crate::{Endpoint, Instance};

/// Makes the instances of some endpoints, for the clusters of one configuration.
///
/// Every cluster gets instances of its own. An endpoint without [`Webhook::for_cluster`] reads its
/// section for each, since it may depend on the cluster's name or keep what it learns there.
///
/// [`Webhook::for_cluster`]: crate::Webhook::for_cluster
pub struct Instances<'a> {
    endpoints: &'a [Endpoint],
    /// What was configured last, by endpoint and by the cluster's overrides. `None` is off.
    configured: HashMap<(&'static str, Option<&'a Value>), Option<Arc<Instance>>>,
}

impl<'a> Instances<'a> {
    /// Nothing is read yet.
    pub fn new(endpoints: &'a [Endpoint]) -> Self {
        Self { endpoints, configured: HashMap::new() }
    }

    /// The endpoints that are on for `cluster`, or the first problem of its settings.
    pub fn of(&mut self, cluster: &'a ClusterConfig) -> Result<Vec<Arc<Instance>>, ConfigError> {
        let endpoints = self.endpoints.iter();
        endpoints.filter_map(|endpoint| self.one(endpoint, cluster).transpose()).collect()
    }

    fn one(
        &mut self,
        endpoint: &Endpoint,
        cluster: &'a ClusterConfig,
    ) -> Result<Option<Arc<Instance>>, ConfigError> {
        let key = (endpoint.name, cluster.overrides(endpoint.section.name));
        match self.configured.get(&key) {
            Some(Some(other)) if let Some(instance) = other.for_cluster(cluster) => {
                return Ok(Some(instance.into()));
            }
            Some(None) if endpoint.is_off_by_settings_alone => return Ok(None),
            _ => {}
        }
        let instance = endpoint.configure(cluster)?.map(Arc::new);
        self.configured.insert(key, instance.clone());
        Ok(instance)
    }
}
