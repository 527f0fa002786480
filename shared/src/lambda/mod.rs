//! The pipeline as a Lambda function, behind an HTTP API, a REST API, a function URL or an ALB.

mod emf;
mod guard;
mod invocation;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use lambda_http::{Adapter, Error, LambdaEvent, lambda_runtime, service_fn};
use tower::ServiceExt;

use crate::cluster::{Credentials, LiveCluster};
use crate::config::{Configuration, Sections};
use crate::env::variable;
use crate::pipeline::{Exposure, Pipeline};
use crate::{Endpoint, Webhook, log};
#[cfg(feature = "unstable")]
pub use {emf::recorder, guard::GuardedEvent, invocation::request_head};

/// The whole `main` of a function.
///
/// A bad configuration ends the process before it takes an event, which Lambda reports as a failed
/// initialisation.
pub fn run<W: Webhook>() -> ExitCode {
    run_endpoint(Endpoint::of::<W>())
}

/// Not generic, so that the runtime is compiled once, here, and not again for each function.
fn run_endpoint(endpoint: Endpoint) -> ExitCode {
    log::init(false);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime.map_err(Error::from).and_then(|runtime| runtime.block_on(serve(endpoint))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!(%error, "the function stopped");
            ExitCode::FAILURE
        }
    }
}

async fn serve(endpoint: Endpoint) -> Result<(), Error> {
    let pipeline = Arc::new(pipeline(endpoint)?);
    // The runtime would panic without it.
    variable("AWS_LAMBDA_RUNTIME_API").ok_or(
        "this program is a Lambda function: run it with `cargo lambda watch` or `sam local`, \
         or use `ravelin serve`",
    )?;
    let handler = service_fn(move |request| {
        let pipeline = Arc::clone(&pipeline);
        async move { Ok::<_, Error>(invocation::answer(&pipeline, request).await) }
    });
    // This is `lambda_http::run_concurrent`, with the guard in front of its adapter.
    let guarded = Adapter::from(handler).map_request(|event: LambdaEvent<guard::GuardedEvent>| {
        LambdaEvent::new(event.payload.0, event.context)
    });
    lambda_runtime::run_concurrent(guarded).await
}

fn pipeline(endpoint: Endpoint) -> Result<Pipeline, Error> {
    let sections = match variable("RAVELIN_SECTIONS") {
        Some(names) => {
            let names = names.split(',').map(|name| name.trim().to_owned());
            Sections::Named(endpoint.section, names.collect())
        }
        None => Sections::Own(endpoint.section),
    };
    let path = variable("RAVELIN_CONFIG").map(PathBuf::from);
    let configuration = Configuration::load(path.as_deref(), &sections)?;
    let exposure = match variable("RAVELIN_EXPOSURE").as_deref() {
        Some("private") => Exposure::Private,
        Some("network") | None => Exposure::Network,
        Some("internet") => Exposure::Internet,
        Some(_) => return Err("RAVELIN_EXPOSURE must be private, network or internet".into()),
    };
    Ok(Pipeline::new(
        &configuration,
        &[endpoint],
        exposure,
        |cluster, _| {
            Arc::new(LiveCluster::new(Credentials::from_env(
                &cluster.name,
                cluster.context.clone(),
            )))
        },
        emf::recorder(),
    )?)
}
