//! Measures Ravelin's binaries, and prints the results as Markdown. `scripts/bench` runs it.

mod case;
mod chart;
mod check;
mod comparison;
mod creation;
mod dispatch;
mod functions;
mod game_servers;
mod growth;
mod images;
mod in_process;
mod latency;
mod markdown;
mod namespaces;
mod peer;
mod plugin;
mod policies;
mod prefilter;
mod program;
mod scan;
mod sizes;
mod statistics;
mod timed;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, ValueEnum};
use harness::{cleanup, process, procfs, programs, scratch};

use program::Binaries;

/// Measures Ravelin on real components, and prints the results as Markdown.
#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
struct Arguments {
    /// A build of cmd/webhook in kubernetes/pod-security-admission, to measure in turn
    #[arg(long, value_name = "PATH", value_parser = existing)]
    peer: Option<PathBuf>,
    /// game-server-pod of release 0.1.0, whose bursts on one NLB are measured in turn
    #[arg(long, value_name = "PATH", value_parser = existing)]
    before: Option<PathBuf>,
    /// `ravelin` of release 0.1.0, whose `check` is measured in turn
    #[arg(long, value_name = "PATH", value_parser = existing)]
    released_command: Option<PathBuf>,
    /// Measure only these parts
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    only: Vec<Part>,
    /// Draw the ratios of the part `peer` as SVG
    #[arg(long, value_name = "FILE", requires = "peer")]
    chart: Option<PathBuf>,
    /// The binaries to measure, and optionally the benchmark `in_process`
    #[arg(value_parser = existing)]
    folder: PathBuf,
    /// Stop once the arguments are found good, for the script to ask before a long build
    #[arg(long, hide = true)]
    check_arguments: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Part {
    Peer,
    Latency,
    Prefilter,
    Namespaces,
    Sizes,
    Growth,
    Functions,
    Policies,
    Injectors,
    GameServers,
    Dispatch,
    Images,
    Commands,
}

fn existing(path: &str) -> io::Result<PathBuf> {
    Path::new(path).canonicalize()
}

fn main() {
    let Arguments { peer, before, released_command, only, chart, folder, check_arguments } =
        Arguments::parse();
    let is_chosen = |part: &&Part| only.is_empty() || only.contains(part);
    if chart.is_some() && !is_chosen(&&Part::Peer) {
        let problem = "--chart draws the part `peer`, which --only leaves out";
        Arguments::command().error(ErrorKind::ArgumentConflict, problem).exit();
    }
    if check_arguments {
        return;
    }

    let binaries = Binaries { folder, peer, before, released_command };
    describe_setup(&binaries);
    for part in Part::value_variants().iter().filter(is_chosen) {
        let started = Instant::now();
        match part {
            Part::Peer => {
                let comparisons = peer::run(&binaries);
                chart.iter().for_each(|file| scratch::write(file, chart::draw(&comparisons)));
            }
            Part::Latency => latency::run(&binaries),
            Part::Prefilter => prefilter::run(&binaries),
            Part::Namespaces => namespaces::run(&binaries),
            Part::Sizes => sizes::run(&binaries),
            Part::Growth => growth::run(&binaries),
            Part::Functions => functions::run(&binaries),
            Part::Policies => policies::run(&binaries),
            Part::Injectors => in_process::injectors(&binaries),
            Part::GameServers => game_servers::run(&binaries),
            Part::Dispatch => dispatch::run(&binaries),
            Part::Images => images::run(&binaries),
            Part::Commands => {
                check::run(&binaries);
                scan::run(&binaries);
            }
        }
        eprintln!("{part:?} took {} s", started.elapsed().as_secs());
    }
    cleanup::exit(0)
}

fn describe_setup(binaries: &Binaries) {
    let first_line = |program: &Path, argument| {
        let printed = process::run(programs::command(program).arg(argument)).success();
        printed.lines().next().unwrap_or_default().to_owned()
    };
    let version = |program: &Path| first_line(program, "--version");
    let peer = binaries.peer.as_deref().map_or("not run".to_owned(), go_versions);
    markdown::paragraph(
        "These are local figures, not Lambda's. Everything shares one machine and talks over \
         loopback. Functions run under AWS's runtime interface emulator, and moto stands in for \
         AWS. A figure is a median, and a spread is the 10th to the 90th percentile.",
    );
    let rows = [
        ("Hardware", procfs::hardware()),
        ("System", first_line(Path::new("uname"), "-srm")),
        ("Ravelin", version(&binaries.ours("ravelin"))),
        ("Peer", peer),
        ("kube-apiserver", version(&programs::tool("kube-apiserver"))),
        ("etcd", version(&programs::tool("etcd"))),
    ];
    markdown::table(["Setup", "Version"], rows.map(|(name, value)| [name.to_owned(), value]));
}

/// What Go recorded in a build of the peer, whose `--version` knows nothing unless it was stamped.
fn go_versions(peer: &Path) -> String {
    let find = |pattern: &str| {
        let mut grep = programs::command("grep");
        let found = process::run(grep.args(["-aoE", "-m1", pattern]).arg(peer)).stdout;
        found.lines().next().unwrap_or("unknown").replace('\t', " ")
    };
    let module = find("k8s.io/pod-security-admission\t[[:graph:]]+");
    format!("{module}, {}", find(r"go1\.[0-9]+\.[0-9]+"))
}
