//! Events on which `lambda_http` alone would panic, or fail the invocation.

use harness::endpoint::{Request, verdict};
use harness::environment::config_file;
use harness::event::{self, Encoding, Gateway};
use harness::{Endpoint, Environment, Review, generate};
use serde_json::{Value, json};

use crate::support::*;

fn review() -> Review {
    Review::create("any", generate::restricted_pod("web"))
}

/// `event` with the field at `path` set, and whatever leads to it made.
fn with(mut event: Value, path: &[&str], value: Value) -> Value {
    let field = path.iter().fold(&mut event, |parent, key| {
        if !parent.is_object() {
            *parent = json!({});
        }
        &mut parent[key]
    });
    *field = value;
    event
}

#[test]
fn an_odd_host_query_stage_or_unread_field_changes_no_verdict() {
    let (function, review, long) = (function(&Environment::new()), review(), "é".repeat(40_000));
    for gateway in Gateway::ALL {
        for (path, value) in [
            (&["headers", "host"][..], json!("a b")),
            (&["headers", "host"], json!("")),
            (&["headers", "Host"], json!("[")),
            (&["headers", "x-forwarded-proto"], json!("://")),
            (&["headers", "unset"], Value::Null),
            (&["requestContext", "domainName"], json!("a:b:c")),
            (&["requestContext", "stage"], json!(long)),
            (&["requestContext", "timeEpoch"], json!(1.5)),
            (&["requestContext", "http", "method"], json!("a b")),
            (&["requestContext", "authentication", "clientCert"], json!({"clientCertPem": "-"})),
            (&["httpMethod"], Value::Null),
            (&["rawQueryString"], json!("a b=<>`#")),
            (&["queryStringParameters"], Value::Null),
            (&["queryStringParameters", "a b"], json!("<>`#")),
            (&["queryStringParameters", "timeout"], json!("a b<>`#%ff\n")),
            (&["queryStringParameters", "timeout"], json!(long)),
            (&["pathParameters", "proxy"], Value::Null),
        ] {
            let event = gateway.event(&Request::review(PATH, &review), Encoding::Plain);
            let result = function.invoke(&with(event, path, value)).success();
            assert_eq!(result["statusCode"], 200, "{gateway:?} {path:?}: {result}");
            assert_allowed(&verdict(&review, &event::response(&result)));
        }
    }
    assert_eq!(function.process().logged("panic"), [Value::Null; 0]);
}

#[test]
fn a_path_that_is_no_url_is_not_found_and_bad_base64_is_no_json() {
    let (function, review) = (function(&Environment::new()), review());
    for gateway in Gateway::ALL {
        for path in [":port", "@[", "pod-security", "/%", "/\0\\\u{7f}", &"/é".repeat(40_000)] {
            let request = Request::review(path, &review);
            let answer = function.send_through(gateway, Encoding::Plain, &request);
            assert_eq!(answer.status, 404, "{gateway:?} {path:.20}");
        }
        let event = gateway.event(&Request::review(PATH, &review), Encoding::Base64);
        let answer =
            event::response(&function.invoke(&with(event, &["body"], json!("!"))).success());
        assert_eq!(answer.status, 400, "{gateway:?}");
        assert_mentions(&answer.body, "unable to decode the request");
    }
}

#[test]
fn an_event_written_by_hand_needs_only_a_path_a_content_type_and_a_body() {
    let (function, review) = (function(&Environment::new()), review());
    for key in ["path", "rawPath"] {
        let event = json!({
            key: PATH,
            "requestContext": {},
            "headers": {"Content-Type": "application/json"},
            "body": review.0.to_string(),
        });
        assert_allowed(&verdict(&review, &event::response(&function.invoke(&event).success())));
    }
}

#[test]
fn the_base_path_of_a_custom_domain_is_no_part_of_the_route() {
    let (function, review) = (function(&Environment::new()), review());
    let send = |path, resource: &str| {
        let event = Gateway::RestApi.event(&Request::review(path, &review), Encoding::Plain);
        let route = json!({"resource": resource, "pathParameters": {"proxy": "default"}});
        event::response(&function.invoke(&merged(event, route)).success())
    };
    for (path, resource) in [
        ("/hooks/pod-security/default", "/pod-security/{proxy+}"),
        ("/hooks/v1/pod-security", "/pod-security"),
    ] {
        assert_allowed(&verdict(&review, &send(path, resource)));
    }
    assert_eq!(send("/hooks/pod-security/other", "/pod-security/{proxy+}").status, 404);
}

#[test]
fn no_header_says_who_calls() {
    let callers = json!({"sourceAddresses": ["198.51.100.7"]});
    let config = config_file(json!({"podSecurity": {}, "callers": callers}));
    let (function, review) = (function(&Environment::new().config(&config)), review());
    for gateway in Gateway::ALL {
        let request = Request::review(PATH, &review).header("x-forwarded-for", "198.51.100.7");
        assert_eq!(function.send_through(gateway, Encoding::Plain, &request).status, 403);
    }
}

#[test]
fn random_text_in_any_field_gets_an_answer() {
    const PIECES: [&str; 16] =
        ["/", "..", ":", "@", "[", "%", "%2f", "?", "#", "&=", " ", "\\", "\n", "\0", "é", "a"];
    const FIELDS: [&[&str]; 9] = [
        &["path"],
        &["rawPath"],
        &["rawQueryString"],
        &["body"],
        &["headers", "host"],
        &["headers", "authorization"],
        &["queryStringParameters", "timeout"],
        &["requestContext", "stage"],
        &["requestContext", "http", "sourceIp"],
    ];
    let (function, mut random) = (function(&Environment::new()), fastrand::Rng::with_seed(12));
    for round in 0..400 {
        let encoding = if random.bool() { Encoding::Plain } else { Encoding::Base64 };
        let mut event = Gateway::ALL[round % 4].event(&Request::review(PATH, &review()), encoding);
        for _ in 0..3 {
            let text: String = (0..random.usize(..6)).map(|_| PIECES[random.usize(..16)]).collect();
            event = with(event, FIELDS[random.usize(..9)], json!(text));
        }
        let status = event::response(&function.invoke(&event).success()).status;
        assert!([200, 400, 403, 404].contains(&status), "{status} for {event}");
    }
}
