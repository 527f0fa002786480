//! `ip()`, `cidr()` and their methods.

use std::net::{IpAddr, Ipv4Addr};

use super::function::{Function, function, method, taking};
use crate::error::{Error, NO_OVERLOAD};
use crate::types::address::{cidr, ip};
use crate::value::Value::{Cidr, Int, Ip, String as Text};

pub(super) const FUNCTIONS: &[Function] = &[
    function("ip", &[1], taking!([Text(text)] => Ip(ip(text)?))),
    function("isIP", &[1], taking!([Text(text)] => ip(text).is_ok())),
    function("ip.isCanonical", &[1], taking!([Text(text)] => ip(text)?.to_string() == **text)),
    method("family", &[1], taking!([Ip(it)] => Int(if it.is_ipv4() { 4 } else { 6 }))),
    method("isUnspecified", &[1], taking!([Ip(it)] => it.is_unspecified())),
    method("isLoopback", &[1], taking!([Ip(it)] => it.is_loopback())),
    method("isLinkLocalUnicast", &[1], taking!([Ip(it)] => is_link_local_unicast(it))),
    method(
        "isLinkLocalMulticast",
        &[1],
        taking!([Ip(it)] => match it {
            IpAddr::V4(it) => it.octets()[..3] == [224, 0, 0],
            IpAddr::V6(it) => it.segments()[0] & 0xff0f == 0xff02,
        }),
    ),
    method(
        "isGlobalUnicast",
        &[1],
        taking!([Ip(it)] => {
            let is_special = it.is_unspecified() || it.is_loopback() || *it == Ipv4Addr::BROADCAST;
            !is_special && !it.is_multicast() && !is_link_local_unicast(it)
        }),
    ),
    function("cidr", &[1], taking!([Text(text)] => Cidr(cidr(text)?))),
    function("isCIDR", &[1], taking!([Text(text)] => cidr(text).is_ok())),
    method("containsIP", &[2], |arguments, _| match arguments {
        [Cidr(network), Ip(it)] => Ok(network.contains(it).into()),
        [Cidr(network), Text(it)] => Ok(network.contains(&ip(it).map_err(|_| NO_OVERLOAD)?).into()),
        _ => Err(Error::Mismatch),
    }),
    method("containsCIDR", &[2], |arguments, _| match arguments {
        [Cidr(network), Cidr(it)] => Ok(network.contains(it).into()),
        [Cidr(network), Text(it)] => Ok(network.contains(&cidr(it)?).into()),
        _ => Err(Error::Mismatch),
    }),
    method("ip", &[1], taking!([Cidr(network)] => Ip(network.addr()))),
    method("masked", &[1], taking!([Cidr(network)] => Cidr(network.trunc()))),
    method("prefixLength", &[1], taking!([Cidr(network)] => Int(network.prefix_len().into()))),
];

fn is_link_local_unicast(address: &IpAddr) -> bool {
    match address {
        IpAddr::V4(it) => it.is_link_local(),
        IpAddr::V6(it) => it.is_unicast_link_local(),
    }
}
