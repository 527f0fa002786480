//! The forms of `parameter_overrides`: a string of pairs, `file://PATH`, a table, or a list of these.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{anyhow, bail, ensure};
use regex::{Captures, Regex};
use serde_json::Value;
use toml_edit::{Item, TableLike};

use super::toml_value::parse_toml;
use crate::file::read_text;

pub type Parameters = BTreeMap<String, String>;

const INCLUDE: &str = "file://";
const MAX_INCLUDE_DEPTH: usize = 16;

/// `ParameterKey=A,ParameterValue=1`, and `A=1`. A string with the first is not searched for the second.
static PAIRS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let key = r#"(?<key>[A-Za-z0-9"']+)"#;
    let value = r#"(?<value>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?:\\.|[^ "\\])+)"#;
    [format!("ParameterKey={key},ParameterValue={value}"), format!(r"(?:^\s*| ){key}={value}")]
        .map(|pattern| Regex::new(&pattern).expect("the pattern is valid"))
});

/// The parameters as the SAM CLI reads them. Included files are looked for from `folder`.
pub fn read(overrides: &Value, folder: &Path) -> anyhow::Result<Parameters> {
    let mut parameters = Parameters::new();
    if overrides != "" {
        collect(overrides, folder, 0, &mut parameters)?;
    }
    Ok(parameters)
}

fn collect(value: &Value, folder: &Path, depth: usize, all: &mut Parameters) -> anyhow::Result<()> {
    match value {
        Value::Null => {}
        Value::Array(items) => {
            items.iter().try_for_each(|item| collect(item, folder, depth, all))?;
        }
        Value::Object(table) => {
            for (key, value) in table {
                match key.as_str() {
                    "$include" => collect(value, folder, depth, all)?,
                    _ => drop(all.insert(key.clone(), as_parameter(value))),
                }
            }
        }
        Value::String(text) => match text.strip_prefix(INCLUDE) {
            Some(file) => {
                ensure!(depth < MAX_INCLUDE_DEPTH, "{text} includes itself");
                let file = folder.join(file);
                collect(&read_included(&file)?, file.parent().unwrap_or(folder), depth + 1, all)?;
            }
            None => {
                let pairs = pairs(text);
                ensure!(!pairs.is_empty(), "each string must hold pairs such as MemorySize=512");
                all.extend(pairs.iter().map(|it| (unquote(&it["key"]), unquote(&it["value"]))));
            }
        },
        _ => bail!("must be a string, a list or a table"),
    }
    Ok(())
}

fn read_included(file: &Path) -> anyhow::Result<Value> {
    let text = read_text(file)?;
    if file.extension().is_some_and(|extension| extension == "toml") {
        return parse_toml(file, &text);
    }
    let document = shared::yaml::documents(&text).next().transpose();
    let document = document.map_err(|error| anyhow!("{}:{error}", file.display()))?;
    Ok(document.map(|document| document.root.to_value()).unwrap_or_default())
}

/// A table's value as Python writes it, which is why an unquoted `true` is no value for a switch.
fn as_parameter(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        Value::String(text) => unquote(text),
        Value::Array(items) => {
            let items = items.iter().map(as_parameter).filter(|item| !item.is_empty());
            items.collect::<Vec<_>>().join(",")
        }
        other => other.to_string(),
    }
}

fn pairs(text: &str) -> Vec<Captures<'_>> {
    let mut found = PAIRS.iter().map(|form| form.captures_iter(text.trim_end()).collect());
    found.find(|pairs: &Vec<_>| !pairs.is_empty()).unwrap_or_default()
}

fn unquote(text: &str) -> String {
    let bare = ['"', '\''].iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote));
    bare.unwrap_or(text).replace(r"\ ", " ").replace(r#"\""#, "\"").replace(r"\'", "'")
}

/// Changes the value of `name` wherever it is written.
pub fn replace(item: &mut Item, name: &str, new: &str) {
    match item {
        Item::Value(value) => replace_in_value(value, name, new),
        Item::Table(table) => replace_in_table(table, name, new),
        Item::ArrayOfTables(tables) => {
            tables.iter_mut().for_each(|table| replace_in_table(table, name, new));
        }
        Item::None => {}
    }
}

fn replace_in_value(value: &mut toml_edit::Value, name: &str, new: &str) {
    match value {
        toml_edit::Value::Array(items) => {
            items.iter_mut().for_each(|item| replace_in_value(item, name, new));
        }
        toml_edit::Value::InlineTable(table) => replace_in_table(table, name, new),
        toml_edit::Value::String(text) => {
            let (old, mut edited) = (text.value(), text.value().clone());
            let named = pairs(old).into_iter().filter(|pair| unquote(&pair["key"]) == name);
            for written in named.rev().filter_map(|pair| pair.name("value")) {
                edited.replace_range(written.range(), &format!("\"{new}\""));
            }
            if edited != *old {
                overwrite(value, edited.into());
            }
        }
        _ => {}
    }
}

fn replace_in_table(table: &mut dyn TableLike, name: &str, new: &str) {
    if let Some(value) = table.get_mut(name).and_then(Item::as_value_mut) {
        overwrite(value, new.into());
    }
}

/// Sets `name` after everything else, in the form that is in use.
pub fn append(item: &mut Item, name: &str, new: &str) {
    let pair = format!("{name}=\"{new}\"");
    if let Some(table) = item.as_table_like_mut() {
        table.insert(name, toml_edit::value(new));
    } else if let Some(last) = item.as_array_of_tables_mut().and_then(|it| it.iter_mut().last()) {
        last.insert(name, toml_edit::value(new));
    } else if let Some(items) = item.as_array_mut() {
        push(items, pair);
    } else if let Some(value) = item.as_value_mut()
        && let Some(text) = value.as_str()
    {
        let longer = if text.starts_with(INCLUDE) {
            toml_edit::Value::from_iter([text, &pair])
        } else if PAIRS[0].is_match(text) {
            format!("{} ParameterKey={name},ParameterValue=\"{new}\"", text.trim_end()).into()
        } else {
            format!("{} {pair}", text.trim_end()).trim_start().into()
        };
        overwrite(value, longer);
    }
}

/// In a list with an item on each line, it gets a line too, after the last one's comment.
fn push(items: &mut toml_edit::Array, pair: String) {
    let raw = |text: Option<&toml_edit::RawString>| Some(text?.as_str()?.to_owned());
    let prefix = items.iter().last().and_then(|last| raw(last.decor().prefix()));
    let Some((_, indent)) = prefix.as_deref().and_then(|prefix| prefix.rsplit_once('\n')) else {
        return items.push(pair);
    };
    let mut rest = raw(Some(items.trailing())).unwrap_or_default();
    if let Some(last) = items.iter_mut().last() {
        rest.insert_str(0, &raw(last.decor().suffix()).unwrap_or_default());
        last.decor_mut().set_suffix("");
    }
    let prefix = format!("{}\n{indent}", rest.trim_end());
    items.push_formatted(toml_edit::Value::from(pair).decorated(prefix, ""));
    items.set_trailing_comma(true);
    items.set_trailing("\n");
}

/// Keeps the comments around the value.
fn overwrite(value: &mut toml_edit::Value, mut new: toml_edit::Value) {
    *new.decor_mut() = value.decor().clone();
    *value = new;
}
