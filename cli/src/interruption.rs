//! SIGINT and SIGTERM, for the commands that have to tidy up in a cluster before they end.

use std::io;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::exit::interrupted;
use crate::output;

/// How long a command may take to remove its probes.
const GRACE: Duration = Duration::from_secs(10);

/// Catches the first signal. A second one, or the end of the grace period, ends the process.
pub struct Interruption {
    /// The status with which a shell reports the signal, once there was one.
    exit_status: watch::Receiver<Option<u8>>,
}

impl Interruption {
    pub fn listen() -> io::Result<Self> {
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let (sender, exit_status) = watch::channel(None);
        // A task of its own, because a kubeconfig's `exec` plugin can block the command's thread.
        tokio::spawn(async move {
            let status = tokio::select! {
                _ = interrupt.recv() => 130,
                _ = terminate.recv() => 143,
            };
            sender.send_replace(Some(status));
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
                () = tokio::time::sleep(GRACE) => {}
            }
            output::note("error: interrupted. `ravelin status` shows what is left");
            std::process::exit(status.into());
        });
        Ok(Self { exit_status })
    }

    /// Is ready once there was a signal.
    pub fn signalled(&self) -> impl Future<Output = ()> + Send + use<> {
        let mut exit_status = self.exit_status.clone();
        async move { drop(exit_status.wait_for(Option::is_some).await) }
    }

    /// The command's result, which after a signal is never a success.
    pub fn conclude(&self, result: anyhow::Result<()>) -> anyhow::Result<()> {
        let Some(status) = *self.exit_status.borrow() else { return result };
        Err(interrupted(status, result.err().unwrap_or_else(|| anyhow::anyhow!("interrupted"))))
    }
}
