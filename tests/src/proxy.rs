//! A proxy that demands a login, and takes every address to one port of 127.0.0.1.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio_rustls::TlsAcceptor;

use crate::tls::Certificates;

const LOGIN: &str = "user:p@ss";
const SOCKS5: u8 = 5;

/// Speaks HTTP's CONNECT and SOCKS5, for as long as this process runs.
pub struct Proxy(SocketAddr);

impl Proxy {
    /// Listens on 127.0.0.1, for the server at `url`.
    pub fn to(url: &str) -> Self {
        let port = url.rsplit(':').next().and_then(|port| port.parse().ok());
        let port: u16 = port.expect("the URL ends in a port");
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a port is free");
        let address = listener.local_addr().expect("it is bound");
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                thread::spawn(move || serve(client, port));
            }
        });
        Self(address)
    }

    /// The same proxy on another port, behind TLS.
    pub fn behind_tls(&self, certificates: &Certificates) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a port is free");
        let address = listener.local_addr().expect("it is bound");
        let relay = relay_tls(listener, certificates.server_config().into(), self.0);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
        thread::spawn(move || runtime?.block_on(relay));
        Self(address)
    }

    /// Its `proxy-url`, with the login.
    pub fn url(&self, scheme: &str) -> String {
        format!("{scheme}://{}@{}", LOGIN.replace('@', "%40"), self.0)
    }
}

/// Asynchronous, because two threads cannot share the directions of one TLS connection.
async fn relay_tls(listener: TcpListener, tls: TlsAcceptor, plain: SocketAddr) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    loop {
        let handshake = tls.accept(listener.accept().await?.0);
        tokio::spawn(async move {
            let mut proxy = tokio::net::TcpStream::connect(plain).await?;
            tokio::io::copy_bidirectional(&mut handshake.await?, &mut proxy).await
        });
    }
}

fn serve(mut client: TcpStream, port: u16) -> io::Result<()> {
    let mut requests = BufReader::new(client.try_clone()?);
    let is_admitted = match requests.fill_buf()? {
        [SOCKS5, ..] => greet_socks(&mut requests, &mut client)?,
        _ => greet_http(&mut requests, &mut client)?,
    };
    if !is_admitted {
        return Ok(());
    }
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    let mut replies = server.try_clone()?;
    thread::spawn(move || {
        let _ = io::copy(&mut replies, &mut client);
        client.shutdown(Shutdown::Write)
    });
    io::copy(&mut requests, &mut server)?;
    server.shutdown(Shutdown::Write)
}

fn greet_http(requests: &mut impl BufRead, client: &mut TcpStream) -> io::Result<bool> {
    let head = requests.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let login = format!("Basic {}", BASE64_STANDARD.encode(LOGIN));
    let is_admitted = head.filter(|line| line.ends_with(&login)).count() == 1;
    let reply = format!("HTTP/1.1 {} -\r\n\r\n", if is_admitted { 200 } else { 407 });
    client.write_all(reply.as_bytes())?;
    Ok(is_admitted)
}

/// RFC 1928, with the login of RFC 1929.
fn greet_socks(requests: &mut impl Read, client: &mut TcpStream) -> io::Result<bool> {
    read(requests, 1)?;
    read_counted(requests)?;
    client.write_all(&[SOCKS5, 2])?;
    read(requests, 1)?;
    let login = [read_counted(requests)?, read_counted(requests)?].join(&b':');
    if login != LOGIN.as_bytes() {
        return Ok(false);
    }
    client.write_all(&[1, 0])?;
    match read(requests, 4)?[3] {
        1 => read(requests, 4)?,
        3 => read_counted(requests)?,
        _ => read(requests, 16)?,
    };
    read(requests, 2)?;
    client.write_all(&[SOCKS5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(true)
}

fn read(from: &mut impl Read, length: u8) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length.into()];
    from.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn read_counted(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let length = read(from, 1)?[0];
    read(from, length)
}
