//! The checks, one to a file. Each finds what is wrong as data, and words it in a second step.
//!
//! ```
//! use pod_security::checks::evaluate;
//! use pod_security::policy::{Level, NEWEST_RELEASE};
//!
//! let pod = serde_json::from_str(r#"{"spec": {"hostPID": true}}"#).unwrap();
//! let violations = evaluate(&pod, Level::Baseline, NEWEST_RELEASE);
//! assert_eq!(violations[0].findings[0].field, "hostPID");
//! assert_eq!(violations[0].to_string(), "host namespaces (hostPID=true)");
//! ```

mod affected;
mod check;
mod clause;
pub(crate) mod control;
mod finding;
mod registry;
pub(crate) mod surely;
mod violation;
pub(crate) mod wording;

mod allow_privilege_escalation;
mod app_armor_profile;
mod capabilities_baseline;
mod capabilities_restricted;
mod host_namespaces;
mod host_path_volumes;
mod host_ports;
mod host_probes;
mod privileged;
mod proc_mount;
mod proc_mount_restricted;
mod restricted_volumes;
mod run_as_non_root;
mod run_as_user;
mod se_linux_options;
mod seccomp_profile_baseline;
mod seccomp_profile_restricted;
mod sysctls;
mod windows_host_process;

pub(crate) use affected::Affected;
pub use affected::AffectedContainers;
pub use check::Check;
pub use finding::{Finding, Subject};
pub use registry::evaluate;
pub(crate) use registry::passes_everywhere;
pub(crate) use seccomp_profile_baseline::{CONTAINER_SECCOMP_PREFIX, POD_SECCOMP_ANNOTATION};
pub use violation::Violation;
pub(crate) use violation::Wordings;
pub use wording::Wording;
