//! Upstream's hash annotations, which are stored in the cluster and so may never change.

use std::collections::BTreeMap;
use std::fmt::Display;

/// The value of a hash annotation: 32-bit FNV-1 of the text that Go prints for upstream's parsed
/// parameters. With any other value, switching over would rewrite every Service.
pub(crate) fn annotation(go_text: &str) -> String {
    let step = |hash: u32, byte| hash.wrapping_mul(16_777_619) ^ u32::from(byte);
    go_text.bytes().fold(2_166_136_261, step).to_string()
}

/// A slice as Go prints it.
pub(crate) fn go_list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    format!("[{}]", items.join(" "))
}

/// A map as Go prints it.
pub(crate) fn go_map(map: &BTreeMap<String, String>) -> String {
    format!("map{}", go_list(map.iter().map(|(key, value)| format!("{key}:{value}"))))
}

/// A pointer or a slice that may be nil, as Go prints it.
pub(crate) fn go_nullable(value: Option<impl Display>) -> String {
    value.map_or_else(|| "<nil>".to_owned(), |value| value.to_string())
}
