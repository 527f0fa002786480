//! Where a cluster calls one endpoint, as far as its registration tells.

use shared::Instance;
use shared::callers::Digest;
use shared::selector::{self, Expression, NAME_LABEL};

use crate::error::Error;
use crate::object::{Entry, SETTINGS_ANNOTATION};
use crate::store::Store;
use crate::suspension::is_suspended;

/// What an endpoint's registration says.
#[derive(Debug)]
#[non_exhaustive]
pub struct Coverage {
    /// Whether any of its entries is suspended.
    pub is_suspended: bool,
    /// Whether it records that it was made from the settings that were asked about.
    pub has_same_settings: bool,
    /// The namespaces that every entry for pods leaves out by name.
    pub left_out: Vec<String>,
}

/// Reads the registration of `endpoint`, without a probe. `None` if there is none.
pub async fn coverage(
    store: &Store,
    endpoint: &str,
    instance: Option<&Instance>,
) -> Result<Option<Coverage>, Error> {
    let stored = store.list().await?;
    let found = stored.iter().find(|it| it.is_registration() && it.endpoint() == endpoint);
    Ok(found.map(|object| {
        let recorded = object.annotation(SETTINGS_ANNOTATION).and_then(Digest::parse);
        let for_pods = object.webhooks.iter().filter(|entry| is_for_pods(entry));
        let left_out = for_pods.map(left_out).reduce(|mut common, names| {
            common.retain(|name| names.contains(name));
            common
        });
        Coverage {
            is_suspended: is_suspended(object),
            has_same_settings: instance.is_some_and(|it| recorded == Some(it.settings.digest())),
            left_out: left_out.unwrap_or_default(),
        }
    }))
}

fn is_for_pods(entry: &Entry) -> bool {
    let mut resources = entry.rules.iter().flatten().flat_map(|it| it.resources.iter().flatten());
    resources.any(|resource| resource == "pods")
}

fn left_out(entry: &Entry) -> Vec<String> {
    let names = |expression| match expression {
        Expression::NotIn(key, names) if key == NAME_LABEL => Some(names),
        _ => None,
    };
    let expressions = entry.namespace_selector.iter().flat_map(selector::expressions);
    expressions.filter_map(names).flatten().collect()
}
