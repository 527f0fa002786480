//! Reads a policy's `spec`, and compiles its expressions.

use ravelin_cel::{Expression, Scope, Variable};
use serde::Deserialize;
use shared::config::{InvalidField, require};
use shared::matching::written::{FailurePolicy, MAX_CONDITIONS};
use shared::names::is_label_word;

use super::matcher::WrittenMatcher;
use crate::policy::{Annotation, INVALID, ParamKind, Policy, Validation};

shared::view! {
    #[serde(deny_unknown_fields)]
    pub(super) struct PolicySpec {
        match_constraints: WrittenMatcher,
        failure_policy: Option<FailurePolicy>,
        param_kind: Option<ParamKind>,
        match_conditions: Vec<Named>,
        variables: Vec<Named>,
        validations: Vec<WrittenValidation>,
        audit_annotations: Vec<WrittenAnnotation>,
    }

    #[serde(deny_unknown_fields)]
    struct Named {
        name: String,
        expression: String,
    }

    #[serde(deny_unknown_fields)]
    struct WrittenValidation {
        expression: String,
        message: String,
        message_expression: String,
        reason: Option<Reason>,
    }

    #[serde(deny_unknown_fields)]
    struct WrittenAnnotation {
        key: String,
        value_expression: String,
    }
}

#[derive(Debug, Deserialize)]
enum Reason {
    Invalid,
    Forbidden,
    RequestEntityTooLarge,
}

pub(super) fn compile(name: String, spec: PolicySpec) -> Result<Policy, InvalidField> {
    let matcher = spec.match_constraints.read().map_err(|it| it.within("spec.matchConstraints"))?;
    require(!matcher.rules.is_empty(), "spec.matchConstraints.resourceRules", "is required")?;
    let has_work = !spec.validations.is_empty() || !spec.audit_annotations.is_empty();
    require(has_work, "spec.validations", "is required, unless there are auditAnnotations")?;
    let is_whole = |it: &ParamKind| !it.api_version.is_empty() && !it.kind.is_empty();
    require(
        spec.param_kind.as_ref().is_none_or(is_whole),
        "spec.paramKind",
        "needs an apiVersion and a kind",
    )?;
    let is_few = spec.match_conditions.len() <= MAX_CONDITIONS;
    require(is_few, "spec.matchConditions", &format!("may hold at most {MAX_CONDITIONS}"))?;

    let has_params = spec.param_kind.is_some();
    let conditions =
        each("matchConditions", spec.match_conditions, |Named { name, expression }, _| {
            require(!name.is_empty(), "name", "is required")?;
            expression_in("expression", &expression, Scope { has_params, variables: &[] })
        })?;
    let variables = each("variables", spec.variables, |Named { name, expression }, variables| {
        require(is_identifier(&name), "name", "must be a CEL identifier, such as allContainers")?;
        let expression = expression_in("expression", &expression, Scope { has_params, variables })?;
        Ok(Variable { name, expression })
    })?;
    let scope = Scope { has_params, variables: &variables };
    let validations = each("validations", spec.validations, |it, _| validation(it, scope))?;
    let annotations =
        each("auditAnnotations", spec.audit_annotations, |it, earlier: &[Annotation]| {
            require(
                is_label_word(&it.key),
                "key",
                "must be letters and digits, with - _ or . between them",
            )?;
            require(earlier.iter().all(|other| other.key != it.key), "key", "is used twice")?;
            Ok(Annotation {
                value: expression_in("valueExpression", &it.value_expression, scope)?,
                key: it.key,
            })
        })?;
    let fails_closed = spec.failure_policy != Some(FailurePolicy::Ignore);
    let param_kind = spec.param_kind;
    Ok(Policy {
        name,
        matcher,
        fails_closed,
        param_kind,
        conditions,
        variables,
        validations,
        annotations,
    })
}

/// Reads each item of the list under `key`. `read` is also given the items before it.
fn each<W, T>(
    key: &str,
    written: Vec<W>,
    read: impl Fn(W, &[T]) -> Result<T, InvalidField>,
) -> Result<Vec<T>, InvalidField> {
    let mut items = Vec::with_capacity(written.len());
    for (index, item) in written.into_iter().enumerate() {
        items.push(read(item, &items).map_err(|it| it.within(&format!("spec.{key}[{index}]")))?);
    }
    Ok(items)
}

fn validation(written: WrittenValidation, scope: Scope) -> Result<Validation, InvalidField> {
    let WrittenValidation { expression, message, message_expression, reason } = written;
    require(!message.trim().contains('\n'), "message", "must be one line")?;
    let has_message_expression = !message_expression.is_empty();
    Ok(Validation {
        expression: expression_in("expression", &expression, scope)?,
        message_expression: has_message_expression
            .then(|| expression_in("messageExpression", &message_expression, scope))
            .transpose()?,
        message,
        code: match reason {
            Some(Reason::Forbidden) => 403,
            Some(Reason::RequestEntityTooLarge) => 413,
            Some(Reason::Invalid) | None => INVALID,
        },
    })
}

fn expression_in(field: &str, source: &str, scope: Scope) -> Result<Expression, InvalidField> {
    require(!source.trim().is_empty(), field, "is required")?;
    scope.compile(source).map_err(|error| InvalidField::new(field, error))
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|it: char| !it.is_ascii_digit())
        && name.chars().all(|it| it == '_' || it.is_ascii_alphanumeric())
}
