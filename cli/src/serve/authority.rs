//! A CA of the server's own, kept in a directory with the certificate that it signs.
//!
//! The CA never changes, so a registration that trusts it stays valid. Neither does the server's
//! key, so a renewal replaces one file, in one step.

use std::fs;
use std::io::{ErrorKind, Write};
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256, PublicKeyData, SerialNumber,
};
use shared::file::read_pem;
use time::{Duration, OffsetDateTime};
use x509_parser::extensions::GeneralName;
use x509_parser::pem::parse_x509_pem;

pub const CA_CERTIFICATE: &str = "ca.crt";
const CA_KEY: &str = "ca.key";
pub const CERTIFICATE: &str = "tls.crt";
pub const KEY: &str = "tls.key";

const CA_LIFETIME: Duration = Duration::days(20 * 365);
const LIFETIME: Duration = Duration::days(90);
const RENEW_BEFORE: Duration = Duration::days(30);
/// How long before its making a certificate is valid, for an apiserver whose clock is behind.
const BACKDATE: Duration = Duration::hours(1);

pub struct Authority {
    directory: PathBuf,
    hosts: Vec<String>,
}

impl Authority {
    /// `None` if the directory holds a certificate that is not ours to replace.
    pub fn in_directory(directory: &Path, host: Option<String>) -> Option<Self> {
        let is_foreign = directory.join(CERTIFICATE).exists() && !directory.join(CA_KEY).exists();
        let mut hosts: Vec<_> = ["localhost", "127.0.0.1", "::1"].map(String::from).into();
        hosts.extend(host.filter(|host| !hosts.contains(host)));
        (!is_foreign).then(|| Self { directory: directory.to_owned(), hosts })
    }

    /// Makes whatever is missing, and a new certificate if the current one will not do.
    pub fn renew(&self, now: OffsetDateTime) -> anyhow::Result<()> {
        let context = || format!("cannot keep certificates in {}", self.directory.display());
        self.renew_files(now).with_context(context)
    }

    fn renew_files(&self, now: OffsetDateTime) -> anyhow::Result<()> {
        if self.directory.join(CA_CERTIFICATE).exists() && !self.directory.join(CA_KEY).exists() {
            bail!("{CA_CERTIFICATE} is there without {CA_KEY}");
        }
        let ca_key = self.key(CA_KEY)?;
        let ca = self.read_or_create(CA_CERTIFICATE, || {
            let mut params = params(Vec::new(), "Ravelin CA", now, CA_LIFETIME)?;
            params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
            params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
            Ok(params.self_signed(&ca_key)?.pem())
        })?;
        let key = self.key(KEY)?;
        if self.check_current(&ca, &key, now).is_ok() {
            return Ok(());
        }

        let mut params = params(self.hosts.clone(), "Ravelin", now, LIFETIME)?;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let issuer = Issuer::from_ca_cert_pem(&ca, ca_key).context(CA_CERTIFICATE)?;
        let renewed = params.signed_by(&key, &issuer)?.pem();
        if verify_signature(renewed.as_bytes(), &ca).is_err() {
            bail!("{CA_KEY} does not belong to {CA_CERTIFICATE}");
        }
        self.write_temporary(&renewed)?.persist(self.directory.join(CERTIFICATE))?;
        Ok(())
    }

    /// Fails if the certificate is missing or unreadable, or has to be renewed.
    fn check_current(&self, ca: &str, key: &KeyPair, now: OffsetDateTime) -> anyhow::Result<()> {
        let text = read_pem(&self.directory.join(CERTIFICATE))?.into_bytes();
        let (_, pem) = parse_x509_pem(&text)?;
        let certificate = pem.parse_x509()?;
        let names = certificate.subject_alternative_name()?.context("no hosts are named")?;
        let names = &names.value.general_names;
        let covers = |host: &String| match host.parse() {
            Ok(IpAddr::V4(ip)) => names.contains(&GeneralName::IPAddress(&ip.octets())),
            Ok(IpAddr::V6(ip)) => names.contains(&GeneralName::IPAddress(&ip.octets())),
            Err(_) => names.contains(&GeneralName::DNSName(host)),
        };
        ensure!(now + RENEW_BEFORE < certificate.validity().not_after.to_datetime());
        ensure!(self.hosts.iter().all(covers));
        ensure!(certificate.public_key().raw == key.subject_public_key_info());
        verify_signature(&text, ca)
    }

    fn key(&self, name: &str) -> anyhow::Result<KeyPair> {
        // With rcgen's default, P-384, each handshake would cost as much as several reviews.
        let generate = || Ok(KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?.serialize_pem());
        let pem = self.read_or_create(name, generate)?;
        KeyPair::from_pem(&pem).ok().with_context(|| format!("{name} holds no PKCS #8 key"))
    }

    /// Of several servers that start on one directory, the first to write wins.
    fn read_or_create(
        &self,
        name: &str,
        make: impl FnOnce() -> anyhow::Result<String>,
    ) -> anyhow::Result<String> {
        let path = self.directory.join(name);
        if !path.exists()
            && let Err(failed) = self.write_temporary(&make()?)?.persist_noclobber(&path)
            && failed.error.kind() != ErrorKind::AlreadyExists
        {
            return Err(failed.error).context(name.to_owned());
        }
        read_pem(&path).context(name.to_owned())
    }

    /// A complete file that only its owner can read, ready to be renamed into place.
    fn write_temporary(&self, text: &str) -> anyhow::Result<tempfile::NamedTempFile> {
        fs::create_dir_all(&self.directory)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        Ok(file)
    }
}

fn params(
    hosts: Vec<String>,
    name: &str,
    now: OffsetDateTime,
    lifetime: Duration,
) -> anyhow::Result<CertificateParams> {
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name.push(DnType::CommonName, name);
    // The default serial number is derived from the key, which renewals share.
    params.serial_number = Some(SerialNumber::from(now.unix_timestamp_nanos() as u64));
    (params.not_before, params.not_after) = (now - BACKDATE, now + lifetime);
    Ok(params)
}

/// Fails unless `ca` signed `certificate`. Both are PEM.
fn verify_signature(certificate: &[u8], ca: &str) -> anyhow::Result<()> {
    let ((_, certificate), (_, ca)) =
        (parse_x509_pem(certificate)?, parse_x509_pem(ca.as_bytes())?);
    Ok(certificate.parse_x509()?.verify_signature(Some(ca.parse_x509()?.public_key()))?)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    struct Directory(tempfile::TempDir);

    impl Directory {
        fn new() -> Self {
            Self(tempfile::tempdir().unwrap())
        }

        fn renew(&self, host: &str, days_from_now: i64) -> anyhow::Result<()> {
            let authority = Authority::in_directory(self.0.path(), Some(host.to_owned())).unwrap();
            authority.renew(OffsetDateTime::now_utc() + Duration::days(days_from_now))
        }

        fn read(&self, name: &str) -> String {
            fs::read_to_string(self.0.path().join(name)).unwrap()
        }
    }

    #[test]
    fn renews_a_month_before_expiry_under_the_same_ca() {
        let directory = Directory::new();
        directory.renew("a.example", 0).unwrap();
        let (ca, first) = (directory.read(CA_CERTIFICATE), directory.read(CERTIFICATE));

        directory.renew("a.example", 59).unwrap();
        assert_eq!(directory.read(CERTIFICATE), first);

        directory.renew("a.example", 61).unwrap();
        assert_ne!(directory.read(CERTIFICATE), first);
        assert_eq!(directory.read(CA_CERTIFICATE), ca);
        verify_signature(directory.read(CERTIFICATE).as_bytes(), &ca).unwrap();
    }

    #[test]
    fn renews_for_a_new_host() {
        let directory = Directory::new();
        directory.renew("a.example", 0).unwrap();
        let first = directory.read(CERTIFICATE);
        directory.renew("192.0.2.1", 0).unwrap();
        assert_ne!(directory.read(CERTIFICATE), first);
    }

    #[test]
    fn keeps_keys_private() {
        let directory = Directory::new();
        directory.renew("a.example", 0).unwrap();
        for key in [CA_KEY, KEY] {
            let mode = fs::metadata(directory.0.path().join(key)).unwrap().permissions().mode();
            assert_eq!(mode & 0o077, 0, "{key}");
        }
    }

    #[test]
    fn leaves_a_foreign_certificate_alone() {
        let directory = Directory::new();
        fs::write(directory.0.path().join(CERTIFICATE), "theirs").unwrap();
        assert!(Authority::in_directory(directory.0.path(), None).is_none());
    }

    #[test]
    fn refuses_a_ca_key_that_is_not_the_cas() {
        let directory = Directory::new();
        directory.renew("a.example", 0).unwrap();
        let first = directory.read(CERTIFICATE);
        fs::write(directory.0.path().join(CA_KEY), directory.read(KEY)).unwrap();
        let error = directory.renew("a.example", 61).unwrap_err();
        assert!(format!("{error:#}").ends_with("ca.key does not belong to ca.crt"), "{error:#}");
        assert_eq!(directory.read(CERTIFICATE), first);
    }
}
