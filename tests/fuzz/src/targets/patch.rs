//! JSON with two objects `from` and `to`, a strategic merge `patch`, and JSON Patch `operations`.

// Only a hook behind HTTPS reaches it otherwise.
#[path = "../../../../functions/dispatch/src/apply.rs"]
mod dispatch;

use dispatch::ApplyError::{self, Operation, TooManyOperations};
use dispatch::OperationError::{TooDeep, TooMuchCopied};
use serde_json::{Value, json};
use shared::patch::{diff, items, strategic};

pub fn run(input: &[u8]) {
    let Ok(input) = serde_json::from_slice::<Value>(input) else { return };
    let (from, to) = (&input["from"], &input["to"]);
    if !from.is_object() || !to.is_object() {
        return;
    }
    assert_eq!(by_the_rfc(from, &json!(diff(from, to))).as_ref(), Some(to));

    if is_storable(from) && is_storable(to) {
        let mut merged = from.clone();
        strategic::apply(&mut merged, &strategic::diff(from, to)).unwrap();
        assert_eq!(&merged, to);
    }
    let mut merged = from.clone();
    match strategic::apply(&mut merged, &input["patch"]) {
        Ok(()) => assert!(has_directive(from) || !has_directive(&merged), "{merged}"),
        Err(_) => assert_eq!(&merged, from),
    }

    // An apiserver takes more than the RFC does, and nothing less. The bounds are Ravelin's.
    if let Ok(operations) = serde_json::from_value::<Vec<_>>(input["operations"].clone()) {
        let lenient = dispatch::apply(from, &operations);
        let is_bounded = |error: &ApplyError| {
            matches!(error, TooManyOperations | Operation { source: TooMuchCopied | TooDeep, .. })
        };
        if !lenient.as_ref().is_err_and(is_bounded)
            && let Some(strict) = by_the_rfc(from, &input["operations"]).filter(Value::is_object)
        {
            assert_eq!(lenient.map_err(|error| error.to_string()), Ok(strict));
        }
    }
}

fn by_the_rfc(object: &Value, operations: &Value) -> Option<Value> {
    let patch: json_patch::Patch = serde_json::from_value(operations.clone()).ok()?;
    let mut object = object.clone();
    // `patch` would undo a failure, and can panic doing so.
    json_patch::patch_unsafe(&mut object, &patch).ok().map(|()| object)
}

/// The format cannot express a null, a key that is a directive, or a finalizer that stands twice.
fn is_storable(object: &Value) -> bool {
    let is_odd_finalizer = |value: &Value| {
        let names = items(&value["finalizers"]);
        names.iter().enumerate().any(|(at, name)| !name.is_string() || names[..at].contains(name))
    };
    !has_directive(object) && !any(object, &|value| value.is_null() || is_odd_finalizer(value))
}

fn has_directive(value: &Value) -> bool {
    let is_directive = |key: &String| {
        ["$patch", "$retainKeys"].contains(&key.as_str())
            || key.starts_with("$setElementOrder/")
            || key.starts_with("$deleteFromPrimitiveList/")
    };
    any(value, &|value| value.as_object().is_some_and(|fields| fields.keys().any(is_directive)))
}

fn any(value: &Value, holds: &dyn Fn(&Value) -> bool) -> bool {
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    holds(value) || fields.chain(items(value)).any(|inner| any(inner, holds))
}
