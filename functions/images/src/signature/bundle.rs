//! cosign 3's format: a Sigstore bundle with a signed in-toto statement, attached as a referrer.

use futures_util::FutureExt;
use shared::view::Strings;

use super::key::{Key, Signer, decode, signer_of};
use super::search::{Found, signer_among};
use crate::reference::Digest;
use crate::registry::{Descriptor, RepositoryClient};

const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
/// How the index of a registry without the referrers API labels a bundle.
const EMPTY_TYPE: &str = "application/vnd.oci.empty.v1+json";
const PREDICATE_ANNOTATION: &str = "dev.sigstore.bundle.predicateType";
const STATEMENT_TYPE: &str = "application/vnd.in-toto+json";
/// Any other predicate makes the bundle an attestation, which may as well say that a test failed.
const SIGNATURE_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";

shared::view! {
    struct Bundle {
        dsse_envelope: Envelope,
    }

    struct Envelope {
        payload: String,
        payload_type: String,
        signatures: Vec<Signature>,
    }

    struct Signature {
        sig: String,
    }

    struct Statement {
        subject: Vec<Subject>,
        predicate_type: String,
    }

    struct Subject {
        digest: Strings,
    }
}

pub(super) async fn search(client: RepositoryClient<'_>, digest: &Digest, keys: &[Key]) -> Found {
    let referrers = client.referrers(digest, |referrer| {
        [BUNDLE_TYPE, EMPTY_TYPE, ""].contains(&&*referrer.artifact_type)
            && !is_labelled_attestation(&referrer.annotations)
    });
    signer_among(&referrers.await?, |referrer| examine(client, referrer, digest, keys).boxed())
        .await
}

/// Skipping an attestation by its label spares the download of a large SBOM. Annotations are not
/// signed, so they admit nothing.
fn is_labelled_attestation(annotations: &Strings) -> bool {
    annotations.get(PREDICATE_ANNOTATION).is_some_and(|it| it != SIGNATURE_PREDICATE)
}

async fn examine(
    client: RepositoryClient<'_>,
    referrer: &Descriptor,
    digest: &Digest,
    keys: &[Key],
) -> Found {
    // An index may still list a signature that was deleted.
    let Some(manifest) = client.manifest(&referrer.digest()?).await? else { return Ok(None) };
    match manifest.layers.iter().find(|layer| layer.media_type == BUNDLE_TYPE) {
        Some(layer) if !is_labelled_attestation(&manifest.annotations) => {
            Ok(verify(&client.blob(&layer.digest()?).await?, digest, keys))
        }
        _ => Ok(None),
    }
}

fn verify(bundle: &[u8], digest: &Digest, keys: &[Key]) -> Option<Signer> {
    let Envelope { payload, payload_type, signatures } =
        serde_json::from_slice::<Bundle>(bundle).ok()?.dsse_envelope;
    // A bundle holds exactly one signature. More would cost a verification each.
    let [Signature { sig }] = &signatures[..] else { return None };
    let payload =
        decode(&payload).filter(|it| payload_type == STATEMENT_TYPE && is_about(it, digest))?;
    let prefix = format!("DSSEv1 {} {payload_type} {} ", payload_type.len(), payload.len());
    signer_of(keys, &[prefix.as_bytes(), &payload].concat(), sig)
}

fn is_about(statement: &[u8], digest: &Digest) -> bool {
    let is_image = |it: &Subject| it.digest.get("sha256").is_some_and(|hex| hex == digest.hex());
    serde_json::from_slice(statement).is_ok_and(|Statement { subject, predicate_type }| {
        predicate_type == SIGNATURE_PREDICATE && subject.iter().any(is_image)
    })
}
