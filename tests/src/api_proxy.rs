//! A proxy in front of an apiserver, at which a test can fail a chosen call or act just before it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use serde_json::{Value, json};

use crate::http::Client;
use crate::{Cluster, scratch};

/// The message of a call that was made to fail.
pub const FAULT: &str = "injected fault";

/// One call, before the apiserver has seen it.
pub struct ApiCall {
    /// Its HTTP method.
    pub method: String,
    /// Its path and query.
    pub target: String,
    body: String,
}

impl ApiCall {
    /// Whether it stores or deletes the object with exactly this name.
    pub fn changes(&self, name: &str) -> bool {
        let path = self.target.split('?').next().unwrap_or_default();
        let body: Value = serde_json::from_str(&self.body).unwrap_or_default();
        self.method != "GET"
            && !self.target.contains("dryRun")
            && (path.ends_with(&format!("/{name}")) || body["metadata"]["name"] == name)
    }
}

/// A kubeconfig for the user of `kubeconfig`, whose calls get a 500 if `fails` says so, and
/// otherwise reach `cluster`. The proxy lasts as long as this process.
pub fn kubeconfig(
    cluster: &Cluster,
    kubeconfig: &Path,
    fails: impl Fn(&ApiCall) -> bool + Send + Sync + 'static,
) -> PathBuf {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a port is free");
    let address = listener.local_addr().expect("the socket is bound");
    let mut config: Value = scratch::read(kubeconfig).parse().expect("the harness wrote it");
    config["clusters"][0]["cluster"] = json!({"server": format!("http://{address}")});
    let token = config["users"][0]["user"]["token"].as_str().expect("the user has a token");
    let upstream = Arc::new(Upstream {
        client: Client::trusting(cluster.ca_file()),
        url: cluster.url().to_owned(),
        authorization: format!("Bearer {token}"),
        fails: Box::new(fails),
    });
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let upstream = Arc::clone(&upstream);
            // An error is the caller going away.
            thread::spawn(move || upstream.answer(&socket).ok());
        }
    });
    scratch::file("kubeconfig", config.to_string())
}

struct Upstream {
    client: Client,
    url: String,
    authorization: String,
    fails: Box<dyn Fn(&ApiCall) -> bool + Send + Sync>,
}

impl Upstream {
    fn answer(&self, mut socket: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(socket);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
        let length = header("content-length: ").and_then(|it| it.parse().ok()).unwrap_or(0);
        let mut words = head.first().ok_or(io::ErrorKind::UnexpectedEof)?.split(' ');
        let [method, target] = [(); 2].map(|()| words.next().unwrap_or_default().to_owned());
        let call = ApiCall { method, target, body: io::read_to_string(reader.take(length))? };

        let (status, body) = if (self.fails)(&call) {
            (500, json!({"status": "Failure", "code": 500, "message": FAULT}).to_string())
        } else {
            let content_type = header("content-type: ").unwrap_or("application/json");
            let headers = [("authorization", &*self.authorization), ("content-type", content_type)];
            let url = format!("{}{}", self.url, call.target);
            let response = match call.body.is_empty() {
                true => self.client.send(&call.method, &url, &headers, ()),
                false => self.client.send(&call.method, &url, &headers, call.body),
            };
            (response.status, response.body)
        };
        let length = body.len();
        write!(socket, "HTTP/1.1 {status} -\r\nconnection: close\r\n")?;
        write!(socket, "content-length: {length}\r\n\r\n{body}")
    }
}
