//! A workload makes no call if its template is surely restricted.

use std::collections::BTreeMap;

use shared::description::Hook;
use shared::workload;

use super::entry::failing_open;
use crate::cel::Cel;
use crate::checks::surely;
use crate::policy::Level;

pub(super) fn hook(model: &Hook) -> Hook {
    let passes = Cel::with("pod", &template(), surely::passes(Level::Restricted, "pod"));
    failing_open(model.clone()).only_if("may-violate", !passes)
}

/// The template of the request's object, wherever its kind keeps that.
fn template() -> String {
    let mut kinds_by_path = BTreeMap::<_, Vec<_>>::new();
    for kind in workload::KINDS.iter().filter(|kind| !kind.template.is_empty()) {
        kinds_by_path.entry(kind.template.join(".")).or_default().push(kind.name);
    }
    kinds_by_path.iter().fold("object".to_owned(), |otherwise, (path, kinds)| {
        format!("{} ? object.{path} : {otherwise}", Cel::one_of("request.kind.kind", kinds))
    })
}
