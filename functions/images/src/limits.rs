//! How much a registry can make Ravelin read. Reaching a limit is a failure, never a pass.

pub(crate) const MAX_MANIFEST_BYTES: usize = 4 << 20;
/// For the keys and items of one manifest, each of which takes far more memory than text.
pub(crate) const MAX_MANIFEST_ENTRIES: usize = 10_000;
/// For the referrers that may be signatures, on all pages together.
pub(crate) const MAX_REFERRERS: usize = 1000;
/// For a signature's payload, a bundle, and a token service's answer.
pub(crate) const MAX_BLOB_BYTES: usize = 1 << 20;
/// For the signatures of one format, and for the architectures of an index.
pub(crate) const MAX_CANDIDATES: usize = 32;
pub(crate) const MAX_PAGES: usize = 10;
pub(crate) const MAX_REDIRECTS: usize = 3;

pub(crate) const IMAGES_AT_ONCE: usize = 16;
pub(crate) const CANDIDATES_AT_ONCE: usize = 4;
