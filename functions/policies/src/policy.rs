//! A policy whose expressions are compiled.

use ravelin_cel::{Expression, Input, Variable};

use crate::matching::Matcher;

#[derive(Debug)]
pub(crate) struct Policy {
    pub(crate) name: String,
    pub(crate) matcher: Matcher,
    /// Whether its `failurePolicy` is `Fail`.
    pub(crate) fails_closed: bool,
    pub(crate) param_kind: Option<ParamKind>,
    pub(crate) conditions: Vec<Expression>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) validations: Vec<Validation>,
    pub(crate) annotations: Vec<Annotation>,
}

#[derive(Debug)]
pub(crate) struct Validation {
    pub(crate) expression: Expression,
    pub(crate) message_expression: Option<Expression>,
    pub(crate) message: String,
    /// The HTTP status of its `reason`.
    pub(crate) code: u16,
}

#[derive(Debug)]
pub(crate) struct Annotation {
    pub(crate) key: String,
    pub(crate) value: Expression,
}

shared::view! {
    #[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
    #[serde(deny_unknown_fields)]
    pub(crate) struct ParamKind {
        pub(crate) api_version: String,
        pub(crate) kind: String,
    }
}

/// The status of a failure that gives no other `reason`, and of every error.
pub(crate) const INVALID: u16 = 422;

impl Policy {
    /// Whether an expression names `namespaceObject`. In a match condition that is always null.
    pub(crate) fn reads_namespace(&self) -> bool {
        let validations = self.validations.iter();
        let mut expressions = validations
            .flat_map(|it| [&it.expression].into_iter().chain(&it.message_expression))
            .chain(self.variables.iter().map(|it| &it.expression))
            .chain(self.annotations.iter().map(|it| &it.value));
        expressions.any(|expression| expression.reads(Input::NamespaceObject))
    }
}
