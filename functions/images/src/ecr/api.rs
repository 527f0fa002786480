//! The two calls to ECR's API.

use std::error::Error;

use aws_config::Region;
use aws_config::sts::AssumeRoleProvider;
use aws_sdk_ecr::Client;
use aws_sdk_ecr::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_ecr::types::ImageIdentifier;
use shared::causes::with_causes;
use shared::cluster::sdk_config;
use tokio::sync::{OnceCell, Semaphore};

use super::host::EcrHost;
use super::scan::Scan;
use crate::error::LookupError;
use crate::reference::Digest;

const PAGE_SIZE: i32 = 1000;
/// A full page of enhanced findings takes megabytes, and ECR publishes no quota for the call.
const SCANS_AT_ONCE: usize = 4;

/// The API of one registry.
pub(crate) struct Ecr {
    host: EcrHost,
    /// Assumed for every call. Enhanced findings cannot be read from another account without one.
    role: Option<String>,
    client: OnceCell<Client>,
    scans: Semaphore,
}

impl Ecr {
    pub(crate) fn new(host: EcrHost, role: Option<String>) -> Self {
        Self { host, role, client: OnceCell::new(), scans: Semaphore::new(SCANS_AT_ONCE) }
    }

    /// What follows `Basic` in a request to the registry.
    pub(crate) async fn token(&self) -> Result<String, LookupError> {
        let answer = Box::pin(self.client().await.get_authorization_token().send()).await;
        let answer = answer.map_err(|error| failed("GetAuthorizationToken", &error))?;
        let mut tokens = answer.authorization_data.into_iter().flatten();
        tokens.find_map(|it| it.authorization_token).ok_or(LookupError::Malformed("a token"))
    }

    /// The scan of one image, which must not be an index.
    pub(crate) async fn scan(&self, path: &str, digest: &Digest) -> Result<Scan, LookupError> {
        let _permit = self.scans.acquire().await;
        let call = self
            .client()
            .await
            .describe_image_scan_findings()
            .registry_id(&self.host.account)
            .repository_name(path)
            .image_id(ImageIdentifier::builder().image_digest(digest.as_str()).build())
            .max_results(PAGE_SIZE);
        let fetch = |token| {
            let page = Box::pin(call.clone().set_next_token(token).send());
            async {
                match page.await {
                    Ok(page) => Ok(Some(page)),
                    Err(error) => match error.code() {
                        Some("ScanNotFoundException" | "ImageNotFoundException") => Ok(None),
                        _ => Err(failed("DescribeImageScanFindings", &error)),
                    },
                }
            }
        };
        Scan::read(fetch).await
    }

    async fn client(&self) -> &Client {
        self.client.get_or_init(|| Box::pin(self.new_client())).await
    }

    async fn new_client(&self) -> Client {
        let (sdk, region) = (sdk_config().await, Region::new(self.host.region.clone()));
        let mut config = aws_sdk_ecr::config::Builder::from(sdk).region(region.clone());
        if let Some(role) = &self.role {
            let assumed = AssumeRoleProvider::builder(role).configure(sdk).region(region);
            config = config.credentials_provider(assumed.session_name("ravelin").build().await);
        }
        Client::from_conf(config.build())
    }
}

/// AWS's message names roles and accounts, so it goes to the log, and users get its code.
fn failed<E>(operation: &'static str, error: &SdkError<E>) -> LookupError
where
    E: Error + ProvideErrorMetadata + 'static,
{
    let (cause, detail) = match error.code() {
        Some(code) => (code, error.message().unwrap_or_default().to_owned()),
        // The cause of a reply that does not parse can quote that reply.
        None if error.raw_response().is_some() => ("its reply is not understood", String::new()),
        None => {
            ("no credentials or no connection, and Ravelin's log says which", with_causes(error))
        }
    };
    tracing::warn!(operation, cause, detail, "a call to ECR failed");
    LookupError::Ecr { operation, cause: cause.to_owned() }
}
