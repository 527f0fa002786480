//! What is measured: upstream's webhook, `serve`, or a function under the emulator.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use harness::emulator::INVOCATIONS;
use harness::endpoint::Request;
use harness::event::{self, Encoding, Gateway};
use harness::http::Client;
use harness::process::Process;
use harness::tls::Certificates;
use harness::webhooks::ca_bundle;
use harness::wire::{self, Answer};
use harness::{Emulator, Endpoint, Environment, port, procfs, programs, scratch};
use rustls::ClientConfig;
use serde_json::{Value, json};

use crate::case::Case;
use crate::timed::{Connection, milliseconds};

/// For the emulator to finish its own start, and for whatever ran before to go away.
const SETTLING: Duration = Duration::from_millis(20);

/// The executables to measure.
pub struct Binaries {
    pub folder: PathBuf,
    pub peer: Option<PathBuf>,
    /// `game-server-pod` of an earlier release.
    pub before: Option<PathBuf>,
    /// `ravelin` of release 0.1.0.
    pub released_command: Option<PathBuf>,
}

impl Binaries {
    pub fn ours(&self, name: &str) -> PathBuf {
        let binary = self.folder.join(name);
        assert!(binary.is_file(), "{} is missing: build it first", binary.display());
        binary
    }

    pub fn function(&self, name: &'static str, environment: Environment) -> Program {
        Program { name, binary: self.ours(name), host: Host::Emulator(environment) }
    }

    pub fn serve(&self, kubeconfig: &Path) -> Program {
        Program::server("serve", self.ours("ravelin"), &["serve"], kubeconfig)
    }

    pub fn peer(&self, kubeconfig: &Path) -> Option<Program> {
        self.peer.clone().map(|binary| Program::server("peer", binary, &[], kubeconfig))
    }
}

/// Something that answers reviews, and can be started any number of times.
pub struct Program {
    pub name: &'static str,
    binary: PathBuf,
    host: Host,
}

enum Host {
    Emulator(Environment),
    Itself { arguments: Vec<String>, ca_file: PathBuf, tls: Arc<ClientConfig> },
}

impl Program {
    /// `serve` takes upstream's flags.
    fn server(name: &'static str, binary: PathBuf, command: &[&str], kubeconfig: &Path) -> Self {
        let Certificates { ca_file, cert_file, key_file } = Certificates::generate();
        let flags = [
            ["--bind-address", "127.0.0.1"],
            ["--kubeconfig", scratch::text(kubeconfig)],
            ["--tls-cert-file", scratch::text(&cert_file)],
            ["--tls-private-key-file", scratch::text(&key_file)],
        ];
        let arguments = command.iter().chain(flags.as_flattened()).map(|&it| it.into()).collect();
        let tls = wire::trusting(&ca_file);
        Self { name, binary, host: Host::Itself { arguments, ca_file, tls } }
    }

    /// In MB, without symbols, however it was built.
    pub fn size(&self) -> f64 {
        let stripped = scratch::folder("stripped").join(self.name);
        let mut strip = programs::command("strip");
        harness::process::run(strip.arg("-o").arg(&stripped).arg(&self.binary)).success();
        stripped.metadata().expect("strip wrote the file").len() as f64 / 1e6
    }

    /// The bytes that put a case to it.
    pub fn request(&self, case: &Case) -> Vec<u8> {
        let request = Request::new(case.path, case.review.clone());
        match self.host {
            Host::Emulator(_) => invocation(&Gateway::HttpApi.event(&request, Encoding::Plain)),
            Host::Itself { .. } => {
                wire::post(&format!("{}?{}", case.path, request.query()), &[], &request.body)
            }
        }
    }

    /// Ends the benchmark, unless every answer has the verdict that the case calls for.
    pub fn check(&self, case: &Case, mut answers: Vec<Answer>) {
        answers.dedup();
        for answer in answers {
            let mut review = answer.expect(200).json();
            if let Host::Emulator(_) = self.host {
                review = event::response(&review).success();
            }
            case.check(self.name, &review["response"]).unwrap_or_else(|why| panic!("{why:.3000}"));
        }
    }

    /// Starts it. A function's own process starts only with the first request.
    pub fn start(&self) -> Running<'_> {
        match &self.host {
            Host::Emulator(environment) => {
                let emulator = Emulator::start(&self.binary, environment);
                let (port, connection) = (emulator.port(), Connection::plain(emulator.port()));
                sleep(SETTLING);
                let (owner, since) = (Owner::Emulator(emulator), None);
                Running { program: self, port, connection, owner, since }
            }
            Host::Itself { arguments, tls, .. } => {
                let (port, mut command) = (port::claim(), programs::command(&self.binary));
                command.args(arguments).arg(format!("--secure-port={port}"));
                sleep(SETTLING);
                let process = Process::spawn(&mut command);
                let (since, connection) = (Some(process.started()), Connection::tls(port, tls));
                Running { program: self, port, connection, owner: Owner::Itself(process), since }
            }
        }
    }

    /// Starts it, and has it answer one case.
    pub fn start_cold(&self, case: &Case) -> Cold {
        let (answer, cold) = self.start_with(&self.request(case));
        self.check(case, vec![answer]);
        cold
    }

    /// Starts it, and has it answer one request.
    pub fn start_with(&self, request: &[u8]) -> (Answer, Cold) {
        let mut running = self.start();
        let emulator_before = running.emulator_cpu();
        let since = running.since.unwrap_or_else(Instant::now);
        let (answer, _) = running.connection.exchange(request);
        let time = milliseconds(since.elapsed());
        let emulator_cpu = running.emulator_cpu() - emulator_before;
        let cpu = milliseconds(procfs::cpu_time(running.pid()));
        (answer, Cold { time, cpu, emulator_cpu, memory: running.peak_memory() })
    }
}

/// The bytes that hand an event to the emulator.
pub fn invocation(event: &Value) -> Vec<u8> {
    wire::post(INVOCATIONS, &[], event.to_string().as_bytes())
}

/// From the start to the first answer, in milliseconds.
pub struct Cold {
    pub time: f64,
    pub cpu: f64,
    pub emulator_cpu: f64,
    /// The peak, in MiB.
    pub memory: f64,
}

/// One review of many, in milliseconds.
pub struct Warm {
    /// The median, at the client.
    pub time: f64,
    /// The mean, over all of the process's threads.
    pub cpu: f64,
}

pub struct Running<'a> {
    program: &'a Program,
    port: u16,
    connection: Connection,
    owner: Owner,
    /// When a server was executed.
    since: Option<Instant>,
}

enum Owner {
    Emulator(Emulator),
    Itself(Process),
}

impl Running<'_> {
    /// Waits until a server has every namespace in memory.
    pub fn ready(self) -> Self {
        if let (Host::Itself { ca_file, .. }, Owner::Itself(process)) =
            (&self.program.host, &self.owner)
        {
            let (client, url) = (Client::trusting(ca_file), self.url("/readyz"));
            process.wait_until("the server is ready", || client.is_ok(&url));
        }
        self
    }

    /// How a webhook configuration names a server's Pod Security endpoint.
    pub fn client_config(&self) -> Value {
        let Host::Itself { ca_file, .. } = &self.program.host else {
            panic!("a function needs a gateway");
        };
        json!({"url": self.url("/pod-security"), "caBundle": ca_bundle(ca_file)})
    }

    /// Has it answer a case on a new connection, and returns the milliseconds for both.
    pub fn reconnect(&mut self, case: &Case) -> f64 {
        let (request, started) = (self.program.request(case), Instant::now());
        self.connection = match &self.program.host {
            Host::Emulator(_) => Connection::plain(self.port),
            Host::Itself { tls, .. } => Connection::tls(self.port, tls),
        };
        let (answer, _) = self.connection.exchange(&request);
        let time = milliseconds(started.elapsed());
        self.program.check(case, vec![answer]);
        time
    }

    /// Has it answer a case `count` times, after a fifth as many to warm up.
    pub fn review(&mut self, case: &Case, count: usize) -> Warm {
        let (answers, warm) = self.repeat(&self.program.request(case), count);
        self.program.check(case, answers);
        warm
    }

    /// The same for any request.
    pub fn repeat(&mut self, request: &[u8], count: usize) -> (Vec<Answer>, Warm) {
        let warm_up = (0..count.div_ceil(5)).map(|_| self.connection.exchange(request).0);
        let mut answers: Vec<_> = warm_up.collect();
        let pid = self.pid();
        let before = procfs::cpu_time(pid);
        let (more, times): (Vec<_>, Vec<_>) =
            (0..count).map(|_| self.connection.exchange(request)).unzip();
        let cpu = milliseconds(procfs::cpu_time(pid) - before) / count as f64;
        answers.extend(more);
        (answers, Warm { time: crate::statistics::median(&times), cpu })
    }

    /// In MiB.
    pub fn peak_memory(&self) -> f64 {
        procfs::peak_memory_mib(self.pid())
    }

    fn url(&self, path: &str) -> String {
        format!("https://127.0.0.1:{}{path}", self.port)
    }

    fn pid(&self) -> u32 {
        match &self.owner {
            Owner::Emulator(emulator) => procfs::only_child(emulator.process().id()),
            Owner::Itself(process) => process.id(),
        }
    }

    fn emulator_cpu(&self) -> f64 {
        match &self.owner {
            Owner::Emulator(emulator) => milliseconds(procfs::cpu_time(emulator.process().id())),
            Owner::Itself(_) => 0.0,
        }
    }
}
