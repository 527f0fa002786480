//! A ledger's contents, and the changes that claims and sweeps make to them.
//!
//! This is stored data, which every later release has to read. In format 1 the keys are:
//!
//! - `format`: `1`.
//! - `pool`: what the ports are ports of.
//! - `p.<port>`: `{"pod":"<namespace>/<name>","time":<Unix seconds>}`, for a port that is taken.
//! - `swept`: when the last sweep began, in Unix seconds, and `sweeping` while it runs.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use shared::names::stable_hash;
use shared::view::StringMap;

use super::usage::Users;
use crate::provider::PortRange;

pub(super) const FORMAT: u32 = 1;
pub(super) const FORMAT_KEY: &str = "format";
const SWEPT: &str = "swept";
const SWEEPING: &str = "sweeping";

/// How long a claim holds a port that nothing uses. An apiserver ends a request within a minute.
const GRACE_SECONDS: u64 = 120;
const SWEEP_INTERVAL_SECONDS: u64 = 30;
/// After this long, a sweep that has not finished is taken over.
const SWEEP_TIMEOUT_SECONDS: u64 = 3;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Ledger {
    pub(super) shard: RangeInclusive<u16>,
    pub(super) data: StringMap,
}

#[derive(Default, Deserialize, Serialize)]
struct Entry {
    pod: String,
    time: u64,
}

/// What one pod asks of a pool.
pub(crate) struct Claim<'a> {
    /// `<namespace>/<name>`: a new pod has no uid, and a port may outlive its pod.
    pub(crate) pod: &'a str,
    pub(crate) count: usize,
    /// Ports that the pod has already.
    pub(crate) except: &'a BTreeSet<u16>,
    /// Ports to take if they are free. Without any, pods are spread over the whole pool.
    pub(crate) first_choice: &'a [u16],
    /// Whether to ask for those before reading the ledger. That saves a call if they are free, and
    /// costs one if not.
    pub(crate) is_blind: bool,
}

/// Why a stored ledger cannot be read. The message follows the ledger's name.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum FormatError {
    #[error(
        "has format {0}, and this release of Ravelin reads format {FORMAT} at most: run the \
         release that wrote it"
    )]
    Newer(u32),
    #[error("has no valid format: delete it, and it will be rebuilt")]
    Invalid,
}

/// Sets or removes a key, provided that it still has the value that was read.
#[derive(Debug)]
pub(super) struct Change {
    pub(super) key: String,
    pub(super) from: Option<String>,
    pub(super) to: Option<String>,
}

impl Ledger {
    /// A new ledger, which records the ports that are in use already.
    pub(super) fn build(pool: &str, shard: RangeInclusive<u16>, users: &Users, now: u64) -> Self {
        let header = [(FORMAT_KEY.to_owned(), FORMAT.to_string()), ("pool".into(), pool.into())];
        let mut ledger = Self { shard, data: header.into() };
        ledger.apply(&ledger.sweep(users, now));
        ledger
    }

    /// Opens a stored ledger, or says why it cannot be used.
    pub(super) fn open(shard: RangeInclusive<u16>, data: StringMap) -> Result<Self, FormatError> {
        match data.get(FORMAT_KEY).and_then(|format| format.parse().ok()) {
            Some(FORMAT) => Ok(Self { shard, data }),
            Some(newer) if newer > FORMAT => Err(FormatError::Newer(newer)),
            _ => Err(FormatError::Invalid),
        }
    }

    /// An entry that cannot be read counts as old and as no pod's, so a sweep corrects it.
    fn entry(&self, port: u16) -> Option<Entry> {
        self.data.get(&key(port)).map(|entry| serde_json::from_str(entry).unwrap_or_default())
    }

    pub(super) fn recorded(&self) -> impl Iterator<Item = u16> {
        self.data.keys().filter_map(|key| key.strip_prefix("p.")?.parse().ok())
    }

    fn change(&self, key: &str, to: Option<String>) -> Change {
        Change { key: key.to_owned(), from: self.data.get(key).cloned(), to }
    }

    /// Gives a port to a pod. Renewing a pod's own entry keeps a running sweep from removing it.
    pub(super) fn record(&self, port: u16, pod: &str, now: u64) -> Change {
        let entry = serde_json::to_string(&Entry { pod: pod.to_owned(), time: now });
        self.change(&key(port), Some(entry.expect("an entry is a string and a number")))
    }

    /// The changes that make the ledger agree with `users`, which were listed in the review
    /// that `now` falls in.
    pub(super) fn sweep(&self, users: &Users, now: u64) -> Vec<Change> {
        let used = users.0.range(self.shard.clone()).map(|(&port, _)| port);
        let ports: BTreeSet<u16> = self.recorded().chain(used).collect();
        let correction = |port| match (self.entry(port), users.0.get(&port)) {
            (Some(entry), _) if now.saturating_sub(entry.time) <= GRACE_SECONDS => None,
            (Some(entry), Some(user)) if entry.pod == *user => None,
            (_, Some(user)) => Some(self.record(port, user, now)),
            (_, None) => Some(self.change(&key(port), None)),
        };
        ports.into_iter().filter_map(correction).collect()
    }

    /// The changes that make their writer the sweeper, if a sweep is due.
    pub(super) fn begin_sweep(&self, now: u64) -> Option<[Change; 2]> {
        let is_abandoned = self.data.contains_key(SWEEPING) && !self.is_being_swept(now);
        (is_abandoned || self.since_sweep(now) >= SWEEP_INTERVAL_SECONDS).then(|| self.lock(now))
    }

    /// The changes that make their writer the sweeper.
    pub(super) fn lock(&self, now: u64) -> [Change; 2] {
        [SWEPT, SWEEPING].map(|key| self.change(key, Some(now.to_string())))
    }

    pub(super) fn end_sweep(&self) -> Change {
        self.change(SWEEPING, None)
    }

    pub(super) fn is_being_swept(&self, now: u64) -> bool {
        self.data.contains_key(SWEEPING) && self.since_sweep(now) <= SWEEP_TIMEOUT_SECONDS
    }

    /// Seconds since the last sweep. A time in the future counts like one in the past,
    /// so that a wrong clock cannot stop sweeps.
    fn since_sweep(&self, now: u64) -> u64 {
        now.abs_diff(self.data.get(SWEPT).and_then(|time| time.parse().ok()).unwrap_or(0))
    }

    pub(super) fn permits(&self, change: &Change) -> bool {
        self.data.get(&change.key) == change.from.as_ref()
    }

    pub(super) fn apply(&mut self, changes: &[Change]) {
        for Change { key, to, .. } in changes {
            match to {
                Some(value) => self.data.insert(key.clone(), value.clone()),
                None => self.data.remove(key),
            };
        }
    }
}

fn key(port: u16) -> String {
    format!("p.{port}")
}

/// The ports to claim, in ascending order: the pod's own, then its first choice, then others.
///
/// Each pod ranks shards and ports in an order of its own. So different pods seldom collide, and
/// two calls for one pod choose alike.
pub(super) fn choose(
    ledgers: &[Ledger],
    range: &PortRange,
    Claim { pod, count, except, first_choice, .. }: &Claim,
) -> Option<Vec<u16>> {
    let rank = |number: u16| stable_hash(&format!("{pod} {number}"));
    let first_choice: BTreeSet<_> = first_choice.iter().collect();
    let mut candidates = Vec::new();
    for ledger in ledgers {
        let shard_rank = rank(*ledger.shard.start());
        let (shard, bounds) = (&ledger.shard, &range.bounds);
        let ports = *shard.start().max(bounds.start())..=*shard.end().min(bounds.end());
        for port in ports.filter(|&port| range.contains(port) && !except.contains(&port)) {
            let entry = ledger.entry(port);
            if entry.as_ref().is_none_or(|entry| entry.pod == *pod) {
                candidates.push((
                    entry.is_none(),
                    !first_choice.contains(&port),
                    shard_rank,
                    rank(port),
                    port,
                ));
            }
        }
    }
    candidates.sort_unstable();
    let mut ports: Vec<_> = candidates.get(..*count)?.iter().map(|&(.., port)| port).collect();
    ports.sort_unstable();
    Some(ports)
}

#[cfg(test)]
mod tests {
    use std::slice::from_ref;

    use super::*;

    fn users(used: &[(u16, &str)]) -> Users {
        let mut users = Users::default();
        used.iter().for_each(|&(port, pod)| users.add(port, pod.to_owned()));
        users
    }

    fn choice(ledger: &Ledger, pod: &str, count: usize) -> Option<Vec<u16>> {
        let except = &BTreeSet::new();
        let claim = Claim { pod, count, except, first_choice: &[], is_blind: false };
        choose(from_ref(ledger), &(1..=6).into(), &claim)
    }

    #[test]
    fn a_first_choice_comes_after_the_pods_own_and_a_blocked_port_never() {
        let ledger = Ledger::build("", 0..=63, &users(&[(1, "a"), (2, "b")]), 0);
        let range = PortRange { bounds: 1..=9, blocked: [3].into() };
        let choice = |count| {
            let (except, first_choice) = (&BTreeSet::new(), &[2, 3, 4]);
            let claim = Claim { pod: "a", count, except, first_choice, is_blind: false };
            choose(from_ref(&ledger), &range, &claim)
        };
        assert_eq!([1, 2, 8].map(choice), [Some(vec![1]), Some(vec![1, 4]), None]);
    }

    #[test]
    fn only_a_sweep_that_was_abandoned_is_repeated_early() {
        let mut ledger = Ledger::build("", 0..=63, &Users::default(), 0);
        ledger.apply(&ledger.begin_sweep(1000).unwrap());
        let due = |it: &Ledger| [1003, 1004, 1030].map(|now| it.begin_sweep(now).is_some());
        assert_eq!(due(&ledger), [false, true, true]);
        ledger.apply(&[ledger.end_sweep()]);
        assert_eq!(due(&ledger), [false, false, true]);
    }

    #[test]
    fn format_1_is_as_documented() {
        let ledger = Ledger::build("pool", 0..=63, &users(&[(7, "a/b"), (64, "a/c")]), 1000);
        let stored = r#"{"format":"1","p.7":"{\"pod\":\"a/b\",\"time\":1000}","pool":"pool"}"#;
        assert_eq!(serde_json::to_string(&ledger.data).unwrap(), stored);
        assert_eq!(Ledger::open(0..=63, serde_json::from_str(stored).unwrap()), Ok(ledger));
    }

    #[test]
    fn a_port_that_two_pods_use_is_neither_ones_to_claim_again() {
        let ledger =
            Ledger::build("", 0..=63, &users(&[(1, "a"), (1, "b"), (1, "a"), (2, "a")]), 0);
        assert_eq!(choice(&ledger, "a", 1), Some(vec![2]));
        assert_eq!(choice(&ledger, "a", 5), Some(vec![2, 3, 4, 5, 6]));
        assert_eq!(choice(&ledger, "b", 5), None);
    }

    #[test]
    fn a_sweep_frees_only_what_is_old_and_unused() {
        let mut ledger = Ledger::build("", 0..=63, &users(&[(1, "a"), (2, "b"), (3, "c")]), 1000);
        ledger.apply(&[ledger.record(4, "d", 1001)]);
        ledger.data.insert("p.6".into(), "garbled".into());
        ledger.apply(&ledger.sweep(&users(&[(1, "a"), (3, "e"), (5, "f")]), 1121));
        let holders: Vec<_> = (1..=6).map(|port| ledger.entry(port).map(|it| it.pod)).collect();
        let expected = [Some("a"), None, Some("e"), Some("d"), Some("f"), None];
        assert_eq!(holders, expected.map(|pod| pod.map(str::to_owned)));
    }

    /// Claims and sweeps decide on what they read some time ago, and may die before any write.
    #[test]
    fn no_interleaving_gives_a_port_twice_or_leaks_one() {
        enum Pending {
            Claim(String, Vec<u16>, Vec<Change>),
            Commit(String, Vec<u16>),
            Sweep(Vec<Change>),
        }
        let truth = |stored: &[(u16, String)]| {
            users(&stored.iter().map(|(port, pod)| (*port, &**pod)).collect::<Vec<_>>())
        };
        let mut commits = 0;
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut ledger = Ledger::build("", 0..=63, &Users::default(), 0);
            let (mut stored, mut pending, mut now) = (Vec::new(), Vec::new(), 1000);
            for _ in 0..300 {
                now += random.u64(..10);
                pending.retain(|(began, _)| now - began <= 60);
                let pod = random.u8(..8).to_string();
                match random.u8(..8) {
                    0 => stored.retain(|(_, user)| *user != pod),
                    1 => pending.push((now, Pending::Sweep(ledger.sweep(&truth(&stored), now)))),
                    2 | 3 => {
                        pending.extend(choice(&ledger, &pod, random.usize(1..3)).map(|ports| {
                            let changes =
                                ports.iter().map(|&it| ledger.record(it, &pod, now)).collect();
                            (now, Pending::Claim(pod, ports, changes))
                        }))
                    }
                    _ if pending.is_empty() => {}
                    _ => match pending.swap_remove(random.usize(..pending.len())) {
                        (began, Pending::Claim(pod, ports, changes)) => {
                            if changes.iter().all(|change| ledger.permits(change)) {
                                ledger.apply(&changes);
                                pending.push((began, Pending::Commit(pod, ports)));
                            }
                        }
                        (_, Pending::Sweep(mut changes)) => {
                            changes.retain(|change| ledger.permits(change));
                            ledger.apply(&changes);
                        }
                        (_, Pending::Commit(pod, ports)) => {
                            stored.retain(|(_, user)| *user != pod);
                            assert!(
                                stored.iter().all(|(it, _)| !ports.contains(it)),
                                "seed {seed}"
                            );
                            stored.extend(ports.into_iter().map(|port| (port, pod.clone())));
                            commits += 1;
                        }
                    },
                }
            }
            ledger.apply(&ledger.sweep(&truth(&stored), now + GRACE_SECONDS + 1));
            let recorded = (1..=6).filter_map(|port| Some((port, ledger.entry(port)?.pod)));
            stored.sort();
            assert_eq!(recorded.collect::<Vec<_>>(), stored, "seed {seed}");
        }
        assert!(commits > 2000, "only {commits} claims were committed");
    }
}
