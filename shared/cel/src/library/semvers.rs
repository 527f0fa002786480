//! `semver()` and its methods.

use std::sync::Arc;

use super::function::{Function, function, method, taking};
use crate::cost::Meter;
use crate::error::{Error, Result};
use crate::types;
use crate::value::Value::{self, Bool, Semver, String as Text};

pub(super) const FUNCTIONS: &[Function] = &[
    function("semver", &[1, 2], |it, meter| Ok(Semver(Arc::new(parse(it, meter)??)))),
    function("isSemver", &[1, 2], |it, meter| Ok(parse(it, meter)?.is_ok().into())),
    method("compareTo", &[2], taking!([Semver(a), Semver(b)] => a.compare(b))),
    method("isGreaterThan", &[2], taking!([Semver(a), Semver(b)] => a.compare(b).is_gt())),
    method("isLessThan", &[2], taking!([Semver(a), Semver(b)] => a.compare(b).is_lt())),
    method("major", &[1], taking!([Semver(it)] => it.numbers[0] as i64)),
    method("minor", &[1], taking!([Semver(it)] => it.numbers[1] as i64)),
    method("patch", &[1], taking!([Semver(it)] => it.numbers[2] as i64)),
];

/// The inner error is for a text that is no version.
fn parse(arguments: &[Value], meter: &mut Meter) -> Result<Result<types::Semver>> {
    // An identifier of one letter takes some 16 times its two bytes.
    meter.built(arguments[0].text_length() * 16)?;
    match arguments {
        [Text(text)] | [Text(text), Bool(false)] => Ok(types::Semver::parse(text)),
        [Text(text), Bool(true)] => Ok(types::Semver::parse_leniently(text)),
        _ => Err(Error::Mismatch),
    }
}
