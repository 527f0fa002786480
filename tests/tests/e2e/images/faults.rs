//! A registry that is slow, wrong or oversized is Ravelin's failure: never a pass, and never "unsigned".

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};

use harness::endpoint::{Request, verdict};

use super::*;

type Fault = fn(&Call) -> Answer;

/// A front that has `fault` answer the paths that hold `part`.
fn faulty(part: &'static str, fault: Fault) -> Front {
    front(move |call| if call.target.contains(part) { fault(call) } else { call.forward() })
}

/// The registry's answer, with a space added.
fn altered(call: &Call) -> Answer {
    match call.forward() {
        Answer::Http(code, headers, body) => Answer::Http(code, headers, body + " "),
        other => other,
    }
}

fn empty_index() -> Answer {
    Answer::ok(json!({"schemaVersion": 2, "manifests": []}))
}

#[test]
fn each_fault_is_named() {
    let cases: [(&Image, &str, Fault, &str); 15] = [
        (&UNSIGNED, ".sig", |_| Answer::status(500), "it answered HTTP 500"),
        (&UNSIGNED, ".sig", |_| Answer::status(403), "it answered HTTP 403"),
        (&UNSIGNED, ".sig", |_| Answer::status(429).header("retry-after", "3600"), "HTTP 429"),
        (&UNSIGNED, ".sig", |_| Answer::Reset, "the connection broke"),
        (&UNSIGNED, ".sig", |_| Answer::ok("<html>"), "a manifest that is not valid"),
        (&UNSIGNED, ".sig", |_| Answer::ok("{}"), "a manifest that is not valid"),
        (&UNSIGNED, ".sig", |_| Answer::Endless, "larger than 4 MiB"),
        (
            &UNSIGNED,
            ".sig",
            |call| Answer::status(307).header("location", &call.target),
            "more than 3 redirects",
        ),
        (&UNSIGNED, "/referrers/", |_| Answer::status(503), "it answered HTTP 503"),
        (
            &UNSIGNED,
            "/referrers/",
            |_| empty_index().header("link", r#"<?more>; rel="next""#),
            "more than 10 pages of referrers",
        ),
        (&LEGACY, "/blobs/", |_| Answer::status(404), "it answered HTTP 404"),
        (&LEGACY, "/blobs/", altered, "content that does not match its digest"),
        (&BUNDLED, "/blobs/", |_| Answer::Endless, "larger than 1 MiB"),
        (&BUNDLED, "/manifests/sha256:", altered, "content that does not match its digest"),
        (
            &UNSIGNED,
            "/referrers/",
            |_| Answer::ok(json!({"schemaVersion": 2, "manifests": [{"digest": "../../x"}]})),
            "a digest that is not valid",
        ),
    ];
    let fronts = cases.map(|(_, part, fault, _)| faulty(part, fault));
    let mut section = json!({"rules": Vec::from_iter(fronts.iter().map(|it| signed_section(it)["rules"][0].take()))});
    for front in &fronts {
        section["registries"][front.host()] = json!({"caFile": front.ca_file()});
    }
    let server = serve(&section);
    for ((image, .., cause), front) in cases.iter().zip(&fronts) {
        assert_fails(&validate(&server, &front.pinned(image)), cause);
    }
    let logged = server.process().logged("decision").remove(0);
    assert_eq!(logged["error"], format!("registry {}: it answered HTTP 500", fronts[0].host()));
    let tries =
        |at: usize| fronts[at].take_calls().iter().filter(|it| it.target.ends_with(".sig")).count();
    assert_eq!([0, 1, 2].map(tries), [2, 1, 1], "only a 5xx or a 429 whose wait fits is repeated");
}

#[test]
fn a_wrong_answer_about_a_tag_pins_nothing() {
    let front = front(|_| Answer::ok("<html>").header("docker-content-digest", &LEGACY.digest));
    let verdict = serve(&signed_section(&front)).review(PIN, &creation(&front.tagged(&LEGACY)));
    assert_fails(&verdict, "a manifest that is not valid");
}

#[test]
fn a_silent_registry_is_named_before_the_caller_gives_up() {
    let front = front(|_| Answer::Hang);
    let server = serve(&signed_section(&front));
    for (path, image) in [(PIN, front.tagged(&LEGACY)), (VALIDATE, front.pinned(&LEGACY))] {
        let review = creation(&image);
        let answer = verdict(&review, &server.send(&Request::review(path, &review).timeout("3s")));
        assert_fails(&answer, &format!("registry {}: no answer came in time", front.host()));
    }
}

#[test]
fn a_request_that_fails_or_stalls_once_is_sent_again() {
    let faults: [Fault; 4] = [
        |_| Answer::status(503),
        |_| Answer::status(429).header("retry-after", "1"),
        |_| Answer::Reset,
        |_| Answer::Hang,
    ];
    let count = AtomicUsize::new(0);
    let front = front(move |call| match count.fetch_add(1, SeqCst) {
        number if number % 2 == 0 && number < 8 => faults[number / 2](call),
        _ => call.forward(),
    });
    let server = serve(&signed_section(&front));
    for _ in faults {
        let pod = pin(&server, &creation(&front.tagged(&LEGACY)));
        assert_eq!(pod, pod_with(&[front.pinned(&LEGACY)]));
    }
    assert!(front.take_calls().len() >= 8);
}

#[test]
fn a_valid_signature_passes_while_the_search_for_the_other_format_fails() {
    let cases: [(&Image, _, Fault); 4] = [
        (&BUNDLED, ".sig", |_| Answer::Hang),
        (&LEGACY, "/referrers/", |_| Answer::status(500)),
        (&BUNDLED, "/referrers/", |_| Answer::status(400)),
        (&BUNDLED, "/referrers/", |_| Answer::status(405)),
    ];
    for (image, part, fault) in cases {
        let front = faulty(part, fault);
        assert_allowed(&validate(&serve(&signed_section(&front)), &front.pinned(image)));
    }
}

#[test]
fn too_many_signatures_are_a_failure() {
    let (front, image) = (front(Call::forward), signed(&OTHER_KEY, Format::Legacy));
    let (server, name) = (serve(&signed_section(&front)), front.pinned(&image));
    let tag = image.digest_tag() + ".sig";
    let mut manifest = REGISTRY.manifest(&image.path, &tag);
    let mut with_copies = |count| {
        manifest["layers"] = json!(vec![&manifest["layers"][0]; count]);
        REGISTRY.put_manifest(&image.path, &tag, &manifest);
        validate(&server, &name)
    };
    assert_unsigned(&with_copies(32), &name);
    assert_fails(&with_copies(33), "more than 32 signatures to examine");
}

#[test]
fn ten_images_are_looked_up_at_once() {
    // No request is answered until ten are waiting.
    let (barrier, count) = (Arc::new(Barrier::new(10)), AtomicUsize::new(0));
    let front = front(move |call| {
        if count.fetch_add(1, SeqCst) < 10 {
            barrier.wait();
        }
        call.forward_as(&format!("/v2/{}/manifests/1.0", LEGACY.path))
    });
    let images = Vec::from_iter((0..10).map(|tag| format!("{}/app:{tag}", front.host())));
    let pinned = Vec::from_iter(images.iter().map(|image| format!("{image}@{}", LEGACY.digest)));
    let server = serve(&front.section(json!({})));
    assert_eq!(pin(&server, &Review::create("shop", pod_with(&images))), pod_with(&pinned));
    let first: std::collections::BTreeSet<_> =
        front.take_calls().into_iter().take(10).map(|it| it.target).collect();
    assert_eq!(first.len(), 10);
}
