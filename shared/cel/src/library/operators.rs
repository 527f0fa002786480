//! Arithmetic, comparison, `in` and `size`.

use std::cmp::Ordering;

use cel::common::ast::operators::*;

use super::function::{Function, method, not_for_operand, operator};
use crate::compare::{equal, is_ordered, order, position};
use crate::cost::Meter;
use crate::error::{Error, NO_OVERLOAD, OVERFLOW, Result, UNSIGNED_OVERFLOW};
use crate::value::Value::{self, Bool, Bytes, Double, Duration, Int, List, Map, Timestamp, Uint};

pub(super) const FUNCTIONS: &[Function] = &[
    operator(EQUALS, &[2], equals),
    operator(NOT_EQUALS, &[2], |it, meter| Ok(Bool(!equal(&it[0], &it[1], meter)?))),
    operator(
        LOGICAL_NOT,
        &[1],
        |it, _| if let [Bool(it)] = it { Ok(Bool(!it)) } else { Err(NO_OVERLOAD) },
    ),
    operator(IN, &[2], contains),
    operator(LESS, &[2], |it, meter| compare(LESS, it, meter, Ordering::is_lt)),
    operator(LESS_EQUALS, &[2], |it, meter| compare(LESS_EQUALS, it, meter, Ordering::is_le)),
    operator(GREATER, &[2], |it, meter| compare(GREATER, it, meter, Ordering::is_gt)),
    operator(GREATER_EQUALS, &[2], |it, meter| compare(GREATER_EQUALS, it, meter, Ordering::is_ge)),
    operator(ADD, &[2], add),
    operator(SUBSTRACT, &[2], subtract),
    operator(MULTIPLY, &[2], |it, _| arithmetic(MULTIPLY, it, i128::checked_mul, |a, b| a * b)),
    operator(DIVIDE, &[2], divide),
    operator(MODULO, &[2], modulo),
    operator(NEGATE, &[1], negate),
    operator("size", &[1], size),
    method("size", &[1], size).charging_itself(),
];

fn equals(operands: &[Value], meter: &mut Meter) -> Result<Value> {
    use Value::{Cidr, Format, Ip, Null, Quantity, Semver, Url};
    let (a, b) = (&operands[0], &operands[1]);
    // Kubernetes' own types refuse to be compared with another type.
    let is_strict = matches!(a, Quantity(_) | Url(_) | Ip(_) | Cidr(_) | Semver(_) | Format(_));
    let is_other = a.type_name() != b.type_name() || matches!(b, Quantity(it) if it.is_sum);
    if is_strict && is_other && !matches!(b, Null) {
        return Err(NO_OVERLOAD);
    }
    equal(a, b, meter).map(Bool)
}

fn contains(operands: &[Value], meter: &mut Meter) -> Result<Value> {
    match operands {
        [wanted, List(items)] => Ok(Bool(position(items.iter(), wanted, meter)?.is_some())),
        [key, map @ Map(_)] => {
            meter.read(key.text_length()).map(|()| Bool(map.entry(key).is_some()))
        }
        _ => Err(NO_OVERLOAD),
    }
}

fn compare(
    name: &str,
    operands: &[Value],
    meter: &mut Meter,
    holds: fn(Ordering) -> bool,
) -> Result<Value> {
    let (a, b) = (&operands[0], &operands[1]);
    if !is_ordered(a) {
        return Err(not_for_operand(name, a));
    }
    meter.read(a.text_length().min(b.text_length()))?;
    Ok(Bool(holds(order(a, b)?)))
}

pub(super) fn add(operands: &[Value], meter: &mut Meter) -> Result<Value> {
    meter.may_build(operands.iter().map(Value::text_length).sum())?;
    match operands {
        [Value::String(a), Value::String(b)] => Ok([&**a, b].concat().into()),
        [Bytes(a), Bytes(b)] => Ok(Bytes([&**a, b].concat().into())),
        [List(a), other @ List(_)] | [other @ List(_), List(a)] if a.is_empty() => {
            Ok(other.clone())
        }
        [List(a), List(b)] => {
            meter.may_build(size_of_val(a.as_slice()) + size_of_val(b.as_slice()))?;
            Ok(a.iter().chain(b.iter()).cloned().collect())
        }
        [Duration(a), Duration(b)] => a.checked_add(*b).map(Duration).ok_or(OVERFLOW),
        [Timestamp(time), Duration(span)] | [Duration(span), Timestamp(time)] => {
            time.plus((*span).into()).map(Timestamp)
        }
        [Bytes(_) | List(_), _] => Err(NO_OVERLOAD),
        _ => arithmetic(ADD, operands, i128::checked_add, |a, b| a + b),
    }
}

fn subtract(operands: &[Value], _: &mut Meter) -> Result<Value> {
    match operands {
        [Duration(a), Duration(b)] => a.checked_sub(*b).map(Duration).ok_or(OVERFLOW),
        [Timestamp(time), Duration(span)] => time.plus(-i128::from(*span)).map(Timestamp),
        [Timestamp(a), Timestamp(b)] => {
            (a.nanoseconds() - b.nanoseconds()).try_into().map(Duration).map_err(|_| OVERFLOW)
        }
        _ => arithmetic(SUBSTRACT, operands, i128::checked_sub, |a, b| a - b),
    }
}

fn divide(operands: &[Value], _: &mut Meter) -> Result<Value> {
    match operands {
        [Int(_), Int(0)] | [Uint(_), Uint(0)] => Err("division by zero".into()),
        _ => arithmetic(DIVIDE, operands, i128::checked_div, |a, b| a / b),
    }
}

fn modulo(operands: &[Value], _: &mut Meter) -> Result<Value> {
    match operands {
        [Int(_), Int(0)] | [Uint(_), Uint(0)] => Err("modulus by zero".into()),
        [Int(a), Int(b)] => a.checked_rem(*b).map(Int).ok_or(OVERFLOW),
        [Uint(a), Uint(b)] => Ok(Uint(a % b)),
        [Int(_) | Uint(_), _] => Err(NO_OVERLOAD),
        _ => Err(not_for_operand(MODULO, &operands[0])),
    }
}

/// An operator on two numbers of one type.
fn arithmetic(
    name: &str,
    operands: &[Value],
    whole: fn(i128, i128) -> Option<i128>,
    fractional: fn(f64, f64) -> f64,
) -> Result<Value> {
    fn within<T: Into<i128> + TryFrom<i128>>(
        operation: fn(i128, i128) -> Option<i128>,
        [a, b]: [T; 2],
        overflow: Error,
    ) -> Result<T> {
        operation(a.into(), b.into()).and_then(|it| it.try_into().ok()).ok_or(overflow)
    }
    match *operands {
        [Int(a), Int(b)] => within(whole, [a, b], OVERFLOW).map(Int),
        [Uint(a), Uint(b)] => within(whole, [a, b], UNSIGNED_OVERFLOW).map(Uint),
        [Double(a), Double(b)] => Ok(Double(fractional(a, b))),
        [Int(_) | Uint(_) | Double(_), _] => Err(NO_OVERLOAD),
        _ => Err(not_for_operand(name, &operands[0])),
    }
}

fn negate(operands: &[Value], _: &mut Meter) -> Result<Value> {
    match &operands[0] {
        Int(number) => number.checked_neg().map(Int).ok_or(OVERFLOW),
        Duration(span) => span.checked_neg().map(Duration).ok_or(OVERFLOW),
        Double(number) => Ok(Double(-number)),
        Bool(_) => Err(NO_OVERLOAD),
        other => Err(not_for_operand(NEGATE, other)),
    }
}

fn size(operands: &[Value], meter: &mut Meter) -> Result<Value> {
    Ok(Value::from(match &operands[0] {
        // Counting is some twenty times as fast as searching.
        Value::String(text) => meter.read(text.len() / 16).map(|()| text.chars().count())?,
        Bytes(bytes) => bytes.len(),
        List(items) => items.len(),
        Map(entries) => entries.len(),
        other => return Err(not_for_operand("size", other)),
    }))
}
