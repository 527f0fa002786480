//! What the server answers: health, metrics, and reviews.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use http::request::Parts;
use http::{HeaderValue, Response, StatusCode, header};
use shared::callers::Peer;
use shared::pipeline::{Pipeline, RequestHead, TIMEOUT_PARAMETER};

use super::cluster::WatchedCluster;
use super::prometheus::Registry;
use super::upload::Upload;

/// Where a request came in.
pub enum Port {
    Secure(Peer),
    /// Plain HTTP, where reviews are not taken.
    Health,
}

pub struct Routes {
    pipeline: Pipeline,
    metrics: Arc<Registry>,
    watched: Vec<Arc<WatchedCluster>>,
    is_stopping: AtomicBool,
}

impl Routes {
    pub fn new(
        pipeline: Pipeline,
        metrics: Arc<Registry>,
        watched: Vec<Arc<WatchedCluster>>,
    ) -> Self {
        Self { pipeline, metrics, watched, is_stopping: AtomicBool::new(false) }
    }

    pub fn begin_shutdown(&self) {
        self.is_stopping.store(true, Ordering::Relaxed);
    }

    pub async fn answer(&self, head: &Parts, body: &mut Upload, port: Port) -> Response<Vec<u8>> {
        match (head.uri.path(), port) {
            ("/healthz", _) => text(StatusCode::OK, "ok"),
            ("/readyz", _) => self.readiness(),
            ("/metrics", _) => text(StatusCode::OK, self.metrics.render()),
            (_, Port::Health) => text(StatusCode::NOT_FOUND, "reviews are taken over HTTPS only"),
            (path, Port::Secure(peer)) => {
                let query = head.uri.query().unwrap_or_default().as_bytes();
                let timeout =
                    form_urlencoded::parse(query).find(|(name, _)| name == TIMEOUT_PARAMETER);
                let mut request = RequestHead::new(path, &head.headers);
                request.timeout = timeout.as_ref().map(|(_, value)| &**value);
                request.peer = peer;
                self.pipeline.handle(request, body).await
            }
        }
    }

    fn readiness(&self) -> Response<Vec<u8>> {
        // One cluster that is down must not take the server away from the others.
        let has_synced = self.watched.is_empty() || self.watched.iter().any(|c| c.has_synced());
        if self.is_stopping.load(Ordering::Relaxed) {
            text(StatusCode::SERVICE_UNAVAILABLE, "shutting down")
        } else if has_synced {
            text(StatusCode::OK, "ok")
        } else {
            text(StatusCode::SERVICE_UNAVAILABLE, "the namespace cache has not synced")
        }
    }
}

fn text(status: StatusCode, body: impl Into<Vec<u8>>) -> Response<Vec<u8>> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    // Prometheus wants the version, and it does others no harm.
    let plain = HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8");
    response.headers_mut().insert(header::CONTENT_TYPE, plain);
    response
}
