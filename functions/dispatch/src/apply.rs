//! Applies a downstream's JSON Patch, with an apiserver's leniencies and within bounds.

use serde_json::{Map, Value};

const MAX_OPERATIONS: usize = 10_000;
/// Each `copy` can double the object. This is as much as an apiserver takes in one request.
const MAX_COPIED_BYTES: usize = 3 << 20;
/// An object this deep, with the review around it, is the deepest that serde_json reads.
const MAX_DEPTH: usize = 125;

/// Why a patch does not apply. It names no path or value, since those come from the object.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ApplyError {
    #[error("it has more than {MAX_OPERATIONS} operations")]
    TooManyOperations,
    #[error("operation {index}: {source}")]
    Operation { index: usize, source: OperationError },
    #[error("the result is not an object")]
    NotAnObject,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum OperationError {
    #[error("path is invalid")]
    InvalidPath,
    #[error("from path is invalid")]
    InvalidFrom,
    #[error("more than {MAX_COPIED_BYTES} bytes are copied or moved")]
    TooMuchCopied,
    #[error("the result is nested deeper than {MAX_DEPTH} levels")]
    TooDeep,
    #[error("it is not understood")]
    Malformed(#[from] serde_json::Error),
    #[error("{}", .0.kind)]
    Failed(#[from] json_patch::PatchError),
}

/// The patched object.
pub(crate) fn apply(object: &Value, patch: &[Map<String, Value>]) -> Result<Value, ApplyError> {
    if patch.len() > MAX_OPERATIONS {
        return Err(ApplyError::TooManyOperations);
    }
    let (mut object, mut copied) = (object.clone(), 0);
    for (index, operation) in patch.iter().cloned().enumerate() {
        apply_one(&mut object, operation, &mut copied)
            .map_err(|source| ApplyError::Operation { index, source })?;
    }
    if object.is_object() { Ok(object) } else { Err(ApplyError::NotAnObject) }
}

fn apply_one(
    object: &mut Value,
    mut operation: Map<String, Value>,
    copied: &mut usize,
) -> Result<(), OperationError> {
    let text = |key| operation.get(key).and_then(Value::as_str);
    let name = text("op").unwrap_or_default().to_owned();
    let inserts = matches!(name.as_str(), "add" | "copy" | "move");
    let path = text("path").and_then(|path| rfc_6901_path(object, path, inserts));
    let path = path.ok_or(OperationError::InvalidPath)?;
    let from = text("from").and_then(|from| rfc_6901_path(object, from, false));

    let value = operation.entry("value").or_insert(Value::Null);
    let placed = match name.as_str() {
        "copy" | "move" => {
            let source = from.as_ref().and_then(|from| object.pointer(from));
            let source = source.ok_or(OperationError::InvalidFrom)?;
            *copied += source.to_string().len();
            source
        }
        _ => &*value,
    };
    if *copied > MAX_COPIED_BYTES {
        return Err(OperationError::TooMuchCopied);
    }
    if path.matches('/').count() + depth(placed) > MAX_DEPTH {
        return Err(OperationError::TooDeep);
    }

    // To an apiserver, a missing key is there, and holds null.
    let parent = path.rsplit_once('/').and_then(|(parent, _)| object.pointer(parent));
    if parent.is_some_and(Value::is_object) && object.pointer(&path).is_none() {
        match name.as_str() {
            "test" if value.is_null() => return Ok(()),
            "replace" => operation["op"] = "add".into(),
            _ => {}
        }
    }
    operation.insert("path".to_owned(), path.into());
    operation.insert("from".to_owned(), from.into());
    let operation = serde_json::from_value(operation.into())?;
    // "Unsafe" only means that the operation is not undone on failure.
    Ok(json_patch::patch_unsafe(object, &[operation])?)
}

/// A path in RFC 6901's terms. An apiserver ignores what precedes the first slash, and counts a
/// negative index from the end of its list.
fn rfc_6901_path(object: &Value, path: &str, inserts: bool) -> Option<String> {
    if path.is_empty() {
        return Some(String::new());
    }
    let mut steps = path.get(path.find('/')? + 1..)?.split('/').take(MAX_DEPTH + 1).peekable();
    let mut pointer = String::new();
    while let Some(step) = steps.next() {
        let from_end = step.strip_prefix('-').and_then(|digits| digits.parse::<usize>().ok());
        let in_list = from_end.and_then(|n| Some((n, object.pointer(&pointer)?.as_array()?)));
        pointer = match in_list {
            Some((from_end, list)) => {
                let length = list.len() + usize::from(inserts && steps.peek().is_none());
                format!("{pointer}/{}", length.checked_sub(from_end)?)
            }
            None => format!("{pointer}/{step}"),
        };
    }
    Some(pointer)
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn patched(patch: Value) -> Result<Value, String> {
        apply(
            &json!({"map": {}, "list": [1, 2]}),
            &serde_json::from_value::<Vec<_>>(patch).unwrap(),
        )
        .map_err(|error| error.to_string())
    }

    #[test]
    fn is_as_lenient_as_an_apiserver() {
        for (op, path, map, list) in [
            ("replace", "/map/new", json!({"new": 3}), json!([1, 2])),
            ("add", "/map/-1", json!({"-1": 3}), json!([1, 2])),
            ("add", "ignored/map/a~1b", json!({"a/b": 3}), json!([1, 2])),
            ("add", "/list/-1", json!({}), json!([1, 2, 3])),
            ("remove", "/list/-1", json!({}), json!([1])),
        ] {
            let result = patched(json!([{"op": op, "path": path, "value": 3}]));
            assert_eq!(result, Ok(json!({"map": map, "list": list})), "{op} {path}");
        }
        assert!(patched(json!([{"op": "test", "path": "/map/absent", "value": null}])).is_ok());
    }

    #[test]
    fn names_the_operation_that_does_not_apply() {
        for (op, path, problem) in [
            ("add", "/absent/key", "operation 0: path is invalid"),
            ("remove", "/map/absent", "operation 0: path is invalid"),
            ("remove", "/list/-3", "operation 0: path is invalid"),
            ("add", "map", "operation 0: path is invalid"),
            ("test", "/list/0", "operation 0: value did not match"),
            ("copy", "/map/a", "operation 0: from path is invalid"),
            ("merge", "/map", "operation 0: it is not understood"),
            ("replace", "", "the result is not an object"),
        ] {
            let result = patched(json!([{"op": op, "path": path, "value": 3}]));
            assert_eq!(result, Err(problem.to_owned()), "{op} {path}");
        }
    }

    #[test]
    fn a_small_patch_cannot_make_a_huge_or_deeply_nested_object() {
        let doubling = vec![json!({"op": "copy", "from": "/list", "path": "/list/-"}); 60];
        assert!(patched(doubling.into()).unwrap_err().ends_with("bytes are copied or moved"));

        let wrap = [
            json!({"op": "add", "path": "/outer", "value": {}}),
            json!({"op": "move", "from": "/map", "path": "/outer/inner"}),
            json!({"op": "move", "from": "/outer", "path": "/map"}),
        ];
        let deepening = wrap.iter().cycle().take(900).cloned().collect();
        assert!(patched(deepening).unwrap_err().ends_with("nested deeper than 125 levels"));
    }
}
