//! What ECR's scans say about an image, gathered over pages and architectures.

use std::collections::BTreeMap;
use std::time::Duration;

use aws_sdk_ecr::operation::describe_image_scan_findings::DescribeImageScanFindingsOutput as Page;
use serde::Deserialize;

use crate::cache::Fact;
use crate::error::LookupError;
use crate::limits::MAX_PAGES;

/// How many findings count as one entry of the cache.
const FINDINGS_PER_ENTRY: usize = 50;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Severity {
    Informational,
    Low,
    Medium,
    High,
    Critical,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Finding {
    /// Such as `CVE-2026-1234`.
    pub(crate) id: Box<str>,
    /// `None` for `UNDEFINED`, `UNTRIAGED` and whatever ECR may add.
    pub(crate) severity: Option<Severity>,
}

/// The scan of one architecture.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Scan {
    /// Such as `linux/arm64`. Empty for an image without an index.
    pub(crate) platform: String,
    /// Each id once, at its highest severity.
    pub(crate) findings: Vec<Finding>,
    /// Why it does not count as scanned.
    pub(crate) unscanned: Option<String>,
}

impl Fact for std::sync::Arc<[Scan]> {
    fn max_age(&self) -> Duration {
        if self.iter().all(|scan| scan.unscanned.is_none()) {
            Duration::MAX
        } else {
            Duration::ZERO
        }
    }

    fn weight(&self) -> usize {
        1 + self.iter().map(|scan| scan.findings.len()).sum::<usize>() / FINDINGS_PER_ENTRY
    }
}

impl Scan {
    pub(crate) fn unscanned(why: impl Into<String>) -> Self {
        Self { unscanned: Some(why.into()), ..Self::default() }
    }

    /// Reads every page. `fetch` takes the token of one, and gives `None` if ECR has no such scan.
    pub(super) async fn read<F: Future<Output = Result<Option<Page>, LookupError>>>(
        fetch: impl Fn(Option<String>) -> F,
    ) -> Result<Self, LookupError> {
        let (mut severities, mut token, mut has_end_time) = (BTreeMap::new(), None, false);
        for _ in 0..MAX_PAGES {
            let Some(page) = fetch(token).await? else {
                return Ok(Self::unscanned("ECR has no scan of it"));
            };
            let status = page.image_scan_status().and_then(|it| it.status()).map(|it| it.as_str());
            if !matches!(status, Some("COMPLETE" | "ACTIVE")) {
                return Ok(Self::unscanned(format!(
                    "its status is {}",
                    status.unwrap_or("missing")
                )));
            }
            has_end_time |=
                page.image_scan_findings().is_some_and(|it| it.image_scan_completed_at().is_some());
            for (id, severity) in findings(&page) {
                let highest = severities.entry(Box::from(id.unwrap_or("unnamed"))).or_default();
                *highest = severity.and_then(Severity::parse).max(*highest);
            }
            token = page.next_token.filter(|token| !token.is_empty());
            if token.is_none() {
                // `COMPLETE` can precede the findings by seconds.
                let unscanned = (severities.is_empty() && !has_end_time)
                    .then(|| "its results are not in yet".to_owned());
                let findings =
                    severities.into_iter().map(|(id, severity)| Finding { id, severity });
                return Ok(Self { findings: findings.collect(), unscanned, ..Self::default() });
            }
        }
        Err(LookupError::TooMany(MAX_PAGES, "pages of findings"))
    }
}

/// The id and severity of each open finding, basic or enhanced.
fn findings(page: &Page) -> impl Iterator<Item = (Option<&str>, Option<&str>)> {
    page.image_scan_findings().into_iter().flat_map(|lists| {
        let basic =
            lists.findings().iter().map(|it| (it.name(), it.severity().map(|it| it.as_str())));
        let enhanced = lists.enhanced_findings().iter();
        let open = enhanced.filter(|it| !matches!(it.status(), Some("SUPPRESSED" | "CLOSED")));
        basic.chain(open.map(|it| {
            (it.package_vulnerability_details().and_then(|it| it.vulnerability_id()), it.severity())
        }))
    })
}

impl Severity {
    fn parse(name: &str) -> Option<Self> {
        let all = [Self::Informational, Self::Low, Self::Medium, Self::High, Self::Critical];
        all.into_iter().find(|severity| severity.as_str().eq_ignore_ascii_case(name))
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Informational => "INFORMATIONAL",
            Self::Low => "LOW",
            Self::Medium => "MEDIUM",
            Self::High => "HIGH",
            Self::Critical => "CRITICAL",
        }
    }
}

#[cfg(test)]
mod tests {
    use aws_sdk_ecr::types::{ImageScanFinding, ImageScanFindings, ImageScanStatus};

    use super::*;

    /// moto ignores `nextToken`, so the pages are handed in.
    #[tokio::test]
    async fn every_page_counts_and_an_id_keeps_its_highest_severity() {
        let pages = [("CVE-1", "HIGH"), ("CVE-1", "LOW"), ("CVE-2", "CRITICAL")];
        let fetch = |token: Option<String>| async move {
            let number = token.map_or(0, |token| token.parse().unwrap());
            let (id, severity) = pages[number];
            let finding = ImageScanFinding::builder().name(id).severity(severity.into()).build();
            let page = Page::builder()
                .image_scan_status(ImageScanStatus::builder().status("COMPLETE".into()).build())
                .image_scan_findings(ImageScanFindings::builder().findings(finding).build())
                .set_next_token((number + 1 < pages.len()).then(|| (number + 1).to_string()));
            Ok(Some(page.build()))
        };
        let findings = [("CVE-1", Severity::High), ("CVE-2", Severity::Critical)]
            .map(|(id, severity)| Finding { id: id.into(), severity: Some(severity) });
        assert_eq!(
            Scan::read(fetch).await,
            Ok(Scan { findings: findings.into(), ..Scan::default() })
        );
    }
}
