//! IP addresses and networks. The standard library reads them, and this adds Go's reasons.

use std::net::IpAddr;

use ipnet::IpNet;
use shared::quote::Quoted;

use super::number::split_digits;

const NETWORK_ERROR: &str = "network address parse error during conversion from string";

/// Reads an address as Kubernetes allows it.
pub(crate) fn ip(text: &str) -> Result<IpAddr, String> {
    let quoted = Quoted(text);
    match with_zone(text) {
        Err(error) => {
            Err(format!("IP Address {quoted} parse error during conversion from string: {error}"))
        }
        Ok((_, true)) => Err(format!("IP address {quoted} with zone value is not allowed")),
        Ok((address, false)) => not_mapped(address, text),
    }
}

/// Reads a network. The bits of its address beyond the prefix are kept.
pub(crate) fn cidr(text: &str) -> Result<IpNet, String> {
    let parse = || {
        let (address, bits) = text.rsplit_once('/').ok_or("no '/'")?;
        let (address, false) = with_zone(address)? else {
            return Err("IPv6 zones cannot be present in a prefix".to_owned());
        };
        let length = bits.parse::<u64>().ok().filter(|length| length.to_string() == bits);
        let length = length.ok_or_else(|| format!("bad bits after slash: {}", Quoted(bits)))?;
        let network = u8::try_from(length).ok().and_then(|it| IpNet::new(address, it).ok());
        network.ok_or_else(|| "prefix length out of range".to_owned())
    };
    let network =
        parse().map_err(|it| format!("{NETWORK_ERROR}: netip.ParsePrefix({}): {it}", Quoted(text)));
    let network = network.and_then(|network| not_mapped(network.addr(), text).map(|_| network));
    network.map_err(|error| format!("{NETWORK_ERROR}: {error}"))
}

/// Reads any address, and says whether it has a zone.
pub(super) fn with_zone(text: &str) -> Result<(IpAddr, bool), String> {
    let first_separator = text.chars().find(|it| ".:%".contains(*it));
    let zoned = text.split_once('%').filter(|_| first_separator == Some(':'));
    let (address, zone) = zoned.map_or((text, None), |(address, zone)| (address, Some(zone)));
    let reason = match (address.parse(), first_separator) {
        _ if zone == Some("") => "zone must be a non-empty string".to_owned(),
        (Ok(address), _) => return Ok((address, zone.is_some())),
        (_, Some('.')) => why_not_v4(address),
        (_, Some(':')) => why_not_v6(address),
        (_, Some(_)) => "missing IPv6 address".to_owned(),
        (_, None) => "unable to parse IP".to_owned(),
    };
    Err(format!("ParseAddr({}): {reason}", Quoted(text)))
}

fn not_mapped(address: IpAddr, text: &str) -> Result<IpAddr, String> {
    if address.to_canonical() != address {
        return Err(format!("IPv4-mapped IPv6 address {} is not allowed", Quoted(text)));
    }
    Ok(address)
}

fn at(reason: &str, rest: &str) -> String {
    format!("{reason} (at {})", Quoted(rest))
}

fn why_not_v4(mut rest: &str) -> String {
    for field in 1..=4 {
        let (digits, after) = split_digits(rest);
        if digits.len() > 1 && digits.starts_with('0') {
            return "IPv4 field has octet with leading zero".to_owned();
        }
        if !digits.is_empty() && digits.parse::<u8>().is_err() {
            return "IPv4 field has value >255".to_owned();
        }
        rest = match after.strip_prefix('.') {
            None if after.is_empty() => break,
            None => return at("unexpected character", after),
            Some(next) if digits.is_empty() || next.is_empty() => {
                return at("IPv4 field must have at least one digit", after);
            }
            Some(_) if field == 4 => return "IPv4 address too long".to_owned(),
            Some(next) => next,
        };
    }
    "IPv4 address too short".to_owned()
}

/// The commonest reasons. For a rarer one the text differs from Go's.
fn why_not_v6(text: &str) -> String {
    let (mut rest, mut has_gap) = (text.strip_prefix("::").unwrap_or(text), text.starts_with("::"));
    while !rest.is_empty() {
        let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_hexdigit).count());
        rest = match (digits.len(), after.strip_prefix("::"), after.strip_prefix(':')) {
            (0, ..) => return at("each colon-separated field must have at least one digit", rest),
            (5.., ..) => return at("each group must have 4 or less digits", rest),
            (_, Some(_), _) if has_gap => return at("multiple :: in address", &after[1..]),
            (_, None, Some("")) => return at("colon must be followed by more characters", after),
            (_, None, None) if !after.is_empty() => {
                return at("unexpected character, want colon", after);
            }
            (_, gap, colon) => gap.inspect(|_| has_gap = true).or(colon).unwrap_or_default(),
        };
    }
    if text.matches(':').count() < 7 {
        "address string too short"
    } else {
        "address string too long"
    }
    .to_owned()
}
