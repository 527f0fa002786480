//! cosign 2's format: the tag `sha256-HEX.sig`, with a layer for each signature.

use futures_util::FutureExt;

use super::key::{Key, signer_of};
use super::search::{Found, signer_among};
use crate::reference::Digest;
use crate::registry::{Descriptor, RepositoryClient};

const LAYER_TYPE: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const SIGNATURE_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
const PAYLOAD_TYPE: &str = "cosign container image signature";

shared::view! {
    struct Payload {
        critical: Critical,
    }

    /// `identity.docker-reference` is not compared, because replication changes an image's name.
    struct Critical {
        r#type: String,
        image: Image,
    }

    struct Image {
        #[serde(rename = "docker-manifest-digest")]
        digest: String,
    }
}

pub(super) async fn search(client: RepositoryClient<'_>, digest: &Digest, keys: &[Key]) -> Found {
    let manifest = client.tagged(&format!("sha256-{}.sig", digest.hex())).await?;
    let mut layers = manifest.map(|manifest| manifest.layers).unwrap_or_default();
    layers.retain(|layer| layer.media_type == LAYER_TYPE);
    signer_among(&layers, |layer| examine(client, layer, digest, keys).boxed()).await
}

async fn examine(
    client: RepositoryClient<'_>,
    layer: &Descriptor,
    digest: &Digest,
    keys: &[Key],
) -> Found {
    let Some(signature) = layer.annotations.get(SIGNATURE_ANNOTATION) else { return Ok(None) };
    let payload = client.blob(&layer.digest()?).await?;
    Ok(is_about(&payload, digest).then(|| signer_of(keys, &payload, signature)).flatten())
}

fn is_about(payload: &[u8], digest: &Digest) -> bool {
    serde_json::from_slice(payload).is_ok_and(|Payload { critical }| {
        critical.r#type == PAYLOAD_TYPE && critical.image.digest == digest.as_str()
    })
}
