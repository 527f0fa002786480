//! Admission webhooks that do what a test tells them to, for a dispatcher or an apiserver to call.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::scratch;
use crate::tls::Certificates;

/// One review, as it arrived.
#[derive(Clone, Debug)]
pub struct Call {
    /// The path, without its first slash.
    pub path: String,
    /// The query, without its `?`.
    pub query: String,
    /// The `Authorization` header.
    pub authorization: Option<String>,
    /// Which of the server's connections it came over.
    pub connection: usize,
    /// The AdmissionReview. If its object cannot be parsed, that is left out.
    pub review: Value,
    /// The same, as it was sent.
    pub body: String,
}

/// What a webhook does with a call.
pub enum Answer {
    /// A status code, further header lines, and a body.
    Http(u16, String, String),
    /// Nothing, until the caller gives up.
    Hang,
    /// Drops the connection.
    Reset,
    /// A body that goes on until the caller gives up.
    Endless,
}

impl Call {
    /// The review's request.
    pub fn request(&self) -> &Value {
        &self.review["request"]
    }

    /// A review with `response`, which gets the right uid unless it has one.
    pub fn respond(&self, mut response: Value) -> Answer {
        if response.get("uid").is_none() {
            response["uid"] = self.request()["uid"].clone();
        }
        let version = &self.review["apiVersion"];
        let review =
            json!({"apiVersion": version, "kind": "AdmissionReview", "response": response});
        Answer::Http(200, String::new(), review.to_string())
    }

    /// Lets the request through.
    pub fn allow(&self) -> Answer {
        self.respond(json!({"allowed": true}))
    }

    /// Refuses it.
    pub fn deny(&self, code: u16, message: &str) -> Answer {
        self.respond(json!({"allowed": false, "status": {"code": code, "message": message}}))
    }

    /// Lets it through with a JSON Patch.
    pub fn patch(&self, operations: &Value) -> Answer {
        let patch = BASE64_STANDARD.encode(operations.to_string());
        self.respond(json!({"allowed": true, "patchType": "JSONPatch", "patch": patch}))
    }
}

/// An HTTPS server with a webhook at every path. It lasts as long as this process.
pub struct Webhooks {
    url: String,
    ca_bundle: String,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Webhooks {
    /// Starts answering with `answer`.
    pub fn start(answer: impl Fn(&Call) -> Answer + Send + Sync + 'static) -> Self {
        Self::start_with(&Certificates::generate(), answer)
    }

    /// The same, with these certificates.
    pub fn start_with(
        certificates: &Certificates,
        answer: impl Fn(&Call) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a port is free");
        let url = format!("https://{}", listener.local_addr().expect("the socket is bound"));
        let (tls, calls) = (certificates.server_config(), Arc::new(Mutex::new(Vec::new())));
        let log = Arc::clone(&calls);
        let answer = Arc::new(move |call: &Call| {
            log.lock().expect("nothing panics under this lock").push(call.clone());
            answer(call)
        });
        thread::spawn(move || {
            for (number, socket) in listener.incoming().flatten().enumerate() {
                let (tls, answer) = (Arc::clone(&tls), Arc::clone(&answer));
                // An error is the caller going away.
                thread::spawn(move || serve(socket, tls, number, &*answer).ok());
            }
        });
        Self { url, ca_bundle: ca_bundle(&certificates.ca_file), calls }
    }

    /// The base URL.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The `clientConfig` of the webhook at `path`.
    pub fn client_config(&self, path: &str) -> Value {
        json!({"url": format!("{}/{path}", self.url), "caBundle": self.ca_bundle})
    }

    /// A `v1` entry named `<name>.example.com`, for the creation of ConfigMaps.
    pub fn entry(&self, name: &str) -> Value {
        json!({
            "name": format!("{name}.example.com"),
            "clientConfig": self.client_config(name),
            "rules": [rule(&["CREATE"], "", &["configmaps"])],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        })
    }

    /// The calls since the last time, in the order of their arrival.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.calls.lock().expect("nothing panics under this lock"))
    }
}

/// A rule for `v1` of `group`.
pub fn rule(operations: &[&str], group: &str, resources: &[&str]) -> Value {
    json!({"operations": operations, "apiGroups": [group], "apiVersions": ["v1"], "resources": resources})
}

/// A `v1` webhook configuration. `stage` is `Validating` or `Mutating`.
pub fn configuration(stage: &str, name: &str, entries: &[Value]) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": format!("{stage}WebhookConfiguration"),
        "metadata": {"name": name},
        "webhooks": entries,
    })
}

/// The `dispatch` section for a new file that holds these configurations.
pub fn dispatch_section(configurations: &[Value]) -> Value {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": configurations});
    json!({"webhookConfigurations": [scratch::file("hooks.json", format!("{list:#}"))]})
}

/// A file of PEM certificates as a `caBundle`.
pub fn ca_bundle(ca_file: &std::path::Path) -> String {
    BASE64_STANDARD.encode(scratch::read(ca_file))
}

fn serve(
    socket: TcpStream,
    tls: Arc<ServerConfig>,
    number: usize,
    answer: &dyn Fn(&Call) -> Answer,
) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let connection = ServerConnection::new(tls).map_err(io::Error::other)?;
    let mut stream = BufReader::new(StreamOwned::new(connection, socket));
    loop {
        match answer(&read_call(&mut stream, number)?) {
            Answer::Http(code, headers, body) => {
                let head = format!("HTTP/1.1 {code} -\r\ncontent-type: application/json\r\n");
                let message =
                    format!("{head}{headers}content-length: {}\r\n\r\n{body}", body.len());
                stream.get_mut().write_all(message.as_bytes())?;
                stream.get_mut().flush()?;
            }
            Answer::Hang => return stream.fill_buf().map(drop),
            Answer::Reset => return Ok(()),
            Answer::Endless => {
                stream.get_mut().write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                return io::copy(&mut io::repeat(b' '), stream.get_mut()).map(drop);
            }
        }
    }
}

fn read_call(stream: &mut impl BufRead, connection: usize) -> io::Result<Call> {
    let lines = stream.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let target = head.first().and_then(|line| line.split(' ').nth(1)?.strip_prefix('/'));
    let target = target.ok_or(io::ErrorKind::UnexpectedEof)?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let header = |name: &str| {
        let mut headers = head.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_owned())
    };
    let length = header("content-length").and_then(|length| length.parse().ok());
    let mut body = String::new();
    stream.take(length.unwrap_or(0)).read_to_string(&mut body)?;
    Ok(Call {
        path: path.to_owned(),
        query: query.to_owned(),
        authorization: header("authorization"),
        connection,
        review: serde_json::from_str(&body).or_else(|_| without_objects(&body))?,
        body,
    })
}

fn without_objects(review: &str) -> serde_json::Result<Value> {
    let fields = |json| serde_json::from_str::<BTreeMap<String, &RawValue>>(json);
    let review = fields(review)?;
    let mut request = fields(review.get("request").map_or("{}", |request| request.get()))?;
    request.retain(|key, _| !matches!(key.as_str(), "object" | "oldObject"));
    Ok(json!({"apiVersion": review.get("apiVersion"), "request": request}))
}
