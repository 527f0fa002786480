//! Retries a change that lost to another client's.

use std::time::{Duration, Instant};

use crate::error::Error;
use crate::object::WebhookConfiguration;
use crate::store::Store;

const RETRY_FOR: Duration = Duration::from_secs(30);
const LONGEST_PAUSE_MILLISECONDS: u64 = 20;

/// The latest known state of one object.
pub(crate) struct Latest<'a> {
    store: &'a Store,
    identity: &'a WebhookConfiguration,
    /// `None` while the cluster has no such object.
    pub(crate) object: Option<WebhookConfiguration>,
    give_up: Instant,
}

impl<'a> Latest<'a> {
    /// Follows the object with the kind and name of `identity`, starting from its state in `stored`.
    pub(crate) fn new(
        store: &'a Store,
        identity: &'a WebhookConfiguration,
        stored: &[WebhookConfiguration],
    ) -> Self {
        let object = stored.iter().find(|other| other.is(identity)).cloned();
        Self { store, identity, object, give_up: Instant::now() + RETRY_FOR }
    }

    /// Reads the object again if `error` is a conflict that is worth another attempt, and otherwise
    /// returns the error.
    pub(crate) async fn refresh_after(&mut self, error: Error) -> Result<(), Error> {
        let was_deleted = error.code() == Some(404) && self.object.is_some();
        if !(error.code() == Some(409) || was_deleted) || Instant::now() > self.give_up {
            return Err(error);
        }
        // Random, to get out of step with a client that writes at a steady pace.
        let pause = fastrand::u64(..LONGEST_PAUSE_MILLISECONDS);
        tokio::time::sleep(Duration::from_millis(pause)).await;
        self.object = self.store.reread(self.identity).await?;
        Ok(())
    }
}
