//! A refusal names the exception that nearly matched.

use super::exceptions::mounting;
use super::*;

/// What follows the violations in the refusal of `pod`. Each entry is a change to one that fits.
async fn hints(changes: &[Value], pod: &Value) -> Vec<String> {
    let fitting = json!({
        "namespaces": ["shop"], "containers": ["app"], "images": ["example.com/app:1"],
        "allow": {"hostPathVolumes": ["/var/log"]}, "reason": "why",
    });
    let exceptions: Value = changes.iter().map(|it| merged(fitting.clone(), it.clone())).collect();
    let (webhook, review) =
        (webhook(json!({"exceptions": exceptions})), Review::create("shop", pod.clone()));
    let verdict = Lookup::of(enforcing("baseline", "latest")).review(&webhook, &review).await;
    verdict.denial.unwrap().message.split("; ").skip(1).map(str::to_owned).collect()
}

#[tokio::test]
async fn the_one_thing_that_differs_is_named() {
    for (change, difference) in [
        (json!({"images": ["example.com/app:0"]}), r#"the image "example.com/app:1""#),
        (json!({"containers": ["agent"]}), r#"the container "app""#),
        (json!({"allow": {"hostPathVolumes": ["/var/*"]}}), r#"the value "/var/log""#),
        (
            json!({"allow": {"hostPathVolumes": null, "hostPorts": [80]}}),
            r#"the check "hostPathVolumes""#,
        ),
        (json!({"readOnly": true}), r#"a writable mount of "/var/log""#),
        (json!({"expires": "2001-01-01"}), "its expiry"),
    ] {
        let expected = format!("exceptions[0] matches except for {difference}");
        assert_eq!(hints(&[change], &mounting("/var/log")).await, [expected]);
    }
}

#[tokio::test]
async fn an_entry_that_is_about_something_else_is_not_named() {
    for change in [
        json!({"images": ["example.com/app:0"], "readOnly": true}),
        json!({"images": ["example.com/agent:1"], "containers": ["agent"]}),
        json!({"images": null, "containers": null, "allow": null, "check": "privileged"}),
    ] {
        let hints = hints(std::slice::from_ref(&change), &mounting("/var/log")).await;
        assert!(hints.is_empty(), "{change}: {hints:?}");
    }
}

#[tokio::test]
async fn an_entry_of_another_namespace_is_never_named() {
    for change in [json!({}), json!({"images": ["example.com/app:0"]}), json!({"readOnly": true})] {
        let change = merged(change, json!({"namespaces": ["other"]}));
        let hints = hints(std::slice::from_ref(&change), &mounting("/var/log")).await;
        assert!(hints.is_empty(), "{change}: {hints:?}");
    }
}

#[tokio::test]
async fn the_closest_entry_is_named_once_and_a_sidecar_is_named_for_what_the_pod_shares() {
    let entries = [json!({"containers": ["agent"]}), json!({"readOnly": true})];
    let expected = r#"exceptions[1] matches except for a writable mount of "/var/log""#;
    assert_eq!(hints(&entries, &mounting("/var/log")).await, [expected]);

    let mut pod = mounting("/var/log");
    pod["spec"]["hostPID"] = json!(true);
    pod["spec"]["securityContext"] = json!({"sysctls": [{"name": "kernel.sem"}]});
    let entry = json!({"allow": {"hostNamespaces": ["hostPID"], "sysctls": ["kernel.sem"]}});
    let expected = r#"exceptions[0] matches except for the container "side""#;
    assert_eq!(hints(&[entry], &pod).await, [expected]);
}
