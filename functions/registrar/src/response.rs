//! The answer to CloudFormation, which goes to a presigned URL and not to the caller.

use std::time::Duration;

use anyhow::{Context, bail};
use bytes::Bytes;
use http_body_util::Full;
use serde_json::json;
use shared::https::ClientBuilder;

use crate::event::Event;

const MAX_BYTES: usize = 4096;
const ATTEMPTS: usize = 4;
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(500);

/// `failure` is the reason, if the request failed.
pub async fn send(event: &Event, id: &str, failure: Option<&str>) -> anyhow::Result<()> {
    let body = Bytes::from(body(event, id, failure));
    let client = ClientBuilder::new(shared::tls::trusting_system_roots()?).allow_http().build();
    for _ in 0..ATTEMPTS {
        // The request has no content type, because the URL was signed without one.
        let request = http::Request::put(&event.response_url).body(Full::new(body.clone()));
        let request = request.ok().context("the response URL is malformed")?;
        let cause = match tokio::time::timeout(ATTEMPT_TIMEOUT, client.request(request)).await {
            Ok(Ok(response)) if response.status().is_success() => return Ok(()),
            Ok(Ok(response)) => response.status().to_string(),
            Ok(Err(error)) => shared::causes::with_causes(&error),
            Err(_) => "timed out".to_owned(),
        };
        tracing::warn!(cause, "cannot answer CloudFormation");
        tokio::time::sleep(PAUSE).await;
    }
    bail!("CloudFormation got no answer; in a VPC the registrar needs a route to S3")
}

fn body(event: &Event, id: &str, failure: Option<&str>) -> String {
    let mut reason = failure.unwrap_or_default();
    loop {
        let body = json!({
            "Status": if failure.is_some() { "FAILED" } else { "SUCCESS" },
            "Reason": reason,
            "PhysicalResourceId": id,
            "StackId": event.stack_id,
            "RequestId": event.request_id,
            "LogicalResourceId": event.logical_resource_id,
        })
        .to_string();
        if body.len() <= MAX_BYTES || reason.is_empty() {
            return body;
        }
        reason = &reason[..reason.floor_char_boundary(reason.len() * 3 / 4)];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_reason_is_cut_to_fit() {
        let body = body(&Event::default(), "id", Some(&"é\"\n".repeat(5000)));
        assert!((MAX_BYTES / 2..=MAX_BYTES).contains(&body.len()), "{}", body.len());
        assert!(body.contains(r#""Status":"FAILED""#));
    }
}
