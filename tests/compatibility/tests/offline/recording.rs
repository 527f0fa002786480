//! The comparison that the other tests rest on.

use compatibility::recording::differences;
use serde_json::json;

#[test]
fn it_allows_a_new_key_and_nothing_else() {
    let recorded = json!({"a": [{"b": 1}], "c": null});
    let compare = |observed| differences("x", &recorded, &observed);
    assert_eq!(compare(json!({"a": [{"b": 1, "new": 2}], "c": null, "new": 3})), [""; 0]);
    assert_eq!(compare(json!({"a": [{"b": 2}], "c": null})), ["x.a[0].b was 1, and is 2"]);
    assert_eq!(compare(json!({"a": [{"b": 1}]})), ["x.c is gone"]);
    assert_eq!(compare(json!({"a": [{"b": 1}, 2], "c": null})).len(), 1);
}
