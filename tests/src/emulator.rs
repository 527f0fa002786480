//! A function under AWS's runtime interface emulator.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use serde_json::Value;

use crate::endpoint::Request;
use crate::event::{self, Encoding, Gateway};
use crate::http::{Client, Response};
use crate::process::Process;
use crate::{Endpoint, Environment, port, programs};

/// The path that takes events.
pub const INVOCATIONS: &str = "/2015-03-31/functions/function/invocations";

/// The emulator with one function. As an [`Endpoint`] it is behind an HTTP API.
///
/// The function runs in a process group of its own, and ends when its runtime API goes away.
pub struct Emulator {
    port: u16,
    /// Locked for the length of a call, because overlapping calls crash the emulator.
    client: Mutex<Client>,
    process: Process,
}

impl Emulator {
    /// Starts the emulator. As on Lambda, `binary` itself starts with the first event.
    pub fn start(binary: &Path, environment: &Environment) -> Self {
        let (port, runtime_port) = (port::claim(), port::claim());
        let process = Process::spawn(
            programs::command(programs::tool("aws-lambda-rie"))
                .envs(environment.variables())
                .args(["--runtime-interface-emulator-address", &format!("127.0.0.1:{port}")])
                .args(["--runtime-api-address", &format!("127.0.0.1:{runtime_port}")])
                .arg(binary),
        );
        // A function that starts before its runtime API listens would exit.
        process.wait_until("the emulator listens", || {
            port::is_open(port) && port::is_open(runtime_port)
        });
        Self { port, client: Mutex::new(Client::plain()), process }
    }

    /// The port that takes events.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Sends any event. A function's own error also comes back as HTTP 200.
    #[track_caller]
    pub fn invoke(&self, event: &Value) -> Response {
        let client = self.client.lock().unwrap_or_else(PoisonError::into_inner);
        let url = format!("http://127.0.0.1:{}{INVOCATIONS}", self.port);
        client.send("POST", &url, &[], event.to_string())
    }

    /// Sends a request through `gateway`.
    #[track_caller]
    pub fn send_through(
        &self,
        gateway: Gateway,
        encoding: Encoding,
        request: &Request,
    ) -> Response {
        event::response(&self.invoke(&gateway.event(request, encoding)).success())
    }
}

impl Endpoint for Emulator {
    fn send(&self, request: &Request) -> Response {
        let is_text = str::from_utf8(&request.body).is_ok();
        let encoding = if is_text { Encoding::Plain } else { Encoding::Base64 };
        self.send_through(Gateway::HttpApi, encoding, request)
    }

    fn process(&self) -> &Process {
        &self.process
    }
}
