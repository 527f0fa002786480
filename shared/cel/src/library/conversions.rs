//! `int()`, `string()` and their like.

use super::function::{Function, function, operator};
use super::text::scalar_text;
use crate::compare::as_double;
use crate::cost::Meter;
use crate::error::{Error, OVERFLOW, Result, UNSIGNED_OVERFLOW};
use crate::types::{self, duration};
use crate::value::Value::{self, *};

pub(super) const FUNCTIONS: &[Function] = &[
    function("string", &[1], string),
    function("int", &[1], int),
    function("uint", &[1], uint),
    function("double", &[1], double),
    function("bool", &[1], bool),
    function("bytes", &[1], bytes),
    function("duration", &[1], duration),
    function("timestamp", &[1], timestamp),
    operator("dyn", &[1], |it, _| Ok(it[0].clone())),
    operator("type", &[1], |it, _| Ok(Type(it[0].type_name()))),
];

fn converted<T>(result: Option<T>, from: &Value, to: &str) -> Result<T> {
    result.ok_or_else(|| {
        format!("type conversion error from '{}' to '{to}'", from.type_name()).into()
    })
}

fn string(arguments: &[Value], _: &mut Meter) -> Result<Value> {
    match &arguments[0] {
        text @ String(_) => Ok(text.clone()),
        Ip(address) => Ok(address.to_string().into()),
        Cidr(network) => Ok(network.to_string().into()),
        other => scalar_text(other).map(Value::from),
    }
}

fn int(arguments: &[Value], _: &mut Meter) -> Result<Value> {
    match &arguments[0] {
        Int(number) | Duration(number) => Ok(*number),
        Uint(number) => i64::try_from(*number).map_err(|_| OVERFLOW),
        Double(number) if number.abs() < i64::MAX as f64 => Ok(*number as i64),
        Double(_) => Err(OVERFLOW),
        from @ String(text) => converted(text.parse().ok(), from, "int"),
        Timestamp(time) => Ok(time.seconds()),
        _ => Err(Error::Mismatch),
    }
    .map(Int)
}

fn uint(arguments: &[Value], _: &mut Meter) -> Result<Value> {
    match &arguments[0] {
        Uint(number) => Ok(*number),
        Int(number) => u64::try_from(*number).map_err(|_| UNSIGNED_OVERFLOW),
        Double(number) if (0.0..u64::MAX as f64).contains(number) => Ok(*number as u64),
        Double(_) => Err(UNSIGNED_OVERFLOW),
        from @ String(text) => {
            converted(text.parse().ok().filter(|_| !text.starts_with('+')), from, "uint")
        }
        _ => Err(Error::Mismatch),
    }
    .map(Uint)
}

fn double(arguments: &[Value], _: &mut Meter) -> Result<Value> {
    let from = &arguments[0];
    let String(text) = from else { return as_double(from).map(Double).ok_or(Error::Mismatch) };
    // Go takes no number that is too large, and no NaN with a sign.
    let is_valid = |number: &f64| match number.is_nan() {
        true => text.len() == 3,
        false => number.is_finite() || !text.contains(|it: char| it.is_ascii_digit()),
    };
    converted(text.parse().ok().filter(is_valid), from, "double").map(Double)
}

fn bool(arguments: &[Value], _: &mut Meter) -> Result<Value> {
    match &arguments[0] {
        value @ Bool(_) => Ok(value.clone()),
        from @ String(text) => match &**text {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(Bool(true)),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(Bool(false)),
            _ => converted(None, from, "bool"),
        },
        _ => Err(Error::Mismatch),
    }
}

fn bytes(arguments: &[Value], _: &mut Meter) -> Result<Value> {
    match &arguments[0] {
        value @ Bytes(_) => Ok(value.clone()),
        String(text) => Ok(Bytes(text.as_bytes().into())),
        _ => Err(Error::Mismatch),
    }
}

fn duration(arguments: &[Value], _: &mut Meter) -> Result<Value> {
    let from = &arguments[0];
    let nanoseconds = match from {
        Duration(span) => Some(*span),
        String(text) => duration::parse(text),
        Int(_) => None,
        _ => return Err(Error::Mismatch),
    };
    converted(nanoseconds, from, "google.protobuf.Duration").map(Duration)
}

fn timestamp(arguments: &[Value], _: &mut Meter) -> Result<Value> {
    match &arguments[0] {
        Timestamp(time) => Ok(*time),
        Int(seconds) => types::Timestamp::from_seconds(*seconds),
        from @ String(text) => {
            converted(types::Timestamp::parse(text), from, "google.protobuf.Timestamp")?
        }
        _ => Err(Error::Mismatch),
    }
    .map(Timestamp)
}
