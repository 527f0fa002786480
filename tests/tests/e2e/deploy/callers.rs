//! Credentials as a real apiserver presents them, and as a gateway reports them.

use harness::cluster::Options;
use harness::endpoint::Request;
use harness::event::{self, Encoding, Gateway};
use harness::fault::Silent;
use harness::tls::Certificates;
use harness::{Cluster, Endpoint, Environment, Server, cli, generate, wait};

use super::*;
use crate::support::*;

const BEARER: &str = "rvl_the-bearer-token-of-a-test";

#[test]
fn an_apiserver_gets_in_with_its_bearer_token_or_its_certificate_and_with_no_other() {
    let (own, foreign) = (Certificates::generate(), Certificates::generate());
    let user =
        json!({"token": BEARER, "client-certificate": own.cert_file, "client-key": own.key_file});
    let credentials =
        json!({"apiVersion": "v1", "kind": "Config", "users": [{"name": "*", "user": user}]});
    let plugin = json!({
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "WebhookAdmissionConfiguration",
        "kubeConfigFile": scratch::file("webhooks.json", credentials.to_string()),
    });
    let cluster = Cluster::start_with(
        &Options::default().configure_plugin("ValidatingAdmissionWebhook", &plugin),
    );

    let cases = [
        ("bearer", json!({"bearerTokens": [digest(BEARER)]}), true),
        ("certificate", json!({"clientCertificates": [Digest::of(own.der()).to_string()]}), true),
        ("another-bearer", json!({"bearerTokens": [digest("another")]}), false),
        (
            "another-certificate",
            json!({"clientCertificates": [Digest::of(foreign.der()).to_string()]}),
            false,
        ),
        ("another-address", json!({"sourceAddresses": ["192.0.2.0/24"]}), false),
    ];
    let clusters =
        cases.iter().map(|(name, callers, _)| ((*name).to_owned(), json!({"callers": callers})));
    let config =
        config_file(json!({"podSecurity": {}, "clusters": Value::Object(clusters.collect())}));
    let client_ca = ["--client-ca-file", scratch::text(&own.ca_file)];
    let server = Server::on(cluster.admin_kubeconfig()).config(&config).flags(&client_ca).start();

    let pods = format!(
        "/api/v1/namespaces/{}/pods?dryRun=All",
        cluster.namespace(&[(ENFORCE, "baseline")])
    );
    for (name, _, is_accepted) in cases {
        let flags = ["--config", scratch::text(&config), "--cluster", name];
        let registered =
            cli::register(cluster.admin_kubeconfig(), server.url(), server.ca_file(), &flags);
        if !is_accepted {
            assert_mentions(&registered.failure(1), "Ravelin does not accept this caller");
            continue;
        }
        registered.success();
        wait::until("the pod is refused on behalf of this cluster", || {
            let answer = cluster.api().post(&pods, &generate::privileged_pod("web"));
            let decisions = server.process().logged("decision");
            answer.status == 403 && decisions.last().is_some_and(|line| line["cluster"] == name)
        });
        let anonymous = Request::review(&format!("{PATH}/{name}"), &privileged("default"));
        assert_eq!(server.send(&anonymous).status, 403);
        cli::run_on(cluster.admin_kubeconfig(), &["unregister"]).success();
    }
    assert_not_logged(server.process(), &[BEARER]);
}

#[test]
fn a_function_takes_address_and_certificate_from_the_gateway_and_fetches_nothing_for_a_stranger() {
    let (certificates, mut secrets) = (Certificates::generate(), Silent::listen());
    let config = config_file(json!({"podSecurity": {}, "clusters": {
        "near": {"callers": {"sourceAddresses": ["192.0.2.10"], "pathTokens": [digest(TOKEN)]}},
        "far": {"callers": {"sourceAddresses": ["198.51.100.1"]}},
        "certified": {"callers": {"clientCertificates": [Digest::of(certificates.der()).to_string()]}},
        "open": {},
    }}));
    let environment = Environment::new().config(&config).set("RAVELIN_EXPOSURE", "internet");
    let function =
        function(&environment.secret(&format!("http://{}", secrets.address()), "{cluster}"));
    let request = |cluster: &str| {
        Request::review(&format!("{PATH}/{cluster}"), &privileged("default"))
            .header("x-forwarded-for", "198.51.100.1")
    };
    let near = format!("near/{TOKEN}");

    for gateway in Gateway::ALL {
        for cluster in ["near", "near/wrong", "far", "certified", "open", "unlisted"] {
            let answer = function.send_through(gateway, Encoding::Plain, &request(cluster));
            assert_eq!(answer.status, 403, "{gateway:?} {cluster}");
        }
    }
    assert_eq!(function.send_through(Gateway::Alb, Encoding::Plain, &request(&near)).status, 403);
    assert_eq!(secrets.connections(), 0);

    for gateway in [Gateway::HttpApi, Gateway::RestApi, Gateway::FunctionUrl] {
        let answer =
            function.send_through(gateway, Encoding::Plain, &request(&near).timeout("100ms"));
        assert_eq!(answer.status, 200, "{gateway:?}");
    }
    let mut certified =
        Gateway::HttpApi.event(&request("certified").timeout("100ms"), Encoding::Plain);
    let pem = scratch::read(&certificates.cert_file);
    certified["requestContext"]["authentication"] =
        json!({"clientCert": {"clientCertPem": pem, "validity": {}}});
    assert_eq!(event::response(&function.invoke(&certified).success()).status, 200);
    assert_not_logged(function.process(), &[TOKEN]);
}
