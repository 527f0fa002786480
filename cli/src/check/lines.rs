//! The lines at which the parts of a workload's pod are written.

use std::cell::OnceCell;
use std::collections::HashMap;

use pod_security::checks::{Finding, Subject};
use shared::yaml::Node;

use super::manifest::Workload;
use crate::pod_template::Shape;

const CONTAINERS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];

pub struct Lines<'a> {
    parent: &'a Node,
    spec: &'a Node,
    shape: Shape,
    /// The first container or volume of each name, by its list.
    named: OnceCell<HashMap<(&'a str, &'a str), &'a Node>>,
}

impl<'a> Lines<'a> {
    pub fn of(Workload { manifest, template, .. }: &'a Workload) -> Self {
        let [parent, spec] =
            [template.parent(), &template.spec].map(|it| manifest.node.nearest(it));
        Self { parent, spec, shape: template.shape, named: OnceCell::new() }
    }

    /// The item of one of the spec's lists. `None` for what a webhook added.
    pub fn item(&self, list: &str, name: &str) -> Option<&'a Node> {
        let named = self.named.get_or_init(|| {
            let lists = CONTAINERS.into_iter().chain(["volumes"]);
            let items = lists.flat_map(|list| {
                let items = self.spec.get(list).map(Node::items).unwrap_or_default().iter().rev();
                items.map(move |it| {
                    ((list, it.get("name").and_then(Node::as_str).unwrap_or_default()), it)
                })
            });
            items.collect()
        });
        named.get(&(list, name)).copied()
    }

    /// The line of the field, or of what should hold it. `None` for what a webhook added.
    pub fn of_finding(&self, finding: &Finding) -> Option<usize> {
        let subject = match finding.subject {
            Subject::Pod => self.spec,
            Subject::Container(container) => {
                let item = CONTAINERS.iter().find_map(|list| self.item(list, &container.name));
                // A partial template may be the container itself, and no webhook has seen it.
                item.or(
                    matches!(self.shape, Shape::Partial | Shape::Container).then_some(self.spec)
                )?
            }
            Subject::Volume(volume) => self.item("volumes", &volume.name)?,
            Subject::Annotation(key) => self.parent.nearest(["metadata", "annotations", key]),
        };
        Some(subject.nearest(finding.field.split('.')).line())
    }
}
