//! Where a kubeconfig comes from, and what it may ask for.

use std::path::{Path, PathBuf};

use kube::config::{AuthInfo, Context, KubeConfigOptions, Kubeconfig};
use secrecy::ExposeSecret;

use super::aws::read_secret;
use super::credentials_error::CredentialsError;
use super::eks::EksLogin;
use super::environment_proxy::proxy_for;
use super::kubeconfig::{parse_kubeconfig, read_file, read_kubeconfig};
use crate::env::{is_set, variable};

/// kube panics if the server and a call's path together are too long for a URL.
const MAX_SERVER_BYTES: usize = 2048;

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

async fn from_secret(id: &str, context: Option<&str>) -> Result<kube::Config, CredentialsError> {
    let text = read_secret(id).await?;
    let load = async {
        let kubeconfig = parse_kubeconfig(text.expose_secret())?;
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
    let cluster = find_context(&kubeconfig, context).and_then(|context| {
        kubeconfig.clusters.iter().find(|named| named.name == context.cluster)?.cluster.as_ref()
    });
    let has_own_proxy = cluster.is_some_and(|cluster| cluster.proxy_url.is_some());
    let options = KubeConfigOptions { context: context.map(str::to_owned), ..Default::default() };
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await?;
    let server = &config.cluster_url;
    if !matches!(server.scheme_str(), Some("https" | "http"))
        || server.host().is_none_or(str::is_empty)
        || server.to_string().len() > MAX_SERVER_BYTES
    {
        return Err(CredentialsError::BadSetting("server must be a URL such as https://host:6443"));
    }
    if !has_own_proxy {
        config.proxy_url = proxy_for(server, variable)?;
    }
    prepare_token(&mut config.auth_info)?;
    Ok(config)
}

fn find_context<'a>(kubeconfig: &'a Kubeconfig, name: Option<&str>) -> Option<&'a Context> {
    let name = name.or(kubeconfig.current_context.as_deref())?;
    kubeconfig.contexts.iter().find(|named| named.name == name)?.context.as_ref()
}

/// kube sends a token file's last line break too, and panics on a token that no header can hold.
fn prepare_token(user: &mut AuthInfo) -> Result<(), CredentialsError> {
    if let (None, Some(file)) = (&user.token, &user.token_file) {
        user.token = Some(read_file(Path::new(file))?.trim().into());
    }
    let provided = user.auth_provider.iter().flat_map(|provider| {
        ["id-token", "access-token"].into_iter().filter_map(|key| provider.config.get(key))
    });
    let own = user.token.iter().map(ExposeSecret::expose_secret);
    if own.chain(provided.map(String::as_str)).any(|token| token.contains(char::is_control)) {
        return Err(CredentialsError::BadSetting(
            "the token has a line break or another control character in it: put it on one line",
        ));
    }
    Ok(())
}

/// Whoever can write a secret must not thereby read the function's files or run a program in it.
fn require_self_contained(
    kubeconfig: &Kubeconfig,
    context: Option<&str>,
) -> Result<(), CredentialsError> {
    // A missing context is reported when it is selected.
    let Some(context) = find_context(kubeconfig, context) else { return Ok(()) };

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
