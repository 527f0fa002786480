//! A hook's `matchConditions`: CEL over `object`, `oldObject` and `request`.

use ravelin_cel::conditions::ConditionMatch;
use ravelin_cel::{CompileError, Expression, Inputs, Scope};

pub(crate) enum Condition {
    Compiled(Expression),
    /// A condition that asks the `authorizer`. The hook's own entry has it, so it holds whenever
    /// that entry is called.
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

pub(crate) fn evaluate(conditions: &[Condition], inputs: &Inputs) -> ConditionMatch {
    ravelin_cel::conditions::evaluate(conditions.iter().filter_map(Condition::compiled), inputs)
}
