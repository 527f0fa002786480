//! Which pods really use a pool's ports. Ledgers are built and corrected from this.

use std::collections::BTreeMap;

use futures_util::future::BoxFuture;
use shared::Context;
use shared::cluster::ClusterError;

/// What a ledger records as the user of a port that has several. No pod has this name, so none may
/// claim the port again.
const SEVERAL_PODS: &str = "";

/// Finds the users of a pool's ports.
pub(crate) trait Usage: Sync {
    /// Lists the objects that use the pool's ports.
    fn users<'a>(&'a self, context: Context<'a>) -> BoxFuture<'a, Result<Users, ClusterError>>;
}

/// The pod that uses each port.
#[derive(Debug, Default)]
pub(crate) struct Users(pub(super) BTreeMap<u16, String>);

impl Users {
    pub(crate) fn add(&mut self, port: u16, pod: String) {
        let user = self.0.entry(port).or_insert_with(|| pod.clone());
        if *user != pod {
            SEVERAL_PODS.clone_into(user);
        }
    }
}
