//! `ravelin onboard`: makes a cluster's tokens, and prints the steps that put them to use.
//!
//! It calls neither AWS nor the cluster, so the steps can be read before they are run.

mod args;
mod entry;
mod script;
mod token;

use std::path::PathBuf;

use catalog::Catalog;
use registration::rbac;
use shared::config::Configuration;

use crate::exit::usage;
use crate::options::Common;
use crate::output;
pub use args::Args;
use args::eks_cluster;
use entry::Entry;
use script::Script;

/// Holds the service accounts of a cluster that is not on EKS.
const NAMESPACE: &str = "ravelin";

pub fn run(catalog: &Catalog, common: &Common, args: &Args) -> anyhow::Result<()> {
    let file = common
        .config_file()
        .ok_or_else(|| usage("give --config: the stack's is config/ravelin.yaml"))?;
    let configuration = common.configuration(catalog)?;
    let folder = args.folder.clone().unwrap_or_else(|| PathBuf::from(".ravelin").join(&args.name));

    let mut script = Script::new();
    script.set("name", &args.name);
    script.set("stack", &args.stack);
    script.set("region", args.region.as_deref().unwrap_or_default());
    script.set("config", &file.to_string_lossy());
    script.set("folder", &folder.to_string_lossy());
    script.set("kubeconfig", &common.kubeconfig_file().unwrap_or_default().to_string_lossy());
    if args.rotate {
        let cluster = configuration.clusters().iter().find(|cluster| cluster.name == args.name);
        let cluster = cluster
            .ok_or_else(|| usage(format!("the configuration lists no cluster {}", args.name)))?;
        let context = match common.context.as_ref().or(cluster.context.as_ref()) {
            Some(context) => context.clone(),
            None => current_context(common)?.0,
        };
        script.set("context", &context);
        entry::rotate(catalog, &mut script, &file, cluster, &folder)?;
        script.set("clusters", &names(&configuration));
        script.append(include_str!("common.sh"));
        script.append(include_str!("rotate.sh"));
    } else {
        let (context, cluster_name) = current_context(common)?;
        let entry = Entry::new(catalog, args, &context, &file, &configuration, &folder)?;
        script.set("context", &context);
        script.set("clusters", &names(&entry.configuration));
        onboard(catalog, &mut script, args, &entry, &cluster_name)?;
    }
    Ok(output::line(script)?)
}

fn onboard(
    catalog: &Catalog,
    script: &mut Script,
    args: &Args,
    entry: &Entry,
    kubeconfig_cluster: &str,
) -> anyhow::Result<()> {
    let eks = eks_cluster(args.eks.as_deref().unwrap_or(kubeconfig_cluster));
    let subjects = |name: &str| match eks {
        Some(_) => [rbac::Subject::Group(name.to_owned())],
        None => [rbac::Subject::ServiceAccount {
            namespace: NAMESPACE.to_owned(),
            name: name.to_owned(),
        }],
    };
    let instances = catalog.instances(entry.cluster())?;
    let roles = [
        rbac::for_endpoints(&instances, &subjects("ravelin")),
        rbac::for_registrar(&subjects("ravelin-registrar")),
    ];
    script.set("roles", &output::yaml(&roles.concat())?);
    script.set("entry", &entry.text);
    match eks {
        Some((region, name)) => {
            script.set("eks_region", region);
            script.set("eks_name", name);
        }
        None => script.set("namespace", NAMESPACE),
    }

    script.append(include_str!("common.sh"));
    script.append(if eks.is_some() {
        include_str!("eks.sh")
    } else {
        include_str!("service_accounts.sh")
    });
    script.append(include_str!("finish.sh"));
    if args.bearer_token {
        output::note("Give the apiserver the bearer token before step 5: see docs/security.md.");
    }
    Ok(())
}

/// The name of the context to use, and that of its cluster in the kubeconfig.
fn current_context(common: &Common) -> anyhow::Result<(String, String)> {
    let kubeconfig =
        shared::cluster::read_kubeconfig(common.kubeconfig_file().as_deref()).map_err(usage)?;
    let name = common.context.clone().or(kubeconfig.current_context).unwrap_or_default();
    let context = kubeconfig
        .contexts
        .into_iter()
        .find(|named| named.name == name)
        .and_then(|named| named.context);
    let context = context
        .ok_or_else(|| usage(format!("the kubeconfig has no context {name:?}: give --context")))?;
    Ok((name, context.cluster))
}

fn names(configuration: &Configuration) -> String {
    configuration.clusters().iter().map(|cluster| &*cluster.name).collect::<Vec<_>>().join(",")
}
