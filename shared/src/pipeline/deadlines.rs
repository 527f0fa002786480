//! How a review divides the time that its caller waits.

use std::time::Duration;

use tokio::time::Instant;

use super::head::RequestHead;

/// An apiserver's default, for a caller that does not say how long it waits, and its maximum.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_TIMEOUT: Duration = Duration::from_secs(30);

/// The shares of the caller's time after which lookups end, and after which the pipeline answers in
/// the webhook's place. The rest is for the network, a cold start, and the apiserver's rounding up.
const LOOKUP_SHARE: f64 = 0.7;
const ANSWER_SHARE: f64 = 0.8;

#[derive(Clone, Copy)]
pub(super) struct Deadlines {
    pub(super) lookups: Instant,
    pub(super) answer: Instant,
}

impl Deadlines {
    pub(super) fn new(head: &RequestHead, start: Instant) -> Self {
        let asked = head.timeout.and_then(go_duration).unwrap_or(DEFAULT_TIMEOUT);
        let budget = asked.min(MAX_TIMEOUT).min(head.time_left.unwrap_or(MAX_TIMEOUT));
        Self {
            lookups: start + budget.mul_f64(LOOKUP_SHARE),
            answer: start + budget.mul_f64(ANSWER_SHARE),
        }
    }
}

/// The `timeoutSeconds` under which a webhook has `needed` for its calls, or else the longest.
pub fn timeout_seconds_for(needed: Duration) -> u8 {
    // One more second, for whatever comes before the calls.
    (needed.div_f64(LOOKUP_SHARE).as_secs() + 1).min(MAX_TIMEOUT.as_secs()) as u8
}

/// Reads the likes of `5s` and `1m0.5s`. Anything else, or no time at all, is `None`.
fn go_duration(text: &str) -> Option<Duration> {
    let parsed = text.parse::<kube::core::Duration>().ok().filter(|it| !it.is_negative())?;
    Some(Duration::from(parsed)).filter(|it| !it.is_zero())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_go_durations() {
        for (text, millis) in
            [("5s", 5000), ("1m0.5s", 60_500), ("+250ms", 250), (".5h", 1_800_000)]
        {
            assert_eq!(go_duration(text), Some(Duration::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn ignores_everything_else() {
        let huge = format!("{}h", "9".repeat(400));
        for text in ["", "5", "s", "0s", "-1s", "1.2.3s", "5 s", "5d", "1e3s", "NaNs", "5sé", &huge]
        {
            assert_eq!(go_duration(text), None, "{text}");
        }
    }
}
