//! Applying a patch.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::directives::{DELETE_VALUES, PATCH, RETAIN_KEYS, SET_ORDER};
use super::order::arrange;
use super::schema::{Merging, Shape};
use crate::patch::pod::items;

/// A strategic merge patch that breaks the format's rules.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("invalid strategic merge patch: {0}")]
pub struct InvalidPatch(String);

type Outcome = Result<(), InvalidPatch>;

pub(super) fn value(live: &mut Value, patch: &Value, shape: Shape) -> Outcome {
    match (live, patch) {
        (Value::Object(live), Value::Object(patch)) => object(live, patch, shape)?,
        (live, _) => *live = plain(patch).unwrap_or_default(),
    }
    Ok(())
}

fn object(live: &mut Map<String, Value>, patch: &Map<String, Value>, shape: Shape) -> Outcome {
    if let Some(directive) = patch.get(PATCH) {
        *live = match directive.as_str() {
            Some("replace") => plain_fields(patch),
            Some("delete") => Map::new(),
            _ => return Err(unknown_directive()),
        };
        return Ok(());
    }
    if let Some(kept) = directive_list(patch, RETAIN_KEYS)? {
        let kept: HashSet<_> = kept.iter().filter_map(Value::as_str).collect();
        let is_kept = |field: &str| kept.contains(field);
        if let Some((field, _)) = fields(patch).find(|(f, new)| !new.is_null() && !is_kept(f)) {
            return Err(InvalidPatch(format!("{field} is missing from {RETAIN_KEYS}")));
        }
        live.retain(|field, _| is_kept(field));
    }

    // A list may be reordered, or lose values, with no other mention.
    let directed = patch
        .keys()
        .filter_map(|key| key.strip_prefix(SET_ORDER).or_else(|| key.strip_prefix(DELETE_VALUES)));
    for field in directed.filter(|field| !patch.contains_key(*field)) {
        if let (Some(Value::Array(live)), Some(merging)) =
            (live.get_mut(field), shape.merging(field))
        {
            list(live, patch, field, merging, shape)?;
        }
    }
    for (field, new) in fields(patch) {
        match (live.get_mut(field), shape.merging(field)) {
            (Some(Value::Array(live)), Some(merging)) if new.is_array() => {
                list(live, patch, field, merging, shape)?;
            }
            (Some(old), _) if old.is_object() && new.is_object() => {
                value(old, new, shape.of(field))?
            }
            _ => {
                match plain(new).filter(|new| !new.is_null()) {
                    Some(new) => live.insert(field.clone(), new),
                    None => live.remove(field),
                };
            }
        }
    }
    Ok(())
}

/// Merges what `parent`, the patch of an object of this `shape`, says about its list `field`.
fn list(
    live: &mut Vec<Value>,
    parent: &Map<String, Value>,
    field: &str,
    merging: Merging,
    shape: Shape,
) -> Outcome {
    let patch = parent.get(field).map_or(&[][..], items);
    let identity = |item| match merging.identity(item) {
        Value::Null => Err(InvalidPatch(format!(
            "an item of {field} has no {}",
            merging.key.unwrap_or("value")
        ))),
        identity => Ok(identity),
    };

    let (directives, changes): (Vec<_>, Vec<_>) =
        patch.iter().partition(|i| i.get(PATCH).is_some());
    let (live_length, mut is_replaced, mut deleted) = (live.len(), false, HashSet::new());
    for item in directives {
        match item[PATCH].as_str() {
            Some("replace") => is_replaced = true,
            Some("delete") => drop(deleted.insert(identity(item)?)),
            _ => return Err(unknown_directive()),
        }
    }
    if is_replaced {
        *live = changes.into_iter().filter_map(plain).collect();
        return Ok(());
    }

    live.retain(|item| !deleted.contains(merging.identity(item)));
    let survivors = live.len();
    let places = merging.positions(live.iter()).into_iter();
    let mut places: HashMap<_, _> = places.map(|(key, place)| (key.clone(), place)).collect();
    for &item in &changes {
        let wanted = identity(item)?;
        if let Some(&place) = places.get(wanted) {
            value(&mut live[place], item, shape.of(field))?;
        } else if let Some(new) = plain(item) {
            places.insert(wanted.clone(), live.len());
            live.push(new);
        }
    }
    match directive_list(parent, &format!("{SET_ORDER}{field}"))? {
        Some(order) => {
            let mut rest = order.iter().map(|item| merging.identity(item));
            if !changes.iter().all(|item| rest.any(|listed| listed == merging.identity(item))) {
                return Err(InvalidPatch(format!("{field} disagrees with {SET_ORDER}{field}")));
            }
            // Kubernetes lets one new item for each deleted one count as standing at the live end.
            arrange(live, live_length, &order.iter().collect::<Vec<_>>(), merging);
        }
        None => arrange(live, survivors, &changes, merging),
    }
    if let Some(doomed) = directive_list(parent, &format!("{DELETE_VALUES}{field}"))? {
        let doomed: HashSet<_> = doomed.iter().collect();
        live.retain(|item| !doomed.contains(item));
    }
    Ok(())
}

fn directive_list<'a>(
    patch: &'a Map<String, Value>,
    key: &str,
) -> Result<Option<&'a Vec<Value>>, InvalidPatch> {
    let not_a_list = || InvalidPatch(format!("{key} is not a list"));
    patch.get(key).map(|list| list.as_array().ok_or_else(not_a_list)).transpose()
}

fn unknown_directive() -> InvalidPatch {
    InvalidPatch(format!("{PATCH} must be replace or delete"))
}

/// The entries of a patch that are not directives.
fn fields(patch: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    patch.iter().filter(|(key, _)| {
        let is_about_a_list = key.starts_with(SET_ORDER) || key.starts_with(DELETE_VALUES);
        !is_about_a_list && *key != PATCH && *key != RETAIN_KEYS
    })
}

/// Part of a patch as plain data, for where there is nothing to merge it into.
fn plain(patch: &Value) -> Option<Value> {
    match patch {
        Value::Object(patch) if patch.contains_key(PATCH) => None,
        Value::Object(patch) => Some(plain_fields(patch).into()),
        Value::Array(items) => Some(items.iter().filter_map(plain).collect()),
        scalar => Some(scalar.clone()),
    }
}

fn plain_fields(patch: &Map<String, Value>) -> Map<String, Value> {
    let present = fields(patch).filter(|(_, value)| !value.is_null());
    present.filter_map(|(key, value)| Some((key.clone(), plain(value)?))).collect()
}
