//! The one way from an HTTP request to its response: caller, body, decode, decide, report.

mod body;
mod deadlines;
mod depth;
mod envelope;
mod head;
mod report;
mod routes;

use std::sync::Arc;

use http::{HeaderValue, Response, StatusCode, header};
use http_body::Body;
use tokio::time::{Instant, timeout_at};

use crate::cluster::Cluster;
use crate::config::{ClusterConfig, ConfigError, Configuration};
use crate::metrics::Recorder;
use crate::{Context, Endpoint, Instance, Status, probe};
pub use body::MAX_BODY_BYTES;
use deadlines::Deadlines;
pub use deadlines::timeout_seconds_for;
use envelope::Review;
pub(crate) use head::HEADERS;
pub use head::{RequestHead, TIMEOUT_PARAMETER};
pub use report::initial_series;
pub use routes::Exposure;
use routes::{Route, Routes};

/// Serves some endpoints for every cluster of a configuration.
pub struct Pipeline {
    routes: Routes,
    recorder: Arc<dyn Recorder>,
}

impl Pipeline {
    /// Configures `endpoints` for each cluster. `connect` is asked once per cluster that has any.
    pub fn new(
        configuration: &Configuration,
        endpoints: &[Endpoint],
        exposure: Exposure,
        connect: impl FnMut(&ClusterConfig, &[Instance]) -> Arc<dyn Cluster>,
        recorder: Arc<dyn Recorder>,
    ) -> Result<Self, ConfigError> {
        let routes = Routes::new(configuration, endpoints, exposure, connect)?;
        Ok(Self { routes, recorder })
    }

    /// Answers one request. Whatever goes wrong after the review is decoded is a 200 with its uid.
    pub async fn handle(&self, head: RequestHead<'_>, body: impl Body) -> Response<Vec<u8>> {
        let (code, body) = match self.answer(&head, body).await {
            Ok(review) => (200, review),
            Err(status) => {
                report::rejection(&*self.recorder, &status, &head.peer);
                (status.code, status.to_document())
            }
        };
        let mut response = Response::new(body);
        *response.status_mut() = StatusCode::from_u16(code).unwrap_or(StatusCode::BAD_REQUEST);
        let json = HeaderValue::from_static("application/json");
        response.headers_mut().insert(header::CONTENT_TYPE, json);
        response
    }

    async fn answer(&self, head: &RequestHead<'_>, body: impl Body) -> Result<Vec<u8>, Status> {
        let start = Instant::now();
        let deadlines = Deadlines::new(head, start);

        let route = self.routes.admit(head)?;
        let body = timeout_at(deadlines.answer, body::read(head.headers, body)).await;
        let body =
            body.map_err(|_| Status::new(408, "the request body did not arrive in time"))??;
        let review = Review::decode(&body).map_err(|bad| Status::new(400, bad.to_string()))?;
        drop(body);

        let (Route { instance, cluster, entry, .. }, request) = (route, &review.request);
        let context = Context::for_entry(cluster, deadlines.lookups, entry);
        let answer = if probe::is_probe(request) {
            let verdict = probe::answer(instance, request, &context).await;
            report::probe(&route, &verdict);
            verdict.into()
        } else {
            let answer = instance.review(request, &context, deadlines.answer).await;
            report::decision(&*self.recorder, &route, request, &answer.verdict, start.elapsed());
            answer
        };
        Ok(review.respond(&answer))
    }
}
