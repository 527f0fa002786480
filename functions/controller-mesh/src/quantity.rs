//! Amounts of a resource, checked but kept as they were spelt.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// A Kubernetes quantity that is not negative.
#[derive(Debug, Serialize)]
pub(crate) struct Quantity(pub(crate) String);

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let text = match Value::deserialize(input)? {
            Value::String(text) => text.trim().to_owned(),
            other => other.to_string(),
        };
        if shared::quantity::Quantity::parse(&text).is_some_and(|it| !it.is_negative()) {
            Ok(Self(text))
        } else {
            Err(D::Error::custom("must be a quantity, such as 500m or 1Gi"))
        }
    }
}
