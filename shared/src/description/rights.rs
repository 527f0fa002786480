//! What an endpoint may do, in a cluster and in AWS.

use crate::cluster::Resource;

/// A permission that an endpoint needs in a cluster.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Right {
    /// RBAC verbs.
    pub verbs: &'static [&'static str],
    /// What they apply to.
    pub resource: Resource,
    /// Where, or `None` for everywhere.
    pub namespace: Option<String>,
    /// The one object that they apply to, or `None` for all.
    pub name: Option<String>,
    /// Whether a probe passes without it, with a warning.
    pub(crate) is_optional: bool,
}

impl Right {
    pub(super) fn new(
        verbs: &'static [&'static str],
        resource: Resource,
        namespace: Option<&str>,
    ) -> Self {
        let namespace = namespace.map(str::to_owned);
        Self { verbs, resource, namespace, name: None, is_optional: false }
    }
}

/// A statement that allows something in the IAM policy of an endpoint's function.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct AwsPermission {
    /// Letters and digits that name its policy in the stack. Endpoints that share it share the policy.
    pub name: &'static str,
    /// IAM actions, such as `secretsmanager:GetSecretValue`.
    pub actions: &'static [&'static str],
    /// An ARN or `*`, as `Fn::Sub` takes it: it may hold the likes of `${AWS::StackName}`.
    pub resource: &'static str,
}

impl AwsPermission {
    /// Allows `actions` on `resource`.
    pub const fn new(
        name: &'static str,
        actions: &'static [&'static str],
        resource: &'static str,
    ) -> Self {
        Self { name, actions, resource }
    }
}
