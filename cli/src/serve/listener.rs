//! Accepts connections, and lets them finish when it is time to stop.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime;
use tokio::time::sleep;

use super::connection::Service;
use super::open_connections::OpenConnections;
use super::shutdown;

/// How many connections the kernel holds for us while the connection limit is reached.
const BACKLOG: u32 = 1024;

pub fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().with_context(|| format!("cannot listen on {address}"))
}

/// Like [`serve`], with all connections on one thread, where no request has to wake another.
pub async fn serve_on_own_thread(
    listener: TcpListener,
    service: Service,
    stop: impl Future<Output = ()> + Send + 'static,
) -> io::Result<()> {
    let listener = listener.into_std()?;
    let thread = tokio::task::spawn_blocking(|| {
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        shutdown::block_on(runtime, async {
            serve(TcpListener::from_std(listener)?, service, stop).await
        })
    });
    thread.await?
}

/// Serves until `stop` resolves and the connections made by then have had their answers.
pub async fn serve(
    listener: TcpListener,
    service: Service,
    stop: impl Future<Output = ()>,
) -> io::Result<()> {
    let (service, connections) = (Arc::new(service), OpenConnections::new());
    tokio::spawn(Arc::clone(&connections).close_overdue());
    let spawn_connection = |stream, address| {
        let service = Arc::clone(&service);
        connections.spawn(address, move |state| service.serve(stream, state))
    };

    let mut stop = pin!(stop);
    loop {
        let accepted = tokio::select! {
            biased;
            () = &mut stop => break,
            accepted = listener.accept() => accepted,
        };
        match accepted {
            Ok((stream, address)) => spawn_connection(stream, address).await,
            // The process is most likely out of file descriptors, so it waits for some to close.
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }

    connections.begin_shutdown();
    for (stream, address) in close(listener)? {
        spawn_connection(stream, address).await;
    }
    connections.all_closed().await;
    Ok(())
}

/// Stops listening. Returns the connections that the kernel has already accepted, and would reset.
fn close(listener: TcpListener) -> io::Result<Vec<(TcpStream, SocketAddr)>> {
    let listener = listener.into_std()?;
    let queued = (0..=BACKLOG).map_while(|_| listener.accept().ok());
    let into_tokio = |(stream, address): (std::net::TcpStream, _)| {
        stream.set_nonblocking(true)?;
        Ok((TcpStream::from_std(stream)?, address))
    };
    queued.map(into_tokio).collect()
}
