//! The options that say where a cluster finds the endpoints, and where they are probed.

use std::path::{Path, PathBuf};

use registration::{Address, PROBE_NAMESPACE, Target};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use shared::quote::Quoted;

use super::values::dns_label;
use crate::exit::usage;
use crate::file::{read_pem, read_text};

#[derive(clap::Args)]
pub struct TargetArgs {
    /// The base URL that the apiserver calls
    #[arg(long, value_name = "BASE", value_parser = Address::url, group = "address")]
    url: Option<Address>,
    /// A Service that the apiserver calls instead. Its namespace is left unguarded
    #[arg(long, value_name = "NS/NAME[:PORT]", value_parser = Address::service, group = "address")]
    service: Option<Address>,
    /// The CA of the server's certificate, in PEM, unless it is publicly trusted
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// A file that holds the cluster's path token
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Guard kube-system too. An outage of Ravelin can then stop the cluster's own pods
    #[arg(long)]
    include_kube_system: bool,
    #[command(flatten)]
    pub probe: ProbeArgs,
}

#[derive(clap::Args)]
pub struct ProbeArgs {
    /// Where the probe's dry run goes
    #[arg(long = "probe-namespace", value_name = "NS", default_value = PROBE_NAMESPACE, value_parser = dns_label)]
    pub namespace: String,
}

impl TargetArgs {
    pub fn address(&self) -> Option<&Address> {
        self.url.as_ref().or(self.service.as_ref())
    }

    /// `default_ca` stands in for a missing `--ca-file`.
    pub fn target(&self, default_ca: Option<&Path>) -> anyhow::Result<Target> {
        let address = self.address().ok_or_else(|| usage("give --url or --service"))?;
        let mut target = Target::new(address.clone());
        target.include_kube_system = self.include_kube_system;
        target.ca_bundle =
            self.ca_file.as_deref().or(default_ca).map(read_ca_bundle).transpose()?;
        target.path_token =
            self.token_file.as_deref().map(read_text).transpose()?.map(|t| t.trim().into());
        Ok(target)
    }
}

/// The bundle is stored where many can read it, so a file with a key in it is refused.
fn read_ca_bundle(path: &Path) -> anyhow::Result<Vec<u8>> {
    let pem = read_pem(path)?;
    let problem = if pem.contains("PRIVATE KEY") {
        "holds a private key"
    } else if CertificateDer::from_pem_slice(pem.as_bytes()).is_err() {
        "holds no PEM certificate"
    } else {
        return Ok(pem.into_bytes());
    };
    Err(usage(format!("the CA file {} {problem}", Quoted(&path.to_string_lossy()))))
}
