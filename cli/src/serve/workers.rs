//! The threads that finish the reviews which are large, or call out.

use std::sync::Arc;

use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::Mutex;
use tokio::task::{JoinError, JoinHandle, spawn_blocking};

use super::body_budget::BodySize;

pub struct Workers {
    runtime: Handle,
    /// Large reviews are decoded one at a time, since that takes several times their size.
    decoder: Arc<Mutex<()>>,
}

impl Workers {
    pub fn of_this_runtime() -> Self {
        Self { runtime: Handle::current(), decoder: Arc::default() }
    }

    /// Runs the rest of a review in a task of its own, so that a client that disconnects cannot
    /// stop it between two writes.
    pub fn finish<F>(
        &self,
        mut review: F,
        size: BodySize,
    ) -> JoinHandle<Result<F::Output, JoinError>>
    where
        F: Future<Output: Send> + Send + Unpin + 'static,
    {
        let decoder = Arc::clone(&self.decoder);
        self.runtime.spawn(async move {
            if size == BodySize::Large {
                let _decoding = decoder.lock().await;
                // Decoding stays off the workers, whose lookups and watches a flood would starve.
                match spawn_blocking(move || ((&mut review).now_or_never(), review)).await? {
                    (Some(answer), _) => return Ok(answer),
                    (None, waiting) => review = waiting,
                }
            }
            Ok(review.await)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Duration;

    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn a_large_review_holds_up_large_ones_only() {
        let workers = Workers::of_this_runtime();
        let ((begin, has_begun), (end, may_end)) = (oneshot::channel(), mpsc::channel());
        let decoding = async move {
            begin.send(()).unwrap();
            may_end.recv_timeout(Duration::from_secs(60))
        };
        let first = workers.finish(Box::pin(decoding), BodySize::Large);
        has_begun.await.unwrap();
        let second = workers.finish(Box::pin(async {}), BodySize::Large);

        workers.finish(Box::pin(async {}), BodySize::Small).await.unwrap().unwrap();
        assert!(!first.is_finished() && !second.is_finished());
        end.send(()).unwrap();
        assert_eq!(first.await.unwrap().unwrap(), Ok(()));
        second.await.unwrap().unwrap();
    }
}
