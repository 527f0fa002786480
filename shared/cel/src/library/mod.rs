//! The one table of operators, functions and methods. The check of names at load reads it too.

mod addresses;
mod conversions;
mod format;
mod function;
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

pub(crate) use function::{Function, MAX_ARGUMENTS, call, no_overload};
pub(crate) use lists::sorted_by_keys;
pub(crate) use text::plain_text;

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

pub(crate) fn named(name: &str) -> impl Iterator<Item = &'static Function> {
    LIBRARIES.into_iter().flatten().filter(move |function| function.name == name)
}
