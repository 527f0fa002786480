//! How much memory `scan` takes.

use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use harness::generate::Generator;
use harness::process::Process;
use harness::{Cluster, procfs, programs};
use serde_json::json;

use crate::markdown::{self, NONE, amount, at_most, figure};
use crate::program::Binaries;

const PODS: [usize; 2] = [1000, 10_000];
const REPLICAS: usize = 20;
const GROWTH_TARGET: f64 = 1.25;

type Row = [String; 4];

pub fn run(binaries: &Binaries) {
    markdown::section(
        "Scan",
        &format!(
            "`scan` runs once for each number of pods, which belong to ReplicaSets with {REPLICAS} \
             replicas."
        ),
    );
    markdown::table(["Command", "Input", "Result", "Target"], scan(&binaries.ours("ravelin")));
}

fn scan(ravelin: &Path) -> [Row; 3] {
    let cluster = Cluster::start();
    let namespace = cluster.namespace(&[]);
    let create = |index: usize| {
        let set = index / REPLICAS;
        let mut pod = Generator::new(set as u64).pod(&format!("web-{index}"));
        let name = format!("web-{set}");
        pod["metadata"]["ownerReferences"] = json!([
            {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": name, "controller": true},
        ]);
        cluster.api().post(&format!("/api/v1/namespaces/{namespace}/pods"), &pod).success();
    };

    let row = |input, result, target| ["`scan`".to_owned(), input, result, target];
    let mut stored = 0;
    let [few, many] = PODS.map(|pods| {
        thread::scope(|scope| {
            for first in stored..stored + 4 {
                scope.spawn(move || (first..pods).step_by(4).for_each(create));
            }
        });
        stored = pods;
        let mut command = programs::command(ravelin);
        command.args(["scan", "--kubeconfig"]).arg(cluster.admin_kubeconfig());
        let (output, seconds, memory) = watch(&mut command);
        assert!(output.contains(&format!(" {pods}  privileged")), "scan failed");
        let result = format!("{}, {}", amount(seconds, "s"), amount(memory, "MiB"));
        (row(format!("{pods} pods"), result, NONE.to_owned()), memory)
    });
    let growth = many.1 / few.1;
    let result = format!("{} times the memory", figure(growth));
    let input = format!("{} times the pods", PODS[1] / PODS[0]);
    [few.0, many.0, row(input, result, at_most(GROWTH_TARGET, "times", growth))]
}

/// A command's output, its seconds and its peak memory in MiB.
fn watch(command: &mut Command) -> (String, f64, f64) {
    let (started, process, mut peak) = (Instant::now(), Process::spawn(command), 0.0);
    while let Some(so_far) = procfs::peak_memory_while_running(process.id()) {
        peak = so_far;
        thread::sleep(Duration::from_millis(2));
    }
    let seconds = started.elapsed().as_secs_f64();
    (process.finish().stdout, seconds, peak)
}
