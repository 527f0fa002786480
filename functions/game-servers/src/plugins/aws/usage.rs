//! Finds the ports of a load balancer that are in use.

use futures_util::future::BoxFuture;
use shared::Context;
use shared::cluster::ClusterError;
use shared::view::Metadata;

use super::keys::{ARN, MANAGED_BY, MANAGER, PORT};
use super::target_groups::{LISTENERS, TARGET_GROUPS};
use crate::network::explain_missing_crd;
use crate::network::service::{POD_NAME, SERVICES, Service};
use crate::objects::Object;
use crate::ports::{Usage, Users};

pub(super) struct LoadBalancer<'a> {
    pub(super) arn: &'a str,
}

impl Usage for LoadBalancer<'_> {
    /// The kinds are listed in the order in which they are made, so that no port is missed.
    fn users<'a>(&'a self, context: Context<'a>) -> BoxFuture<'a, Result<Users, ClusterError>> {
        Box::pin(async move {
            let selector = format!("{MANAGED_BY}={MANAGER}");
            let selector = Some(selector.as_str());
            let mut users = Users::default();
            let mut add = |arn: &str, port: Option<u16>, object: &Metadata| {
                if let Some(port) = port.filter(|_| arn == self.arn) {
                    users.add(port, format!("{}/{}", object.namespace, object.label(POD_NAME)));
                }
            };
            let of_service = |Service { metadata, spec, .. }| {
                let arn = metadata.annotation(ARN);
                spec.ports.iter().for_each(|port| add(arn, Some(port.port), &metadata));
            };
            context.for_each(SERVICES, None, selector, of_service).await?;
            let of_group = |Object { metadata, .. }| {
                add(metadata.annotation(ARN), metadata.annotation(PORT).parse().ok(), &metadata);
            };
            let listed = context.for_each(TARGET_GROUPS, None, selector, of_group).await;
            listed.map_err(explain_missing_crd(TARGET_GROUPS))?;
            let of_listener = |Object { metadata, spec, .. }| {
                let port = spec["port"].as_u64().and_then(|port| port.try_into().ok());
                add(spec["loadBalancerARN"].as_str().unwrap_or_default(), port, &metadata);
            };
            let listed = context.for_each(LISTENERS, None, selector, of_listener).await;
            listed.map_err(explain_missing_crd(LISTENERS))?;
            Ok(users)
        })
    }
}
