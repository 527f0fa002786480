//! Runs `functions/catalog/benches/in_process.rs`, which times the pipeline from the inside.

use std::sync::Once;

use harness::{process, programs};
use serde_json::Value;

use crate::markdown::{self, at_most, with_spread};
use crate::program::Binaries;
use crate::statistics::median;

const EXECUTABLE: &str = "in_process";
const INJECTOR_TARGET_MICROSECONDS: f64 = 100.0;

/// Its results for one family, or `None` if the folder lacks it.
pub fn run(binaries: &Binaries, family: &str) -> Option<Vec<Value>> {
    let executable = binaries.folder.join(EXECUTABLE);
    if !executable.is_file() {
        static NOTICE: Once = Once::new();
        NOTICE.call_once(|| eprintln!("NOT RUN: {} is missing", executable.display()));
        return None;
    }
    let output = process::run(programs::command(executable).arg(family));
    assert!(output.code == Some(0), "{EXECUTABLE} failed: {}", output.stderr);
    Some(process::json_lines(&output.stderr))
}

/// The microseconds per review of each batch of one result.
pub fn batches(result: &Value) -> Vec<f64> {
    serde_json::from_value(result["microseconds"].clone()).expect("a result has its times")
}

pub fn injectors(binaries: &Binaries) {
    markdown::section(
        "Injectors",
        "A 5 KB pod through the pipeline, in process, with prepared replies in place of API calls. \
         A round is calls that are under way together.",
    );
    let Some(results) = run(binaries, "injectors") else {
        return markdown::paragraph("Not run.");
    };
    let row = |result: &Value| {
        let batches = batches(result);
        [
            format!("`{}`", result["case"].as_str().expect("a result has a name")),
            result["calls"].to_string(),
            result["rounds"].to_string(),
            with_spread(&batches, "µs"),
            at_most(INJECTOR_TARGET_MICROSECONDS, "µs", median(&batches)),
        ]
    };
    markdown::table(["Endpoint", "API calls", "Rounds", "Time", "Target"], results.iter().map(row));
}
