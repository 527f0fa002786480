//! Shows a webhook guarding a real apiserver. `scripts/demo` builds and runs it.

mod components;
mod controller_mesh;
mod deploy;
mod dispatch;
mod fluent_pvc;
mod game_servers;
mod images;
mod pod_security;
mod policies;
mod rollout;

use std::panic::UnwindSafe;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, panic, thread};

use harness::{cleanup, programs};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::components::Components;

type Demo = fn(&mut Components);

/// The first is the default.
const DEMOS: [(&str, Demo); 8] = [
    ("pod-security", pod_security::run),
    ("rollout", rollout::run),
    ("policies", policies::run),
    ("images", images::run),
    ("fluent-pvc", fluent_pvc::run),
    ("controller-mesh", controller_mesh::run),
    ("dispatch", dispatch::run),
    ("game-servers", game_servers::run),
];

static FINISHED: AtomicBool = AtomicBool::new(false);
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

fn main() -> ExitCode {
    if env::args().skip(1).eq(["deploy"]) {
        run(deploy::run);
    }
    let Some((demo, keep)) = parse_arguments() else {
        eprintln!("usage: scripts/demo [{}] [--keep]", DEMOS.map(|(name, _)| name).join("|"));
        eprintln!("       scripts/demo deploy");
        return ExitCode::from(2);
    };
    run(|| {
        let mut components = Components::start();
        demo(&mut components);
        if keep {
            components.end_outage();
        }
        FINISHED.store(true, Ordering::SeqCst);
        if keep {
            components.invite();
            park();
        }
        components::step("Cleaning up");
    })
}

fn run(demo: impl FnOnce() + UnwindSafe) -> ! {
    env::set_current_dir(programs::repository()).expect("the repository is where it was built");
    clean_up_on_signal();
    // A failure has printed its message and the logs by the time it is caught.
    cleanup::exit(i32::from(panic::catch_unwind(demo).is_err()))
}

fn parse_arguments() -> Option<(Demo, bool)> {
    let (keep, names): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|word| word == "--keep");
    let (_, demo) = match names.as_slice() {
        [] => DEMOS[0],
        [name] => DEMOS.into_iter().find(|(known, _)| known == name)?,
        _ => return None,
    };
    Some((demo, !keep.is_empty()))
}

fn clean_up_on_signal() {
    // Once clean-up has begun, whatever the demo was waiting for fails, and that is no news.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if INTERRUPTED.load(Ordering::SeqCst) {
            park();
        }
        report(panic);
    }));

    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM]).expect("signals can be caught");
    thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            INTERRUPTED.store(true, Ordering::SeqCst);
            // Ctrl-C is how `--keep` is meant to end.
            cleanup::exit(if FINISHED.load(Ordering::SeqCst) { 0 } else { 128 + signal });
        }
    });
}

fn park() -> ! {
    loop {
        thread::park();
    }
}
