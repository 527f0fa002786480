//! URLs as Go reads them. Unlike the `url` crate it normalises nothing: `:443` and `..` stay.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use shared::quote::Quoted;

use super::address;
use super::number::split_digits;

/// What Go escapes in a path.
const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~')
    .remove(b'$')
    .remove(b'&')
    .remove(b'+')
    .remove(b',')
    .remove(b'/')
    .remove(b':')
    .remove(b';')
    .remove(b'=')
    .remove(b'@');

/// An absolute URL, or an absolute path.
#[derive(Debug, Default, PartialEq)]
pub struct Url {
    pub(crate) scheme: String,
    user: String,
    /// With its port, and an IPv6 address with its brackets.
    pub(crate) host: String,
    pub(crate) escaped_path: String,
    /// What follows the scheme if it starts with no `/`, as in `mailto:a@b`.
    opaque: String,
    pub(crate) query: String,
    fragment: String,
}

impl Url {
    /// Reads a URL that a request could name.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        Self::check(text)?;
        let (before, fragment) = text.split_once('#').unwrap_or((text, ""));
        let url = Self::split(before, true).map_err(|reason| error(before, &reason))?;
        check_escapes(fragment).map_err(|reason| error(text, &reason))?;
        Ok(Self { fragment: fragment.to_owned(), ..url })
    }

    /// Checks `text` as a request's target, in which `#` and a leading `//` are nothing special.
    pub(crate) fn check(text: &str) -> Result<(), String> {
        Self::split(text, false).map(drop).map_err(|reason| error(text, &reason))
    }

    fn split(text: &str, host_needs_no_scheme: bool) -> Result<Self, String> {
        if text.contains(|it: char| it.is_ascii_control()) {
            return Err("net/url: invalid control character in URL".to_owned());
        }
        let is_scheme = |it: &str| {
            it.starts_with(|first: char| first.is_ascii_alphabetic()) && consists_of(it, "+-.")
        };
        let (scheme, rest) =
            text.split_once(':').filter(|(it, _)| is_scheme(it)).unwrap_or(("", text));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let url = Self {
            scheme: scheme.to_ascii_lowercase(),
            query: query.to_owned(),
            ..Self::default()
        };
        match text {
            "" => return Err("empty url".to_owned()),
            "*" => return Ok(Self { escaped_path: text.to_owned(), ..url }),
            _ if text.starts_with(':') => return Err("missing protocol scheme".to_owned()),
            _ if rest.starts_with('/') => {}
            _ if scheme.is_empty() => return Err("invalid URI for request".to_owned()),
            _ => return Ok(Self { opaque: rest.to_owned(), ..url }),
        }
        let may_have_host = !scheme.is_empty() || host_needs_no_scheme && !rest.starts_with("///");
        let (authority, path) = match rest.strip_prefix("//") {
            Some(after) if may_have_host => after.split_at(after.find('/').unwrap_or(after.len())),
            _ => ("", rest),
        };
        let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        let host = read_host(host)?;
        if !consists_of(user, "-._:~!$&'()*+,;=%@") {
            return Err("net/url: invalid userinfo".to_owned());
        }
        check_escapes(user).and(check_escapes(path))?;
        let escaped_path = if consists_of(path, "-_.~!$&'()*+,;=:@[]%/") {
            path.to_owned()
        } else {
            percent_encode(&percent_decode_str(path).collect::<Vec<_>>(), ESCAPED_IN_PATH)
                .to_string()
        };
        Ok(Self { user: user.to_owned(), host, escaped_path, ..url })
    }

    /// The host without brackets, and the port, which may be empty.
    pub(crate) fn hostname_and_port(&self) -> (&str, &str) {
        let with_port =
            self.host.rsplit_once(':').filter(|(_, port)| split_digits(port).1.is_empty());
        let (name, port) = with_port.unwrap_or((&self.host, ""));
        (name.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(name), port)
    }

    /// The values of each key. A pair that is badly escaped, or has a `;`, is left out.
    pub(crate) fn query_values(&self) -> BTreeMap<String, Vec<String>> {
        let mut values = BTreeMap::<_, Vec<_>>::new();
        let is_valid =
            |pair: &&str| !pair.is_empty() && !pair.contains(';') && check_escapes(pair).is_ok();
        for pair in self.query.replace('+', " ").split('&').filter(is_valid) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            values.entry(unescaped(key)).or_default().push(unescaped(value));
        }
        values
    }
}

fn error(text: &str, reason: &str) -> String {
    format!("parse {}: {reason}", Quoted(text))
}

fn consists_of(text: &str, punctuation: &str) -> bool {
    text.chars().all(|it| it.is_ascii_alphanumeric() || punctuation.contains(it))
}

fn unescaped(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn read_host(host: &str) -> Result<String, String> {
    let bracketed =
        host.strip_prefix('[').map(|it| it.rsplit_once(']').ok_or("missing ']' in host"));
    let (name, port) = match bracketed.transpose()? {
        Some(parts) => parts,
        None => host.split_at(host.rfind(':').unwrap_or(host.len())),
    };
    if !port.is_empty() && !port.strip_prefix(':').is_some_and(|it| split_digits(it).1.is_empty()) {
        return Err(format!("invalid port {} after host", Quoted(port)));
    }
    for (offset, character) in name.char_indices().filter(|(_, it)| it.is_ascii()) {
        let text = &name[offset..=offset];
        // Only what is not ASCII may be escaped in a host, and the `%` before a zone.
        if character == '%' {
            check_escape(&name[offset..], |byte| byte == b'%' || !byte.is_ascii())?;
        } else if !consists_of(text, "-_.~!$&'()*+,;=:[]<>\"") {
            return Err(format!("invalid character {} in host name", Quoted(text)));
        }
    }
    if host.starts_with('[') {
        let (address, _) =
            address::with_zone(&unescaped(name)).map_err(|it| format!("invalid host: {it}"))?;
        if address.is_ipv4() {
            return Err("invalid IP-literal".to_owned());
        }
    }
    Ok(unescaped(host))
}

fn check_escapes(text: &str) -> Result<(), String> {
    text.match_indices('%').try_for_each(|(offset, _)| check_escape(&text[offset..], |_| true))
}

/// Checks the escape that `text` starts with.
fn check_escape(text: &str, is_allowed: impl Fn(u8) -> bool) -> Result<(), String> {
    let escape = &text[..text.ceil_char_boundary(3)];
    match hex::decode(&escape[1..]).as_deref() {
        Ok(&[byte]) if is_allowed(byte) => Ok(()),
        _ => Err(format!("invalid URL escape {}", Quoted(escape))),
    }
}
