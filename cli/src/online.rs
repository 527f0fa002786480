//! `--online`, which lets `check` and `scan` ask registries and ECR.

use std::time::Duration;

use images::{Lookups, Unjudged};
use tokio::time::Instant;

/// How long the images of one pod may take.
const TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, clap::Args)]
pub struct Online {
    /// Also resolve tags, and check signatures and ECR findings, with your AWS credentials
    #[arg(long)]
    pub online: bool,
}

impl Online {
    /// What may be looked up, from now on.
    pub fn lookups(self) -> Lookups {
        if self.online { Lookups::TagsUntil(Instant::now() + TIMEOUT) } else { Lookups::Offline }
    }
}

/// Why a check of an image gave no result.
pub fn reason<'a>(unjudged: &'a Unjudged) -> &'a str {
    unjudged.failure.as_deref().unwrap_or("it needs --online")
}
