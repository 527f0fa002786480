//! The certificates that `ravelin serve` makes, reuses and reloads.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use harness::http::Client;
use harness::tls::Certificates;
use harness::{Endpoint, Server, scratch, wait};

use crate::support::*;

#[test]
fn it_makes_an_authority_once_and_keeps_the_keys_private() {
    let folder = scratch::folder("state").join("not-made-yet");
    let start = || Server::on(&no_cluster()).cert_dir(&folder).start_unready();
    let contents =
        || ["ca.crt", "ca.key", "tls.crt", "tls.key"].map(|name| scratch::read(&folder.join(name)));

    let server = start();
    let by_name = Client::trusting(server.ca_file())
        .get(&format!("https://localhost:{}/healthz", server.port()));
    assert_eq!(by_name.status, 200);
    for key in ["ca.key", "tls.key"] {
        assert_eq!(
            fs::metadata(folder.join(key)).unwrap().permissions().mode() & 0o077,
            0,
            "{key}"
        );
    }
    let first = contents();
    drop(server);

    drop(start());
    assert_eq!(contents(), first);

    fs::remove_file(folder.join("tls.crt")).unwrap();
    drop(start());
    assert_eq!(
        contents()[..2],
        first[..2],
        "a lost certificate is replaced under the same authority"
    );
}

#[test]
fn changed_files_are_reloaded_and_half_a_change_is_not() {
    let (old, new) = (Certificates::generate(), Certificates::generate());
    let server = Server::on(&no_cluster()).certificates(&old).start_unready();
    let healthz = format!("{}/healthz", server.url());
    let serves =
        |certificates: &Certificates| Client::trusting(&certificates.ca_file).is_ok(&healthz);
    assert!(serves(&old) && !serves(&new));

    let logged = key_complaints(&server);
    scratch::write(&old.cert_file, scratch::read(&new.cert_file));
    wait::until("it complains about the mismatched key", || key_complaints(&server) != logged);
    assert!(serves(&old));

    scratch::write(&old.key_file, scratch::read(&new.key_file));
    wait::until("it serves the new certificate", || serves(&new));
    assert!(!serves(&old));
}

/// The lines of its log that mention a key.
fn key_complaints(server: &Server) -> Vec<String> {
    let log = server.process().stdout();
    log.lines().filter(|line| line.contains("key")).map(str::to_owned).collect()
}
