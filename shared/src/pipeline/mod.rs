//! The one way from an HTTP request to its response: caller, body, decode, decide, report.

mod body;
mod deadlines;
mod depth;
mod envelope;
mod head;
mod large;
mod report;
mod routes;

use std::sync::Arc;

use http::{HeaderValue, Response, StatusCode, header};
use http_body::Body;
use tokio::time::{Instant, timeout_at};

use crate::cluster::Cluster;
use crate::config::{ClusterConfig, ConfigError, Configuration};
use crate::metrics::Recorder;
use crate::review::OnePass;
use crate::{Context, Endpoint, Instance, Mutation, Request, Status, Verdict, probe};
pub use body::MAX_BODY_BYTES;
use deadlines::Deadlines;
pub use deadlines::timeout_seconds_for;
use envelope::Review;
pub(crate) use head::HEADERS;
pub use head::{RequestHead, TIMEOUT_PARAMETER};
use large::{LargeReviews, MAX_SMALL_REVIEW_BYTES};
pub use report::initial_series;
pub use routes::Exposure;
use routes::{Route, Routes};

/// Serves some endpoints for every cluster of a configuration.
pub struct Pipeline {
    routes: Routes,
    large_reviews: LargeReviews,
    recorder: Arc<dyn Recorder>,
}

impl Pipeline {
    /// Configures `endpoints` for each cluster. `connect` is asked once per cluster that has any.
    pub fn new(
        configuration: &Configuration,
        endpoints: &[Endpoint],
        exposure: Exposure,
        connect: impl FnMut(&ClusterConfig, &[Arc<Instance>]) -> Arc<dyn Cluster>,
        recorder: Arc<dyn Recorder>,
    ) -> Result<Self, ConfigError> {
        let routes = Routes::new(configuration, endpoints, exposure, connect)?;
        Ok(Self { routes, large_reviews: LargeReviews::default(), recorder })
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
        let (review, answer) = if body.len() <= MAX_SMALL_REVIEW_BYTES {
            let review = decode(body, &route.instance.endpoint, route.instance.one_pass())?;
            let answer = decide(&route, &review.request, deadlines).await;
            (review, answer)
        } else {
            Box::pin(self.decide_large(&route, body, deadlines)).await?
        };

        let (request, verdict) = (&review.request, &answer.verdict);
        if probe::is_probe(request) {
            report::probe(&route, verdict);
        } else {
            report::decision(&*self.recorder, &route, request, verdict, start.elapsed());
        }
        Ok(review.respond(&answer))
    }

    async fn decide_large(
        &self,
        route: &Route,
        body: Vec<u8>,
        deadlines: Deadlines,
    ) -> Result<(Arc<Review>, Mutation), Status> {
        let permit = self.large_reviews.permit(deadlines.answer).await;
        // Even a review that is overdue by now is decoded, because its answer needs the uid.
        let one_pass = route.instance.one_pass().filter(|_| permit.is_some());
        let endpoint = route.instance.endpoint;
        let review = self.large_reviews.decode(move || decode(body, &endpoint, one_pass)).await?;
        if let Some(permit) = permit {
            let (route, shared) = (route.clone(), Arc::clone(&review));
            let work = Box::pin(async move { decide(&route, &shared.request, deadlines).await });
            if let Some(answer) = permit.run(work, deadlines.answer).await {
                return Ok((review, answer));
            }
        }
        let answer = route.instance.overdue(&review.request, &context(route, deadlines));
        Ok((review, answer))
    }
}

fn decode(
    body: Vec<u8>,
    endpoint: &Endpoint,
    one_pass: Option<OnePass>,
) -> Result<Arc<Review>, Status> {
    Review::decode(&body, endpoint, one_pass)
        .map(Arc::new)
        .map_err(|bad| Status::new(400, bad.to_string()))
}

async fn decide(route: &Route, request: &Request, deadlines: Deadlines) -> Mutation {
    let context = context(route, deadlines);
    if probe::is_probe(request) {
        probe::answer(&route.instance, request, &context).await.into()
    } else if route.instance.description.ignores(request.operation) {
        // Under a registration that is too wide, the webhook would refuse it for lack of an object.
        Verdict::allow().into()
    } else {
        route.instance.review(request, &context, deadlines.answer).await
    }
}

fn context(route: &Route, deadlines: Deadlines) -> Context<'_> {
    Context::for_entry(&*route.cluster, deadlines.lookups, route.entry.as_deref())
}
