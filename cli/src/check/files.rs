//! From the paths on the command line to text.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use shared::file::{ReadError, read_text, read_text_from};

pub const STDIN: &str = "<stdin>";

/// One file, or standard input.
pub struct Source {
    pub name: String,
    /// Whether it was found in a folder, where files that are no manifests are common.
    pub is_found: bool,
    pub text: Result<String, ReadError>,
}

/// Each file once, those of a folder in the order of their names.
pub fn read(paths: &[PathBuf]) -> Vec<Source> {
    let mut sources = Vec::new();
    let mut pending: Vec<_> = paths.iter().rev().map(|path| (path.clone(), false)).collect();
    // Also ends a loop of links.
    let mut seen = HashSet::new();
    while let Some((path, is_found)) = pending.pop() {
        if !seen.insert(fs::canonicalize(&path).unwrap_or_else(|_| path.clone())) {
            continue;
        }
        let mut name = path.strip_prefix("./").unwrap_or(&path).to_string_lossy().into_owned();
        let text = if path == Path::new("-") {
            name = STDIN.to_owned();
            read_text_from(io::stdin().lock())
        } else if path.is_dir() {
            match entries(&path) {
                Ok(entries) if entries.is_empty() && !is_found => Ok(String::new()),
                Ok(entries) => {
                    pending.extend(entries.into_iter().rev().map(|entry| (entry, true)));
                    continue;
                }
                Err(error) => Err(error.into()),
            }
        } else {
            read_text(&path)
        };
        sources.push(Source { name, is_found, text });
    }
    sources
}

/// A folder's manifests, and its folders unless they are hidden, as `.git` is.
fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        if path.is_dir() {
            return !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        }
        let extension = path.extension().unwrap_or_default();
        // Opening a pipe would wait for ever. A broken link is kept, to be reported.
        ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
            && (path.is_file() || !path.exists())
    });
    paths.sort();
    Ok(paths)
}
