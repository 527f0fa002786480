//! Pod Security beside upstream's webhook: the measures that have targets.

use harness::cluster::Options;
use harness::wire;
use harness::{Cluster, Environment, Moto, scratch};
use serde_json::json;

use crate::case::{self, Case, NAMESPACE, Outcome};
use crate::comparison::{self, Comparison};
use crate::creation;
use crate::in_process;
use crate::markdown::{self, with_spread};
use crate::plugin::Plugin;
use crate::program::{Binaries, Cold, Program, Warm};
use crate::statistics::{in_turn, median};
use crate::timed::{self, Connection};

const STARTS: usize = 21;
const ROUNDS: usize = 7;
const REVIEWS: usize = 500;
const SECRET: &str = "ravelin/kubeconfig";
const WARNING_NAMESPACE: &str = "trial";

/// What one process did in one round. Pairs are for the compliant pod and the violating one.
struct Round {
    reviews: [Warm; 2],
    memory: f64,
    new_connection: f64,
}

pub fn run(binaries: &Binaries) -> Vec<Comparison> {
    let cluster =
        Cluster::start_with(&Options { builtin_pod_security: true, ..Options::default() });
    case::create_namespace(&cluster, NAMESPACE, "enforce");
    case::create_namespace(&cluster, WARNING_NAMESPACE, "warn");
    let (kubeconfig, moto) = (creation::reader(&cluster), Moto::start());
    moto.create_secret(SECRET, &scratch::read(&kubeconfig));

    let function = binaries.function("pod-security", Environment::new().secret(moto.url(), SECRET));
    let with_file = binaries.function("pod-security", Environment::new().kubeconfig(&kubeconfig));
    let (serve, peer) = (binaries.serve(&kubeconfig), binaries.peer(&kubeconfig));
    let cases = [Case::compliant(), Case::violating()];
    let [compliant, violating] = &cases;

    // No pod that is measured draws a warning. This also brings each binary into the page cache.
    let warned = violating.moved_to(WARNING_NAMESPACE, Outcome::Warned);
    for program in [&function, &serve].into_iter().chain(&peer) {
        program.start_cold(&warned);
    }

    let mut starts = vec![(&function, compliant), (&with_file, violating), (&function, violating)];
    starts.extend(peer.iter().flat_map(|peer| [(peer, compliant), (peer, violating)]));
    let starts = in_turn(STARTS, &starts, |(program, case)| program.start_cold(case));
    let [no_lookup, lookup, secret, peer_compliant, peer_violating] = padded(starts);

    let programs: Vec<_> = [&function, &serve].into_iter().chain(&peer).collect();
    let [function_rounds, serve_rounds, peer_rounds] =
        padded(in_turn(ROUNDS, &programs, |program| round(program, &cases)));
    let plugin = Plugin::new(&cluster);
    let inside = in_turn(ROUNDS, &cases, |case| {
        let name = if case.outcome == Outcome::Allowed { "compliant" } else { "violating" };
        (plugin.microseconds(case), in_process::run(binaries, &format!("pod-security/{name}")))
    });

    let row = |measure: &str, unit, [peer, ours]: [Vec<f64>; 2], target| Comparison {
        measure: measure.to_owned(),
        unit,
        peer,
        ours,
        target,
    };
    let start = |measure, sides: [&Vec<Cold>; 2], times| {
        row(measure, "ms", sides.map(|side| each(side, |cold| cold.time)), Some(times))
    };
    let warm = |measure, ours: &Vec<Round>, case: usize, target| {
        let cpu = |rounds: &Vec<Round>| each(rounds, |round| round.reviews[case].cpu * 1e3);
        row(measure, "µs", [&peer_rounds, ours].map(cpu), target)
    };
    let memory = |measure, ours: &Vec<Round>, target| {
        row(measure, "MiB", [&peer_rounds, ours].map(|it| each(it, |round| round.memory)), target)
    };
    let pipeline = |measure, case: usize, variant: &str, target| {
        let ours = inside[case].iter().filter_map(|(_, results)| {
            let result = results
                .as_ref()?
                .iter()
                .find(|result| result["case"].as_str().is_some_and(|case| case.ends_with(variant)));
            Some(median(&in_process::batches(result.expect("each variant is measured"))))
        });
        row(measure, "µs", [each(&inside[case], |(plugin, _)| *plugin), ours.collect()], target)
    };
    let sizes = [peer.iter().map(Program::size).collect(), vec![function.size()]];

    let targets = vec![
        start("Start to first verdict, compliant pod", [&peer_compliant, &no_lookup], 15.0),
        start("Start with a lookup, kubeconfig from a file", [&peer_violating, &lookup], 6.0),
        start("Start with a lookup and the secret fetched", [&peer_violating, &secret], 4.0),
        warm("Warm CPU of `serve`, compliant pod", &serve_rounds, 0, Some(10.0)),
        warm("Warm CPU of `serve`, violating pod", &serve_rounds, 1, Some(10.0)),
        memory("Peak memory of the function", &function_rounds, Some(7.0)),
        row("`pod-security` binary, stripped", "MB", sizes, Some(10.0)),
        pipeline("In process, compliant (peer: the plugin)", 0, "quiet", Some(1.5)),
        pipeline("In process, violating (peer: the plugin)", 1, "quiet", Some(1.5)),
    ];
    let cpu = [&peer_compliant, &no_lookup].map(|side| each(side, |cold| cold.cpu));
    let others = [
        row("CPU up to the first verdict, compliant pod", "ms", cpu, None),
        warm("Warm CPU of the function, compliant pod", &function_rounds, 0, None),
        warm("Warm CPU of the function, with a lookup", &function_rounds, 1, None),
        memory("Peak memory of `serve`", &serve_rounds, None),
        pipeline("In process with the log line, compliant pod", 0, "logged", None),
        pipeline("In process with the log line, violating pod", 1, "logged", None),
    ];
    let overheads = [
        ("The emulator's own CPU during a first event", each(&no_lookup, |it| it.emulator_cpu)),
        ("A warm review through the emulator", each(&function_rounds, |it| it.reviews[0].time)),
        ("moto's answer to a request for the secret", secret_fetches(&moto)),
        (
            "A review by a warm peer, on a new connection",
            each(&peer_rounds, |it| it.new_connection),
        ),
    ];

    describe(&cases, peer.is_some());
    comparison::table(&targets);
    markdown::paragraph("These have no target.");
    comparison::table(&others);
    markdown::paragraph("The starts include the following. Nothing was subtracted.");
    let overheads = overheads.into_iter().filter(|(_, samples)| !samples.is_empty());
    let overheads = overheads.map(|(what, times)| [what.to_owned(), with_spread(&times, "ms")]);
    markdown::table(["Share of the setup", "Time"], overheads);
    targets
}

fn describe([compliant, violating]: &[Case; 2], has_peer: bool) {
    let agreement = if has_peer {
        "Both take turns on the same apiserver, and gave the same verdict, message and warnings \
         every time. A ratio is the peer's figure divided by Ravelin's, round by round."
    } else {
        "**The peer was not run**: `--peer` names a build of it."
    };
    markdown::section(
        "Pod Security beside upstream",
        &format!(
            "The peer is the webhook of kubernetes/pod-security-admission. {agreement} The reviews \
             are a real apiserver's, of {} and {} bytes, in a namespace that enforces \
             `restricted`. Only the violating pod makes the function look its namespace up.",
            compliant.review.len(),
            violating.review.len(),
        ),
    );
    markdown::paragraph(&format!(
        "Starts have {STARTS} rounds. The peer's runs from its execution, with a certificate ready, \
         to the answer on the first connection that it takes, which is tried every {:?}. The \
         function's runs from the event on which the emulator executes it to the answer. The \
         secret comes from moto over plain HTTP, so a TLS handshake with AWS is not in it. All \
         certificates are ECDSA P-256. CPU is \
         that of all threads, with default logging to a file, over {REVIEWS} reviews on one \
         HTTP/1.1 connection, which for the servers has TLS. Memory is the peak resident set after \
         both kinds of review, and the function's includes fetching the secret. These have \
         {ROUNDS} rounds, each with new processes.",
        timed::POLL,
    ));
    markdown::paragraph(
        "In process is Ravelin's pipeline from bytes to bytes: routing, decoding, evaluating and \
         encoding, in a loop, with the namespace in memory. The peer's column there has the \
         built-in plugin's time, by the apiserver's own metric, for a pod that is already decoded.",
    );
}

fn round(program: &Program, cases: &[Case; 2]) -> Round {
    let mut running = program.start().ready();
    let reviews = cases.each_ref().map(|case| running.review(case, REVIEWS));
    Round { reviews, memory: running.peak_memory(), new_connection: running.reconnect(&cases[0]) }
}

/// The results by subject, with none for the peer's places at the end if it was not run.
fn padded<T, const N: usize>(results: Vec<Vec<T>>) -> [Vec<T>; N] {
    let mut results = results.into_iter();
    std::array::from_fn(|_| results.next().unwrap_or_default())
}

fn each<T>(results: &[T], figure: impl Fn(&T) -> f64) -> Vec<f64> {
    results.iter().map(figure).collect()
}

fn secret_fetches(moto: &Moto) -> Vec<f64> {
    let headers = [
        ("authorization", &*harness::moto::authorization("secretsmanager")),
        ("content-type", "application/x-amz-json-1.1"),
        ("x-amz-target", "secretsmanager.GetSecretValue"),
    ];
    let request = wire::post("/", &headers, json!({"SecretId": SECRET}).to_string().as_bytes());
    let fetch = |_| {
        let (answer, time) = Connection::plain(timed::port_of(moto.url())).exchange(&request);
        assert!(answer.expect(200).json()["SecretString"].is_string(), "moto gave no secret");
        time
    };
    (0..STARTS).map(fetch).collect()
}
