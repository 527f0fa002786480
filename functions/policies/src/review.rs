//! Matches one request against bindings, and evaluates those that it is for.

use ravelin_cel::{Inputs, Value};
use shared::cluster::ClusterError;
use shared::description::LabelSelector;
use shared::matching::RequestLabels;
use shared::quote::Quoted;
use shared::{Context, Failure, Request};

use crate::binding::Binding;
use crate::evaluation::{Evaluated, PolicyInputs};
use crate::matching::RuleMatch;
use crate::namespace;
use crate::policy::Policy;

const UNKNOWN_USER: &str = "request.userInfo";
const UNKNOWN_NAMESPACE: &str = "namespaceObject";

pub(crate) struct Review<'a> {
    request: &'a Request,
    context: &'a Context<'a>,
    labels: RequestLabels<'a>,
    /// `None` until a policy is evaluated, since reading the objects takes time.
    inputs: Option<PolicyInputs>,
}

/// What one binding says of a request.
#[derive(Default)]
pub(crate) struct BindingResult<'b> {
    /// One for each param.
    pub(crate) evaluations: Vec<Evaluated<'b>>,
    /// Why a report could not judge the object, or not in full.
    pub(crate) not_judged: Option<String>,
}

impl<'a> Review<'a> {
    /// `matched` is a `namespaceSelector` that the apiserver has applied already.
    pub(crate) fn new(
        request: &'a Request,
        context: &'a Context<'a>,
        matched: Option<&'a LabelSelector>,
    ) -> Self {
        Self { request, context, labels: RequestLabels::new(request, matched), inputs: None }
    }

    pub(crate) async fn evaluate<'b>(
        &mut self,
        binding: &'b Binding,
    ) -> Result<BindingResult<'b>, Failure> {
        let (policy, mut result) = (&*binding.policy, BindingResult::default());
        let rule_match = binding.rule_match(self.request);
        // A cluster sends the other version too, under the entry that asks for it.
        let is_wanted = rule_match == RuleMatch::Yes
            || rule_match == RuleMatch::InOtherVersion && self.context.is_for_report();
        let mut object_selectors =
            [&policy.matcher, &binding.matcher].into_iter().map(|it| &it.object_selector);
        if !is_wanted || !object_selectors.all(|it| self.labels.object_matches(it)) {
            return Ok(result);
        }
        match self.labels.namespace_matches(&binding.namespace_selector, self.context).await {
            Ok(true) => {}
            Ok(false) => return Ok(result),
            Err(error) => return self.without_namespace(error, result),
        }
        if rule_match == RuleMatch::InOtherVersion {
            let why = "it is for another version of the kind, and only an apiserver can convert";
            return Ok(BindingResult { not_judged: Some(why.to_owned()), ..result });
        }
        let params = match binding.params.for_namespace(&self.request.namespace) {
            Ok(params) => params,
            Err(cause) => {
                result.evaluations.push(Evaluated::misconfigured(policy, cause));
                return Ok(result);
            }
        };
        let mut lookup_error = None;
        for param in params {
            let mut evaluated = self.with_param(policy, param);
            // The namespace is looked up only once an expression has asked for it.
            if evaluated.unknown.contains(&UNKNOWN_NAMESPACE) && lookup_error.is_none() {
                match namespace::look_up(&self.request.namespace, self.context).await {
                    Ok(namespace) => {
                        self.inputs().validations.namespace_object = namespace;
                        evaluated = self.with_param(policy, param);
                    }
                    Err(error) => lookup_error = Some(error),
                }
            }
            if evaluated.unknown.contains(&UNKNOWN_USER) {
                result.not_judged = Some(format!("it reads {UNKNOWN_USER}, and no user is known"));
            }
            result.evaluations.push(evaluated);
        }
        match lookup_error {
            Some(error) => self.without_namespace(error, result),
            None => Ok(result),
        }
    }

    fn without_namespace<'b>(
        &self,
        error: ClusterError,
        result: BindingResult<'b>,
    ) -> Result<BindingResult<'b>, Failure> {
        let name = Quoted(&self.request.namespace);
        if !self.context.is_for_report() {
            return Err(Failure::new(format!("failed to look up namespace {name}: {error}")));
        }
        let why = format!("it needs Namespace {name}, which is not among the inputs");
        Ok(BindingResult { not_judged: Some(why), ..result })
    }

    fn with_param<'b>(&mut self, policy: &'b Policy, param: &Value) -> Evaluated<'b> {
        let inputs = self.inputs();
        (inputs.validations.params, inputs.conditions.params) = (param.clone(), param.clone());
        Evaluated::of(policy, inputs).failing_if_unreadable()
    }

    fn inputs(&mut self) -> &mut PolicyInputs {
        let (request, is_for_report) = (self.request, self.context.is_for_report());
        self.inputs.get_or_insert_with(|| {
            let mut inputs = Inputs::of(request, request.object.as_deref());
            if is_for_report {
                inputs.request =
                    inputs.request.with_field("userInfo", Value::Unknown(UNKNOWN_USER));
            }
            let conditions = inputs.for_conditions();
            let is_namespace = (&*request.kind.group, &*request.kind.kind) == ("", "Namespace");
            if !request.namespace.is_empty() && !is_namespace {
                inputs.namespace_object = Value::Unknown(UNKNOWN_NAMESPACE);
            }
            PolicyInputs { validations: inputs, conditions }
        })
    }
}
