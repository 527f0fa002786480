//! Hosts, and the URLs that lead to them.

use std::fmt;

use http::Uri;

use crate::error::LookupError;
use crate::reference::plain_host;

/// What a connection is made to: `host[:port]`, in lower case and without the port 443.
#[derive(Clone, Debug, PartialEq)]
pub struct Host(String);

impl Host {
    /// `None` unless `text` is a host name or an address, with an optional port.
    pub fn parse(text: &str) -> Option<Self> {
        plain_host(text).map(Self)
    }

    /// The host of an HTTPS URL that names no user.
    pub fn of(url: &Uri) -> Option<Self> {
        Self::parse(url.authority().filter(|_| url.scheme_str() == Some("https"))?.as_str())
    }
}

impl fmt::Display for Host {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// The URL that a `Location` or `Link` in the answer from `base` stands for.
pub(super) fn resolve(base: &Uri, target: &str) -> Result<Uri, LookupError> {
    let authority = base.authority().ok_or(LookupError::BadUrl)?;
    let has_scheme = target.split(['/', '?']).next().is_some_and(|start| start.contains(':'));
    let folder = base.path().rsplit_once('/').unwrap_or_default().0;
    let url = match target.as_bytes() {
        _ if has_scheme => target.to_owned(),
        [b'/', b'/', ..] => format!("https:{target}"),
        [b'/', ..] => format!("https://{authority}{target}"),
        [b'?', ..] => format!("https://{authority}{}{target}", base.path()),
        _ => format!("https://{authority}{folder}/{target}"),
    };
    url.parse().map_err(|_| LookupError::BadUrl)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_leads_to_the_host_that_a_browser_would_see_or_to_none() {
        let base = Uri::from_static("https://a.io:5000/v2/app/referrers/x?n=1");
        for (target, host, path) in [
            ("/next?last=a:b", "a.io:5000", "/next?last=a:b"),
            ("?n=2", "a.io:5000", "/v2/app/referrers/x?n=2"),
            ("y", "a.io:5000", "/v2/app/referrers/y"),
            ("//b.io/c", "b.io", "/c"),
            ("https://B.io:443/c", "b.io", "/c"),
        ] {
            let url = resolve(&base, target).unwrap();
            assert_eq!(Host::of(&url).unwrap().to_string(), host);
            assert_eq!(url.path_and_query().unwrap(), path);
        }
        for target in ["http://a.io:5000/", "https://a.io:5000@b.io/", "https://a.io\\@b.io", "a:b"]
        {
            assert_eq!(resolve(&base, target).ok().as_ref().and_then(Host::of), None, "{target}");
        }
    }
}
