//! An HTTPS address in front of a registry. A test adds there what the registry lacks: referrers,
//! token sign-in and faults.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use super::registry::{Image, Registry};
use crate::http::Client;
use crate::tls::Certificates;

/// One request, as it arrived.
#[derive(Clone)]
pub struct Call {
    /// `GET` or `HEAD`.
    pub method: String,
    /// The path and the query.
    pub target: String,
    /// The front's own address.
    pub host: String,
    /// The `Authorization` header, or nothing.
    pub authorization: String,
    /// Which of the front's connections it came over.
    pub connection: usize,
    accept: String,
    registry: (String, Client),
}

/// What the front does with a request.
pub enum Answer {
    /// A status code, headers and a body.
    Http(u16, Vec<(String, String)>, String),
    /// Nothing, until the caller gives up.
    Hang,
    /// Drops the connection.
    Reset,
    /// A body that goes on until the caller gives up.
    Endless,
}

impl Answer {
    /// A status code alone.
    pub fn status(code: u16) -> Self {
        Self::Http(code, Vec::new(), String::new())
    }

    /// A 200 with this body.
    pub fn ok(body: impl ToString) -> Self {
        Self::Http(200, Vec::new(), body.to_string())
    }

    /// Replaces a header, or removes it if `value` is empty.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        if let Self::Http(_, headers, _) = &mut self {
            headers.retain(|(other, _)| other != name);
            headers.extend((!value.is_empty()).then(|| (name.to_owned(), value.to_owned())));
        }
        self
    }
}

impl Call {
    /// The registry's own answer.
    pub fn forward(&self) -> Answer {
        self.forward_as(&self.target)
    }

    /// The registry's answer to another path.
    pub fn forward_as(&self, target: &str) -> Answer {
        let (host, client) = &self.registry;
        let url = format!("http://{host}{target}");
        let Ok(answer) = client.try_send(&self.method, &url, &[("accept", &self.accept)], ())
        else {
            return Answer::status(502);
        };
        let kept = ["content-type", "docker-content-digest"].into_iter();
        let headers = kept.filter_map(|name| Some((name.into(), answer.header(name)?.into())));
        Answer::Http(answer.status, headers.collect(), answer.body)
    }

    /// The answer of a registry with the referrers API, which lists one referrer a page. They come
    /// from the index that cosign keeps in the API's place, and that index is hidden.
    pub fn forward_with_referrers(&self) -> Answer {
        let (path, page) = self.target.split_once("?page=").unwrap_or((&self.target, "0"));
        let Some((repository, digest)) = path.split_once("/referrers/") else {
            let is_hidden = path.contains("/manifests/sha256-") && !path.ends_with(".sig");
            return if is_hidden { Answer::status(404) } else { self.forward() };
        };
        let page: usize = page.parse().expect("the front made the link");
        let tag = format!("{repository}/manifests/{}", digest.replace(':', "-"));
        let index = match self.forward_as(&tag) {
            Answer::Http(200, _, body) => serde_json::from_str(&body).expect("an index is JSON"),
            _ => Value::Null,
        };
        let (listed, next) = (index["manifests"].get(page), index["manifests"].get(page + 1));
        let link = next.map(|_| format!(r#"<{path}?page={}>; rel="next""#, page + 1));
        Answer::ok(json!({"schemaVersion": 2, "manifests": Vec::from_iter(listed)}))
            .header("link", &link.unwrap_or_default())
    }
}

/// The address. It lasts as long as this process.
pub struct Front {
    host: String,
    ca_file: PathBuf,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Front {
    /// Starts answering with `answer`, for which [`Call::forward`] adds nothing to the registry.
    pub fn start(
        registry: &Registry,
        certificates: &Certificates,
        answer: impl Fn(&Call) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a port is free");
        let host = listener.local_addr().expect("the socket is bound").to_string();
        let (tls, calls) = (certificates.server_config(), Arc::new(Mutex::new(Vec::new())));
        let (log, registry) = (Arc::clone(&calls), registry.host().to_owned());
        let answer = Arc::new(move |call: &Call| {
            log.lock().expect("nothing panics under this lock").push(call.clone());
            answer(call)
        });
        thread::spawn(move || {
            for (number, socket) in listener.incoming().flatten().enumerate() {
                let (tls, answer) = (Arc::clone(&tls), Arc::clone(&answer));
                let registry = (registry.clone(), Client::plain());
                // An error is the caller going away.
                thread::spawn(move || serve(socket, tls, number, &registry, &*answer).ok());
            }
        });
        Self { host, ca_file: certificates.ca_file.clone(), calls }
    }

    /// Its `host:port`.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The authority behind its certificate.
    pub fn ca_file(&self) -> &Path {
        &self.ca_file
    }

    /// The name of an image at this address, by its tag.
    pub fn tagged(&self, image: &Image) -> String {
        format!("{}/{}:{}", self.host, image.path, image.tag)
    }

    /// The same, with its digest too.
    pub fn pinned(&self, image: &Image) -> String {
        format!("{}@{}", self.tagged(image), image.digest)
    }

    /// An `images` section with one rule for everything at this address, which `rule` adds to.
    pub fn section(&self, mut rule: Value) -> Value {
        rule["images"] = json!([format!("{}/*", self.host)]);
        json!({"rules": [rule], "registries": {&self.host: {"caFile": self.ca_file}}})
    }

    /// The requests since the last time, in the order of their arrival.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.calls.lock().expect("nothing panics under this lock"))
    }
}

fn serve(
    socket: TcpStream,
    tls: Arc<ServerConfig>,
    connection: usize,
    registry: &(String, Client),
    answer: &dyn Fn(&Call) -> Answer,
) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let tls = ServerConnection::new(tls).map_err(io::Error::other)?;
    let mut stream = BufReader::new(StreamOwned::new(tls, socket));
    loop {
        let call = read_call(&mut stream, connection, registry.clone())?;
        match answer(&call) {
            Answer::Http(code, headers, body) => {
                let lines = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n"));
                let head = format!("HTTP/1.1 {code} -\r\n{}", String::from_iter(lines));
                let sent = if call.method == "HEAD" { "" } else { &body };
                let message = format!("{head}content-length: {}\r\n\r\n{sent}", body.len());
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

fn read_call(
    stream: &mut impl BufRead,
    connection: usize,
    registry: (String, Client),
) -> io::Result<Call> {
    let lines = stream.lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let mut words = head.first().ok_or(io::ErrorKind::UnexpectedEof)?.split(' ');
    let [method, target] = [(); 2].map(|()| words.next().unwrap_or_default().to_owned());
    let [host, authorization, accept] = ["host", "authorization", "accept"].map(|name| {
        let mut headers = head.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).unwrap_or_default().1.to_owned()
    });
    Ok(Call { method, target, host, authorization, connection, accept, registry })
}
