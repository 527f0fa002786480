//! The IAM policies that give endpoints the AWS permissions that they declare.

use anyhow::ensure;
use serde::Serialize;
use shared::Endpoint;
use shared::quote::Quoted;

/// One permission, and the endpoints that declare it.
#[derive(Serialize)]
pub struct Policy {
    name: &'static str,
    actions: &'static [&'static str],
    resource: &'static str,
    /// Their names in the template.
    holders: Vec<String>,
}

impl Policy {
    pub fn all(endpoints: &[Endpoint]) -> anyhow::Result<Vec<Self>> {
        let mut policies = Vec::<Self>::new();
        for endpoint in endpoints {
            for permission in endpoint.aws_permissions {
                let (name, actions, resource) =
                    (permission.name, permission.actions, permission.resource);
                ensure!(
                    !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric()),
                    "{} has an AWS permission named {}: use letters and digits only",
                    endpoint.name,
                    Quoted(name)
                );
                let holder = endpoint.template_name();
                match policies.iter_mut().find(|policy| policy.name == name) {
                    Some(policy) => {
                        ensure!(
                            (policy.actions, policy.resource) == (actions, resource),
                            "{} has an AWS permission named {name}, and so has a different one",
                            endpoint.name
                        );
                        policy.holders.push(holder);
                    }
                    None => policies.push(Self { name, actions, resource, holders: vec![holder] }),
                }
            }
        }
        Ok(policies)
    }
}
