//! Hands a request of `lambda_http`'s to the pipeline.

use std::time::SystemTime;

use http::Response;
use lambda_http::request::RequestContext;
use lambda_http::{Body, Request, RequestExt};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::callers::{Digest, Peer};
use crate::pipeline::{Pipeline, RequestHead, TIMEOUT_PARAMETER};

pub(super) async fn answer(pipeline: &Pipeline, request: Request) -> Response<Body> {
    let (parts, body) = request.into_parts();
    pipeline.handle(request_head(&parts), body).await.map(Body::from)
}

/// What the pipeline is told of a gateway's request.
pub fn request_head(parts: &http::request::Parts) -> RequestHead<'_> {
    let (context, query) = (parts.request_context_ref(), parts.query_string_parameters_ref());
    let deadline = parts.lambda_context_ref().map(|invocation| invocation.deadline());
    RequestHead {
        path: without_stage(parts.raw_http_path(), context),
        headers: &parts.headers,
        timeout: query.and_then(|query| query.first(TIMEOUT_PARAMETER)),
        // A deadline in the past is an emulator's placeholder or a skewed clock: Lambda would not
        // have delivered the event.
        time_left: deadline.and_then(|deadline| deadline.duration_since(SystemTime::now()).ok()),
        peer: peer(context),
    }
}

/// Only an HTTP API puts the name of its stage in the path.
fn without_stage<'a>(path: &'a str, context: Option<&RequestContext>) -> &'a str {
    let Some(RequestContext::ApiGatewayV2(context)) = context else { return path };
    let rest = context.stage.as_ref().and_then(|stage| path.strip_prefix('/')?.strip_prefix(stage));
    rest.filter(|rest| rest.starts_with('/')).unwrap_or(path)
}

fn peer(context: Option<&RequestContext>) -> Peer {
    let (address, pem) = match context {
        Some(RequestContext::ApiGatewayV2(context)) => {
            let certificate =
                context.authentication.as_ref().and_then(|it| it.client_cert.as_ref());
            (&context.http.source_ip, certificate.and_then(|it| it.client_cert_pem.as_ref()))
        }
        // The stack's REST API is private, and a private API has no mutual TLS.
        Some(RequestContext::ApiGatewayV1(context)) => (&context.identity.source_ip, None),
        // An ALB tells of the caller only in headers, which are not trusted.
        _ => (&None, None),
    };
    let certificate = pem.and_then(|pem| CertificateDer::from_pem_slice(pem.as_bytes()).ok());
    Peer {
        address: address.as_ref().and_then(|address| address.parse().ok()),
        certificate: certificate.map(Digest::of),
    }
}
