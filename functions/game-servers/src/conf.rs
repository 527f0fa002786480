//! The parameters of a network, and the syntax that several plugins share.

use serde::Deserialize;
use shared::view::StringMap;
use shared::work;

/// A set's `networkConf`, which the controller copies to its pods as JSON.
#[derive(Debug, Default, Deserialize, PartialEq)]
pub(crate) struct Conf(Vec<Parameter>);

shared::view! {
    #[derive(PartialEq)]
    struct Parameter {
        name: String,
        value: String,
    }
}

/// One item of `PortProtocols`. As upstream, it is left to the apiserver to refuse a bad one.
#[derive(Debug, PartialEq)]
pub(crate) struct Target {
    pub(crate) port: i64,
    pub(crate) protocol: String,
}

/// A pod's annotation is no [`Conf`]. The message leaves out serde's own, which may quote the pod.
#[derive(Debug, thiserror::Error)]
#[error(
    "the annotation game.kruise.io/network-conf is not a JSON list of names and values (line {}, \
     column {})",
    .source.line(),
    .source.column()
)]
pub(crate) struct ConfError {
    #[from]
    source: serde_json::Error,
}

impl Conf {
    pub(crate) fn parse(json: &str) -> Result<Self, ConfError> {
        Ok(serde_json::from_str::<Option<Self>>(json)?.unwrap_or_default())
    }

    /// Each parameter's name and value, in order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        work::count(self.0.len());
        self.0.iter().map(|it| (it.name.as_str(), it.value.as_str()))
    }

    /// The values of a parameter, in order.
    pub(crate) fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.iter().filter(move |it| it.0 == name).map(|(_, value)| value)
    }

    /// The value of a parameter that replaces its earlier occurrences.
    pub(crate) fn last(&self, name: &str) -> Option<&str> {
        self.all(name).last()
    }

    /// The comma-separated items of all of a parameter's values.
    pub(crate) fn items(&self, name: &str) -> impl Iterator<Item = &str> {
        self.all(name).flat_map(|value| value.split(','))
    }

    /// The items that are not empty.
    pub(crate) fn ids(&self, name: &str) -> Vec<&str> {
        self.items(name).filter(|id| !id.is_empty()).collect()
    }

    /// The items of `PortProtocols` whose port is an integer.
    pub(crate) fn targets(&self) -> Vec<Target> {
        self.items("PortProtocols").filter_map(Target::parse).collect()
    }

    /// The last value that is a boolean.
    pub(crate) fn flag(&self, name: &str, default: bool) -> bool {
        self.all(name).filter_map(parse_bool).last().unwrap_or(default)
    }

    /// `other` if any value is that, in any case. No later value switches back.
    pub(crate) fn either<'a>(&self, name: &str, default: &'a str, other: &'a str) -> &'a str {
        if self.all(name).any(|value| value.eq_ignore_ascii_case(other)) { other } else { default }
    }

    /// The items of `Annotations` that have exactly one colon.
    pub(crate) fn annotations(&self) -> StringMap {
        let pairs = self.items("Annotations").filter_map(|item| split_pair(item, ":"));
        pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }

    #[cfg(test)]
    pub(crate) fn of(parameters: &[(&str, &str)]) -> Self {
        let parameter =
            |&(name, value): &(&str, &str)| Parameter { name: name.into(), value: value.into() };
        Self(parameters.iter().map(parameter).collect())
    }
}

impl Target {
    /// Reads `80` or `7777/UDP`.
    pub(crate) fn parse(item: &str) -> Option<Self> {
        let (port, protocol) = split_protocol(item);
        Some(Self { port: port.parse().ok()?, protocol: protocol.to_owned() })
    }

    /// The items of one value of `PortProtocols` whose port is an integer.
    pub(crate) fn list(value: &str) -> Vec<Self> {
        value.split(',').filter_map(Self::parse).collect()
    }

    pub(crate) fn protocols(&self) -> Vec<&str> {
        protocols(&self.protocol)
    }
}

/// The protocol itself, or both that `TCPUDP` stands for.
pub(crate) fn protocols(protocol: &str) -> Vec<&str> {
    if protocol == "TCPUDP" { vec!["TCP", "UDP"] } else { vec![protocol] }
}

/// Splits an item into its port and its protocol, which is TCP unless there is exactly one slash.
pub(crate) fn split_protocol(item: &str) -> (&str, &str) {
    split_pair(item, "/").unwrap_or_else(|| (item.split('/').next().unwrap_or(item), "TCP"))
}

/// The two sides of a separator that occurs exactly once.
pub(crate) fn split_pair<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    text.split_once(separator).filter(|(_, rest)| !rest.contains(separator))
}

/// A boolean as Go spells it.
pub(crate) fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "TRUE" | "true" | "True" => Some(true),
        "0" | "f" | "F" | "FALSE" | "false" | "False" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_the_controller_may_write() {
        assert_eq!(Conf::parse("null").unwrap(), Conf::default());
        let conf = Conf::parse(r#"[{"name":"a"},{"value":"b"},null]"#);
        assert_eq!(conf.unwrap(), Conf::of(&[("a", ""), ("", "b"), ("", "")]));
        for malformed in ["", "{}", "[1]", r#"[{"value":1}]"#, "[{"] {
            let message = Conf::parse(malformed).unwrap_err().to_string();
            assert!(message.contains("not a JSON list"), "{malformed}");
        }
    }

    #[test]
    fn skips_ports_that_are_no_integers() {
        let items = "80,x,7777/UDP, 1,9/UDP/x,".split(',').filter_map(Target::parse);
        let items: Vec<_> = items.map(|it| format!("{}/{}", it.port, it.protocol)).collect();
        assert_eq!(items, ["80/TCP", "7777/UDP", "9/TCP"]);
    }
}
