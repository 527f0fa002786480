//! Finds, reads and merges kubeconfigs as kubectl does, which accepts more than kube.

use std::io::ErrorKind::NotFound;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use kube::config::{AuthInfo, Cluster, Kubeconfig, KubeconfigError};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::credentials_error::CredentialsError;
use crate::file::{self, ReadError};
use crate::yaml;

/// `file`, or else the files in `KUBECONFIG`, or else `~/.kube/config`. An error quotes none of them.
pub fn read_kubeconfig(file: Option<&Path>) -> Result<Kubeconfig, CredentialsError> {
    let paths = file.map_or_else(default_paths, |file| vec![file.to_owned()]);
    let (mut merged, mut first_missing) = (None::<Kubeconfig>, None);
    for path in paths {
        match read_one(&path) {
            Ok(next) => merged = Some(merged.unwrap_or_default().merge(next)?),
            Err(error) if is_missing(&error) => first_missing = first_missing.or(Some(error)),
            Err(error) => return Err(error),
        }
    }
    merged.ok_or_else(|| first_missing.unwrap_or(KubeconfigError::FindPath.into()))
}

/// A kubeconfig that is already in memory. An error quotes nothing of it.
pub fn parse_kubeconfig(text: &str) -> Result<Kubeconfig, CredentialsError> {
    // kube's parser comes first, because it also takes an unquoted `0123` or `no` as text.
    let mut kubeconfig = match Kubeconfig::from_yaml(text) {
        Ok(kubeconfig) => kubeconfig,
        Err(_) => Kubeconfig::from_yaml(&rewrite_for_kube(text)?)?,
    };
    // kubectl does without these two, and kube would not merge files in which they differ.
    (kubeconfig.kind, kubeconfig.api_version) = (None, None);
    unset_empty([&mut kubeconfig.current_context]);
    for context in kubeconfig.contexts.iter_mut().flat_map(|named| &mut named.context) {
        unset_empty([&mut context.namespace]);
    }
    kubeconfig.clusters.iter_mut().flat_map(|named| &mut named.cluster).for_each(normalize_cluster);
    kubeconfig
        .auth_infos
        .iter_mut()
        .flat_map(|named| &mut named.auth_info)
        .for_each(normalize_user);
    Ok(kubeconfig)
}

/// The text of a kubeconfig, or of a file that one names.
pub(super) fn read_file(path: &Path) -> Result<String, CredentialsError> {
    file::read_text(path).map_err(|cause| CredentialsError::Unreadable { path: path.into(), cause })
}

fn default_paths() -> Vec<PathBuf> {
    let list = std::env::var_os("KUBECONFIG").unwrap_or_default();
    let mut paths: Vec<_> =
        std::env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect();
    if paths.is_empty() {
        paths.extend(std::env::home_dir().map(|home| home.join(".kube/config")));
    }
    paths
}

fn is_missing(error: &CredentialsError) -> bool {
    matches!(error, CredentialsError::Unreadable { cause: ReadError::Io(it), .. } if it.kind() == NotFound)
}

/// A relative path in a kubeconfig starts at that file's folder.
fn read_one(path: &Path) -> Result<Kubeconfig, CredentialsError> {
    let mut kubeconfig = parse_kubeconfig(&read_file(path)?).map_err(|problem| {
        CredentialsError::InFile { path: path.into(), problem: problem.into() }
    })?;
    let clusters = kubeconfig.clusters.iter_mut().flat_map(|named| &mut named.cluster);
    let mut files: Vec<_> = clusters.flat_map(|it| &mut it.certificate_authority).collect();
    for user in kubeconfig.auth_infos.iter_mut().flat_map(|named| &mut named.auth_info) {
        let named = [&mut user.client_certificate, &mut user.client_key, &mut user.token_file];
        files.extend(named.into_iter().flatten());
        // A command without a slash is looked for in PATH.
        let command = user.exec.as_mut().and_then(|exec| exec.command.as_mut());
        files.extend(command.filter(|command| command.contains(MAIN_SEPARATOR)));
    }
    let folder = path.parent().unwrap_or(Path::new(""));
    for file in files {
        *file = folder.join(&*file).to_string_lossy().into_owned();
    }
    Ok(kubeconfig)
}

/// kube refuses a key that is set twice, some empty fields, and an entry that is not complete.
fn rewrite_for_kube(text: &str) -> Result<String, CredentialsError> {
    let mut rewritten = String::new();
    for document in yaml::documents(text) {
        let document = document.map_err(|error| CredentialsError::NotYaml(error.line))?;
        let mut root = document.root.to_value();
        drop_empty_fields(&mut root);
        for list in ["clusters", "users", "contexts"] {
            for entry in root.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
                default_to_empty(Some(entry), "name");
                default_to_empty(entry.get_mut("context"), "cluster");
            }
        }
        rewritten += &format!("---\n{root}\n");
    }
    Ok(rewritten)
}

fn drop_empty_fields(value: &mut Value) {
    match value {
        Value::Object(map) => {
            // A plugin's variable may be set to nothing, and its extension is its own business.
            let is_kept = |key: &str| key == "value" || key == "extension";
            map.retain(|key, value| is_kept(key) || !(value.is_null() || *value == ""));
            map.iter_mut().filter(|(key, _)| !is_kept(key)).for_each(|it| drop_empty_fields(it.1));
        }
        Value::Array(items) => items.iter_mut().for_each(drop_empty_fields),
        _ => {}
    }
}

fn default_to_empty(map: Option<&mut Value>, key: &str) {
    if let Some(Value::Object(map)) = map {
        map.entry(key).or_insert("".into());
    }
}

fn normalize_cluster(cluster: &mut Cluster) {
    cluster.certificate_authority_data =
        cluster.certificate_authority_data.as_deref().map(unwrapped);
    unset_empty([
        &mut cluster.server,
        &mut cluster.certificate_authority,
        &mut cluster.certificate_authority_data,
        &mut cluster.proxy_url,
        &mut cluster.tls_server_name,
    ]);
    if let Some(server) = cluster.server.as_mut().filter(|server| !server.contains("://")) {
        server.insert_str(0, "https://");
    }
}

fn normalize_user(user: &mut AuthInfo) {
    user.client_certificate_data = user.client_certificate_data.as_deref().map(unwrapped);
    unset_empty([
        &mut user.username,
        &mut user.token_file,
        &mut user.client_certificate,
        &mut user.client_certificate_data,
        &mut user.client_key,
        &mut user.impersonate,
        &mut user.impersonate_uid,
    ]);
    let change = |secret: &mut Option<SecretString>, how: fn(&str) -> String| {
        let text = secret.take().map(|secret| how(secret.expose_secret()));
        *secret = text.filter(|text| !text.is_empty()).map(Into::into);
    };
    change(&mut user.client_key_data, unwrapped);
    change(&mut user.token, |token| token.trim().to_owned());
}

fn unset_empty<const N: usize>(fields: [&mut Option<String>; N]) {
    for field in fields {
        field.take_if(|text| text.is_empty());
    }
}

fn unwrapped(base64: &str) -> String {
    base64.split_ascii_whitespace().collect()
}
