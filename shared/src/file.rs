//! The one reader of the files that users hand over: UTF-8, or UTF-16 with a byte-order mark, as
//! Notepad and PowerShell save it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MAX_BYTES: u64 = 64 << 20;

/// Why a file gave no text. The caller names the file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// It could not be opened or read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is larger than anything that Ravelin has a use for.
    #[error("larger than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    /// It is binary, or in another encoding.
    #[error("not UTF-8 or UTF-16 text")]
    NotText,
}

/// The text of a file, without its byte-order mark.
pub fn read_text(path: &Path) -> Result<String, ReadError> {
    read_text_from(File::open(path)?)
}

/// Like [`read_text`], for standard input or a secret.
pub fn read_text_from(source: impl Read) -> Result<String, ReadError> {
    let bytes = read_bytes(source)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    // The YAML parser takes a NUL for the end, and would pass over the rest in silence.
    if is_malformed || text.contains('\0') { Err(ReadError::NotText) } else { Ok(text.into()) }
}

/// Like [`read_text`], but a byte that is no text is replaced. Around its blocks, a PEM file may have
/// anything, such as a name in Latin-1.
pub fn read_pem(path: &Path) -> Result<String, ReadError> {
    Ok(encoding_rs::UTF_8.decode(&read_bytes(File::open(path)?)?).0.into())
}

fn read_bytes(source: impl Read) -> Result<Vec<u8>, ReadError> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES { Err(ReadError::TooLarge) } else { Ok(bytes) }
}
