//! The parts of timestamps and durations.

use jiff::civil::DateTime;

use super::function::{Function, method, taking};
use crate::error::{Error, Result};
use crate::types::duration::{HOUR, MILLISECOND, MINUTE, SECOND};
use crate::value::Value::{self, Duration, Int, String as Text, Timestamp};

pub(super) const FUNCTIONS: &[Function] = &[
    method("getFullYear", &[1, 2], |it, _| part(it, DateTime::year)),
    method("getMonth", &[1, 2], |it, _| part(it, |time| time.month() - 1)),
    method("getDate", &[1, 2], |it, _| part(it, DateTime::day)),
    method("getDayOfMonth", &[1, 2], |it, _| part(it, |time| time.day() - 1)),
    method("getDayOfYear", &[1, 2], |it, _| part(it, |time| time.day_of_year() - 1)),
    method("getDayOfWeek", &[1, 2], |it, _| {
        part(it, |time| time.weekday().to_sunday_zero_offset())
    }),
    method("getHours", &[1, 2], |it, _| part(it, DateTime::hour)),
    method("getMinutes", &[1, 2], |it, _| part(it, DateTime::minute)),
    method("getSeconds", &[1, 2], |it, _| part(it, DateTime::second)),
    method("getMilliseconds", &[1, 2], |it, _| part(it, DateTime::millisecond)),
    method("getHours", &[1], taking!([Duration(span)] => span / HOUR)),
    method("getMinutes", &[1], taking!([Duration(span)] => span / MINUTE)),
    method("getSeconds", &[1], taking!([Duration(span)] => span / SECOND)),
    method("getMilliseconds", &[1], taking!([Duration(span)] => span / MILLISECOND)),
];

fn part<T: Into<i64>>(arguments: &[Value], read: fn(DateTime) -> T) -> Result<Value> {
    let local = match arguments {
        [Timestamp(time)] => time.in_zone("UTC"),
        [Timestamp(time), Text(zone)] => time.in_zone(zone),
        _ => Err(Error::Mismatch),
    };
    Ok(Int(read(local?).into()))
}
