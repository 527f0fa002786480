//! The scheduled count of exceptions that are about to expire.
//!
//! A function has no timer, and the exception of a long-running pod may go unused for weeks.

use std::time::SystemTime;

use catalog::Catalog;
use shared::metrics::Metric;

use crate::environment;

static EXPIRING: Metric = Metric::counter(
    "ravelin_expiring_exceptions",
    "Exceptions that end within 14 days or have ended, once for each cluster that has them.",
    &[],
);

/// Logs each exception that needs attention, and publishes their number.
///
/// One that has expired still counts: the alarm must not clear just as its pods start to be refused.
pub fn count(catalog: &Catalog) -> anyhow::Result<()> {
    let (configuration, now) = (environment::configuration(catalog)?, SystemTime::now());
    let mut total = 0;
    for cluster in configuration.clusters() {
        for instance in catalog.instances(cluster)? {
            let ends = instance.description.exception_ends().iter();
            for end in ends.filter(|end| end.needs_notice(now)) {
                tracing::warn!(
                    cluster = cluster.name,
                    section = instance.endpoint.section.name,
                    exception = end.exception(),
                    expires = end.date(),
                    expired = end.has_passed(now),
                    "expiring exception",
                );
                total += 1;
            }
        }
    }
    shared::lambda::recorder().record(&[EXPIRING.sample(&[], total.into())]);
    Ok(())
}
