//! The process's AWS identity, and Secrets Manager.

use aws_config::SdkConfig;
use aws_sdk_secretsmanager::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_secretsmanager::operation::get_secret_value::GetSecretValueError;
use secrecy::SecretString;
use tokio::sync::OnceCell;

use super::aws_https;
use crate::causes::with_causes;
use crate::file::{ReadError, read_text_from};
use crate::quote::Quoted;

/// The AWS SDK's configuration. It is loaded on first use, since most reviews never need it.
pub async fn sdk_config() -> &'static SdkConfig {
    static CONFIG: OnceCell<SdkConfig> = OnceCell::const_new();
    CONFIG
        .get_or_init(|| Box::pin(aws_config::from_env().http_client(aws_https::client()).load()))
        .await
}

/// Why a secret gave no text.
#[derive(Debug, thiserror::Error)]
#[error("cannot read secret {}: {problem}", Quoted(id))]
pub struct SecretError {
    id: String,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("{}", describe(.0))]
    Call(Box<SdkError<GetSecretValueError>>),
    #[error("it holds no text")]
    NoText(#[source] Option<ReadError>),
}

fn describe(error: &SdkError<GetSecretValueError>) -> String {
    match (error.code(), error.message()) {
        (Some(code), message) => format!("{code}: {}", message.unwrap_or_default()),
        // The cause of a reply that does not parse can quote that reply.
        _ if error.raw_response().is_some() => "Secrets Manager's reply is not understood".into(),
        _ => with_causes(error),
    }
}

/// The current value of a Secrets Manager secret, stored as a string or as binary. It came from a
/// user's file, and is read like one.
pub async fn read_secret(id: &str) -> Result<SecretString, SecretError> {
    let fail = |problem| SecretError { id: id.to_owned(), problem };
    let client = aws_sdk_secretsmanager::Client::new(sdk_config().await);
    // Boxed, or the future of every caller would nest deeper than rustc allows.
    let secret = Box::pin(client.get_secret_value().secret_id(id).send()).await;
    let secret = secret.map_err(|error| fail(Problem::Call(error.into())))?;
    let binary = secret.secret_binary().map(AsRef::as_ref);
    let bytes = secret.secret_string().map(str::as_bytes).or(binary);
    let text = read_text_from(bytes.ok_or_else(|| fail(Problem::NoText(None)))?);
    text.map(Into::into).map_err(|error| fail(Problem::NoText(Some(error))))
}
