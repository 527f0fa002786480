//! Two-way strategic merge patches for pods and pod templates: objects with `metadata` and `spec`.
//!
//! It agrees with Kubernetes, the order of list items included, except where that fails or loses
//! data: unknown objects merge, unknown lists are replaced, and a list whose keys repeat (one port
//! for both TCP and UDP) is sent whole.
//!
//! ```
//! use serde_json::json;
//! use shared::patch::strategic::{apply, diff};
//!
//! let pod = |containers| json!({"spec": {"containers": containers}});
//! let [old, new] = ["app:1", "app:2"].map(|image| json!({"name": "app", "image": image}));
//! let patch = diff(&pod(json!([old])), &pod(json!([new])));
//!
//! let mut live = pod(json!([{"name": "proxy"}, old]));
//! apply(&mut live, &patch).unwrap();
//! assert_eq!(live, pod(json!([{"name": "proxy"}, new])));
//! ```

mod apply;
mod diff;
mod directives;
mod order;
mod schema;

use serde_json::Value;

pub use apply::InvalidPatch;
use diff::AbsentList;
use schema::Shape;

/// The patch that turns `from` into `to`. A null counts as absent.
pub fn diff(from: &Value, to: &Value) -> Value {
    diff::objects(from, to, Shape::Pod, AbsentList::Deleted).into()
}

/// Applies `patch` to `live`, which an error leaves as it was.
pub fn apply(live: &mut Value, patch: &Value) -> Result<(), InvalidPatch> {
    let mut merged = live.clone();
    apply::value(&mut merged, patch, Shape::Pod)?;
    *live = merged;
    Ok(())
}

/// Moves `live`, which was made from the template `from`, onto the template `to`.
///
/// Unlike with a plain [`diff()`], the items that only `live` has stay even if `to` lacks their list.
pub fn rebase(live: &mut Value, from: &Value, to: &Value) -> Result<(), InvalidPatch> {
    apply(live, &diff::objects(from, to, Shape::Pod, AbsentList::Empty).into())
}

#[cfg(test)]
mod tests;
