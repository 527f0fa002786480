//! Keeps a client's connections between reviews, for as long as they are likely to be open.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

/// Connections are given up after this long, before a server or a NAT is likely to drop them.
pub const MAX_IDLE: Duration = Duration::from_secs(55);

/// Holds one client, whose clones share its connections, and replaces it once it has been idle.
pub struct Pool<C>(Mutex<Option<Kept<C>>>);

struct Kept<C> {
    client: C,
    /// A wall-clock time, because the monotonic clock may stand still during a freeze.
    last_used: SystemTime,
}

/// A client that was taken from a [`Pool`], or newly made.
pub struct Pooled<C> {
    /// A clone of the client that the pool keeps.
    pub client: C,
    /// The time since the client's last use, which is zero for a new one.
    pub idle_for: Duration,
}

impl<C> Default for Pool<C> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<C: Clone> Pool<C> {
    /// The kept client, or one from `make` if that has been idle for `max_idle` or more.
    pub fn get<E>(
        &self,
        max_idle: Duration,
        make: impl FnOnce() -> Result<C, E>,
    ) -> Result<Pooled<C>, E> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let last = kept.take().and_then(|Kept { client, last_used }| {
            Some(Pooled { client, idle_for: last_used.elapsed().ok()? })
        });
        let pooled = match last.filter(|last| last.idle_for < max_idle) {
            Some(last) => last,
            None => Pooled { client: make()?, idle_for: Duration::ZERO },
        };
        *kept = Some(Kept { client: pooled.client.clone(), last_used: SystemTime::now() });
        Ok(pooled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_is_kept_until_it_has_been_idle_for_too_long() {
        let pool = Pool::default();
        let get = |max_idle, made: Result<u8, ()>| pool.get(max_idle, || made).map(|it| it.client);
        assert_eq!(get(Duration::MAX, Ok(1)), Ok(1));
        assert_eq!(get(Duration::MAX, Ok(2)), Ok(1));
        assert_eq!(get(Duration::ZERO, Ok(3)), Ok(3));
        // A client that was given up stays so, even if no other could be made.
        assert_eq!(get(Duration::ZERO, Err(())), Err(()));
        assert_eq!(get(Duration::MAX, Ok(4)), Ok(4));
    }
}
