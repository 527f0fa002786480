//! The public keys that a rule lists.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer};
use webpki::RawPublicKeyEntity;
use webpki::ring::{ECDSA_P256_SHA256, ECDSA_P384_SHA384, RSA_PKCS1_2048_8192_SHA256};

use crate::cache::Fact;

/// The length of the encoding of an RSA key of 2048 bits, with the smallest exponent.
const MIN_RSA_KEY_BYTES: usize = 292;

/// The key that made a signature, by the name of its file in the configuration.
#[derive(Clone, Debug)]
pub(crate) struct Signer(pub(crate) Arc<str>);

impl Fact for Signer {}

pub(crate) struct Key {
    pub(crate) name: Arc<str>,
    der: SubjectPublicKeyInfoDer<'static>,
    algorithm: &'static dyn SignatureVerificationAlgorithm,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum InvalidKey {
    #[error("holds no PEM public key: `cosign public-key --key KEY` prints one")]
    NotPem,
    #[error("must be an ECDSA key on P-256 or P-384, or an RSA key of at least 2048 bits")]
    Unsupported,
}

impl Key {
    /// Every key in a PEM file.
    pub(crate) fn read_all(name: &str, pem: &str) -> Result<Vec<Self>, InvalidKey> {
        let key = |der: Result<_, _>| Self::new(name, der.map_err(|_| InvalidKey::NotPem)?);
        let blocks = SubjectPublicKeyInfoDer::pem_slice_iter(pem.as_bytes());
        let keys = blocks.map(key).collect::<Result<Vec<_>, _>>()?;
        if keys.is_empty() { Err(InvalidKey::NotPem) } else { Ok(keys) }
    }

    fn new(name: &str, der: SubjectPublicKeyInfoDer<'static>) -> Result<Self, InvalidKey> {
        // webpki compares the key's type with the algorithm before it looks at a signature.
        let fits = |algorithm: &&'static dyn SignatureVerificationAlgorithm| {
            verify(&der, *algorithm, &[], &[]) == Err(webpki::Error::InvalidSignatureForPublicKey)
        };
        let rsa = (der.len() >= MIN_RSA_KEY_BYTES).then_some(RSA_PKCS1_2048_8192_SHA256);
        let algorithm = [ECDSA_P256_SHA256, ECDSA_P384_SHA384].into_iter().chain(rsa).find(fits);
        Ok(Self { name: name.into(), algorithm: algorithm.ok_or(InvalidKey::Unsupported)?, der })
    }
}

/// The first of `keys` that made `signature`, which is in base64, over `message`.
pub(super) fn signer_of(keys: &[Key], message: &[u8], signature: &str) -> Option<Signer> {
    let signature = decode(signature)?;
    let key = keys.iter().find(|key| verify(&key.der, key.algorithm, message, &signature).is_ok());
    key.map(|key| Signer(Arc::clone(&key.name)))
}

/// Decodes base64 in either alphabet, as DSSE allows.
pub(super) fn decode(base64: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(base64).or_else(|_| BASE64_URL_SAFE.decode(base64)).ok()
}

fn verify(
    key: &SubjectPublicKeyInfoDer,
    algorithm: &dyn SignatureVerificationAlgorithm,
    message: &[u8],
    signature: &[u8],
) -> Result<(), webpki::Error> {
    RawPublicKeyEntity::try_from(key)?.verify_signature(algorithm, message, signature)
}
