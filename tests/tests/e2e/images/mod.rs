//! `image-pin` and `image-policy`, with a real registry, cosign and crane.

mod cluster;
mod commands;
mod faults;
mod findings;
mod hosts;
mod pinning;
mod sign_in;
mod signatures;

use std::path::PathBuf;
use std::sync::LazyLock;

use harness::environment::config_file;
use harness::images::{Answer, Call, Format, Front, Image, Key, Registry};
use harness::serve::Launch;
use harness::support::images::*;
use harness::tls::Certificates;
use harness::{Endpoint, Review, Server, cli, fault, scratch};
use serde_json::{Value, json};

use crate::support::*;

static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::start);
static CERTIFICATES: LazyLock<Certificates> = LazyLock::new(Certificates::generate);
static KEY: LazyLock<Key> = LazyLock::new(Key::generate);
static OTHER_KEY: LazyLock<Key> = LazyLock::new(Key::generate);

/// Signed by [`KEY`], in one format each.
static LEGACY: LazyLock<Image> = LazyLock::new(|| signed(&KEY, Format::Legacy));
static BUNDLED: LazyLock<Image> = LazyLock::new(|| signed(&KEY, Format::Bundle));
static UNSIGNED: LazyLock<Image> = LazyLock::new(new_image);

/// An image in a repository of its own.
fn new_image() -> Image {
    REGISTRY.push(&scratch::unique("shop/app"), "1.0")
}

fn signed(key: &Key, format: Format) -> Image {
    let image = new_image();
    key.sign(format, &[&image]);
    image
}

/// A new image beside `signed`, to which that one's signature has been copied.
fn with_signature_of(signed: &Image, format: Format) -> Image {
    let image = REGISTRY.push(&signed.path, &scratch::unique("copy"));
    let suffix = if matches!(format, Format::Legacy) { ".sig" } else { "" };
    let signature = REGISTRY.manifest(&signed.path, &(signed.digest_tag() + suffix));
    REGISTRY.put_manifest(&image.path, &(image.digest_tag() + suffix), &signature);
    image
}

fn front(answer: impl Fn(&Call) -> Answer + Send + Sync + 'static) -> Front {
    Front::start(&REGISTRY, &CERTIFICATES, answer)
}

/// The section in which everything at `front` must be signed by [`KEY`].
fn signed_section(front: &Front) -> Value {
    front.section(json!({"signedBy": [{"key": KEY.public}]}))
}

fn config(section: &Value) -> PathBuf {
    config_file(json!({"images": section}))
}

/// Both endpoints, without a cluster and without AWS.
fn serve(section: &Value) -> Server {
    Server::on(&kubeconfig_for(&fault::dead_address())).config(&config(section)).start_unready()
}

/// `ravelin serve`, with moto for AWS.
fn launch_with_aws(section: &Value, kubeconfig: &std::path::Path) -> Launch {
    let mut command = cli::command();
    command.env("AWS_ENDPOINT_URL", moto().url());
    Launch::through(command)
        .flags(&["--kubeconfig", scratch::text(kubeconfig)])
        .config(&config(section))
}

fn serve_with_aws(section: &Value) -> Server {
    launch_with_aws(section, &kubeconfig_for(&fault::dead_address())).start_unready()
}

/// Asserts that the image is refused for the lack of a signature, and in which words.
#[track_caller]
fn assert_unsigned(verdict: &Value, image: &str) {
    let expected = format!(
        r#"container "app": image "{image}" has no signature by {}: sign its digest with `cosign sign --key`"#,
        KEY.public.display()
    );
    assert_eq!(refusal(verdict), expected);
}

/// Asserts that the answer is Ravelin's own failure, which names the container and `cause`.
#[track_caller]
fn assert_fails(verdict: &Value, cause: &str) {
    assert_eq!(
        (&verdict["allowed"], &verdict["status"]["code"]),
        (&json!(false), &json!(500)),
        "{verdict}"
    );
    assert_mentions(text(&verdict["status"]["message"]), r#"container "app": image "#);
    assert_mentions(text(&verdict["status"]["message"]), cause);
}

/// Asserts that none of `secrets` is in the verdicts, or in anything that the server has written.
#[track_caller]
fn assert_kept_secret(server: &Server, verdicts: &[Value], secrets: &[&str]) {
    let process = server.process();
    process.wait_until("every decision is logged", || {
        process.logged("decision").len() >= verdicts.len()
    });
    let written = format!("{}{}{}", json!(verdicts), process.stdout(), process.stderr());
    assert!(!secrets.iter().any(|secret| written.contains(secret)), "{written}");
}
