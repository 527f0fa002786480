//! The four shapes of the clouds' networks. A plugin is a description of one of them.

pub(crate) mod by_ordinal;
pub(crate) mod pod_annotations;
pub(crate) mod service_per_pod;
pub(crate) mod shared_service;

/// The readiness gate that Alibaba's controller opens once a Service's balancer reaches the pod.
pub(crate) fn readiness_gate(service: &str) -> String {
    format!("service.readiness.alibabacloud.com/{service}")
}
