//! The JSON Patch between two values.
//!
//! The json-patch crate compares lists by position, so one container put first would rewrite all
//! the others. Here the items of a list are paired by `name`, or else by being equal.

use std::collections::HashMap;

use json_patch::jsonptr::{PointerBuf, Token};
use json_patch::{AddOperation, Patch, PatchOperation, RemoveOperation, ReplaceOperation};
use serde_json::{Map, Value};

use crate::work;

/// The operations that turn `from` into `to`, and touch nothing that the two share.
pub fn diff(from: &Value, to: &Value) -> Patch {
    let mut operations = Operations(Vec::new());
    operations.change(&Path::Root, from, to);
    Patch(operations.0)
}

/// Where a value stands. Most values have not changed, so it is spelt out only for an operation.
enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl Path<'_> {
    fn pointer(&self) -> PointerBuf {
        let (parent, last) = match *self {
            Self::Root => return PointerBuf::new(),
            Self::Key(parent, key) => (parent, Token::from(key)),
            Self::Index(parent, index) => (parent, Token::from(index)),
        };
        let mut pointer = parent.pointer();
        pointer.push_back(last);
        pointer
    }
}

struct Operations(Vec<PatchOperation>);

impl Operations {
    fn change(&mut self, path: &Path, from: &Value, to: &Value) {
        match (from, to) {
            (Value::Object(from), Value::Object(to)) => self.objects(path, from, to),
            (Value::Array(from), Value::Array(to)) => self.lists(path, from, to),
            _ if from == to => {}
            // To an apiserver a null is absent, and `add` also overwrites a key that is present.
            (Value::Null, _) if !matches!(path, Path::Index(..)) => self.add(path, to),
            _ => {
                let operation = ReplaceOperation { path: path.pointer(), value: to.clone() };
                self.0.push(PatchOperation::Replace(operation));
            }
        }
    }

    fn objects(&mut self, path: &Path, from: &Map<String, Value>, to: &Map<String, Value>) {
        // Most maps keep their keys, and then none has to be looked up.
        if from.keys().eq(to.keys()) {
            let pairs = from.iter().zip(to.values());
            return pairs
                .for_each(|((key, old), new)| self.change(&Path::Key(path, key), old, new));
        }
        for key in from.keys().filter(|key| !to.contains_key(*key)) {
            self.remove(&Path::Key(path, key));
        }
        for (key, value) in to {
            match from.get(key) {
                None => self.add(&Path::Key(path, key), value),
                Some(old) => self.change(&Path::Key(path, key), old, value),
            }
        }
    }

    fn lists(&mut self, path: &Path, from: &[Value], to: &[Value]) {
        work::count(from.len() + to.len());
        let same = from.iter().zip(to).take_while(|(old, new)| old == new).count();
        // Most edits append, and then there is nothing to pair.
        if same == from.len() {
            return (same..to.len()).for_each(|at| self.add(&Path::Index(path, at), &to[at]));
        }
        let (mut old, mut new) = (Remaining::of(&from[same..]), Remaining::of(&to[same..]));
        // The list so far equals `to`, so the next item to settle is at this index.
        while let Some(wanted) = new.items.first() {
            let at = &Path::Index(path, to.len() - new.items.len());
            match old.items.first() {
                Some(item)
                    if identity(item) == identity(wanted)
                        || !(new.has(item) || old.has(wanted)) =>
                {
                    self.change(at, item, wanted);
                    old.advance();
                    new.advance();
                }
                Some(item) if !new.has(item) => {
                    self.remove(at);
                    old.advance();
                }
                _ => {
                    self.add(at, wanted);
                    new.advance();
                }
            }
        }
        old.items.iter().for_each(|_| self.remove(&Path::Index(path, to.len())));
    }

    fn add(&mut self, path: &Path, value: &Value) {
        let operation = AddOperation { path: path.pointer(), value: value.clone() };
        self.0.push(PatchOperation::Add(operation));
    }

    fn remove(&mut self, path: &Path) {
        self.0.push(PatchOperation::Remove(RemoveOperation { path: path.pointer() }));
    }
}

fn identity(item: &Value) -> &Value {
    item.get("name").unwrap_or(item)
}

/// The unsettled end of a list, counted by identity so that long lists stay linear.
struct Remaining<'a> {
    items: &'a [Value],
    counts: HashMap<&'a Value, usize>,
}

impl<'a> Remaining<'a> {
    fn of(items: &'a [Value]) -> Self {
        let mut counts = HashMap::new();
        items.iter().for_each(|item| *counts.entry(identity(item)).or_default() += 1);
        Self { items, counts }
    }

    fn has(&self, item: &Value) -> bool {
        self.counts.get(identity(item)).is_some_and(|&count| count > 0)
    }

    fn advance(&mut self) {
        if let Some(item) = self.items.split_off_first() {
            self.counts.entry(identity(item)).and_modify(|count| *count -= 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use serde_json::json;

    use super::*;

    /// Few names and keys, so that two random values share some and repeat others.
    fn random(rng: &mut Rng, depth: u8) -> Value {
        const KEYS: [&str; 8] = ["name", "a/b", "~", "~1", "", "0", "-", "é"];
        let size = rng.usize(..5);
        match rng.u8(..if depth == 0 { 3 } else { 8 }) {
            0 => Value::Null,
            1 => json!(rng.u8(..3)),
            2 => json!(["1000m", "1"][rng.usize(..2)]),
            3 => (0..size).map(|_| random(rng, depth - 1)).collect(),
            4 | 5 => (0..size)
                .map(|_| json!({"name": rng.u8(..4), "rest": random(rng, depth - 1)}))
                .collect(),
            _ => (0..size).map(|_| (KEYS[rng.usize(..8)], random(rng, depth - 1))).collect(),
        }
    }

    fn disturb(rng: &mut Rng, value: &mut Value) {
        match value {
            _ if rng.u8(..8) == 0 => *value = random(rng, 2),
            Value::Array(items) => {
                items.retain(|_| rng.u8(..5) > 0);
                items.iter_mut().for_each(|item| disturb(rng, item));
                match rng.u8(..3) {
                    0 => rng.shuffle(items),
                    1 => items.insert(rng.usize(..=items.len()), random(rng, 1)),
                    _ => {}
                }
            }
            Value::Object(fields) => fields.values_mut().for_each(|field| disturb(rng, field)),
            _ => {}
        }
    }

    #[test]
    fn every_patch_applies_and_gives_the_target() {
        for seed in 0..5000 {
            let rng = &mut Rng::with_seed(seed);
            let from = json!({"root": random(rng, 4)});
            let mut related = from.clone();
            disturb(rng, &mut related["root"]);
            assert_eq!(diff(&from, &from), Patch::default());
            for to in [related, json!({"root": random(rng, 4)})] {
                let patch = diff(&from, &to);
                let mut patched = from.clone();
                json_patch::patch(&mut patched, &patch).unwrap();
                assert_eq!(patched, to, "seed {seed}");
            }
        }
    }

    #[test]
    fn an_item_put_first_leaves_the_others_alone() {
        let from = json!([{"name": "a"}, {"name": "b", "args": ["x", "y"]}, {"name": "c"}]);
        let to = json!([{"name": "new"}, {"name": "a"}, {"name": "b", "args": ["y"]}]);
        let patch = [
            json!({"op": "add", "path": "/0", "value": {"name": "new"}}),
            json!({"op": "remove", "path": "/2/args/0"}),
            json!({"op": "remove", "path": "/3"}),
        ];
        assert_eq!(json!(diff(&from, &to)), json!(patch));
    }

    #[test]
    fn keys_are_escaped_and_a_null_counts_as_absent() {
        let from = json!({"labels": {}, "list": null});
        let to = json!({"labels": {"a/b~c": "1"}, "list": [1]});
        let patch = [
            json!({"op": "add", "path": "/labels/a~1b~0c", "value": "1"}),
            json!({"op": "add", "path": "/list", "value": [1]}),
        ];
        assert_eq!(json!(diff(&from, &to)), json!(patch));
    }
}
