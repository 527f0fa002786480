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
        let silence = |_| {
            let seconds = attempt_limit.as_secs_f32();
            kube::Error::Service(format!("the apiserver did not answer within {seconds} s").into())
        };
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_server_that_takes_a_call_and_never_answers_is_given_up() {
        crate::tls::install_provider();
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", silent.local_addr().unwrap());
        let client = crate::cluster::client::connect(&kube::Config::new(url.parse().unwrap()));
        let request = http::Request::get("/version").body(Vec::new()).unwrap();
        let reply =
            request_with_retries::<()>(&client.unwrap(), request, Duration::from_millis(10)).await;
        let error = reply.unwrap_err().to_string();
        assert!(error.ends_with("the apiserver did not answer within 0.01 s"), "{error}");
    }
}
