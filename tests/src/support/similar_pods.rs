//! Random pods for the tests of strategic merge.

use fastrand::Rng;
use serde_json::{Value, json};

use super::common::merged;

/// Draws from so few values that any two pods share some items, and differ in others.
pub struct SimilarPods {
    rng: Rng,
    /// Whether a list may have two items with one key.
    pub repeats_keys: bool,
}

impl SimilarPods {
    /// Starts the sequence for `seed`.
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), repeats_keys: false }
    }

    fn word(&mut self) -> Value {
        json!(["a", "b"][self.rng.usize(..2)])
    }

    fn keys(&mut self) -> Vec<u8> {
        let mut keys = vec![1, 2, 3, 4, 5];
        keys.extend(self.repeats_keys.then_some(1));
        self.rng.shuffle(&mut keys);
        keys.truncate(self.rng.usize(..=5));
        keys
    }

    fn keyed(&mut self, key: &str, rest: impl Fn(&mut Self) -> Value) -> Value {
        let identity =
            |n: u8| if key == "containerPort" { json!(n) } else { json!(format!("k{n}")) };
        self.keys().into_iter().map(|n| merged(rest(self), json!({key: identity(n)}))).collect()
    }

    /// `object` without a quarter of its fields.
    fn some_of(&mut self, mut object: Value) -> Value {
        object.as_object_mut().expect("it is a map").retain(|_, _| self.rng.u8(..4) > 0);
        object
    }

    fn metadata(&mut self) -> Value {
        let finalizers: Vec<_> =
            Self::new(self.rng.u64(..)).keys().iter().map(u8::to_string).collect();
        let labels = json!({"a/b~c": self.word(), "tier": self.word()});
        let metadata = json!({
            "labels": self.some_of(labels),
            "finalizers": finalizers,
            "ownerReferences": self.keyed("uid", |p| json!({"name": p.word()})),
        });
        self.some_of(metadata)
    }

    fn container(&mut self) -> Value {
        let container = json!({
            "image": self.word(),
            "args": [self.word(), self.word()],
            "env": self.keyed("name", |p| json!({"value": p.word()})),
            "envFrom": [{"prefix": self.word()}],
            "ports": self.keyed("containerPort", |p| json!({"name": p.word()})),
            "volumeMounts": self.keyed("mountPath", |p| json!({"name": p.word()})),
            "volumeDevices": self.keyed("devicePath", |p| json!({"name": p.word()})),
            "resources": {"limits": {"cpu": "1000m"}, "claims": self.keyed("name", |_| json!({}))},
            "securityContext": {"capabilities": {"add": [self.word()]}},
        });
        self.some_of(container)
    }

    fn volume(&mut self) -> Value {
        match self.rng.u8(..4) {
            0 => json!({"emptyDir": {}}),
            1 => json!({"secret": {"secretName": self.word()}}),
            _ => json!({"ephemeral": {"volumeClaimTemplate": {"metadata": self.metadata()}}}),
        }
    }

    /// The next pod.
    pub fn pod(&mut self) -> Value {
        let spec = json!({
            "containers": self.keyed("name", Self::container),
            "initContainers": self.keyed("name", Self::container),
            "ephemeralContainers": self.keyed("name", Self::container),
            "volumes": self.keyed("name", Self::volume),
            "imagePullSecrets": self.keyed("name", |_| json!({})),
            "schedulingGates": self.keyed("name", |_| json!({})),
            "resourceClaims": self.keyed("name", |p| json!({"resourceClaimName": p.word()})),
            "hostAliases": self.keyed("ip", |p| json!({"hostnames": [p.word()]})),
            "topologySpreadConstraints":
                self.keyed("topologyKey", |p| json!({"whenUnsatisfiable": p.word()})),
            "tolerations": self.keyed("key", |_| json!({})),
            "nodeSelector": {"zone": self.word()},
        });
        let metadata = merged(self.metadata(), json!({"name": "web"}));
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": self.some_of(spec)})
    }

    /// Adds items that no other pod has, as other mutators would, and moves items about.
    pub fn drift(&mut self, value: &mut Value) {
        match value {
            Value::Object(fields) => fields.values_mut().for_each(|field| self.drift(field)),
            Value::Array(items) => {
                items.iter_mut().for_each(|item| self.drift(item));
                for (n, model) in items.clone().into_iter().enumerate().take(self.rng.usize(..3)) {
                    let renamed = |(key, old): (&String, &Value)| match old {
                        Value::String(_) => (key.clone(), json!(format!("live{n}"))),
                        Value::Number(_) => (key.clone(), json!(100 + n)),
                        _ => (key.clone(), old.clone()),
                    };
                    let item = model.as_object().map(|fields| fields.iter().map(renamed).collect());
                    let item = item.unwrap_or(json!(format!("live{n}")));
                    items.insert(self.rng.usize(..=items.len()), item);
                }
                if self.rng.bool() {
                    self.rng.shuffle(items);
                }
            }
            _ => {}
        }
    }
}
