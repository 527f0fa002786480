//! The trait that each network type implements.

use futures_util::future::BoxFuture;
use shared::description::Description;

use super::admission::Admission;
use super::edits::Edits;
use super::error::PluginError;

/// One network type.
///
/// `create`, `update` and `delete` are its steps. A step may be cut off at any call and may run
/// twice at once, so it reads what is stored and writes only what is missing. After a conflicting
/// write it is run again from the start.
pub(crate) trait Plugin: Send + Sync {
    /// The `networkType` that selects the plugin.
    fn name(&self) -> &'static str;

    /// Adds the rights that the plugin needs.
    fn describe(&self, description: Description) -> Description;

    /// Whether a role from release 0.1.0 has those rights. The lack of any others is only a warning.
    fn is_in_first_release(&self) -> bool {
        false
    }

    /// A pod is about to be created. Nothing confirms that, so this may only claim ports.
    fn create<'a>(&'a self, _: &'a Admission) -> PluginFuture<'a> {
        Box::pin(async { Ok(Edits::default()) })
    }

    /// A pod is about to change: brings its network as far as it can get.
    fn update<'a>(&'a self, admission: &'a Admission) -> PluginFuture<'a>;

    /// A pod is being deleted. This is called any number of times, or never.
    fn delete<'a>(&'a self, _: &'a Admission) -> PluginFuture<'a> {
        Box::pin(async { Ok(Edits::default()) })
    }
}

pub(crate) type PluginFuture<'a> = BoxFuture<'a, Result<Edits, PluginError>>;
