//! Certificates for loopback servers.

use std::path::PathBuf;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::scratch;

/// The cryptography for the harness's own clients and servers.
pub fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    #[allow(deprecated, reason = "ring is the workspace's only provider")]
    let mut provider = rustls::crypto::ring::default_provider();
    // X25519 first, as with an apiserver. P-384 would add milliseconds to the peer's start.
    provider.kx_groups.sort_by_key(|group| group.name() != rustls::NamedGroup::X25519);
    Arc::new(provider)
}

/// rcgen's default is P-384, which apiservers seldom use, and which adds milliseconds to a handshake.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}

/// A serving certificate for `localhost` and 127.0.0.1, under an authority of its own.
pub struct Certificates {
    /// The authority's certificate.
    pub ca_file: PathBuf,
    /// The serving certificate.
    pub cert_file: PathBuf,
    /// Its private key.
    pub key_file: PathBuf,
}

impl Certificates {
    /// Makes a new set.
    pub fn generate() -> Self {
        Self::for_names(&["localhost", "127.0.0.1"])
    }

    /// Makes a new set for other names.
    pub fn for_names(names: &[&str]) -> Self {
        Self::try_generate(names).expect("certificates can be generated")
    }

    /// The serving certificate in DER form. It can be a client's too.
    pub fn der(&self) -> Vec<u8> {
        let certificate =
            ureq::tls::Certificate::from_pem(scratch::read(&self.cert_file).as_bytes());
        certificate.expect("the file holds a certificate").der().to_vec()
    }

    /// What a server needs to present it.
    pub fn server_config(&self) -> Arc<ServerConfig> {
        let chain = CertificateDer::from_pem_file(&self.cert_file).expect("it was just made");
        let key = PrivateKeyDer::from_pem_file(&self.key_file).expect("it was just made");
        let config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .and_then(|config| config.with_no_client_auth().with_single_cert(vec![chain], key));
        config.expect("the key fits the certificate").into()
    }

    fn try_generate(names: &[&str]) -> Result<Self, rcgen::Error> {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, scratch::unique("test-authority"));
        let authority = CertifiedIssuer::self_signed(authority, new_key()?)?;
        let key = new_key()?;
        let names = Vec::from_iter(names.iter().map(|&name| name.to_owned()));
        let certificate = CertificateParams::new(names)?.signed_by(&key, &authority)?;

        let folder = scratch::folder("tls");
        let save = |name, pem: String| {
            let path = folder.join(name);
            scratch::write(&path, pem);
            path
        };
        Ok(Self {
            ca_file: save("ca.crt", authority.pem()),
            cert_file: save("tls.crt", certificate.pem()),
            key_file: save("tls.key", key.serialize_pem()),
        })
    }
}
