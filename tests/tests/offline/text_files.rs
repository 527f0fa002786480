//! Tokens, certificates and provider files, as Notepad and PowerShell save them.

use std::path::{Path, PathBuf};

use harness::environment::config_file;
use harness::support::onboard::Checkout;
use harness::tls::Certificates;
use harness::{Server, cli, programs, scratch};
use serde_json::json;
use shared::callers::Digest;

use crate::support::*;

const TOKEN: &str = "rvl_saved-on-windows";

/// `text` with CRLF and a byte-order mark, in UTF-8 and in UTF-16 of both byte orders.
fn saved_on_windows(text: &str) -> [PathBuf; 3] {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
    [text.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
        .map(|bytes| scratch::file("saved", bytes))
}

fn register_dry_run(config: &Path, flags: &[&str]) -> harness::process::Output {
    let arguments = ["register", "--dry-run", "--url", "https://127.0.0.1:1"];
    cli::run(&[&arguments, flags, &["--config", scratch::text(config)]].concat())
}

#[test]
fn a_token_and_a_ca_file_give_the_same_registration() {
    let callers = json!({"pathTokens": [Digest::of(TOKEN).to_string()]});
    let config = config_file(json!({"podSecurity": {}, "callers": callers}));
    let register = |token: &Path, ca: &Path| {
        let flags = ["--token-file", scratch::text(token), "--ca-file", scratch::text(ca)];
        register_dry_run(&config, &flags).success()
    };
    let (token, ca) = (format!("{TOKEN}\n"), scratch::read(&Certificates::generate().ca_file));
    let clean =
        register(&scratch::file("token", &token), &scratch::file("ca", ca.replace('\n', "\r\n")));
    assert_mentions(&clean, TOKEN);
    for (token, ca) in saved_on_windows(&token).iter().zip(saved_on_windows(&ca)) {
        assert_eq!(register(token, &ca), clean);
    }
}

#[test]
fn a_provider_file_gives_the_same_rights() {
    let rbac = |file: &Path| {
        let config = config_file(json!({"gameServers": {"providerConfig": file}}));
        cli::run(&["rbac", "--config", scratch::text(&config)]).success()
    };
    let clean = programs::repository().join("examples/game-servers/providers.toml");
    for file in saved_on_windows(&scratch::read(&clean)) {
        assert_eq!(rbac(&file), rbac(&clean));
    }
}

#[test]
fn serve_takes_its_certificate_key_and_client_authority() {
    let (clean, kubeconfig) = (Certificates::generate(), no_cluster());
    let [certificates, keys, authorities] = [&clean.cert_file, &clean.key_file, &clean.ca_file]
        .map(|file| saved_on_windows(&scratch::read(file)));
    for ((cert_file, key_file), authority) in certificates.into_iter().zip(keys).zip(authorities) {
        let saved = Certificates { ca_file: clean.ca_file.clone(), cert_file, key_file };
        let launch =
            Server::on(&kubeconfig).flags(&["--client-ca-file", scratch::text(&authority)]);
        assert_eq!(launch.certificates(&saved).start_unready().get("/healthz").body, "ok");
    }
}

#[test]
fn a_pem_file_may_have_latin_1_outside_its_blocks() {
    let Certificates { ca_file, cert_file, key_file } = Certificates::generate();
    let [cert_file, key_file] = [cert_file, key_file].map(|file| {
        scratch::file(
            "named",
            [b"friendlyName: M\xfcller\n", scratch::read(&file).as_bytes()].concat(),
        )
    });
    let launch =
        Server::on(&no_cluster()).certificates(&Certificates { ca_file, cert_file, key_file });
    assert_eq!(launch.start_unready().get("/healthz").body, "ok");
}

#[test]
fn onboard_keeps_a_saved_token() {
    let onboard = |config: &Path, folder: &Path| {
        let flags = ["--config", scratch::text(config), "--folder", scratch::text(folder)];
        cli::run_on(&no_cluster(), &[&["onboard", "prod"], &flags[..]].concat())
    };
    let config = programs::repository().join("config/ravelin.yaml");
    for saved in saved_on_windows(TOKEN) {
        let token = saved.with_file_name("path-token");
        std::fs::rename(&saved, &token).unwrap();
        let script = onboard(&config, &token.with_file_name("")).success();
        assert_mentions(&script, &Digest::of(TOKEN).to_string());
        assert_eq!(scratch::read(&token), format!("{TOKEN}\n"), "the script uploads these bytes");
    }
}

#[test]
fn onboard_edits_a_configuration_in_its_encoding_and_with_its_line_endings() {
    let shipped = scratch::read(&programs::repository().join("config/ravelin.yaml"));
    let plain = Checkout::new(&no_cluster());
    let steps = plain.onboard(&[]).success();
    plain.add_entry(&steps).success();
    let expected = saved_on_windows(&scratch::read(&plain.config));

    for (saved, expected) in saved_on_windows(&shipped).iter().zip(&expected) {
        let bytes = |file: &Path| std::fs::read(file).unwrap();
        std::fs::copy(saved, &plain.config).unwrap();
        assert_eq!(plain.onboard(&[]).success(), steps);
        plain.add_entry(&steps).success();
        assert_eq!(bytes(&plain.config), bytes(expected));
        plain.run(&["internal", "edit", "prod", "--remove"]).success();
        assert_eq!(bytes(&plain.config), bytes(saved));
    }
}

#[test]
fn a_file_that_is_no_text_is_named() {
    let config = pod_security_config(json!({}));
    for bytes in [&b"caf\xe9"[..], b"\xff\xfea", b"a\0b\0"] {
        let file = scratch::file("token", bytes);
        let error = register_dry_run(&config, &["--token-file", scratch::text(&file)]).failure(2);
        assert_eq!(error, format!("error: {}: not UTF-8 or UTF-16 text\n", file.display()));
    }
}
