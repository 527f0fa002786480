//! A request's body. A large one is left unread, and its sender blocked, until it fits
//! in the body budget.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use shared::pipeline::MAX_BODY_BYTES;

use super::body_budget::Reservation;
use super::connection_state::{ConnectionState, Phase};

/// This much of any body is read at once, so a client has to send it before it can reserve more.
const SMALL_BODY_BYTES: u64 = 64 << 10;
/// A client stalls when it does not send this much more. Less does not count as progress.
const PROGRESS_BYTES: u64 = 256 << 10;

pub struct Upload {
    body: Incoming,
    connection: Arc<ConnectionState>,
    received: u64,
    size: Size,
}

enum Size {
    Small,
    Reserving(BoxFuture<'static, Arc<Reservation>>),
    Large(Arc<Reservation>),
}

impl Upload {
    pub fn new(body: Incoming, connection: Arc<ConnectionState>) -> Self {
        connection.enter(Phase::Receiving);
        Self { body, connection, received: 0, size: Size::Small }
    }

    /// Whether the body was read to its end, or there was none.
    pub fn is_read(&self) -> bool {
        self.body.is_end_stream() || self.connection.is_deciding()
    }

    /// Moves the reservation to the response, which can quote the request, until it is sent.
    pub fn into_response_body(self, response: Vec<u8>) -> Bytes {
        struct Unsent {
            response: Vec<u8>,
            _reservation: Arc<Reservation>,
        }
        impl AsRef<[u8]> for Unsent {
            fn as_ref(&self) -> &[u8] {
                &self.response
            }
        }
        match self.size {
            Size::Large(reservation) => {
                Bytes::from_owner(Unsent { response, _reservation: reservation })
            }
            Size::Small | Size::Reserving(_) => response.into(),
        }
    }

    fn poll_reservation(&mut self, context: &mut Context) -> Poll<()> {
        if matches!(self.size, Size::Small) && self.received > SMALL_BODY_BYTES {
            let rest = self.body.size_hint().upper().unwrap_or(u64::MAX);
            let bytes = self.received.saturating_add(rest).min(MAX_BODY_BYTES as u64);
            self.size =
                Size::Reserving(Box::pin(Arc::clone(&self.connection).reserve(bytes as u32)));
        }
        if let Size::Reserving(reserving) = &mut self.size {
            self.size = Size::Large(ready!(reserving.as_mut().poll(context)));
        }
        Poll::Ready(())
    }
}

impl Body for Upload {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        ready!(self.poll_reservation(context));
        let frame = match self.is_read() {
            true => None,
            false => ready!(Pin::new(&mut self.body).poll_frame(context)),
        };
        if let Some(Ok(frame)) = &frame {
            let before = self.received;
            self.received += frame.data_ref().map_or(0, |data| data.len() as u64);
            if before / PROGRESS_BYTES != self.received / PROGRESS_BYTES {
                self.connection.enter(Phase::Receiving);
            }
        } else if frame.is_none() && !self.connection.is_deciding() {
            self.connection.enter(Phase::Deciding);
        }
        Poll::Ready(frame)
    }

    /// The reader allocates by this hint, so the hint promises no more than is reserved.
    fn size_hint(&self) -> SizeHint {
        let mut hint = self.body.size_hint();
        if !matches!(self.size, Size::Large(_)) {
            hint.set_lower(hint.lower().min(SMALL_BODY_BYTES.saturating_sub(self.received)));
        }
        hint
    }
}
