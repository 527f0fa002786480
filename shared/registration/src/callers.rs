//! Under which names a cluster is registered.

use crate::error::Error;
use crate::route;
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
    let stored = store.list().await?;
    let callers = stored.iter().filter(|object| object.is_registration()).map(|object| {
        match route::all(object, store.endpoints()).find(|route| address.is_base_of(route)) {
            Some(route) => Caller::Named(route.cluster.to_owned()),
            None => Caller::Elsewhere(object.to_string()),
        }
    });
    Ok(callers.collect())
}
