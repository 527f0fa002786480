//! Clusters with the same settings share the reading of them, and nothing else.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::*;

thread_local! {
    static READS: Cell<usize> = const { Cell::new(0) };
}

/// Warns with its cluster, its limit, and how many reviews it has seen.
struct Counter<const SHARES: bool> {
    cluster: String,
    limit: u8,
    reviews: AtomicUsize,
}

shared::view! {
    struct Settings {
        limit: u8,
    }
}

impl<const SHARES: bool> Webhook for Counter<SHARES> {
    const NAME: &'static str = "counter";
    const PATH: &'static str = "/counter";
    const SECTION: &'static str = "counter";

    type Answer = Verdict;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        READS.set(READS.get() + 1);
        let (cluster, Settings { limit }) = (section.cluster().to_owned(), section.parse()?);
        Ok((cluster != "default").then(|| Self { cluster, limit, reviews: 0.into() }))
    }

    fn for_cluster(&self, name: &str) -> Option<Self> {
        SHARES.then(|| Self { cluster: name.to_owned(), limit: self.limit, reviews: 0.into() })
    }

    fn describe(&self) -> Description {
        Description::default()
    }

    async fn review(&self, _: &Request, _: &Context<'_>) -> Result<Verdict, Failure> {
        let reviews = self.reviews.fetch_add(1, Relaxed) + 1;
        Ok(Verdict::allow().warn(format!("{} {} {reviews}", self.cluster, self.limit)))
    }
}

/// Forty clusters, of which the odd ones have another limit.
fn forty_clusters() -> String {
    let cluster = |n: usize| format!("  c{n}: {}\n", ["{}", "{counter: {limit: 2}}"][n % 2]);
    format!("counter: {{limit: 1}}\nclusters:\n{}", (0..40).map(cluster).collect::<String>())
}

async fn assert_clusters_are_apart(served: &Served) {
    for expected in ["c0 1 1", "c1 2 1", "c38 1 1", "c39 2 1", "c38 1 2"] {
        let path = format!("/counter/{}", expected.split(' ').next().unwrap());
        assert_eq!(served.review(&path, json!({})).await["warnings"], json!([expected]));
    }
}

#[tokio::test]
async fn equal_settings_are_read_once() {
    assert_clusters_are_apart(&serve_own::<Counter<true>>(&forty_clusters()).unwrap()).await;
    assert_eq!(READS.get(), 3, "the top level, where it is off, and one for each limit");
}

#[tokio::test]
async fn an_endpoint_that_does_not_ask_to_share_is_configured_for_each_cluster() {
    assert_clusters_are_apart(&serve_own::<Counter<false>>(&forty_clusters()).unwrap()).await;
    assert_eq!(READS.get(), 41);
}

#[test]
fn a_bad_setting_of_the_last_cluster_stops_the_start() {
    let settings = format!("{}  z: {{counter: {{limit: -1}}}}\n", forty_clusters());
    let error = serve_own::<Counter<true>>(&settings).err().unwrap().to_string();
    assert!(error.starts_with("configuration:45: clusters.z.counter.limit: invalid"), "{error}");
}
