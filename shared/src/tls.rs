//! TLS: the one source of cryptography, and the authorities that a client trusts.

use std::io;
use std::sync::Arc;

use hyper_rustls::ConfigBuilderExt;
use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::kx_group::{SECP256R1, SECP384R1, X25519};
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, WantsVerifier};

/// The ring provider. rustls' default spends 60 ms of every cold start gathering entropy.
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(ring())
}

/// A client's configuration, up to the choice of whom to trust.
pub fn client_builder() -> io::Result<ConfigBuilder<ClientConfig, WantsVerifier>> {
    let builder = ClientConfig::builder_with_provider(provider());
    builder.with_safe_default_protocol_versions().map_err(io::Error::other)
}

/// Trusts the system's roots. Reading them takes longer than the rest of a cold start.
pub fn trusting_system_roots() -> io::Result<ClientConfig> {
    Ok(client_builder()?.with_native_roots()?.with_no_client_auth())
}

/// Trusts Mozilla's roots, as compiled in.
pub fn trusting_built_in_roots() -> io::Result<ClientConfig> {
    let roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.into() };
    Ok(client_builder()?.with_root_certificates(roots).with_no_client_auth())
}

/// Sets the process's provider, the only one that kube takes. A program that has chosen its own
/// keeps it.
pub(crate) fn install_provider() {
    let _ = ring().install_default();
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange")]
fn ring() -> CryptoProvider {
    // rustls would offer P-384 first, which adds milliseconds to each new connection.
    let kx_groups = vec![X25519, SECP256R1, SECP384R1];
    CryptoProvider { kx_groups, ..rustls::crypto::ring::default_provider() }
}
