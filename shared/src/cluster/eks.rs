//! What `aws eks get-token` does, without running it: a presigned call to STS, as a bearer token.

use std::fmt::Write;
use std::time::{Duration, SystemTime};

use aws_config::Region;
use aws_config::sts::AssumeRoleProvider;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{
    SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use kube::config::ExecConfig;
use secrecy::SecretString;
use tower::BoxError;

use super::aws::sdk_config;
use crate::names::is_dns_label;

/// The arguments of an `aws eks get-token` command in a kubeconfig.
#[derive(Debug, PartialEq)]
pub(super) struct EksLogin {
    cluster: String,
    region: Option<String>,
    role: Option<String>,
}

impl EksLogin {
    /// `None` for any other command.
    pub(super) fn parse(exec: &ExecConfig) -> Option<Self> {
        let program = exec.command.as_deref()?.rsplit(['/', '\\']).next()?;
        let words: Vec<&str> = exec
            .args
            .iter()
            .flatten()
            .flat_map(|argument| {
                argument.splitn(if argument.starts_with("--") { 2 } else { 1 }, '=')
            })
            .collect();
        if !matches!(program, "aws" | "aws.exe")
            || !words.windows(2).any(|w| w == ["eks", "get-token"])
        {
            return None;
        }
        let option = |names: &[&str]| {
            words.windows(2).find(|pair| names.contains(&pair[0])).map(|pair| pair[1].to_owned())
        };
        Some(Self {
            cluster: option(&["--cluster-name", "--cluster-id"])?,
            region: option(&["--region"]),
            // `aws eks update-kubeconfig --role-arn` writes the abbreviation.
            role: option(&["--role-arn", "--role"]),
        })
    }

    /// A token for the process's own AWS identity. EKS accepts it for 15 minutes.
    pub(super) async fn token(&self) -> Result<SecretString, BoxError> {
        let sdk = sdk_config().await;
        let region = self.region.clone().or_else(|| sdk.region().map(ToString::to_string));
        let region = region.filter(|region| is_dns_label(region)).ok_or("no valid AWS region")?;
        let credentials = match &self.role {
            Some(role) => {
                let assumed = AssumeRoleProvider::builder(role)
                    .configure(sdk)
                    .region(Region::new(region.clone()))
                    .session_name("ravelin");
                assumed.build().await.provide_credentials().await?
            }
            None => {
                sdk.credentials_provider()
                    .ok_or("no AWS credentials")?
                    .provide_credentials()
                    .await?
            }
        };
        presign(&self.cluster, &region, credentials, SystemTime::now())
    }
}

fn presign(
    cluster: &str,
    region: &str,
    credentials: Credentials,
    now: SystemTime,
) -> Result<SecretString, BoxError> {
    let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
    let mut url =
        format!("https://sts.{region}.{domain}/?Action=GetCallerIdentity&Version=2011-06-15");

    let mut settings = SigningSettings::default();
    settings.signature_location = SignatureLocation::QueryParams;
    settings.expires_in = Some(Duration::from_secs(60));
    let identity = credentials.into();
    let params = SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name("sts")
        .time(now)
        .settings(settings)
        .build()?;
    let headers = [("x-k8s-aws-id", cluster)].into_iter();
    let request = SignableRequest::new("GET", &url, headers, SignableBody::Bytes(&[]))?;
    let (instructions, _) = sign(request, &params.into())?.into_parts();

    // The signature goes last, as in AWS's own tokens.
    let mut signed: Vec<_> = instructions.params().iter().collect();
    signed.sort_by_key(|(name, _)| *name == "X-Amz-Signature");
    for (name, value) in signed {
        write!(url, "&{name}={}", aws_smithy_http::query::fmt_string(value))?;
    }
    Ok(format!("k8s-aws-v1.{}", BASE64_URL_SAFE_NO_PAD.encode(url)).into())
}
