//! Three lines: a path, the `timeout` parameter, and an `Authorization` header.

use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::header::AUTHORIZATION;
use serde_json::{Value, json};
use shared::callers::Digest;
use shared::cluster::{Call, Cluster, ClusterError};
use shared::config::{ConfigError, Configuration, Section, Sections};
use shared::description::Description;
use shared::pipeline::{Exposure, Pipeline, RequestHead};
use shared::{Context, Endpoint, Failure, Request, Verdict, Webhook};

use crate::pipeline;

static PIPELINE: LazyLock<Pipeline> = LazyLock::new(|| {
    let digests = |token: &str| [Digest::of(token).to_string()];
    let settings = json!({
        "apiVersion": "ravelin/v1",
        "kind": "Configuration",
        "clock": {},
        "clusters": {
            "east": {"callers": {"pathTokens": digests("key")}},
            "west": {"callers": {"bearerTokens": digests("pass")}},
        },
    });
    let configuration = Configuration::parse(
        &settings.to_string(),
        &Sections::Own(Endpoint::of::<Clock>().section),
    )
    .unwrap();
    let (endpoints, exposure) = (&[Endpoint::of::<Clock>()], Exposure::Internet);
    Pipeline::new(&configuration, endpoints, exposure, |_, _| Arc::new(Clock), Arc::new(()))
        .unwrap()
});

pub fn run(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let mut lines = text.lines();
    let [path, timeout, authorization] = [(); 3].map(|()| lines.next().unwrap_or_default());
    let mut headers = pipeline::json_headers();
    headers.extend(authorization.parse().ok().map(|value| (AUTHORIZATION, value)));
    let mut head = RequestHead::new(path, &headers);
    head.timeout = Some(timeout);
    let answer = pipeline::block_on(PIPELINE.handle(head, r#"{"request":{"uid":"1"}}"#.to_owned()));

    let segments: Vec<_> = path.strip_suffix('/').unwrap_or(path).split('/').collect();
    let has_bearer = authorization.split_once(' ').is_some_and(|(scheme, token)| {
        scheme.eq_ignore_ascii_case("bearer") && token.trim_matches([' ', '\t']) == "pass"
    });
    let is_welcome = match segments[..] {
        ["", "clock", "east", "key"] => true,
        ["", "clock", "west"] | ["", "clock", "west", _] => has_bearer,
        _ => false,
    };
    assert_eq!([200, 408].contains(&answer.status().as_u16()), is_welcome, "{}", answer.status());

    let answer: Value = serde_json::from_slice(answer.body()).unwrap();
    if let Some(left) = answer["response"]["warnings"][0].as_str() {
        let limit = whole_seconds(timeout).unwrap_or(30).min(30);
        assert!(left.parse::<f64>().unwrap() < limit.into(), "{left} s are left");
    }
}

/// What an apiserver sends.
fn whole_seconds(timeout: &str) -> Option<u32> {
    timeout.strip_suffix('s')?.parse().ok().filter(|&seconds| seconds > 0)
}

/// Says how many seconds it has for lookups, and makes none.
struct Clock;

impl Webhook for Clock {
    const NAME: &'static str = "clock";
    const PATH: &'static str = "/clock";
    const SECTION: &'static str = "clock";

    type Answer = Verdict;

    fn configure(_: &Section) -> Result<Option<Self>, ConfigError> {
        Ok(Some(Self))
    }

    fn describe(&self) -> Description {
        Description::default()
    }

    async fn review(&self, _: &Request, context: &Context<'_>) -> Result<Verdict, Failure> {
        Ok(Verdict::allow().warn(context.time_left().as_secs_f64().to_string()))
    }
}

impl Cluster for Clock {
    fn send<'a>(&'a self, _: &'a Call) -> BoxFuture<'a, Result<Bytes, ClusterError>> {
        unreachable!("the clock makes no lookup")
    }
}
