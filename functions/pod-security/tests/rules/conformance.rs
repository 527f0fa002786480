//! Upstream's own fixtures.

use std::io::{BufRead, BufReader};
use std::path::Path;

use super::*;

#[tokio::test]
#[ignore = "needs upstream's fixtures in RAVELIN_CONFORMANCE_DIR"]
async fn conformance_every_fixture_gets_upstreams_verdict() {
    let folder = std::env::var("RAVELIN_CONFORMANCE_DIR").expect("RAVELIN_CONFORMANCE_DIR is set");
    let file =
        std::fs::File::open(Path::new(&folder).join("pod-security-fixtures.jsonl.gz")).unwrap();
    let (webhook, mut count) = (webhook(json!({})), 0);
    let (enforcing_entries, mut spared) = (prefilter::Enforcing::new(), 0);
    for line in BufReader::new(flate2::read::GzDecoder::new(file)).lines() {
        let mut fixture: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let mut pod = fixture["pod"].take();
        // The one default of an apiserver's that changes a verdict.
        for volume in
            pod["spec"].get_mut("volumes").and_then(Value::as_array_mut).into_iter().flatten()
        {
            if volume.as_object().unwrap().len() == 1 {
                volume["emptyDir"] = json!({});
            }
        }
        spared += enforcing_entries.assert_sound(&pod);
        let [level, version] = ["level", "version"].map(|key| fixture[key].as_str().unwrap());
        let verdict = Lookup::of(enforcing(level, version))
            .review(&webhook, &Review::create("shop", pod))
            .await;
        let expected = (fixture["expect"] == "fail").then_some(403);
        assert_eq!(
            verdict.denial.as_ref().map(|status| status.code),
            expected,
            "{fixture}: {verdict:?}"
        );
        count += 1;
    }
    assert_eq!(count, 4537);
    assert!(spared > 1000, "{spared}");
}
