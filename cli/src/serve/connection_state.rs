//! What one connection is doing, since when, and what it holds.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Instant;

use http::StatusCode;
use tokio::sync::OwnedSemaphorePermit;

use super::body_budget::{BodyBudget, BodySize, Reservation};
use super::keep_alive::{AfterResponse, KeepAlive};

/// A connection counts as open while this exists. Its review holds it too, and outlives a client
/// that disconnects.
pub struct ConnectionState {
    pub address: SocketAddr,
    pub opened_at: Instant,
    activity: Mutex<Activity>,
    keep_alive: Arc<KeepAlive>,
    budget: BodyBudget,
    _connection_permit: OwnedSemaphorePermit,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// Waiting for the client to finish the handshake, send a request's head, or read a response.
    Idle,
    Receiving,
    Deciding,
}

/// The part of a connection's state that changes.
pub struct Activity {
    pub phase: Phase,
    /// When the connection last made progress. Timeouts count from here.
    pub since: Instant,
    keep_alive_permit: Option<OwnedSemaphorePermit>,
    reservation: Weak<Reservation>,
}

impl ConnectionState {
    pub fn new(
        address: SocketAddr,
        connection_permit: OwnedSemaphorePermit,
        keep_alive: Arc<KeepAlive>,
        budget: BodyBudget,
    ) -> Self {
        let now = Instant::now();
        let activity = Activity {
            phase: Phase::Idle,
            since: now,
            keep_alive_permit: None,
            reservation: Weak::new(),
        };
        Self {
            address,
            opened_at: now,
            activity: activity.into(),
            keep_alive,
            budget,
            _connection_permit: connection_permit,
        }
    }

    /// Locks the activity, so that the connection stays in its phase until the guard is dropped.
    pub fn activity(&self) -> MutexGuard<'_, Activity> {
        self.activity.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sets the phase, and restarts the connection's timeouts.
    pub fn enter(&self, phase: Phase) {
        let mut activity = self.activity();
        (activity.phase, activity.since) = (phase, Instant::now());
    }

    pub fn is_deciding(&self) -> bool {
        self.activity().phase == Phase::Deciding
    }

    /// Notes that a response is ready. After a review, staying open takes a keep-alive permit.
    pub fn answered(&self, status: StatusCode) -> AfterResponse {
        let mut activity = self.activity();
        let was_review = status.is_success() && activity.phase == Phase::Deciding;
        if was_review && !activity.is_kept_alive() {
            activity.keep_alive_permit = self.keep_alive.try_permit();
        }
        (activity.phase, activity.since) = (Phase::Idle, Instant::now());
        if self.keep_alive.shutdown_began().is_some() || (was_review && !activity.is_kept_alive()) {
            AfterResponse::Close
        } else {
            AfterResponse::StayOpen
        }
    }

    /// Waits until a large body fits in the budget, and then restarts the connection's timeouts.
    pub async fn reserve(self: Arc<Self>, bytes: u32) -> Arc<Reservation> {
        let reservation = Arc::new(self.budget.reserve(bytes).await);
        let mut activity = self.activity();
        (activity.reservation, activity.since) = (Arc::downgrade(&reservation), Instant::now());
        reservation
    }
}

impl Activity {
    pub fn is_kept_alive(&self) -> bool {
        self.keep_alive_permit.is_some()
    }

    /// `Large` while a request or its unsent response holds a reservation.
    pub fn body_size(&self) -> BodySize {
        if self.reservation.strong_count() > 0 { BodySize::Large } else { BodySize::Small }
    }
}
