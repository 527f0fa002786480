//! `matches`, `find` and `findAll`. The compiler has made a pattern of their second argument.

use regex_automata::meta::Regex;

use super::function::{Function, function, method, not_for_operand};
use super::strings::{limit, list_of};
use crate::cost::Meter;
use crate::error::{Error, NO_OVERLOAD, Result};
use crate::value::Value::{self, Pattern, String as Text};

pub(super) const FUNCTIONS: &[Function] = &[
    method("matches", &[2], matches),
    function("matches", &[2], matches),
    method("find", &[2], |arguments, meter| {
        let (text, regex) = search(arguments, meter)?;
        Ok(regex.find(text).map_or("", |found| &text[found.range()]).into())
    }),
    method("findAll", &[2, 3], find_all),
];

/// An apiserver names no function in the error of a call whose pattern is a literal.
fn mismatch(arguments: &[Value], otherwise: Error) -> Error {
    if matches!(&arguments[1], Pattern(it) if it.is_literal) { NO_OVERLOAD } else { otherwise }
}

fn matches(arguments: &[Value], meter: &mut Meter) -> Result<Value> {
    match arguments {
        [Text(text), Pattern(pattern)] => {
            pattern.charge_search(text, meter)?;
            Ok(pattern.regex()?.is_match(&**text).into())
        }
        _ => Err(mismatch(arguments, not_for_operand("matches", &arguments[0]))),
    }
}

fn search<'a>(arguments: &'a [Value], meter: &mut Meter) -> Result<(&'a str, &'a Regex)> {
    match arguments {
        [Text(text), Pattern(pattern), ..] => {
            pattern.charge_search(text, meter)?;
            Ok((text, pattern.regex().map_err(|error| format!("Illegal regex: {error}"))?))
        }
        _ => Err(mismatch(arguments, Error::Mismatch)),
    }
}

fn find_all(arguments: &[Value], meter: &mut Meter) -> Result<Value> {
    let most = limit(&arguments[2..]).map_err(|error| mismatch(arguments, error))?;
    let (text, regex) = search(arguments, meter)?;
    // Each search may read on to the end, as `a*b|a` does, so the deadline is told of that.
    let found =
        regex.find_iter(text).inspect(|it| shared::work::count((text.len() - it.end()) / 64));
    list_of(found.take(most).map(|it| &text[it.range()]), meter)
}
