//! The scan of every cluster of a configuration.

use futures_util::{StreamExt, stream};
use shared::config::ClusterConfig;

use super::cluster::Scan;
use super::report::ClusterReport;
use crate::options::{Common, client_among};
use crate::output::{self, count};

/// Each holds a page of objects in memory, and may run a credential plugin.
const CLUSTERS_AT_ONCE: usize = 8;

/// A report for each cluster, in their order. One that cannot be scanned stops no other.
pub async fn scan_all(
    scan: &Scan<'_>,
    common: &Common,
    clusters: &[ClusterConfig],
) -> Vec<ClusterReport> {
    let scan_one = async |(index, cluster): (usize, &ClusterConfig)| {
        let outcome =
            async { scan.run(cluster, &client_among(common, cluster, clusters).await?).await };
        let unscanned = |error| ClusterReport {
            name: cluster.name.clone(),
            error: Some(format!("{error:#}")),
            ..ClusterReport::default()
        };
        (index, outcome.await.map_or_else(unscanned, |(report, _)| report))
    };
    output::note(format_args!("scanning {}", count(clusters.len(), "cluster")));
    let scans = stream::iter(clusters.iter().enumerate()).map(scan_one);
    let (mut scans, mut reports) = (scans.buffer_unordered(CLUSTERS_AT_ONCE), Vec::new());
    while let Some((index, report)) = scans.next().await {
        let pods = count(report.namespaces.iter().map(|row| row.pods).sum(), "pod");
        let result = match report.error {
            Some(_) => "not scanned".to_owned(),
            None => format!("{pods} in {}", count(report.namespaces.len(), "namespace")),
        };
        output::note(format_args!(
            "[{}/{}] {}: {result}",
            reports.len() + 1,
            clusters.len(),
            report.name
        ));
        reports.push((index, report));
    }
    reports.sort_by_key(|(index, _)| *index);
    reports.into_iter().map(|(_, report)| report).collect()
}
