//! A user's own function, written against the release. `WEBHOOK` says which webhook it runs.

#![allow(deprecated, reason = "a released name must compile, even once it has a successor")]

use std::process::ExitCode;

use serde_json::{Value, json};
use shared::cluster::Resource;
use shared::config::{ConfigError, Section};
use shared::description::{Description, Hook};
use shared::patch::{Draft, Edit, WrongShape};
use shared::review::Operation;
use shared::view::Metadata;
use shared::{Context, Failure, Mutation, Request, Status, Verdict, Webhook};

const CONFIG_MAPS: Resource = Resource::new("", "v1", "configmaps");

shared::view! {
    #[serde(deny_unknown_fields)]
    struct Settings {
        required_label: String,
    }

    /// Attributes and visibility pass through the macro.
    pub(crate) struct Object {
        #[serde(rename = "metadata")]
        pub(crate) meta: Metadata,
    }
}

/// Wants a label on pods. It has only the items that a webhook must have.
struct Validator {
    label: String,
    cluster: String,
}

impl Webhook for Validator {
    const NAME: &'static str = "own-validator";
    const PATH: &'static str = "/own/validate";
    const SECTION: &'static str = "ownWebhook";
    type Answer = Verdict;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        let label = section.parse::<Settings>()?.required_label;
        if label.is_empty() {
            return Err(section.invalid("requiredLabel", "must be set"));
        }
        Ok(Some(Self { label, cluster: section.cluster().to_owned() }))
    }

    fn describe(&self) -> Description {
        Description::default()
            .hook(Hook::new("check").on(&[Operation::Create], "v1", &["pods"]))
            .needs(&["get"], Resource::NAMESPACES)
            .needs(&["get", "list", "create", "patch", "delete"], CONFIG_MAPS)
    }

    async fn review(&self, request: &Request, context: &Context<'_>) -> Result<Verdict, Failure> {
        let Object { meta } = request.read()?;
        if meta.name == "calls" {
            return make_every_call(&request.namespace, context).await;
        }
        if meta.labels.contains_key(&self.label) {
            return Ok(Verdict::allow().warn("two\nlines").annotate("cluster", &self.cluster));
        }
        let status = Status::new(422, format!("set the label {}", self.label))
            .about("pods", &meta.name)
            .with_invalid_field("metadata.labels".to_owned(), "incomplete".to_owned());
        Ok(Verdict::deny(status))
    }
}

/// Tells in warnings what each call gave.
async fn make_every_call(namespace: &str, context: &Context<'_>) -> Result<Verdict, Failure> {
    let labels = context.namespace_labels(namespace).await?;
    let (namespace, object) = (Some(namespace), json!({"metadata": {"name": "own"}}));
    let created: Object = context.create(CONFIG_MAPS, namespace, &object).await?;
    let again = context.create::<Object>(CONFIG_MAPS, namespace, &object).await;
    let merge = json!({"metadata": {"labels": {"a": "b"}}});
    context.patch::<Object>(CONFIG_MAPS, namespace, "own", &merge).await?;
    let operations = json!([{"op": "add", "path": "/metadata/labels/c", "value": "d"}]);
    context.patch::<Object>(CONFIG_MAPS, namespace, "own", &operations).await?;
    let listed: Vec<Object> = context.list(CONFIG_MAPS, namespace, Some("a in (b, z),c")).await?;
    context.delete(CONFIG_MAPS, namespace, "own", &created.meta.uid).await?;
    let gone = context.get::<Object>(CONFIG_MAPS, namespace, "own").await;

    let listed: Vec<_> = listed.iter().map(|object| &object.meta.labels.0).collect();
    Ok(Verdict::allow()
        .warn(format!("namespace: {labels:?}"))
        .warn(format!("conflict: {}", again.is_err_and(|error| error.is_conflict())))
        .warn(format!("listed: {listed:?}"))
        .warn(format!("not found: {}", gone.is_err_and(|error| error.is_not_found()))))
}

/// Makes every kind of edit. It also has the items that a webhook may leave out.
struct Mutator;

impl Webhook for Mutator {
    const NAME: &'static str = "own-mutator";
    const PATH: &'static str = "/own/mutate";
    const SECTION: &'static str = "ownWebhook";
    const SERVES_ROOT: bool = true;
    type Answer = Mutation;

    fn configure(_: &Section) -> Result<Option<Self>, ConfigError> {
        Ok(Some(Self))
    }

    fn describe(&self) -> Description {
        Description::default().hook(Hook::new("edit").on(&[Operation::Create], "v1", &["pods"]))
    }

    async fn review(&self, request: &Request, _: &Context<'_>) -> Result<Mutation, Failure> {
        let mut draft = Draft::of(request).map_err(|status| Failure::new(status.message))?;
        Ok(match edit(&mut draft.object) {
            Ok(()) => draft.finish(Verdict::allow()),
            Err(error) => Verdict::deny(error.into()).into(),
        })
    }

    fn on_failure(&self, _: &Request, _: &Context, failure: Failure) -> Verdict {
        Verdict::allow().warn(failure.to_string()).caused_by(failure)
    }
}

fn edit(pod: &mut Value) -> Result<(), WrongShape> {
    pod.set_label("example.com/edited", "yes")?;
    pod.set_annotation("note", "edited")?;
    pod.upsert(&["spec", "volumes"], json!({"name": "data", "emptyDir": {}}))?;
    pod.add_if_absent(&["spec", "containers"], &json!({"name": "sidecar"}))?;
    for container in pod.list_at(&["spec", "containers"])? {
        container.set_env("EDITED", "yes")?;
        container.set_mounts("data", vec![json!({"name": "data", "mountPath": "/data"})])?;
    }
    pod.map_at(&["spec"])?.remove("hostname");
    Ok(())
}

fn main() -> ExitCode {
    match std::env::var("WEBHOOK").as_deref() {
        Ok("mutator") => shared::lambda::run::<Mutator>(),
        _ => shared::lambda::run::<Validator>(),
    }
}
