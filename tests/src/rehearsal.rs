//! The README's deployment, rehearsed: the real SAM CLI against MiniStack, and a real apiserver.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::cluster::Options;
use crate::process::{Output, Process};
use crate::tls::Certificates;
use crate::{Cluster, port, programs, scratch};

/// A command may deploy twice, and each deployment compresses every function.
const COMMAND_PATIENCE: Duration = Duration::from_mins(10);

/// What MiniStack's `AWS::LanguageExtensions` does besides loops. What AWS's does is not documented.
#[derive(Clone, Copy, PartialEq)]
pub enum Transform {
    /// Nothing.
    LoopsOnly,
    /// It replaces parameters and `Fn::If` by their values.
    Inlining,
}

/// An empty AWS account, a cluster, and an operator's checkout.
pub struct Rehearsal {
    /// Where commands run. It has what `sam build` and `sam deploy` read.
    pub folder: PathBuf,
    /// Its apiserver reaches the stack's gateway.
    pub cluster: Cluster,
    aws_url: String,
    binaries: PathBuf,
    _processes: [Process; 3],
}

impl Rehearsal {
    /// Starts it all, for a stack in which `endpoints` will be on.
    ///
    /// The stack's URL names a real host, so it refuses to start where there is a way out.
    pub fn start(transform: Transform, endpoints: &[&str]) -> Self {
        let routes = scratch::read(Path::new("/proc/net/route"));
        assert!(routes.lines().count() <= 1, "run this under scripts/lib/loopback-only.sh");

        let (aws_port, proxy_port) = (port::claim(), port::claim());
        let mut ministack = python("ministack_launcher.py");
        ministack.arg(aws_port.to_string()).env("TMPDIR", scratch::folder("ministack"));
        let ministack = Process::spawn(
            ministack.args((transform == Transform::Inlining).then_some("--inline")),
        );
        let gateway = Certificates::for_names(&["*.execute-api.us-east-1.amazonaws.com"]);
        let proxy = Process::spawn(
            python("gateway_proxy.py")
                .args([proxy_port, aws_port].map(|port| port.to_string()))
                .args([&gateway.cert_file, &gateway.key_file]),
        );

        let environment = vec![
            ("HTTPS_PROXY", format!("http://127.0.0.1:{proxy_port}")),
            ("SSL_CERT_FILE", scratch::text(&gateway.ca_file).to_owned()),
        ];
        let cluster = Cluster::start_with(&Options { environment, ..Options::default() });
        let tokens = cluster.start_controllers(&["serviceaccount-token-controller"]);
        ministack.wait_until("MiniStack listens", || port::is_open(aws_port));
        proxy.wait_until("the proxy listens", || port::is_open(proxy_port));

        let folder = scratch::folder("checkout");
        let mut copy = programs::command("cp");
        copy.current_dir(programs::repository()).args(["-r", "--parents", "template.yaml"]);
        copy.args(["samconfig.toml", "config", "scripts/sam-build", "examples/pod-security"]);
        assert!(copy.arg(&folder).status().is_ok_and(|status| status.success()));
        let aws_url = format!("http://127.0.0.1:{aws_port}");
        let binaries = stripped_binaries(endpoints);
        Self { folder, cluster, aws_url, binaries, _processes: [ministack, proxy, tokens] }
    }

    /// Runs a line as the operator would type it. Nothing answers a question.
    #[track_caller]
    pub fn run(&self, line: &str) -> Output {
        let mut bash = programs::command("bash");
        programs::with_binaries_on_path(&mut bash)
            .current_dir(&self.folder)
            .env("KUBECONFIG", self.cluster.admin_kubeconfig())
            .env("AWS_ENDPOINT_URL", &self.aws_url)
            .env("SAM_CLI_POLL_DELAY", "0.5")
            .env("RAVELIN_BINARIES", &self.binaries);
        Process::spawn_unobserved(bash.args(["-euo", "pipefail", "-c", line]))
            .finish_within(COMMAND_PATIENCE)
    }

    /// What the AWS CLI prints for these arguments.
    #[track_caller]
    pub fn aws(&self, arguments: &str) -> Value {
        let printed = self.run(&format!("aws --output json {arguments}")).success();
        serde_json::from_str(&printed).expect("the AWS CLI prints JSON")
    }

    /// Replaces a text that a file of the checkout must hold.
    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let file = self.folder.join(file);
        let text = scratch::read(&file);
        assert!(text.contains(old), "no {old} in:\n{text}");
        scratch::write(&file, text.replace(old, new));
    }
}

fn python(script: &str) -> Command {
    let ministack = programs::tool("ministack").canonicalize().expect("the link leads somewhere");
    let mut command = programs::command(ministack.with_file_name("python"));
    command.arg(programs::repository().join("scripts/lib").join(script));
    command
}

/// The functions of this build without their symbols, which SAM would compress at each deployment.
/// It compresses even those that are off and never created, so they are left empty.
fn stripped_binaries(switched_on: &[&str]) -> PathBuf {
    let folder = scratch::folder("binaries");
    let template = scratch::read(&programs::repository().join("template.yaml"));
    for rest in template.split("{Binary: ").skip(1) {
        let name = rest.split([',', '}']).next().unwrap_or_default();
        if name == "registrar" || switched_on.contains(&name) {
            let mut strip = programs::command("strip");
            strip.arg(programs::binary(name)).arg("-o").arg(folder.join(name));
            Process::spawn_unobserved(&mut strip).finish().success();
        } else {
            scratch::write(&folder.join(name), "");
        }
    }
    folder
}
