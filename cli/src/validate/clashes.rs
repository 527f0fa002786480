//! Pairs of clusters that cannot stand in one configuration.

use std::collections::HashMap;

use catalog::stack::resource_suffix;
use shared::config::{ClusterConfig, Configuration};
use shared::quote::Quoted;

pub fn shared_contexts(configuration: &Configuration) -> Vec<String> {
    clashes(
        configuration,
        |cluster| cluster.context.clone(),
        |a, b, context| {
            format!(
                "clusters {a} and {b} both have context {}, so one's registration would replace the \
             other's: remove one, or give each cluster a context of its own",
                Quoted(context),
            )
        },
    )
}

pub fn alike_names(configuration: &Configuration) -> Vec<String> {
    clashes(
        configuration,
        |cluster| Some(resource_suffix(&cluster.name)),
        |a, b, _| {
            format!(
                "a stack cannot tell cluster {a} from {b}: their names must differ by more than hyphens"
            )
        },
    )
}

/// `describe` gets the names of two clusters that have the same `key`, and that key.
fn clashes(
    configuration: &Configuration,
    key: fn(&ClusterConfig) -> Option<String>,
    describe: fn(&str, &str, &str) -> String,
) -> Vec<String> {
    let mut owners = HashMap::new();
    let clashes = configuration.clusters().iter().filter_map(|cluster| {
        let key = key(cluster)?;
        let earlier = owners.insert(key.clone(), &cluster.name)?;
        Some(describe(earlier, &cluster.name, &key))
    });
    clashes.collect()
}
