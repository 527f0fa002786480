//! Where a kubeconfig comes from, and what it may ask for.

use std::path::{Path, PathBuf};

use kube::config::{InClusterError, KubeConfigOptions, Kubeconfig, KubeconfigError};
use secrecy::ExposeSecret;
use tower::BoxError;

use super::aws::{SecretError, read_secret};
use super::eks::EksLogin;
use super::error::ClusterError;
use crate::causes::with_causes;
use crate::env::{is_set, variable};
use crate::quote::Quoted;

/// The source of one cluster's kubeconfig. `context` defaults to the current one.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants' docs cover their fields")]
pub enum Credentials {
    /// A Secrets Manager secret, by name or ARN. It may not name a file or a program.
    Secret { id: String, context: Option<String> },
    /// What kubectl would use: `file`, `KUBECONFIG`, `~/.kube/config`, or the pod's service account.
    Local { file: Option<PathBuf>, context: Option<String> },
    /// Nothing, which suits a function as long as it needs no lookup.
    Missing,
}

/// Why there is no client for a cluster. Each message includes its causes, and quotes no kubeconfig.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say when each occurs")]
pub enum CredentialsError {
    #[error("no kubeconfig: set RAVELIN_KUBECONFIG_SECRET or KUBECONFIG")]
    Missing,
    #[error(transparent)]
    Secret(#[from] SecretError),
    #[error("secret {}: {problem}", Quoted(id))]
    InSecret { id: String, problem: Box<Self> },
    /// The parser's own error is dropped, because it quotes the text around the fault.
    #[error("not a valid kubeconfig")]
    Unparsable,
    #[error("kubeconfig: {0}")]
    Kubeconfig(KubeconfigError),
    #[error(
        "its user needs a credential plugin, which is never run: use a token, a client \
         certificate, or what `aws eks update-kubeconfig` writes"
    )]
    RunsProgram,
    #[error(
        "it refers to a file: embed it with `kubectl config view --flatten`, and use token in \
         place of tokenFile"
    )]
    NamesFile,
    #[error("in-cluster credentials: {}", with_causes(.0))]
    InCluster(InClusterError),
    #[error("cannot sign an EKS token: {}", with_causes(&**.0))]
    EksToken(BoxError),
    #[error("kubeconfig: {}", with_causes(&**.0))]
    Client(Box<kube::Error>),
}

impl From<KubeconfigError> for CredentialsError {
    fn from(error: KubeconfigError) -> Self {
        match error {
            KubeconfigError::Parse(_) => Self::Unparsable,
            other => Self::Kubeconfig(other),
        }
    }
}

impl From<CredentialsError> for ClusterError {
    fn from(error: CredentialsError) -> Self {
        Self::Credentials(error.to_string())
    }
}

impl Credentials {
    /// What a function's environment names for a cluster.
    pub(crate) fn from_env(cluster: &str, context: Option<String>) -> Self {
        match variable("RAVELIN_KUBECONFIG_SECRET") {
            Some(id) => Self::Secret { id: id.replace("{cluster}", cluster), context },
            None if variable("KUBECONFIG").is_some() => Self::Local { file: None, context },
            None => Self::Missing,
        }
    }

    /// Reads the kubeconfig and selects its context.
    pub(super) async fn load(&self) -> Result<kube::Config, CredentialsError> {
        crate::tls::install_provider();
        let mut config = match self {
            Self::Secret { id, context } => from_secret(id, context.as_deref()).await,
            Self::Local { file, context } => from_files(file.as_deref(), context.as_deref()).await,
            Self::Missing => Err(CredentialsError::Missing),
        }?;
        // kube would retry 15 times, past any deadline.
        config.default_retry = false;
        let agent = concat!("ravelin/", env!("CARGO_PKG_VERSION"));
        config.headers.push((http::header::USER_AGENT, http::HeaderValue::from_static(agent)));
        Ok(config)
    }
}

/// The kubeconfig that kubectl would read. An error quotes nothing of it.
pub fn read_kubeconfig(file: Option<&Path>) -> Result<Kubeconfig, CredentialsError> {
    Ok(file.map_or_else(Kubeconfig::read, Kubeconfig::read_from)?)
}

async fn from_secret(id: &str, context: Option<&str>) -> Result<kube::Config, CredentialsError> {
    let text = read_secret(id).await?;
    let load = async {
        let kubeconfig = Kubeconfig::from_yaml(text.expose_secret())?;
        require_self_contained(&kubeconfig, context)?;
        select(kubeconfig, context).await
    };
    load.await
        .map_err(|problem| CredentialsError::InSecret { id: id.into(), problem: problem.into() })
}

async fn from_files(
    file: Option<&Path>,
    context: Option<&str>,
) -> Result<kube::Config, CredentialsError> {
    if file.is_none() && context.is_none() && is_in_pod_without_kubeconfig() {
        return kube::Config::incluster().map_err(CredentialsError::InCluster);
    }
    select(read_kubeconfig(file)?, context).await
}

fn is_in_pod_without_kubeconfig() -> bool {
    let has_default =
        || std::env::home_dir().is_some_and(|home| home.join(".kube/config").exists());
    is_set("KUBERNETES_SERVICE_HOST") && !is_set("KUBECONFIG") && !has_default()
}

async fn select(
    kubeconfig: Kubeconfig,
    context: Option<&str>,
) -> Result<kube::Config, CredentialsError> {
    let options = KubeConfigOptions { context: context.map(str::to_owned), ..Default::default() };
    Ok(kube::Config::from_custom_kubeconfig(kubeconfig, &options).await?)
}

/// Whoever can write a secret must not thereby read the function's files or run a program in it.
fn require_self_contained(
    kubeconfig: &Kubeconfig,
    context: Option<&str>,
) -> Result<(), CredentialsError> {
    let name = context.or(kubeconfig.current_context.as_deref());
    let named = kubeconfig.contexts.iter().find(|named| Some(named.name.as_str()) == name);
    // A missing context is reported when it is selected.
    let Some(context) = named.and_then(|named| named.context.as_ref()) else { return Ok(()) };

    let clusters = kubeconfig.clusters.iter().filter(|named| named.name == context.cluster);
    let mut names_a_file =
        clusters.flat_map(|named| &named.cluster).any(|c| c.certificate_authority.is_some());
    let users =
        kubeconfig.auth_infos.iter().filter(|named| Some(&named.name) == context.user.as_ref());
    for user in users.flat_map(|named| &named.auth_info) {
        let files = [&user.token_file, &user.client_certificate, &user.client_key];
        names_a_file |= files.iter().any(|file| file.is_some());
        let runs_a_program = user.exec.as_ref().is_some_and(|exec| EksLogin::parse(exec).is_none());
        if runs_a_program || user.auth_provider.is_some() {
            return Err(CredentialsError::RunsProgram);
        }
    }
    if names_a_file { Err(CredentialsError::NamesFile) } else { Ok(()) }
}
