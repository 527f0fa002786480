//! Tokens, which go to files that only their owner can read, and never to the terminal.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::rand::{SystemRandom, generate};
use shared::callers::Digest;

use crate::file::read_text;

pub struct Token {
    file: PathBuf,
    text: String,
}

impl Token {
    /// The token in `file`, so that a second run prints the same steps, or else a new one.
    pub fn at(file: PathBuf) -> anyhow::Result<Self> {
        let text = if file.exists() {
            read_text(&file)?.trim().to_owned()
        } else {
            let random =
                generate::<[u8; 32]>(&SystemRandom::new()).map_err(|_| anyhow!("no randomness"))?;
            // The prefix is for secret scanners.
            format!("rvl_{}", BASE64_URL_SAFE_NO_PAD.encode(random.expose()))
        };
        Ok(Self { file, text })
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.text)
    }

    pub fn save(&self) -> anyhow::Result<()> {
        let save = || {
            let folder = self.file.parent().unwrap_or(Path::new("."));
            std::fs::create_dir_all(folder)?;
            let mut staged = tempfile::NamedTempFile::new_in(folder)?;
            writeln!(staged, "{}", self.text)?;
            staged.persist(&self.file).map(drop).map_err(std::io::Error::from)
        };
        save().with_context(|| format!("cannot write {}", self.file.display()))
    }
}
