//! The pipeline and the configuration, through a webhook that misbehaves on request.

#![allow(clippy::unwrap_used, reason = "these are tests")]

mod callers;
mod clusters;
mod configuration;
mod deadline;
mod guards;
mod operations;
mod warn_only;

use std::sync::{Arc, Mutex};

use http::HeaderMap;
use serde_json::{Value, json};
use shared::cluster::{Credentials, LiveCluster, Resource};
use shared::config::{
    ConfigError, Configuration, Section, SectionFormat, Sections, UpstreamFormat,
};
use shared::description::Description;
use shared::metrics::{Recorder, Sample};
use shared::pipeline::{Exposure, Pipeline, RequestHead};
use shared::{Context, Endpoint, Failure, Request, Verdict, Webhook};

shared::view! {
    /// Does what the request's name says, and otherwise warns with its greeting.
    #[serde(deny_unknown_fields)]
    struct Puppet {
        greeting: String,
        names: Vec<String>,
        writes: bool,
    }
}

impl Webhook for Puppet {
    const NAME: &'static str = "puppet";
    const PATH: &'static str = "/puppet";
    const SECTION: &'static str = "puppet";

    const SCHEMA: &'static str = r#"{"properties": {"greeting": {}, "names": {}, "writes": {}}}"#;
    const UPSTREAM_FORMAT: Option<UpstreamFormat> = Some(UpstreamFormat::new("Script", &["up/v1"]));

    type Answer = Verdict;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        section.parse().map(Some)
    }

    fn describe(&self) -> Description {
        Description::default()
            .needs(if self.writes { &["create"] } else { &["get"] }, Resource::PODS)
    }

    async fn review(&self, request: &Request, context: &Context<'_>) -> Result<Verdict, Failure> {
        match &*request.name {
            "panic" => panic!("something from the object"),
            "hang" => std::future::pending().await,
            "write" => context.create::<()>(Resource::PODS, Some("a"), &json!({})).await?,
            _ => {}
        }
        Ok(Verdict::allow().warn(format!("{} {}", self.greeting, self.names.join("+"))))
    }
}

#[derive(Default)]
struct Samples(Mutex<Vec<Sample>>);

impl Recorder for Samples {
    fn record(&self, samples: &[Sample]) {
        self.0.lock().unwrap().extend_from_slice(samples);
    }
}

struct Served {
    pipeline: Pipeline,
    samples: Arc<Samples>,
}

const HEADER: &str = "apiVersion: ravelin/v1\nkind: Configuration\n";

fn all_sections() -> Sections {
    let own = Endpoint::of::<Puppet>().section;
    Sections::all([own, SectionFormat { name: "other", upstream: None, ..own }])
}

/// `settings` start on line 3 of the file.
fn serve(settings: &str, exposure: Exposure) -> Result<Served, ConfigError> {
    serve_configuration(
        &Configuration::parse(&format!("{HEADER}{settings}"), &all_sections())?,
        exposure,
    )
}

fn serve_configuration(
    configuration: &Configuration,
    exposure: Exposure,
) -> Result<Served, ConfigError> {
    serve_endpoint(Endpoint::of::<Puppet>(), configuration, exposure)
}

fn serve_own<W: Webhook>(settings: &str) -> Result<Served, ConfigError> {
    let endpoint = Endpoint::of::<W>();
    let sections = Sections::Own(endpoint.section);
    let configuration = Configuration::parse(&format!("{HEADER}{settings}"), &sections)?;
    serve_endpoint(endpoint, &configuration, Exposure::Private)
}

fn serve_endpoint(
    endpoint: Endpoint,
    configuration: &Configuration,
    exposure: Exposure,
) -> Result<Served, ConfigError> {
    let samples = Arc::new(Samples::default());
    let pipeline = Pipeline::new(
        configuration,
        &[endpoint],
        exposure,
        |_, _| Arc::new(LiveCluster::new(Credentials::Missing)),
        Arc::clone(&samples) as _,
    )?;
    Ok(Served { pipeline, samples })
}

fn json_headers() -> HeaderMap {
    HeaderMap::from_iter([(http::header::CONTENT_TYPE, "application/json".parse().unwrap())])
}

impl Served {
    async fn send(&self, head: RequestHead<'_>, body: String) -> (u16, Value) {
        let response = self.pipeline.handle(head, body).await;
        (response.status().as_u16(), serde_json::from_slice(response.body()).unwrap())
    }

    /// The `response` to `request`.
    async fn review(&self, path: &str, request: Value) -> Value {
        self.review_within("200ms", path, request).await
    }

    async fn review_within(&self, timeout: &str, path: &str, request: Value) -> Value {
        let headers = json_headers();
        let mut head = RequestHead::new(path, &headers);
        head.timeout = Some(timeout);
        let (code, mut review) = self.send(head, json!({"request": request}).to_string()).await;
        assert_eq!(code, 200, "{review}");
        review["response"].take()
    }

    fn total(&self, metric: &str) -> f64 {
        let samples = self.samples.0.lock().unwrap();
        samples
            .iter()
            .filter(|sample| sample.metric.name == metric)
            .map(|sample| sample.value)
            .sum()
    }
}
