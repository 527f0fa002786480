//! Bounds the number of connections, and picks those to hang up on.
//!
//! Every connection needs a seat. Half of the seats can be kept by connections that have had a
//! review answered, so that an apiserver's idle ones outlast any flood. When all are taken, the
//! oldest of the others makes way for the next in the queue.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};

const SEATS: u32 = 512;
const KEPT_SEATS: usize = SEATS as usize / 2;
/// The bytes of large bodies that are in memory at once.
const ROOM: usize = 32 << 20;

/// How long a new connection is safe from those that queue behind it.
const FIRST_TURN: Duration = Duration::from_secs(1);
/// How long a client that holds room may stall while others wait for it.
const STALL_TIMEOUT: Duration = Duration::from_secs(2);
/// Longer than the 90 s for which an apiserver keeps an idle connection, so that it closes first.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
/// How long an idle connection outlives the listener. A request may be on its way, and an apiserver
/// does not send one twice.
const LINGER: Duration = Duration::from_secs(2);
const CHECK_INTERVAL: Duration = Duration::from_millis(250);

pub struct Seats {
    free: Arc<Semaphore>,
    keepable: Arc<Semaphore>,
    room: Arc<Semaphore>,
    /// The oldest first.
    taken: Mutex<Vec<(Weak<Seat>, AbortHandle)>>,
    closing_since: OnceLock<Instant>,
}

/// Held by a connection and by its review, which outlives a caller that hangs up.
pub struct Seat {
    pub address: SocketAddr,
    seats: Arc<Seats>,
    taken_at: Instant,
    state: Mutex<State>,
    _permit: OwnedSemaphorePermit,
}

/// A share of the memory for large bodies.
pub type Room = Arc<OwnedSemaphorePermit>;

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// Waiting for the client to shake hands, to send a request's head, or to read a response.
    Idle,
    Receiving,
    Deciding,
}

struct State {
    phase: Phase,
    since: Instant,
    kept: Option<OwnedSemaphorePermit>,
    room: Weak<OwnedSemaphorePermit>,
}

impl Seats {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            free: Semaphore::new(SEATS as usize).into(),
            keepable: Semaphore::new(KEPT_SEATS).into(),
            room: Semaphore::new(ROOM).into(),
            taken: Mutex::default(),
            closing_since: OnceLock::new(),
        })
    }

    /// Waits for a seat, and starts a task on it.
    pub async fn spawn<F>(self: &Arc<Self>, address: SocketAddr, task: impl FnOnce(Arc<Seat>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let permit = loop {
            if self.free.available_permits() == 0 {
                self.make_way(Instant::now());
            }
            if let Ok(Ok(permit)) = timeout(CHECK_INTERVAL, self.free.clone().acquire_owned()).await
            {
                break permit;
            }
        };
        let now = Instant::now();
        let state = State { phase: Phase::Idle, since: now, kept: None, room: Weak::new() };
        let seat = Arc::new(Seat {
            address,
            seats: Arc::clone(self),
            taken_at: now,
            state: state.into(),
            _permit: permit,
        });
        let entry = (Arc::downgrade(&seat), tokio::spawn(task(seat)).abort_handle());
        lock(&self.taken).push(entry);
    }

    /// Hangs up on clients that take too long. One timer for all costs less than one a request.
    pub async fn patrol(self: Arc<Self>) {
        loop {
            sleep(CHECK_INTERVAL).await;
            self.hang_up_on_overdue(Instant::now());
        }
    }

    /// From now on, each connection ends with its next answer, or when it has lingered.
    pub fn close(&self) {
        self.closing_since.get_or_init(Instant::now);
    }

    /// Waits until every connection and every review has ended.
    pub async fn emptied(&self) {
        drop(self.free.acquire_many(SEATS).await);
    }

    fn make_way(&self, now: Instant) {
        let mut is_needed = true;
        self.hang_up(|seat, state| {
            let may_go = state.kept.is_none() && now - seat.taken_at >= FIRST_TURN;
            (may_go && std::mem::take(&mut is_needed)).then_some("others wait for a connection")
        });
    }

    fn hang_up_on_overdue(&self, now: Instant) {
        // Whoever waits for room is given all that is free, towards its share.
        let is_room_short = self.room.available_permits() == 0;
        let has_lingered = self.closing_since.get().is_some_and(|&since| now - since >= LINGER);
        self.hang_up(|_, state| {
            let waited = now - state.since;
            if waited >= IDLE_TIMEOUT {
                Some("it is idle")
            } else if is_room_short && state.room.strong_count() > 0 && waited >= STALL_TIMEOUT {
                Some("it stalls while other large reviews wait")
            } else if has_lingered && state.phase == Phase::Idle && waited >= LINGER {
                Some("the server is shutting down")
            } else {
                None
            }
        });
    }

    /// Ends each connection for which there is a reason, but none whose review is being decided.
    fn hang_up(&self, mut reason: impl FnMut(&Seat, &State) -> Option<&'static str>) {
        lock(&self.taken).retain(|(seat, task)| {
            let Some(seat) = seat.upgrade() else { return false };
            let state = lock(&seat.state);
            if state.phase != Phase::Deciding
                && let Some(reason) = reason(&seat, &state)
            {
                tracing::debug!(address = %seat.address, reason, "hanging up");
                task.abort();
                return false;
            }
            true
        });
    }
}

impl Seat {
    /// Also restarts the time that the client has.
    pub fn enter(&self, phase: Phase) {
        let mut state = lock(&self.state);
        (state.phase, state.since) = (phase, Instant::now());
    }

    pub fn is_deciding(&self) -> bool {
        lock(&self.state).phase == Phase::Deciding
    }

    pub fn holds_room(&self) -> bool {
        lock(&self.state).room.strong_count() > 0
    }

    /// Notes that a response is ready, and says whether the connection may stay open after it.
    pub fn answered(&self, is_success: bool) -> bool {
        let mut state = lock(&self.state);
        let was_review = is_success && state.phase == Phase::Deciding;
        if was_review && state.kept.is_none() {
            state.kept = Arc::clone(&self.seats.keepable).try_acquire_owned().ok();
        }
        (state.phase, state.since) = (Phase::Idle, Instant::now());
        self.seats.closing_since.get().is_none() && (state.kept.is_some() || !was_review)
    }

    /// Waits, in order of arrival, until `bytes` more fit in memory.
    pub async fn room_for(self: Arc<Self>, bytes: u32) -> Room {
        let room = Arc::clone(&self.seats.room).acquire_many_owned(bytes).await;
        let room = Arc::new(room.expect("the semaphore is never closed"));
        let mut state = lock(&self.state);
        (state.room, state.since) = (Arc::downgrade(&room), Instant::now());
        room
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use super::*;

    /// The seat of a connection that ends only when it is hung up on.
    async fn connect(seats: &Arc<Seats>) -> Weak<Seat> {
        let mut taken = Weak::new();
        let task = |seat| {
            taken = Arc::downgrade(&seat);
            async move {
                let _held = seat;
                pending().await
            }
        };
        seats.spawn(([127, 0, 0, 1], 1).into(), task).await;
        taken
    }

    async fn are_open<const N: usize>(connections: [&Weak<Seat>; N]) -> [bool; N] {
        tokio::task::yield_now().await;
        connections.map(|seat| seat.strong_count() > 0)
    }

    fn answer_review(seat: &Weak<Seat>) -> bool {
        let seat = seat.upgrade().unwrap();
        seat.enter(Phase::Deciding);
        seat.answered(true)
    }

    #[tokio::test]
    async fn a_silent_client_is_hung_up_on_but_later_than_an_apiserver_would_close() {
        let seats = Seats::new();
        let (silent, used) = (connect(&seats).await, connect(&seats).await);
        answer_review(&used);

        seats.hang_up_on_overdue(Instant::now() + Duration::from_secs(95));
        assert_eq!(are_open([&silent, &used]).await, [true, true]);
        seats.hang_up_on_overdue(Instant::now() + IDLE_TIMEOUT);
        assert_eq!(are_open([&silent, &used]).await, [false, false]);
    }

    #[tokio::test]
    async fn the_oldest_makes_way_unless_it_is_new_kept_or_being_answered() {
        let (seats, start) = (Seats::new(), Instant::now());
        let (kept, deciding) = (connect(&seats).await, connect(&seats).await);
        let (older, newer) = (connect(&seats).await, connect(&seats).await);
        answer_review(&kept);
        deciding.upgrade().unwrap().enter(Phase::Deciding);
        // Asking for /healthz earns nothing.
        assert!(older.upgrade().unwrap().answered(true));

        seats.make_way(start);
        assert_eq!(are_open([&kept, &deciding, &older, &newer]).await, [true; 4]);
        seats.make_way(Instant::now() + FIRST_TURN);
        assert_eq!(are_open([&kept, &deciding, &older, &newer]).await, [true, true, false, true]);
    }

    #[tokio::test]
    async fn only_half_of_the_seats_can_be_kept() {
        let seats = Seats::new();
        for _ in 0..KEPT_SEATS {
            assert!(answer_review(&connect(&seats).await));
        }
        assert!(!answer_review(&connect(&seats).await));
    }

    #[tokio::test]
    async fn a_client_may_stall_on_its_room_until_another_waits() {
        let seats = Seats::new();
        let (holder, waiter) = (connect(&seats).await, connect(&seats).await);
        let _room = holder.upgrade().unwrap().room_for(ROOM as u32 - 1).await;

        seats.hang_up_on_overdue(Instant::now() + STALL_TIMEOUT);
        assert_eq!(are_open([&holder, &waiter]).await, [true, true]);
        tokio::spawn(waiter.upgrade().unwrap().room_for(2));
        tokio::task::yield_now().await;
        seats.hang_up_on_overdue(Instant::now() + STALL_TIMEOUT);
        assert_eq!(are_open([&holder, &waiter]).await, [false, true]);
    }

    #[tokio::test]
    async fn closing_ends_idle_connections_once_they_have_lingered_and_no_request() {
        let seats = Seats::new();
        let (idle, receiving) = (connect(&seats).await, connect(&seats).await);
        receiving.upgrade().unwrap().enter(Phase::Receiving);
        seats.close();

        seats.hang_up_on_overdue(*seats.closing_since.get().unwrap() + LINGER / 2);
        assert_eq!(are_open([&idle, &receiving]).await, [true, true]);
        seats.hang_up_on_overdue(Instant::now() + LINGER);
        assert_eq!(are_open([&idle, &receiving]).await, [false, true]);
        assert!(!answer_review(&receiving));
    }
}
