//! Reviews namespaces: their labels must be valid, and a stricter level gets a preview.

use std::time::SystemTime;

use shared::quote::Quoted;
use shared::review::Operation;
use shared::view::Metadata;
use shared::{Context, Request, Status, Verdict};

use super::error::ReviewError;
use super::{decode, existing_pods};
use crate::labels::{LabelErrors, Mode, Modes, NamespacePolicy, has_label_for};
use crate::policy::Policy;
use crate::settings::Settings;

pub(super) async fn review(
    settings: &Settings,
    request: &Request,
    context: &Context<'_>,
) -> Result<Verdict, ReviewError> {
    if !request.request_sub_resource.is_empty() {
        return Ok(Verdict::allow());
    }
    let read = |namespace: &Metadata| NamespacePolicy::read(&namespace.labels, settings.defaults);
    let namespace = decode::namespace(request)?.metadata;
    let new = read(&namespace);
    let old = match request.operation {
        Operation::Create => None,
        Operation::Update => Some(read(&decode::old_namespace(request)?.metadata)),
        _ => return Ok(Verdict::allow()),
    };

    // Labels that were already invalid must not block every other change to the namespace.
    if !new.errors.is_empty() && old.as_ref().is_none_or(|old| old.errors != new.errors) {
        return Ok(invalid(&request.name, new.errors));
    }
    let (before, enforce) = (old.map(|old| old.modes.enforce), new.modes.enforce);
    let is_exempt = settings.exempts_namespace(&request.namespace);
    let mut verdict = match before {
        Some(before) if !may_refuse_more(before, enforce) => Verdict::allow(),
        _ if is_exempt => warn_of_exemption(settings, &namespace, new.modes),
        Some(_) => existing_pods::check(settings, &namespace.name, enforce, context).await,
        None => Verdict::allow(),
    };
    if !is_exempt && before != Some(enforce) && has_label_for(&namespace.labels, Mode::Enforce) {
        verdict.warnings.extend(enforce_label_warnings(settings, &namespace, enforce));
    }
    Ok(verdict)
}

/// Warns where a new `enforce` label does less or more than its author may think.
fn enforce_label_warnings(
    settings: &Settings,
    namespace: &Metadata,
    enforce: Policy,
) -> impl Iterator<Item = String> {
    let Metadata { name, labels, .. } = namespace;
    let floor = settings.floors(name).max_by_key(|floor| floor.level);
    let floor = floor.filter(|floor| floor.level > enforce.level).map(|floor| {
        format!("namespace {} has the floor \"{floor}\", which no label lowers", Quoted(name))
    });
    let overruled = settings.overruled_exceptions(name, labels, SystemTime::now());
    floor.into_iter().chain(overruled.map(|it| it.problem))
}

fn warn_of_exemption(settings: &Settings, namespace: &Metadata, modes: Modes) -> Verdict {
    let are_defaults = Mode::ALL.into_iter().all(|mode| {
        let (policy, default) = (modes.get(mode), settings.defaults.get(mode));
        policy == default || (policy.is_privileged() && default.is_privileged())
    });
    if are_defaults || modes.are_privileged() {
        return Verdict::allow();
    }
    let ignored: Vec<_> = Mode::ALL
        .into_iter()
        .filter(|&mode| !modes.get(mode).is_privileged() && has_label_for(&namespace.labels, mode))
        .map(|mode| format!("{}={}", mode.as_str(), modes.get(mode)))
        .collect();
    Verdict::allow().warn(format!(
        "namespace {} is exempt from Pod Security, and the policy ({}) will be ignored",
        Quoted(&namespace.name),
        ignored.join(", "),
    ))
}

fn may_refuse_more(old: Policy, new: Policy) -> bool {
    !new.is_privileged() && (new.version != old.version || new.level > old.level)
}

fn invalid(name: &str, errors: LabelErrors) -> Verdict {
    let mut status = Status::new(422, format!("Namespace {} is invalid: {errors}", Quoted(name)));
    for error in errors.0 {
        status = status.with_invalid_field(error.field, error.message);
    }
    let mut verdict = Verdict::deny(status.about("Namespace", name));
    verdict.note = Some("invalid Pod Security labels".to_owned());
    verdict
}
