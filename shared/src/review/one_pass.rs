//! Reads a review's object straight into an endpoint's view, in the one pass over the review.
//!
//! An object that is kept raw is passed over three times: serde_json finds its end, validates it,
//! and only then reads it. That is half of all that a pod's review costs.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{DeserializeOwned, DeserializeSeed, Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::incoming::Incoming;
use super::{GroupVersionResource, Request};
use crate::cluster::Resource;

/// The view through which an endpoint reads every object of one resource.
pub trait ObjectView: DeserializeOwned + Send + Sync + 'static {
    /// The resource, in any version and with any subresource.
    const RESOURCE: Resource;
}

/// A parser of reviews that puts an [`ObjectView`] in the place of a request's raw object.
#[derive(Clone, Copy)]
pub struct OnePass(fn(&str) -> serde_json::Result<Incoming<Request>>);

impl OnePass {
    /// The parser for `V`, which [`Request::viewed`] then gives.
    pub fn of<V: ObjectView>() -> Self {
        Self(|json| {
            let Incoming { api_version, kind, request } = Incoming::<Viewing<V>>::parse(json)?;
            Ok(Incoming { api_version, kind, request: request.map(|viewing| viewing.0) })
        })
    }
}

/// Parses a review. An object that does not fit the view stays raw: refusing it takes the uid.
pub(crate) fn parse(
    json: &str,
    one_pass: Option<OnePass>,
) -> serde_json::Result<Incoming<Request>> {
    let viewed = one_pass.and_then(|OnePass(parse)| parse(json).ok());
    viewed.map_or_else(|| Incoming::parse(json), Ok)
}

struct Viewing<V>(Request, PhantomData<V>);

impl<'de, V: ObjectView> Deserialize<'de> for Viewing<V> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(ViewingVisitor(PhantomData))
    }
}

struct ViewingVisitor<V>(PhantomData<V>);

impl<'de, V: ObjectView> Visitor<'de> for ViewingVisitor<V> {
    type Value = Viewing<V>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Viewing<V>, A::Error> {
        let mut rest = OtherFields::<A, V> { fields, resource: None, object: None };
        let mut request = Request::deserialize(MapAccessDeserializer::new(&mut rest))?;
        request.resource = rest.resource.unwrap_or_default();
        if let Some(view) = rest.object.flatten() {
            request.viewed.0 = Some(view);
        }
        Ok(Viewing(request, PhantomData))
    }
}

/// A request's fields, less the two that are read here on the way.
struct OtherFields<A, V> {
    fields: A,
    resource: Option<GroupVersionResource>,
    /// Set once the key has been seen, to `None` unless the object was read into the view.
    object: Option<Option<Arc<V>>>,
}

impl<'de, A: MapAccess<'de>, V: ObjectView> MapAccess<'de> for OtherFields<A, V> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        let is_viewed = |it: &GroupVersionResource| {
            (&*it.group, &*it.resource) == (V::RESOURCE.group, V::RESOURCE.plural)
        };
        while let Some(key) = self.fields.next_key()? {
            match key {
                "resource" if self.resource.is_none() => {
                    self.resource = Some(self.fields.next_value()?);
                    continue;
                }
                // An apiserver writes the resource first. An object that comes before it stays raw.
                "object" if self.object.is_none() => {
                    if self.resource.as_ref().is_some_and(is_viewed) {
                        self.object = Some(self.fields.next_value::<Option<V>>()?.map(Arc::new));
                        continue;
                    }
                    self.object = Some(None);
                }
                "resource" | "object" => return Err(Error::custom("duplicate field")),
                _ => {}
            }
            return seed.deserialize(BorrowedStrDeserializer::new(key)).map(Some);
        }
        Ok(None)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.fields.next_value_seed(seed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    crate::view! {
        struct Named {
            name: String,
        }
    }

    impl ObjectView for Named {
        const RESOURCE: Resource = Resource::PODS;
    }

    const PODS: &str = r#""resource": {"version": "v1", "resource": "pods"}"#;
    const OBJECT: &str = r#""object": {"name": "web", "other": [1]}"#;

    fn decode(fields: &[&str], one_pass: Option<OnePass>) -> Result<Request, String> {
        let review = format!(r#"{{"request": {{{}}}}}"#, fields.join(", "));
        let review = parse(&review, one_pass).map_err(|error| error.to_string())?;
        Ok(review.request.unwrap())
    }

    /// All that an endpoint can tell of a request, wherever the object is kept.
    fn outcome(mut request: Request) -> String {
        let name = match request.viewed::<Named>() {
            Some(view) => Some(view.name.clone()),
            None => request.read().ok().map(|view: Named| view.name),
        };
        (request.object, request.viewed.0) = (None, None);
        format!("{name:?} {request:?}")
    }

    #[test]
    fn only_an_object_of_the_resource_is_read_into_the_view() {
        let one_pass = Some(OnePass::of::<Named>());
        let pod = decode(&[PODS, OBJECT], one_pass).unwrap();
        assert_eq!(pod.viewed::<Named>().unwrap().name, "web");
        assert!(pod.object.is_none());

        let other =
            decode(&[r#""resource": {"group": "a", "resource": "pods"}"#, OBJECT], one_pass);
        assert!(other.is_ok_and(|it| it.viewed::<Named>().is_none() && it.object.is_some()));
    }

    #[test]
    fn any_request_reads_the_same_in_one_pass() {
        let choices = [
            PODS,
            PODS,
            OBJECT,
            OBJECT,
            r#""resource": {"resource": "namespaces"}"#,
            r#""resource": null"#,
            r#""resource": ["", "v1", "pods"]"#,
            r#""object": null"#,
            r#""object": {"name": 5}"#,
            r#""object": {"name": "a", "name": "b"}"#,
            r#""obje\u0063t": {"name": "escaped"}"#,
            r#""oldObject": {"name": "old"}"#,
            r#""uid": "1""#,
            r#""uid": 1"#,
            r#""viewed": {"name": "forged"}"#,
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let count = random.usize(..5);
            let fields: Vec<_> = (0..count).filter_map(|_| random.choice(choices)).collect();
            let [raw, viewed] = [None, Some(OnePass::of::<Named>())].map(|it| decode(&fields, it));
            assert_eq!(raw.map(outcome), viewed.map(outcome), "{fields:?}");
        }
    }
}
