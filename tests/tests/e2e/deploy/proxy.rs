//! A function's lookups with a stored kubeconfig that has `proxy-url` and `tls-server-name`.

use harness::Endpoint;
use harness::proxy::Proxy;
use harness::support::onboard::with_cluster_settings;

use super::*;
use crate::support::*;

#[test]
fn a_lookup_goes_through_the_proxy_and_checks_the_server_name() {
    let cluster = shared_cluster();
    let (proxy, namespace) = (Proxy::to(cluster.url()), cluster.baseline_namespace());
    let function_with = |proxy_url, name| {
        let settings = json!({
            "server": "https://apiserver.invalid",
            "proxy-url": proxy_url,
            "tls-server-name": name,
        });
        function(&from_secret(&with_cluster_settings(&cluster.reader, settings)))
    };
    let with_tls = proxy.behind_tls(cluster.certificates());
    for url in [proxy.url("http"), with_tls.url("https"), proxy.url("socks5")] {
        let function = function_with(url, "localhost");
        assert_violation(&function.review(PATH, &privileged(&namespace)));
        assert_not_logged(function.process(), &["p%40ss", "p@ss"]);
    }
    let misnamed = function_with(proxy.url("http"), "other");
    assert_lookup_fails(&misnamed, &namespace, "10s", "not valid for name");
}
