//! Upstream's provider file, which says which plugins are on and which ports they may give out.

mod clouds;
mod port_range;

use std::ops::RangeInclusive;

use serde::Deserialize;
use serde_json::Value;

pub(crate) use clouds::Clouds;
use clouds::Tables;
pub(crate) use port_range::PortRange;

/// An AWS Network Load Balancer takes no more listeners.
const MAX_NLB_PORTS: usize = 50;

/// The port range of each provider that is enabled.
#[derive(Debug, PartialEq)]
pub(crate) struct Providers {
    pub(crate) kubernetes: Option<RangeInclusive<u16>>,
    pub(crate) aws: Option<RangeInclusive<u16>>,
    pub(crate) clouds: Clouds,
    /// Why a cloud that the file enables is off.
    pub(crate) warnings: Vec<String>,
}

/// The providers that are on when no file is given.
impl Default for Providers {
    fn default() -> Self {
        Self {
            kubernetes: Some(8000..=9000),
            aws: None,
            clouds: Clouds::default(),
            warnings: Vec::new(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    kubernetes: Kubernetes,
    aws: Aws,
    alibabacloud: Value,
    hwcloud: Value,
    jdcloud: Value,
    tencentcloud: Value,
    volcengine: Value,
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
    /// Refuses a mistake for which upstream would silently drop Kubernetes' or AWS's plugins.
    pub(crate) fn parse(text: &str) -> Result<Self, ProviderError> {
        if text.trim().is_empty() {
            return Err(ProviderError::Empty);
        }
        let File { kubernetes, aws, alibabacloud, hwcloud, jdcloud, tencentcloud, volcengine } =
            toml::from_str(text).map_err(|source| {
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
        let (clouds, warnings) =
            Tables { alibabacloud, hwcloud, jdcloud, tencentcloud, volcengine }.read();
        Ok(Self { kubernetes, aws, clouds, warnings })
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
    fn reads_a_file_from_any_editor() {
        let text = enabled("kubernetes", "hostPort", 1, 65535)
            + &enabled("aws", "nlb", 30001, 30050)
            + "[hwcloud.cce.elb]\nblock_ports = []\n";
        let expected = Providers {
            kubernetes: Some(1..=65535),
            aws: Some(30001..=30050),
            ..Providers::default()
        };
        assert_eq!(Providers::parse(&text).as_ref(), Ok(&expected));
        let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(Providers::parse(&from_windows), Ok(expected));
    }

    #[test]
    fn the_range_of_a_disabled_provider_does_not_matter() {
        let text = enabled("aws", "nlb", 9, 1).replace("true", "false");
        assert_eq!(
            Providers::parse(&text),
            Ok(Providers { kubernetes: None, ..Providers::default() })
        );
    }

    #[test]
    fn each_cloud_has_upstreams_usable_ports() {
        let table = "{min_port = 10, max_port = 13, block_ports = [11], later_key = 1}";
        let text = format!(
            "alibabacloud = {{enable = true, slb = {table}, nlb = {{min_port = 65535, max_port = 70000}}}}
             hwcloud = {{enable = true, elb = {table}, cce.elb = {{min_port = 9}}}}
             jdcloud = {{enable = true, nlb = {table}}}
             tencentcloud = {{enable = true, clb = 'anything'}}
             volcengine = {{enable = true, clb = {{min_port = 10, max_port = 13, block_ports = [10]}}}}"
        );
        let Providers { clouds, warnings, .. } = Providers::parse(&text).unwrap();
        assert!(clouds.tencent && warnings.is_empty(), "{warnings:?}");
        let pairs = [clouds.alibaba, clouds.huawei].into_iter().flatten().flatten();
        let ranges: Vec<_> = pairs.chain(clouds.jdcloud).chain(clouds.volcengine).collect();
        let usable: Vec<Vec<_>> = ranges.iter().map(|it| it.usable().collect()).collect();
        assert_eq!(
            usable,
            [&[10, 12, 13][..], &[65535], &[10, 12, 13], &[], &[10, 11, 12], &[11, 12]]
        );
        assert!(ranges.iter().all(|range| range.size() == range.usable().count()));
    }

    #[test]
    fn a_mistake_in_a_clouds_tables_turns_only_that_cloud_off() {
        let on = |provider, tables| format!("{provider} = {{enable = true, {tables}}}");
        let slb = |ports| on("alibabacloud", format!("nlb.min_port = 1, slb = {{{ports}}}"));
        let elb = |ports| on("hwcloud", format!("cce.elb.min_port = 1, elb = {{{ports}}}"));
        for (text, problem) in [
            (slb("min_port = 500, max_port = 700, block_ports = [593]"), None),
            (slb("min_port = 500, max_port = 700"), Some("slb needs at most 200 ports")),
            (slb("min_port = 5, max_port = 7, block_ports = [5]"), Some("slb needs block_ports")),
            (slb("min_port = 5, max_port = 7, block_ports = [7]"), Some("slb needs block_ports")),
            (slb("max_port = 7"), Some("slb needs a min_port above 0")),
            (slb("min_port = 'five'"), Some("slb: invalid type: string")),
            (elb("min_port = 500, max_port = 700"), None),
            (elb("min_port = 500, max_port = 701"), Some("elb needs at most 201 ports")),
            (elb("min_port = 65535, max_port = 65536"), Some("elb needs a max_port")),
            (on("hwcloud", "elb.min_port = 1".into()), Some("cce.elb needs a min_port")),
            ("jdcloud = {enable = 'yes'}".into(), Some("enable: invalid type")),
            ("tencentcloud = 1979-05-27".into(), None),
            ("tencentcloud = true".into(), Some("it is not a table")),
            ("volcengine = {enable = false, clb = 1}".into(), None),
        ] {
            let text = format!("{text}\n{}", enabled("aws", "nlb", 1, 2));
            let Providers { aws, clouds, warnings, .. } = Providers::parse(&text).unwrap();
            assert_eq!((aws, warnings.len()), (Some(1..=2), problem.iter().len()), "{text}");
            if let Some(problem) = problem {
                assert!(warnings[0].contains(problem), "{warnings:?}");
                assert_eq!(clouds, Clouds::default());
            }
        }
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
