//! Only configured hosts are contacted, whatever a pod or a registry names.

use harness::fault::Silent;

use super::*;

#[test]
fn an_unlisted_host_gets_no_connection_whoever_names_it() {
    let mut stranger = Silent::listen();
    let host = stranger.address();
    let (url, unlisted) = (
        format!("https://{host}/x?signature=hidden"),
        format!("it refers to {host}, which is not listed"),
    );
    let not_https = "it refers to an address that is not a plain HTTPS URL";
    let redirect = |to: &str| Answer::status(307).header("location", to);

    // Each case changes the answers to the paths that hold its first text.
    type Change = fn(&Call, &str) -> Answer;
    let cases: [(&str, Change, &str); 8] = [
        (
            "/",
            |_, url| {
                Answer::status(401).header("www-authenticate", &format!(r#"Bearer realm="{url}""#))
            },
            &unlisted,
        ),
        ("/manifests/", |_, url| Answer::status(307).header("location", url), &unlisted),
        ("/blobs/", |_, url| Answer::status(302).header("location", url), &unlisted),
        (
            "/blobs/",
            |_, url| Answer::status(302).header("location", &url["https:".len()..]),
            &unlisted,
        ),
        (
            "/blobs/",
            |_, url| Answer::status(302).header("location", &url.replace("https", "http")),
            not_https,
        ),
        (
            "/blobs/",
            |call, _| Answer::status(302).header("location", &format!("http://{}/", call.host)),
            not_https,
        ),
        (
            "/blobs/",
            |call, url| {
                Answer::status(302)
                    .header("location", &url.replace("//", &format!("//{}@", call.host)))
            },
            not_https,
        ),
        (
            "/referrers/",
            |_, url| {
                Answer::ok(json!({"schemaVersion": 2, "manifests": []}))
                    .header("link", &format!("<{url}>; rel=next"))
            },
            &unlisted,
        ),
    ];
    for (path, change, cause) in cases {
        let url = url.clone();
        let front =
            front(
                move |call| {
                    if call.target.contains(path) { change(call, &url) } else { call.forward() }
                },
            );
        let server = serve(&signed_section(&front));
        let verdict = validate(&server, &front.pinned(&BUNDLED));
        assert_fails(&verdict, cause);
        assert_kept_secret(&server, &[verdict], &["hidden"]);
    }

    // GitHub's registry sends the referrers call to a web page, and a descriptor may carry URLs.
    let layer_urls = format!(r#""layers":[{{"urls":["{url}"],"#);
    let front = front(move |call| match call.forward() {
        _ if call.target.contains("/referrers/") => redirect(&url),
        Answer::Http(200, _, body) if call.target.ends_with(".sig") => {
            Answer::ok(body.replace(r#""layers":[{"#, &layer_urls))
        }
        answer => answer,
    });
    let mut section = signed_section(&front);
    section["rules"] =
        json!([section["rules"][0], {"images": ["*"], "namespaces": ["open"], "pin": false}]);
    let server = serve(&section);
    for image in [&BUNDLED, &LEGACY] {
        assert_allowed(&validate(&server, &front.pinned(image)));
    }

    for image in [format!("{host}/app:1"), format!("{}@{host}/app:1", front.host())] {
        assert_eq!(pin(&server, &creation(&image)), pod_with(&[&image]));
        assert_mentions(refusal(&validate(&server, &image)), &image);
    }
    let unpinned = Review::create("open", pod_with(&[format!("{host}/app:1")]));
    assert_eq!(pin(&server, &unpinned), unpinned.0["request"]["object"]);
    assert_allowed(&server.review(VALIDATE, &unpinned));
    assert_eq!(stranger.connections(), 0);
}

#[test]
fn a_listed_storage_host_is_followed_without_the_credentials() {
    let storage = front(Call::forward);
    let to = storage.host().to_owned();
    let front = front(move |call| match (&*call.target, &*call.authorization) {
        (target, _) if target.starts_with("/token") => Answer::ok(json!({"token": "own"})),
        (_, "") => Answer::status(401)
            .header("www-authenticate", &format!("Bearer realm=https://{}/token", call.host)),
        (target, _) if target.contains("/blobs/") => {
            Answer::status(307).header("location", &format!("https://{to}{target}"))
        }
        _ => call.forward(),
    });
    let mut section = signed_section(&front);
    section["registries"][front.host()]["otherHosts"] = json!([storage.host()]);
    assert_allowed(&validate(&serve(&section), &front.pinned(&LEGACY)));
    let sent: Vec<_> = storage.take_calls().into_iter().map(|call| call.authorization).collect();
    assert_eq!(sent, [""]);
}

#[test]
fn a_certificate_from_another_authority_is_not_trusted() {
    let front = front(Call::forward);
    for ca_file in [json!(null), json!(Certificates::generate().ca_file)] {
        let mut section = signed_section(&front);
        section["registries"][front.host()]["caFile"] = ca_file;
        assert_fails(
            &validate(&serve(&section), &front.pinned(&LEGACY)),
            "its certificate is not trusted",
        );
    }
    assert!(front.take_calls().is_empty());
}
