//! What the two endpoints declare about themselves.

use shared::description::AwsPermission;

/// The dispatcher's own paths, which no hook's URL may lead to.
pub(crate) const VALIDATE_PATH: &str = "/dispatch/validate";
pub(crate) const MUTATE_PATH: &str = "/dispatch/mutate";

pub(crate) const SECTION: &str = "dispatch";
pub(crate) const SCHEMA: &str = include_str!("../schema.json");

/// For the secrets that `bearerTokenSecret` names.
pub(crate) const READ_TOKENS: AwsPermission = AwsPermission::new(
    "DispatchTokens",
    &["secretsmanager:GetSecretValue"],
    "arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/dispatch/*",
);
