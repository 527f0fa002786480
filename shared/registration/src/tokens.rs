//! Finds the path tokens in a registration, to keep them out of messages.

use shared::Endpoint;

use crate::object::{Entry, WebhookConfiguration};
use crate::route::{self, Route};

/// `text` without the path tokens of `object`. An apiserver quotes whole URLs in its errors.
pub(crate) fn redact(text: &str, object: &WebhookConfiguration, endpoints: &[Endpoint]) -> String {
    let tokens = object.webhooks.iter().filter_map(|entry| path_token(entry, endpoints));
    tokens.fold(text.to_owned(), |text, token| text.replace(&format!("/{token}"), "/<token>"))
}

fn path_token<'a>(entry: &'a Entry, endpoints: &[Endpoint]) -> Option<&'a str> {
    if let Some(route) = Route::of(entry, endpoints) {
        return route.token;
    }
    // Without the endpoint's path, the last of three or more segments may be a token.
    let address = route::address(entry)?;
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    address.rsplit('/').next().filter(|_| address.matches('/').count() >= 3)
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use shared::config::{ConfigError, Section};
    use shared::description::Description;
    use shared::{Context, Failure, Request, Verdict, Webhook};

    use super::*;

    struct Known;

    impl Webhook for Known {
        const NAME: &'static str = "known";
        const PATH: &'static str = "/pod/validate";
        const SECTION: &'static str = "known";
        type Answer = Verdict;

        fn configure(_: &Section) -> Result<Option<Self>, ConfigError> {
            Ok(Some(Self))
        }

        fn describe(&self) -> Description {
            Description::default()
        }

        async fn review(&self, _: &Request, _: &Context<'_>) -> Result<Verdict, Failure> {
            Ok(Verdict::allow())
        }
    }

    #[test]
    fn what_can_be_a_token_is_redacted_whether_or_not_its_endpoint_is_known() {
        for (endpoint, path, shown) in [
            ("known", "/pod/validate/prod/s3cret", "/pod/validate/prod/<token>"),
            (
                "known",
                "/live/pod/validate/prod.first/s3cret",
                "/live/pod/validate/prod.first/<token>",
            ),
            ("known", "/live/pod/validate/prod", "/live/pod/validate/prod"),
            ("known", "/live/pod/validate", "/live/pod/validate"),
            ("known", "/moved/prod/s3cret", "/moved/prod/<token>"),
            ("other", "/other/prod/s3cret", "/other/prod/<token>"),
            ("other", "/live/a/b/prod/s3cret/", "/live/a/b/prod/<token>/"),
            ("other", "/other/prod", "/other/prod"),
        ] {
            let service = json!({"service": {"namespace": "a", "name": "b", "path": path}});
            for target in [json!({"url": format!("https://example.com{path}")}), service] {
                let entry =
                    json!({"name": format!("check.{endpoint}.ravelin"), "clientConfig": target});
                let entry = serde_json::from_value(entry).unwrap();
                let object = WebhookConfiguration::new("", endpoint, vec![entry]);
                assert_eq!(redact(path, &object, &[Endpoint::of::<Known>()]), shown);
            }
        }
    }
}
