//! Reads the files that the command line names. One that cannot be read is bad usage.

use std::path::Path;

use shared::file::{self, ReadError};

use crate::exit::usage;

pub fn read_text(path: &Path) -> anyhow::Result<String> {
    file::read_text(path).map_err(|error| unreadable(path, &error))
}

pub fn read_pem(path: &Path) -> anyhow::Result<String> {
    file::read_pem(path).map_err(|error| unreadable(path, &error))
}

fn unreadable(path: &Path, error: &ReadError) -> anyhow::Error {
    usage(format!("{}: {error}", path.display()))
}
