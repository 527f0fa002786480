//! `/proc` mount type: the baseline rule, without the exception for user namespaces.

use super::check::{Check, since};
use super::proc_mount;
use crate::policy::Level;

pub(super) static CHECK: Check = Check {
    id: "procMount_restricted",
    level: Level::Restricted,
    replaces: Some(&proc_mount::CHECK),
    revisions: &[since(35, proc_mount::find)],
    surely: proc_mount::surely,
    word: proc_mount::word,
};
