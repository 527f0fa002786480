//! Operations that an endpoint has no rule for.

use shared::Status;
use shared::description::{Hook, RuleWithOperations};

use super::*;

shared::view! {
    /// Has one rule, for these operations, and refuses whatever it is asked.
    struct Refuser {
        operations: Vec<String>,
    }
}

impl Webhook for Refuser {
    const NAME: &'static str = "refuser";
    const PATH: &'static str = "/refuser";
    const SECTION: &'static str = "refuser";

    type Answer = Verdict;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        section.parse().map(Some)
    }

    fn describe(&self) -> Description {
        let mut hook = Hook::new("all");
        let operations = Some(self.operations.clone());
        let rule = RuleWithOperations { operations, ..Default::default() };
        hook.rules.extend((!self.operations.is_empty()).then_some(rule));
        Description::default().hook(hook)
    }

    async fn review(&self, _: &Request, _: &Context<'_>) -> Result<Verdict, Failure> {
        Ok(Verdict::deny(Status::new(403, "no")))
    }
}

#[tokio::test]
async fn a_delete_or_a_connect_is_allowed_only_if_no_rule_names_it() {
    for (listed, expected) in [
        ("CREATE", "DELETE CONNECT"),
        ("CREATE, DELETE", "CONNECT"),
        ("CONNECT", "DELETE"),
        ("'*'", ""),
        ("", ""),
    ] {
        let served = serve_own::<Refuser>(&format!("refuser: {{operations: [{listed}]}}")).unwrap();
        let mut allowed = Vec::new();
        for operation in ["CREATE", "UPDATE", "DELETE", "CONNECT", "OTHER"] {
            let response = served.review("/refuser", json!({"operation": operation})).await;
            allowed.extend((response["allowed"] == true).then_some(operation));
        }
        assert_eq!(allowed.join(" "), expected, "{listed}");
    }
}
