//! `template.yaml`, and the commands that make and read it.

mod command;
mod resources;
mod sam;
mod stack;
mod transforms;
mod upgrade;

use std::path::PathBuf;
use std::sync::LazyLock;

use catalog::Catalog;
use harness::{programs, scratch};
use shared::Endpoint;

static ENDPOINTS: LazyLock<Vec<Endpoint>> =
    LazyLock::new(|| Catalog::builtin().endpoints().to_vec());

fn committed() -> PathBuf {
    programs::repository().join("template.yaml")
}

/// A copy of what `sam build` and `sam deploy` read, with one text replaced in `edited`.
fn checkout(edited: &str, old: &str, new: &str) -> PathBuf {
    let folder = scratch::folder("stack");
    let mut copy = programs::command("cp");
    copy.current_dir(programs::repository()).args(["-r", "--parents"]);
    copy.args(["template.yaml", "samconfig.toml", "config", "scripts/sam-build"]).arg(&folder);
    harness::process::run(&mut copy).success();
    if !edited.is_empty() {
        let file = folder.join(edited);
        scratch::write(&file, scratch::read(&file).replace(old, new));
    }
    folder
}
