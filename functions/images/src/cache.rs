//! A bounded cache of facts, which also merges identical lookups that are in flight.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use tokio::sync::OnceCell;

const MAX_ENTRIES: usize = 1000;

/// What a lookup gives.
pub(crate) trait Fact: Clone {
    /// How long it may be kept, if the cache allows as much. Zero keeps it out of the cache.
    fn max_age(&self) -> Duration {
        Duration::MAX
    }

    /// How many entries it counts as.
    fn weight(&self) -> usize {
        1
    }
}

/// An error is never kept.
impl<T: Fact, E: Clone> Fact for Result<T, E> {
    fn max_age(&self) -> Duration {
        self.as_ref().map_or(Duration::ZERO, T::max_age)
    }

    fn weight(&self) -> usize {
        self.as_ref().map_or(1, T::weight)
    }
}

/// The absence of something is never kept, since it may be there a moment later.
impl<T: Fact> Fact for Option<T> {
    fn max_age(&self) -> Duration {
        self.as_ref().map_or(Duration::ZERO, T::max_age)
    }

    fn weight(&self) -> usize {
        self.as_ref().map_or(1, T::weight)
    }
}

pub(crate) struct Cache<K, V> {
    max_age: Duration,
    entries: Mutex<HashMap<K, Arc<Entry<V>>>>,
}

struct Entry<V> {
    /// By the wall clock, because the monotonic one may stand still during a freeze.
    started: SystemTime,
    /// Empty while the lookup is in flight, or after everyone who waited for it gave up.
    value: OnceCell<V>,
}

impl<K: Clone + Eq + Hash, V: Fact> Cache<K, V> {
    /// With a `max_age` of zero it only merges lookups.
    pub(crate) fn new(max_age: Duration) -> Self {
        Self { max_age, entries: Mutex::default() }
    }

    /// The fact under `key`, from `look_up` unless it is fresh or already being looked up.
    pub(crate) async fn get(&self, key: K, look_up: impl Future<Output = V>) -> V {
        let entry = {
            let mut entries = self.entries();
            entries.get(&key).filter(|entry| self.is_usable(entry)).cloned().unwrap_or_else(|| {
                let entry = Arc::new(Entry { started: SystemTime::now(), value: OnceCell::new() });
                entries.insert(key, Arc::clone(&entry));
                entry
            })
        };
        if let Some(value) = entry.value.get() {
            return value.clone();
        }
        let _evict = EvictOnDrop(self);
        entry.value.get_or_init(|| look_up).await.clone()
    }

    /// The fact under `key`, if a fresh one is there.
    pub(crate) fn peek(&self, key: &K) -> Option<V> {
        self.entries().get(key).filter(|entry| self.is_fresh(entry))?.value.get().cloned()
    }

    /// Drops the fact under `key`, if `is_outdated` holds of it.
    pub(crate) fn forget_if(&self, key: &K, is_outdated: impl FnOnce(&V) -> bool) {
        let mut entries = self.entries();
        if entries.get(key).and_then(|entry| entry.value.get()).is_some_and(is_outdated) {
            entries.remove(key);
        }
    }

    /// Drops what is of no use, and then the oldest facts until the rest fit.
    fn evict(&self) {
        let mut entries = self.entries();
        entries.retain(|_, entry| self.is_usable(entry));
        let weight = |entry: &Entry<V>| entry.value.get().map_or(1, V::weight);
        let mut total: usize = entries.values().map(|entry| weight(entry)).sum();
        while total > MAX_ENTRIES
            && let Some((key, oldest)) = entries.iter().min_by_key(|(_, entry)| entry.started)
        {
            total = total.saturating_sub(weight(oldest));
            let key = key.clone();
            entries.remove(&key);
        }
    }

    /// Whether an entry is fresh, or is still being looked up. One that was given up has no other
    /// holder, and its start is out of date.
    fn is_usable(&self, entry: &Arc<Entry<V>>) -> bool {
        match entry.value.get() {
            Some(_) => self.is_fresh(entry),
            None => Arc::strong_count(entry) > 1,
        }
    }

    /// A negative age, after the clock was set back, has expired.
    fn is_fresh(&self, entry: &Entry<V>) -> bool {
        let max_age = entry.value.get().map_or(Duration::ZERO, V::max_age).min(self.max_age);
        entry.started.elapsed().is_ok_and(|age| age < max_age)
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<K, Arc<Entry<V>>>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Keeps the cache bounded whether a lookup ends or is dropped at its deadline.
struct EvictOnDrop<'a, K: Clone + Eq + Hash, V: Fact>(&'a Cache<K, V>);

impl<K: Clone + Eq + Hash, V: Fact> Drop for EvictOnDrop<'_, K, V> {
    fn drop(&mut self) {
        self.0.evict();
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::future::{pending, ready};

    use futures_util::FutureExt;
    use futures_util::future::join_all;

    use super::*;

    const HOUR: Duration = Duration::from_hours(1);

    /// A number weighs as much as it says.
    impl Fact for u16 {
        fn weight(&self) -> usize {
            usize::from(*self)
        }
    }

    #[tokio::test]
    async fn facts_are_kept_but_errors_and_absences_are_not() {
        let cache = Cache::<_, Result<Option<u16>, ()>>::new(HOUR);
        for answer in [Err(()), Ok(None), Ok(Some(1))] {
            assert_eq!(cache.get("a", ready(answer)).await, answer);
        }
        assert_eq!(cache.get("a", ready(Ok(Some(2)))).await, Ok(Some(1)));
    }

    #[tokio::test]
    async fn a_fact_that_is_too_old_or_from_the_future_is_looked_up_again() {
        let cache = Cache::<_, u16>::new(HOUR);
        for started in [SystemTime::now() - HOUR, SystemTime::now() + HOUR] {
            cache.entries().insert("a", Arc::new(Entry { started, value: OnceCell::from(1) }));
            assert_eq!(cache.peek(&"a"), None);
            assert_eq!(cache.get("a", ready(2)).await, 2);
        }
    }

    #[tokio::test]
    async fn identical_lookups_in_flight_are_merged() {
        let (cache, calls) = (Cache::<_, u16>::new(Duration::ZERO), Cell::new(0));
        let look_up = || async {
            calls.set(calls.get() + 1);
            tokio::task::yield_now().await;
            calls.get()
        };
        assert_eq!(join_all([(); 5].map(|()| cache.get("a", look_up()))).await, [1; 5]);
        assert_eq!(cache.get("a", look_up()).await, 2);
    }

    #[tokio::test]
    async fn neither_facts_nor_abandoned_lookups_outgrow_the_limit() {
        let cache = Cache::<_, u16>::new(HOUR);
        for key in 0..1500 {
            assert_eq!(cache.get(key, pending()).now_or_never(), None);
        }
        assert!(cache.entries().len() <= 1);
        for key in 0..1100 {
            cache.get(key, ready(1)).await;
        }
        assert_eq!(cache.entries().len(), MAX_ENTRIES);
        assert_eq!(cache.peek(&0), None);
        cache.get(2000, ready(901)).await;
        assert_eq!(cache.entries().len(), 100);
        assert_eq!(cache.peek(&2000), Some(901));
    }
}
