//! A registry's `WWW-Authenticate` header.

use http::Uri;
use images::{Challenge, Host};

pub fn run(input: &[u8]) {
    let quoted = |text: &str| format!(r#""{}""#, text.replace('\\', r"\\").replace('"', r#"\""#));
    for challenge in Challenge::parse_all(&String::from_utf8_lossy(input)) {
        let Challenge::Bearer { realm, service } = &challenge else { continue };
        let service = service.as_deref().map(|it| format!(",service={}", quoted(it)));
        let written = format!("Bearer realm={}{}", quoted(realm), service.unwrap_or_default());
        assert_eq!(Challenge::parse_all(&written), std::slice::from_ref(&challenge));

        // The host that is compared with the list is the one that the client connects to.
        if let Ok(url) = realm.parse::<Uri>()
            && let Some(host) = Host::of(&url)
        {
            let address = format!("{}:{}", url.host().unwrap(), url.port_u16().unwrap_or(443));
            assert_eq!(Host::parse(&address), Some(host));
        }
    }
}
