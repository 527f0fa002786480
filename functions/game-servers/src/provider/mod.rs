//! Upstream's provider file, which says which plugins are on and which ports they may give out.

use std::ops::RangeInclusive;

use serde::Deserialize;
use serde::de::IgnoredAny;

/// An AWS Network Load Balancer takes no more listeners.
const MAX_NLB_PORTS: usize = 50;

/// The port range of each provider that is enabled.
#[derive(Debug, PartialEq)]
pub(crate) struct Providers {
    pub(crate) kubernetes: Option<RangeInclusive<u16>>,
    pub(crate) aws: Option<RangeInclusive<u16>>,
}

/// The providers that are on when no file is given.
impl Default for Providers {
    fn default() -> Self {
        Self { kubernetes: Some(8000..=9000), aws: None }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(dead_code, reason = "the other providers' tables are accepted, and not read")]
struct File {
    kubernetes: Kubernetes,
    aws: Aws,
    alibabacloud: IgnoredAny,
    hwcloud: IgnoredAny,
    jdcloud: IgnoredAny,
    tencentcloud: IgnoredAny,
    volcengine: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Kubernetes {
    enable: bool,
    #[serde(rename = "hostPort", alias = "hostport")]
    host_port: Ports,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Aws {
    enable: bool,
    nlb: Ports,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Ports {
    min_port: u16,
    max_port: u16,
}

/// What is wrong with a provider file. The message follows the file's path.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum ProviderError {
    #[error("is empty, which would turn every plugin off")]
    Empty,
    #[error("line {line}: {}", .source.message())]
    Toml { line: usize, source: toml::de::Error },
    #[error("[kubernetes.hostPort] needs 0 < min_port < max_port")]
    HostPortRange,
    #[error("[aws.nlb] needs 0 < min_port <= max_port, and at most {MAX_NLB_PORTS} ports")]
    NlbRange,
}

impl Providers {
    /// Refuses what upstream would answer by silently dropping the provider's plugins.
    pub(crate) fn parse(text: &str) -> Result<Self, ProviderError> {
        if text.trim().is_empty() {
            return Err(ProviderError::Empty);
        }
        let File { kubernetes, aws, .. } = toml::from_str(text).map_err(|source| {
            let before = text.bytes().take(source.span().map_or(0, |span| span.start));
            let line = 1 + before.filter(|&byte| byte == b'\n').count();
            ProviderError::Toml { line, source }
        })?;
        let range = |ports: Ports| ports.min_port..=ports.max_port;
        let kubernetes = kubernetes.enable.then(|| range(kubernetes.host_port));
        let aws = aws.enable.then(|| range(aws.nlb));
        if kubernetes.as_ref().is_some_and(|ports| *ports.start() == 0 || ports.len() < 2) {
            return Err(ProviderError::HostPortRange);
        }
        let fits = |ports: &RangeInclusive<u16>| (1..=MAX_NLB_PORTS).contains(&ports.len());
        if aws.as_ref().is_some_and(|ports| *ports.start() == 0 || !fits(ports)) {
            return Err(ProviderError::NlbRange);
        }
        Ok(Self { kubernetes, aws })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn enabled(provider: &str, table: &str, min: i32, max: i32) -> String {
        format!(
            "[{provider}]\nenable = true\n[{provider}.{table}]\nmin_port = {min}\nmax_port = {max}\n"
        )
    }

    #[test]
    fn reads_two_providers_and_passes_over_the_others() {
        let text = enabled("kubernetes", "hostPort", 1, 65535)
            + &enabled("aws", "nlb", 30001, 30050)
            + "[hwcloud.cce.elb]\nblock_ports = []\n";
        let expected = Providers { kubernetes: Some(1..=65535), aws: Some(30001..=30050) };
        assert_eq!(Providers::parse(&text).as_ref(), Ok(&expected));
        let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(Providers::parse(&from_windows), Ok(expected));
    }

    #[test]
    fn the_range_of_a_disabled_provider_does_not_matter() {
        let text = enabled("aws", "nlb", 9, 1).replace("true", "false");
        assert_eq!(Providers::parse(&text), Ok(Providers { kubernetes: None, aws: None }));
    }

    #[test]
    fn says_what_is_wrong() {
        for (text, problem) in [
            (enabled("kubernetes", "hostPort", 80, 80), "[kubernetes.hostPort] needs"),
            (enabled("kubernetes", "hostPort", 0, 80), "[kubernetes.hostPort] needs"),
            (enabled("aws", "nlb", 1, 51), "[aws.nlb] needs"),
            (enabled("aws", "nlb", 2, 1), "[aws.nlb] needs"),
            (enabled("aws", "nlb", 65535, 65536), "line 5: invalid value: integer `65536`"),
            (enabled("aws", "elb", 1, 2), "line 3: unknown field `elb`"),
            (enabled("kubernets", "hostPort", 1, 2), "line 1: unknown field `kubernets`"),
            ("\n[aws".to_owned(), "line 2: "),
            ("\n".to_owned(), "is empty"),
        ] {
            let error = Providers::parse(&text).unwrap_err().to_string();
            assert!(error.starts_with(problem), "{error}");
        }
    }
}
