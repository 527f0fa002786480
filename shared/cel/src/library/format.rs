//! `'%s'.format([...])`, in the old form that Kubernetes keeps.

use shared::quote::Quoted;

use super::function::{Function, method, taking};
use super::text::{double_text, scalar_text, split_exponent};
use crate::cost::Meter;
use crate::error::{Error, Result};
use crate::value::Value::{self, Bool, Bytes, Double, Int, List, Map, String as Text, Uint};

pub(super) const FUNCTIONS: &[Function] = &[method(
    "format",
    &[2],
    taking!([Text(template), List(arguments)], meter => format(template, arguments, meter)?),
)];

const MAX_PRECISION: usize = 1000;

fn format(template: &str, arguments: &[Value], meter: &mut Meter) -> Result<String> {
    let (mut out, mut rest, mut index) = (String::new(), template, 0);
    while let Some((plain, after)) = rest.split_once('%') {
        out += plain;
        if let Some(after) = after.strip_prefix('%') {
            (rest, out) = (after, out + "%");
            continue;
        }
        let argument = arguments.get(index).ok_or_else(|| format!("index {index} out of range"))?;
        let (letter, precision);
        (letter, precision, rest) = clause(after)?;
        out += &apply(letter, precision, argument, meter).map_err(|error| match error {
            Error::Failed(text) => format!("error during formatting: {text}").into(),
            other => other,
        })?;
        meter.may_build(out.len())?;
        index += 1;
    }
    Ok(out + rest)
}

/// The letter and the precision that follow a `%`, and the text after them.
fn clause(text: &str) -> Result<(char, usize, &str)> {
    let invalid =
        |reason: &str| Error::from(format!("could not parse formatting clause: {reason}"));
    let (precision, rest) = match text.strip_prefix('.') {
        None => (6, text),
        Some(digits) => {
            let bad_precision =
                |reason| invalid(&format!("error while parsing precision: {reason}"));
            let end = digits.find(|it: char| !it.is_ascii_digit());
            let (digits, rest) = digits.split_at(
                end.ok_or_else(|| bad_precision("could not find end of precision specifier"))?,
            );
            if digits.is_empty() {
                return Err(bad_precision(
                    r#"error while converting precision to integer: strconv.Atoi: parsing "": invalid syntax"#,
                ));
            }
            (digits.parse().unwrap_or(usize::MAX).min(MAX_PRECISION), rest)
        }
    };
    match rest.chars().next().ok_or("unexpected end of string")? {
        letter if "sdfebxXo".contains(letter) => Ok((letter, precision, &rest[1..])),
        other => Err(invalid(&format!("unrecognized formatting clause \"{other}\""))),
    }
}

fn apply(letter: char, precision: usize, value: &Value, meter: &mut Meter) -> Result<String> {
    let special =
        |text: &str| ["NaN", "Infinity", "-Infinity"].contains(&text).then(|| text.parse().ok())?;
    let double =
        if let Double(number) = value { Some(*number) } else { value.as_str().and_then(special) };
    let text = match (letter, value) {
        ('s', List(_) | Map(_) | Value::Null | Value::Type(_)) => Some(member(value, meter)?),
        ('s', _) => match convert(value) {
            Err(Error::Mismatch) => None,
            text => Some(text?),
        },
        ('f', _) => double.map(|number| fixed_point(number, precision)),
        // An apiserver takes the precision for a width.
        ('e', _) => double.map(|number| format!("{:>precision$}", scientific(number))),
        (_, Int(number)) => Some(whole(letter, (*number).into())),
        (_, Uint(number)) => Some(whole(letter, (*number).into())),
        ('b', Bool(holds)) => Some(whole(letter, (*holds).into())),
        ('x' | 'X', Text(text)) => Some(hex::encode(&**text)),
        ('x' | 'X', Bytes(bytes)) => Some(hex::encode(bytes)),
        _ => None,
    };
    let rule = match (letter, text) {
        ('X', Some(text)) => return Ok(text.to_uppercase()),
        (_, Some(text)) => return Ok(text),
        ('s', _) => {
            "string clause can only be used on strings, bools, bytes, ints, doubles, maps, lists, \
             types, durations, and timestamps"
        }
        ('d', _) => "decimal clause can only be used on integers",
        ('f', _) => "fixed-point clause can only be used on doubles",
        ('e', _) => "scientific clause can only be used on doubles",
        ('b', _) => "only integers and bools can be formatted as binary",
        ('o', _) => "octal clause can only be used on integers",
        _ => "only integers, byte buffers, and strings can be formatted as hex",
    };
    Err(format!("{rule}, was given {}", value.type_name()).into())
}

fn convert(value: &Value) -> Result<String> {
    scalar_text(value).map_err(|error| match error {
        Error::Failed(text) => {
            format!("could not convert argument {} to string", Quoted(&text)).into()
        }
        other => other,
    })
}

/// A value as it is written within a list or a map.
fn member(value: &Value, meter: &mut Meter) -> Result<String> {
    let text = match value {
        Value::Null => "null".to_owned(),
        Value::Type(name) => (*name).to_owned(),
        Value::Unknown(what) => return Err(Error::Unknown(what)),
        Bool(_) | Int(_) | Uint(_) => convert(value)?,
        Text(text) => Quoted(text).to_string(),
        Bytes(_) => format!("b{}", Quoted(&convert(value)?)),
        Double(number) if number.is_finite() => format!("{number:.6}"),
        Double(number) => Quoted(&double_text(*number)).to_string(),
        Value::Duration(_) => format!("duration(\"{}\")", convert(value)?),
        Value::Timestamp(time) => format!("timestamp(\"{time}\")"),
        List(items) => {
            let items = items.iter().map(|item| member(item, meter));
            format!("[{}]", items.collect::<Result<Vec<_>>>()?.join(", "))
        }
        Map(entries) => {
            let entries = entries.iter().map(|(key, value)| match key {
                Double(_) => Err("no formatting function for map key of type double".into()),
                _ => Ok((member(key, meter)?, member(value, meter)?)),
            });
            let mut entries = entries.collect::<Result<Vec<_>>>()?;
            entries.sort();
            let entries: Vec<_> =
                entries.iter().map(|(key, value)| format!("{key}:{value}")).collect();
            format!("{{{}}}", entries.join(", "))
        }
        other => return Err(format!("no formatting function for {}", other.type_name()).into()),
    };
    meter.built(text.len() + size_of::<String>())?;
    Ok(text)
}

fn whole(letter: char, number: i128) -> String {
    let (sign, size) = (if number < 0 { "-" } else { "" }, number.unsigned_abs());
    match letter {
        'b' => format!("{sign}{size:b}"),
        'o' => format!("{sign}{size:o}"),
        'x' | 'X' => format!("{sign}{size:x}"),
        _ => number.to_string(),
    }
}

/// A number's sign, and `finite`'s text for its size.
fn with_sign(number: f64, finite: impl Fn(f64) -> String) -> String {
    let size = match number.abs() {
        size if size.is_nan() => "NaN".to_owned(),
        f64::INFINITY => "∞".to_owned(),
        size => finite(size),
    };
    format!("{}{size}", if number < 0.0 { "-" } else { "" })
}

/// With commas between the thousands, as in `1,234.50`.
fn fixed_point(number: f64, precision: usize) -> String {
    with_sign(number, |size| {
        let mut text = format!("{size:.precision$}");
        let whole_digits = text.find('.').unwrap_or(text.len());
        (3..whole_digits).step_by(3).for_each(|digits| text.insert(whole_digits - digits, ','));
        text
    })
}

/// As in `1.234500×10⁰³`.
fn scientific(number: f64) -> String {
    with_sign(number, |size| {
        let text = format!("{size:.6e}");
        let (digits, exponent) = split_exponent(&text);
        let raised = |digit: char| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit.to_digit(10)? as usize);
        let raised: String = format!("{:02}", exponent.abs()).chars().filter_map(raised).collect();
        format!("{digits}×10{}{raised}", if exponent < 0 { "⁻" } else { "" })
    })
}
