//! One burst: a new cluster whose controllers all start at once, on a pool without instances.

use std::path::Path;
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use harness::support::common::pod_security_config;
use harness::throttle::Throttle;
use harness::{Cluster, Environment, Moto, api, front, generate, scratch, wait};
use serde_json::{Value, json};

use crate::pool::{Counts, Limits, Pool};

/// Each has a client of its own, which makes at most 20 requests a second after a burst of 30.
const CONTROLLERS: [(&str, &str); 4] = [
    ("ReplicaSet", "replicaset-controller"),
    ("ReplicationController", "replicationcontroller-controller"),
    ("StatefulSet", "statefulset-controller"),
    ("Job", "job-controller"),
];
const BASELINE: [(&str, &str); 1] = [("pod-security.kubernetes.io/enforce", "baseline")];
const GIVE_UP_AFTER: Duration = Duration::from_secs(600);
const THROTTLED_FOR: Duration = Duration::from_secs(2);
const UNTHROTTLED_FOR: Duration = Duration::from_secs(8);

pub struct Plan {
    pub title: &'static str,
    pub workloads_per_controller: usize,
    pub replicas: usize,
    pub limits: Limits,
    pub throttles_lookups: bool,
}

pub struct Outcome {
    pub admitted: usize,
    pub violators_admitted: usize,
    pub throttled_lookups: usize,
    pub counts: Counts,
    /// From the first review to the last pod.
    pub time: Duration,
}

impl Plan {
    pub fn pods(&self) -> usize {
        CONTROLLERS.len() * self.workloads_per_controller * self.replicas
    }

    pub fn run(&self, binary: &Path, moto: &Moto) -> Outcome {
        let cluster = Cluster::start();
        let (user, secret) = (cluster.user_with_rbac("ravelin", &[]), scratch::unique("ravelin"));
        moto.create_secret(&secret, &scratch::read(&cluster.kubeconfig(&user)));
        let [ordinary, violators] = self.create_workloads(&cluster);

        let pool =
            Arc::new(Pool::new(binary.into(), Environment::new().secret(moto.url(), &secret)));
        let served = Arc::clone(&pool);
        // The worst case: every call fails closed, so every throttle reaches a controller.
        let config = pod_security_config(json!({"prefilter": false}));
        front::register(&cluster, &["--config", scratch::text(&config)], move |request| {
            served.answer(request)
        });
        wait::until("the webhook is called", || {
            let path = format!("/api/v1/namespaces/{violators}/pods?dryRun=All");
            cluster.api().post(&path, &generate::privileged_pod("web")).status == 403
        });
        pool.reset(self.limits);

        let throttle = || self.throttles_lookups.then(|| Throttle::start(&cluster, &user));
        let mut lookups = throttle();
        let controllers = cluster.start_controllers(&CONTROLLERS.map(|(_, name)| name));
        controllers.wait_until("the first pod is reviewed", || pool.counts().requests > 0);
        let started = Instant::now();
        let is_over = || {
            let is_done =
                count_pods(&cluster, &ordinary) >= self.pods() && pool.counts().denied > 0;
            is_done || started.elapsed() > GIVE_UP_AFTER
        };
        let go_on_for = |time| {
            let until = Instant::now() + time;
            while Instant::now() < until && !is_over() {
                sleep(Duration::from_millis(250));
            }
        };
        let mut throttled_lookups = 0;
        loop {
            go_on_for(THROTTLED_FOR);
            if let Some(throttle) = lookups.as_ref().filter(|_| throttled_lookups == 0) {
                // On a slow machine, no instance has got as far as a lookup yet.
                wait::until("a lookup is throttled", || throttle.rejected() > 0);
            }
            throttled_lookups += lookups.take().map_or(0, |throttle| throttle.rejected());
            go_on_for(UNTHROTTLED_FOR);
            if is_over() {
                break;
            }
            lookups = throttle();
        }
        Outcome {
            time: started.elapsed(),
            admitted: count_pods(&cluster, &ordinary),
            violators_admitted: count_pods(&cluster, &violators),
            throttled_lookups,
            counts: pool.counts(),
        }
    }

    /// Returns the namespace of those that pass `baseline`, and that of one that does not.
    fn create_workloads(&self, cluster: &Cluster) -> [String; 2] {
        let [ordinary, violators] = [(); 2].map(|()| cluster.namespace(&BASELINE));
        let create = |namespace: &str, kind, pod: Value| {
            let mut workload = generate::workload(kind, &pod);
            let size = if kind == "Job" { "parallelism" } else { "replicas" };
            workload["spec"][size] = json!(self.replicas);
            if kind == "StatefulSet" {
                // No pod ever becomes ready here.
                workload["spec"]["podManagementPolicy"] = json!("Parallel");
            }
            cluster.api().post(&api::collection_of(namespace, &workload), &workload).success();
        };
        for (kind, _) in CONTROLLERS {
            for _ in 0..self.workloads_per_controller {
                create(&ordinary, kind, generate::baseline_pod(&scratch::unique("app")));
            }
        }
        create(&violators, "ReplicaSet", generate::privileged_pod("web"));
        [ordinary, violators]
    }
}

fn count_pods(cluster: &Cluster, namespace: &str) -> usize {
    let page = cluster.api().get(&format!("/api/v1/namespaces/{namespace}/pods?limit=1")).success();
    let remaining = page["metadata"]["remainingItemCount"].as_u64().unwrap_or(0);
    page["items"].as_array().map_or(0, Vec::len) + remaining as usize
}
