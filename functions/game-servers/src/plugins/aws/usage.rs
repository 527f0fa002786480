//! Finds the ports of a load balancer that are in use.

use futures_util::future::BoxFuture;
use shared::Context;
use shared::cluster::ClusterError;
use shared::view::Metadata;

use super::keys::{ARN, MANAGED_BY, MANAGER, PORT};
use super::target_groups::{LISTENERS, TARGET_GROUPS};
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
            for Service { metadata, spec } in context.list(SERVICES, None, selector).await? {
                let arn = metadata.annotation(ARN);
                spec.ports.iter().for_each(|port| add(arn, Some(port.port), &metadata));
            }
            for Object { metadata, .. } in context.list(TARGET_GROUPS, None, selector).await? {
                add(metadata.annotation(ARN), metadata.annotation(PORT).parse().ok(), &metadata);
            }
            for Object { metadata, spec } in context.list(LISTENERS, None, selector).await? {
                let port = spec["port"].as_u64().and_then(|port| port.try_into().ok());
                add(spec["loadBalancerARN"].as_str().unwrap_or_default(), port, &metadata);
            }
            Ok(users)
        })
    }
}
