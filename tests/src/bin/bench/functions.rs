//! The start, CPU, memory and size of every function.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use harness::environment::config_file;
use harness::game::{self, GamePod};
use harness::images::Format;
use harness::webhooks::{configuration, dispatch_section, rule};
use harness::{Cluster, Environment, Moto, Review, programs, scratch};
use serde_json::{Value, json};

use crate::case::Outcome::{Allowed, Forbidden, Patched};
use crate::case::{self, Case, NAMESPACE};
use crate::images::Signed;
use crate::markdown::{self, amount, with_spread};
use crate::program::{self, Binaries, Program, Running, Warm};

const STARTS: usize = 11;
const REVIEWS: usize = 100;
const SECRET: &str = "ravelin/kubeconfig";

pub fn run(binaries: &Binaries) {
    let (cluster, moto) = (Cluster::start(), Moto::start());
    case::create_namespace(&cluster, NAMESPACE, "enforce");
    let serve = binaries.serve(cluster.admin_kubeconfig());
    let hook = serve.start().ready();
    let signed = Signed::push(Format::Bundle, 1);
    let front = signed.front(Duration::ZERO);
    let config = config_file(json!({
        "callers": {"trustNetwork": true},
        "podSecurity": {"fix": {"namespaces": [NAMESPACE]}},
        "images": signed.section(&front),
        "fluentPVC": {},
        "policies": {"files": [programs::repository().join("examples/policies/no-latest-tag.yaml")]},
        "controllerMesh": {"proxyImage": "example.com/proxy:1"},
        "gameServers": {"providerConfig": game::example("providers.toml")},
        "dispatch": dispatch_section(&["Validating", "Mutating"].map(|it| hooks(it, &hook))),
    }));
    let mut cases = cases(&cluster);
    cases.push(("image-pin", "A tag, one call", signed.pinning(&front)));
    cases.push((
        "image-policy",
        "A signed image, cached when warm",
        signed.verification(&front, 1),
    ));
    let user = cluster.user_with_rbac("functions", &["--config", scratch::text(&config)]);
    moto.create_secret(SECRET, &scratch::read(&cluster.kubeconfig(&user)));
    let environment = Environment::new().config(&config).secret(moto.url(), SECRET);

    markdown::section(
        "Functions",
        &format!(
            "One configuration turns every endpoint on. A start runs from the event on which the \
             emulator executes the function to its answer, {STARTS} times. Where there is a \
             lookup, that includes fetching the secret from moto. CPU and peak memory are those of \
             {REVIEWS} warm events. The dispatcher's hook is `serve`."
        ),
    );
    let measured: BTreeSet<_> = cases.iter().map(|(name, ..)| (*name).to_owned()).collect();
    assert_eq!(measured, endpoints(), "each function needs a case");
    let rows = cases.iter().map(|(name, title, case)| {
        let function = binaries.function(name, environment.clone());
        let starts: Vec<_> = (0..STARTS).map(|_| function.start_cold(case).time).collect();
        let mut running = function.start();
        row(&function, title, &starts, &running.review(case, REVIEWS), &running)
    });
    let head = ["Function", "Event", "Start to first answer", "Warm CPU", "Peak memory", "Binary"];
    markdown::table(head, rows.chain(std::iter::once_with(|| registrar(binaries, &moto))));
}

fn row(program: &Program, event: &str, starts: &[f64], warm: &Warm, it: &Running) -> [String; 6] {
    [
        format!("`{}`", program.name),
        event.to_owned(),
        with_spread(starts, "ms"),
        amount(warm.cpu, "ms"),
        amount(it.peak_memory(), "MiB"),
        amount(program.size(), "MB"),
    ]
}

/// The names of the binaries in `functions/*/src/bin`.
fn endpoints() -> BTreeSet<String> {
    let entries = |folder: &Path| folder.read_dir().into_iter().flatten().flatten();
    let families = entries(&programs::repository().join("functions"));
    let sources = families.flat_map(|family| entries(&family.path().join("src/bin")));
    sources.filter_map(|it| Some(it.path().file_stem()?.to_str()?.to_owned())).collect()
}

fn hooks(stage: &str, hook: &Running) -> Value {
    let name = stage.to_lowercase();
    let entry = json!({
        "name": format!("{name}.example.com"),
        "clientConfig": hook.client_config(),
        "rules": [rule(&["CREATE"], "", &["pods"])],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    });
    configuration(stage, &name, &[entry])
}

/// Each function with a review for it, once the cluster has what that needs.
fn cases(cluster: &Cluster) -> Vec<(&'static str, &'static str, Case)> {
    let example = |file: &str| programs::repository().join("examples").join(file);
    for (family, object) in [("fluent-pvc", "fluent-pvc"), ("controller-mesh", "sharding-config")] {
        cluster.install_crds(&example(&format!("{family}/crds.yaml")));
        let object = example(&format!("{family}/{object}.yaml"));
        cluster.kubectl(&["apply", "-f", scratch::text(&object)]).success();
    }
    let review = |namespace: &str, file: &str| {
        let file = example(file);
        let arguments = ["create", "--dry-run=server", "-o", "json", "-f", scratch::text(&file)];
        let pod = cluster.kubectl(&arguments).success().parse().expect("kubectl prints JSON");
        Review::create(namespace, pod)
    };
    let ordinary = review(NAMESPACE, "pod-security/ordinary-pod.yaml").0;
    let fluent = review("default", "fluent-pvc/pod.yaml");
    let dry_run = fluent.clone().with("dryRun", json!(true)).0;
    let mesh = review("default", "controller-mesh/pod.yaml").0;

    game::prepare(cluster, &game::example("crds.yaml"));
    let set = game::set("Kubernetes-HostPort", &[("ContainerPorts", "game:7777/UDP")]);
    cluster.api().post(&game::collection("default", "gameserversets"), &set).success();
    let server = Review::create("default", GamePod::of(cluster, "default", &set, 0).manifest).0;
    let set = Review::create("default", set).0;

    let allowing = |path| Case::new(path, Case::compliant().review, Allowed);
    vec![
        ("pod-security", "A compliant pod", Case::compliant()),
        ("pod-security", "A violating pod, one lookup", Case::violating()),
        ("pod-security-fix", "A pod to fix", Case::new("/pod-security-fix", ordinary, Patched)),
        ("policies", "One policy", allowing("/policies/validate")),
        ("fluent-pvc-mutate", "A dry run, two lookups", Case::new("/pod/mutate", dry_run, Patched)),
        ("fluent-pvc-validate", "One lookup", Case::new("/pod/validate", fluent.0, Forbidden)),
        ("controller-mesh", "Two lookups", Case::new("/mutate-pod", mesh, Patched)),
        ("game-server-pod", "A pod with a host port", Case::new(game::POD_PATH, server, Patched)),
        ("game-server-set", "A valid set", Case::new("/validate-v1alpha1-gss", set, Allowed)),
        ("dispatch-validate", "One hook", allowing("/dispatch/validate")),
        ("dispatch-mutate", "One hook", allowing("/dispatch/mutate")),
    ]
}

fn registrar(binaries: &Binaries, moto: &Moto) -> [String; 6] {
    let config = config_file(json!({"clusters": {}, "podSecurity": {}}));
    let registrar = binaries.function("registrar", Environment::new().config(&config));
    // The answer goes to the URL, so each start has its own.
    let event = |url: &str| {
        program::invocation(&json!({
            "RequestType": "Create",
            "ResourceType": "Custom::RavelinConfiguration",
            // Only a presigned URL may be written twice.
            "ResponseURL": format!("{url}?Signature=0"),
            "StackId": "stack",
            "RequestId": "request",
            "LogicalResourceId": "Configuration",
            "ResourceProperties":
                {"Clusters": [], "Gateway": "public", "Switches": {"PodSecurity": "true"}},
        }))
    };
    let check = |url: &str| {
        let answer = moto.read_object(url);
        assert_eq!(answer["Status"], "SUCCESS", "{answer}");
    };
    let start = |_| {
        let url = moto.new_object_url();
        let (_, cold) = registrar.start_with(&event(&url));
        check(&url);
        cold.time
    };
    let starts: Vec<_> = (0..STARTS).map(start).collect();
    let (mut running, url) = (registrar.start(), moto.new_object_url());
    let (answers, warm) = running.repeat(&event(&url), REVIEWS);
    answers.iter().for_each(|answer| assert_eq!(answer.expect(200).json(), Value::Null));
    check(&url);
    row(&registrar, "A configuration check, answered to moto", &starts, &warm, &running)
}
