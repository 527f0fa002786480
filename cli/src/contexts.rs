//! The operator's kubeconfig contexts, and which of them lead to the same cluster.

use kube::config::{Cluster, Kubeconfig};
use shared::config::{ClusterConfig, Configuration};
use shared::quote::Quoted;

use crate::exit::usage;
use crate::options::Common;

pub struct Contexts(Kubeconfig);

pub struct Context {
    pub name: String,
    /// The name of its cluster in the kubeconfig. The AWS CLI makes that the ARN.
    pub cluster_name: String,
    pub cluster: Cluster,
}

impl Contexts {
    /// Those that kubectl would see.
    pub fn local(common: &Common) -> anyhow::Result<Self> {
        let file = common.kubeconfig_file();
        shared::cluster::read_kubeconfig(file.as_deref()).map(Self).map_err(usage)
    }

    pub fn parse(text: &str) -> Option<Self> {
        shared::cluster::parse_kubeconfig(text).ok().map(Self)
    }

    /// The context `name`, or else the current one.
    pub fn select(&self, name: Option<&str>) -> anyhow::Result<Context> {
        let name = name.or(self.0.current_context.as_deref()).unwrap_or_default();
        let missing = || format!("the kubeconfig has no context {}: give --context", Quoted(name));
        self.get(name).ok_or_else(|| usage(missing()))
    }

    pub fn get(&self, name: &str) -> Option<Context> {
        let context = self.0.contexts.iter().find(|named| named.name == name)?.context.as_ref()?;
        let cluster = self.0.clusters.iter().find(|named| named.name == context.cluster);
        Some(Context {
            name: name.to_owned(),
            cluster_name: context.cluster.clone(),
            cluster: cluster.and_then(|named| named.cluster.clone()).unwrap_or_default(),
        })
    }

    /// A context for the cluster of `other`, and by preference the one of the same name.
    pub fn leading_to(&self, other: &Context) -> Option<Context> {
        let names = self.0.contexts.iter().map(|named| &named.name);
        let mut all = [&other.name].into_iter().chain(names).filter_map(|name| self.get(name));
        all.find(|context| context.has_cluster_of(other))
    }

    /// The entry, other than `name`'s, that stands for the cluster of `context`.
    pub fn other_entry<'a>(
        &self,
        configuration: &'a Configuration,
        name: &str,
        context: &Context,
    ) -> Option<&'a ClusterConfig> {
        configuration.clusters().iter().filter(|other| other.name != name).find(|other| {
            let its = other.context.as_deref().and_then(|name| self.get(name));
            its.is_some_and(|its| its.name == context.name || its.has_cluster_of(context))
        })
    }
}

impl Context {
    pub fn server(&self) -> &str {
        self.cluster.server.as_deref().unwrap_or_default()
    }

    pub fn has_server(&self, url: &str) -> bool {
        let plain = |url: &str| url.trim_end_matches('/').trim_end_matches(":443").to_lowercase();
        !url.is_empty() && plain(self.server()) == plain(url)
    }

    /// Two clusters can share an address, as those behind tunnels do, or an authority. On EKS
    /// each has its own of both.
    pub fn has_cluster_of(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|it| it.cluster.certificate_authority_data.as_ref());
        let has_authority = own.zip(others).map(|(own, others)| own == others);
        if self.has_eks_address() || other.has_eks_address() {
            self.has_server(other.server()) || has_authority == Some(true)
        } else {
            self.has_server(other.server()) && has_authority != Some(false)
        }
    }

    pub fn has_eks_address(&self) -> bool {
        host(self.server()).is_some_and(|host| host.ends_with(".eks.amazonaws.com"))
    }

    /// Whether its proxy is the operator's own tunnel, which no function could use.
    pub fn has_local_proxy(&self) -> bool {
        self.cluster.proxy_url.as_deref().is_some_and(is_loopback) && !is_loopback(self.server())
    }
}

/// Why a cluster cannot get a second name.
pub fn taken(context: &Context, owner: &ClusterConfig) -> String {
    let (context, owner) = (Quoted(&context.name), &owner.name);
    format!(
        "context {context} leads to the cluster that the configuration calls {owner}, and a second \
         name would replace its registration. Give --context for another cluster, or run \
         `ravelin offboard {owner}` first. If two kubeconfigs use that name for different \
         clusters, run `kubectl config rename-context` on the new one"
    )
}

fn host(url: &str) -> Option<String> {
    Some(url.parse::<http::Uri>().ok()?.host()?.trim_matches(['[', ']']).to_lowercase())
}

fn is_loopback(url: &str) -> bool {
    url.parse().is_ok_and(|url| shared::cluster::is_loopback(&url))
}
