//! The probe: a dry run that shows whether an endpoint would work, before anything depends on it.
//!
//! The prober sends a marked ConfigMap through the apiserver. The pipeline recognises it, and in
//! place of a review it tries the endpoint's credentials. It always answers with a denial, because
//! an allow could not be told from a hook that was never called.

mod outcome;

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::cluster::{ClusterError, Resource};
use crate::description::{Hook, MatchCondition, Right};
use crate::matching::rules_meet;
use crate::review::Operation;
use crate::{Context, Instance, Request, Status, Verdict};
pub use outcome::{Fault, RunningSettings, lacking_rights, outcome};
use outcome::{failed, passed};

/// The label that marks a probe. Its value tells concurrent probes apart.
const LABEL: &str = "ravelin/probe";

const NAME_PREFIX: &str = "ravelin-probe-";

/// The object to create as a dry run, in the namespace that has this uid.
pub fn object(id: &str, namespace_uid: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": format!("{NAME_PREFIX}{id}"), "labels": {LABEL: id}},
        "data": {"namespaceUid": namespace_uid, "reportSettings": "true"},
    })
}

/// The entry that matches that object, and nothing else.
pub fn hook(id: &str) -> Hook {
    Hook::new("probe")
        .on(&[Operation::Create], "v1", &["configmaps"])
        .only_labelled(LABEL, Some(id))
}

/// What keeps probes from `hook`, if they would reach it. A registration whose URL is dead would
/// otherwise refuse the probe of its own replacement. Only dry runs get past, which store nothing.
pub fn exclusion(hook: &Hook) -> Option<MatchCondition> {
    let probes = self::hook("").rules;
    let is_reached = hook.rules.iter().any(|rule| probes.iter().any(|p| rules_meet(rule, p)));
    is_reached.then(|| MatchCondition {
        name: "not-a-probe".to_owned(),
        expression: format!(
            "!(request.dryRun && request.resource.resource == 'configmaps' \
             && has(request.name) && request.name.startsWith('{NAME_PREFIX}'))"
        ),
    })
}

crate::view! {
    struct Probe {
        data: Data,
    }

    struct Data {
        namespace_uid: String,
        report_settings: String,
    }

    struct AccessReview {
        status: Access,
    }

    struct Access {
        allowed: bool,
    }
}

pub(crate) fn is_probe(request: &Request) -> bool {
    request.dry_run
        && request.resource.resource == "configmaps"
        && request.name.starts_with(NAME_PREFIX)
}

pub(crate) async fn answer(
    instance: &Instance,
    request: &Request,
    context: &Context<'_>,
) -> Verdict {
    let Probe { data } = request.read().unwrap_or_default();
    let message = match check(instance, request, &data, context).await {
        // A command that does not ask takes whatever follows the name for a part of it.
        Ok(_) if data.report_settings != "true" => passed(instance.endpoint.name, None, &[]),
        Ok(lacking) => passed(instance.endpoint.name, Some((&instance.settings).into()), &lacking),
        Err(fault) => failed(&fault),
    };
    Verdict { note: Some(message.clone()), ..Verdict::deny(Status::new(403, message)) }
}

/// The optional rights that the endpoint lacks, unless it would not work at all.
async fn check(
    instance: &Instance,
    request: &Request,
    data: &Data,
    context: &Context<'_>,
) -> Result<Vec<String>, Fault> {
    let lookup_failed = |error: ClusterError| Fault::LookupFailed(error.to_string());
    let missing = missing_rights(instance, false, context).await.map_err(lookup_failed)?;
    if !missing.is_empty() {
        return Err(Fault::MissingRights(missing.join(", ")));
    }
    if instance.reads_namespaces() {
        let namespace = context.namespace(&request.namespace).await.map_err(lookup_failed)?;
        if namespace.uid != data.namespace_uid {
            return Err(Fault::OtherCluster);
        }
    }
    missing_rights(instance, true, context).await.map_err(lookup_failed)
}

/// Those of the endpoint's optional, or else required, rights that it does not have.
async fn missing_rights(
    instance: &Instance,
    are_optional: bool,
    context: &Context<'_>,
) -> Result<Vec<String>, ClusterError> {
    let (mut asked, mut checks) = (Vec::new(), Vec::new());
    let mut rights: Vec<_> = instance.description.rights.iter().collect();
    // A right that one part requires is not optional for another.
    rights.sort_by_key(|right| right.is_optional);
    for right in rights {
        for verb in right.verbs {
            let question = (verb, right.resource, &right.namespace, &right.name);
            if !asked.contains(&question) {
                asked.push(question);
                checks.extend(
                    (right.is_optional == are_optional).then(|| lacks(context, verb, right)),
                );
            }
        }
    }
    Ok(try_join_all(checks).await?.into_iter().flatten().collect())
}

/// The right in words, if the endpoint does not have it.
async fn lacks(
    context: &Context<'_>,
    verb: &str,
    right: &Right,
) -> Result<Option<String>, ClusterError> {
    let Right { resource, namespace, name, .. } = right;
    let question = json!({"spec": {"resourceAttributes": {
        "verb": verb,
        "group": resource.group,
        "resource": resource.plural,
        "subresource": resource.subresource,
        "namespace": namespace,
        "name": name,
    }}});
    let review: AccessReview = context.create(Resource::ACCESS_REVIEWS, None, &question).await?;
    let name = name.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
    let place = namespace.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
    Ok((!review.status.allowed).then(|| format!("{verb} {resource}{name}{place}")))
}
