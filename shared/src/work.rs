//! Ends a computation at its review's deadline, which a timer can do only where it awaits.
//!
//! Code that walks a list of a caller's making reports its length to [`count`]. Every few thousand
//! steps that reads the clock, and past the deadline it unwinds to the pipeline. An ordinary review
//! never gets as far as reading the clock.

use std::cell::Cell;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::pin;
use std::task::Poll;

use tokio::time::{Instant, timeout_at};

const STEPS_BETWEEN_CHECKS: usize = 4096;

thread_local! {
    static STEPS: Cell<usize> = const { Cell::new(0) };
    /// The value of `STEPS` at which the clock is read next.
    static NEXT_CHECK: Cell<usize> = const { Cell::new(0) };
    /// The deadline of the review that this thread is computing.
    static DEADLINE: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Why work gave no result.
#[derive(Debug, PartialEq)]
pub(crate) enum Unfinished {
    Overdue,
    Panicked,
}

/// Counts steps that are about to be taken, and does not return if the review is overdue.
pub fn count(steps: usize) {
    let total = STEPS.get().saturating_add(steps);
    STEPS.set(total);
    if total >= NEXT_CHECK.get() {
        postpone_check();
        stop_if_overdue();
    }
}

/// The steps that this thread has counted. Tests compare it for inputs of two sizes.
pub fn counted() -> usize {
    STEPS.get()
}

/// Does not return if the review is overdue. Whoever catches a panic within a review calls this.
pub fn stop_if_overdue() {
    let can_unwind = cfg!(panic = "unwind") && !std::thread::panicking();
    if can_unwind && DEADLINE.get().is_some_and(|deadline| Instant::now() >= deadline) {
        // Unlike a panic, this runs no hook and so logs nothing.
        resume_unwind(Box::new(Unfinished::Overdue));
    }
}

fn postpone_check() {
    NEXT_CHECK.set(STEPS.get().saturating_add(STEPS_BETWEEN_CHECKS));
}

/// Runs `work` until `deadline`, whether it is waiting or counting steps by then.
pub(crate) async fn until<F: Future>(deadline: Instant, work: F) -> Result<F::Output, Unfinished> {
    let mut work = pin!(work);
    let guarded = poll_fn(|context| {
        let outer = DEADLINE.replace(Some(deadline));
        postpone_check();
        let outcome = catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(context)));
        DEADLINE.set(outer);
        match outcome {
            Ok(poll) => poll.map(Ok),
            Err(cause) => Poll::Ready(Err(cause.downcast().map_or(Unfinished::Panicked, |it| *it))),
        }
    });
    timeout_at(deadline, guarded).await.unwrap_or(Err(Unfinished::Overdue))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    async fn count_to(steps: usize) {
        (0..steps).for_each(|_| count(1));
    }

    #[tokio::test]
    async fn overdue_work_stops_at_the_next_check_and_leaves_the_thread_usable() {
        let before = counted();
        assert_eq!(until(Instant::now(), count_to(1_000_000)).await, Err(Unfinished::Overdue));
        assert_eq!(counted() - before, STEPS_BETWEEN_CHECKS);

        count_to(10_000).await;
        let later = Instant::now() + Duration::from_secs(600);
        assert_eq!(until(later, count_to(10_000)).await, Ok(()));
    }
}
