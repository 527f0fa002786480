//! The labels and annotations that Alibaba's controller reads on a Service.

use shared::view::StringMap;

pub(super) const ID: &str = "service.beta.kubernetes.io/alibaba-cloud-loadbalancer-id";
pub(super) const ID_LABEL: &str = "service.k8s.alibaba/loadbalancer-id";
pub(super) const NLB_CLASS: &str = "alibabacloud.com/nlb";

/// One of the controller's annotations, by the end of its key.
pub(super) fn annotation(key: &str, value: &str) -> (String, String) {
    (format!("service.beta.kubernetes.io/alibaba-cloud-loadbalancer-{key}"), value.to_owned())
}

/// Without this, the controller leaves the listeners of a balancer that it did not make alone.
pub(super) fn override_listeners() -> (String, String) {
    annotation("force-override-listeners", "true")
}

/// The label that keeps kube-proxy away from a Service, whose balancer sends straight to pods.
pub(super) fn without_proxy() -> StringMap {
    [("service.kubernetes.io/service-proxy-name".to_owned(), "dummy".to_owned())].into()
}
