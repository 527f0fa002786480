//! Which connections may stay open between reviews.
//!
//! A connection that has had a review answered gets a keep-alive permit, which protects it from
//! eviction. So an apiserver's idle connections outlast any flood of new ones.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// One listener's keep-alive permits, and the shutdown that ends keep-alive for all.
pub struct KeepAlive {
    permits: Arc<Semaphore>,
    shutdown_began: OnceLock<Instant>,
}

/// What a connection does once its response is sent.
#[derive(Debug, PartialEq)]
pub enum AfterResponse {
    StayOpen,
    Close,
}

impl KeepAlive {
    pub fn new(permits: usize) -> Self {
        Self { permits: Semaphore::new(permits).into(), shutdown_began: OnceLock::new() }
    }

    /// A permit, unless all are taken.
    pub fn try_permit(&self) -> Option<OwnedSemaphorePermit> {
        Arc::clone(&self.permits).try_acquire_owned().ok()
    }

    pub fn begin_shutdown(&self) {
        self.shutdown_began.get_or_init(Instant::now);
    }

    pub fn shutdown_began(&self) -> Option<Instant> {
        self.shutdown_began.get().copied()
    }
}
