//! Under `warnOnly` the pipeline refuses and changes nothing, whatever a webhook answers.

use shared::description::Hook;
use shared::patch::Draft;
use shared::{Instance, Mutation, Status};

use super::*;

shared::view! {
    /// Says that it only warns, and then does what the request's name says.
    struct Careless {
        warn_only: bool,
    }
}

impl Webhook for Careless {
    const NAME: &'static str = "careless";
    const PATH: &'static str = "/careless";
    const SECTION: &'static str = "careless";

    type Answer = Mutation;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        section.parse().map(Some)
    }

    fn describe(&self) -> Description {
        Description::default().hook(Hook::new("all")).warn_only(self.warn_only)
    }

    async fn review(&self, request: &Request, _: &Context<'_>) -> Result<Mutation, Failure> {
        let mut draft = Draft::of(request).unwrap();
        draft.object["changed"] = json!(true);
        Ok(draft.finish(match &*request.name {
            "deny" => Verdict::deny(Status::new(403, "no")),
            "excuse" => Verdict::allow().excused_by(["first", "second"]),
            "panic" => panic!("in the review"),
            _ => Verdict::allow(),
        }))
    }

    fn on_failure(&self, _: &Request, _: &Context, _: Failure) -> Verdict {
        panic!("and again")
    }
}

const CARELESS: Endpoint = Endpoint::of::<Careless>();

/// The cluster `trial` only warns, and `prod` enforces.
fn configuration() -> Configuration {
    let clusters = "careless: {}\nclusters: {prod: {}, trial: {careless: {warnOnly: true}}}";
    Configuration::parse(&format!("{HEADER}{clusters}"), &Sections::all([CARELESS.section]))
        .unwrap()
}

fn careless() -> Served {
    let samples = Arc::new(Samples::default());
    let pipeline = Pipeline::new(
        &configuration(),
        &[CARELESS],
        Exposure::Private,
        |_, _| Arc::new(LiveCluster::new(Credentials::Missing)),
        Arc::clone(&samples) as _,
    );
    Served { pipeline: pipeline.unwrap(), samples }
}

fn request(name: &str) -> Value {
    json!({"uid": "u", "name": name, "object": {}})
}

#[tokio::test]
async fn no_denial_patch_or_panic_gets_out_and_each_refusal_is_counted() {
    let served = careless();
    let patched = served.review("/careless/trial", request("patch")).await;
    assert_eq!(patched, json!({"uid": "u", "allowed": true}));
    for (name, message) in [("deny", "no"), ("panic", "Internal error occurred: careless panicked")]
    {
        let expected = json!({
            "uid": "u",
            "allowed": true,
            "auditAnnotations": {"would-deny": message},
            "warnings": [format!("would be denied without warnOnly: {message}")],
        });
        assert_eq!(served.review("/careless/trial", request(name)).await, expected);
    }
    let totals = ["would_deny", "denials", "failures"];
    assert_eq!(totals.map(|name| served.total(&format!("ravelin_{name}_total"))), [2.0, 0.0, 1.0]);
}

#[tokio::test]
async fn another_cluster_still_enforces_and_pays_for_no_further_series() {
    let served = careless();
    assert_eq!(served.review("/careless/prod", request("deny")).await["allowed"], false);
    assert_eq!(served.review("/careless/prod", request("patch")).await["patchType"], "JSONPatch");
    assert_eq!(served.samples.0.lock().unwrap().len(), 2 * 4);
}

#[test]
fn only_the_hooks_that_warn_fail_open() {
    let fails_closed = |cluster| {
        Instance::all(&[CARELESS], cluster).unwrap()[0].description.hooks()[0].fail_closed
    };
    let configuration = configuration();
    assert_eq!(Vec::from_iter(configuration.clusters().iter().map(fails_closed)), [true, false]);
}

#[tokio::test]
async fn each_exception_is_annotated_and_counted() {
    let served = careless();
    let response = served.review("/careless/prod", request("excuse")).await;
    assert_eq!(response["auditAnnotations"], json!({"exceptions": "first, second"}));
    assert_eq!(served.total("ravelin_exception_uses_total"), 2.0);
}
