//! Refuses a new namespace that does not say who owns it.

use shared::config::{ConfigError, Section};
use shared::description::{Description, Hook};
use shared::review::Operation;
use shared::{Context, Failure, Request, Status, Verdict, Webhook};

shared::view! {
    /// The webhook, which is also its settings.
    #[serde(deny_unknown_fields)]
    pub struct RequireOwner { label: Option<String> }

    struct Namespace { metadata: shared::view::Metadata }
}

impl Webhook for RequireOwner {
    const NAME: &'static str = "require-owner";
    const PATH: &'static str = "/require-owner";
    const SECTION: &'static str = "requireOwner";
    const SCHEMA: &'static str = r#"{
        "type": ["object", "null"],
        "additionalProperties": false,
        "properties": {"label": {"type": "string", "default": "owner"}}
    }"#;

    type Answer = Verdict;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        section.parse().map(Some)
    }

    fn describe(&self) -> Description {
        Description::default().hook(Hook::new("check").on(
            &[Operation::Create],
            "v1",
            &["namespaces"],
        ))
    }

    async fn review(&self, request: &Request, _: &Context<'_>) -> Result<Verdict, Failure> {
        let (namespace, label) =
            (request.read::<Namespace>()?, self.label.as_deref().unwrap_or("owner"));
        Ok(match namespace.metadata.labels.get(label) {
            Some(owner) if !owner.is_empty() => Verdict::allow(),
            _ => Verdict::deny(Status::new(403, format!("set the label {label} to your team"))),
        })
    }
}
