//! A hundred policies: in the function beside an apiserver, and in `check` beside Kyverno.

use std::path::Path;

use harness::generate::Generator;
use harness::support::policies::{POLICIES_PATH, binding, creating, policies_config, policy};
use harness::{Cluster, Environment, procfs, programs, scratch, wait};
use serde_json::{Value, json};

use crate::case::{self, Case, NAMESPACE, Outcome};
use crate::check::{cpu_seconds, in_block_style};
use crate::creation::{self, Creator};
use crate::markdown::{self, NONE, amount, at_most, figure, with_spread};
use crate::program::Binaries;
use crate::statistics::{in_turn, median};

const POLICIES: usize = 100;
const STARTS: usize = 21;
const ROUNDS: usize = 7;
const REVIEWS: usize = 100;
const MANIFESTS: usize = 100;
const UNCHECKED: &str = "unchecked";

/// The usual kinds of rule, on `variables.containers`. `#` becomes the policy's number, so that no
/// two expressions are the same. Generated pods break the first, and the benchmark's pod none.
const RULES: [&str; 10] = [
    "variables.containers.all(c, !has(c.securityContext) || !has(c.securityContext.privileged) || !c.securityContext.privileged || c.name == 'agent-#')",
    "variables.containers.all(c, ['quay.io/old-#/', 'gcr.io/old-#/', 'docker.io/old-#/'].all(registry, !c.image.startsWith(registry)))",
    "variables.containers.all(c, !c.image.matches('^[\\\\w./-]+:(nightly|snapshot)-#[\\\\w.-]{0,20}$'))",
    "variables.containers.all(c, !has(c.resources) || !has(c.resources.limits) || !has(c.resources.limits.memory) || quantity(c.resources.limits.memory).isLessThan(quantity('1#0Gi')))",
    "object.metadata.?labels.orValue({}).all(key, !key.startsWith('reserved-#.example.com/'))",
    "variables.containers.all(c, c.?env.orValue([]).all(e, !has(e.value) || !['secret_#', 'password_#'].exists(word, e.name.lowerAscii().contains(word))))",
    "object.spec.?volumes.orValue([]).all(v, !has(v.hostPath) || !(v.hostPath.path in ['/var/run/#.sock', '/etc/#']))",
    "variables.containers.all(c, c.?ports.orValue([]).all(p, p.containerPort != 22#))",
    "variables.containers.all(c, !sets.intersects(c.?securityContext.?capabilities.?add.orValue([]), ['UNHEARD_OF_#']))",
    "variables.containers.filter(c, c.name.endsWith('-sidecar-#')).map(c, c.image).size() <= 1",
];

type Row = [String; 3];

pub fn run(binaries: &Binaries) {
    let objects = policies();
    let config = policies_config(&[], json!({}));
    let file = config.with_file_name("policies.yaml");
    scratch::write(&file, in_block_style(&objects));
    markdown::section(
        "Policies",
        &format!(
            "There are {POLICIES} different policies of {} kinds, in {} KiB of YAML, and each is for \
             every pod. The function and an apiserver judge one pod {REVIEWS} times in each of \
             {ROUNDS} rounds. The apiserver's figure is what that pod costs more than one in a \
             namespace that no binding selects. The function and `pod-security` start in turn, \
             {STARTS} times. `check` and `kyverno apply` judge {MANIFESTS} generated pods, and find \
             the same number of failures.",
            RULES.len(),
            scratch::read(&file).len() >> 10,
        ),
    );
    let rows =
        function(binaries, &config, &file).into_iter().chain(offline(binaries, &config, &file));
    markdown::table(["Measure", "Result", "Target"], rows);
}

fn policies() -> Vec<Value> {
    let containers = "object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])";
    let selector = json!({"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [UNCHECKED]}]});
    let pair = |index: usize| {
        let name = format!("rule-{index}");
        let validation = json!({
            "expression": RULES[index % RULES.len()].replace('#', &index.to_string()),
            "messageExpression": format!("object.kind + '/' + object.metadata.name + ' breaks rule {index}: see https://wiki.example.com/rules/{index}'"),
        });
        let spec = json!({
            "matchConstraints": {"resourceRules": [creating("", "pods")]},
            "variables": [{"name": "containers", "expression": containers}],
            "validations": [validation],
        });
        [
            policy(&name, spec),
            binding(&name, json!({"matchResources": {"namespaceSelector": selector}})),
        ]
    };
    (0..POLICIES).flat_map(pair).collect()
}

fn function(binaries: &Binaries, config: &Path, file: &Path) -> [Row; 7] {
    let cases =
        [Case::new(POLICIES_PATH, Case::compliant().review, Outcome::Allowed), Case::compliant()];
    let functions = [
        binaries.function("policies", Environment::new().config(config)),
        binaries.function("pod-security", Environment::new()),
    ];
    let starts = in_turn(STARTS, &[0, 1], |&it| functions[it].start_cold(&cases[it]).time);
    let mut running = functions[0].start();
    let own: Vec<_> = (0..ROUNDS).map(|_| running.review(&cases[0], REVIEWS).cpu).collect();
    let (memory, theirs) = (running.peak_memory(), apiserver_cpu(file));
    let [cpu, start] = [median(&own) / median(&theirs), median(&starts[0]) / median(&starts[1])];
    [
        measured("The function's CPU for a review", &own, "ms"),
        measured("An apiserver's CPU for the same policies", &theirs, "ms"),
        ["The function's, over the apiserver's".to_owned(), figure(cpu), at_most(1.0, "", cpu)],
        measured("Start to first answer", &starts[0], "ms"),
        measured("The same for `pod-security`", &starts[1], "ms"),
        [
            "The start, over that of `pod-security`".to_owned(),
            figure(start),
            at_most(3.0, "", start),
        ],
        ["Peak memory".to_owned(), amount(memory, "MiB"), at_most(32.0, "MiB", memory)],
    ]
}

fn measured(title: &str, samples: &[f64], unit: &str) -> Row {
    [title.to_owned(), with_spread(samples, unit), NONE.to_owned()]
}

/// What the policies add to a creation, in milliseconds, for each round.
fn apiserver_cpu(file: &Path) -> Vec<f64> {
    let cluster = Cluster::start();
    cluster.kubectl(&["create", "-f", scratch::text(file)]).success();
    let path = |namespace| format!("/api/v1/namespaces/{namespace}/pods?dryRun=All");
    [NAMESPACE, UNCHECKED].iter().for_each(|name| case::create_namespace(&cluster, name, "audit"));
    let (creator, pod) = (Creator::new(&cluster), Case::compliant().manifest());
    let mut breaking_the_last = pod.clone();
    let sidecar = |name| json!({"name": format!("{name}-sidecar-{}", POLICIES - 1), "image": "a"});
    breaking_the_last["spec"]["containers"] = json!([sidecar("a"), sidecar("b")]);
    wait::until("the last policy is in force", || {
        cluster.api().post(&path(NAMESPACE), &breaking_the_last).body.contains("breaks rule")
    });
    let requests = [NAMESPACE, UNCHECKED].map(|namespace| creator.request(&path(namespace), &pod));
    let mut client = [creator.connect()];
    let cpu = in_turn(ROUNDS, &requests, |request| {
        let before = procfs::cpu_time(cluster.apiserver_id());
        creation::together(&mut client, request, REVIEWS);
        procfs::cpu_time(cluster.apiserver_id()).saturating_sub(before).as_secs_f64() * 1e3
            / REVIEWS as f64
    });
    cpu[0].iter().zip(&cpu[1]).map(|(checked, unchecked)| checked - unchecked).collect()
}

fn offline(binaries: &Binaries, config: &Path, file: &Path) -> [Row; 3] {
    let mut generator = Generator::new(1);
    let pods: Vec<_> = (0..MANIFESTS).map(|index| generator.pod(&format!("web-{index}"))).collect();
    let manifests = scratch::file("pods.yaml", in_block_style(&pods));
    let [config, file, manifests] = [config, file, &manifests].map(scratch::text);
    let commands = [
        (binaries.ours("ravelin"), ["check", manifests, "--config", config]),
        (programs::tool("kyverno"), ["apply", file, "--resource", manifests]),
    ];
    let runs = in_turn(3, &commands, |(program, arguments)| cpu_seconds(program, arguments));
    let failures = runs[0][0].0.matches("[policies/").count();
    assert!(
        failures > 0 && runs[1][0].0.contains(&format!("fail: {failures},")),
        "{failures}: {}",
        runs[1][0].0
    );
    let [own, theirs] = [0, 1].map(|it| Vec::from_iter(runs[it].iter().map(|run| run.1)));
    let ratio = median(&own) / median(&theirs);
    [
        measured("CPU of `check`", &own, "s"),
        measured("CPU of `kyverno apply`", &theirs, "s"),
        ["That of `check`, over Kyverno's".to_owned(), figure(ratio), at_most(0.1, "", ratio)],
    ]
}
