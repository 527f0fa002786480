//! A cluster that was set up for release 0.1.0, which passed over the clouds' tables.

use harness::environment::config_file;
use harness::{Endpoint, Review, Server, cli};

use super::*;
use crate::support::{TestCluster, assert_allowed, assert_mentions};

const OLD_TABLES: &str = "kubernetes = {enable = true, hostPort = {min_port = 1, max_port = 9}}\n";
const CLOUD_TABLES: &str = "
    alibabacloud = {enable = true, slb = {min_port = 1, max_port = 9}, nlb = {min_port = 1, max_port = 9}}
    volcengine = {enable = true, clb = {min_port = 0, max_port = 9}}";

#[test]
fn missing_rights_and_an_invalid_table_give_warnings() {
    let cluster = TestCluster::start();
    game::prepare(&cluster, &game::example("crds.yaml"));
    let old = game::config_with(OLD_TABLES);
    let user = cluster.user_with_rbac("older", &["--config", scratch::text(&old)]);
    let config = game::config_with(&[OLD_TABLES, CLOUD_TABLES].concat());
    let server = Server::on(&cluster.kubeconfig(&user)).config(&config).start();
    let (admin, flags) = (cluster.admin_kubeconfig(), ["--config", scratch::text(&config)]);
    let off = "providers.toml: [volcengine] stays off, with all of its network types: clb needs a min_port above 0";
    let lacking = "it may not get podeips, get poddnats, list services, list nlbs,";

    let registered = cli::register(admin, server.url(), server.ca_file(), &flags);
    let warnings = registered.stderr.clone();
    registered.success();
    assert_mentions(&warnings, off);
    assert_mentions(&warnings, &format!("game-server-pod works, but {lacking}"));
    assert_mentions(&cli::run(&[&["validate"], &flags[..]].concat()).success(), off);
    let status = || cli::run_on(admin, &[&["status"], &flags[..]].concat()).success();
    assert_mentions(&status(), lacking);

    let create = |name| {
        server.review("/validate-v1alpha1-gss", &Review::create("default", game::set(name, &[])))
    };
    assert_allowed(&create(SLB));
    assert_eq!(create("Volcengine-EIP")["allowed"], false);
    let rbac = cli::run(&[&["rbac", "--service-account", "default/older"], &flags[..]].concat());
    let rbac = scratch::file("rbac.yaml", rbac.success());
    cluster.kubectl(&["apply", "-f", scratch::text(&rbac)]).success();
    cluster.await_rbac();
    assert!(!status().contains("may not"));
}

#[test]
fn a_type_that_is_left_to_upstream_stays_there() {
    let providers = scratch::file("providers.toml", CLOUD_TABLES);
    let case = clouds().own_case("AlibabaCloud-EIP", &[]);
    for (left, is_patched) in [("AlibabaCloud-EIP", false), (SLB, true)] {
        let config = config_file(
            json!({"gameServers": {"providerConfig": providers, "upstreamNetworkTypes": [left]}}),
        );
        let review = Review::create(&case.namespace, case.pod(0).manifest);
        let answer = case.fixture.serve(&config).review(game::POD_PATH, &review);
        assert_allowed(&answer);
        assert_eq!(answer["patch"].is_string(), is_patched);
    }
}
