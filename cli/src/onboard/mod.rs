//! `ravelin onboard`: makes a cluster's tokens, and prints the steps that put them to use.
//!
//! It calls neither AWS nor the cluster, so the steps can be read before they are run.

mod args;
mod entry;
mod token;

use std::path::Path;

use catalog::Catalog;
use registration::rbac::{self, Subject};
use shared::Instance;
use shared::config::{ClusterConfig, Configuration};

use crate::contexts::{self, Context, Contexts};
use crate::edit::Edit;
use crate::eks_arn::EksArn;
use crate::exit::usage;
use crate::options::Common;
use crate::output;
use crate::script::{NAMESPACE, Script, config_file};
pub use args::Args;
use entry::Entry;
use token::Token;

pub fn run(catalog: &Catalog, common: &Common, args: &Args) -> anyhow::Result<()> {
    let (file, configuration) = (config_file(common)?, common.configuration(catalog)?);
    let name = &args.target.name;
    let listed = configuration.clusters().iter().find(|cluster| cluster.name == *name);
    let contexts = Contexts::local(common)?;
    let named = common.context.as_deref().or_else(|| listed?.context.as_deref());
    let context = contexts.select(named)?;

    let mut script = Script::new(common, &args.target)?;
    script.set("context", &context.name);
    if args.rotate {
        let unlisted = || usage(format!("the configuration lists no cluster {name}"));
        return rotate(catalog, args, script, &file, listed.ok_or_else(unlisted)?);
    }
    if let Some(owner) = contexts.other_entry(&configuration, name, &context) {
        let problem = contexts::taken(&context, owner);
        // Released versions print steps for the current context even if an entry names it.
        if named.is_some() || owner.context.as_ref() != Some(&context.name) {
            return Err(usage(problem));
        }
        output::note(format_args!("warning: the steps will stop at their first check: {problem}"));
    }
    onboard(catalog, args, script, &file, &configuration, &context)
}

fn onboard(
    catalog: &Catalog,
    args: &Args,
    mut script: Script,
    file: &Path,
    configuration: &Configuration,
    context: &Context,
) -> anyhow::Result<()> {
    let eks: Option<EksArn> = args.eks.clone().or_else(|| context.cluster_name.parse().ok());
    if args.bearer_token && (eks.is_some() || context.has_eks_address()) {
        return Err(usage(
            "an EKS apiserver cannot send a bearer token: give --source-address if its egress is \
             customer-routed to a fixed address, or else --trust-network",
        ));
    }
    let entry = Entry::new(catalog, args, &context.name, file, configuration)?;
    let mut carried = vec!["tls-server-name"];
    carried.extend(carries_proxy(context)?.then_some("proxy-url"));
    let platform = match &eks {
        Some(arn) => {
            script.set("eks", &arn.text);
            script.set("eks_region", &arn.region);
            script.set("eks_name", &arn.name);
            include_str!("eks.sh")
        }
        None if context.cluster.insecure_skip_tls_verify == Some(true) => {
            return Err(usage(
                "the context skips the check of the apiserver's certificate, which the functions \
                 never do: give it the cluster's certificate-authority instead",
            ));
        }
        None => {
            // First, because kubectl clears `tls-server-name` when it sets the server.
            carried.insert(0, "server");
            script.set("namespace", NAMESPACE);
            include_str!("service_accounts.sh")
        }
    };
    script.set("carried_settings", carried.join(" "));
    script.set("entry", &entry.text);
    script.set("roles", roles(&entry.instances, eks.is_some())?);

    entry.tokens.iter().try_for_each(Token::save)?;
    if args.bearer_token {
        output::note("Give the apiserver the bearer token before step 6: see docs/security.md.");
    }
    script.print(&[include_str!("common.sh"), platform, include_str!("steps.sh")])
}

/// Whether the functions should use the context's proxy.
fn carries_proxy(context: &Context) -> anyhow::Result<bool> {
    if context.has_local_proxy() {
        output::note("The context's proxy-url is on this machine, so the functions do without it.");
        return Ok(false);
    }
    let scheme = context.cluster.proxy_url.as_deref().and_then(|url| url.split_once("://"));
    match scheme {
        None | Some(("http" | "https" | "socks5" | "socks5h", _)) => Ok(true),
        Some((scheme, _)) => Err(usage(format!(
            "the functions cannot use a proxy-url that starts with {scheme}://: give a --context \
             whose proxy is http://, https:// or socks5://, or that has none"
        ))),
    }
}

/// The RBAC objects that the steps apply.
pub fn roles(instances: &[Instance], is_eks: bool) -> anyhow::Result<String> {
    let subjects = |name: &str| match is_eks {
        true => [Subject::Group(name.to_owned())],
        false => [Subject::ServiceAccount { namespace: NAMESPACE.into(), name: name.into() }],
    };
    let roles = [
        rbac::for_endpoints(instances, &subjects("ravelin")),
        rbac::for_registrar(&subjects("ravelin-registrar")),
    ];
    output::yaml(&roles.concat())
}

fn rotate(
    catalog: &Catalog,
    args: &Args,
    mut script: Script,
    file: &Path,
    cluster: &ClusterConfig,
) -> anyhow::Result<()> {
    let token = Token::at(args.target.folder().join("next-path-token"))?;
    match cluster.callers.path_tokens[..] {
        [_] => {}
        // An earlier run of the steps got this far.
        [first, _] if first == token.digest() => {}
        _ => {
            return Err(usage(
                "the cluster must have exactly one path token, other than the next one",
            ));
        }
    }
    let digest = token.digest().to_string();
    Edit::AddToken(&digest).apply(catalog, file, &cluster.name)?;
    token.save()?;
    script.set("new", digest);
    script.print(&[include_str!("common.sh"), include_str!("rotate.sh")])
}
