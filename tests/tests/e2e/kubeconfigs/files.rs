//! How kubeconfigs are written, merged and combined with the environment.

use harness::fault::dead_address;
use harness::proxy::Proxy;

use super::*;

#[test]
fn wrapped_empty_repeated_and_half_filled_fields_are_read_as_by_kubectl() {
    let (cluster, admin) = (shared_cluster(), admin());
    let authority = BASE64_STANDARD.encode(scratch::read(cluster.ca_file()));
    let (first, second) = authority.split_at(76);
    let (server, token) = (cluster.url(), text(&admin["users"][0]["user"]["token"]));
    let yaml = format!(
        r#"apiVersion: v1
kind: Config
current-context: dev
clusters:
- name: dev
  cluster:
    server: {server}
    certificate-authority: ""
    proxy-url: ""
    tls-server-name: ""
    certificate-authority-data: |
      {first}
      {second}
users:
- name: dev
  user: {{token: "{token}", tokenFile: "", client-certificate-data: "", client-key-data: ""}}
contexts:
- name: dev
  context: {{cluster: dev, user: dev}}
"#
    );
    for more in ["", "- name: unused\n  context: {namespace: shop}\n", "kind: Config\n"] {
        let file = scratch::file("kubeconfig", format!("{yaml}{more}"));
        cluster.kubectl(&["--kubeconfig", scratch::text(&file), "get", "ns", "default"]).success();
        assert_works_everywhere(cluster, &file);
    }
}

#[test]
fn a_missing_file_and_an_empty_current_context_do_not_count_in_a_list() {
    let blank = scratch::file("blank", "apiVersion: v1\nkind: Config\ncurrent-context: \"\"\n");
    let absent = blank.with_file_name("absent");
    let list = std::env::join_paths([&*absent, &blank, shared_cluster().admin_kubeconfig()]);
    assert_scanned(scan(list.unwrap(), &[]));
    assert_mentions(&scan(&absent, &[]).failure(2), &format!("cannot read {}", absent.display()));
}

#[test]
fn a_token_is_trimmed_and_a_server_needs_no_scheme() {
    let cluster = shared_cluster();
    let token = format!("{}\n", text(&admin()["users"][0]["user"]["token"]));
    let beside = with_user(json!({"tokenFile": "token"}));
    scratch::write(&beside.with_file_name("token"), &token);
    assert_scanned(scan(&beside, &[]));

    let server = json!({"server": cluster.url().strip_prefix("https://")});
    let kubeconfig = with_cluster_settings(&with_user(json!({"token": token})), server);
    assert_works_everywhere(cluster, &kubeconfig);
}

#[test]
fn a_setting_that_cannot_work_is_named_and_not_quoted() {
    let token = "s3cret\nmore";
    let server = |url: &str| {
        with_cluster_settings(shared_cluster().admin_kubeconfig(), json!({"server": url}))
    };
    let provider = json!({"name": "oidc", "config": {"id-token": token}});
    let credential = json!({"kind": "ExecCredential", "status": {"token": token}}).to_string();
    let plugin = json!({"command": "printf", "args": ["%s", credential]});
    let script = |text| with_user(json!({"exec": {"command": "sh", "args": ["-c", text]}}));
    for (kubeconfig, cause) in [
        (with_user(json!({"token": token})), "the token has a line break"),
        (with_user(json!({"auth-provider": provider})), "the token has a line break"),
        (with_user(json!({"exec": plugin})), "its plugin gave a token with a control character"),
        (script("echo s3cret; exit 3"), r#"its plugin "sh" failed with exit status: 3"#),
        (script("echo 'status: {token: s3cret'"), "its plugin must print an ExecCredential"),
        (with_user(json!({"token": [token]})), "a field has the wrong type"),
        (server("ftp://127.0.0.1"), "server must be a URL"),
        (server("https://:6443"), "server must be a URL"),
        (server(&format!("https://127.0.0.1/{}", "a".repeat(65_510))), "server must be a URL"),
    ] {
        let error = scan(&kubeconfig, &[]).failure(2);
        assert!(error.contains(cause) && !error.contains("s3cret"), "{error}");
    }
    let function = function(&from_secret(&with_user(json!({"token": token}))));
    assert_lookup_fails(&function, "default", "10s", "the token has a line break");
}

#[test]
fn the_environments_proxy_is_for_other_machines_and_no_proxy_does_not_cancel_proxy_url() {
    let (cluster, dead) = (shared_cluster(), format!("http://{}", dead_address()));
    assert_scanned(scan(cluster.admin_kubeconfig(), &[("HTTPS_PROXY", &dead)]));

    let proxy = Proxy::to(cluster.url()).url("http");
    let far = json!({"server": "https://apiserver.invalid", "tls-server-name": "localhost"});
    let far = with_cluster_settings(cluster.admin_kubeconfig(), far);
    assert_scanned(scan(&far, &[("HTTPS_PROXY", &proxy), ("NO_PROXY", "other.invalid,,[")]));
    let error = scan(&far, &[("HTTPS_PROXY", &dead)]).failure(1);
    assert_mentions(&error, "cannot connect through the proxy: ");
    assert_mentions(&error, "or else HTTPS_PROXY and NO_PROXY");

    let own = with_cluster_settings(&far, json!({"proxy-url": proxy}));
    assert_scanned(scan(&own, &[("HTTPS_PROXY", &dead), ("NO_PROXY", "*")]));
}
