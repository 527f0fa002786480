//! `ravelin check` with an endpoint that is called for workloads, and not for their pods.

use ravelin::Catalog;
use serde_json::{Value, json};
use shared::config::{ConfigError, Section};
use shared::description::{Description, Hook};
use shared::patch::Draft;
use shared::review::Operation;
use shared::{Context, Failure, Mutation, Request, Status, Verdict, Webhook};

shared::view! {
    struct Settings {
        denies: bool,
        adds_host_pid: bool,
        has_outside_effects: bool,
    }
}

struct Deployments<const RUNS_OFFLINE: bool>(Settings);

impl<const RUNS_OFFLINE: bool> Webhook for Deployments<RUNS_OFFLINE> {
    const NAME: &'static str = "deployments";
    const PATH: &'static str = "/deployments";
    const SECTION: &'static str = "deployments";
    const RUNS_OFFLINE: bool = RUNS_OFFLINE;
    type Answer = Mutation;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        Ok(Some(Self(section.parse()?)))
    }

    fn describe(&self) -> Description {
        let hook = Hook::new("edit").on(&[Operation::Create], "apps/v1", &["deployments"]);
        let mut description = Description::default().hook(hook);
        description.has_outside_effects = self.0.has_outside_effects;
        description
    }

    async fn review(&self, request: &Request, _: &Context<'_>) -> Result<Mutation, Failure> {
        let mut draft = Draft::of(request).map_err(|status| Failure::new(status.message))?;
        draft.object["spec"]["template"]["spec"]["hostPID"] = self.0.adds_host_pid.into();
        let denial = self.0.denies.then(|| Verdict::deny(Status::new(403, "no")));
        Ok(draft.finish(denial.unwrap_or_else(Verdict::allow)))
    }
}

/// Checks a Deployment that passes `baseline` as it is written.
async fn check<W: Webhook>(settings: Value) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let [config, manifest] = ["config", "manifest"].map(|name| folder.path().join(name));
    let sections =
        json!({"apiVersion": "ravelin/v1", "kind": "Configuration", "deployments": settings});
    let template = json!({"spec": {"containers": [{"name": "app", "image": "app"}]}});
    let deployment =
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"template": template}});
    std::fs::write(&config, sections.to_string())?;
    std::fs::write(&manifest, deployment.to_string())?;
    let [config, manifest] = [&config, &manifest].map(|path| path.to_string_lossy());
    let arguments = ["ravelin", "check", "--level=baseline", "--config", &config, &manifest];
    ravelin::run_arguments(&Catalog::builtin().with::<W>(), &arguments).await
}

#[tokio::test]
async fn its_denial_counts_and_pod_security_judges_the_template_that_it_leaves() {
    check::<Deployments<true>>(json!({})).await.unwrap();
    for settings in [json!({"denies": true}), json!({"addsHostPid": true})] {
        let error = check::<Deployments<true>>(settings).await.unwrap_err();
        assert_eq!(error.to_string(), "1 workload would be refused");
    }
}

#[tokio::test]
async fn it_is_not_run_if_it_says_so_or_has_outside_effects() {
    check::<Deployments<false>>(json!({"denies": true})).await.unwrap();
    check::<Deployments<true>>(json!({"denies": true, "hasOutsideEffects": true})).await.unwrap();
}
