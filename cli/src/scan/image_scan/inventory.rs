//! Which workloads use which images.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use images::Pod;
use serde_json::Value;

/// By namespace, and within that by the image as it is written and the container's name.
#[derive(Default)]
pub struct Inventory(BTreeMap<String, BTreeMap<(String, String), Owners>>);

/// By `Kind/name`, each with the images that its pods are seen to run, and with the written one if a
/// template has it, since its next pod gets whatever that stands for by then.
type Owners = BTreeMap<Rc<str>, BTreeSet<String>>;

/// One image in one container, and who has it.
pub(super) struct Use<'a> {
    pub container: &'a str,
    /// With the digest that runs, where that is known.
    pub image: &'a str,
    pub owners: Vec<&'a str>,
}

impl Inventory {
    /// `status` is that of a running pod, and null for a template.
    pub fn add(
        &mut self,
        namespace: &str,
        owner: &Rc<str>,
        pod: &Value,
        status: &Value,
    ) -> anyhow::Result<()> {
        let lists = ["initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses"];
        let statuses = lists.iter().filter_map(|list| status[list].as_array()).flatten();
        let ids: HashMap<_, _> =
            statuses.filter_map(|it| it["name"].as_str().zip(it["imageID"].as_str())).collect();
        let uses = self.0.entry(namespace.to_owned()).or_default();
        for image in <Pod as serde::Deserialize>::deserialize(pod)?.images() {
            let owners = uses.entry((image.image.to_owned(), image.name.to_owned())).or_default();
            let running = ids.get(image.name).and_then(|id| image.as_running(id));
            owners
                .entry(Rc::clone(owner))
                .or_default()
                .insert(running.unwrap_or_else(|| image.image.to_owned()));
        }
        Ok(())
    }

    pub(super) fn namespaces(&self) -> impl Iterator<Item = (&str, Vec<Use<'_>>)> {
        self.0.iter().map(|(namespace, uses)| {
            let uses = uses.iter().flat_map(|((_, name), owners)| split(name, owners));
            (namespace.as_str(), uses.collect())
        })
    }
}

/// One use for each image.
fn split<'a>(container: &'a str, owners: &'a Owners) -> Vec<Use<'a>> {
    let mut by_image = BTreeMap::<&str, Vec<&str>>::new();
    for (owner, running) in owners {
        for image in running {
            by_image.entry(image).or_default().push(owner);
        }
    }
    by_image.into_iter().map(|(image, owners)| Use { container, image, owners }).collect()
}
