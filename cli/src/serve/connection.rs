//! One connection: TLS, then HTTP/1.1.
//!
//! HTTP/2 is not offered. An apiserver uses it only on loopback, and without it a connection carries
//! one review at a time, so a large one that waits holds up no other.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Request, Response, header};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use shared::callers::Peer;
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::net::TcpStream;
use tokio::runtime::Handle;
use tokio::task::JoinError;
use tokio::time::timeout;

use super::acceptor::{Acceptor, ClientCertificate, Recheck};
use super::connection_state::ConnectionState;
use super::keep_alive::AfterResponse;
use super::routes::{Port, Routes};
use super::upload::Upload;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// The size of the read buffers, and so the limit of a request's head.
const BUFFER_BYTES: usize = 16 << 10;

/// What a port does with its connections.
pub struct Service {
    pub tls: Option<Arc<Acceptor>>,
    pub routes: Arc<Routes>,
    /// The threads that finish the reviews which are large, or call out.
    pub workers: Handle,
}

impl Service {
    pub async fn serve(self: Arc<Self>, stream: TcpStream, state: Arc<ConnectionState>) {
        if let Err(error) = self.handshake_and_serve(stream, &state).await {
            tracing::debug!(address = %state.address, %error, "a connection failed");
        }
    }

    async fn handshake_and_serve(
        &self,
        stream: TcpStream,
        state: &Arc<ConnectionState>,
    ) -> anyhow::Result<()> {
        stream.set_nodelay(true)?;
        let Some(tls) = &self.tls else {
            return self.serve_http(stream, None, state).await;
        };
        // By itself, rustls makes a system call for every 4 KiB.
        let stream = BufReader::with_capacity(BUFFER_BYTES, stream);
        let (stream, certificate) = timeout(HANDSHAKE_TIMEOUT, tls.accept(stream)).await??;
        self.serve_http(stream, certificate.as_ref(), state).await
    }

    async fn serve_http(
        &self,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        certificate: Option<&ClientCertificate>,
        state: &Arc<ConnectionState>,
    ) -> anyhow::Result<()> {
        let service = service_fn(|request| self.answer(request, certificate, state));
        let connection = http1::Builder::new()
            .max_buf_size(BUFFER_BYTES)
            // Without this, a response may be copied, and outlive its part of the body budget.
            .writev(true)
            .serve_connection(TokioIo::new(stream), service);
        Ok(connection.await?)
    }

    async fn answer(
        &self,
        request: Request<Incoming>,
        certificate: Option<&ClientCertificate>,
        state: &Arc<ConnectionState>,
    ) -> Result<Response<Full<Bytes>>, JoinError> {
        let (port, recheck) = self.identify(certificate, state);
        let (head, body) = request.into_parts();
        let (routes, mut upload) = (Arc::clone(&self.routes), Upload::new(body, Arc::clone(state)));
        let mut answer = Box::pin(async move {
            let mut response = routes.answer(&head, &mut upload, port).await;
            // hyper may hang up on the rest of a body, so the client must not send another request.
            if !upload.is_read() {
                announce_close(&mut response);
            }
            response.map(|body| Full::new(upload.into_response_body(body)))
        });

        // Most reviews are decided as soon as they are read, for less than it costs to wake a thread.
        let at_once = poll_fn(|context| match answer.as_mut().poll(context) {
            Poll::Pending if state.is_deciding() => Poll::Ready(None),
            poll => poll.map(Some),
        });
        let mut response = match at_once.await {
            Some(response) => response,
            // In a task of its own, a client that disconnects cannot stop it between two writes.
            None => self.workers.spawn(answer).await?,
        };
        // After a change of authorities, a new handshake saves verifying for every request.
        if state.answered(response.status()) == AfterResponse::Close
            || recheck != Recheck::Unchanged
        {
            announce_close(&mut response);
        }
        Ok(response)
    }

    /// Who sends a request. A certificate that is no longer trusted counts as none.
    fn identify(
        &self,
        certificate: Option<&ClientCertificate>,
        state: &ConnectionState,
    ) -> (Port, Recheck) {
        let Some(tls) = &self.tls else { return (Port::Health, Recheck::Unchanged) };
        let recheck = certificate.map_or(Recheck::Unchanged, |it| tls.recheck(it));
        let mut peer = Peer::default();
        peer.address = Some(state.address.ip());
        peer.certificate =
            certificate.filter(|_| recheck != Recheck::Untrusted).map(|it| it.digest);
        (Port::Secure(peer), recheck)
    }
}

fn announce_close<B>(response: &mut Response<B>) {
    response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
}
