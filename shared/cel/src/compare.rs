//! Equality and order.

use std::cmp::Ordering;

use crate::cost::Meter;
use crate::error::{Error, NO_OVERLOAD, Result};
use crate::value::Value::{self, *};
use crate::value::key_order;

/// Whether two values are equal. Values of different types are not, numbers aside.
pub(crate) fn equal(a: &Value, b: &Value, meter: &mut Meter) -> Result<bool> {
    meter.items(1 + a.text_length().min(b.text_length()) / 16)?;
    Ok(match (a, b) {
        (Unknown(what), _) | (_, Unknown(what)) => return Err(Error::Unknown(what)),
        (String(a), String(b)) => a == b,
        (Null, Null) | (Optional(None), Optional(None)) => true,
        (Optional(Some(a)), Optional(Some(b))) => equal(a, b, meter)?,
        (List(a), List(b)) if a.len() == b.len() => {
            for (a, b) in a.iter().zip(b.iter()) {
                if !equal(a, b, meter)? {
                    return Ok(false);
                }
            }
            true
        }
        (Map(a), Map(b)) if a.len() == b.len() => {
            for ((key, a), (other_key, b)) in a.iter().zip(b.iter()) {
                meter.read(key.text_length())?;
                if key_order(key, other_key).is_ne() || !equal(a, b, meter)? {
                    return Ok(false);
                }
            }
            true
        }
        (Type(a), Type(b)) | (Format(a), Format(b)) => a == b,
        (Quantity(a), Quantity(b)) => !b.is_sum && a.compare(b).is_eq(),
        (Semver(a), Semver(b)) => a.compare(b).is_eq(),
        (Url(a), Url(b)) => a == b,
        (Ip(a), Ip(b)) => a == b,
        (Cidr(a), Cidr(b)) => a == b,
        _ => order(a, b).is_ok_and(Ordering::is_eq),
    })
}

/// Whether `<` takes a value of this type.
pub(crate) fn is_ordered(value: &Value) -> bool {
    matches!(value, Bytes(_) | Duration(_) | Timestamp(_)) || value.can_be_key()
}

pub(crate) fn order(a: &Value, b: &Value) -> Result<Ordering> {
    Ok(match (a, b) {
        (Int(a), Int(b)) | (Duration(a), Duration(b)) => a.cmp(b),
        (String(a), String(b)) => a.cmp(b),
        (Bool(a), Bool(b)) => a.cmp(b),
        (Bytes(a), Bytes(b)) => a.cmp(b),
        (Timestamp(a), Timestamp(b)) => a.nanoseconds().cmp(&b.nanoseconds()),
        (Int(_) | Uint(_), Int(_) | Uint(_)) => key_order(a, b),
        _ => {
            let (a, b) = as_double(a).zip(as_double(b)).ok_or(NO_OVERLOAD)?;
            a.partial_cmp(&b).ok_or("NaN values cannot be ordered")?
        }
    })
}

pub(crate) fn as_double(value: &Value) -> Option<f64> {
    match *value {
        Int(number) => Some(number as f64),
        Uint(number) => Some(number as f64),
        Double(number) => Some(number),
        _ => None,
    }
}

/// The index of the first of `items` that equals `wanted`.
pub(crate) fn position<'a>(
    items: impl IntoIterator<Item = &'a Value>,
    wanted: &Value,
    meter: &mut Meter,
) -> Result<Option<usize>> {
    for (index, item) in items.into_iter().enumerate() {
        if equal(item, wanted, meter)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}
