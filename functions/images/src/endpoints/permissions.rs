//! What the functions' roles need. None of it writes, and none imports into a pull-through cache.

use shared::description::AwsPermission;

const REPOSITORIES: &str = "arn:${AWS::Partition}:ecr:*:*:repository/*";

pub(super) const SECRETS: AwsPermission = AwsPermission::new(
    "RegistryCredentials",
    &["secretsmanager:GetSecretValue"],
    "arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/registry/*",
);

/// For signing in to ECR. The action takes no resource.
pub(super) const ECR_TOKEN: AwsPermission =
    AwsPermission::new("EcrToken", &["ecr:GetAuthorizationToken"], "*");

/// For reading manifests. A repository of another account must allow that too.
pub(super) const ECR_MANIFESTS: AwsPermission =
    AwsPermission::new("EcrManifests", &["ecr:BatchGetImage"], REPOSITORIES);

/// For `ecr.roleArn`. The role must trust the function too.
pub(super) const ECR_ROLES: AwsPermission = AwsPermission::new(
    "EcrRoles",
    &["sts:AssumeRole"],
    "arn:${AWS::Partition}:iam::*:role/ravelin-images*",
);

pub(super) const ECR_SIGNATURES_AND_FINDINGS: AwsPermission = AwsPermission::new(
    "EcrSignaturesAndFindings",
    &["ecr:GetDownloadUrlForLayer", "ecr:DescribeImageScanFindings"],
    REPOSITORIES,
);

/// ECR reads enhanced findings in the caller's name. The actions take no resource.
pub(super) const INSPECTOR_FINDINGS: AwsPermission = AwsPermission::new(
    "InspectorFindings",
    &["inspector2:ListFindings", "inspector2:ListCoverage"],
    "*",
);
