//! A text file that is written back as it was found: in its encoding, with its permissions.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use shared::file::read_text_from;

use crate::exit::usage;

pub struct TextFile {
    pub path: PathBuf,
    pub text: String,
    encoding: Encoding,
    /// What is on the disk.
    saved: Vec<u8>,
}

enum Encoding {
    Utf8,
    Utf8WithMark,
    Utf16(fn(u16) -> [u8; 2]),
}

impl TextFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let saved = fs::read(path).map_err(|e| usage(format!("{}: {e}", path.display())))?;
        let text =
            read_text_from(&*saved).map_err(|e| usage(format!("{}: {e}", path.display())))?;
        let encoding = match saved[..] {
            [0xef, 0xbb, 0xbf, ..] => Encoding::Utf8WithMark,
            [0xff, 0xfe, ..] => Encoding::Utf16(u16::to_le_bytes),
            [0xfe, 0xff, ..] => Encoding::Utf16(u16::to_be_bytes),
            _ => Encoding::Utf8,
        };
        Ok(Self { path: path.to_owned(), text, encoding, saved })
    }

    /// A file that does not exist yet.
    pub fn new(path: &Path, text: String) -> Self {
        Self { path: path.to_owned(), text, encoding: Encoding::Utf8, saved: Vec::new() }
    }

    /// Replaces the file in one step. Returns whether there was anything to change.
    pub fn save(&self) -> anyhow::Result<bool> {
        let marked = format!("\u{feff}{}", self.text);
        let bytes = match self.encoding {
            Encoding::Utf8 => self.text.clone().into_bytes(),
            Encoding::Utf8WithMark => marked.into_bytes(),
            Encoding::Utf16(bytes) => marked.encode_utf16().flat_map(bytes).collect(),
        };
        if bytes == self.saved {
            return Ok(false);
        }
        self.replace(&bytes).with_context(|| format!("cannot write {}", self.path.display()))?;
        Ok(true)
    }

    fn replace(&self, bytes: &[u8]) -> io::Result<()> {
        // A link stays a link.
        let target = self.path.canonicalize().or_else(|_| std::path::absolute(&self.path))?;
        let mut staged = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
        staged.write_all(bytes)?;
        if let Ok(metadata) = target.metadata() {
            staged.as_file().set_permissions(metadata.permissions())?;
        }
        staged.as_file().sync_all()?;
        staged.persist(target)?;
        Ok(())
    }
}

/// The line ending that `text` uses.
pub fn line_ending(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}
