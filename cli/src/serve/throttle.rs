//! Limits the rate of calls to an apiserver.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

pub struct Throttle {
    interval: Duration,
    /// How far ahead of the steady rate calls may get.
    allowance: Duration,
    /// When the next call would be due at the steady rate.
    due: Mutex<Instant>,
}

#[derive(Debug, thiserror::Error)]
#[error("--client-qps-limit must be 0, or at least 0.001")]
pub struct InvalidRate;

/// How long one call waits, and when the call after it is due.
struct Schedule {
    pause: Duration,
    next_due: Instant,
}

impl Throttle {
    /// A rate of zero or less is no limit.
    pub fn new(per_second: f64, burst: u32) -> Result<Self, InvalidRate> {
        let interval = match per_second {
            ..=0.0 => Duration::ZERO,
            0.001.. => Duration::from_secs_f64(per_second.recip()),
            _ => return Err(InvalidRate),
        };
        let allowance = interval * burst.saturating_sub(1);
        Ok(Self { interval, allowance, due: Mutex::new(Instant::now()) })
    }

    /// A throttle with the same limit, which counts separately.
    pub fn fresh(&self) -> Self {
        Self { due: Mutex::new(Instant::now()), ..*self }
    }

    /// Waits until the rate allows a call. A caller that gives up meanwhile is not counted.
    pub async fn wait(&self) {
        let mut due = self.due.lock().await;
        let now = Instant::now();
        let Schedule { pause, next_due } = self.schedule(*due, now);
        if !pause.is_zero() {
            sleep(pause).await;
        }
        *due = next_due;
    }

    fn schedule(&self, due: Instant, now: Instant) -> Schedule {
        Schedule {
            pause: due.saturating_duration_since(now + self.allowance),
            next_due: now.max(due) + self.interval,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lets_a_burst_through_and_spaces_out_the_rest() {
        let (throttle, now) = (Throttle::new(10.0, 3).unwrap(), Instant::now());
        let mut due = now;
        let pauses = [(); 5].map(|()| {
            let Schedule { pause, next_due } = throttle.schedule(due, now);
            due = next_due;
            pause.as_millis()
        });
        assert_eq!(pauses, [0, 0, 0, 100, 200]);
    }

    #[test]
    fn refuses_a_rate_that_is_no_number() {
        assert!(Throttle::new(f64::NAN, 1).is_err());
    }
}
