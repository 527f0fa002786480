//! The objects that `check` judges.

use std::sync::Arc;

use shared::Request;
use shared::yaml::Node;

use crate::findings;
use crate::pod_template::PodTemplate;

/// One pod template of an object.
pub struct Workload {
    pub manifest: Manifest,
    pub template: PodTemplate,
    /// Whether this is the object's first template, under which the object itself is judged.
    pub is_first: bool,
}

/// One object, and where it is written.
#[derive(Clone)]
pub struct Manifest {
    pub file: Arc<str>,
    pub api_version: String,
    pub kind: String,
    /// As in a review: a Namespace has its own name here, and another cluster-scoped object none.
    pub namespace: String,
    pub name: String,
    /// The plural of its kind.
    pub resource: String,
    /// Whether nothing shows that it is namespaced, as it is taken to be.
    pub may_be_cluster_scoped: bool,
    pub node: Node,
}

impl Manifest {
    /// The request that creates it in `namespace`, without the object and its name.
    pub fn request(&self, namespace: &str) -> Request {
        findings::creation(&self.api_version, &self.kind, self.resource.clone(), namespace)
    }
}
