//! Tags become digests.

use harness::{Emulator, Environment, programs};

use super::*;

#[test]
fn the_functions_pin_and_judge_every_kind_of_container_and_image_volumes() {
    let front = front(Call::forward);
    let environment = Environment::new().config(&config(&signed_section(&front)));
    let [pinner, policy] = ["image-pin", "image-policy"]
        .map(|it| Emulator::start(&programs::binary(it), &environment));
    let pod = |image: &str| {
        let spec = json!({
            "initContainers": [{"name": "setup", "image": image}],
            "ephemeralContainers": [{"name": "debug", "image": image}],
            "volumes": [{"name": "tmp", "emptyDir": {}}, {"name": "model", "image": {"reference": image}}],
            "unheardOf": 1,
        });
        Review::create("shop", merged(pod_with(&[image]), json!({"spec": spec})))
    };
    let (tagged, pinned) = (pod(&front.tagged(&LEGACY)), pod(&front.pinned(&LEGACY)));
    assert_eq!(pin(&pinner, &tagged), pinned.0["request"]["object"]);
    let methods: Vec<_> = front.take_calls().into_iter().map(|call| call.method).collect();
    assert_eq!(methods, ["HEAD"], "one image is resolved once");
    let recorded = pinner.review(PIN, &tagged)["auditAnnotations"]["pinned"].clone();
    assert_mentions(
        text(&recorded),
        &format!(r#"volume "model": image "{}""#, front.tagged(&LEGACY)),
    );
    assert_eq!(pinner.review(PIN, &pinned).get("patch"), None);
    assert_allowed(&policy.review(VALIDATE, &pinned));

    let unsigned = front.pinned(&UNSIGNED);
    let verdict = policy.review(VALIDATE, &pod(&unsigned));
    let subjects = refusal(&verdict).split("; ").filter_map(|it| Some(it.split_once(": image")?.0));
    assert_eq!(
        Vec::from_iter(subjects),
        [
            r#"init container "setup""#,
            r#"container "app""#,
            r#"ephemeral container "debug""#,
            r#"volume "model""#
        ]
    );
}

#[test]
fn a_tag_is_never_cached_and_latest_is_spelt_out() {
    let front = front(Call::forward);
    let (server, path) = (serve(&front.section(json!({}))), scratch::unique("moving"));
    for _ in 0..2 {
        let image = REGISTRY.push(&path, "latest");
        let pod = pin(&server, &creation(&format!("{}/{path}", front.host())));
        assert_eq!(pod, pod_with(&[front.pinned(&image)]));
    }
    let unknown = format!("{}/{path}:2", front.host());
    assert_eq!(
        refusal(&server.review(PIN, &creation(&unknown))),
        format!(
            r#"container "app": image "{unknown}" is not in its registry: correct the name or tag, or push it"#
        )
    );
    assert!(front.take_calls().iter().all(|call| call.connection == 0), "the connection is kept");
}

#[test]
fn an_index_of_either_type_is_pinned_as_a_whole_with_or_without_the_digest_header() {
    let amd = new_image();
    let arm = REGISTRY.push_for("linux/arm64", &amd.path, "arm");
    let indexes = [("oci", &[][..]), ("list", &["--docker-empty-base"])]
        .map(|(tag, flags)| REGISTRY.push_index(tag, &[&amd, &arm], flags));
    for front in
        [front(Call::forward), front(|call| call.forward().header("docker-content-digest", ""))]
    {
        let server = serve(&front.section(json!({})));
        let pod = pod_with(&indexes.each_ref().map(|it| front.tagged(it)));
        let pinned = pod_with(&indexes.each_ref().map(|it| front.pinned(it)));
        assert_eq!(pin(&server, &Review::create("shop", pod)), pinned);
    }
}

#[test]
fn schema_1_is_refused() {
    // The registry no longer takes such a manifest, so the front has to serve it.
    let front = front(|call| {
        let media_type = "application/vnd.docker.distribution.manifest.v1+prettyjws";
        Answer::ok(json!({"schemaVersion": 1, "name": call.target, "fsLayers": []}))
            .header("content-type", media_type)
            .header("docker-content-digest", &UNSIGNED.digest)
    });
    let verdict = serve(&front.section(json!({}))).review(PIN, &creation(&front.tagged(&UNSIGNED)));
    assert_mentions(refusal(&verdict), "has a manifest of the retired schema 1: push it again");
}

#[test]
fn warn_only_changes_and_refuses_nothing_and_still_judges_a_tag() {
    let front = front(Call::forward);
    let server = serve(&merged(signed_section(&front), json!({"warnOnly": true})));
    let unsigned = front.tagged(&UNSIGNED);
    assert_eq!(pin(&server, &creation(&unsigned)), pod_with(&[&unsigned]));
    assert!(front.take_calls().is_empty());

    let verdict = validate(&server, &unsigned);
    assert_allowed(&verdict);
    let expected = format!(
        r#"would be denied without warnOnly: container "app": image "{unsigned}" has no signature"#
    );
    assert_mentions(text(&verdict["warnings"][0]), &expected);
    assert_eq!(validate(&server, &front.tagged(&BUNDLED)).get("warnings"), None);
}
