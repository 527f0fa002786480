//! Keeps the dispatcher's calls to Services from starting further such calls.
//!
//! A call through the proxy is a CONNECT to `services/proxy`, which an apiserver submits for
//! admission. If a hook behind the proxy were asked about it, the calls would never end.

use serde_json::json;
use shared::Request;
use shared::cluster::ServicePort;
use shared::description::{Hook, RuleWithOperations};
use shared::matching::rules_meet;
use shared::review::Operation;

/// Whether the request is a call through the proxy to one of `services`.
pub(crate) fn is_call_to(services: &[ServicePort], request: &Request) -> bool {
    let Request { operation, resource, sub_resource, namespace, name, .. } = request;
    *operation == Operation::Connect
        && (&*resource.group, &*resource.resource, &**sub_resource) == ("", "services", "proxy")
        && services.iter().any(|it| it.namespace() == namespace && it.proxy_name() == *name)
}

/// CEL that is false for those calls, unless `rules` take none of them anyway.
pub(crate) fn exclusion(services: &[ServicePort], rules: &[RuleWithOperations]) -> Option<String> {
    let calls = Hook::new("").on(&[Operation::Connect], "v1", &["services/proxy"]).rules;
    let is_reached = rules.iter().any(|rule| calls.iter().any(|call| rules_meet(rule, call)));
    (is_reached && !services.is_empty()).then(|| {
        let names = services.iter().map(|it| format!("{}/{}", it.namespace(), it.proxy_name()));
        format!(
            "request.operation != 'CONNECT' || request.resource.resource != 'services' \
             || !(request.namespace + '/' + request.name in {})",
            json!(names.collect::<Vec<_>>()),
        )
    })
}
