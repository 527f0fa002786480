//! Reading the configuration.

use shared::callers::Digest;

use super::*;

#[tokio::test]
async fn a_cluster_lays_its_settings_over_the_common_ones() {
    let settings = "puppet: {greeting: hello, names: [x, z]}
clusters:
  a:
  b: {puppet: {names: [w]}}
  c: {puppet: {greeting: null}}";
    let served = serve(settings, Exposure::Network).unwrap();
    for (cluster, expected) in [("a", "hello x+z"), ("b", "hello w"), ("c", "hello x+z")] {
        let response = served.review(&format!("/puppet/{cluster}"), json!({})).await;
        assert_eq!(response["warnings"], json!([expected]));
    }
}

#[tokio::test]
async fn a_section_can_be_on_for_one_cluster_only() {
    let (served, headers) =
        (serve("clusters: {a: {puppet: }, b: }", Exposure::Network).unwrap(), json_headers());
    assert_eq!(served.review("/puppet/a", json!({})).await["allowed"], true);
    assert_eq!(served.send(RequestHead::new("/puppet/b", &headers), "{}".to_owned()).await.0, 403);
}

#[test]
fn a_mistake_is_named_with_its_path_and_line() {
    let digest = Digest::of("token");
    for (settings, expected) in [
        (
            "pupet: {}",
            "3: pupet: unknown key, expected one of apiVersion, kind, callers, clusters, puppet, other",
        ),
        ("puppet:\n  greting:", "4: puppet.greting: unknown field `greting`"),
        ("puppet:\n  names:\n    - a\n    - 5", "6: puppet.names[1]: invalid type: integer `5`"),
        ("puppet: []", "3: puppet: invalid type: sequence, expected an object"),
        ("puppet: {}\npuppet: {}", "4: duplicate"),
        ("puppet: {names: [a}", "3: "),
        (
            "puppet: {}\nclusters:\n  a:\n    puppet:\n      writes: 2",
            "7: clusters.a.puppet.writes: invalid type",
        ),
        (
            "puppet: {writes: 2}\nclusters: {a: {puppet: {names: []}}}",
            "3: puppet.writes: invalid type",
        ),
        ("clusters:\n  Prod: {}", "4: clusters.Prod: a cluster's name must be a DNS label"),
        ("clusters:\n  a:\n    contxt: b", "5: clusters.a.contxt: unknown key"),
        ("clusters: [a]", "3: clusters: must be a map"),
        (
            "callers:\n  sourceAddresses: [a.example]",
            "4: callers.sourceAddresses[0]: must be an IP address",
        ),
        (
            "callers:\n  sourceAddresses: [0.0.0.0/0]",
            "4: callers.sourceAddresses[0]: admits everyone",
        ),
        (
            &format!("callers: {{pathTokens: [{}]}}", Digest::of("")),
            "3: callers.pathTokens[0]: is the digest of an empty token",
        ),
        (
            &format!("callers:\n  pathTokens: [{digest}]\n  bearerTokens: [{digest}]"),
            r#"5: callers.bearerTokens[0]: already in the pathTokens of cluster "default""#,
        ),
        (
            &format!("callers: {{pathTokens: [{digest}]}}\nclusters: {{a: , b: }}"),
            r#"3: callers.pathTokens[0]: already in the pathTokens of cluster "a""#,
        ),
    ] {
        let error = serve(settings, Exposure::Network).err().unwrap().to_string();
        assert!(error.starts_with(&format!("configuration:{expected}")), "{settings}\n{error}");
    }
}

#[test]
fn a_token_pasted_in_place_of_its_digest_is_not_repeated() {
    for settings in [
        "callers: {pathTokens: [s3cret]}",
        "callers: {pathTokens: s3cret}",
        "callers: {pathTokens: [s3cret}",
    ] {
        let error = serve(settings, Exposure::Network).err().unwrap().to_string();
        assert!(error.starts_with("configuration:3: ") && !error.contains("s3cret"), "{error}");
    }
}

#[test]
fn a_file_must_say_what_it_is() {
    for (text, expected) in [
        ("# all commented out\n", ":1: must be a map with apiVersion and kind"),
        ("apiVersion: ravelin/v1\n", ":1: kind: must be Configuration or Script"),
        (
            "kind: Configuration\napiVersion: ravelin/v2",
            ":2: apiVersion: must be ravelin/v1 for a Configuration",
        ),
        (&format!("{HEADER}---\n{HEADER}"), ": holds 2 documents, not one"),
    ] {
        let error = Configuration::parse(text, &all_sections()).unwrap_err().to_string();
        assert_eq!(error, format!("configuration{expected}"));
    }
}

#[tokio::test]
async fn an_upstream_file_or_none_is_read_as_the_section_that_declares_its_format() {
    for (text, expected) in [("{apiVersion: up/v1, kind: Script, greeting: hi}", "hi "), ("", " ")]
    {
        let configuration = Configuration::parse(text, &all_sections()).unwrap();
        assert!(configuration.top_level().section("other").is_none());
        let served = serve_configuration(&configuration, Exposure::Network).unwrap();
        assert_eq!(served.review("/puppet", json!({})).await["warnings"], json!([expected]));
    }
}

#[test]
fn a_function_passes_over_other_sections_but_not_over_what_was_meant_for_it() {
    let own = Sections::Own(Endpoint::of::<Puppet>().section);
    let read = |settings: &str| Configuration::parse(&format!("{HEADER}{settings}"), &own);
    read("puppet: {}\nother: {a: 1}\nthird:\nclusters: {a: {other: {}}}").unwrap();
    for key in [
        "pupet: {}",
        "Puppet: {}",
        "pup-pets:",
        "caller: {}",
        "names:",
        "other: true",
        "puppetConfig: {}",
        "allowedCallers: {}",
        "overrides: {puppet: {}}",
        "prod: {callers: {}}",
    ] {
        let name = key.split(':').next().unwrap();
        for (settings, place) in
            [(key.to_owned(), ""), (format!("clusters: {{a: {{ {key} }} }}"), "clusters.a.")]
        {
            let error = read(&format!("puppet: {{}}\n{settings}")).unwrap_err().to_string();
            assert!(
                error.starts_with(&format!("configuration:4: {place}{name}: unknown key")),
                "{error}"
            );
        }
    }
}

#[test]
fn a_function_does_not_start_without_its_section() {
    let error = serve("other: {unread: true}", Exposure::Network).err().unwrap();
    assert_eq!(error.to_string(), "the configuration does not turn on puppet");
}

#[tokio::test]
async fn a_file_is_read_however_an_editor_saved_it() {
    let text = format!("---\n{HEADER}puppet: {{greeting: héllo, names: [a]}}\n---\n");
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect()
    };
    let json = r#"{"apiVersion": "ravelin/v1", "kind": "Configuration",
	"puppet": {"greeting": "h\u00e9llo", "names": ["a"]}}"#;
    let file = tempfile::NamedTempFile::new().unwrap();
    for bytes in [
        text.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{text}").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        json.into(),
    ] {
        std::fs::write(&file, bytes).unwrap();
        let configuration = Configuration::load(Some(file.path()), &all_sections()).unwrap();
        let served = serve_configuration(&configuration, Exposure::Network).unwrap();
        assert_eq!(served.review("/puppet", json!({})).await["warnings"], json!(["héllo a"]));
    }
}
