//! Making a patch.

use serde_json::{Map, Value, json};

use super::directives::{DELETE_VALUES, PATCH, RETAIN_KEYS, SET_ORDER};
use super::schema::{Merging, Shape};
use crate::patch::pod::items;

/// What it means when the target lacks a list that merges.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum AbsentList {
    /// The whole list goes, with whatever else it has gained.
    Deleted,
    /// Only the source's items go.
    Empty,
}

pub(super) fn objects(
    from: &Value,
    to: &Value,
    shape: Shape,
    absent: AbsentList,
) -> Map<String, Value> {
    let mut patch = Map::new();
    let removed = fields(from).filter(|field| to[field].is_null());
    for field in fields(to).chain(removed).filter(|field| from[field] != to[field]) {
        let (old, new) = (&from[field], &to[field]);
        let is_emptied = new.is_null() && old.is_array() && absent == AbsentList::Empty;
        match shape.merging(field) {
            Some(merging) if new.is_array() || is_emptied => {
                let list = List { field, merging, shape: shape.of(field), absent };
                patch.extend(list.changes(items(old), items(new)));
            }
            _ if old.is_object() && new.is_object() => {
                let changes = objects(old, new, shape.of(field), absent);
                patch.extend((!changes.is_empty()).then(|| (field.clone(), changes.into())));
            }
            _ => patch.extend([(field.clone(), new.clone())]),
        }
    }
    patch
}

/// The keys of an object that have a value.
fn fields(object: &Value) -> impl Iterator<Item = &String> {
    let entries = object.as_object().into_iter().flatten();
    entries.filter(|(_, value)| !value.is_null()).map(|(key, _)| key)
}

struct List<'a> {
    field: &'a str,
    merging: Merging,
    shape: Shape,
    absent: AbsentList,
}

impl List<'_> {
    /// The entries that the patch of the list's owner needs.
    fn changes(&self, from: &[Value], to: &[Value]) -> Vec<(String, Value)> {
        let Self { field, merging, .. } = *self;
        let (old, new) = (merging.positions(from), merging.positions(to));
        let keys_identify = old.len() == from.len()
            && new.len() == to.len()
            && [&old, &new].iter().all(|keys| !keys.contains_key(&Value::Null));
        if merging.key.is_some() && !keys_identify {
            let whole = to.iter().cloned().chain([json!({PATCH: "replace"})]);
            return vec![(field.to_owned(), whole.collect())];
        }
        if from.is_empty() {
            return vec![(field.to_owned(), to.into())];
        }

        let change = |item: &Value| match old.get(merging.identity(item)) {
            Some(&index) => self.item(&from[index], item),
            None => Some(item.clone()),
        };
        let mut changes: Vec<_> = to.iter().filter_map(change).collect();
        let removed = from.iter().filter(|item| !new.contains_key(merging.identity(item)));
        let (order, removed_values) = match merging.key {
            Some(key) => {
                changes.extend(removed.map(|item| json!({key: item[key], PATCH: "delete"})));
                (to.iter().map(|item| json!({key: item[key]})).collect(), Vec::new())
            }
            None => (to.to_vec(), removed.cloned().collect()),
        };
        [("", changes), (SET_ORDER, order), (DELETE_VALUES, removed_values)]
            .into_iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(prefix, list)| (format!("{prefix}{field}"), list.into()))
            .collect()
    }

    fn item(&self, from: &Value, to: &Value) -> Option<Value> {
        let key = self.merging.key?;
        let mut patch = objects(from, to, self.shape, self.absent);
        if patch.is_empty() {
            return None;
        }
        patch.insert(key.to_owned(), to[key].clone());
        if self.merging.retains_keys {
            patch.insert(RETAIN_KEYS.to_owned(), fields(to).cloned().collect());
        }
        Some(patch.into())
    }
}
