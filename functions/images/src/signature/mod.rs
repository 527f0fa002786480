//! cosign's signatures by key, in both of its formats. No transparency log is consulted.

mod bundle;
mod key;
mod legacy;
mod search;

use futures_util::FutureExt;
use futures_util::stream::FuturesUnordered;

use crate::reference::Digest;
use crate::registry::RepositoryClient;
pub(crate) use key::{Key, Signer};
pub(crate) use search::Found;

/// Which of `keys` signed `digest`. Both formats are searched at once.
pub(crate) async fn signer(client: RepositoryClient<'_>, digest: &Digest, keys: &[Key]) -> Found {
    let searches = [
        legacy::search(client, digest, keys).boxed(),
        bundle::search(client, digest, keys).boxed(),
    ];
    search::first_signer(FuturesUnordered::from_iter(searches)).await
}
