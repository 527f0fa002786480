//! Writes the AdmissionReview that a downstream receives.

use bytes::Bytes;
use serde_json::value::RawValue;
use shared::Request;
use shared::review::Attributes;

use crate::hook::Downstream;
use crate::transport::Body;

pub(crate) const REVIEW_VERSIONS: [&str; 2] = [V1, "admission.k8s.io/v1beta1"];
pub(super) const V1: &str = "admission.k8s.io/v1";
pub(super) const KIND: &str = "AdmissionReview";

/// The end of a review, from its objects on. They can be megabytes, so all hooks share one copy.
pub(crate) struct Objects(Bytes);

impl Objects {
    pub(crate) fn new(object: Option<&RawValue>, request: &Request) -> Self {
        let [new, old] =
            [object, request.old_object.as_deref()].map(|raw| raw.map_or("null", RawValue::get));
        Self([r#","object":"#, new, r#","oldObject":"#, old, "}}"].concat().into())
    }
}

pub(super) fn encode(hook: &Downstream, uid: &str, request: &Request, objects: &Objects) -> Body {
    let mut attributes = Attributes::of(request);
    if hook.shadow {
        attributes.make_dry_run();
    }
    let fields = serde_json::to_string(&attributes).expect("attributes are JSON");
    let (version, fields) = (hook.review_version, &fields[1..fields.len() - 1]);
    let head =
        format!(r#"{{"kind":"{KIND}","apiVersion":"{version}","request":{{"uid":"{uid}",{fields}"#);
    Body { head: head.into(), tail: objects.0.clone() }
}
