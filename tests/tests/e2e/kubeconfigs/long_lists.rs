//! A list that takes longer than the apiserver remembers its start.

use std::sync::atomic::{AtomicBool, Ordering};

use harness::cluster::Options;
use harness::{api_proxy, generate, wait};

use super::*;

#[test]
fn a_scan_goes_on_after_its_token_has_expired_and_sees_each_pod_once() {
    static HAS_EXPIRED: AtomicBool = AtomicBool::new(false);
    let flags = ["--etcd-compaction-interval=1s", "--watch-cache=false"].map(String::from).into();
    let cluster =
        std::sync::Arc::new(Cluster::start_with(&Options { flags, ..Options::default() }));
    for index in 0..260 {
        let pod = generate::baseline_pod(&format!("web-{index}"));
        cluster.api().post("/api/v1/namespaces/default/pods", &pod).success();
    }
    // The proxy's thread outlives the test, and must not keep the cluster running.
    let weak = std::sync::Arc::downgrade(&cluster);
    let slow = api_proxy::kubeconfig(&cluster, cluster.admin_kubeconfig(), move |call| {
        if call.target.contains("continue=") && !HAS_EXPIRED.load(Ordering::Relaxed) {
            let api = weak.upgrade().unwrap().api();
            wait::until("the token has expired", || api.get(&call.target).status == 410);
            HAS_EXPIRED.store(true, Ordering::Relaxed);
        }
        false
    });

    let report = scan(&slow, &[]).success();
    assert!(HAS_EXPIRED.load(Ordering::Relaxed));
    let row = report.lines().find(|line| line.starts_with("default ")).unwrap();
    assert_eq!(row.split_whitespace().nth(1), Some("260"), "{report}");
}
