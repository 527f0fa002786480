//! Keys and signatures, made by cosign without any of Sigstore's services.

use std::path::PathBuf;

use super::registry::Image;
use crate::{process, scratch};

/// How cosign stores a signature.
#[derive(Clone, Copy, Debug)]
pub enum Format {
    /// Under the tag `sha256-HEX.sig`, as cosign 2 does.
    Legacy,
    /// As a bundle that refers to the image, which is cosign 3's default.
    Bundle,
}

/// A key pair.
pub struct Key {
    private: PathBuf,
    /// The PEM file of its public half.
    pub public: PathBuf,
}

impl Key {
    /// A new P-256 key.
    pub fn generate() -> Self {
        Self::made_by(&["generate-key-pair"])
    }

    /// The private key in `pem`.
    pub fn import(pem: &str) -> Self {
        Self::made_by(&["import-key-pair", "--key", scratch::text(&scratch::file("key.pem", pem))])
    }

    fn made_by(arguments: &[&str]) -> Self {
        let prefix = scratch::folder("key").join("release");
        process::run(
            super::client("cosign").args(arguments).arg("--output-key-prefix").arg(&prefix),
        )
        .success();
        Self { private: prefix.with_extension("key"), public: prefix.with_extension("pub") }
    }

    /// Signs these images.
    pub fn sign(&self, format: Format, images: &[&Image]) {
        let format = format!("--new-bundle-format={}", matches!(format, Format::Bundle));
        self.run(&["sign", &format], images);
    }

    /// Attaches a bundle which attests that the image failed its tests.
    pub fn attest_failure(&self, image: &Image) {
        let predicate = scratch::file("result.json", r#"{"result": "FAILED"}"#);
        let kind = "--type=https://in-toto.io/attestation/test-result/v0.1";
        self.run(&["attest", kind, "--predicate", scratch::text(&predicate)], &[image]);
    }

    fn run(&self, arguments: &[&str], images: &[&Image]) {
        let mut command = super::client("cosign");
        command.args(arguments).arg("--key").arg(&self.private);
        command.args(["--yes", "--use-signing-config=false", "--tlog-upload=false"]);
        process::run(command.args(images.iter().map(|image| image.direct()))).success();
    }
}
