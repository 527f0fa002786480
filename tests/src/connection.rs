//! One HTTPS connection, driven byte by byte: a pool would hide when it closes, and try again.

use std::io::{self, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::Arc;

use rustls::{ClientConfig, ClientConnection, HandshakeKind, StreamOwned};

use crate::endpoint::Request;
use crate::http::Response;
use crate::{wait, wire};

/// A connection to a port of 127.0.0.1. The TLS handshake happens with the first write.
pub struct Connection {
    stream: BufReader<StreamOwned<ClientConnection, TcpStream>>,
    is_closing: bool,
}

impl Connection {
    /// Connects with these TLS settings.
    pub fn open(port: u16, tls: Arc<ClientConfig>) -> Self {
        let open = || -> Result<_, Box<dyn std::error::Error>> {
            let session = ClientConnection::new(tls, Ipv4Addr::LOCALHOST.into())?;
            let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
            socket.set_nodelay(true)?;
            socket.set_read_timeout(Some(wait::PATIENCE))?;
            socket.set_write_timeout(Some(wait::PATIENCE))?;
            Ok(StreamOwned::new(session, socket))
        };
        Self { stream: BufReader::new(open().expect("the server listens")), is_closing: false }
    }

    /// This end's `host:port`, by which the server's log knows it.
    pub fn address(&self) -> String {
        self.stream.get_ref().sock.local_addr().expect("the socket is bound").to_string()
    }

    /// Sends bytes, which may be none, or any part of [`on_wire`].
    #[track_caller]
    pub fn write(&mut self, bytes: &[u8]) {
        let stream = self.stream.get_mut();
        stream.write_all(bytes).and_then(|()| stream.flush()).expect("the server takes the bytes");
    }

    /// Reads the status and the body of a response that must come. It keeps no headers.
    #[track_caller]
    pub fn response(&mut self) -> Response {
        let answer = wire::read_answer(&mut self.stream).expect("the server answers");
        self.is_closing |= answer.is_last;
        let body = String::from_utf8(answer.body).expect("the body is UTF-8");
        Response { status: answer.status, headers: Default::default(), body }
    }

    /// Sends a whole request, and reads its response.
    #[track_caller]
    pub fn send(&mut self, request: &Request) -> Response {
        self.write(&on_wire(request));
        self.response()
    }

    /// Whether the handshake resumed an earlier session.
    pub fn is_resumed(&self) -> bool {
        self.stream.get_ref().conn.handshake_kind() == Some(HandshakeKind::Resumed)
    }

    /// Whether the server hangs up, instead of answering `request`.
    pub fn is_refused(&mut self, request: &Request) -> bool {
        // A refused handshake may show before or after the request is written.
        let _ = self.stream.get_mut().write_all(&on_wire(request));
        wire::read_answer(&mut self.stream).is_err()
    }

    /// Whether a response has said `Connection: close`.
    pub fn is_closing(&self) -> bool {
        self.is_closing
    }

    /// Waits until the server closes the connection, which must have nothing more to read.
    #[track_caller]
    pub fn await_end(&mut self) {
        let end = self.stream.get_mut().read(&mut [0]).map_err(|error| error.kind());
        assert!(matches!(end, Ok(0) | Err(io::ErrorKind::UnexpectedEof)), "{end:?}");
    }
}

/// A request as HTTP/1.1.
pub fn on_wire(request: &Request) -> Vec<u8> {
    let headers: Vec<_> = request.headers.iter().map(|(name, value)| (&**name, &**value)).collect();
    wire::post(&format!("{}?{}", request.path, request.query()), &headers, &request.body)
}
