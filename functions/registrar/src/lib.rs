//! The registrar: the Lambda function behind the stack's two CloudFormation custom resources.
//!
//! One holds the configuration to the stack's parameters, and the other registers a cluster. Silence
//! stalls a stack, so every event that says where to answer gets an answer.
//!
//! The stack's schedule also has it count the exceptions that are about to expire.

mod configuration_resource;
mod environment;
mod event;
mod expiring_exceptions;
mod guard;
mod registration_resource;
mod response;

use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::bail;
use lambda_runtime::{LambdaEvent, service_fn};
use serde_json::Value;

pub use catalog::Catalog;
use event::{Event, Task};
use guard::guarded;

/// The whole `main` of a registrar that knows the endpoints in `catalog`.
#[tokio::main(flavor = "current_thread")]
pub async fn run(catalog: &Catalog) -> ExitCode {
    shared::log::init(false);
    match lambda_runtime::run(service_fn(|invocation| handle(catalog, invocation))).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!(%error, "the function stopped");
            ExitCode::FAILURE
        }
    }
}

async fn handle(
    catalog: &Catalog,
    invocation: LambdaEvent<Value>,
) -> Result<(), lambda_runtime::Error> {
    let outcome = match Task::read(&invocation.payload) {
        Ok(None) => return handle_resource(catalog, invocation).await,
        Ok(Some(Task::CountExpiringExceptions)) => expiring_exceptions::count(catalog),
        Err(error) => Err(error),
    };
    // The runtime would report the outermost message alone.
    outcome.map_err(|error| format!("{error:#}").into())
}

/// An error makes Lambda deliver the event again, so it is kept for an answer that did not arrive.
async fn handle_resource(
    catalog: &Catalog,
    invocation: LambdaEvent<Value>,
) -> Result<(), lambda_runtime::Error> {
    let time_left =
        invocation.context.deadline().duration_since(SystemTime::now()).unwrap_or_default();
    let event = Event::read(invocation.payload)?;

    let (id, outcome) = match &*event.resource_type {
        "Custom::RavelinRegistration" => {
            registration_resource::handle(catalog, &event, time_left).await
        }
        _ => {
            // After a Create that timed out, the id is one that CloudFormation made up.
            let id = event.physical_resource_id.as_deref().unwrap_or("configuration");
            (id.to_owned(), guarded(time_left / 2, async { other(catalog, &event) }).await)
        }
    };
    let reason = outcome.err().map(|error| format!("{error:#}"));
    tracing::info!(
        request = event.request_type,
        resource = event.logical_resource_id,
        error = reason,
        "event"
    );
    Ok(response::send(&event, &id, reason.as_deref()).await?)
}

fn other(catalog: &Catalog, event: &Event) -> anyhow::Result<()> {
    match (&*event.resource_type, &*event.request_type) {
        (_, "Delete") => Ok(()),
        ("Custom::RavelinConfiguration", _) => configuration_resource::check(
            catalog,
            &environment::configuration(catalog)?,
            &event.properties()?,
        ),
        (unknown, _) => bail!("the registrar does not implement {unknown}"),
    }
}
