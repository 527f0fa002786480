//! `quantity()` and its methods.

use std::sync::Arc;

use super::function::{Function, function, method, taking};
use crate::error::{Error, Result};
use crate::types;
use crate::value::Value::{self, Double, Int, Quantity, String as Text};

pub(super) const FUNCTIONS: &[Function] = &[
    function(
        "quantity",
        &[1],
        taking!([Text(text)] => Quantity(Arc::new(types::Quantity::parse(text)?))),
    ),
    function("isQuantity", &[1], taking!([Text(text)] => types::Quantity::parse(text).is_ok())),
    function("sign", &[1], taking!([Quantity(it)] => it.sign())),
    method("compareTo", &[2], taking!([Quantity(a), Quantity(b)] => a.compare(b))),
    method("isGreaterThan", &[2], taking!([Quantity(a), Quantity(b)] => a.compare(b).is_gt())),
    method("isLessThan", &[2], taking!([Quantity(a), Quantity(b)] => a.compare(b).is_lt())),
    method("isInteger", &[1], taking!([Quantity(it)] => it.as_integer().is_some())),
    method(
        "asInteger",
        &[1],
        taking!([Quantity(it)] => {
            it.as_integer().ok_or("cannot convert value to integer")?
        }),
    ),
    method(
        "asApproximateFloat",
        &[1],
        taking!([Quantity(it)] => Double(it.as_approximate_float())),
    ),
    method("add", &[2], |it, _| operands(it).map(|(a, b)| Quantity(Arc::new(a.plus(b))))),
    method("sub", &[2], |it, _| operands(it).map(|(a, b)| Quantity(Arc::new(a.plus(b.negated()))))),
];

fn operands(arguments: &[Value]) -> Result<(types::Quantity, types::Quantity)> {
    match arguments {
        [Quantity(a), Quantity(b)] => Ok((**a, **b)),
        [Quantity(a), Int(b)] => Ok((**a, (*b).into())),
        _ => Err(Error::Mismatch),
    }
}
