//! Finds the path tokens in a registration, to keep them out of messages.

use shared::Endpoint;

use crate::object::{Entry, WebhookConfiguration};

/// What follows the cluster's name in the addresses of a registration.
pub(crate) enum PathToken<'a> {
    /// The address is that of an endpoint whose path is known.
    Certain(&'a str),
    /// The endpoint is not among those at hand, so its last segment may as well be the cluster.
    Possible(&'a str),
}

pub(crate) fn path_tokens<'a>(
    object: &'a WebhookConfiguration,
    endpoints: &'a [Endpoint],
) -> impl Iterator<Item = PathToken<'a>> {
    object.webhooks.iter().filter_map(|entry| path_token(entry, endpoints))
}

/// `text` without the path tokens of `object`. An apiserver quotes whole URLs in its errors.
pub(crate) fn redact(text: &str, object: &WebhookConfiguration, endpoints: &[Endpoint]) -> String {
    path_tokens(object, endpoints).fold(text.to_owned(), |text, token| {
        let (PathToken::Certain(token) | PathToken::Possible(token)) = token;
        text.replace(&format!("/{token}"), "/<token>")
    })
}

/// An address ends in `<path>[/<cluster>[/<token>]]`, after a base of any length.
fn path_token<'a>(entry: &'a Entry, endpoints: &[Endpoint]) -> Option<PathToken<'a>> {
    let target = &entry.client_config;
    let url = target.url.as_deref().map(|url| url.split_once("://").map_or(url, |(_, rest)| rest));
    let address = url.or_else(|| target.service.as_ref()?.path.as_deref())?.trim_end_matches('/');
    let (before_last, last) = address.rsplit_once('/')?;
    let (before_cluster, _) = before_last.rsplit_once('/')?;

    // Entries are named `<hook>.<endpoint>.ravelin`, a probe's too.
    let endpoint = endpoints.iter().find(|it| entry.name.rsplit('.').nth(1) == Some(it.name));
    let ends_with_path = |text: &str| endpoint.is_some_and(|it| text.ends_with(it.path));
    if ends_with_path(before_cluster) {
        Some(PathToken::Certain(last))
    } else if ends_with_path(before_last) || ends_with_path(address) {
        None
    } else {
        before_cluster.contains('/').then_some(PathToken::Possible(last))
    }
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
