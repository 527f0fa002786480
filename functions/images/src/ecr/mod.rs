//! Amazon ECR: its host names, its token, and the findings of its scans.

mod api;
mod host;
mod scan;

pub(crate) use api::Ecr;
pub(crate) use host::EcrHost;
pub(crate) use scan::{Finding, Scan, Severity};
