//! Kubernetes' functions on lists and sets, and CEL's own that it has from 1.35.

use std::cmp::Ordering;

use super::function::{Function, function, method, taking};
use super::operators::add;
use crate::compare::{is_ordered, order, position};
use crate::cost::Meter;
use crate::error::{Error, NO_OVERLOAD, Result};
use crate::value::Value::{self, Double, Duration, Int, List, Uint};

pub(super) const FUNCTIONS: &[Function] = &[
    method(
        "indexOf",
        &[2],
        taking!([List(items), wanted], meter => {
            position(items.iter(), wanted, meter)?.map_or(-1, |index| index as i64)
        }),
    ),
    method(
        "lastIndexOf",
        &[2],
        taking!([List(items), wanted], meter => {
            position(items.iter().rev(), wanted, meter)?.map_or(-1, |index| (items.len() - 1 - index) as i64)
        }),
    ),
    method("sum", &[1], sum),
    method("min", &[1], |it, meter| extreme(it, meter, "min", Ordering::Greater)),
    method("max", &[1], |it, meter| extreme(it, meter, "max", Ordering::Less)),
    method("isSorted", &[1], is_sorted),
    function(
        "sets.contains",
        &[2],
        taking!([List(all), List(some)], meter => {
            !has_one(some, all, false, meter)?
        }),
    ),
    function(
        "sets.equivalent",
        &[2],
        taking!([List(a), List(b)], meter => {
            !has_one(a, b, false, meter)? && !has_one(b, a, false, meter)?
        }),
    ),
    function(
        "sets.intersects",
        &[2],
        taking!([List(a), List(b)], meter => has_one(a, b, true, meter)?),
    ),
    method("sort", &[1], |it, meter| {
        sorted_by_keys(ordered(it, meter)?.iter().map(|it| (it.clone(), it.clone())).collect())
    }),
    method(
        "reverse",
        &[1],
        taking!([List(items)] => items.iter().rev().cloned().collect::<Value>()),
    ),
    method("distinct", &[1], distinct),
    method("flatten", &[1, 2], flatten),
    method("slice", &[3], slice),
    function(
        "lists.range",
        &[1],
        taking!([Int(count)], meter => {
            meter.may_build(usize::try_from(*count).unwrap_or(0).saturating_mul(size_of::<Value>()))?;
            (0..*count).collect::<Value>()
        }),
    ),
];

/// Whether one of `items` is in `list`, or with `is_in` false, whether one is not.
fn has_one(items: &[Value], list: &[Value], is_in: bool, meter: &mut Meter) -> Result<bool> {
    for item in items {
        if position(list, item, meter)?.is_some() == is_in {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The items of a list of a type that has an order. An apiserver goes by the first item.
fn ordered<'a>(arguments: &'a [Value], meter: &mut Meter) -> Result<&'a [Value]> {
    match arguments {
        [List(items)] if items.first().is_none_or(is_ordered) => {
            meter.items(items.iter().map(|item| 1 + item.text_length() / 16).sum())?;
            Ok(items)
        }
        _ => Err(Error::Mismatch),
    }
}

fn sum(arguments: &[Value], meter: &mut Meter) -> Result<Value> {
    match ordered(arguments, meter)?.split_first() {
        None => Ok(Int(0)),
        Some((first @ (Int(_) | Uint(_) | Double(_) | Duration(_)), rest)) => {
            rest.iter().try_fold(first.clone(), |sum, item| add(&[sum, item.clone()], meter))
        }
        _ => Err(Error::Mismatch),
    }
}

fn extreme(arguments: &[Value], meter: &mut Meter, name: &str, loses: Ordering) -> Result<Value> {
    let mut items = ordered(arguments, meter)?.iter();
    let first = items.next().ok_or_else(|| format!("{name} called on empty list"))?;
    let best = items.try_fold(first, |best, item| match order(best, item) {
        _ if !is_ordered(item) => Err(NO_OVERLOAD),
        Ok(ordering) if ordering == loses => Ok(item),
        _ => Ok(best),
    });
    best.cloned()
}

fn is_sorted(arguments: &[Value], meter: &mut Meter) -> Result<Value> {
    for pair in ordered(arguments, meter)?.windows(2) {
        if !is_ordered(&pair[1]) {
            return Err(NO_OVERLOAD);
        }
        if order(&pair[0], &pair[1]).is_ok_and(Ordering::is_gt) {
            return Ok(false.into());
        }
    }
    Ok(true.into())
}

/// The second of each pair, in the order of the first.
pub(crate) fn sorted_by_keys(mut pairs: Vec<(Value, Value)>) -> Result<Value> {
    for (key, _) in &pairs {
        if !is_ordered(key) {
            return Err("list elements must be comparable".into());
        }
        if key.type_name() != pairs[0].0.type_name() {
            return Err("list elements must have the same type".into());
        }
        // Sorting panics on an order that is not total, and NaN has none.
        order(key, key)?;
    }
    pairs.sort_by(|(a, _), (b, _)| order(a, b).unwrap_or(Ordering::Equal));
    Ok(pairs.into_iter().map(|(_, value)| value).collect())
}

fn distinct(arguments: &[Value], meter: &mut Meter) -> Result<Value> {
    let [List(items)] = arguments else { return Err(Error::Mismatch) };
    let mut kept = Vec::new();
    for item in items.iter() {
        if position(&kept, item, meter)?.is_none() {
            kept.push(item.clone());
        }
    }
    Ok(Value::list(kept))
}

fn flatten(arguments: &[Value], meter: &mut Meter) -> Result<Value> {
    fn append(items: &[Value], depth: i64, flat: &mut Vec<Value>, meter: &mut Meter) -> Result<()> {
        meter.items(items.len())?;
        meter.may_build(size_of_val(flat.as_slice()))?;
        for item in items {
            match item {
                List(inner) if depth > 0 => append(inner, depth - 1, flat, meter)?,
                other => flat.push(other.clone()),
            }
        }
        Ok(())
    }
    let (items, depth) = match arguments {
        [List(items)] => (items, 1),
        [List(_), Int(..0)] => return Err("level must be non-negative".into()),
        [List(items), Int(depth)] => (items, *depth),
        _ => return Err(Error::Mismatch),
    };
    let mut flat = Vec::new();
    append(items, depth, &mut flat, meter)?;
    Ok(Value::list(flat))
}

fn slice(arguments: &[Value], _: &mut Meter) -> Result<Value> {
    let [List(items), Int(start), Int(end)] = arguments else { return Err(Error::Mismatch) };
    let reason = match (usize::try_from(*start), usize::try_from(*end)) {
        (Ok(start), Ok(end)) if start > end => {
            "start index must be less than or equal to end index".to_owned()
        }
        (Ok(_), Ok(end)) if end > items.len() => format!("list is length {}", items.len()),
        (Ok(start), Ok(end)) => return Ok(items[start..end].iter().cloned().collect()),
        _ => "negative indexes not supported".to_owned(),
    };
    Err(format!("cannot slice({start}, {end}), {reason}").into())
}
