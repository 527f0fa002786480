//! The params of a binding, chosen from the files.

use std::collections::BTreeMap;

use ravelin_cel::Value;
use shared::description::LabelSelector;
use shared::view::StringMap;

/// A document that is neither policy nor binding.
#[derive(Debug)]
pub(crate) struct Param {
    pub(crate) labels: StringMap,
    pub(crate) value: Value,
}

/// The params of one kind, by namespace and name. The namespace is empty for a cluster-scoped kind.
pub(crate) type ParamsOfKind = BTreeMap<(String, String), Param>;

#[derive(Debug)]
pub(crate) struct ParamRef {
    /// Empty to go by the selector.
    pub(crate) name: String,
    pub(crate) selector: LabelSelector,
    pub(crate) namespace: String,
    /// Whether its `parameterNotFoundAction` is `Deny`.
    pub(crate) is_required: bool,
}

/// What a binding is evaluated with. Each is a list of params, or a configuration error.
#[derive(Debug)]
pub(crate) enum Params {
    Fixed(Result<Vec<Value>, &'static str>),
    /// Params that are sought in the request's namespace.
    ByNamespace {
        found: BTreeMap<String, Vec<Value>>,
        is_required: bool,
    },
}

const NOT_FOUND: &str = "no params found for policy binding with `Deny` parameterNotFoundAction";

impl Params {
    /// One evaluation, in which `params` is null.
    pub(crate) fn none() -> Self {
        Self::Fixed(Ok(vec![Value::Null]))
    }

    pub(crate) fn choose(reference: &ParamRef, all: &ParamsOfKind) -> Self {
        let ParamRef { name, selector, namespace, is_required } = reference;
        let mut found = BTreeMap::<_, Vec<_>>::new();
        for ((namespace, own_name), param) in all {
            if own_name == name
                || name.is_empty() && shared::selector::matches(selector, &param.labels)
            {
                found.entry(namespace.clone()).or_default().push(param.value.clone());
            }
        }
        let is_namespaced = all.keys().next().map(|(namespace, _)| !namespace.is_empty());
        match (is_namespaced, namespace.is_empty()) {
            (Some(true), true) => Self::ByNamespace { found, is_required: *is_required },
            (Some(false), false) => Self::Fixed(Err(
                "paramRef.namespace must not be provided for a cluster-scoped `paramKind`",
            )),
            _ => Self::Fixed(
                found.remove(namespace).or((!is_required).then(Vec::new)).ok_or(NOT_FOUND),
            ),
        }
    }

    /// What a request gets in a namespace that has params, if there is one.
    pub(crate) fn at_best(&self) -> Result<&[Value], &'static str> {
        let with_params = match self {
            Self::ByNamespace { found, .. } => found.keys().next(),
            Self::Fixed(_) => None,
        };
        self.for_namespace(with_params.map_or("default", String::as_str))
    }

    pub(crate) fn for_namespace(&self, namespace: &str) -> Result<&[Value], &'static str> {
        match self {
            Self::Fixed(params) => params.as_deref().map_err(|error| *error),
            Self::ByNamespace { .. } if namespace.is_empty() => Err(
                "cannot use namespaced paramRef in policy binding that matches cluster-scoped resources",
            ),
            Self::ByNamespace { found, is_required } => match found.get(namespace) {
                Some(params) => Ok(params),
                None if *is_required => Err(NOT_FOUND),
                None => Ok(&[]),
            },
        }
    }
}
