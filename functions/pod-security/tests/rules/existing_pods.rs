//! The scan of a namespace that has more pods than can be checked.

use super::*;

#[tokio::test]
async fn replicas_wait_so_that_a_pod_listed_after_thousands_of_them_is_checked() {
    let owner = json!([{"uid": "replica-set", "controller": true}]);
    let replica =
        |index| json!({"metadata": {"name": format!("a-{index}"), "ownerReferences": owner}});
    let mut pods: Vec<_> = (0..3000).map(replica).collect();
    pods.push(json!({"metadata": {"name": "last"}, "spec": {"hostPID": true}}));
    pods.push(json!({"metadata": {"name": "exempt"}, "spec": {"hostPID": true, "runtimeClassName": "kata"}}));

    let webhook = webhook(json!({"exemptions": {"runtimeClasses": ["kata"]}}));
    let review = Review::update("shop", namespace(&json!({})), enforcing("baseline", "latest"));
    let warnings = Lookup::of(json!({"items": pods})).review(&webhook, &review).await.warnings;

    // A slow machine may run out of time before the limit of 3000.
    let count =
        warnings[0].strip_prefix("new PodSecurity enforce level only checked against the first ");
    let count: usize =
        count.unwrap().strip_suffix(" of 3001 existing pods").unwrap().parse().unwrap();
    assert!(count <= 3000);
    let heading = r#"existing pods in namespace "shop" violate the new PodSecurity enforce level "baseline:latest""#;
    assert_eq!(warnings[1..], [heading, "last: host namespaces"]);
}
