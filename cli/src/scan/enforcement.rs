//! Whether a cluster enforces the settings that a scan goes by.

use pod_security::{PodSecurity, PodSecurityFix};
use registration::Store;
use serde::Serialize;
use shared::{Instance, Webhook};

/// How much is known of the level in force in a namespace.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Enforcement {
    /// The cluster's registration was made from these settings.
    Registered,
    #[default]
    Assumed,
    Suspended,
    /// The registration leaves the namespace out, so only its label counts.
    LeftOut,
}

/// What the registration of `pod-security` says.
pub struct Registration {
    enforcement: Enforcement,
    left_out: Vec<String>,
    /// Why the levels may not be in force.
    pub doubt: Option<String>,
    /// Whether `pod-security` runs these settings, and their fix is not called.
    lacks_fix: bool,
}

impl Registration {
    pub async fn read(store: &Store, instances: &[Instance], has_file: bool) -> Self {
        let mut registration = Self::of_validator(store, instances, has_file).await;
        let fix = instances.iter().find(|it| it.endpoint.name == PodSecurityFix::NAME);
        if fix.is_some() && registration.enforcement == Enforcement::Registered {
            let coverage = registration::coverage(store, PodSecurityFix::NAME, fix).await;
            registration.lacks_fix = !matches!(coverage, Ok(Some(it)) if !it.is_suspended);
            let doubt =
                "pod-security-fix is not found registered and live, so pods are judged without it";
            registration.doubt = registration.lacks_fix.then(|| doubt.to_owned());
        }
        registration
    }

    async fn of_validator(store: &Store, instances: &[Instance], has_file: bool) -> Self {
        let instance = instances.iter().find(|it| it.endpoint.name == PodSecurity::NAME);
        let new =
            |enforcement, left_out, doubt| Self { enforcement, left_out, doubt, lacks_fix: false };
        let assumed = |why: &str, left_out| {
            new(
                Enforcement::Assumed,
                left_out,
                Some(format!("the levels in force are assumed: {why}")),
            )
        };
        let mut coverage = match registration::coverage(store, PodSecurity::NAME, instance).await {
            Ok(Some(coverage)) => coverage,
            Ok(None) => return assumed("pod-security is not registered here", Vec::new()),
            Err(error) => return assumed(&error.to_string(), Vec::new()),
        };
        if !coverage.has_same_settings {
            // Other settings may exempt a namespace that these do not.
            coverage.left_out.retain(|name| name == "kube-system");
        }
        let left_out = coverage.left_out;
        match (coverage.is_suspended, coverage.has_same_settings, has_file) {
            (true, ..) => {
                let doubt = "pod-security is suspended, so until `ravelin resume` only the \
                             built-in plugin enforces anything";
                new(Enforcement::Suspended, left_out, Some(doubt.to_owned()))
            }
            (_, true, _) => new(Enforcement::Registered, left_out, None),
            (.., true) => assumed("pod-security was registered from other settings", left_out),
            (.., false) => {
                assumed("pod-security was registered from a configuration; pass --config", left_out)
            }
        }
    }

    pub fn lacks_fix_in(&self, name: &str) -> bool {
        self.lacks_fix || self.in_namespace(name) == Enforcement::LeftOut
    }

    pub fn in_namespace(&self, name: &str) -> Enforcement {
        let is_left_out = self.left_out.iter().any(|it| it == name);
        if is_left_out { Enforcement::LeftOut } else { self.enforcement }
    }
}
