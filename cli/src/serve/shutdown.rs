//! Ends the process after SIGTERM or SIGINT, whatever the server is doing.
//!
//! A kubeconfig's `exec` plugin or a long computation can block any thread of the server. So the
//! server has threads and a runtime of its own, and the command's only wait for it and for a signal.

use std::time::Duration;
use std::{io, thread};

use anyhow::Context;
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;

/// How long open requests get. With the last log line, the process ends within the 30 s after which
/// a kubelet kills it. A review is answered within 24 s.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(28);
/// Writing the log blocks while nothing reads it.
const LOG_TIMEOUT: Duration = Duration::from_secs(1);
/// As much as a main thread has, for parsers that recurse.
const STACK_BYTES: usize = 8 << 20;

/// A server's way to learn that it has to stop.
pub struct Shutdown(watch::Sender<()>);

impl Shutdown {
    /// Resolves when the server has to stop. Until this is called, a signal ends the process at
    /// once. From then on, it gives the server time to finish its requests.
    pub fn subscribe(&self) -> impl Future<Output = ()> + use<> {
        let mut stop = self.0.subscribe();
        async move { drop(stop.changed().await) }
    }
}

/// Runs `server` until it ends or a signal's time is up. Its threads may outlive this call.
pub async fn run(
    server: impl AsyncFnOnce(Shutdown) -> anyhow::Result<()> + Send + 'static,
) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let signalled = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    run_until(signalled, DRAIN_TIMEOUT, server).await
}

async fn run_until(
    signalled: impl Future<Output = ()>,
    drain_timeout: Duration,
    server: impl AsyncFnOnce(Shutdown) -> anyhow::Result<()> + Send + 'static,
) -> anyhow::Result<()> {
    let stop = watch::Sender::new(());
    let shutdown = Shutdown(stop.clone());
    let mut ended = on_own_thread(move || block_on(Runtime::new()?, server(shutdown)))?;
    let outcome = tokio::select! {
        outcome = &mut ended => outcome,
        () = signalled => {
            let is_listening = stop.send(()).is_ok();
            if !is_listening {
                return Ok(());
            }
            let Ok(outcome) = timeout(drain_timeout, ended).await else {
                let logged = on_own_thread(|| tracing::warn!("some connections did not finish"))?;
                drop(timeout(LOG_TIMEOUT, logged).await);
                return Ok(());
            };
            outcome
        }
    };
    outcome.ok().context("the server panicked")?
}

/// Runs `future` to its end. Dropping the runtime instead would wait for every blocked thread.
pub fn block_on<F: Future>(runtime: Runtime, future: F) -> F::Output {
    let output = runtime.block_on(future);
    runtime.shutdown_background();
    output
}

/// Unlike a blocking task, the thread keeps no runtime from shutting down.
fn on_own_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<oneshot::Receiver<T>> {
    let (sender, receiver) = oneshot::channel();
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || drop(sender.send(work())))?;
    Ok(receiver)
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    const LONG: Duration = Duration::from_secs(60);

    #[tokio::test]
    async fn a_server_that_computes_without_end_is_left_behind() {
        let ((listen, is_listening), (_release, blocked)) =
            (oneshot::channel(), mpsc::channel::<()>());
        let server = async move |shutdown: Shutdown| {
            let _stop = shutdown.subscribe();
            listen.send(()).unwrap();
            Ok(blocked.recv_timeout(LONG)?)
        };
        let signalled = async { is_listening.await.unwrap() };
        run_until(signalled, Duration::from_millis(10), server).await.unwrap();
    }

    #[tokio::test]
    async fn a_server_that_listens_is_waited_for() {
        let (listen, is_listening) = oneshot::channel();
        let server = async move |shutdown: Shutdown| {
            let stop = shutdown.subscribe();
            listen.send(()).unwrap();
            stop.await;
            anyhow::bail!("its last word")
        };
        let outcome = run_until(async { is_listening.await.unwrap() }, LONG, server).await;
        assert_eq!(outcome.unwrap_err().to_string(), "its last word");
    }
}
