//! The state of an evaluation, and the nodes that neither iterate nor select.

use std::collections::HashMap;
use std::sync::Arc;

use shared::work;

use crate::cost::{Budget, Meter};
use crate::error::{Error, NO_OVERLOAD, Result};
use crate::inputs::Inputs;
use crate::library::{self, Function, MAX_ARGUMENTS, plain_text};
use crate::regex::Pattern;
use crate::tree::{Expression, Item, Node, Variable};
use crate::value::Value;

/// The deepest object that a review can hold, within the deepest literal. Only a loop or a variable
/// can nest a value deeper, and comparing or dropping it would need as deep a stack.
const MAX_VALUE_DEPTH: usize = 400;
/// The stack for one level of an expression, and for the values and functions at its leaves. Both
/// hold in an unoptimised build.
const STACK_PER_LEVEL: usize = 8 << 10;
const STACK_FOR_VALUES: usize = 1 << 20;

/// Evaluates expressions that share their inputs, their variables and a budget.
pub struct Evaluation<'a> {
    inputs: &'a Inputs,
    variables: &'a [Variable],
    variable_values: Vec<Option<Result<Value>>>,
    pub(super) locals: Vec<Value>,
    computed_patterns: HashMap<Arc<str>, Arc<Pattern>>,
    pub(super) meter: Meter,
}

impl<'a> Evaluation<'a> {
    /// `variables` are those of the [`Scope`](crate::Scope) that the expressions were compiled in.
    pub fn new(inputs: &'a Inputs, variables: &'a [Variable], budget: Budget) -> Self {
        Self {
            inputs,
            variables,
            variable_values: vec![None; variables.len()],
            locals: Vec::new(),
            computed_patterns: HashMap::new(),
            meter: Meter::new(budget),
        }
    }

    /// The value of `expression`. Within an overdue review this does not return: see [`work`].
    pub fn evaluate(&mut self, expression: &Expression) -> Result<Value> {
        self.meter.start_expression();
        self.expression(expression)
    }

    fn expression(&mut self, expression: &Expression) -> Result<Value> {
        let outer = std::mem::take(&mut self.locals);
        let needed = STACK_FOR_VALUES + expression.depth * STACK_PER_LEVEL;
        let value = stacker::maybe_grow(needed, 4 * needed, || self.node(&expression.root));
        self.locals = outer;
        value
    }

    pub(super) fn node(&mut self, node: &Node) -> Result<Value> {
        work::count(1);
        match node {
            Node::Constant(value) => Ok(value.clone()),
            Node::Input(input) => {
                self.meter.steps(1).and_then(|()| self.inputs.get(*input).clone().known())
            }
            Node::Local(index) => {
                self.meter.steps(1).and_then(|()| self.locals[*index].clone().known())
            }
            Node::Variable(index) => self.variable(*index),
            Node::Path(path) => self.path(path),
            Node::Logical { decided_by, operands } => {
                decide(*decided_by, operands.iter().map(|operand| self.test(operand)))
            }
            Node::Conditional(operands) => {
                let [test, then, otherwise] = &**operands;
                self.test(test).and_then(|holds| self.node(if holds { then } else { otherwise }))
            }
            Node::List(items) => self.list(items),
            Node::Map(entries) => self.map(entries),
            Node::Call { overloads, arguments } => self.call(overloads, arguments),
            Node::Pattern(text) => self.pattern(text),
            Node::Or { unwraps, operands } => self.or(*unwraps, operands),
            Node::OptionalMap { wraps, operands } => self.optional_map(*wraps, operands),
            Node::Loop(each) => self.iterate(each),
        }
    }

    pub(super) fn test(&mut self, node: &Node) -> Result<bool> {
        let built_before = self.meter.built_bytes();
        let value = self.node(node);
        self.meter.release(built_before);
        match value? {
            Value::Bool(holds) => Ok(holds),
            _ => Err(NO_OVERLOAD),
        }
    }

    /// Accounts for a value that was just made.
    pub(super) fn built(&mut self, value: Value) -> Result<Value> {
        if value.depth() > MAX_VALUE_DEPTH {
            return Err(Error::TooCostly);
        }
        self.meter.built(value.unshared_bytes())?;
        Ok(value)
    }

    fn variable(&mut self, index: usize) -> Result<Value> {
        self.meter.steps(1)?;
        if let Some(kept) = &self.variable_values[index] {
            return kept.clone();
        }
        let Variable { name, expression } = &self.variables[index];
        let outer = self.meter.start_variable();
        let value = self.expression(expression).or_else(|error| match error {
            Error::Unknown(_) | Error::OutOfBudget => Err(error),
            _ => {
                let text = format!("composited variable {name:?} fails to evaluate: {error}");
                self.meter.built(text.len())?;
                Err(text.into())
            }
        });
        self.meter.end_variable(outer);
        self.variable_values[index].insert(value).clone()
    }

    fn list(&mut self, items: &[Item]) -> Result<Value> {
        let mut values = Vec::with_capacity(items.len());
        for item in items {
            values.extend(self.item(item, || "list element".to_owned())?);
        }
        self.built(Value::list(values))
    }

    fn map(&mut self, entries: &[(Node, Item)]) -> Result<Value> {
        let mut values = Vec::with_capacity(entries.len());
        for (key, item) in entries {
            let key = self.node(key)?;
            if !key.can_be_key() {
                return Err(format!("unsupported key type: {}", key.type_name()).into());
            }
            self.meter.read(key.text_length())?;
            let value = self.item(item, || format!("entry '{}'", plain_text(&key)))?;
            values.extend(value.map(|value| (key, value)));
        }
        self.built(Value::map(values))
    }

    fn item(&mut self, item: &Item, place: impl Fn() -> String) -> Result<Option<Value>> {
        match self.node(&item.value)? {
            value if !item.is_optional => Ok(Some(value)),
            Value::Optional(optional) => Ok(optional.map(|value| Value::clone(&value))),
            other => {
                let (place, value) = (place(), plain_text(&other));
                Err(format!("cannot initialize optional {place} from non-optional value {value}")
                    .into())
            }
        }
    }

    fn call(&mut self, overloads: &[&Function], arguments: &[Node]) -> Result<Value> {
        let mut values = [const { Value::Null }; MAX_ARGUMENTS];
        for (value, argument) in values.iter_mut().zip(arguments) {
            *value = self.node(argument)?;
        }
        let result = library::call(overloads, &values[..arguments.len()], &mut self.meter)?;
        self.built(result)
    }

    fn pattern(&mut self, text: &Node) -> Result<Value> {
        let value = self.node(text)?;
        let Value::String(text) = value else { return Ok(value) };
        self.meter.read(text.len())?;
        if !self.computed_patterns.contains_key(&text) {
            let pattern = Arc::new(Pattern::computed(&text, &mut self.meter)?);
            self.computed_patterns.insert(Arc::clone(&text), pattern);
            self.meter.keep();
        }
        Ok(Value::Pattern(Arc::clone(&self.computed_patterns[&text])))
    }

    fn or(&mut self, unwraps: bool, [optional, other]: &[Node; 2]) -> Result<Value> {
        match self.node(optional)? {
            Value::Optional(None) => self.node(other),
            Value::Optional(Some(value)) if unwraps => Value::clone(&value).known(),
            // Real policies call `orValue` on values that are not optional.
            value => Ok(value),
        }
    }

    fn optional_map(&mut self, wraps: bool, [optional, body]: &[Node; 2]) -> Result<Value> {
        let value = match self.node(optional)? {
            Value::Optional(Some(value)) => Value::clone(&value),
            Value::Optional(None) => return Ok(Value::NONE),
            other => return Err(library::no_overload("hasValue", &[other])),
        };
        self.locals.push(value);
        let mapped = self.node(body);
        self.locals.pop();
        if wraps { self.built(Value::optional(Some(mapped?))) } else { mapped }
    }
}

/// Joins the operands of `&&`, `||`, `all` or `exists`. One that decides absorbs the others' errors.
/// Otherwise the first error wins, unless an unknown operand might yet decide.
pub(super) fn decide(
    decided_by: bool,
    operands: impl Iterator<Item = Result<bool>>,
) -> Result<Value> {
    let mut first_error = None;
    for operand in operands {
        match operand {
            Ok(holds) if holds == decided_by => return Ok(decided_by.into()),
            Ok(_) => {}
            Err(error) if error.is_fatal() => return Err(error),
            Err(error @ Error::Unknown(_)) => first_error = Some(error),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    first_error.map_or(Ok((!decided_by).into()), Err)
}
