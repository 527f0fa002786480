//! Strategic merge undoes its own diff.

use harness::support::similar_pods::SimilarPods;
use serde_json::json;
use shared::patch::strategic::{apply, diff};

const SEEDS: u64 = 1000;

#[test]
fn applying_a_diff_gives_its_target() {
    for seed in 0..SEEDS {
        let mut pods = SimilarPods::new(seed);
        pods.repeats_keys = seed % 2 == 1;
        let (mut from, to) = (pods.pod(), pods.pod());
        assert_eq!(diff(&from, &from), json!({}));
        let patch = diff(&from, &to);
        apply(&mut from, &patch).unwrap();
        assert!(from == to, "seed {seed}: {} is left to do", json_patch::diff(&from, &to));
    }
}
