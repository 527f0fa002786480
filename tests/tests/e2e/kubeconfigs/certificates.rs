//! Certificates that Go takes, and rustls does not by itself.

use harness::cluster::Options;
use harness::tls::Certificates;
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};

use super::*;

/// A serving certificate that is an authority too, as `openssl req -x509` makes it.
fn self_signed(name: &str, last_year: i32) -> Certificates {
    let key = KeyPair::generate().expect("a key can be made");
    let mut certificate = CertificateParams::new([name.to_owned()]).expect("the name is valid");
    certificate.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    certificate.not_after = rcgen::date_time_ymd(last_year, 1, 1);
    let file = scratch::file("tls.crt", certificate.self_signed(&key).expect("it is valid").pem());
    let key_file = scratch::file("tls.key", key.serialize_pem());
    Certificates { ca_file: file.clone(), cert_file: file, key_file }
}

/// The same certificate with another byte after each `prefix`, for what ring cannot make.
fn relabelled(certificates: Certificates, prefix: &[u8], byte: u8) -> Certificates {
    let mut der = certificates.der();
    for at in prefix.len()..der.len() {
        if der[..at].ends_with(prefix) {
            der[at] = byte;
        }
    }
    let body = BASE64_STANDARD.encode(der);
    let pem = format!("-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n");
    Certificates { cert_file: scratch::file("tls.crt", pem), ..certificates }
}

fn encoded(file: &Path) -> String {
    BASE64_STANDARD.encode(scratch::read(file))
}

fn trusting(cluster: &Cluster, authority: &Path, name: &str) -> PathBuf {
    let settings =
        json!({"certificate-authority-data": encoded(authority), "tls-server-name": name});
    with_cluster_settings(cluster.admin_kubeconfig(), settings)
}

#[test]
fn the_servers_own_certificate_may_be_the_authority_if_it_is_valid_and_has_the_name() {
    let (own, expired) = (self_signed("own.test", 4000), self_signed("expired.test", 2001));
    let ecdsa_with = [0x2a, 0x86, 0x48, 0xce, 0x3d, 0x04, 0x03];
    let sha512 = relabelled(Certificates::for_names(&["sha512.test"]), &ecdsa_with, 0x04);
    let flags = [&own, &expired, &sha512].map(|it| {
        format!("--tls-sni-cert-key={},{}", it.cert_file.display(), it.key_file.display())
    });
    let cluster = Cluster::start_with(&Options { flags: flags.into(), ..Options::default() });
    let leaf = &cluster.certificates().cert_file;

    for (authority, name) in
        [(leaf, "localhost"), (&own.cert_file, "own.test"), (&sha512.cert_file, "sha512.test")]
    {
        assert_works_everywhere(&cluster, &trusting(&cluster, authority, name));
    }
    for (authority, name, cause) in [
        (leaf, "other.test", "set the kubeconfig's tls-server-name"),
        (&expired.cert_file, "expired.test", "certificate expired"),
        (&own.cert_file, "localhost", "must hold the apiserver's certificate, or its issuer"),
        (leaf, "own.test", "invalid peer certificate"),
        (&sha512.ca_file, "sha512.test", "SHA-512 or P-521: put that certificate itself in"),
    ] {
        assert_mentions(&scan(trusting(&cluster, authority, name), &[]).failure(1), cause);
    }
}

#[test]
fn a_client_certificate_of_version_1_or_a_key_that_ring_lacks_is_named_as_the_cause() {
    let version_1 = relabelled(Certificates::generate(), &[0xa0, 0x03, 0x02, 0x01], 0x00);
    let odd_key = "-----BEGIN PRIVATE KEY-----\nMAA=\n-----END PRIVATE KEY-----\n";
    let odd_key =
        Certificates { key_file: scratch::file("tls.key", odd_key), ..Certificates::generate() };
    for (client, cause) in [
        (version_1, "X.509 version 1, which Ravelin cannot use: issue it again"),
        (odd_key, "such as P-521: use P-256"),
    ] {
        let user = json!({"client-certificate": client.cert_file, "client-key": client.key_file});
        assert_mentions(&scan(with_user(user), &[]).failure(2), cause);
    }
}
