//! Removes registrations.

use crate::change::{Change, Event, Outcome};
use crate::error::Error;
use crate::latest::Latest;
use crate::object::WebhookConfiguration;
use crate::route;
use crate::store::Store;
use crate::target::Address;

/// Removes every registration with nothing but kubectl.
pub const EMERGENCY_COMMAND: &str = "kubectl delete \
    validatingwebhookconfigurations,mutatingwebhookconfigurations \
    -l app.kubernetes.io/managed-by=ravelin";

/// Removes the webhook configurations that Ravelin made: all of them, or `only` those that call an
/// address under a cluster's name.
pub async fn unregister(
    store: &Store,
    only: Option<(&Address, &str)>,
    mut report: impl FnMut(Event),
) -> Result<(), Error> {
    let is_meant = |object: &WebhookConfiguration| {
        only.is_none_or(|(address, cluster)| calls(store, object, address, cluster))
    };
    delete_ours(store, &store.list().await?, is_meant, &mut report).await
}

fn calls(store: &Store, object: &WebhookConfiguration, address: &Address, cluster: &str) -> bool {
    let mut routes = route::all(object, store.endpoints());
    routes.any(|route| address.is_base_of(&route) && route.cluster == cluster)
}

/// Deletes the validating ones first, and stops at a failure, so that none outlasts its mutator.
pub(crate) async fn delete_ours(
    store: &Store,
    stored: &[WebhookConfiguration],
    is_meant: impl Fn(&WebhookConfiguration) -> bool,
    report: &mut impl FnMut(Event),
) -> Result<(), Error> {
    for object in stored.iter().rev() {
        let mut latest = Latest::new(store, object, stored);
        while let Some(current) = &latest.object
            && current.is_ours()
            && is_meant(current)
        {
            match store.delete(current).await {
                Ok(()) => {
                    report(Change::new(current.clone(), Outcome::Deleted).into());
                    break;
                }
                Err(error) => latest.refresh_after(error).await?,
            }
        }
    }
    Ok(())
}
