//! Bounds the memory that large request bodies take together.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub const LARGE_BODY_BUDGET_BYTES: usize = 32 << 20;

/// The bytes that large bodies may still take. Clones share one budget.
#[derive(Clone)]
pub struct BodyBudget(Arc<Semaphore>);

/// One body's part of the budget, which is returned when this is dropped.
pub struct Reservation {
    _bytes: OwnedSemaphorePermit,
}

/// Whether a body needs a [`Reservation`].
#[derive(Clone, Copy, PartialEq)]
pub enum BodySize {
    Small,
    Large,
}

impl BodyBudget {
    pub fn new() -> Self {
        Self(Semaphore::new(LARGE_BODY_BUDGET_BYTES).into())
    }

    /// Waits, in order of arrival, until `bytes` more fit in the budget.
    pub async fn reserve(&self, bytes: u32) -> Reservation {
        let permit = Arc::clone(&self.0).acquire_many_owned(bytes).await;
        Reservation { _bytes: permit.expect("the semaphore is never closed") }
    }

    /// This is true whenever a body waits, because a waiting body takes every byte that is free.
    pub fn is_exhausted(&self) -> bool {
        self.0.available_permits() == 0
    }
}
