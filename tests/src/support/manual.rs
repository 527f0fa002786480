//! The examples in `README.md` and `docs/`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::{programs, scratch};

/// A fenced block.
pub struct Block {
    /// Its page and line.
    pub place: String,
    /// Its lines, without the indentation of its fence.
    pub text: String,
}

/// A command in a `console` block, and the output that the page shows for it.
pub struct Example {
    /// The page and line of its block.
    pub place: String,
    /// What follows the prompt.
    pub command: String,
    shown: String,
}

/// Every block in `language`, on every page.
pub fn blocks(language: &str) -> Vec<Block> {
    let docs = fs::read_dir(programs::repository().join("docs")).expect("docs/ can be read");
    let mut pages: Vec<PathBuf> = docs.map(|it| it.expect("docs/ can be read").path()).collect();
    pages.retain(|page| page.extension().is_some_and(|it| it == "md"));
    pages.push(programs::repository().join("README.md"));

    let mut blocks = Vec::new();
    for page in pages {
        let content = scratch::read(&page);
        let mut lines = (1..).zip(content.lines());
        while let Some((number, line)) = lines.next() {
            if line.trim().strip_prefix("```") != Some(language) {
                continue;
            }
            let indent = line.len() - line.trim_start().len();
            let body = lines.by_ref().map(|(_, line)| line).take_while(|it| it.trim() != "```");
            let text = body.flat_map(|line| [line.get(indent..).unwrap_or_default(), "\n"]);
            let place = format!("{}:{number}", page.display());
            blocks.push(Block { place, text: text.collect() });
        }
    }
    blocks
}

/// Every command of every `console` block.
pub fn examples() -> Vec<Example> {
    let mut examples = Vec::new();
    for Block { place, text } in blocks("console") {
        let text = format!("\n{}", text.replace("\\\n", ""));
        for part in text.split("\n$ ").skip(1) {
            let (command, shown) = part.split_once('\n').unwrap_or((part, ""));
            let (command, shown) = (command.to_owned(), shown.to_owned());
            examples.push(Example { place: place.clone(), command, shown });
        }
    }
    examples
}

impl Example {
    /// A shell in the repository's root that runs the command, followed by `suffix`.
    pub fn shell(&self, suffix: &str) -> Command {
        let mut shell = programs::command("sh");
        programs::with_binaries_on_path(&mut shell).current_dir(programs::repository());
        shell.arg("-c").arg(format!("{} {suffix}", self.command));
        shell
    }

    /// Says how `printed` differs from the page. A page may stop early, and `...` skips lines.
    pub fn difference(&self, printed: &str) -> Option<String> {
        let (mut lines, mut may_skip) = (printed.lines(), false);
        for shown in self.shown.lines() {
            let is_gap = matches!(shown.trim(), "..." | "…");
            let is_found = is_gap
                || if may_skip { lines.any(|it| it == shown) } else { lines.next() == Some(shown) };
            if !is_found {
                let Self { place, command, .. } = self;
                return Some(format!("{place} shows\n{shown}\nbut `{command}` prints\n{printed}"));
            }
            may_skip = is_gap;
        }
        None
    }
}
