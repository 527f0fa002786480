//! Reads a file that the command line names.

use std::path::Path;

use crate::exit::usage;

pub fn read_text(path: &Path) -> anyhow::Result<String> {
    shared::file::read_text(path).map_err(|error| usage(format!("{}: {error}", path.display())))
}
