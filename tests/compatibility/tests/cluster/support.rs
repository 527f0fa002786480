//! The one cluster of these tests, and the objects that the release left in another.

use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use compatibility::fixtures::{input, privileged_pod};
use harness::{Cluster, Moto, game, scratch, wait};

/// The cluster, for one test at a time, with no webhook configuration.
pub fn cluster() -> MutexGuard<'static, Cluster> {
    static CLUSTER: LazyLock<Mutex<Cluster>> = LazyLock::new(|| {
        let cluster = Cluster::start();
        game::prepare(&cluster, &input("crds.yaml"));
        cluster.kubectl(&["create", "-f", scratch::text(&input("lookups.yaml"))]).success();
        cluster.into()
    });
    let cluster = CLUSTER.lock().unwrap_or_else(PoisonError::into_inner);
    cluster.kubectl(&["delete", WEBHOOK_CONFIGURATIONS, "--all"]).success();
    wait::until("no webhook is called", || {
        let pods = "/api/v1/namespaces/apps/pods?dryRun=All";
        cluster.api().post(pods, &privileged_pod("web")).status == 201
    });
    cluster
}

pub const WEBHOOK_CONFIGURATIONS: &str =
    "mutatingwebhookconfigurations,validatingwebhookconfigurations";

pub fn moto() -> &'static Moto {
    static MOTO: LazyLock<Moto> = LazyLock::new(Moto::start);
    &MOTO
}

/// The text of `stored/<name>.json`, which is a `List`.
pub fn stored(name: &str) -> String {
    scratch::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("stored/{name}.json")))
}

/// Creates the objects in a `List`.
pub fn create(cluster: &Cluster, list: &str) {
    cluster.kubectl(&["create", "-f", scratch::text(&scratch::file("list.json", list))]).success();
}
