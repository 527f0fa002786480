//! Stands between Lambda and `lambda_http`, which panics on some paths, hosts, queries and base64
//! bodies, and fails an invocation over one header that HTTP forbids.
//!
//! Only the fields that the pipeline reads get through, so nothing else that a caller writes can
//! reach that code.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use lambda_http::request::LambdaRequest;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, from_value, json};

use crate::pipeline::{HEADERS, TIMEOUT_PARAMETER};

/// `lambda_http` builds a URI, which has at most 64 KiB once its parts are percent-encoded.
const MAX_URI_PART_BYTES: usize = 4096;
/// Takes the place of a path that no URI can hold, and gets a 404.
const UNSERVED_PATH: &str = "/-";

/// A gateway's event that `lambda_http` can convert.
pub struct GuardedEvent(pub LambdaRequest);

impl<'de> Deserialize<'de> for GuardedEvent {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        // serde's own message may quote the event, and the runtime logs it.
        Value::deserialize(input).ok().and_then(guard).map(Self).ok_or_else(|| {
            D::Error::custom("expected an event from API Gateway, a function URL or an ALB")
        })
    }
}

fn guard(mut event: Value) -> Option<LambdaRequest> {
    let context = event.get_mut("requestContext").filter(|it| it.is_object())?.take();
    let path = event["rawPath"].as_str().or_else(|| without_base_path(&event)).unwrap_or_default();
    let is_usable = |path: &&str| fits_uri(path) && (path.is_empty() || path.starts_with('/'));
    let query = ["multiValueQueryStringParameters", "queryStringParameters"];
    let timeout = query.iter().find_map(|form| first(&event[form][TIMEOUT_PARAMETER]));
    let timeout = timeout.filter(|it| fits_uri(it)).map(|it| (TIMEOUT_PARAMETER.into(), it.into()));
    // A body that is not the base64 it claims to be stays as it is, and is refused as no JSON.
    let is_base64 = event["isBase64Encoded"] == true
        && event["body"].as_str().is_some_and(|body| BASE64_STANDARD.decode(body).is_ok());

    let mut guarded = json!({
        "httpMethod": "POST",
        "path": Some(path).filter(is_usable).unwrap_or(UNSERVED_PATH),
        "queryStringParameters": Map::from_iter(timeout),
        "headers": headers(&event),
        "isBase64Encoded": is_base64,
        "requestContext": request_context(&context),
    });
    guarded["body"] = event["body"].take();
    // `lambda_http` would try each format in turn, and parse the body for each.
    if event["rawPath"].is_string() {
        from_value(guarded).map(LambdaRequest::ApiGatewayV2).ok()
    } else if context["elb"].is_object() {
        from_value(guarded).map(LambdaRequest::Alb).ok()
    } else {
        from_value(guarded).map(LambdaRequest::ApiGatewayV1).ok()
    }
}

/// A REST API's `path` starts with the base path of a custom domain, and its `resource` does not.
fn without_base_path(event: &Value) -> Option<&str> {
    let path = event["path"].as_str()?;
    let segments = event["resource"].as_str().unwrap_or_default().split('/').map(|segment| {
        let name = segment.strip_prefix('{').map(|name| name.trim_end_matches(['+', '}']));
        name.and_then(|name| event["pathParameters"][name].as_str()).unwrap_or(segment)
    });
    let route = segments.collect::<Vec<_>>().join("/");
    let base = path.strip_suffix(&route).filter(|_| route.starts_with('/'));
    path.strip_prefix(base.unwrap_or_default())
}

/// The stage and the caller, with the fields that any of the three formats requires.
fn request_context(context: &Value) -> Value {
    let pem = context["authentication"]["clientCert"]["clientCertPem"].as_str();
    json!({
        "stage": context["stage"].as_str().filter(|stage| fits_uri(stage)),
        "httpMethod": "POST",
        "identity": {"sourceIp": context["identity"]["sourceIp"]},
        "http": {"method": "POST", "sourceIp": context["http"]["sourceIp"]},
        "authentication": {"clientCert": {"clientCertPem": pem, "validity": {}}},
        "elb": {},
    })
}

/// The first value that HTTP allows, of each header that the pipeline reads.
fn headers(event: &Value) -> Map<String, Value> {
    let forms = ["multiValueHeaders", "headers"].map(|form| event[form].as_object());
    let allowed = HEADERS.into_iter().filter_map(|name| {
        let all = forms.into_iter().flatten().flatten();
        let named = all.filter(|(other, _)| other.eq_ignore_ascii_case(name.as_str()));
        let mut values = named.filter_map(|(_, values)| first(values));
        Some((name.to_string(), values.find(|it| HeaderValue::from_str(it).is_ok())?.into()))
    });
    allowed.collect()
}

fn first(values: &Value) -> Option<&str> {
    values.as_str().or(values[0].as_str())
}

fn fits_uri(part: &str) -> bool {
    part.len() <= MAX_URI_PART_BYTES
}
