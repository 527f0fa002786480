//! Reads a binding's `spec`.

use serde::Deserialize;
use shared::config::{InvalidField, require};
use shared::matching::written::Selector;

use super::matcher::WrittenMatcher;
use crate::binding::Action;
use crate::matching::Matcher;
use crate::params::ParamRef;

shared::view! {
    #[serde(deny_unknown_fields)]
    pub(super) struct BindingSpec {
        policy_name: String,
        validation_actions: Vec<Action>,
        param_ref: Option<WrittenParamRef>,
        match_resources: WrittenMatcher,
    }

    #[serde(deny_unknown_fields)]
    struct WrittenParamRef {
        name: String,
        namespace: String,
        selector: Option<Selector>,
        parameter_not_found_action: Option<NotFoundAction>,
    }
}

#[derive(Debug, Deserialize, PartialEq)]
enum NotFoundAction {
    Allow,
    Deny,
}

/// A binding whose policy and params may stand in a later file.
pub(super) struct UnjoinedBinding {
    pub(super) policy_name: String,
    pub(super) matcher: Matcher,
    pub(super) param_ref: Option<ParamRef>,
    pub(super) actions: Vec<Action>,
}

pub(super) fn read(spec: BindingSpec) -> Result<UnjoinedBinding, InvalidField> {
    require(!spec.policy_name.is_empty(), "spec.policyName", "is required")?;
    let (actions, field) = (spec.validation_actions, "spec.validationActions");
    require(!actions.is_empty(), field, "must hold Deny, Warn or Audit")?;
    let count = |action| actions.iter().filter(|it| **it == action).count();
    require(
        count(Action::Deny) == 0 || count(Action::Warn) == 0,
        field,
        "may not hold both Deny and Warn",
    )?;
    require(actions.iter().all(|action| count(*action) == 1), field, "may hold each action once")?;
    Ok(UnjoinedBinding {
        policy_name: spec.policy_name,
        matcher: spec.match_resources.read().map_err(|it| it.within("spec.matchResources"))?,
        param_ref: spec
            .param_ref
            .map(param_ref)
            .transpose()
            .map_err(|it| it.within("spec.paramRef"))?,
        actions,
    })
}

fn param_ref(written: WrittenParamRef) -> Result<ParamRef, InvalidField> {
    let WrittenParamRef { name, namespace, selector, parameter_not_found_action: action } = written;
    require(name.is_empty() == selector.is_some(), "name", "give either a name or a selector")?;
    require(action.is_some(), "parameterNotFoundAction", "must be Allow or Deny")?;
    let selector = selector.unwrap_or_default().read("selector")?;
    Ok(ParamRef { name, selector, namespace, is_required: action == Some(NotFoundAction::Deny) })
}
