//! A hook's `matchConditions`: CEL over `object`, `oldObject` and `request`.

use ravelin_cel::conditions::ConditionMatch;
use ravelin_cel::{CompileError, Expression, Inputs, Scope};
use serde_json::value::RawValue;
use shared::Request;

pub(crate) enum Condition {
    Compiled(Expression),
    /// It asks the `authorizer`. The hook's own entry has it, so it holds if that entry is called.
    LeftToCluster(String),
}

impl Condition {
    pub(crate) fn compile(source: &str) -> Result<Self, CompileError> {
        let source = source.trim();
        match Scope::default().compile(source) {
            Ok(expression) => Ok(Self::Compiled(expression)),
            Err(error) if error.needs_authorizer() => Ok(Self::LeftToCluster(source.into())),
            Err(error) => Err(error),
        }
    }

    pub(crate) fn source(&self) -> &str {
        match self {
            Self::Compiled(expression) => expression.source(),
            Self::LeftToCluster(source) => source,
        }
    }

    /// `None` for a condition that only the cluster can decide.
    pub(crate) fn compiled(&self) -> Option<&Expression> {
        match self {
            Self::Compiled(expression) => Some(expression),
            Self::LeftToCluster(_) => None,
        }
    }
}

/// What conditions read. `None` if an object cannot be parsed, such as one that is nested too deeply.
pub(crate) fn inputs(request: &Request, object: Option<&RawValue>) -> Option<Inputs> {
    let mut inputs = Inputs::of(request, object).ok()?;
    // An apiserver shows a webhook's conditions the converted kind, but the user's own resource.
    if let Some(original) = inputs.request.field("requestResource").cloned() {
        inputs.request = inputs.request.with_field("resource", original);
    }
    Some(inputs)
}

pub(crate) fn evaluate(conditions: &[Condition], inputs: &Inputs) -> ConditionMatch {
    ravelin_cel::conditions::evaluate(conditions.iter().filter_map(Condition::compiled), inputs)
}
