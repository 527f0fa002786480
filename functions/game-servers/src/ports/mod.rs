//! Port allocation that keeps nothing in memory.
//!
//! A pool's ports are recorded in ledgers, which are ConfigMaps. A claim is one conditional patch,
//! so two claims of one port cannot both win. The ledgers only arbitrate: the truth is the objects
//! that use the ports. A missing ledger is built from those, and a port is never released, only
//! swept once nothing has used or claimed it for a while.

mod allocation;
mod error;
mod ledger;
mod ordinal;
mod pool;
mod store;
mod usage;

pub(crate) use allocation::{claim, count_taken};
pub(crate) use error::{ClaimError, LedgerError};
pub(crate) use ledger::Claim;
pub(crate) use ordinal::by_ordinal;
pub(crate) use pool::Pool;
pub(crate) use store::{Store, needs};
pub(crate) use usage::{Usage, Users};
