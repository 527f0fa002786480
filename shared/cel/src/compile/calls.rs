//! Compiles operators, functions and methods.

use std::sync::Arc;

use cel::common::ast::{CallExpr, Expr, LiteralValue, operators};

use super::compiler::{Compiled, Compiler};
use crate::cost::{Budget, Meter};
use crate::library::{self, Function};
use crate::regex::Pattern;
use crate::tree::Node;
use crate::value::Value;

/// An apiserver calls these while it compiles, and refuses a literal that they cannot convert.
const CONVERSIONS: [&str; 9] =
    ["bool", "bytes", "double", "duration", "dyn", "int", "string", "timestamp", "uint"];
/// The second argument of these, counting the receiver, is a regular expression.
const REGEX_FUNCTIONS: [&str; 3] = ["matches", "find", "findAll"];

impl<'a> Compiler<'a> {
    pub(super) fn call(&mut self, call: &'a CallExpr) -> Compiled {
        let name = call.func_name.as_str();
        match (name, call.target.as_deref(), call.args.as_slice()) {
            (operators::LOGICAL_AND | operators::LOGICAL_OR, None, operands) => Ok(Node::Logical {
                decided_by: name == operators::LOGICAL_OR,
                operands: operands.iter().map(|it| self.node(it)).collect::<Compiled<_>>()?,
            }),
            (operators::CONDITIONAL, None, [test, then, otherwise]) => {
                Ok(Node::Conditional(Box::new([
                    self.node(test)?,
                    self.node(then)?,
                    self.node(otherwise)?,
                ])))
            }
            (operators::INDEX | operators::OPT_INDEX, None, [operand, index]) => {
                self.index(operand, index, name == operators::OPT_INDEX)
            }
            (operators::OPT_SELECT, None, [operand, field]) => match &field.expr {
                Expr::Literal(LiteralValue::String(field)) => {
                    self.select(operand, field.inner(), false, true)
                }
                _ => Err(self.error("'.?' must be followed by a field")),
            },
            ("or" | "orValue", Some(optional), [other]) => Ok(Node::Or {
                unwraps: name == "orValue",
                operands: Box::new([self.node(optional)?, self.node(other)?]),
            }),
            (_, Some(range), arguments) => match self.unexpanded_macro(name, range, arguments)? {
                Some(node) => Ok(node),
                None => self.function(call),
            },
            _ => self.function(call),
        }
    }

    fn function(&mut self, call: &'a CallExpr) -> Compiled {
        let name = call.func_name.trim_start_matches('.');
        // The parser takes `optional.of(x)` for a method of something named `optional`.
        let package = call.target.as_deref().and_then(|target| self.qualified_name(target));
        let qualified = package.map(|package| format!("{package}.{name}"));
        let qualified = qualified.filter(|name| library::named(name).next().is_some());
        let receiver = call.target.as_deref().filter(|_| qualified.is_none());
        let mut arguments = Vec::from_iter(receiver.map(|it| self.node(it)).transpose()?);

        let full_name = qualified.as_deref().unwrap_or(name);
        let count = arguments.len() + call.args.len();
        let overloads = library::named(full_name).filter(|it| it.takes(receiver.is_some(), count));
        let overloads: Vec<_> = overloads.collect();
        if overloads.is_empty() && library::named(full_name).next().is_none() {
            return Err(self.undeclared(name));
        }
        if name.starts_with(|it: char| it.is_ascii_alphabetic()) {
            self.words.push(name);
        }
        if overloads.is_empty() {
            let style = if receiver.is_some() { "method" } else { "function" };
            let count = call.args.len();
            let reason =
                format!("there is no {style} '{full_name}' that takes {count} argument(s)");
            return Err(self.error(reason));
        }
        let words = self.words.len();
        for argument in &call.args {
            arguments.push(self.node(argument)?);
        }
        with_constants(overloads, arguments).map_err(|reason| self.error_at(words, reason))
    }
}

/// A call, with whatever can be done once for its constant arguments done.
fn with_constants(
    overloads: Vec<&'static Function>,
    mut arguments: Vec<Node>,
) -> Result<Node, String> {
    let name = overloads[0].name;
    match arguments.as_mut_slice() {
        [Node::Constant(value)] if CONVERSIONS.contains(&name) => {
            let meter = &mut Meter::new(Budget::POLICY);
            let converted = library::call(&overloads, std::slice::from_ref(value), meter);
            return converted.map(Node::Constant).map_err(|error| error.to_string());
        }
        // An apiserver does not evaluate what is sought in `[]`.
        [_, Node::Constant(Value::List(items))] if name == operators::IN && items.is_empty() => {
            return Ok(Node::Constant(false.into()));
        }
        [_, pattern, ..] if REGEX_FUNCTIONS.contains(&name) => {
            *pattern = match std::mem::replace(pattern, Node::Constant(Value::Null)) {
                Node::Constant(Value::String(text)) => {
                    Node::Constant(Value::Pattern(Arc::new(Pattern::literal(&text)?)))
                }
                computed => Node::Pattern(Box::new(computed)),
            };
        }
        _ => {}
    }
    Ok(Node::Call { overloads, arguments })
}
