//! An image reference.

use http::Uri;
use images::{Host, Reference};

pub fn run(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let Ok(reference) = text.trim_end_matches('\n').parse::<Reference>() else { return };
    let full = reference.to_string();
    let (host, rest) = full.split_once('/').unwrap();
    let written = text.split('/').next().unwrap().to_ascii_lowercase();
    assert!(host == "docker.io" || written == host || written == format!("{host}:443"));

    let url: Uri = format!("https://{host}/v2/{rest}").parse().unwrap();
    assert_eq!(Host::of(&url), Some(Host::parse(host).unwrap()));
    assert_eq!((url.path(), url.query()), (&*format!("/v2/{rest}"), None));
    assert!(rest.split('/').all(|part| part.starts_with(|it: char| it.is_ascii_alphanumeric())));
    assert!(!rest.contains('%'));
}
