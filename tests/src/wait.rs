//! Waiting for a condition, never for a fixed time.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// How long anything may take: generous, because only a failing test waits it out.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Polls until `condition` holds.
#[track_caller]
pub fn until(what: &str, mut condition: impl FnMut() -> bool) {
    for_value(what, || condition().then_some(()));
}

/// Polls until `attempt` gives a value.
#[track_caller]
pub fn for_value<T>(what: &str, attempt: impl FnMut() -> Option<T>) -> T {
    within(PATIENCE, what, attempt)
}

#[track_caller]
pub(crate) fn within<T>(
    patience: Duration,
    what: &str,
    mut attempt: impl FnMut() -> Option<T>,
) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        let waited = started.elapsed();
        assert!(waited < patience, "gave up after {patience:?} waiting until {what}");
        sleep((waited / 4).clamp(Duration::from_millis(2), Duration::from_millis(100)));
    }
}
