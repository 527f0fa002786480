//! `matchConditions`, which policies and webhooks have alike.

use crate::{Budget, Error, Evaluation, Expression, Inputs, Value};

/// What the conditions of a policy or a webhook say of a request.
#[derive(Debug, PartialEq)]
pub enum ConditionMatch {
    /// Every condition is true.
    Matched,
    /// A condition is false, which outweighs the errors of the others.
    Excluded,
    /// No condition is false, and some could not be evaluated. This is an apiserver's text for that.
    Failed(String),
    /// No condition is false, and one depends on the [unknown value](Value::Unknown) that this names.
    Unknown(&'static str),
}

/// Evaluates `conditions` on one budget.
pub fn evaluate<'a>(
    conditions: impl IntoIterator<Item = &'a Expression>,
    inputs: &Inputs,
) -> ConditionMatch {
    let mut evaluation = Evaluation::new(inputs, &[], Budget::CONDITIONS);
    let (mut errors, mut unknown) = (Vec::new(), None);
    for condition in conditions {
        let error = match evaluation.evaluate(condition) {
            Ok(Value::Bool(true)) => continue,
            Ok(Value::Bool(false)) => return ConditionMatch::Excluded,
            Ok(_) => "the result is not a bool".into(),
            Err(error) => error,
        };
        match error {
            Error::OutOfBudget => return ConditionMatch::Failed(error.to_string()),
            Error::Unknown(what) => unknown = Some(what),
            _ => {
                let text = error.in_expression(condition.source());
                if !errors.contains(&text) {
                    errors.push(text);
                }
            }
        }
    }
    match (unknown, errors.as_slice()) {
        (Some(what), _) => ConditionMatch::Unknown(what),
        (None, []) => ConditionMatch::Matched,
        (None, [only]) => ConditionMatch::Failed(only.clone()),
        (None, several) => ConditionMatch::Failed(format!("[{}]", several.join(", "))),
    }
}
