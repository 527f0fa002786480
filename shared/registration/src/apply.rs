//! Brings one registration to the state that is wanted, whatever its state is by then.

use crate::change::{Change, Outcome};
use crate::error::Error;
use crate::latest::Latest;
use crate::object::{SETTINGS_ANNOTATION, WebhookConfiguration};
use crate::store::{Mode, Store};
use crate::suspension;

/// Writes `wanted`, and keeps the suspension and others' metadata of the object that it replaces.
///
/// `may_replace` is asked about that object, and again whenever another client has changed it.
pub(crate) async fn apply(
    store: &Store,
    wanted: &WebhookConfiguration,
    stored: &[WebhookConfiguration],
    may_replace: impl Fn(&WebhookConfiguration) -> Result<(), Error>,
    mode: Mode,
) -> Result<Change, Error> {
    let suspended = stored.iter().find(|it| it.is_registration() && suspension::is_suspended(it));
    let mut latest = Latest::new(store, wanted, stored);
    loop {
        let current = latest.object.as_ref();
        let next = suspension::carry_over(wanted.replacing(current), current.or(suspended));
        let (written, outcome) = match current {
            None => (store.create(&next, mode).await, Outcome::Created),
            Some(current) => {
                may_replace(current)?;
                if is_up_to_date(current, &next) {
                    return Ok(Change::new(next, Outcome::UpToDate));
                }
                (store.update(current, &next, mode).await, Outcome::Configured)
            }
        };
        match written {
            Ok(object) => return Ok(Change { outcome, object, previous: latest.object }),
            Err(error) => latest.refresh_after(error).await?,
        }
    }
}

/// A registration that records no digest is not written only to give it one: an upgrade of Ravelin
/// alone changes nothing in a cluster.
fn is_up_to_date(current: &WebhookConfiguration, next: &WebhookConfiguration) -> bool {
    let [recorded, wanted] = [current, next].map(|it| it.annotation(SETTINGS_ANNOTATION));
    current.webhooks == next.webhooks && (recorded.is_none() || recorded == wanted)
}
