//! Exceptions and certificates that have expired, or soon will.

use std::time::{Duration, SystemTime};

use registration::Registered;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use shared::Instance;
use shared::quote::Quoted;
use x509_parser::parse_x509_certificate;

use super::report::{Check, Finding, Level};

const CERTIFICATE_NOTICE: Duration = Duration::from_hours(30 * 24);

/// What is about to expire in the settings of one endpoint.
pub fn in_settings(instance: &Instance, now: SystemTime) -> Vec<Finding> {
    let Instance { endpoint, description, .. } = instance;
    let ends = description.exception_ends().iter().filter(|end| end.needs_notice(now));
    let exceptions = ends.map(|end| {
        let verb = if end.has_passed(now) { "expired" } else { "expires" };
        Check::Exception.finding(
            Level::Warning,
            &format!("{}.exceptions", endpoint.section.name),
            format!("{} {verb} on {}", end.exception(), end.date()),
            "extend `expires`, or remove the exception once nothing needs it",
        )
    });
    let certificates = description.ca_bundles().iter().flat_map(|bundle| {
        let place = format!("the caBundle of {}", bundle.server);
        let remedy = "put a new authority in that caBundle, and deploy";
        in_bundle(&bundle.certificates, endpoint.name, &place, remedy, now)
    });
    exceptions.chain(certificates).collect()
}

/// What is about to expire among the authorities that an apiserver trusts for an endpoint.
pub fn in_registration(registered: &Registered, now: SystemTime) -> Vec<Finding> {
    let Some(pem) = &registered.ca_bundle else { return Vec::new() };
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem).flatten().collect();
    let remedy = "serve under a new authority, and register again with its --ca-file";
    in_bundle(&certificates, &registered.endpoint, "its caBundle", remedy, now)
}

/// Which authority of several the server uses is not known, so it is a problem only if all expired.
fn in_bundle(
    certificates: &[CertificateDer],
    subject: &str,
    place: &str,
    remedy: &str,
    now: SystemTime,
) -> Vec<Finding> {
    let finding = |level, message| Check::Certificate.finding(level, subject, message, remedy);
    let ends = certificates.iter().filter_map(|der| {
        let (_, certificate) = parse_x509_certificate(der).ok()?;
        Some((certificate.subject().to_string(), certificate.validity().not_after.to_datetime()))
    });
    let ends: Vec<_> = ends.collect();
    let is_whole = !ends.is_empty() && ends.len() == certificates.len();
    let have_all_expired = is_whole && ends.iter().all(|(_, end)| *end < now);
    let level = if have_all_expired { Level::Problem } else { Level::Warning };

    let near = ends.iter().filter(|(_, end)| *end < now + CERTIFICATE_NOTICE).map(|(name, end)| {
        let verb = if *end < now { "expired" } else { "expires" };
        finding(level, format!("certificate {} in {place} {verb} on {}", Quoted(name), end.date()))
    });
    let unread = (!is_whole).then(|| {
        finding(Level::Skipped, format!("when {place} expires: it cannot be read as certificates"))
    });
    near.chain(unread).collect()
}

#[cfg(test)]
mod tests {
    use rcgen::{CertificateParams, KeyPair};

    use super::*;

    fn levels(days_left: &[i64]) -> Vec<Level> {
        let now = SystemTime::now();
        let certificate = |days: &i64| {
            let mut params = CertificateParams::default();
            params.not_after = time::OffsetDateTime::from(now) + time::Duration::days(*days);
            params.self_signed(&KeyPair::generate().unwrap()).unwrap().der().clone()
        };
        let bundle: Vec<_> = days_left.iter().map(certificate).collect();
        in_bundle(&bundle, "", "", "", now).iter().map(|finding| finding.level).collect()
    }

    #[test]
    fn a_bundle_is_a_problem_only_when_nothing_in_it_is_valid() {
        assert_eq!(levels(&[31]), []);
        assert_eq!(levels(&[29]), [Level::Warning]);
        assert_eq!(levels(&[-1, 300]), [Level::Warning]);
        assert_eq!(levels(&[-1, -2]), [Level::Problem; 2]);
        assert_eq!(levels(&[]), [Level::Skipped]);
    }
}
