//! Finds the pods in each object that a scan reads, and the owner that they count as.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::Value;

use super::image_scan::Inventory;
use super::judge::{Judge, Origin};
use super::namespace::Namespace;
use super::object::{self, Identity, controller_of};
use crate::pod_template::{self, PodTemplate};
use crate::workload::Kind;

pub struct Survey {
    pub namespaces: BTreeMap<String, Namespace>,
    /// `None` unless the configuration has an `images` section.
    pub images: Option<Inventory>,
    pub judge: Judge,
    /// The custom kinds that have an object in which no template was found.
    pub without_template: BTreeSet<String>,
}

/// The kind of the objects in a list.
#[derive(Clone, Copy)]
pub enum Listed<'a> {
    BuiltIn(&'static Kind),
    Custom { group: &'a str, name: &'a str },
}

impl Listed<'_> {
    fn name(&self) -> &str {
        match self {
            Self::BuiltIn(kind) => kind.name,
            Self::Custom { name, .. } => name,
        }
    }
}

impl Survey {
    /// The workload that `object` counts as, or else the object itself, as `Kind/name`.
    pub fn owner_of(&self, kind: &str, object: &Value) -> String {
        let text = |key| object["metadata"][key].as_str().unwrap_or_default();
        let controller = controller_of(object).filter(|_| kind == "Pod");
        let nearest = controller.unwrap_or_else(|| format!("{kind}/{}", text("name")));
        let parent = self.namespaces.get(text("namespace")).and_then(|it| it.parents.get(&nearest));
        parent.map_or(nearest, ToString::to_string)
    }

    /// An object that cannot be read is named in its namespace, and ends nothing.
    pub fn add(&mut self, kind: Listed, json: &str) {
        if let Err(cause) = self.add_readable(kind, json) {
            let identity = Identity::of(json);
            if let Some(namespace) = self.namespaces.get_mut(&identity.namespace) {
                namespace.unread.push(identity.unread(kind.name(), cause));
            }
        }
    }

    fn add_readable(&mut self, kind: Listed, json: &str) -> anyhow::Result<()> {
        let mut object: Value = serde_json::from_str(json)?;
        let text = |key| object["metadata"][key].as_str().unwrap_or_default().to_owned();
        let (name, own) = (text("namespace"), format!("{}/{}", kind.name(), text("name")));
        // It may be newer than the list of namespaces, and is then left for the next scan.
        let Some(namespace) = self.namespaces.get_mut(&name) else { return Ok(()) };

        let (owner, templates) = match kind {
            Listed::Custom { group, .. } => (own.into(), pod_template::find(group, &object, &name)),
            Listed::BuiltIn(kind) => match owner(kind, own, &object, namespace) {
                Some(owner) => (owner, vec![PodTemplate::of(kind)]),
                None => return Ok(()),
            },
        };
        self.without_template.extend(templates.is_empty().then(|| kind.name().to_owned()));
        let pods = usize::from(matches!(kind, Listed::BuiltIn(kind) if kind.name == "Pod"));
        namespace.pods += pods;
        let status = object.get_mut("status").map(Value::take).filter(|_| pods > 0);
        let status = status.unwrap_or_default();
        // One template may stand within another, which must therefore be taken later.
        for template in templates.iter().rev() {
            let Some(mut pod) = template.take_pod(&mut object) else { continue };
            if template.is_partial() {
                namespace.judged_in_part.insert(Rc::clone(&owner));
            } else if let Some(images) = &mut self.images {
                images.add(&name, &owner, &pod, &status)?;
            }
            if self.judge.settings.exempts_namespace(&name) {
                continue;
            }
            let origin = Origin { namespace: &name, owner: &owner, template, pods };
            let debuggers = object::take_debuggers(&mut pod, &status);
            if !debuggers.is_empty() {
                self.judge.debuggers(namespace, &origin, pod.clone(), debuggers)?;
            }
            match self.judge.as_created_again(namespace, &origin, pod) {
                // Its controller reads it in a way of its own, and the report has a reservation.
                Err(_) if template.is_partial() => {}
                outcome => outcome?,
            }
        }
        Ok(())
    }
}

/// The owner that a built-in object counts as. `None` if it adds nothing to be judged.
fn owner(kind: &Kind, own: String, object: &Value, namespace: &mut Namespace) -> Option<Rc<str>> {
    let owner = match (kind.name, controller_of(object)) {
        ("ReplicaSet" | "Job", Some(parent)) => {
            let parent = Rc::<str>::from(parent);
            namespace.parents.insert(own, Rc::clone(&parent));
            // A Deployment has the template itself. Another controller may have made it up.
            let is_copy = parent.starts_with("Deployment/");
            (!is_copy && !object::is_earlier_revision(kind.name, object)).then_some(parent)?
        }
        ("Pod", Some(it)) => namespace.parents.get(&it).cloned().unwrap_or_else(|| it.into()),
        _ => own.into(),
    };
    (!object::has_finished(kind.name, &object["status"])).then_some(owner)
}
