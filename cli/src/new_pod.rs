//! A new pod as validation sees it, with and without `warnOnly`.

use pod_security::Settings;
use pod_security::pod::Pod;
use serde_json::Value;

pub struct NewPod {
    /// As the mutating webhooks leave it. The apiserver's built-in plugin judges this one.
    pub submitted: Pod,
    /// With the fix, if `warnOnly` keeps that from changing the pod.
    fixed: Option<Pod>,
}

impl NewPod {
    /// `pod` has been through the mutating webhooks.
    pub fn read(settings: &Settings, namespace: &str, mut pod: Value) -> serde_json::Result<Self> {
        let submitted = Pod::deserialize(&pod)?;
        let would_change = settings.only_warns()
            && settings.fix(namespace, &mut pod).is_ok_and(|changes| !changes.is_empty());
        Ok(Self { submitted, fixed: would_change.then(|| Pod::deserialize(&pod)).transpose()? })
    }

    /// The pod as it stays under `warnOnly`, if the fix would have changed it.
    pub fn without_fix(&self) -> Option<&Pod> {
        self.fixed.as_ref().map(|_| &self.submitted)
    }

    /// The pod that Ravelin judges, so that `warnOnly` predicts what enforcing would refuse.
    pub fn when_enforcing(&self) -> &Pod {
        self.fixed.as_ref().unwrap_or(&self.submitted)
    }
}
