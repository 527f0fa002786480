//! How a function gets into its clusters.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use harness::cluster::Options;
use harness::endpoint::Request;
use harness::fault::Silent;
use harness::process;
use harness::relay::Relay;
use harness::tls::Certificates;
use harness::{Cluster, Endpoint, Environment, Review, programs, wait};

use super::*;
use crate::support::*;

/// A copy of a kubeconfig, after `change`.
fn edited(kubeconfig: &Path, change: impl FnOnce(&mut Value)) -> PathBuf {
    let mut kubeconfig = json_file(kubeconfig);
    change(&mut kubeconfig);
    scratch::file("kubeconfig", kubeconfig.to_string())
}

/// A function whose way to the apiserver the test controls.
fn function_behind_relay(cluster: &TestCluster) -> (Relay, harness::Emulator) {
    let network = Relay::to(cluster.url());
    let kubeconfig = edited(&cluster.reader, |kubeconfig| {
        kubeconfig["clusters"][0]["cluster"]["server"] =
            json!(format!("https://{}", network.address()));
    });
    (network, function(&Environment::new().kubeconfig(&kubeconfig)))
}

fn lookup_error(verdict: &Value) -> &str {
    assert_eq!(verdict["status"]["code"], 500, "{verdict}");
    text(&verdict["auditAnnotations"]["error"])
}

#[test]
fn one_process_gives_two_clusters_their_own_verdicts_with_a_token_and_a_certificate() {
    let client = Certificates::generate();
    let flags = vec![format!("--client-ca-file={}", client.ca_file.display())];
    let (strict, lax) =
        (shared_cluster(), Cluster::start_with(&Options { flags, ..Options::default() }));
    let user =
        harness::identity::User { name: "rcgen self signed cert".to_owned(), token: String::new() };
    lax.grant(&user, &json!([{"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get"]}]));
    let namespace = strict.baseline_namespace();
    lax.api().post("/api/v1/namespaces", &json!({"metadata": {"name": namespace}})).success();

    let [certificate, key] = [&client.cert_file, &client.key_file]
        .map(|file| BASE64_STANDARD.encode(scratch::read(file)));
    let certified = edited(lax.admin_kubeconfig(), |kubeconfig| {
        kubeconfig["users"][0]["user"] =
            json!({"client-certificate-data": certificate, "client-key-data": key});
        kubeconfig["contexts"][0]["name"] = json!("arn:aws:eks:us-east-1:123456789012:cluster/lax");
    });
    let folder = scratch::unique("kubeconfig");
    for (name, kubeconfig) in
        [("strict", &strict.reader), ("lax", &certified), ("canary", &strict.reader)]
    {
        moto().create_secret(&format!("{folder}/{name}"), &scratch::read(kubeconfig));
    }
    let config = config_file(json!({"podSecurity": {}, "clusters": {
        "strict": {},
        "lax": {"context": "arn:aws:eks:us-east-1:123456789012:cluster/lax"},
        "canary": {"podSecurity": {"warnOnly": true}},
    }}));
    let function = function(
        &Environment::new().config(&config).secret(moto().url(), &format!("{folder}/{{cluster}}")),
    );
    let review = |cluster| function.review(&format!("{PATH}/{cluster}"), &privileged(&namespace));

    for _ in 0..2 {
        assert_violation(&review("strict"));
        assert_eq!(
            review("lax")["auditAnnotations"],
            json!({"enforce-policy": "privileged:latest"})
        );
        assert_eq!(
            review("canary")["warnings"],
            json!([format!("would be denied without warnOnly: {}", violation())])
        );
    }
    assert_not_logged(function.process(), &[certificate, key]);
    assert_not_logged(function.process(), &secrets_in(&strict.reader));
}

#[test]
fn a_slow_list_is_sent_once_and_one_after_a_freeze_arrives() {
    let cluster = shared_cluster();
    let (network, function) = function_behind_relay(cluster);
    let [first, slow, thawed] = [(); 3].map(|()| cluster.namespace(&[]));
    let scan = |name: &str| {
        let labelled = |labels| {
            let metadata = json!({"name": name, "labels": labels});
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
        };
        let (old, new) = (labelled(json!({})), labelled(json!({ENFORCE: "baseline"})));
        assert_allowed(&function.review(PATH, &Review::update(name, old, new)));
    };
    let lists = |name: &str| {
        let path = format!("/api/v1/namespaces/{name}/pods?limit=500");
        cluster.audit_events().iter().filter(|event| event["requestURI"] == path).count()
    };

    scan(&first);
    network.hold_replies(Duration::from_millis(700));
    scan(&slow);
    network.forget_connections();
    // The freeze: a silence after which no connection is trusted.
    std::thread::sleep(Duration::from_secs(1));
    scan(&thawed);
    wait::until("the lists are audited", || lists(&slow) > 0 && lists(&thawed) > 0);
    assert_eq!([lists(&slow), lists(&thawed)], [1, 1]);
}

#[test]
fn nothing_from_a_secret_is_run_or_quoted() {
    let marker = scratch::folder("marker").join("ran");
    let plugin = edited(&shared_cluster().reader, |kubeconfig| {
        let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [marker]});
        kubeconfig["users"][0]["user"] = json!({"exec": exec});
    });
    let verdict = function(&from_secret(&plugin)).review(PATH, &privileged("default"));
    assert_mentions(
        lookup_error(&verdict),
        "never run: use a token, a client certificate, or what `aws eks update-kubeconfig` writes",
    );
    assert!(!marker.exists());

    let broken =
        function(&from_secret(&scratch::file("kubeconfig", "users: [{user: {token: s3cret}")));
    let verdict = broken.review(PATH, &privileged("default"));
    assert_mentions(lookup_error(&verdict), ": not a valid kubeconfig: line 1 is not YAML");
    assert_not_logged(broken.process(), &["s3cret"]);
}

/// The token that a function sends with the kubeconfig that `aws eks update-kubeconfig` wrote.
fn eks_token(flags: &[&str], environment: impl FnOnce(Environment) -> Environment) -> String {
    let (name, file) = (scratch::unique("shop"), scratch::folder("eks").join("kubeconfig"));
    let region = ["eks", "--region", "eu-west-1"];
    let role = "arn:aws:iam::123456789012:role/eks";
    moto().aws(
        &[
            &region[..],
            &[
                "create-cluster",
                "--name",
                &name,
                "--role-arn",
                role,
                "--resources-vpc-config",
                "{}",
            ],
        ]
        .concat(),
    );
    moto().aws(
        &[
            &region[..],
            &["update-kubeconfig", "--name", &name, "--kubeconfig", scratch::text(&file)],
            flags,
        ]
        .concat(),
    );

    // The address and the CA that moto makes up lead nowhere.
    let mut listener = Silent::listen();
    let local = |line: &str| match line.split_once("server:") {
        Some((indent, _)) => format!("{indent}server: http://{}\n", listener.address()),
        None if line.contains("certificate-authority-data:") => String::new(),
        None => format!("{line}\n"),
    };
    scratch::write(&file, scratch::read(&file).lines().map(local).collect::<String>());
    let function = function(&environment(from_secret(&file)));
    function.send(&Request::review(PATH, &privileged("default")).timeout("4s"));

    let request = listener.first_request();
    let token = request
        .lines()
        .find_map(|line| line.strip_prefix("authorization: Bearer "))
        .expect("a token is sent");
    assert_not_logged(function.process(), &[token]);
    format!("{name} {token}")
}

fn signed_url(token: &str) -> String {
    let encoded = token.split_once("k8s-aws-v1.").expect("it has EKS's prefix").1;
    String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(encoded).expect("it is base64"))
        .expect("it is a URL")
}

#[test]
fn the_eks_token_is_the_one_that_botocore_presigns() {
    let session = "session/token+with=signs";
    let sent = eks_token(&[], |environment| environment.set("AWS_SESSION_TOKEN", session));
    let (cluster, token) = sent.split_once(' ').expect("a name and a token");
    let url = signed_url(token);
    let time =
        url.split(['&', '=']).skip_while(|word| *word != "X-Amz-Date").nth(1).expect("it is dated");

    let mut botocore = programs::sam_python();
    // Its native signer cannot be told the time. Presigning makes no call.
    botocore
        .env("BOTO_DISABLE_CRT", "true")
        .env_remove("AWS_ENDPOINT_URL")
        .env("AWS_SESSION_TOKEN", session);
    let script = programs::repository().join("tests/oracles/eks_token.py");
    let expected = process::run(botocore.arg(script).args([cluster, "eu-west-1", time])).success();
    assert_eq!(url, signed_url(expected.trim()));
    assert_eq!(token, expected.trim());
}

#[test]
fn with_a_role_the_eks_token_is_signed_by_that_roles_session() {
    let url =
        signed_url(&eks_token(&["--role-arn", "arn:aws:iam::123456789012:role/reader"], |same| {
            same
        }));
    assert!(
        url.contains("X-Amz-Credential=ASIA") && url.contains("X-Amz-Security-Token="),
        "{url}"
    );
}

#[test]
fn secrets_manager_must_show_a_certificate_from_a_trusted_authority() {
    let (cluster, certificates) = (shared_cluster(), Certificates::generate());
    let moto = harness::moto::Moto::start_with(&certificates);
    moto.create_secret("kubeconfig", &scratch::read(&cluster.reader));
    let environment = Environment::new().secret(moto.url(), "kubeconfig");
    let review = privileged(&cluster.baseline_namespace());

    let by_public_roots = function(&environment).review(PATH, &review);
    assert_mentions(lookup_error(&by_public_roots), "UnknownIssuer");

    let trusting = environment.set("SSL_CERT_FILE", scratch::text(&certificates.ca_file));
    assert_violation(&function(&trusting).review(PATH, &review));
}
