//! Pods with given images, and what the image endpoints answer about them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::common::{assert_allowed, text};
use crate::{Endpoint, Review, generate};

/// Where `image-pin` is served.
pub const PIN: &str = "/images/pin";
/// Where `image-policy` is served.
pub const VALIDATE: &str = "/images/validate";

/// A pod named `web`, whose containers are `app`, `app-1` and so on.
pub fn pod_with(images: &[impl AsRef<str>]) -> Value {
    let containers = images.iter().enumerate().map(|(index, image)| {
        let name = if index == 0 { "app".to_owned() } else { format!("app-{index}") };
        json!({"name": name, "image": image.as_ref()})
    });
    let mut pod = generate::baseline_pod("web");
    pod["spec"]["containers"] = containers.collect();
    pod
}

/// The creation of a pod with one image, in the namespace `shop`.
pub fn creation(image: &str) -> Review {
    Review::create("shop", pod_with(&[image]))
}

/// What `image-policy` says of [`creation`].
#[track_caller]
pub fn validate(endpoint: &dyn Endpoint, image: &str) -> Value {
    endpoint.review(VALIDATE, &creation(image))
}

/// The object of a review as `image-pin` leaves it. It must be allowed.
#[track_caller]
pub fn pin(endpoint: &dyn Endpoint, review: &Review) -> Value {
    let (verdict, mut object) =
        (endpoint.review(PIN, review), review.0["request"]["object"].clone());
    assert_allowed(&verdict);
    if let Some(patch) = verdict["patch"].as_str() {
        let patch = BASE64_STANDARD.decode(patch).expect("a patch is base64");
        let patch: json_patch::Patch = serde_json::from_slice(&patch).expect("a patch is JSON");
        json_patch::patch(&mut object, &patch).expect("the patch applies");
    }
    object
}

/// The message of a verdict that must be a 403.
#[track_caller]
pub fn refusal(verdict: &Value) -> &str {
    assert!(verdict["allowed"] == false && verdict["status"]["code"] == 403, "{verdict}");
    text(&verdict["status"]["message"])
}
