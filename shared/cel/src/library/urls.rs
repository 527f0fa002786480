//! `url()` and its methods.

use std::sync::Arc;

use super::function::{Function, function, method, taking};
use crate::types;
use crate::value::Value::{self, String as Text, Url};

pub(super) const FUNCTIONS: &[Function] = &[
    function(
        "url",
        &[1],
        taking!([Text(text)], meter => {
            meter.built(text.len())?;
            let invalid = |error| format!("URL parse error during conversion from string: {error}");
            Url(Arc::new(types::Url::parse(text).map_err(invalid)?))
        }),
    ),
    function("isURL", &[1], taking!([Text(text)] => types::Url::check(text).is_ok())),
    method("getScheme", &[1], taking!([Url(url)] => url.scheme.as_str())),
    method("getHost", &[1], taking!([Url(url)] => url.host.as_str())),
    method("getHostname", &[1], taking!([Url(url)] => url.hostname_and_port().0)),
    method("getPort", &[1], taking!([Url(url)] => url.hostname_and_port().1)),
    method("getEscapedPath", &[1], taking!([Url(url)] => url.escaped_path.as_str())),
    method(
        "getQuery",
        &[1],
        taking!([Url(url)], meter => {
            // A value of one letter takes some 24 times its two bytes.
            meter.built(url.query.len() * 24)?;
            let entries = url.query_values().into_iter();
            Value::map(entries.map(|(key, values)| (key.into(), Value::from_iter(values))).collect())
        }),
    ),
];
