//! Whom a downstream's certificate has to come from.

use std::io;
use std::sync::{Arc, LazyLock};

use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use shared::authorities::Authorities;
use shared::tls::trusting_system_roots;

#[derive(Clone)]
pub(crate) enum Trust {
    System,
    Only(Arc<Authorities>),
}

impl Trust {
    /// `None` unless `pem` holds a usable certificate.
    pub(crate) fn only(pem: &[u8]) -> Option<Self> {
        Some(Self::Only(Authorities::only(pem)?.into()))
    }

    pub(crate) fn authorities(&self) -> Option<&[CertificateDer<'static>]> {
        match self {
            Self::System => None,
            Self::Only(bundle) => Some(bundle.certificates()),
        }
    }

    pub(super) fn client_config(&self) -> Result<ClientConfig, Arc<io::Error>> {
        static SYSTEM: LazyLock<Result<ClientConfig, Arc<io::Error>>> =
            LazyLock::new(|| Ok(trusting_system_roots()?));
        match self {
            Self::System => SYSTEM.clone(),
            Self::Only(bundle) => Ok(bundle.client_config()?),
        }
    }
}
