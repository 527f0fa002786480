//! Finds and fills the fields of an object of any shape. What has the wrong type is passed over.

use serde_json::{Map, Value};

use crate::work;

pub(super) type Fields = Map<String, Value>;

/// The object's `apiVersion` and `kind`.
pub(super) fn type_of(object: &Value) -> (String, String) {
    let text = |key| object[key].as_str().unwrap_or_default().to_owned();
    (text("apiVersion"), text("kind"))
}

pub(super) trait FieldsExt {
    /// Visits the maps that these keys, separated by dots, lead to. A list stands for its items.
    fn each(&mut self, path: &str, visit: &mut dyn FnMut(&mut Fields));

    /// Visits the map at `key`, which is added if it is absent.
    fn ensure(&mut self, key: &str, visit: &mut dyn FnMut(&mut Fields));

    /// Sets a field that is absent, null or an empty string.
    fn fill(&mut self, key: &str, default: impl Into<Value>);

    /// Like `fill`, and also replaces a 0, which an apiserver cannot tell from absence there.
    fn fill_zero(&mut self, key: &str, default: impl Into<Value>);

    /// Whether the field is absent, null or an empty string.
    fn lacks(&self, key: &str) -> bool;

    /// A field's text, or else the empty string.
    fn text(&self, key: &str) -> &str;
}

impl FieldsExt for Fields {
    fn each(&mut self, path: &str, visit: &mut dyn FnMut(&mut Fields)) {
        let (key, rest) = path.split_once('.').unwrap_or((path, ""));
        let items = match self.get_mut(key) {
            Some(Value::Array(items)) => items.as_mut_slice(),
            Some(value) => std::slice::from_mut(value),
            None => return,
        };
        work::count(items.len());
        for fields in items.iter_mut().filter_map(Value::as_object_mut) {
            if rest.is_empty() { visit(fields) } else { fields.each(rest, visit) }
        }
    }

    fn ensure(&mut self, key: &str, visit: &mut dyn FnMut(&mut Fields)) {
        self.fill(key, Fields::new());
        self.each(key, visit);
    }

    fn fill(&mut self, key: &str, default: impl Into<Value>) {
        if self.lacks(key) {
            self.insert(key.to_owned(), default.into());
        }
    }

    fn fill_zero(&mut self, key: &str, default: impl Into<Value>) {
        if self.lacks(key) || self[key] == 0 {
            self.insert(key.to_owned(), default.into());
        }
    }

    fn lacks(&self, key: &str) -> bool {
        self.get(key).is_none_or(|value| value.is_null() || value == "")
    }

    fn text(&self, key: &str) -> &str {
        self.get(key).and_then(Value::as_str).unwrap_or_default()
    }
}
