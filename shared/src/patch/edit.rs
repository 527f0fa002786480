//! Small edits of an object's JSON. An absent or null map or list is made when it is needed.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use crate::{Status, work};

/// A field that had to be a map or a list is something else. No apiserver sends that.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0} has the wrong type")]
pub struct WrongShape(pub(super) String);

impl From<WrongShape> for Status {
    fn from(error: WrongShape) -> Self {
        Self::new(400, format!("failed to decode object: {error}"))
    }
}

/// Edits of a JSON object. A `path` is the keys that lead from it to a field.
pub trait Edit: sealed::Sealed {
    /// The map at `path`.
    fn map_at(&mut self, path: &[&str]) -> Result<&mut Map<String, Value>, WrongShape>;

    /// The list at `path`.
    fn list_at(&mut self, path: &[&str]) -> Result<&mut Vec<Value>, WrongShape>;

    /// Sets a label of this Kubernetes object.
    fn set_label(&mut self, key: &str, value: &str) -> Result<(), WrongShape> {
        self.map_at(&["metadata", "labels"])?.insert(key.to_owned(), value.into());
        Ok(())
    }

    /// Sets an annotation of this Kubernetes object.
    fn set_annotation(&mut self, key: &str, value: &str) -> Result<(), WrongShape> {
        self.map_at(&["metadata", "annotations"])?.insert(key.to_owned(), value.into());
        Ok(())
    }

    /// Puts `item` in the place of the item that has its name in the list at `path`, or else last.
    fn upsert(&mut self, path: &[&str], item: Value) -> Result<(), WrongShape> {
        let list = self.list_at(path)?;
        match list.iter_mut().find(|other| other["name"] == item["name"]) {
            Some(existing) => *existing = item,
            None => list.push(item),
        }
        Ok(())
    }

    /// Puts a copy of `item` at the end of the list at `path`, unless its name is in that list.
    fn add_if_absent(&mut self, path: &[&str], item: &Value) -> Result<(), WrongShape> {
        let list = self.list_at(path)?;
        if !list.iter().any(|other| other["name"] == item["name"]) {
            list.push(item.clone());
        }
        Ok(())
    }

    /// Gives this container exactly these `mounts` of `volume`: where its first one was, or else
    /// at the end.
    fn set_mounts(&mut self, volume: &str, mounts: Vec<Value>) -> Result<(), WrongShape> {
        if mounts.is_empty() && self.map_at(&[])?.get("volumeMounts").is_none_or(Value::is_null) {
            return Ok(());
        }
        let list = self.list_at(&["volumeMounts"])?;
        let place = list.iter().position(|mount| mount["name"] == volume).unwrap_or(list.len());
        list.retain(|mount| mount["name"] != volume);
        list.splice(place..place, mounts);
        Ok(())
    }

    /// Gives a variable of this container a literal value. A name may be repeated, and the last
    /// entry counts, so all of them are set.
    fn set_env(&mut self, name: &str, value: &str) -> Result<(), WrongShape> {
        set_variables(self.list_at(&["env"])?, &[(name, value)])
    }
}

/// [`Edit::set_env`] for any number of names and values, in one pass over a container's `env`.
pub fn set_variables(env: &mut Vec<Value>, variables: &[(&str, &str)]) -> Result<(), WrongShape> {
    let (mut values, mut missing) = (BTreeMap::new(), BTreeSet::new());
    for &(name, value) in variables {
        values.insert(name, value);
        missing.insert(name);
    }
    let set = |entry: &mut Value, value: &str| {
        let entry = entry.map_at(&[])?;
        entry.remove("valueFrom");
        // An apiserver stores no empty value, so writing one would never settle.
        match value {
            "" => entry.remove("value"),
            _ => entry.insert("value".to_owned(), value.into()),
        };
        Ok::<_, WrongShape>(())
    };
    for entry in env.iter_mut() {
        if let Some((name, value)) = entry["name"].as_str().and_then(|it| values.get_key_value(it))
        {
            missing.remove(name);
            set(entry, value)?;
        }
    }
    for (name, _) in variables.iter().filter(|(name, _)| missing.remove(name)) {
        set(env.push_mut(json!({"name": name})), values[name])?;
    }
    Ok(())
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for serde_json::Value {}
}

impl Edit for Value {
    fn map_at(&mut self, path: &[&str]) -> Result<&mut Map<String, Value>, WrongShape> {
        descend(self, path, Map::new().into())
            .and_then(Value::as_object_mut)
            .ok_or_else(|| wrong(path))
    }

    fn list_at(&mut self, path: &[&str]) -> Result<&mut Vec<Value>, WrongShape> {
        descend(self, path, Value::Array(Vec::new()))
            .and_then(Value::as_array_mut)
            .inspect(|list| work::count(list.len()))
            .ok_or_else(|| wrong(path))
    }
}

fn descend<'a>(value: &'a mut Value, path: &[&str], empty: Value) -> Option<&'a mut Value> {
    let Some((key, rest)) = path.split_first() else {
        if value.is_null() {
            *value = empty;
        }
        return Some(value);
    };
    if value.is_null() {
        *value = Map::new().into();
    }
    descend(value.as_object_mut()?.entry(*key).or_insert(Value::Null), rest, empty)
}

fn wrong(path: &[&str]) -> WrongShape {
    WrongShape(if path.is_empty() { "an item of a list".to_owned() } else { path.join(".") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn makes_what_is_absent_or_null() {
        for mut pod in [json!({}), json!({"metadata": null}), json!({"metadata": {"labels": null}})]
        {
            pod.set_label("a/b", "c").unwrap();
            pod.set_annotation("d", "e").unwrap();
            let metadata = json!({"labels": {"a/b": "c"}, "annotations": {"d": "e"}});
            assert_eq!(pod, json!({"metadata": metadata}));
        }
    }

    #[test]
    fn names_a_field_of_the_wrong_type() {
        let error = json!({"metadata": {"labels": []}}).set_label("a", "b").unwrap_err();
        assert_eq!(error.to_string(), "metadata.labels has the wrong type");
        let error = json!({"spec": 1}).upsert(&["spec", "volumes"], json!({})).unwrap_err();
        assert_eq!(error.to_string(), "spec.volumes has the wrong type");
    }

    #[test]
    fn upsert_replaces_an_item_of_that_name_and_add_if_absent_keeps_it() {
        let mut spec = json!({"volumes": [{"name": "a", "old": 1}, {"name": "b", "old": 1}]});
        for name in ["a", "c"] {
            spec.upsert(&["volumes"], json!({"name": name})).unwrap();
        }
        for name in ["b", "d"] {
            spec.add_if_absent(&["volumes"], &json!({"name": name})).unwrap();
        }
        let volumes = json!([{"name": "a"}, {"name": "b", "old": 1}, {"name": "c"}, {"name": "d"}]);
        assert_eq!(spec["volumes"], volumes);
    }

    #[test]
    fn set_mounts_replaces_every_mount_of_the_volume() {
        let mount = |name, path| json!({"name": name, "mountPath": path});
        let mut container =
            json!({"volumeMounts": [mount("a", "/1"), mount("b", "/2"), mount("a", "/3")]});
        container.set_mounts("a", vec![mount("a", "/4"), mount("a", "/5")]).unwrap();
        container.set_mounts("c", vec![mount("c", "/6")]).unwrap();
        container.set_mounts("b", Vec::new()).unwrap();
        let mounts = json!([mount("a", "/4"), mount("a", "/5"), mount("c", "/6")]);
        assert_eq!(container["volumeMounts"], mounts);

        let mut bare = json!({"name": "app"});
        bare.set_mounts("a", Vec::new()).unwrap();
        assert_eq!(bare, json!({"name": "app"}));
    }

    #[test]
    fn set_env_sets_every_entry_of_that_name_and_drops_its_source() {
        let mut container = json!({"env": [
            {"name": "A", "valueFrom": {}},
            {"name": "B", "value": "1"},
            {"name": "A", "value": "1", "future": true},
        ]});
        for (name, value) in [("A", "2"), ("B", ""), ("C", "3")] {
            container.set_env(name, value).unwrap();
        }
        let env = json!([
            {"name": "A", "value": "2"},
            {"name": "B"},
            {"name": "A", "value": "2", "future": true},
            {"name": "C", "value": "3"},
        ]);
        assert_eq!(container["env"], env);
    }
}
