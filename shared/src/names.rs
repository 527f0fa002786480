//! Kubernetes' rules for names, and the hash that makes a name fit them.

/// The start of the SHA-256 of `text`. It goes into stored names, so it may never change.
pub fn stable_hash(text: &str) -> u64 {
    let digest = ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
    digest.as_ref().iter().take(8).fold(0, |hash, &byte| hash << 8 | u64::from(byte))
}

/// The first eight hex digits of the [`stable_hash`], for a name with little space.
pub fn short_hash(text: &str) -> String {
    format!("{:08x}", stable_hash(text) >> 32)
}

/// Whether this can name a namespace or a cluster: a DNS-1123 label.
pub fn is_dns_label(name: &str) -> bool {
    name.len() <= 63 && is_spelt_as_dns_label(name)
}

/// Whether this can name most other objects: a DNS-1123 subdomain.
pub fn is_dns_subdomain(name: &str) -> bool {
    name.len() <= 253 && is_spelt_as_dns_subdomain(name)
}

/// Whether this can be the value of a label, or the part of a key after its slash, but for being empty.
pub fn is_label_word(text: &str) -> bool {
    text.len() <= 63 && is_spelt_as_label_word(text)
}

/// A key that an apiserver takes for an audit annotation. One that is too long keeps its end, after
/// a digest of the whole.
pub fn audit_key(key: String) -> String {
    const MAX_LENGTH: usize = 63;
    if key.len() <= MAX_LENGTH {
        return key;
    }
    let digest = short_hash(&key);
    let start = key.ceil_char_boundary(key.len() - (MAX_LENGTH - digest.len() - 1));
    format!("{digest}-{}", &key[start..])
}

/// The group and the version of an `apiVersion`. The core group is empty.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// Like [`is_label_word`], whatever the length.
pub fn is_spelt_as_label_word(text: &str) -> bool {
    let is_alphanumeric = |it: char| it.is_ascii_alphanumeric();
    text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text.chars().all(|it| is_alphanumeric(it) || "-_.".contains(it))
}

/// Like [`is_dns_subdomain`], whatever the length.
pub fn is_spelt_as_dns_subdomain(text: &str) -> bool {
    text.split('.').all(is_spelt_as_dns_label)
}

/// Like [`is_dns_label`], whatever the length.
pub fn is_spelt_as_dns_label(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('-')
        && !text.ends_with('-')
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stable_hash_is_the_start_of_sha_256() {
        assert_eq!(stable_hash("abc"), 0xba78_16bf_8f01_cfea);
        assert_eq!(short_hash("abc"), "ba7816bf");
    }

    #[test]
    fn tells_names_from_other_text() {
        assert!(is_dns_label("a-1") && is_dns_label(&"a".repeat(63)));
        for name in ["", "-a", "a-", "A", "a.b", "a/b", "..", "a?x", &"a".repeat(64)] {
            assert!(!is_dns_label(name), "{name}");
        }
        assert!(is_dns_subdomain("a.b-c"));
        for name in ["", "a..b", ".a", "a.-b", &"a".repeat(254)] {
            assert!(!is_dns_subdomain(name), "{name}");
        }
    }
}
