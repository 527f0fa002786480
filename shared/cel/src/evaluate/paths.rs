//! Evaluates selections and indexes.

use super::evaluation::Evaluation;
use crate::error::{Error, Result};
use crate::library::plain_text;
use crate::tree::{Node, Path};
use crate::value::Value;

impl Evaluation<'_> {
    pub(super) fn path(&mut self, path: &Path) -> Result<Value> {
        let absent = if path.tests_presence { false.into() } else { Value::NONE };
        let root = self.node(&path.root)?;
        // After an optional, or a `?`, every later key is optional too.
        let (mut current, mut is_optional) = match &root {
            Value::Optional(None) => return Ok(absent),
            Value::Optional(Some(value)) => (&***value, true),
            value => (value, false),
        };
        for (index, item) in path.keys.iter().enumerate() {
            let computed;
            let key = match &item.value {
                Node::Constant(key) => key,
                node => {
                    computed = self.node(node)?;
                    self.meter.read(computed.text_length())?;
                    &computed
                }
            };
            is_optional |= item.is_optional;
            let may_be_absent = is_optional || path.tests_presence && index + 1 == path.keys.len();
            // An apiserver charges nothing for a key that may be absent and is.
            self.meter.steps(usize::from(!may_be_absent))?;
            current = match member(current, key)? {
                Some(value) => value,
                None if may_be_absent => return Ok(absent),
                None => return Err(missing(current, key)),
            };
        }
        match (path.tests_presence, is_optional) {
            (true, _) => Ok(true.into()),
            (false, true) => self.built(Value::optional(Some(current.clone().known()?))),
            (false, false) => current.clone().known(),
        }
    }
}

/// What `container` holds under `key`. A value that is no container holds nothing.
fn member<'a>(container: &'a Value, key: &Value) -> Result<Option<&'a Value>> {
    match (container, key) {
        (Value::Unknown(what), _) => Err(Error::Unknown(what)),
        (_, Value::Null) => Err("invalid qualifier type: <nil>".into()),
        _ if !key.can_be_key() => {
            Err(format!("invalid qualifier type: {}", key.go_type_name()).into())
        }
        (Value::List(items), key) => {
            let index = match *key {
                Value::Int(index) => index,
                Value::Uint(index) => index.try_into().unwrap_or(i64::MAX),
                Value::Double(index) if index.fract() == 0.0 => index as i64,
                Value::Double(_) => {
                    let index = plain_text(key);
                    return Err(format!("unsupported index value {index} in list").into());
                }
                _ => {
                    let name = key.type_name();
                    return Err(format!("unsupported index type '{name}' in list").into());
                }
            };
            Ok(usize::try_from(index).ok().and_then(|index| items.get(index)))
        }
        _ => Ok(container.entry(key)),
    }
}

fn missing(container: &Value, key: &Value) -> Error {
    match container {
        Value::List(_) => format!("index out of bounds: {}", plain_text(key)).into(),
        _ => format!("no such key: {}", plain_text(key)).into(),
    }
}
