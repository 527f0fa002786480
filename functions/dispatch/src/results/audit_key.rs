//! Fits the key of an audit annotation into the length that an apiserver takes.

use shared::names::stable_hash;

/// An apiserver drops an annotation with a longer key, or with a slash in it.
const MAX_KEY_LENGTH: usize = 63;

/// A key that is too long keeps its end, after a digest of the whole.
pub(super) fn shortened(key: String) -> String {
    if key.len() <= MAX_KEY_LENGTH {
        return key;
    }
    let digest = format!("{:08x}", stable_hash(&key) >> 32);
    let start = key.ceil_char_boundary(key.len() - (MAX_KEY_LENGTH - digest.len() - 1));
    format!("{digest}-{}", &key[start..])
}
