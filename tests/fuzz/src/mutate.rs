//! Mutations that keep YAML and JSON well-formed. Few of libFuzzer's own get past the syntax.

use fastrand::Rng;
use serde_json::{Value, json};
use shared::patch::items;

/// Changes the first `size` bytes of a buffer, and returns their new number.
type MutateBytes = fn(buffer: &mut [u8], size: usize, max_size: usize) -> usize;

pub struct Mutator {
    random: Rng,
    /// libFuzzer's own, which draws on the dictionary.
    bytes: MutateBytes,
}

impl Mutator {
    pub fn new(seed: u32, bytes: MutateBytes) -> Self {
        Self { random: Rng::with_seed(seed.into()), bytes }
    }

    pub fn input(&mut self, buffer: &mut [u8], size: usize, max_size: usize) -> usize {
        match str::from_utf8(&buffer[..size]).ok().and_then(|text| self.one_document(text)) {
            Some(text) if text.len() <= max_size => {
                buffer[..text.len()].copy_from_slice(text.as_bytes());
                text.len()
            }
            _ => (self.bytes)(buffer, size, max_size),
        }
    }

    /// `None` unless the text is made of maps and lists, and now and then even so.
    fn one_document(&mut self, text: &str) -> Option<String> {
        if self.random.u8(..4) == 0 {
            return None;
        }
        let mut documents = match serde_json::from_str(text) {
            Ok(json) => vec![json],
            Err(_) => {
                let values = shared::yaml::documents(text).map(|it| Some(it.ok()?.root.to_value()));
                values.collect::<Option<Vec<_>>>()?
            }
        };
        let document = self.random.choice(&mut documents)?;
        self.one_value(Some(document).filter(|it| it.is_object() || it.is_array())?);
        Some(documents.iter().map(Value::to_string).collect::<Vec<_>>().join("\n---\n"))
    }

    fn one_value(&mut self, root: &mut Value) {
        let mut pointers = Vec::new();
        list_pointers(root, String::new(), &mut pointers);
        let other = root.pointer(self.random.choice(&pointers).unwrap()).unwrap().clone();
        let value = root.pointer_mut(self.random.choice(&pointers).unwrap()).unwrap();
        match (self.random.u8(..8), value) {
            (0, value) => *value = other,
            (1..5, Value::Object(fields)) if !fields.is_empty() => {
                let key = self.random.choice(fields.keys()).unwrap().clone();
                let field = fields.remove(&key).unwrap();
                fields.extend(self.random.bool().then(|| (self.text(&key), field)));
            }
            (1..7, Value::Object(fields)) => {
                let donated = other.as_object().and_then(|other| self.random.choice(other));
                fields.extend(donated.map(|(key, value)| (key.clone(), value.clone())));
            }
            (1..7, Value::Array(items)) if !items.is_empty() => {
                let [from, to] = [(); 2].map(|()| self.random.usize(..items.len()));
                match self.random.u8(..3) {
                    0 => drop(items.remove(from)),
                    1 => items.insert(to, items[from].clone()),
                    _ => items.swap(from, to),
                }
            }
            (1..7, Value::String(text)) => *text = self.text(text),
            (1..7, Value::Bool(value)) => *value = !*value,
            (_, value) => *value = self.edge_case(),
        }
    }

    fn text(&mut self, text: &str) -> String {
        // Annotations hold JSON of their own.
        if text.starts_with(['{', '['])
            && let Some(json) = self.one_document(text)
        {
            return json;
        }
        let (mut buffer, max_size) = (text.as_bytes().to_vec(), text.len() + 64);
        buffer.resize(max_size, 0);
        let size = (self.bytes)(&mut buffer, text.len(), max_size);
        String::from_utf8_lossy(&buffer[..size]).into_owned()
    }

    fn edge_case(&mut self) -> Value {
        let shapes = json!([null, true, false, "", [], {}, [null], [{}]]);
        let numbers = json!([0, -1, 0.5, 8000, 65535, 65536, i64::MIN, i64::MAX, u64::MAX, 1e300]);
        self.random.choice([items(&shapes), items(&numbers)].concat()).unwrap()
    }
}

fn list_pointers(value: &Value, pointer: String, found: &mut Vec<String>) {
    for (key, field) in value.as_object().into_iter().flatten() {
        let key = key.replace('~', "~0").replace('/', "~1");
        list_pointers(field, format!("{pointer}/{key}"), found);
    }
    for (index, item) in items(value).iter().enumerate() {
        list_pointers(item, format!("{pointer}/{index}"), found);
    }
    found.push(pointer);
}
