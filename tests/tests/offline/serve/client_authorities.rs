//! `--client-ca-file` is read again when it changes.

#![allow(clippy::unwrap_used, reason = "these are tests")]

use std::path::PathBuf;
use std::sync::Arc;

use harness::connection::Connection;
use harness::endpoint::Request;
use harness::environment::config_file;
use harness::tls::{self, Certificates};
use harness::{Endpoint, Server, scratch, wait};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore, SupportedProtocolVersion, version};
use serde_json::json;
use shared::callers::Digest;

use crate::support::*;

/// A server whose configuration lists both certificates, and which trusts the old authority.
struct Fixture {
    server: Server,
    ca_file: PathBuf,
    old: Certificates,
    new: Certificates,
}

impl Fixture {
    fn start() -> Self {
        let (old, new) = (Certificates::generate(), Certificates::generate());
        let digests = [&old, &new].map(|it| Digest::of(it.der()).to_string());
        let callers = json!({"clientCertificates": digests});
        let config = config_file(json!({"podSecurity": {}, "callers": callers}));
        let ca_file = scratch::file("clients.crt", scratch::read(&old.ca_file));
        let flags = ["--client-ca-file", scratch::text(&ca_file)];
        let server = Server::on(&no_cluster()).config(&config).flags(&flags).start_unready();
        Self { server, ca_file, old, new }
    }

    /// A client that shows `own`, and resumes its sessions.
    fn client(
        &self,
        own: &Certificates,
        version: &'static SupportedProtocolVersion,
    ) -> Arc<ClientConfig> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(self.server.ca_file()).unwrap()).unwrap();
        let key = PrivateKeyDer::from_pem_file(&own.key_file).unwrap();
        let builder = ClientConfig::builder_with_provider(tls::provider());
        let builder = builder.with_protocol_versions(&[version]).unwrap();
        let builder = builder.with_root_certificates(roots);
        builder.with_client_auth_cert(vec![own.der().into()], key).unwrap().into()
    }

    fn connect(&self, client: &Arc<ClientConfig>) -> Connection {
        Connection::open(self.server.port(), Arc::clone(client))
    }

    /// A connection on which a review has been answered.
    #[track_caller]
    fn admitted(&self, client: &Arc<ClientConfig>) -> Connection {
        let mut connection = self.connect(client);
        assert_eq!((connection.send(&review()).status, connection.is_closing()), (200, false));
        connection
    }

    /// Changes the file, and waits for one more `message` in the log.
    fn change(&self, change: impl FnOnce(&PathBuf), message: &str) {
        let count = || self.server.process().logged(message).len();
        let before = count();
        change(&self.ca_file);
        wait::until(message, || count() > before);
    }

    fn trust(&self, authorities: &[&Certificates]) {
        let pem: String = authorities.iter().map(|it| scratch::read(&it.ca_file)).collect();
        self.change(|file| scratch::write(file, pem), "trusting new client authorities");
    }
}

fn review() -> Request {
    Request::review(PATH, &mislabelled())
}

#[test]
fn a_replaced_authority_opens_no_new_resumed_or_kept_connection() {
    for version in [&version::TLS12, &version::TLS13] {
        let it = Fixture::start();
        let (old, new) = (it.client(&it.old, version), it.client(&it.new, version));
        let mut kept = it.admitted(&old);
        assert!(it.admitted(&old).is_resumed());
        assert!(it.connect(&new).is_refused(&review()));

        it.trust(&[&it.new]);
        assert_eq!((kept.send(&review()).status, kept.is_closing()), (403, true));
        assert!(it.connect(&old).is_refused(&review()));
        it.admitted(&new);
    }
}

#[test]
fn an_added_authority_costs_no_request() {
    let it = Fixture::start();
    let [old, new] = [&it.old, &it.new].map(|own| it.client(own, &version::TLS13));
    let mut kept = it.admitted(&old);
    it.trust(&[&it.old, &it.new]);
    assert_eq!(kept.send(&review()).status, 200);
    it.admitted(&old);
    it.admitted(&new);
}

#[test]
fn a_broken_replacement_changes_nothing() {
    const WARNING: &str = "keeping the current client authorities";
    let it = Fixture::start();
    let [old, new] = [&it.old, &it.new].map(|own| it.client(own, &version::TLS13));
    let no_certificate = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    let half = &scratch::read(&it.new.ca_file)[..200];

    it.change(|file| scratch::write(file, half), WARNING);
    it.change(|file| scratch::write(file, no_certificate), WARNING);
    it.change(|file| std::fs::remove_file(file).unwrap(), WARNING);
    for line in it.server.process().logged(WARNING) {
        assert_mentions(text(&line["error"]), "clients.crt");
    }
    it.admitted(&old);
    assert!(it.connect(&new).is_refused(&review()));

    it.trust(&[&it.new]);
    it.admitted(&new);
}
