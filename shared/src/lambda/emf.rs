//! Metrics in CloudWatch's embedded format: log lines that CloudWatch turns into series.

use std::io::Write;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::env::variable;
use crate::metrics::{Recorder, Sample};

/// Each combination of dimensions is billed as a metric, so only the first labels become
/// dimensions. The others stay on the line, where Logs Insights can group by them.
const DIMENSIONS: usize = 2;

/// Publishes in the namespace that `RAVELIN_METRICS_NAMESPACE` names. Without it, nothing is kept.
pub fn recorder() -> Arc<dyn Recorder> {
    match variable("RAVELIN_METRICS_NAMESPACE") {
        Some(namespace) => Arc::new(EmbeddedMetrics { namespace }),
        None => Arc::new(()),
    }
}

struct EmbeddedMetrics {
    namespace: String,
}

impl Recorder for EmbeddedMetrics {
    fn record(&self, samples: &[Sample]) {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        let share_a_line = |a: &Sample, b: &Sample| {
            a.metric.labels == b.metric.labels && a.labels == b.labels && a.metric != b.metric
        };
        // The response waits for this, and a dispatcher has lines for every hook: one write for all.
        let mut lines = String::new();
        for group in samples.chunk_by(share_a_line) {
            lines += &self.line(group, now).to_string();
            lines.push('\n');
        }
        // Metrics are not worth failing a review for.
        let _ = std::io::stdout().write_all(lines.as_bytes());
    }
}

impl EmbeddedMetrics {
    /// `samples` is not empty, and has one set of labels.
    fn line(&self, samples: &[Sample], timestamp: u128) -> Value {
        let Sample { metric, labels, .. } = &samples[0];
        // The empty set is the total that alarms watch. Listed twice, it would be counted twice.
        let mut dimensions = vec![vec![], metric.labels.iter().take(DIMENSIONS).collect()];
        dimensions.dedup();
        let metrics = samples.iter().map(|Sample { metric, .. }| {
            let unit = if metric.buckets.is_some() { "Seconds" } else { "Count" };
            json!({"Name": metric.name, "Unit": unit})
        });
        let mut line = json!({"_aws": {"Timestamp": timestamp, "CloudWatchMetrics": [{
            "Namespace": self.namespace,
            "Dimensions": dimensions,
            "Metrics": metrics.collect::<Vec<_>>(),
        }]}});
        for (name, value) in metric.labels.iter().zip(labels) {
            // CloudWatch refuses an empty dimension.
            line[name] = if value.is_empty() { "none" } else { value }.into();
        }
        for sample in samples {
            line[sample.metric.name] = sample.value.into();
        }
        line
    }
}
