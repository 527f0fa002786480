//! `docker-registry`, and the images that crane builds in it.

use serde_json::{Value, json};

use crate::http::Client;
use crate::process::{self, Process};
use crate::{port, programs, scratch};

/// A registry on plain HTTP. Ravelin reaches it through a [`Front`](super::Front).
pub struct Registry {
    host: String,
    _process: Process,
}

/// A manifest or an index in a registry.
#[derive(Clone, Debug)]
pub struct Image {
    /// The registry's own address.
    pub host: String,
    /// The repository.
    pub path: String,
    /// The tag that it was pushed under.
    pub tag: String,
    /// Its digest.
    pub digest: String,
}

impl Registry {
    /// Starts an empty one.
    pub fn start() -> Self {
        let port = port::claim();
        let host = format!("127.0.0.1:{port}");
        let storage = json!({"filesystem": {"rootdirectory": scratch::folder("registry")}});
        let config = json!({"version": "0.1", "storage": storage, "http": {"addr": host}});
        let mut command = programs::command(programs::tool("docker-registry"));
        command.arg("serve").arg(scratch::file("config.yaml", config.to_string()));
        let process = Process::spawn(&mut command);
        process.wait_until("the registry listens", || port::is_open(port));
        Self { host, _process: process }
    }

    /// Its address.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// Pushes a new `linux/amd64` image, whose digest no other has.
    pub fn push(&self, path: &str, tag: &str) -> Image {
        self.push_for("linux/amd64", path, tag)
    }

    /// The same, for another platform.
    pub fn push_for(&self, platform: &str, path: &str, tag: &str) -> Image {
        let name = format!("{}/{path}:{tag}", self.host);
        let empty_archive = scratch::file("layer.tar", [0; 1024]);
        crane(&["append", "--oci-empty-base", "-f", scratch::text(&empty_archive), "-t", &name]);
        let label = format!("build={}", scratch::unique("n"));
        self.pushed(path, tag, &crane(&["mutate", &name, "-l", &label, "--set-platform", platform]))
    }

    /// Pushes an index of images from the same repository, with these flags for crane.
    pub fn push_index(&self, tag: &str, children: &[&Image], flags: &[&str]) -> Image {
        let path = &children[0].path;
        let name = format!("{}/{path}:{tag}", self.host);
        let children: Vec<_> = children.iter().map(|it| format!("-m={}", it.direct())).collect();
        let mut arguments = vec!["index", "append", "-t", &name];
        arguments.extend(children.iter().map(String::as_str).chain(flags.iter().copied()));
        self.pushed(path, tag, &crane(&arguments))
    }

    /// The manifest under a tag or a digest.
    pub fn manifest(&self, path: &str, name: &str) -> Value {
        let separator = if name.contains(':') { '@' } else { ':' };
        let printed = crane(&["manifest", &format!("{}/{path}{separator}{name}", self.host)]);
        serde_json::from_str(&printed).expect("a manifest is JSON")
    }

    /// Stores a manifest that no tool would write, and returns its digest.
    pub fn put_manifest(&self, path: &str, tag: &str, manifest: &Value) -> String {
        let url = format!("http://{}/v2/{path}/manifests/{tag}", self.host);
        let media_type = manifest["mediaType"].as_str().expect("it has a mediaType");
        let answer = Client::plain().send(
            "PUT",
            &url,
            &[("content-type", media_type)],
            manifest.to_string(),
        );
        assert_eq!(answer.status, 201, "{}", answer.body);
        answer.header("docker-content-digest").expect("the registry names it").to_owned()
    }

    fn pushed(&self, path: &str, tag: &str, printed: &str) -> Image {
        let (_, digest) = printed.trim().split_once('@').expect("crane prints the digest");
        let [host, path, tag, digest] = [&self.host, path, tag, digest].map(str::to_owned);
        Image { host, path, tag, digest }
    }
}

impl Image {
    /// Its name at the registry's own address, by digest.
    pub fn direct(&self) -> String {
        format!("{}/{}@{}", self.host, self.path, self.digest)
    }

    /// `sha256-HEX`, under which cosign keeps what belongs to it.
    pub fn digest_tag(&self) -> String {
        self.digest.replace(':', "-")
    }
}

fn crane(arguments: &[&str]) -> String {
    process::run(super::client("crane").args(arguments)).success()
}
