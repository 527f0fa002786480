//! Evaluates the macros that iterate.

use super::evaluation::{Evaluation, decide};
use crate::error::{Error, Result};
use crate::library::{no_overload, plain_text, sorted_by_keys};
use crate::tree::{Loop, LoopKind};
use crate::value::{Value, key_order};

impl Evaluation<'_> {
    pub(super) fn iterate(&mut self, each: &Loop) -> Result<Value> {
        let range = self.node(&each.range)?;
        let length = match &range {
            Value::List(items) => items.len(),
            Value::Map(entries) => entries.len(),
            other if each.has_two_variables => {
                let name = other.go_type_name();
                return Err(format!("unsupported comprehension range type: {name}").into());
            }
            other => {
                return Err(
                    format!("got '{}', expected iterable type", other.go_type_name()).into()
                );
            }
        };
        let outer = self.locals.len();
        let result = match each.kind {
            LoopKind::All | LoopKind::Exists => {
                let operands = (0..length).map(|index| {
                    self.bind(each, outer, entry(&range, index))?;
                    self.test(&each.body)
                });
                decide(each.kind == LoopKind::Exists, operands)
            }
            _ => self
                .transform(each, &range, length)
                .and_then(|results| self.built(collect(each.kind, &range, results)?)),
        };
        self.locals.truncate(outer);
        result
    }

    fn bind(&mut self, each: &Loop, outer: usize, entry: Entry) -> Result<()> {
        self.locals.truncate(outer);
        match (each.has_two_variables, entry) {
            (true, Entry { key, value, .. }) => self.locals.extend([key, value.clone()]),
            (false, Entry { key, is_of_map: true, .. }) => self.locals.push(key),
            (false, Entry { value, .. }) => self.locals.push(value.clone()),
        }
        self.meter.steps(1)
    }

    /// The body's value for each entry that passes the filter, with the entry's index.
    ///
    /// As in an apiserver, the last error of a filter wins, and otherwise the first of the body.
    fn transform(
        &mut self,
        each: &Loop,
        range: &Value,
        length: usize,
    ) -> Result<Vec<(usize, Value)>> {
        let is_counting = each.kind == LoopKind::ExistsOne;
        let filter = if is_counting { Some(&each.body) } else { each.filter.as_ref() };
        let (outer, mut results) = (self.locals.len(), Ok(Vec::new()));
        for index in 0..length {
            self.bind(each, outer, entry(range, index))?;
            match (filter.map_or(Ok(true), |filter| self.test(filter)), &mut results) {
                (Err(error), _) => results = Err(error),
                (Ok(true), Ok(values)) if is_counting => values.push((index, Value::Null)),
                (Ok(true), Ok(values)) => match self.node(&each.body) {
                    Ok(value) => values.push((index, value)),
                    Err(error) => results = Err(error),
                },
                (Ok(_), _) => {}
            }
            let is_final = |error: &Error| {
                filter.is_none() || error.is_fatal() || matches!(error, Error::Unknown(_))
            };
            if results.as_ref().is_err_and(is_final) {
                break;
            }
        }
        for (_, value) in results.iter().flatten() {
            // Joining maps and sorting read what the body gave, which may be large and shared.
            match (each.kind, value) {
                (LoopKind::TransformMapEntry, Value::Map(entries)) => {
                    self.meter.built(size_of_val(entries.as_slice()))?;
                }
                (LoopKind::SortBy, key) => self.meter.items(1 + key.text_length())?,
                _ => {}
            }
        }
        results
    }
}

struct Entry<'a> {
    /// A list's index, or a map's key.
    key: Value,
    value: &'a Value,
    is_of_map: bool,
}

fn entry(range: &Value, index: usize) -> Entry<'_> {
    match range {
        Value::Map(entries) => {
            Entry { key: entries[index].0.clone(), value: &entries[index].1, is_of_map: true }
        }
        Value::List(items) => Entry { key: index.into(), value: &items[index], is_of_map: false },
        other => Entry { key: index.into(), value: other, is_of_map: false },
    }
}

fn collect(kind: LoopKind, range: &Value, results: Vec<(usize, Value)>) -> Result<Value> {
    let results = results.into_iter();
    Ok(match kind {
        LoopKind::ExistsOne => (results.len() == 1).into(),
        LoopKind::TransformMap => {
            Value::map(results.map(|(index, value)| (entry(range, index).key, value)).collect())
        }
        LoopKind::TransformMapEntry => joined_maps(results.map(|(_, map)| map))?,
        LoopKind::SortBy => {
            let pairs = results.map(|(index, key)| (key, entry(range, index).value.clone()));
            sorted_by_keys(pairs.collect())?
        }
        _ => results.map(|(_, value)| value).collect(),
    })
}

fn joined_maps(maps: impl Iterator<Item = Value>) -> Result<Value> {
    let mut entries = Vec::new();
    for map in maps {
        let Value::Map(more) = &map else {
            return Err(no_overload("cel.@mapInsert", &[Value::map(Vec::new()), map]));
        };
        entries.extend(more.iter().cloned());
    }
    let mut order: Vec<_> = (0..entries.len()).collect();
    order.sort_by(|a, b| key_order(&entries[*a].0, &entries[*b].0));
    let repeats =
        order.windows(2).filter(|it| key_order(&entries[it[0]].0, &entries[it[1]].0).is_eq());
    match repeats.map(|pair| pair[1]).min() {
        Some(first) => {
            let key = plain_text(&entries[first].0);
            Err(format!("insert failed: key {key} already exists").into())
        }
        None => Ok(Value::map(entries)),
    }
}
