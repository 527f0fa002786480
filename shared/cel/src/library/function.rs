//! How a function is declared, and called.

use crate::cost::Meter;
use crate::error::{Error, Result};
use crate::value::Value;

/// The most that a function takes, a method's receiver included.
pub(crate) const MAX_ARGUMENTS: usize = 4;

/// Gives [`Error::Mismatch`] for arguments of types that it does not take.
type Run = fn(&[Value], &mut Meter) -> Result<Value>;

/// One overload of a name.
#[derive(Debug)]
pub(crate) struct Function {
    pub(crate) name: &'static str,
    is_method: bool,
    /// The numbers of arguments that it takes, a method's receiver included.
    counts: &'static [usize],
    /// Whether it may read the whole of the strings that it is given, and is charged for that.
    reads_text: bool,
    run: Run,
}

pub(super) const fn function(name: &'static str, counts: &'static [usize], run: Run) -> Function {
    Function { name, is_method: false, counts, reads_text: true, run }
}

pub(super) const fn method(name: &'static str, counts: &'static [usize], run: Run) -> Function {
    Function { is_method: true, ..function(name, counts, run) }
}

/// An operator, or a function that reads no text.
pub(super) const fn operator(name: &'static str, counts: &'static [usize], run: Run) -> Function {
    function(name, counts, run).charging_itself()
}

/// The body of a function that takes one pattern of arguments. `$meter` names its [`Meter`].
macro_rules! taking {
    ($arguments:pat => $result:expr) => {
        taking!($arguments, _meter => $result)
    };
    ($arguments:pat, $meter:ident => $result:expr) => {
        |arguments, $meter| match arguments {
            $arguments => Ok($result.into()),
            _ => Err(crate::error::Error::Mismatch),
        }
    };
}
pub(super) use taking;

impl Function {
    /// Marks a function that charges for what it reads itself.
    pub(super) const fn charging_itself(self) -> Self {
        Self { reads_text: false, ..self }
    }

    pub(crate) fn takes(&self, is_method: bool, count: usize) -> bool {
        self.is_method == is_method && self.counts.contains(&count)
    }
}

/// Calls the first of `overloads` that takes `arguments`. There is at least one.
pub(crate) fn call(
    overloads: &[&Function],
    arguments: &[Value],
    meter: &mut Meter,
) -> Result<Value> {
    meter.steps(1)?;
    if overloads[0].reads_text {
        meter.read(arguments.iter().map(Value::text_length).sum())?;
    }
    let mut results = overloads.iter().map(|function| (function.run)(arguments, meter));
    let result = results.find(|result| !matches!(result, Err(Error::Mismatch)));
    let result = result.unwrap_or_else(|| Err(no_overload(overloads[0].name, arguments)));
    result.and_then(Value::known)
}

pub(crate) fn no_overload(name: &str, arguments: &[Value]) -> Error {
    let types: Vec<_> = arguments.iter().map(Value::type_name).collect();
    format!("no such overload: {name}({})", types.join(", ")).into()
}

/// The error of a built-in `name` whose first operand is of a type that never takes it. An apiserver
/// names the function, unless that type has methods of its own.
pub(super) fn not_for_operand(name: &str, operand: &Value) -> Error {
    match operand {
        Value::String(_) | Value::Duration(_) | Value::Timestamp(_) => crate::error::NO_OVERLOAD,
        _ => format!("no such overload: {name}").into(),
    }
}
