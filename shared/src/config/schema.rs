//! The JSON Schema of a whole configuration: the common keys, and what each section declares.

use serde_json::{Map, Value, json};

use super::format::SectionFormat;

const CLUSTER: &str = "/properties/clusters/additionalProperties/properties";

/// The schema of a file that may hold `sections`. Fails if one of theirs is not JSON.
pub fn schema(sections: &[SectionFormat]) -> serde_json::Result<Value> {
    let mut root: Value = include_str!("schema.json").parse()?;
    for section in sections {
        let mut own = with_free_names(section, &root["definitions"])?;
        let definitions = own.remove("definitions").unwrap_or_default();
        for (name, definition) in definitions.as_object().into_iter().flatten() {
            root["definitions"][name] = definition.clone();
        }
        let name = free_name(section, section.name, &root["definitions"]);
        root["definitions"][&name] = own.into();
        for place in ["/properties", CLUSTER] {
            let properties = root.pointer_mut(place).expect("schema.json has it");
            properties[section.name] = json!({"$ref": reference(&name)});
        }
    }
    Ok(root)
}

/// A section's schema, in which no definition has a name that is `taken`.
fn with_free_names(
    section: &SectionFormat,
    taken: &Value,
) -> serde_json::Result<Map<String, Value>> {
    let mut schema: Value = section.schema.parse()?;
    let Some(Value::Object(definitions)) = schema.get_mut("definitions") else {
        return serde_json::from_value(schema);
    };
    let names: Vec<_> = definitions.keys().cloned().collect();
    let renamed = std::mem::take(definitions).into_iter();
    definitions.extend(renamed.map(|(name, it)| (free_name(section, &name, taken), it)));
    let text = names.iter().fold(schema.to_string(), |text, name| {
        let [old, new] = [name, &free_name(section, name, taken)].map(|it| json!(reference(it)));
        text.replace(&old.to_string(), &new.to_string())
    });
    serde_json::from_str(&text)
}

fn free_name(section: &SectionFormat, name: &str, taken: &Value) -> String {
    if taken.get(name).is_some() { format!("{}.{name}", section.name) } else { name.to_owned() }
}

fn reference(name: &str) -> String {
    format!("#/definitions/{name}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_sections_may_give_a_definition_the_same_name() {
        let sections = [
            (
                "a",
                r##"{"items": {"$ref": "#/definitions/x"}, "definitions": {"x": {"const": 1}}}"##,
            ),
            (
                "b",
                r##"{"items": {"$ref": "#/definitions/x"}, "definitions": {"x": {"const": 2}}}"##,
            ),
            ("x", r#"{"items": {"const": 3}}"#),
        ];
        let sections =
            sections.map(|(name, schema)| SectionFormat { name, schema, upstream: None });
        let root = schema(&sections).unwrap();
        let follow = |node: &Value| match node["$ref"].as_str() {
            Some(to) => root.pointer(&to[1..]).unwrap().clone(),
            None => node.clone(),
        };
        for place in ["/properties", CLUSTER] {
            let properties = root.pointer(place).unwrap();
            let items = ["a", "b", "x"].map(|name| follow(&follow(&properties[name])["items"]));
            assert_eq!(items, [1, 2, 3].map(|number| json!({"const": number})));
        }
    }
}
