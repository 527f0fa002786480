//! The one table of operators, functions and methods. The check of names at load reads it too.

mod addresses;
mod conversions;
mod format;
mod lists;
mod named_formats;
mod operators;
mod optionals;
mod quantities;
mod regexes;
mod semvers;
mod strings;
mod text;
mod times;
mod urls;

pub(crate) use lists::sorted_by_keys;
pub(crate) use text::plain_text;

use crate::cost::Meter;
use crate::error::{Error, Result};
use crate::value::Value;

/// The most that a function takes, a method's receiver included.
pub(crate) const MAX_ARGUMENTS: usize = 4;

/// The most used come first, since a name is sought in this order.
const LIBRARIES: [&[Function]; 13] = [
    operators::FUNCTIONS,
    conversions::FUNCTIONS,
    strings::FUNCTIONS,
    optionals::FUNCTIONS,
    regexes::FUNCTIONS,
    quantities::FUNCTIONS,
    lists::FUNCTIONS,
    times::FUNCTIONS,
    format::FUNCTIONS,
    addresses::FUNCTIONS,
    urls::FUNCTIONS,
    semvers::FUNCTIONS,
    named_formats::FUNCTIONS,
];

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

const fn function(name: &'static str, counts: &'static [usize], run: Run) -> Function {
    Function { name, is_method: false, counts, reads_text: true, run }
}

const fn method(name: &'static str, counts: &'static [usize], run: Run) -> Function {
    Function { is_method: true, ..function(name, counts, run) }
}

/// A function that charges for what it reads itself.
const fn operator(name: &'static str, counts: &'static [usize], run: Run) -> Function {
    Function { reads_text: false, ..function(name, counts, run) }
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
use taking;

impl Function {
    pub(crate) fn takes(&self, is_method: bool, count: usize) -> bool {
        self.is_method == is_method && self.counts.contains(&count)
    }
}

pub(crate) fn named(name: &str) -> impl Iterator<Item = &'static Function> {
    LIBRARIES.into_iter().flatten().filter(move |function| function.name == name)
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
    result.unwrap_or_else(|| Err(no_overload(overloads[0].name, arguments)))
}

pub(crate) fn no_overload(name: &str, arguments: &[Value]) -> Error {
    let types: Vec<_> = arguments.iter().map(Value::type_name).collect();
    format!("no such overload: {name}({})", types.join(", ")).into()
}

/// The error of a built-in `name` whose first operand is of a type that never takes it. An apiserver
/// names the function, unless that type has methods of its own.
fn not_for_operand(name: &str, operand: &Value) -> Error {
    match operand {
        Value::String(_) | Value::Duration(_) | Value::Timestamp(_) => crate::error::NO_OVERLOAD,
        _ => format!("no such overload: {name}").into(),
    }
}
