//! The kubeconfig that sends the apps' API calls to the proxy, where iptables does not.

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use shared::Context;
use shared::cluster::Resource;
use shared::patch::{Edit, named, text};
use shared::view::Metadata;

use crate::pod::{DISABLE_ARG, DISABLE_ENV, KUBECONFIG_FOLDER, VOLUMES, WATCHING, apps_mut};
use crate::refusal::Refusal;

const CONTENTS: &str = "\
apiVersion: v1
kind: Config
current-context: fake-context
contexts:
  - name: fake-context
    context: {cluster: fake-cluster, user: fake-user, namespace: fake-namespace}
clusters:
  - name: fake-cluster
    cluster: {server: 'http://127.0.0.1:5443', insecure-skip-tls-verify: true}
users:
  - name: fake-user
    user: {username: null, password: null}
";

/// Adds the volume of the ConfigMap `name`, and points every app at it.
pub(crate) fn mount(pod: &mut Value, metadata: &Metadata, name: &str) -> Result<(), Refusal> {
    if named(&pod["spec"]["volumes"], name).is_some_and(|own| own["configMap"]["name"] != name) {
        return Err(Refusal::new(format!("conflict volume of {name}")));
    }
    let volume = json!({"name": name, "configMap": {"name": name, "defaultMode": 0o644}});
    pod.add_if_absent(VOLUMES, &volume)?;

    let mount = json!({"name": name, "mountPath": KUBECONFIG_FOLDER, "readOnly": true});
    let file = format!("{KUBECONFIG_FOLDER}/{name}.yaml");
    for app in apps_mut(pod)? {
        app.add_if_absent(&["volumeMounts"], &mount)?;
        if metadata.label(DISABLE_ARG) != "true" {
            set_flag(app.list_at(&["args"])?, &file);
        }
        if metadata.label(DISABLE_ENV) != "true" {
            app.set_env("KUBECONFIG", &file)?;
        }
    }
    Ok(())
}

/// Replaces each spelling of the flag that Go accepts, or else appends it.
fn set_flag(args: &mut Vec<Value>, file: &str) {
    let wanted = Value::from(format!("--kubeconfig={file}"));
    let mut written = std::mem::take(args).into_iter();
    while let Some(arg) = written.next() {
        let flag = text(&arg).split('=').next().unwrap_or_default();
        if !matches!(flag, "--kubeconfig" | "-kubeconfig") {
            args.push(arg);
            continue;
        }
        if arg == flag {
            // The flag's value is the next argument.
            written.next();
        }
        args.push(wanted.clone());
    }
    if !args.contains(&wanted) {
        args.push(wanted);
    }
}

/// Whether a review has to create the fake kubeconfig's ConfigMap.
#[derive(PartialEq)]
pub(crate) enum Creation {
    Needed,
    NotNeeded,
}

pub(crate) async fn look_up(
    context: &Context<'_>,
    namespace: &str,
    name: &str,
) -> Result<Creation, Refusal> {
    match context.get(Resource::CONFIG_MAPS, Some(namespace), name).await {
        Ok(IgnoredAny) => Ok(Creation::NotNeeded),
        Err(error) if error.is_not_found() => Ok(Creation::Needed),
        Err(error) => Err(Refusal::of_call(format!("fail to get configMap {name}"), error)),
    }
}

/// Creates the ConfigMap, unless another pod's review has just done so.
pub(crate) async fn create(
    context: &Context<'_>,
    namespace: &str,
    name: &str,
) -> Result<(), Refusal> {
    let config_map = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "labels": {WATCHING: "true"}},
        "data": {format!("{name}.yaml"): CONTENTS},
    });
    match context.create::<IgnoredAny>(Resource::CONFIG_MAPS, Some(namespace), &config_map).await {
        Err(error) if !error.is_conflict() => {
            Err(Refusal::of_call(format!("fail to apply configMap {name}"), error))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_exact_flag_is_replaced_and_its_value_goes_with_it() {
        for (before, after) in [
            ("", "--kubeconfig=F"),
            ("-v --kubeconfig=a=b -x", "-v --kubeconfig=F -x"),
            ("-kubeconfig old -x", "--kubeconfig=F -x"),
            ("--kubeconfig a -kubeconfig=b", "--kubeconfig=F --kubeconfig=F"),
            ("-x --kubeconfig", "-x --kubeconfig=F"),
            ("--kubeconfig-qps 5", "--kubeconfig-qps 5 --kubeconfig=F"),
        ] {
            let mut args: Vec<_> = before.split_whitespace().map(Value::from).collect();
            set_flag(&mut args, "F");
            assert_eq!(args, after.split(' ').collect::<Vec<_>>(), "{before}");
        }
    }
}
