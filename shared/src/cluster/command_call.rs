//! The calls of a command or the registrar, which unlike a review have the time to wait out a 429.

use std::time::Duration;

use kube::client::Body;
use kube::core::Status;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep_until, timeout};

use super::retry::retry_at;

/// An apiserver that sheds load asks for pauses of up to 32 s.
const THROTTLED_FOR_AT_MOST: Duration = Duration::from_secs(120);

/// Like [`kube::Client::request`], but it follows `Retry-After`, and each attempt has a time limit.
pub async fn request_with_retries<T: DeserializeOwned>(
    client: &kube::Client,
    request: http::Request<Vec<u8>>,
    attempt_limit: Duration,
) -> kube::Result<T> {
    let give_up = Instant::now() + THROTTLED_FOR_AT_MOST;
    loop {
        let attempt = async {
            let (head, body) = client.send(request.clone().map(Body::from)).await?.into_parts();
            kube::Result::Ok(http::Response::from_parts(head, body.collect_bytes().await?))
        };
        let silence = |_| kube::Error::Service("the apiserver did not answer".into());
        let response: http::Response<bytes::Bytes> =
            timeout(attempt_limit, attempt).await.map_err(silence).and_then(|it| it)?;
        let (status, body) = (response.status(), response.body());
        if status.is_success() {
            return serde_json::from_slice(body).map_err(kube::Error::SerdeError);
        }
        let Some(time) = retry_at(&response, Some(give_up)) else {
            let refusal = serde_json::from_slice::<Status>(body).ok();
            let refusal =
                refusal.filter(|refusal| !refusal.message.is_empty()).unwrap_or_else(|| {
                    let text = String::from_utf8_lossy(body);
                    Status::failure(&format!("HTTP {status}: {:.200}", text.trim()), "")
                });
            return Err(kube::Error::Api(refusal.with_code(status.as_u16()).boxed()));
        };
        sleep_until(time).await;
    }
}
