//! One evaluation of a policy, with one param.

use ravelin_cel::conditions::{self, ConditionMatch};
use ravelin_cel::{Budget, Error, Evaluation, Inputs, Value};

use crate::policy::{INVALID, Policy, Validation};

const MAX_MESSAGE_BYTES: usize = 5 << 10;
const MAX_ANNOTATION_BYTES: usize = 10 << 10;

/// What a policy's expressions see of one request.
pub(crate) struct PolicyInputs {
    /// For everything but the match conditions.
    pub(crate) validations: Inputs,
    /// For the match conditions: see [`Inputs::for_conditions`].
    pub(crate) conditions: Inputs,
}

#[derive(Debug, Default)]
pub(crate) struct Evaluated<'a> {
    pub(crate) failures: Vec<PolicyFailure>,
    /// The audit annotations, each with its key.
    pub(crate) annotations: Vec<(&'a str, String)>,
    /// What an expression needed and was not told. Those that did not need it still count.
    pub(crate) unknown: Vec<&'static str>,
}

#[derive(Debug)]
pub(crate) struct PolicyFailure {
    /// The position of the validation.
    pub(crate) index: usize,
    pub(crate) message: String,
    pub(crate) code: u16,
    /// Whether it denies whatever the binding's actions are.
    pub(crate) always_denies: bool,
}

impl PolicyFailure {
    fn error(message: String) -> Self {
        Self { index: 0, message, code: INVALID, always_denies: false }
    }
}

impl<'a> Evaluated<'a> {
    /// A binding that cannot be configured denies, even if it only warns.
    pub(crate) fn misconfigured(policy: &Policy, cause: &str) -> Self {
        let error = PolicyFailure::error(format!("failed to configure binding: {cause}"));
        Self::only_error(policy, PolicyFailure { always_denies: true, ..error })
    }

    fn only_error(policy: &Policy, error: PolicyFailure) -> Self {
        Self { failures: Vec::from_iter(policy.fails_closed.then_some(error)), ..Self::default() }
    }

    pub(crate) fn of(policy: &'a Policy, inputs: &PolicyInputs) -> Self {
        let error = match conditions::evaluate(&policy.conditions, &inputs.conditions) {
            ConditionMatch::Excluded => return Self::default(),
            ConditionMatch::Unknown(what) => {
                return Self { unknown: vec![what], ..Self::default() };
            }
            ConditionMatch::Failed(errors) => errors,
            ConditionMatch::Matched => {
                let (mut evaluated, inputs) = (Self::default(), &inputs.validations);
                match evaluated
                    .validate(policy, inputs)
                    .and_then(|()| evaluated.annotate(policy, inputs))
                {
                    Ok(()) => return evaluated,
                    Err(out_of_budget) => out_of_budget.to_string(),
                }
            }
        };
        Self::only_error(policy, PolicyFailure::error(error))
    }

    /// Adds a failure if the policy needed an unreadable part of the object. The `failurePolicy`
    /// does not count, since an apiserver would have read that part.
    pub(crate) fn failing_if_unreadable(mut self) -> Self {
        if self.unknown.contains(&Value::UNREADABLE) {
            self.failures
                .push(PolicyFailure::error(format!("the policy needs {}", Value::UNREADABLE)));
        }
        self
    }

    fn validate(&mut self, policy: &Policy, inputs: &Inputs) -> Result<(), Error> {
        let mut evaluation = Evaluation::new(inputs, &policy.variables, Budget::POLICY);
        for (index, validation) in policy.validations.iter().enumerate() {
            let failure = match evaluation.evaluate(&validation.expression) {
                Ok(Value::Bool(true)) => None,
                Ok(_) => {
                    let message = self.message(validation, &mut evaluation);
                    Some(PolicyFailure { code: validation.code, ..PolicyFailure::error(message) })
                }
                Err(error) => self.on_error(policy, error, validation.expression.source())?,
            };
            self.failures.extend(failure.map(|failure| PolicyFailure { index, ..failure }));
        }
        Ok(())
    }

    fn message(&mut self, validation: &Validation, evaluation: &mut Evaluation) -> String {
        let computed = validation.message_expression.as_ref().map(|it| evaluation.evaluate(it));
        if let Some(Err(Error::Unknown(what))) = computed {
            self.unknown.push(what);
        }
        let computed = computed.as_ref().and_then(|it| it.as_ref().ok()?.as_str()).map(str::trim);
        let computed = computed.filter(|it| it.len() <= MAX_MESSAGE_BYTES && !it.contains('\n'));
        match computed.into_iter().chain([validation.message.trim()]).find(|it| !it.is_empty()) {
            Some(message) => message.to_owned(),
            None => format!("failed expression: {}", validation.expression.source().trim()),
        }
    }

    fn annotate(&mut self, policy: &'a Policy, inputs: &Inputs) -> Result<(), Error> {
        if policy.annotations.is_empty() {
            return Ok(());
        }
        let mut evaluation = Evaluation::new(inputs, &policy.variables, Budget::POLICY);
        for annotation in &policy.annotations {
            let source = annotation.value.source();
            let failure = match evaluation.evaluate(&annotation.value) {
                Ok(Value::Null) => None,
                Ok(Value::String(text)) => {
                    let text = text.trim();
                    let text = &text[..text.floor_char_boundary(MAX_ANNOTATION_BYTES)];
                    self.annotations
                        .extend((!text.is_empty()).then(|| (&*annotation.key, text.to_owned())));
                    None
                }
                Ok(other) => policy.fails_closed.then(|| {
                    PolicyFailure::error(format!(
                        "valueExpression '{source}' resulted in unsupported return type: {}. \
                         Return type must be either string or null.",
                        other.type_name()
                    ))
                }),
                Err(error) => self.on_error(policy, error, source)?,
            };
            self.failures.extend(failure.map(|it| PolicyFailure { always_denies: true, ..it }));
        }
        Ok(())
    }

    /// The failure that an expression's error is, if any. Running out of budget ends the evaluation.
    fn on_error(
        &mut self,
        policy: &Policy,
        error: Error,
        source: &str,
    ) -> Result<Option<PolicyFailure>, Error> {
        match error {
            Error::OutOfBudget => return Err(error),
            Error::Unknown(what) => self.unknown.push(what),
            _ if policy.fails_closed => {
                return Ok(Some(PolicyFailure::error(error.in_expression(source))));
            }
            _ => {}
        }
        Ok(None)
    }
}
