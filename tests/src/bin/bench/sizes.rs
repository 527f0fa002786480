//! Time and memory as a review grows.

use harness::{Cluster, Environment};
use serde_json::json;

use crate::case::{self, Case, NAMESPACE};
use crate::creation;
use crate::markdown::{self, amount, at_most, figure};
use crate::program::{Binaries, Program};
use crate::statistics::{in_turn, median};

/// Titles, bytes, and reviews per round.
const SIZES: [(&str, usize, usize); 4] =
    [("5 KB", 5000, 200), ("50 KB", 50_000, 50), ("500 KB", 500_000, 10), ("5 MB", 5_000_000, 3)];
const ROUNDS: usize = 3;
/// Growth in exact proportion is 1, and measures a little above that as often as below.
pub const GROWTH_LIMIT: f64 = 1.25;

/// Medians over the rounds, for one size.
struct Cost {
    bytes: f64,
    time: f64,
    cpu: f64,
    memory: f64,
}

pub fn run(binaries: &Binaries) {
    let cluster = Cluster::start();
    case::create_namespace(&cluster, NAMESPACE, "enforce");
    let kubeconfig = creation::reader(&cluster);
    let function = binaries.function("pod-security", Environment::new().kubeconfig(&kubeconfig));
    let serve = binaries.serve(&kubeconfig);
    let [compliant, violating] = [Case::compliant(), Case::violating()]
        .map(|case| SIZES.map(|(_, bytes, count)| (grown(&case, bytes), count)));
    let series = [
        ("`serve`, compliant", measure(&serve, &compliant)),
        ("`serve`, violating", measure(&serve, &violating)),
        ("Function, compliant", measure(&function, &compliant)),
        ("Function, violating", measure(&function, &violating)),
    ];

    markdown::section(
        "Large reviews",
        &format!(
            "The pod grows by containers, each of which is evaluated, and in the violating pod \
             named in the denial. Each size has {ROUNDS} rounds, with a new process each. Time is \
             the client's, and includes the emulator. Growth is the most that the cost per byte \
             rises from one size to the next: 1 is in proportion, and the target leaves room for \
             noise. For memory it is that of the last step, without what 5 KB takes."
        ),
    );
    let rows = series.iter().flat_map(|(title, costs)| {
        let row = |measure, unit, cost: fn(&Cost) -> f64, growth: f64| {
            let [a, b, c, d] = [0, 1, 2, 3].map(|size| amount(cost(&costs[size]), unit));
            let target = at_most(GROWTH_LIMIT, "", growth);
            [format!("{title}: {measure}"), a, b, c, d, figure(growth), target]
        };
        let points = |cost: &dyn Fn(&Cost) -> f64| -> Vec<_> {
            costs.iter().map(|it| (it.bytes, cost(it))).collect()
        };
        let added_memory = points(&|it| it.memory - costs[0].memory);
        [
            row("time", "ms", |it| it.time, growth(&points(&|it| it.time))),
            row("CPU", "ms", |it| it.cpu, growth(&points(&|it| it.cpu))),
            row("peak memory", "MiB", |it| it.memory, growth(&added_memory[2..])),
        ]
    });
    let [a, b, c, d] = SIZES.map(|(title, ..)| title);
    markdown::table(["Review", a, b, c, d, "Growth", "Target"], rows);
}

/// The case with copies of its first container, as many as fit into `bytes`.
fn grown(case: &Case, bytes: usize) -> Case {
    let mut review = case.json();
    let containers = review["request"]["object"]["spec"]["containers"].as_array_mut();
    let containers = containers.expect("a pod has containers");
    let mut copy = containers[0].clone();
    copy["name"] = json!("copy-00000");
    for index in 0..bytes.saturating_sub(case.review.len()) / (copy.to_string().len() + 1) {
        copy["name"] = json!(format!("copy-{index:05}"));
        containers.push(copy.clone());
    }
    Case::new(case.path, review, case.outcome)
}

fn measure(program: &Program, cases: &[(Case, usize)]) -> Vec<Cost> {
    let results = in_turn(ROUNDS, cases, |(case, count)| {
        let mut running = program.start().ready();
        let warm = running.review(case, *count);
        [warm.time, warm.cpu, running.peak_memory()]
    });
    let cost = |((case, _), rounds): (&(Case, usize), Vec<[f64; 3]>)| {
        let column = |index: usize| median(&rounds.iter().map(|it| it[index]).collect::<Vec<_>>());
        Cost { bytes: case.review.len() as f64, time: column(0), cpu: column(1), memory: column(2) }
    };
    cases.iter().zip(results).map(cost).collect()
}

/// The steepest rise of cost per byte between neighbours in a list of bytes and costs.
fn growth(points: &[(f64, f64)]) -> f64 {
    let per_byte: Vec<_> = points.iter().map(|(bytes, cost)| cost / bytes).collect();
    assert!(per_byte.iter().all(|&cost| cost > 0.0), "a cost is too small to measure: {points:?}");
    per_byte.windows(2).map(|pair| pair[1] / pair[0]).fold(0.0, f64::max)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fixed_cost_does_not_hide_quadratic_growth() {
        let of = |cost: fn(f64) -> f64| growth(&[1.0, 10.0, 100.0, 1000.0].map(|n| (n, cost(n))));
        assert_eq!(of(|n| 3.0 * n), 1.0);
        assert!(of(|n| 50.0 + n) < 1.0);
        assert!(of(|n| 50.0 + n + n * n / 500.0) > GROWTH_LIMIT);
    }

    #[test]
    fn a_review_grows_by_containers() {
        let case = grown(&Case::violating(), 50_000);
        assert!((49_000..=50_000).contains(&case.review.len()), "{}", case.review.len());
        let last = case.json()["request"]["object"]["spec"]["containers"][50].take();
        assert_eq!(last["securityContext"]["privileged"], true);
    }
}
