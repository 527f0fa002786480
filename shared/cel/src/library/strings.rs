//! Strings. Sizes and offsets count code points.

use super::function::{Function, function, method, taking};
use super::text::plain_text;
use crate::cost::Meter;
use crate::error::{Error, NO_OVERLOAD, Result};
use crate::value::Value::{self, Int, List, String as Text};

pub(super) const FUNCTIONS: &[Function] = &[
    method("startsWith", &[2], |it, meter| has_end(it, meter, |a, b| a.starts_with(b)))
        .charging_itself(),
    method("endsWith", &[2], |it, meter| has_end(it, meter, |a, b| a.ends_with(b)))
        .charging_itself(),
    method("contains", &[2], |it, _| {
        two_strings(it).map(|(text, part)| text.contains(part).into())
    }),
    method("split", &[2, 3], split),
    method("join", &[1, 2], join),
    method("lowerAscii", &[1], taking!([Text(text)] => text.to_ascii_lowercase())),
    method("upperAscii", &[1], taking!([Text(text)] => text.to_ascii_uppercase())),
    method("trim", &[1], taking!([Text(text)] => text.trim())),
    method("replace", &[3, 4], replace),
    method("substring", &[2, 3], substring),
    method(
        "charAt",
        &[2],
        taking!([Text(text), Int(index)] => {
            text[offset(text, *index)?..].chars().take(1).collect::<String>()
        }),
    ),
    method("indexOf", &[2, 3], |it, _| index_of(it, false)),
    method("lastIndexOf", &[2, 3], |it, _| index_of(it, true)),
    method("reverse", &[1], taking!([Text(text)] => text.chars().rev().collect::<String>())),
    function("strings.quote", &[1], taking!([Text(text)] => quote(text))),
];

fn two_strings(arguments: &[Value]) -> Result<(&str, &str)> {
    arguments[0].as_str().zip(arguments[1].as_str()).ok_or(NO_OVERLOAD)
}

fn has_end(arguments: &[Value], meter: &mut Meter, has: fn(&str, &str) -> bool) -> Result<Value> {
    let (text, end) = two_strings(arguments)?;
    meter.read(text.len().min(end.len()))?;
    Ok(has(text, end).into())
}

/// An optional last argument that limits a count. A negative one sets no limit.
pub(super) fn limit(rest: &[Value]) -> Result<usize> {
    match rest {
        [] => Ok(usize::MAX),
        [Int(count)] => Ok(usize::try_from(*count).unwrap_or(usize::MAX)),
        _ => Err(Error::Mismatch),
    }
}

/// A list of parts of a string, each of which is charged for as it is made.
pub(super) fn list_of<'a>(
    parts: impl Iterator<Item = &'a str>,
    meter: &mut Meter,
) -> Result<Value> {
    parts.map(|part| meter.built(part.len() + size_of::<Value>()).map(|()| part)).collect()
}

fn split(arguments: &[Value], meter: &mut Meter) -> Result<Value> {
    let [Text(text), Text(separator), rest @ ..] = arguments else { return Err(Error::Mismatch) };
    let most = limit(rest)?;
    if !separator.is_empty() {
        return list_of(text.splitn(most, &**separator), meter);
    }
    let parts = text.char_indices().enumerate().take(most).map(|(index, (start, character))| {
        if index + 1 == most { &text[start..] } else { &text[start..start + character.len_utf8()] }
    });
    list_of(parts, meter)
}

fn join(arguments: &[Value], meter: &mut Meter) -> Result<Value> {
    let (items, separator) = match arguments {
        [List(items)] => (items, ""),
        [List(items), Text(separator)] => (items, &**separator),
        _ => return Err(Error::Mismatch),
    };
    let parts = items.iter().enumerate().map(|(index, item)| match item.as_str() {
        Some(part) => Ok(part),
        // An apiserver takes the first item's type for the list's.
        None if index == 0 => Err(Error::Mismatch),
        None => Err(format!("join: invalid input: {}", plain_text(item)).into()),
    });
    meter.items(items.len())?;
    let parts = parts.collect::<Result<Vec<_>>>()?;
    meter.may_build(parts.iter().map(|part| part.len() + separator.len()).sum())?;
    Ok(parts.join(separator).into())
}

fn replace(arguments: &[Value], meter: &mut Meter) -> Result<Value> {
    let [Text(text), Text(old), Text(new), rest @ ..] = arguments else {
        return Err(Error::Mismatch);
    };
    let count = text.matches(&**old).take(limit(rest)?).count();
    meter.items(count)?;
    meter.may_build(count.saturating_mul(new.len()))?;
    Ok(text.replacen(&**old, new, count).into())
}

fn out_of_range(index: i64) -> Error {
    format!("index out of range: {index}").into()
}

/// The byte at which code point `index` starts. The end counts too.
fn offset(text: &str, index: i64) -> Result<usize> {
    let mut offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
    usize::try_from(index)
        .ok()
        .and_then(|index| offsets.nth(index))
        .ok_or_else(|| out_of_range(index))
}

fn substring(arguments: &[Value], _: &mut Meter) -> Result<Value> {
    match arguments {
        [Text(text), Int(start)] => Ok(text[offset(text, *start)?..].into()),
        [Text(_), Int(start), Int(end)] if start > end => {
            Err(format!("invalid substring range. start: {start}, end: {end}").into())
        }
        [Text(text), Int(start), Int(end)] => {
            Ok(text[offset(text, *start)?..offset(text, *end)?].into())
        }
        _ => Err(Error::Mismatch),
    }
}

fn index_of(arguments: &[Value], is_last: bool) -> Result<Value> {
    let (text, part, from) = match arguments {
        [Text(text), Text(part)] => (&**text, &**part, None),
        [Text(text), Text(part), Int(from)] => (&**text, &**part, Some(*from)),
        _ => return Err(Error::Mismatch),
    };
    let found = match from {
        Some(from) if part.is_empty() => return Ok(Int(from)),
        Some(from @ ..0) => return Err(out_of_range(from)),
        Some(from) => {
            offset(text, from).ok().filter(|start| *start < text.len()).and_then(|start| {
                match is_last {
                    true => text[..text.floor_char_boundary(start + part.len())].rfind(part),
                    false => text[start..].find(part).map(|found| start + found),
                }
            })
        }
        None if is_last => text.rfind(part),
        None => text.find(part),
    };
    Ok(found.map_or(Int(-1), |offset| text[..offset].chars().count().into()))
}

/// Unlike Go's `%q`, this escapes only what has a letter.
fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match "\x07\x08\x0c\n\r\t\x0b\\\"".find(character) {
            Some(index) => quoted.extend(['\\', char::from(b"abfnrtv\\\""[index])]),
            None => quoted.push(character),
        }
    }
    quoted + "\""
}
