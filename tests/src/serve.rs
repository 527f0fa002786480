//! `ravelin serve`.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::connection::Connection;
use crate::endpoint::Request;
use crate::http::{Client, Response};
use crate::process::{Output, Process};
use crate::tls::Certificates;
use crate::{Endpoint, cli, port, scratch, wire};

/// A server that has its port but has not started yet.
pub struct Launch {
    command: Command,
    port: u16,
    cert_dir: Option<PathBuf>,
    ca_file: Option<PathBuf>,
}

impl Launch {
    /// Appends `serve` to `command`, which is `ravelin` or ends by running it.
    pub fn through(mut command: Command) -> Self {
        let port = port::claim();
        command.args(["serve", "--bind-address", "127.0.0.1", "--secure-port", &port.to_string()]);
        Self { command, port, cert_dir: None, ca_file: None }
    }

    /// The port that it will listen on.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Adds flags.
    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.command.args(flags);
        self
    }

    /// Names the configuration file.
    pub fn config(self, file: &Path) -> Self {
        self.flags(&["--config", scratch::text(file)])
    }

    /// Has it keep its own certificates in `folder`, instead of a new one.
    pub fn cert_dir(mut self, folder: &Path) -> Self {
        self.cert_dir = Some(folder.to_owned());
        self
    }

    /// Hands it a certificate, so that it makes none.
    pub fn certificates(mut self, certificates: &Certificates) -> Self {
        self.ca_file = Some(certificates.ca_file.clone());
        self.flags(&["--tls-cert-file", scratch::text(&certificates.cert_file)])
            .flags(&["--tls-private-key-file", scratch::text(&certificates.key_file)])
    }

    /// Starts it, and waits until it is ready.
    #[track_caller]
    pub fn start(self) -> Server {
        let server = self.start_unready();
        let readyz = format!("{}/readyz", server.url);
        server.process.wait_until("serve is ready", || server.client.is_ok(&readyz));
        server
    }

    /// Starts it, and waits for nothing.
    pub fn spawn(mut self) -> Process {
        Process::spawn(self.command.arg("--cert-dir").arg(scratch::folder("certificates")))
    }

    /// Starts it, and waits only until it listens.
    #[track_caller]
    pub fn start_unready(mut self) -> Server {
        let ca_file = self.ca_file.unwrap_or_else(|| {
            let folder = self.cert_dir.unwrap_or_else(|| scratch::folder("certificates"));
            self.command.arg("--cert-dir").arg(&folder);
            folder.join("ca.crt")
        });
        let process = Process::spawn(&mut self.command);
        process.wait_until("serve listens", || port::is_open(self.port) && ca_file.exists());
        let url = format!("https://127.0.0.1:{}", self.port);
        Server { url, port: self.port, client: Client::trusting(&ca_file), ca_file, process }
    }
}

/// A running `ravelin serve`.
pub struct Server {
    url: String,
    port: u16,
    ca_file: PathBuf,
    client: Client,
    process: Process,
}

impl Server {
    /// Prepares a server for the cluster in `kubeconfig`.
    pub fn on(kubeconfig: &Path) -> Launch {
        Launch::through(cli::command()).flags(&["--kubeconfig", scratch::text(kubeconfig)])
    }

    /// The base URL, for `ravelin register --url`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The HTTPS port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The authority, for `ravelin register --ca-file`.
    pub fn ca_file(&self) -> &Path {
        &self.ca_file
    }

    /// Opens a connection, and sends nothing yet.
    pub fn connect(&self) -> Connection {
        Connection::open(self.port, wire::trusting(&self.ca_file))
    }

    /// Sends a GET.
    #[track_caller]
    pub fn get(&self, path: &str) -> Response {
        self.client.get(&format!("{}{path}", self.url))
    }

    /// Waits for it to end.
    #[track_caller]
    pub fn finish(self) -> Output {
        self.process.finish()
    }
}

impl Endpoint for Server {
    fn send(&self, request: &Request) -> Response {
        request.send_to(&self.client, &self.url)
    }

    fn process(&self) -> &Process {
        &self.process
    }
}
