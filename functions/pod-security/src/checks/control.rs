//! Findings by the standard's controls, which are the same at both levels.

use std::borrow::Cow;

use super::check::Check;
use super::finding::{Finding, Subject};
use super::registry::CHECKS;
use super::violation::Violation;
use super::{capabilities_baseline, se_linux_options};
use crate::policy::Level;

/// What an exception calls the value of a field that is not set as required.
pub(crate) const UNSET: &str = "unset";
/// The control that `readOnly` limits.
pub(crate) const HOST_PATHS: &str = "hostPathVolumes";

impl Check {
    pub(super) fn control(&self) -> &'static str {
        self.id.split_once('_').map_or(self.id, |(control, _level)| control)
    }
}

/// The name of every control, sorted.
pub(crate) fn controls() -> Vec<&'static str> {
    let mut names: Vec<_> = CHECKS.iter().map(|check| check.control()).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// The least strict level that objects to `value` under a control, or to any value.
pub(crate) fn level_of(control: &str, value: Option<&str>) -> Level {
    match (control, value) {
        (_, Some(UNSET)) => Level::Restricted,
        ("capabilities", Some(name)) if capabilities_baseline::ALLOWED.contains(&name) => {
            Level::Restricted
        }
        _ => {
            let checks = CHECKS.iter().filter(|check| check.control() == control);
            checks.map(|check| check.level).min().unwrap_or(Level::Restricted)
        }
    }
}

impl Violation<'_> {
    /// The control that its findings fall under, which is how an exception names a check.
    pub fn control(&self) -> &'static str {
        let mut controls = self.findings.iter().map(|finding| self.control_of(finding));
        let first = controls.next().filter(|&first| controls.all(|other| other == first));
        first.unwrap_or(self.check.control())
    }

    /// The control of one finding. At `restricted`, the check on volume types finds hostPaths too.
    pub fn control_of(&self, finding: &Finding) -> &'static str {
        if finding.field == "hostPath" { HOST_PATHS } else { self.check.control() }
    }

    /// What an exception's `values` must hold to excuse one finding.
    pub fn value_of<'f>(&self, finding: &'f Finding) -> Cow<'f, str> {
        let Some(value) = finding.value.as_deref() else { return UNSET.into() };
        match (self.control_of(finding), finding.subject, finding.field) {
            ("hostNamespaces" | "restrictedVolumes", _, field) => field.into(),
            (_, Subject::Annotation(_), _) if value == "unconfined" => "Unconfined".into(),
            (_, _, se_linux_options::USER) => format!("user={value}").into(),
            (_, _, se_linux_options::ROLE) => format!("role={value}").into(),
            _ => value.into(),
        }
    }

    /// What to change in the pod.
    pub fn remedy(&self) -> String {
        let mut steps = Vec::new();
        for finding in &self.findings {
            let step = remedy(self.control_of(finding), finding.value.is_none());
            if !steps.contains(&step) {
                steps.push(step);
            }
        }
        steps.join("; ")
    }
}

fn remedy(control: &str, is_unset: bool) -> &'static str {
    match control {
        "allowPrivilegeEscalation" => "set securityContext.allowPrivilegeEscalation: false",
        "appArmorProfile" => "remove the AppArmor profile, or make it RuntimeDefault or Localhost",
        "capabilities" if is_unset => "set securityContext.capabilities.drop: [ALL]",
        "capabilities" => "take these capabilities out of securityContext.capabilities.add",
        "hostNamespaces" => "remove these fields from the pod's spec",
        "hostPathVolumes" => "use an emptyDir or a persistentVolumeClaim in place of the hostPath",
        "hostPorts" => "use a Service in place of hostPort, which hostNetwork sets for every port",
        "hostProbesAndHostLifecycle" => "remove host, so that the pod's own address is used",
        "privileged" => "remove securityContext.privileged",
        "procMount" => "remove securityContext.procMount",
        "restrictedVolumes" => "mount the storage through a persistentVolumeClaim or a csi volume",
        "runAsNonRoot" => "set securityContext.runAsNonRoot: true, and run as a user other than 0",
        "runAsUser" => "set securityContext.runAsUser to a user other than 0",
        "seLinuxOptions" => "remove the SELinux user and role, and use a type such as container_t",
        "seccompProfile" => "set securityContext.seccompProfile: {type: RuntimeDefault}",
        "sysctls" => "take these out of securityContext.sysctls",
        "windowsHostProcess" => "remove securityContext.windowsOptions.hostProcess",
        _ => "see the Pod Security Standards",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_control_has_a_remedy_of_its_own() {
        for control in controls() {
            assert_ne!(remedy(control, false), remedy("", false), "{control}");
        }
    }
}
