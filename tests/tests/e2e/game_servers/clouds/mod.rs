//! The network types of the five clouds besides AWS. The tests make the clouds' writes.

mod by_ordinal;
mod calls;
mod forgery;
mod parameters;
mod pod_annotations;
mod service_per_pod;
mod shared_service;
mod upgrade;

use std::sync::LazyLock;

use harness::game::{self, GamePod, STATUS};
use harness::scratch;
use serde_json::{Value, json};

use super::fixture::{Case, Fixture, waiting};
use crate::support::text;

pub const SLB: &str = "AlibabaCloud-SLB";
pub const ALIBABA_NLB: &str = "AlibabaCloud-NLB";
pub const MULTI: &str = "AlibabaCloud-Multi-NLBs";
pub const AUTO: &str = "AlibabaCloud-AutoNLBs";
pub const AUTO_V2: &str = "AlibabaCloud-AutoNLBs-V2";
pub const ALIBABA_ID: &str = "service.beta.kubernetes.io/alibaba-cloud-loadbalancer-id";
const ID_LABEL: &str = "service.k8s.alibaba/loadbalancer-id";
const HASH: &str = "game.kruise.io/network-config-hash";
const NLB_CLASS: &str = "alibabacloud.com/nlb";

/// A control plane on which every provider is on.
pub fn clouds() -> &'static Fixture {
    static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
        let crds = [game::example("crds.yaml"), game::alibaba_crds()];
        Fixture::start(&crds, &game::config_with(game::ALL_PROVIDERS))
    });
    &FIXTURE
}

/// The id of a load balancer that no other test uses.
pub fn new_id() -> String {
    scratch::unique("lb")
}

/// The status after one more update, which must not warn.
#[track_caller]
fn next_status(pod: &GamePod) -> Value {
    let answer = pod.trigger();
    assert_eq!((answer.status, answer.warnings()), (200, vec![]), "{}", answer.body);
    pod.status()
}

#[track_caller]
fn next_state(pod: &GamePod) -> Value {
    next_status(pod)["currentNetworkState"].take()
}

/// One address of a status, with one port.
fn address(ip: &str, name: &str, protocol: &str, port: impl Into<Value>) -> Value {
    json!({"ip": ip, "ports": [{"name": name, "protocol": protocol, "port": port.into()}]})
}

/// One field of each port of a Service.
pub fn of_ports(service: &Value, field: &str) -> Vec<Value> {
    service["spec"]["ports"].as_array().unwrap().iter().map(|port| port[field].clone()).collect()
}

impl Case<'_> {
    #[track_caller]
    fn get(&self, plural: &str, name: &str) -> Value {
        self.api.get(&format!("{}/{name}", self.collection(plural))).success()
    }

    #[track_caller]
    fn patch(&self, plural: &str, name: &str, patch: Value) -> Value {
        self.api.patch(&format!("{}/{name}", self.collection(plural)), &patch).success()
    }

    fn names(&self, plural: &str) -> Vec<String> {
        self.list(plural).iter().map(|it| text(&it["metadata"]["name"]).to_owned()).collect()
    }

    /// What a cloud does once a Service's load balancer works.
    #[track_caller]
    fn give_ingress(&self, service: &str, ip: &str) {
        let ingress = json!([{"ip": ip, "hostname": format!("{service}.example.com")}]);
        let status = json!({"status": {"loadBalancer": {"ingress": ingress}}});
        self.patch("services", &format!("{service}/status"), status);
    }

    /// Asserts that an update changes nothing.
    #[track_caller]
    fn assert_settled(&self, pod: &GamePod) {
        let (before, status) = (self.snapshot(), pod.status());
        assert_eq!(next_status(pod), status);
        assert_eq!(self.snapshot(), before);
    }

    /// Asserts that a dry run of the pod's next update is admitted, and writes nothing.
    #[track_caller]
    fn assert_dry_run_writes_nothing(&self, pod: &GamePod) {
        let before = self.snapshot();
        let answer = self.api.patch(&format!("{}?dryRun=All", pod.path("pods")), &json!({}));
        assert_eq!((answer.status, answer.warnings()), (200, vec![]), "{}", answer.body);
        assert_eq!(self.snapshot(), before);
    }
}
