//! OpenKruiseGame's two webhooks, for use beside its unchanged controller.
//!
//! [`GameServerSet`] validates sets. [`GameServerPod`] gives pods their network. It keeps nothing
//! in memory: ports are claimed in ConfigMaps, so any number of instances may run, and die, at once.
//!
//! Each layer uses only those below it:
//!
//! 1. `pod` and `set`: the two webhooks.
//! 2. `settings`: the configuration, and the plugins that it turns on.
//! 3. `plugins`: one module for each provider. Most of its network types only describe a shape.
//! 4. `shapes`: the steps of each of the four shapes that the clouds' networks have.
//! 5. `network`: the `Plugin` trait, and the reads and writes that all plugins share.
//! 6. `ports`: port allocation.
//! 7. `objects`, `conf`, `hash` and `provider`: views of objects, and upstream's formats.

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
mod shapes;

pub use pod::GameServerPod;
pub use set::GameServerSet;
