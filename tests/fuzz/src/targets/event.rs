//! A gateway's event, as Lambda hands it to a function.

// The module is private to `shared`, so it is compiled here again.
#[path = "../../../../shared/src/lambda/event.rs"]
mod gateway;

use gateway::Event;
use serde_json::Value;

pub fn run(input: &[u8]) {
    let Ok(mut event) = serde_json::from_slice::<Event>(input) else { return };
    let _ = (event.headers(), event.lists_headers(), event.query("timeout"));
    let body = event.take_body();

    // The view skips what `Value` refuses, such as a lone surrogate.
    let Ok(json) = serde_json::from_slice::<Value>(input) else { return };
    let text = |key| json[key].as_str().unwrap_or_default();
    assert!(text(if event.is_version_2() { "rawPath" } else { "path" }).ends_with(event.path()));
    assert!(json["isBase64Encoded"] == true || body == text("body").as_bytes());

    // Nothing that a caller writes says who it is.
    let gateway_only = serde_json::json!({"requestContext": json["requestContext"]});
    let bare: Event = serde_json::from_value(gateway_only).unwrap();
    assert_eq!((event.address(), event.certificate()), (bare.address(), bare.certificate()));
}
