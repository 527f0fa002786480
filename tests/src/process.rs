//! Child processes, each with its log files and a process group of its own.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};
use serde_json::Value;

use crate::cleanup::Cleanup;
use crate::{programs, scratch, wait};

static OBSERVER: OnceLock<fn(&str)> = OnceLock::new();

/// Has every later command line passed to `observer`, as a shell would spell it.
pub fn observe(observer: fn(&str)) {
    OBSERVER.set(observer).expect("there is one observer");
}

/// A running program. Dropping it kills its process group.
pub struct Process {
    name: String,
    logs: PathBuf,
    started: Instant,
    child: Mutex<Child>,
    cleanup: Option<Cleanup>,
}

impl Process {
    /// Starts `command`, with nothing on its standard input.
    pub fn spawn(command: &mut Command) -> Self {
        if let Some(observer) = OBSERVER.get() {
            observer(&spell(command));
        }
        Self::spawn_unobserved(command)
    }

    pub(crate) fn spawn_unobserved(command: &mut Command) -> Self {
        let name = program_name(command);
        let logs = scratch::folder(&name);
        let log = |stream| File::create(logs.join(stream)).expect("the scratch folder is writable");
        command.stdin(Stdio::null()).stdout(log("stdout")).stderr(log("stderr")).process_group(0);
        let started = Instant::now();
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {name}: {error}"));
        let cleanup = Some(Cleanup::kill_group(child.id()));
        Self { name, logs, started, child: Mutex::new(child), cleanup }
    }

    /// When it was executed.
    pub fn started(&self) -> Instant {
        self.started
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.child.lock().expect("nothing panics under this lock").id()
    }

    /// The file that receives its standard output.
    pub fn stdout_file(&self) -> PathBuf {
        self.logs.join("stdout")
    }

    /// Its standard output so far.
    pub fn stdout(&self) -> String {
        scratch::read(&self.stdout_file())
    }

    /// Its standard error so far.
    pub fn stderr(&self) -> String {
        scratch::read(&self.logs.join("stderr"))
    }

    /// The JSON log lines so far whose `message` is `message`.
    pub fn logged(&self, message: &str) -> Vec<Value> {
        let mut lines = json_lines(&self.stdout());
        lines.retain(|line| line["message"] == message);
        lines
    }

    /// Waits for `condition`, but no longer than the program runs.
    #[track_caller]
    pub fn wait_until(&self, what: &str, mut condition: impl FnMut() -> bool) {
        wait::until(what, || {
            if let Some(status) = self.status() {
                panic!("{} ended ({status}) before {what}", self.name);
            }
            condition()
        });
    }

    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) {
        assert!(self.status().is_none(), "{} has ended already", self.name);
        let pid = Pid::from_child(&self.child.lock().expect("nothing panics under this lock"));
        kill_process(pid, signal).expect("a child can be signalled");
    }

    /// Waits for it to end.
    #[track_caller]
    pub fn finish(self) -> Output {
        self.finish_within(wait::PATIENCE)
    }

    /// Like [`finish`](Self::finish), for a process that may take longer.
    #[track_caller]
    pub fn finish_within(self, patience: Duration) -> Output {
        let status = wait::within(patience, &format!("{} ends", self.name), || self.status());
        Output { code: status.code(), stdout: self.stdout(), stderr: self.stderr() }
    }

    fn status(&self) -> Option<ExitStatus> {
        let status = self.child.lock().expect("nothing panics under this lock").try_wait();
        status.expect("a child can be waited for")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.cleanup.take());
        if let Ok(child) = self.child.get_mut() {
            let _ = child.wait();
        }
        if std::thread::panicking() {
            for stream in ["stdout", "stderr"] {
                let log = std::fs::read_to_string(self.logs.join(stream)).unwrap_or_default();
                let lines: Vec<_> = log.lines().collect();
                for line in &lines[lines.len().saturating_sub(12)..] {
                    eprintln!("[{} {stream}] {line:.600}", self.name);
                }
            }
        }
    }
}

/// What a finished program left.
#[derive(Debug)]
pub struct Output {
    /// The exit code, unless a signal ended it.
    pub code: Option<i32>,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Output {
    /// The standard output of a program that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert!(self.code == Some(0), "exit code {:?}\n{}{}", self.code, self.stdout, self.stderr);
        self.stdout
    }

    /// The standard error of a program that must have exited with `code`.
    #[track_caller]
    pub fn failure(self, code: i32) -> String {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self.stderr
    }
}

/// Runs `command` to its end.
#[track_caller]
pub fn run(command: &mut Command) -> Output {
    Process::spawn(command).finish()
}

/// The complete lines of `text` that are JSON objects.
pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .filter(Value::is_object)
        .collect()
}

fn program_name(command: &Command) -> String {
    let name = Path::new(command.get_program()).file_name().expect("a program is a file");
    name.to_string_lossy().into_owned()
}

fn spell(command: &Command) -> String {
    let base = programs::base_environment();
    let variables = command.get_envs().filter_map(|(name, value)| {
        let value = value?;
        let is_base = base.iter().any(|(n, v)| name == *n && value == v);
        (!is_base).then(|| format!("{}={}", name.display(), value.display()))
    });
    let arguments = command.get_args().map(|argument| argument.display().to_string());
    let words: Vec<_> = variables.chain([program_name(command)]).chain(arguments).collect();
    words.join(" ")
}
