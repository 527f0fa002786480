//! Bounds the number of open connections, and closes those that are overdue.
//!
//! At the limit, the oldest connection that is not kept alive is evicted for the next in the queue.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};

use super::body_budget::BodyBudget;
use super::connection_state::{Activity, ConnectionState, Phase};
use super::keep_alive::KeepAlive;
use super::timeouts::{CloseReason, EVICTION_GRACE, TimeoutCheck};

const MAX_CONNECTIONS: u32 = 512;
/// Only half of the connections can be kept alive, so that some can always be evicted.
const MAX_KEPT_ALIVE: usize = MAX_CONNECTIONS as usize / 2;
const CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// One listener's connections.
pub struct OpenConnections {
    permits: Arc<Semaphore>,
    keep_alive: Arc<KeepAlive>,
    budget: BodyBudget,
    /// The connections in the order in which they were opened.
    entries: Mutex<Vec<Entry>>,
}

struct Entry {
    state: Weak<ConnectionState>,
    task: AbortHandle,
}

impl OpenConnections {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            permits: Semaphore::new(MAX_CONNECTIONS as usize).into(),
            keep_alive: KeepAlive::new(MAX_KEPT_ALIVE).into(),
            budget: BodyBudget::new(),
            entries: Mutex::default(),
        })
    }

    /// Spawns the connection's task once fewer than `MAX_CONNECTIONS` are open.
    pub async fn spawn<F>(&self, address: SocketAddr, task: impl FnOnce(Arc<ConnectionState>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let permit = loop {
            if self.permits.available_permits() == 0 {
                self.evict_oldest(Instant::now());
            }
            let acquire = Arc::clone(&self.permits).acquire_owned();
            if let Ok(Ok(permit)) = timeout(CHECK_INTERVAL, acquire).await {
                break permit;
            }
        };
        let (keep_alive, budget) = (Arc::clone(&self.keep_alive), self.budget.clone());
        let state = Arc::new(ConnectionState::new(address, permit, keep_alive, budget));
        let entry =
            Entry { state: Arc::downgrade(&state), task: tokio::spawn(task(state)).abort_handle() };
        self.entries().push(entry);
    }

    /// Keeps closing connections that time out. One timer for all costs less than one a request.
    pub async fn close_overdue(self: Arc<Self>) {
        loop {
            sleep(CHECK_INTERVAL).await;
            self.close_overdue_at(Instant::now());
        }
    }

    /// From now on, each connection ends with its next response, or after a short idle time.
    pub fn begin_shutdown(&self) {
        self.keep_alive.begin_shutdown();
    }

    /// Waits until every connection and every review has ended.
    pub async fn all_closed(&self) {
        drop(self.permits.acquire_many(MAX_CONNECTIONS).await);
    }

    fn evict_oldest(&self, now: Instant) {
        let mut once = Some(CloseReason::Evicted);
        self.close_where(|state, activity| {
            once.take_if(|_| !activity.is_kept_alive() && now - state.opened_at >= EVICTION_GRACE)
        });
    }

    fn close_overdue_at(&self, now: Instant) {
        let check = TimeoutCheck {
            now,
            is_budget_exhausted: self.budget.is_exhausted(),
            shutdown_began: self.keep_alive.shutdown_began(),
        };
        self.close_where(|_, activity| check.overdue(activity));
    }

    /// Closes each connection for which there is a reason, but none whose review is being decided.
    fn close_where(
        &self,
        mut reason: impl FnMut(&ConnectionState, &Activity) -> Option<CloseReason>,
    ) {
        self.entries().retain(|entry| {
            let Some(state) = entry.state.upgrade() else { return false };
            let activity = state.activity();
            if activity.phase != Phase::Deciding
                && let Some(reason) = reason(&state, &activity)
            {
                tracing::debug!(address = %state.address, reason = reason.as_str(), "hanging up");
                entry.task.abort();
                return false;
            }
            true
        });
    }

    fn entries(&self) -> MutexGuard<'_, Vec<Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use http::StatusCode;

    use super::super::body_budget::LARGE_BODY_BUDGET_BYTES;
    use super::super::keep_alive::AfterResponse;
    use super::super::timeouts::{IDLE_TIMEOUT, SHUTDOWN_GRACE, STALL_TIMEOUT};
    use super::*;

    /// The state of a connection that ends only when the server closes it.
    async fn connect(connections: &Arc<OpenConnections>) -> Weak<ConnectionState> {
        let mut opened = Weak::new();
        let task = |state| {
            opened = Arc::downgrade(&state);
            async move {
                let _held = state;
                pending().await
            }
        };
        connections.spawn(([127, 0, 0, 1], 1).into(), task).await;
        opened
    }

    async fn are_open<const N: usize>(connections: [&Weak<ConnectionState>; N]) -> [bool; N] {
        tokio::task::yield_now().await;
        connections.map(|state| state.strong_count() > 0)
    }

    fn answer_review(state: &Weak<ConnectionState>) -> AfterResponse {
        let state = state.upgrade().unwrap();
        state.enter(Phase::Deciding);
        state.answered(StatusCode::OK)
    }

    #[tokio::test]
    async fn a_silent_client_is_closed_but_later_than_an_apiserver_would_close() {
        let connections = OpenConnections::new();
        let (silent, used) = (connect(&connections).await, connect(&connections).await);
        answer_review(&used);

        connections.close_overdue_at(Instant::now() + Duration::from_secs(95));
        assert_eq!(are_open([&silent, &used]).await, [true, true]);
        connections.close_overdue_at(Instant::now() + IDLE_TIMEOUT);
        assert_eq!(are_open([&silent, &used]).await, [false, false]);
    }

    #[tokio::test]
    async fn the_oldest_is_evicted_unless_it_is_new_kept_alive_or_being_answered() {
        let (connections, start) = (OpenConnections::new(), Instant::now());
        let (kept, deciding) = (connect(&connections).await, connect(&connections).await);
        let (older, newer) = (connect(&connections).await, connect(&connections).await);
        answer_review(&kept);
        deciding.upgrade().unwrap().enter(Phase::Deciding);
        // Asking for /healthz earns no keep-alive permit.
        assert_eq!(older.upgrade().unwrap().answered(StatusCode::OK), AfterResponse::StayOpen);

        connections.evict_oldest(start);
        assert_eq!(are_open([&kept, &deciding, &older, &newer]).await, [true; 4]);
        connections.evict_oldest(Instant::now() + EVICTION_GRACE);
        assert_eq!(are_open([&kept, &deciding, &older, &newer]).await, [true, true, false, true]);
    }

    #[tokio::test]
    async fn only_half_of_the_connections_can_be_kept_alive() {
        let connections = OpenConnections::new();
        for _ in 0..MAX_KEPT_ALIVE {
            assert_eq!(answer_review(&connect(&connections).await), AfterResponse::StayOpen);
        }
        assert_eq!(answer_review(&connect(&connections).await), AfterResponse::Close);
    }

    #[tokio::test]
    async fn a_client_may_stall_on_its_reservation_until_another_waits() {
        let connections = OpenConnections::new();
        let (holder, waiter) = (connect(&connections).await, connect(&connections).await);
        let _reservation =
            holder.upgrade().unwrap().reserve(LARGE_BODY_BUDGET_BYTES as u32 - 1).await;

        connections.close_overdue_at(Instant::now() + STALL_TIMEOUT);
        assert_eq!(are_open([&holder, &waiter]).await, [true, true]);
        tokio::spawn(waiter.upgrade().unwrap().reserve(2));
        tokio::task::yield_now().await;
        connections.close_overdue_at(Instant::now() + STALL_TIMEOUT);
        assert_eq!(are_open([&holder, &waiter]).await, [false, true]);
    }

    #[tokio::test]
    async fn shutdown_ends_idle_connections_after_a_grace_period_and_no_request() {
        let connections = OpenConnections::new();
        let (idle, receiving) = (connect(&connections).await, connect(&connections).await);
        receiving.upgrade().unwrap().enter(Phase::Receiving);
        connections.begin_shutdown();

        connections.close_overdue_at(
            connections.keep_alive.shutdown_began().unwrap() + SHUTDOWN_GRACE / 2,
        );
        assert_eq!(are_open([&idle, &receiving]).await, [true, true]);
        connections.close_overdue_at(Instant::now() + SHUTDOWN_GRACE);
        assert_eq!(are_open([&idle, &receiving]).await, [false, true]);
        assert_eq!(answer_review(&receiving), AfterResponse::Close);
    }
}
