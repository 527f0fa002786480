//! Upstream's hash annotations, which are stored in the cluster and so may never change.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use crate::conf::Target;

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

/// A pointer to a struct of upstream's, as Go prints it. The order of the fields matters.
pub(crate) struct GoStruct {
    type_name: &'static str,
    fields: Vec<String>,
}

impl GoStruct {
    pub(crate) fn new(type_name: &'static str) -> Self {
        Self { type_name, fields: Vec::new() }
    }

    pub(crate) fn field(mut self, name: &str, go_type: &str, value: impl Display) -> Self {
        self.fields.push(format!("{name}:({go_type}){value}"));
        self
    }

    pub(crate) fn string(self, name: &str, value: &str) -> Self {
        self.field(name, "string", value)
    }

    pub(crate) fn bool(self, name: &str, value: bool) -> Self {
        self.field(name, "bool", value)
    }

    pub(crate) fn map(self, name: &str, map: &BTreeMap<String, String>) -> Self {
        self.field(name, "map[string]string", go_map(map))
    }

    pub(crate) fn policy(self, name: &str, policy: &str) -> Self {
        self.field(name, "v1.ServiceExternalTrafficPolicy", policy)
    }

    /// A list that is nil until something is appended.
    pub(crate) fn ids(self, name: &str, ids: &[&str]) -> Self {
        self.field(name, "[]string", go_nullable((!ids.is_empty()).then(|| go_list(ids))))
    }

    /// The two lists that `PortProtocols` becomes: that of the ports, named `name`, and `protocols`.
    pub(crate) fn targets(self, name: &str, targets: Option<&[Target]>) -> Self {
        let ports = targets.map(|all| go_list(all.iter().map(|it| it.port)));
        let protocols = targets.map(|all| go_list(all.iter().map(|it| &it.protocol)));
        self.field(name, "[]int", go_nullable(ports)).field(
            "protocols",
            "[]v1.Protocol",
            go_nullable(protocols),
        )
    }

    /// The four fields with which the parameters of most load balancers begin.
    pub(crate) fn balancers(
        self,
        name: &str,
        ids: &[&str],
        targets: &[Target],
        is_fixed: bool,
    ) -> Self {
        self.ids(name, ids).targets("targetPorts", Some(targets)).bool("isFixed", is_fixed)
    }

    pub(crate) fn nested(mut self, name: &str, inner: &Self) -> Self {
        self.fields.push(format!("{name}:{inner}"));
        self
    }

    pub(crate) fn hash(&self) -> String {
        annotation(&self.to_string())
    }
}

impl Display for GoStruct {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "(*{}){{{}}}", self.type_name, self.fields.join(" "))
    }
}
