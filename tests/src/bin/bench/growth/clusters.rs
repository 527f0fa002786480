//! A function's start, as the clusters that share its settings grow in number.

use harness::webhooks::{configuration, dispatch_section, rule};
use harness::{Environment, Review, fault, game, scratch};
use serde_json::{Value, json};

use crate::case::{Case, NAMESPACE, Outcome};
use crate::markdown::{self, amount, at_most, figure};
use crate::program::{Binaries, Cold, Program};
use crate::statistics::{in_turn, median};

const CLUSTERS: [usize; 3] = [1, 40, 400];
const STARTS: usize = 11;
const EXCEPTIONS: usize = 50;
const HOOKS: usize = 10;
const CPU_LIMIT: f64 = 10.0;
const MEMORY_LIMIT: f64 = 2.0;

const DISPATCH: &str = "/dispatch/validate";
const SETS: &str = "/validate-v1alpha1-gss";

pub fn run(binaries: &Binaries) {
    markdown::section(
        "Many clusters",
        &format!(
            "A function's CPU and peak memory from its start to its first answer, {STARTS} times. \
             The clusters share their settings, and each but the first has a path token of its \
             own. Pod Security has {EXCEPTIONS} exceptions. The dispatcher has {HOOKS} hooks, each \
             with a condition and with `{{cluster}}` in its URL. The ratio is that of the most \
             clusters to one."
        ),
    );
    let set = game::set("Kubernetes-HostPort", &[("ContainerPorts", "game:7777/UDP")]);
    let set = Review::create(NAMESPACE, set).0;
    let allowed = |path, review: String| Case::new(path, review, Outcome::Allowed);
    let providers = json!({"providerConfig": game::example("providers.toml")});
    let functions = [
        ("pod-security", "podSecurity", exceptions(), Case::compliant()),
        ("dispatch-validate", "dispatch", hooks(), allowed(DISPATCH, Case::compliant().review)),
        ("game-server-set", "gameServers", providers, allowed(SETS, set.to_string())),
    ];
    let rows = functions.iter().flat_map(|(name, key, section, case)| {
        let programs =
            CLUSTERS.map(|count| binaries.function(name, environment(key, section, count)));
        let starts = in_turn(STARTS, &programs, |program: &Program| program.start_cold(case));
        let row = |measure, unit, cost: fn(&Cold) -> f64, limit| {
            let [a, b, c] =
                [0, 1, 2].map(|size| median(&starts[size].iter().map(cost).collect::<Vec<_>>()));
            let (ratio, [a, b, c]) = (c / a, [a, b, c].map(|cost| amount(cost, unit)));
            [format!("`{name}`: {measure}"), a, b, c, figure(ratio), at_most(limit, "", ratio)]
        };
        [
            row("CPU", "ms", |it| it.cpu, CPU_LIMIT),
            row("peak memory", "MiB", |it| it.memory, MEMORY_LIMIT),
        ]
    });
    let [a, b, c] = CLUSTERS.map(|count| count.to_string());
    markdown::table(["Clusters", &a, &b, &c, "Ratio", "Target"], rows);
}

/// The clusters are written as `ravelin onboard` writes them.
fn environment(key: &str, section: &Value, clusters: usize) -> Environment {
    let mut text = format!(
        "apiVersion: ravelin/v1\nkind: Configuration\n{key}: {section}\nclusters:\n  default: {{}}\n"
    );
    for n in 1..clusters {
        text += &format!("  cluster-{n}:\n    callers:\n      pathTokens: [\"sha256:{n:064x}\"]\n");
    }
    Environment::new().config(&scratch::file("ravelin.yaml", text))
}

fn exceptions() -> Value {
    let exception = |n| {
        json!({
            "namespaces": [format!("team-{n}")],
            "check": "capabilities",
            "values": ["NET_ADMIN"],
            "images": ["example.com/agent:*"],
            "reason": "sets up the network",
        })
    };
    json!({"exceptions": (0..EXCEPTIONS).map(exception).collect::<Value>()})
}

/// Their conditions are false, so none is called.
fn hooks() -> Value {
    let address = fault::dead_address();
    let port = address.rsplit(':').next().expect("an address has a port");
    let hook = |n| {
        let expression = format!("object.spec.containers.exists(it, it.name == 'agent-{n}')");
        json!({
            "name": format!("hook-{n}.example.com"),
            "clientConfig": {"url": format!("https://127.0.0.1:{port}/{n}/{{cluster}}")},
            "rules": [rule(&["CREATE"], "", &["pods"])],
            "matchConditions": [{"name": "has-agent", "expression": expression}],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        })
    };
    let hooks: Vec<_> = (0..HOOKS).map(hook).collect();
    dispatch_section(&[configuration("Validating", "hooks", &hooks)])
}
