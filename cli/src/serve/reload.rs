//! Reads files again, by polling: a mounted Secret changes by a swap of links that file watchers
//! often miss.

use std::time::Duration;

const INTERVAL: Duration = Duration::from_secs(1);

/// Keeps calling `reload`, which must change nothing if it fails. Each new error logs `warning`.
pub async fn repeatedly(warning: &str, reload: impl Fn() -> anyhow::Result<()>) {
    let mut last_error = None;
    loop {
        tokio::time::sleep(INTERVAL).await;
        let error = reload().err().map(|error| format!("{error:#}"));
        if error.is_some() && error != last_error {
            tracing::warn!(error, "{warning}");
        }
        last_error = error;
    }
}
