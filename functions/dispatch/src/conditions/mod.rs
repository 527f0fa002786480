//! `matchConditions`: CEL over `object`, `oldObject` and `request`.

mod error;
mod has_macro;
mod iterations;
mod supported;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};

use cel::{Env, IdedExpr, extensions};
use serde_json::Value;
use serde_json::value::RawValue;
use shared::{Request, work};

pub(crate) use error::ConditionErrors;
use error::{CompileError, ConditionError, EvaluationError};
use iterations::Iterations;
use shared::review::Attributes;

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut environment = Env::stdlib();
    for extension in [extensions::strings, extensions::lists] {
        environment.add_extension(extension).expect("the extensions do not overlap");
    }
    Arc::new(environment)
});

/// An expression that uses nothing but what can be evaluated here.
pub(crate) struct Condition {
    pub(crate) expression: String,
    parsed: IdedExpr,
}

/// The variables of one request.
pub(crate) struct Bindings {
    context: cel::Context<'static, 'static>,
    iterations: Iterations,
}

/// What a hook's conditions say of a request.
pub(crate) enum ConditionMatch {
    /// Every condition is true.
    Matched,
    /// A condition is false, which outweighs the errors of the others.
    Excluded,
    /// No condition is false, and some could not be evaluated.
    Failed(ConditionErrors),
}

impl Condition {
    pub(crate) fn compile(expression: &str) -> Result<Self, CompileError> {
        let mut parsed = ENVIRONMENT.parser().parse(expression)?;
        supported::check(&parsed)?;
        has_macro::rewrite(&mut parsed);
        iterations::rewrite(&mut parsed);
        Ok(Self { expression: expression.trim().to_owned(), parsed })
    }

    fn holds(&self, bindings: &Bindings) -> Result<bool, EvaluationError> {
        let result = catch_unwind(AssertUnwindSafe(|| bindings.context.resolve(&self.parsed)));
        if result.is_err() {
            work::stop_if_overdue();
        }
        if bindings.iterations.take_excess() {
            return Err(EvaluationError::TooCostly);
        }
        match result.map_err(|_| EvaluationError::Panicked)?? {
            cel::Value::Bool(holds) => Ok(holds),
            _ => Err(EvaluationError::NotBool),
        }
    }
}

pub(crate) fn evaluate(conditions: &[Condition], bindings: &Bindings) -> ConditionMatch {
    let mut errors = Vec::new();
    for condition in conditions {
        match condition.holds(bindings) {
            Ok(true) => {}
            Ok(false) => return ConditionMatch::Excluded,
            Err(source) => {
                errors.push(ConditionError { expression: condition.expression.clone(), source })
            }
        }
    }
    if errors.is_empty() {
        ConditionMatch::Matched
    } else {
        ConditionMatch::Failed(ConditionErrors(errors))
    }
}

impl Bindings {
    /// `None` if an object cannot be parsed, such as one that is nested too deeply.
    pub(crate) fn new(request: &Request, object: Option<&RawValue>) -> Option<Self> {
        let parse =
            |raw: Option<&RawValue>| serde_json::from_str(raw.map_or("null", RawValue::get)).ok();
        let mut attributes = serde_json::to_value(Attributes::of(request)).unwrap_or_default();
        // An apiserver shows conditions the converted kind, but the user's own resource.
        if let Some(original) = attributes.get("requestResource").cloned() {
            attributes["resource"] = original;
        }
        let mut context = cel::Context::with_env(Arc::clone(&ENVIRONMENT));
        let old_object = parse(request.old_object.as_deref())?;
        let values = [parse(object)?, old_object, attributes, Value::Null];
        for (name, value) in supported::VARIABLES.into_iter().zip(values) {
            context.add_variable_from_value(name, to_cel(value));
        }
        Some(Self { iterations: Iterations::counted_in(&mut context), context })
    }
}

/// The library's own conversion makes unsigned integers, to which `1` cannot be added.
fn to_cel(value: Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(value) => value.into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Into::into),
        Value::String(text) => text.into(),
        Value::Array(items) => items.into_iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(fields) => {
            let fields = fields.into_iter().map(|(key, value)| (key, to_cel(value)));
            fields.collect::<HashMap<_, _>>().into()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_loop_counts_its_iterations() {
        let bindings = Bindings::new(&Request::default(), None).unwrap();
        for expression in [
            "[1, 2, 3].all(n, n > 0)",
            "[1, 2, 3].exists(n, n == 3)",
            "[1, 2, 3].exists_one(n, n == 3)",
            "[1, 2, 3].filter(n, n > 1) == [2, 3]",
            "[1, 2, 3].map(n, [n]) == [[1], [2], [3]]",
            "[1, 2, 3].map(n, n > 2, n + 1) == [4]",
            "[[1, 2]].all(inner, inner.all(n, n > 0))",
        ] {
            let (condition, before) = (Condition::compile(expression).unwrap(), work::counted());
            assert!(condition.holds(&bindings).unwrap(), "{expression}");
            assert_eq!(work::counted() - before, 3, "{expression}");
        }
    }

    #[test]
    fn too_many_iterations_are_an_error_of_that_expression_alone() {
        let bindings = Bindings::new(&Request::default(), None).unwrap();
        let holds = |expression| Condition::compile(expression).unwrap().holds(&bindings);
        bindings.iterations.leave_only(2);
        let error = holds("[1, 2, 3].all(n, n > 0) || true").unwrap_err();
        assert_eq!(error.to_string(), "operation cancelled: actual cost limit exceeded");
        assert!(holds("[1, 2, 3].all(n, n > 0)").unwrap());
    }
}
