//! Computes large reviews on another thread, so that the pipeline's own can answer at the deadline.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use futures_util::future::BoxFuture;
use tokio::sync::{Mutex, Notify, OwnedMutexGuard};
use tokio::task::{JoinError, spawn_blocking};
use tokio::time::{Instant, timeout_at};

/// A review up to this size takes little longer than handing it to a thread would.
pub(super) const MAX_SMALL_REVIEW_BYTES: usize = 64 << 10;

/// Lets large reviews start one at a time, since each takes several times its size.
///
/// None starts while an overdue one still computes, so work that does not stop cannot pile up.
#[derive(Default)]
pub(super) struct LargeReviews {
    starting: Arc<Mutex<()>>,
    decoding: Arc<Mutex<()>>,
}

/// Keeps other large reviews from starting.
pub(super) struct Permit(OwnedMutexGuard<()>);

impl LargeReviews {
    /// `None` if others are in the way until `deadline`.
    pub(super) async fn permit(&self, deadline: Instant) -> Option<Permit> {
        timeout_at(deadline, Arc::clone(&self.starting).lock_owned()).await.ok().map(Permit)
    }

    /// Calls `decode` on another thread, one at a time even for reviews that got no permit.
    pub(super) async fn decode<T: Send + 'static>(
        &self,
        decode: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        let guard = Arc::clone(&self.decoding).lock_owned().await;
        joined(spawn_blocking(move || (decode(), guard).0).await)
    }
}

impl Permit {
    /// Polls `work` on another thread, and gives `None` at `deadline`. It is never polled after that.
    ///
    /// The permit is returned when `work` first waits. So a slow lookup holds up no other review,
    /// and no other review holds up this one between two writes.
    pub(super) async fn run<T: Send + 'static>(
        self,
        mut work: BoxFuture<'static, T>,
        deadline: Instant,
    ) -> Option<T> {
        let lock = Arc::clone(OwnedMutexGuard::mutex(&self.0));
        let (mut permit, woken) = (Some(self.0), Arc::new(Woken::default()));
        while Instant::now() < deadline {
            let waker = Waker::from(Arc::clone(&woken));
            let mut step = spawn_blocking(move || {
                (work.as_mut().poll(&mut Context::from_waker(&waker)), work)
            });
            match timeout_at(deadline, &mut step).await.map(joined) {
                Ok((Poll::Ready(output), _)) => return Some(output),
                Ok((Poll::Pending, waiting)) => (work, permit) = (waiting, None),
                Err(_) => {
                    tokio::spawn(async move {
                        let _permit = match permit {
                            Some(permit) => permit,
                            None => lock.lock_owned().await,
                        };
                        drop(step.await);
                    });
                    break;
                }
            }
            timeout_at(deadline, woken.0.notified()).await.ok()?;
        }
        None
    }
}

/// A thread's result. One is cancelled only when the runtime ends, and with it whoever waits.
fn joined<T>(result: Result<T, JoinError>) -> T {
    result.unwrap_or_else(|error| resume_unwind(Box::new(error)))
}

#[derive(Default)]
struct Woken(Notify);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::time::Duration;

    use futures_util::future::join_all;

    use super::*;

    #[tokio::test]
    async fn no_two_reviews_are_decoded_at_once() {
        static DECODING: AtomicUsize = AtomicUsize::new(0);
        let count_others = || {
            let others = DECODING.fetch_add(1, SeqCst);
            std::thread::sleep(Duration::from_millis(20));
            DECODING.fetch_sub(1, SeqCst);
            others
        };
        let reviews = LargeReviews::default();
        assert_eq!(join_all([(); 4].map(|()| reviews.decode(count_others))).await, [0; 4]);
    }
}
