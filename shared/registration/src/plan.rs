//! The objects that a configuration calls for, derived from the endpoints' own descriptions.

use serde_json::{Value, json};
use shared::config::{ClusterConfig, Configuration};
use shared::description::{Hook, Remainder};
use shared::probe::RunningSettings;
use shared::{Endpoint, Instance};

use crate::error::Error;
use crate::object::{Entry, SETTINGS_ANNOTATION, WebhookConfiguration, kind_of};
use crate::route::Route;
use crate::target::{Address, Target};

/// What one cluster's registration should be.
pub struct Plan {
    /// The mutating ones come first.
    pub(crate) wanted: Vec<Wanted>,
    pub(crate) cluster: String,
    pub(crate) is_assumed: bool,
    address: Address,
    others: Vec<OtherCluster>,
    left_out: Vec<String>,
    warnings: Vec<String>,
}

pub(crate) struct Wanted {
    pub(crate) object: WebhookConfiguration,
    /// If `object` has a prefilter: the same without, for a cluster that cannot have one.
    pub(crate) unfiltered: Option<WebhookConfiguration>,
    /// What the endpoint should say that it runs.
    pub(crate) settings: RunningSettings,
    /// Upstream's entries that may not overlap it.
    pub(crate) replaces: Vec<&'static str>,
    /// Upstream's entries that must stay, narrowed.
    pub(crate) remainders: Vec<Remainder>,
    /// The configuration that held them, if its place among the mutators matters.
    pub(crate) upstream_configuration: Option<&'static str>,
}

/// Another name in the configuration.
struct OtherCluster {
    name: String,
    has_same_context: bool,
}

impl Plan {
    /// Plans to register those of `endpoints` that are on for `cluster`, one of `configuration`'s.
    pub fn new(
        endpoints: &[Endpoint],
        configuration: &Configuration,
        cluster: &ClusterConfig,
        target: &Target,
    ) -> Result<Self, Error> {
        let instances = Instance::all(endpoints, cluster)?;
        let suffix = target.suffix(cluster)?;
        let left_out = left_out(target.include_kube_system, target.address.namespace());

        let wanted = instances.iter().map(|instance| {
            let Instance { endpoint, description, .. } = instance;
            let settings = RunningSettings::from(&instance.settings);
            let object = |hooks: &[Hook]| {
                let mut entries = entries(instance, hooks, &left_out);
                for (entry, hook) in entries.iter_mut().zip(hooks) {
                    let suffix = suffix(description.entry_in_address(&hook.name));
                    entry.client_config =
                        target.client_config(format!("{}{suffix}", endpoint.path));
                }
                let mut object =
                    WebhookConfiguration::new(kind_of(endpoint.stage), endpoint.name, entries);
                object.set_annotation(SETTINGS_ANNOTATION, Some(settings.digest.to_string()));
                object
            };
            let (object, unfiltered) = match instance.prefiltered_hooks() {
                Some(hooks) => (object(&hooks), Some(object(description.hooks()))),
                None => (object(description.hooks()), None),
            };
            Wanted {
                object,
                unfiltered,
                settings,
                replaces: description.replaced().to_vec(),
                remainders: description.remainders().to_vec(),
                upstream_configuration: description.upstream_configuration(),
            }
        });
        let mut wanted: Vec<_> = wanted.collect();
        wanted.sort_by_key(|wanted| !wanted.object.is_mutating());

        let others = configuration.clusters().iter().filter(|other| other.name != cluster.name);
        let others = others.map(|other| OtherCluster {
            name: other.name.clone(),
            has_same_context: other.context.is_some() && other.context == cluster.context,
        });
        Ok(Self {
            wanted,
            cluster: cluster.name.clone(),
            is_assumed: false,
            address: target.address.clone(),
            others: others.collect(),
            left_out,
            warnings: instances.iter().flat_map(|it| it.description.warnings()).cloned().collect(),
        })
    }

    /// Marks a plan that rests on the defaults for lack of a file, and not on what is deployed.
    /// Registering it is refused at any sign that the endpoints run something else.
    #[must_use]
    pub fn assumed(self) -> Self {
        Self { is_assumed: true, ..self }
    }

    /// The objects, ready for `kubectl apply`. They hold the path token.
    pub fn manifests(&self) -> Vec<Value> {
        self.wanted.iter().map(|wanted| json!(wanted.object)).collect()
    }

    /// The namespaces that no endpoint will see, apart from those that the configuration exempts.
    pub fn left_out(&self) -> &[String] {
        &self.left_out
    }

    /// What the endpoints have to say about their entries.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether `route` is that of another cluster of this configuration. At another address the
    /// name may be another deployment's, so there it takes the same context to tell.
    pub(crate) fn has_other_name(&self, route: &Route) -> bool {
        let other = self.others.iter().find(|other| other.name == route.cluster);
        other.is_some_and(|other| other.has_same_context || self.address.is_base_of(route))
    }
}

/// A server in the cluster could never start again if its own pods had to wait for it.
pub(crate) fn left_out(include_kube_system: bool, server_namespace: Option<&str>) -> Vec<String> {
    let names = [(!include_kube_system).then_some("kube-system"), server_namespace];
    names.into_iter().flatten().map(str::to_owned).collect()
}

/// The entries for an endpoint's `hooks`, without their addresses.
pub(crate) fn entries(instance: &Instance, hooks: &[Hook], left_out: &[String]) -> Vec<Entry> {
    let hooks = hooks.iter().cloned();
    hooks.map(|hook| entry(hook.except_namespaces(left_out.to_vec()), instance)).collect()
}

fn entry(mut hook: Hook, instance: &Instance) -> Entry {
    hook.match_conditions.extend(shared::probe::exclusion(&hook));
    Entry {
        name: format!("{}.{}.ravelin", hook.name, instance.endpoint.name),
        admission_review_versions: vec!["v1".to_owned(), "v1beta1".to_owned()],
        rules: Some(hook.rules),
        match_policy: hook.exact_versions.then(|| "Exact".to_owned()),
        failure_policy: Some(if hook.fail_closed { "Fail" } else { "Ignore" }.to_owned()),
        timeout_seconds: Some(hook.timeout_seconds.into()),
        namespace_selector: Some(hook.namespace_selector),
        object_selector: Some(hook.object_selector),
        match_conditions: Some(hook.match_conditions).filter(|conditions| !conditions.is_empty()),
        reinvocation_policy: hook.reinvoke.then(|| "IfNeeded".to_owned()),
        side_effects: if instance.writes() { "NoneOnDryRun" } else { "None" }.to_owned(),
        ..Default::default()
    }
}
