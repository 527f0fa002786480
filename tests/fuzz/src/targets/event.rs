//! A gateway's event, as Lambda hands it to a function: through the guard, and `lambda_http`.

use lambda_http::Request;
use serde_json::{Value, json};
use shared::lambda::{GuardedEvent, request_head};

fn convert(event: &Value) -> Option<Request> {
    serde_json::from_value::<GuardedEvent>(event.clone()).ok().map(|event| event.0.into())
}

pub fn run(input: &[u8]) {
    let Ok(event) = serde_json::from_slice::<Value>(input) else { return };
    let Some((parts, body)) = convert(&event).map(Request::into_parts) else { return };
    let head = request_head(&parts);

    let path = event["rawPath"].as_str().or(event["path"].as_str()).unwrap_or_default();
    assert!(path.ends_with(head.path) || head.path == "/-");
    let text = event["body"].as_str().unwrap_or_default();
    assert!(event["isBase64Encoded"] == true || *body == *text.as_bytes());

    // Nothing that a caller writes says who it is.
    let format = event["rawPath"].as_str().map(|_| "/");
    let bare = convert(&json!({"rawPath": format, "requestContext": event["requestContext"]}));
    let bare = request_head(&bare.unwrap().into_parts().0).peer;
    assert_eq!((head.peer.address, head.peer.certificate), (bare.address, bare.certificate));
}
