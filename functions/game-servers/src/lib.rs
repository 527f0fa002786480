//! OpenKruiseGame's two webhooks, for use beside its unchanged controller.
//!
//! [`GameServerSet`] validates sets. [`GameServerPod`] gives pods their network. It keeps nothing
//! in memory: ports are claimed in ConfigMaps, so any number of instances may run, and die, at once.
//!
//! Each layer uses only those below it:
//!
//! 1. `pod` and `set`: the two webhooks.
//! 2. `settings`: the configuration, and the plugins that it turns on.
//! 3. `plugins`: one module for each network type.
//! 4. `network`: the `Plugin` trait, and the reads and writes that plugins share.
//! 5. `ports`: port allocation.
//! 6. `objects`, `conf`, `hash` and `provider`: views of objects, and upstream's formats.

mod conf;
mod hash;
mod network;
mod objects;
mod plugins;
mod pod;
mod ports;
mod provider;
mod set;
mod settings;

pub use pod::GameServerPod;
pub use set::GameServerSet;
