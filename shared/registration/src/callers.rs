//! Under which names a cluster is registered.

use crate::error::Error;
use crate::store::Store;
use crate::target::Address;

/// What one registration calls the cluster.
#[derive(Debug, PartialEq)]
pub enum Caller {
    /// It calls the address under this name.
    Named(String),
    /// It calls another address. This is the registration, as kubectl names it.
    Elsewhere(String),
}

/// One item for each of the cluster's registrations.
pub async fn callers(store: &Store, address: &Address) -> Result<Vec<Caller>, Error> {
    let callers = store.registrations().await?.into_iter().map(|object| {
        let mut targets = object.webhooks.iter().map(|entry| &entry.client_config);
        match targets.find_map(|target| address.caller(target, store.endpoints())) {
            Some(name) => Caller::Named(name.to_owned()),
            None => Caller::Elsewhere(object.to_string()),
        }
    });
    Ok(callers.collect())
}
