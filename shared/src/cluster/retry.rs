//! Which failed calls are worth making again.

use std::time::Duration;

use http::header::RETRY_AFTER;
use http::{Response, StatusCode};
use kube::client::Body;
use tokio::time::Instant;

use super::call::Call;
use super::error::ClusterError;

/// A throttled call is repeated only if this much of its time would still be left.
const RETRY_NEEDS: Duration = Duration::from_millis(500);

/// Whether a newer kubeconfig might fare better, with another token, identity, authority or address.
/// A write is repeated only after a 401: it may have got through, and a 403 is often admission's.
pub(super) fn suggests_rotation(
    call: &Call,
    outcome: &Result<Response<Body>, ClusterError>,
) -> bool {
    match outcome.as_ref().map(Response::status) {
        Ok(StatusCode::UNAUTHORIZED) => true,
        Ok(StatusCode::FORBIDDEN) | Err(_) => call.changes_nothing(),
        Ok(_) => false,
    }
}

/// When to repeat a throttled call, which the apiserver has not acted on. A wait that cannot end in
/// time is not begun: it would hold an instance, and report a timeout in place of the cause.
pub(super) fn retry_at<B>(response: &Response<B>, deadline: Option<Instant>) -> Option<Instant> {
    if response.status() != StatusCode::TOO_MANY_REQUESTS {
        return None;
    }
    let seconds: u16 = response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    let time = Instant::now() + Duration::from_secs(seconds.max(1).into());
    (time + RETRY_NEEDS < deadline?).then_some(time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_throttled_call_is_repeated_and_only_if_the_wait_fits() {
        let wait = |status: u16, retry_after: &str| {
            let response = Response::builder().status(status).header(RETRY_AFTER, retry_after);
            let now = Instant::now();
            let time = retry_at(&response.body(()).unwrap(), Some(now + Duration::from_secs(600)));
            time.map(|time| time - now)
        };
        assert!(wait(429, "60") >= Some(Duration::from_secs(60)));
        assert!(wait(429, "0") >= Some(Duration::from_secs(1)));
        for unfit in ["600", "18446744073709551615", "-1", "", "soon"] {
            assert_eq!(wait(429, unfit), None, "{unfit}");
        }
        assert_eq!(wait(504, "1"), None, "a write that timed out may have happened");
    }
}
