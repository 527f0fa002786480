//! What `validate` found, and what it did not look at.

use std::collections::HashSet;

use anyhow::ensure;
use shared::config::Configuration;

use crate::output::{self, BAD, CAUTION, FAINT, GOOD, PLAIN, Page};
use crate::samconfig::SamConfig;

#[derive(Default)]
pub struct Findings {
    pub problems: Vec<String>,
    pub warnings: Vec<String>,
    pub not_checked: Vec<&'static str>,
}

impl Findings {
    pub fn report(
        mut self,
        configuration: &Configuration,
        sam: Option<&SamConfig>,
    ) -> anyhow::Result<()> {
        // Every cluster and endpoint that reads a setting finds its mistake.
        let mut seen = HashSet::new();
        self.problems.retain(|problem| seen.insert(problem.clone()));
        self.warnings.retain(|warning| seen.insert(warning.clone()));

        let mut page = Page::new();
        for problem in &self.problems {
            page.line(&[(BAD, "problem      "), (PLAIN, problem)]);
        }
        for warning in &self.warnings {
            page.line(&[(CAUTION, "warning      "), (PLAIN, warning)]);
        }
        let clusters = output::count(configuration.clusters().len(), "cluster");
        let host = sam.map_or("`ravelin serve`".to_owned(), |sam| {
            format!("the stack of {}", sam.file.path.display())
        });
        page.line(&[(GOOD, "checked      "), (PLAIN, &format!("{clusters}, for {host}"))]);
        for skipped in &self.not_checked {
            page.line(&[(FAINT, "not checked  "), (PLAIN, skipped)]);
        }
        output::raw(&page.text)?;
        ensure!(
            self.problems.is_empty(),
            "{} found",
            output::count(self.problems.len(), "problem")
        );
        Ok(())
    }
}
