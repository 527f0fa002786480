//! A check's part of the condition under which an apiserver need not call.

use crate::cel::Cel;

/// Something that is true of a pod only if it passes a check. Every clause may also read `spec`.
///
/// It may be false of a pod that passes, which costs a call and nothing else.
#[derive(PartialEq)]
pub(super) enum Clause {
    /// About the pod's `spec`.
    Spec(Cel),
    /// About each `key` of the pod's `annotations`.
    Annotation(Cel),
    /// About each `volume`.
    Volume(Cel),
    /// About each `container`, of all three kinds.
    Container(Cel),
    /// About the security `context` of each container that has one.
    ContainerContext(Cel),
    /// About each security `context`: the containers' and the pod's.
    AnyContext(Cel),
}

impl Clause {
    /// Each container has a security context.
    pub(super) fn context_required() -> Self {
        Self::Container(Cel::has("container.securityContext"))
    }

    /// Each container has `field` in its security context, unless the pod has it in its own.
    pub(super) fn required_or_inherited(field: &str) -> Self {
        Self::Container(Cel::any(["spec", "container"].map(|it| is_in_context_of(it, field))))
    }

    /// A seccomp or AppArmor profile is absent, or confines.
    pub(super) fn confines(field: &str) -> Self {
        let profile = format!("context.{field}");
        let confines = Cel::one_of(&format!("{profile}.type"), &crate::pod::CONFINING_PROFILES);
        Self::AnyContext(Cel::if_set(&profile, confines))
    }

    /// The annotations whose `key` is meant hold one of `profiles`, or a local one.
    pub(super) fn profile_annotations(is_meant: Cel, profiles: &[&str]) -> Self {
        let is_local = Cel::term("annotations[key].startsWith('localhost/')");
        Self::Annotation(Cel::any([!is_meant, Cel::one_of("annotations[key]", profiles), is_local]))
    }
}

fn is_in_context_of(owner: &str, field: &str) -> Cel {
    let context = format!("{owner}.securityContext");
    Cel::all([Cel::has(&context), Cel::has(&format!("{context}.{field}"))])
}

/// Whether all `clauses` hold of the pod or template at `pod`. It walks each list once.
pub(super) fn join(clauses: &[Clause], pod: &str) -> Cel {
    let [mut spec, mut annotation, mut volume, mut container, mut context, mut pod_context] =
        [const { Vec::new() }; 6];
    for clause in clauses {
        match clause {
            Clause::Spec(holds) => spec.push(holds.clone()),
            Clause::Annotation(holds) => annotation.push(holds.clone()),
            Clause::Volume(holds) => volume.push(holds.clone()),
            Clause::Container(holds) => container.push(holds.clone()),
            Clause::ContainerContext(holds) => context.push(holds.clone()),
            Clause::AnyContext(holds) => {
                context.push(holds.clone());
                pod_context.push(holds.clone());
            }
        }
    }
    spec.push(in_context_of("spec", pod_context));
    container.push(in_context_of("container", context));
    spec.push(each_container(Cel::all(container)));
    spec.push(Cel::each("spec.volumes", "volume", Cel::all(volume)));
    let spec = Cel::with("spec", &format!("{pod}.spec"), Cel::all(spec));
    Cel::all([spec, each_annotation(pod, Cel::all(annotation))])
}

fn in_context_of(owner: &str, parts: Vec<Cel>) -> Cel {
    let context = format!("{owner}.securityContext");
    Cel::if_set(&context, Cel::with("context", &context, Cel::all(parts)))
}

/// The lists are joined, so that the expression has `holds` once and not three times.
fn each_container(holds: Cel) -> Cel {
    let optional = |list| format!("(has(spec.{list}) ? spec.{list} : [])");
    let [init, ephemeral] = ["initContainers", "ephemeralContainers"].map(optional);
    let every = Cel::term(format!("containers.all(container, {holds})"));
    let all = format!("spec.containers + {init} + {ephemeral}");
    Cel::with("containers", &all, Cel::all([Cel::is_short("containers"), every]))
}

fn each_annotation(pod: &str, holds: Cel) -> Cel {
    if holds == Cel::Constant(true) {
        return holds;
    }
    let (metadata, annotations) =
        (format!("{pod}.metadata"), format!("{pod}.metadata.annotations"));
    let every = Cel::term(format!("annotations.all(key, {holds})"));
    let every =
        Cel::with("annotations", &annotations, Cel::all([Cel::is_short("annotations"), every]));
    Cel::if_set(&metadata, Cel::if_set(&annotations, every))
}
