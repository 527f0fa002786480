//! Pods, workloads and policies, from a seed. A real apiserver finds every object valid.
//!
//! ```
//! use harness::generate::Generator;
//!
//! let pod = Generator::new(7).pod("web");
//! assert_eq!(pod["metadata"]["name"], "web");
//! assert_eq!(pod, Generator::new(7).pod("web"));
//! ```

mod compliant;
mod container;
mod faults;
mod pod;
mod policy;
mod workload;

use serde_json::{Value, json};

pub use faults::pods_with_one_fault;
pub use workload::{WORKLOAD_KINDS, workload};

/// A source of random objects. The same seed gives the same sequence.
pub struct Generator {
    rng: fastrand::Rng,
}

impl Generator {
    /// Starts the sequence for `seed`.
    pub fn new(seed: u64) -> Self {
        Self { rng: fastrand::Rng::with_seed(seed) }
    }

    /// One of `choices`.
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// True with the given probability.
    pub fn chance(&mut self, probability: f64) -> bool {
        self.rng.f64() < probability
    }

    /// From one to three distinct `choices`, in any order.
    fn some<T: Clone>(&mut self, choices: &[T]) -> Vec<T> {
        let mut chosen = choices.to_vec();
        self.rng.shuffle(&mut chosen);
        chosen.truncate(self.rng.usize(1..=3));
        chosen
    }
}

/// A plain pod that passes every level at every version.
pub fn restricted_pod(name: &str) -> Value {
    let mut pod = baseline_pod(name);
    pod["spec"]["containers"][0]["securityContext"] = json!({
        "allowPrivilegeEscalation": false,
        "capabilities": {"drop": ["ALL"]},
        "runAsNonRoot": true,
        "seccompProfile": {"type": "RuntimeDefault"},
    });
    pod
}

/// A plain pod that passes `baseline` and fails `restricted`. Its container is named `app`.
pub fn baseline_pod(name: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name},
        "spec": {"containers": [{"name": "app", "image": "example.com/app:1"}]},
    })
}

/// A plain pod whose only fault under `baseline` is that its container `app` is privileged.
pub fn privileged_pod(name: &str) -> Value {
    let mut pod = baseline_pod(name);
    pod["spec"]["containers"][0]["securityContext"] = json!({"privileged": true});
    pod
}

/// The init containers and containers of a pod.
fn containers(pod: &mut Value) -> Vec<&mut Value> {
    let spec = pod["spec"].as_object_mut().expect("a pod has a spec");
    let lists =
        spec.iter_mut().filter(|(key, _)| ["containers", "initContainers"].contains(&&***key));
    lists.filter_map(|(_, list)| list.as_array_mut()).flatten().collect()
}

/// Removes a field, if `object` has it.
fn remove(object: &mut Value, field: &str) {
    if let Some(object) = object.as_object_mut() {
        object.remove(field);
    }
}

/// Appends to a list, which need not exist yet.
fn push(list: &mut Value, item: Value) {
    match list.as_array_mut() {
        Some(items) => items.push(item),
        None => *list = json!([item]),
    }
}
