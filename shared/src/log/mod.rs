//! Logging: one flat JSON object per line, on standard output.

mod line;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Libraries whose messages can quote a response, a URL or a kubeconfig.
const SILENCED: [&str; 6] = ["aws", "h2", "hyper", "kube", "rustls", "tower"];

/// Starts logging for this process. `verbose` adds the debug lines of the `ravelin` command.
pub fn init(verbose: bool) {
    let filter = Targets::new()
        .with_default(LevelFilter::INFO)
        .with_target("ravelin", if verbose { LevelFilter::DEBUG } else { LevelFilter::INFO })
        .with_targets(SILENCED.map(|library| (library, LevelFilter::OFF)))
        // The runtime's span around each event, which no line shows.
        .with_target("lambda_runtime::layers::trace", LevelFilter::OFF);
    let lines = tracing_subscriber::fmt::layer().event_format(line::JsonLine);
    // A program that has set up its own subscriber keeps it.
    let _ = tracing_subscriber::registry().with(lines).with(filter).try_init();

    // A panic's message can quote whatever was being processed, so only its place is logged.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(location = panic.location().map(ToString::to_string), "panic");
    }));
}
