//! What the dispatcher may do in a cluster.

use harness::scratch;
use harness::webhooks::{Call, Webhooks};
use serde_json::json;

use super::{cluster, config, section, with};

#[test]
fn the_role_of_hooks_that_need_no_lookup_takes_earlier_rights_away() {
    let (cluster, webhooks) = (cluster(), Webhooks::start(Call::allow));
    let may_read_namespaces = |fields| {
        let config = config(&section(&[], &[with(webhooks.entry("a"), fields)]));
        let flags = ["--config", scratch::text(&config)];
        let user = cluster.user_with_rbac(&scratch::unique("dispatch"), &flags);
        cluster.kubectl(&["auth", "can-i", "get", "namespaces", "--as", &user.name]).stdout
    };
    let by_team = json!({"namespaceSelector": {"matchLabels": {"team": "a"}}});
    assert_eq!(may_read_namespaces(by_team).trim(), "yes");
    assert_eq!(may_read_namespaces(json!({})).trim(), "no");
    let role = cluster.api().get("/apis/rbac.authorization.k8s.io/v1/clusterroles/ravelin");
    assert_eq!(role.success()["rules"], json!(null));
}
