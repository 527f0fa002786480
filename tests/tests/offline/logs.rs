//! What a request cannot do to the log.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_name_cannot_forge_a_line() {
    let name = "web\"}\n{\"message\":\"forged\"}\n";
    let review = mislabelled().with("name", json!(name));

    on_both_hosts(&no_cluster(), json!({}), |endpoint| {
        assert_eq!(decision(endpoint, &review)["name"], name);
        assert_eq!(endpoint.process().logged("forged"), [] as [Value; 0]);
    });
}

#[test]
fn no_field_is_logged_at_any_length() {
    let long = "\u{1}".repeat(100_000);
    let review = ["name", "namespace", "subResource"]
        .into_iter()
        .fold(mislabelled(), |review, field| review.with(field, json!(long)))
        .with("userInfo", json!({"username": long}))
        .with("resource", json!({"resource": long}));

    on_both_hosts(&no_cluster(), json!({}), |endpoint| {
        let line = decision(endpoint, &review);
        for field in ["name", "namespace", "subresource", "user", "resource"] {
            assert_eq!(line[field], format!("{}... (97952 more bytes)", &long[..2048]), "{field}");
        }
        assert!(line.to_string().len() < 100_000);
    });
}
