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
