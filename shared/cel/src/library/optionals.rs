//! Optional values. `or`, `orValue` and the macros are in the evaluator, as they are lazy.

use super::function::{Function, method, operator, taking};
use super::text::plain_text;
use crate::cost::Meter;
use crate::error::{Error, Result};
use crate::value::Value::{self, *};

pub(super) const FUNCTIONS: &[Function] = &[
    method("hasValue", &[1], taking!([Optional(optional)] => optional.is_some())),
    method(
        "value",
        &[1],
        taking!([Optional(optional)] => {
            Value::clone(optional.as_ref().ok_or("optional.none() dereference")?)
        }),
    ),
    operator("optional.none", &[0], |_, _| Ok(Value::NONE)),
    operator("optional.of", &[1], |it, _| Ok(Value::optional(Some(it[0].clone())))),
    operator("optional.ofNonZeroValue", &[1], |it, _| {
        Ok(Value::optional(Some(it[0].clone()).filter(|value| !is_zero(value))))
    }),
    operator("optional.unwrap", &[1], unwrap),
    method("unwrapOpt", &[1], unwrap),
    method("first", &[1], taking!([List(items)] => Value::optional(items.first().cloned()))),
    method("last", &[1], taking!([List(items)] => Value::optional(items.last().cloned()))),
];

fn is_zero(value: &Value) -> bool {
    match value {
        Null | Bool(false) | Int(0) | Uint(0) | Duration(0) | Double(0.0) => true,
        String(_) | Bytes(_) => value.text_length() == 0,
        List(items) => items.is_empty(),
        Map(entries) => entries.is_empty(),
        Timestamp(time) => time.is_zero(),
        _ => false,
    }
}

fn unwrap(arguments: &[Value], meter: &mut Meter) -> Result<Value> {
    let [List(items)] = arguments else { return Err(Error::Mismatch) };
    meter.items(items.len())?;
    let values = items.iter().enumerate().filter_map(|(index, item)| match item {
        Optional(optional) => optional.as_ref().map(|value| Ok(Value::clone(value))),
        _ if index == 0 => Some(Err(Error::Mismatch)),
        other => Some(Err(format!("value {} is not optional", plain_text(other)).into())),
    });
    values.collect()
}
