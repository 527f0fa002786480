//! Why there is no client for a cluster.

use std::path::PathBuf;
use std::process::ExitStatus;

use kube::client::AuthError;
use kube::config::{InClusterError, KubeconfigError};
use tower::BoxError;

use super::aws::SecretError;
use super::error::ClusterError;
use crate::causes::with_causes;
use crate::file::ReadError;
use crate::quote::Quoted;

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
    #[error("{}: {problem}", path.display())]
    InFile { path: PathBuf, problem: Box<Self> },
    #[error("kubeconfig: cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: ReadError },
    #[error("not a valid kubeconfig: line {0} is not YAML")]
    NotYaml(usize),
    /// The parser's own error is dropped, because it quotes the text around the fault.
    #[error("not a valid kubeconfig: a field has the wrong type")]
    Unparsable,
    #[error("kubeconfig: {0}")]
    BadSetting(&'static str),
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
    /// kube's own error would quote the plugin's output, which may hold a token.
    #[error("kubeconfig: its plugin {} failed with {status}: {errors}", Quoted(command))]
    PluginFailed { command: String, status: ExitStatus, errors: String },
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
            KubeconfigError::ParseProxyUrl(_) => {
                Self::BadSetting("its proxy-url, or else HTTPS_PROXY, is not a URL")
            }
            other => Self::Kubeconfig(other),
        }
    }
}

impl From<kube::Error> for CredentialsError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Auth(AuthError::AuthExecRun { cmd: command, out }) => {
                // An interactive plugin has written its errors to the terminal already.
                let errors = match String::from_utf8_lossy(&out.stderr).trim() {
                    "" => "run it by itself to see why".to_owned(),
                    errors => errors.to_owned(),
                };
                Self::PluginFailed { command, status: out.status, errors }
            }
            kube::Error::Auth(AuthError::AuthExecParse(_)) => {
                Self::BadSetting("its plugin must print an ExecCredential, and nothing else")
            }
            other => Self::Client(other.into()),
        }
    }
}

impl From<CredentialsError> for ClusterError {
    fn from(error: CredentialsError) -> Self {
        Self::Credentials(error.to_string())
    }
}
