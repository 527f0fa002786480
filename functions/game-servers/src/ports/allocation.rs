//! One claim, from the first look at a ledger to its ports or to a pool that is really full.

use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime};

use futures_util::future::{try_join, try_join_all};
use shared::names::stable_hash;
use tokio::sync::OnceCell;

use super::error::ClaimError;
use super::ledger::{self, Change, Claim, Ledger};
use super::pool::SHARD_SIZE;
use super::store::{BUILD_LOCK_NAME, BUILD_LOCK_SHARD, Commit, Store};
use super::usage::{Usage, Users};

/// How long a review waits at least for another that builds or sweeps the ledgers.
const SHORTEST_PAUSE: Duration = Duration::from_millis(80);
/// About what an apiserver needs to store one claim and its Service.
const CLAIM_SPACING: Duration = Duration::from_millis(8);
/// How many ledgers one review builds ahead of need.
const MAX_LEDGERS_BUILT_AHEAD: usize = 64;

/// Claims ports that no other pod has. Returns them in ascending order, or `None` if too few are
/// free. A dry run chooses the same ones, and records nothing.
pub(crate) async fn claim(
    store: Store<'_>,
    claim: &Claim<'_>,
    usage: &dyn Usage,
) -> Result<Option<Vec<u16>>, ClaimError> {
    match claim.count {
        0 => Ok(Some(Vec::new())),
        count if count > store.pool.range().size() => Ok(None),
        _ => Allocation { store, claim, usage, began: now(), users: OnceCell::new() }.run().await,
    }
}

/// How many of the pool's ports its ledgers record.
pub(crate) async fn count_taken(store: Store<'_>) -> Result<usize, ClaimError> {
    let ledgers = store.list().await?;
    let recorded = ledgers.iter().flat_map(Ledger::recorded);
    Ok(recorded.filter(|&port| store.pool.range().contains(port)).count())
}

struct Allocation<'a> {
    store: Store<'a>,
    claim: &'a Claim<'a>,
    usage: &'a dyn Usage,
    /// When the claim began. `users` is listed after that, or earlier in the same review, so a
    /// sweep overrates an entry's age by less than a review takes.
    began: u64,
    /// The ports' users, listed at most once because that is expensive.
    users: OnceCell<Users>,
}

/// What became of an attempt to sweep.
#[derive(PartialEq)]
enum Sweep {
    DoneOrNotDue,
    /// Another instance is sweeping, and is worth waiting for.
    RunningElsewhere,
}

impl Allocation<'_> {
    /// Every loop of a claim makes a call, and so ends at the context's deadline.
    async fn run(&self) -> Result<Option<Vec<u16>>, ClaimError> {
        let preferred = match self.claim.first_choice.first() {
            Some(&port) => self.store.pool.shard_of(port),
            None => self.store.pool.preferred_shard(self.claim.pod),
        };
        if self.claim.is_blind && !self.store.is_dry_run {
            let empty = Ledger::build("", preferred.clone(), &Users::default(), self.began);
            match self.take(&mut [empty]).await {
                Ok(None) => {}
                Err(ClaimError::Cluster(error)) if error.is_not_found() => {}
                outcome => return outcome,
            }
        }
        let mut ledgers = match self.store.get(&preferred).await? {
            Some(ledger) => vec![ledger],
            None => vec![self.build_or_wait(preferred).await?],
        };
        if let Some(ports) = self.take(&mut ledgers).await? {
            return Ok(Some(ports));
        }

        let shards = self.store.pool.shards();
        if shards.len() > 1 {
            ledgers = self.store.list().await?;
        }
        loop {
            let sweep = self.sweep(&mut ledgers).await?;
            loop {
                if let Some(ports) = self.take(&mut ledgers).await? {
                    return Ok(Some(ports));
                }
                let has_ledger = |shard: &&_| ledgers.iter().any(|it| it.shard == **shard);
                let Some(shard) = shards.iter().find(|shard| !has_ledger(shard)) else { break };
                ledgers.push(self.build(shard.clone()).await?);
            }
            if sweep == Sweep::DoneOrNotDue {
                return Ok(None);
            }
            self.pause().await;
            ledgers = self.store.list().await?;
        }
    }

    /// Claims from these ledgers until that works or they have too few ports. A claim that spans
    /// ledgers and fails halfway is found again as the pod's own, or else swept.
    async fn take(&self, ledgers: &mut [Ledger]) -> Result<Option<Vec<u16>>, ClaimError> {
        'choose: while let Some(ports) =
            ledger::choose(ledgers, self.store.pool.range(), self.claim)
        {
            for ledger in ledgers.iter_mut() {
                let here = ports.iter().filter(|port| ledger.shard.contains(port));
                let changes: Vec<_> =
                    here.map(|&port| ledger.record(port, self.claim.pod, now())).collect();
                if self.store.commit(ledger, &changes).await? == Commit::Conflict {
                    continue 'choose;
                }
            }
            return Ok(Some(ports));
        }
        Ok(None)
    }

    /// A pool's first pods tend to come at once. One review builds the ledgers from one listing,
    /// and the others wait for it. That only saves lookups: any review may build a missing ledger.
    async fn build_or_wait(&self, preferred: RangeInclusive<u16>) -> Result<Ledger, ClaimError> {
        let store = &self.store;
        if store.is_dry_run {
            return self.build(preferred).await;
        }
        let mut lock =
            Ledger::build(BUILD_LOCK_NAME, BUILD_LOCK_SHARD, &Users::default(), self.began);
        lock.apply(&lock.lock(now()));
        match store.create_first(lock).await {
            Ok(lock) => return self.build_for_all(lock, preferred).await,
            Err(ClaimError::Cluster(error)) if error.is_conflict() => {}
            Err(error) => return Err(error),
        }

        let mut lost_races = 0;
        // Successive holders may each build other ledgers than the one that this claim needs.
        while lost_races < 2 {
            self.pause().await;
            if let Some(ledger) = store.get(&preferred).await? {
                return Ok(ledger);
            }
            let Some(mut lock) = store.get(&BUILD_LOCK_SHARD).await? else { break };
            if !lock.is_being_swept(now()) {
                let acquire = lock.lock(now());
                match store.commit(&mut lock, &acquire).await? {
                    Commit::Applied => return self.build_for_all(lock, preferred).await,
                    Commit::Conflict => lost_races += 1,
                }
            }
        }
        self.build(preferred).await
    }

    /// Builds ledgers while holding the `lock`, and frees that even after a failure.
    async fn build_for_all(
        &self,
        mut lock: Ledger,
        preferred: RangeInclusive<u16>,
    ) -> Result<Ledger, ClaimError> {
        let build = async {
            let mut others = self.store.pool.shards();
            // First choices lie close together, so most shards of a large pool are never needed.
            let is_needless =
                others.len() > MAX_LEDGERS_BUILT_AHEAD && !self.claim.first_choice.is_empty();
            others.retain(|shard| *shard != preferred && !is_needless);
            if !others.is_empty() {
                let stored = self.store.list().await?;
                others.retain(|shard| stored.iter().all(|ledger| ledger.shard != *shard));
            }
            others.truncate(MAX_LEDGERS_BUILT_AHEAD);
            let others = try_join_all(others.into_iter().map(|shard| self.build(shard)));
            try_join(self.build(preferred), others).await
        };
        let (built, end) = (build.await, lock.end_sweep());
        let freed = self.store.commit(&mut lock, &[end]).await;
        built.and_then(|(ledger, _)| freed.map(|_| ledger))
    }

    /// The claims on one ledger wake one after another. If they woke together, the apiserver would
    /// retry each one's patch for each of the others.
    async fn pause(&self) {
        let place = match self.claim.first_choice.first() {
            Some(port) => u32::from(port - self.store.pool.range().bounds.start()) % SHARD_SIZE,
            // Claims without a first choice are spread over many ledgers already.
            None => (stable_hash(self.claim.pod) % 16) as u32,
        };
        let pause = SHORTEST_PAUSE + CLAIM_SPACING * place;
        tokio::time::sleep(pause.min(self.store.context.time_left())).await;
    }

    async fn build(&self, shard: RangeInclusive<u16>) -> Result<Ledger, ClaimError> {
        let ledger = Ledger::build(self.store.pool.id(), shard, self.users().await?, self.began);
        self.store.create(ledger).await
    }

    /// Sweeps if that is due.
    ///
    /// The first ledger serves as the lock. That only saves lookups: two sweeps at once are safe.
    async fn sweep(&self, ledgers: &mut [Ledger]) -> Result<Sweep, ClaimError> {
        let Some((first, others)) = ledgers.split_first_mut() else {
            return Ok(Sweep::DoneOrNotDue);
        };
        let Some(acquire) = first.begin_sweep(now()) else {
            let is_running = first.is_being_swept(now());
            return Ok(if is_running { Sweep::RunningElsewhere } else { Sweep::DoneOrNotDue });
        };
        if self.store.commit(first, &acquire).await? == Commit::Conflict {
            return Ok(Sweep::RunningElsewhere);
        }
        let users = self.users().await?;
        try_join_all(others.iter_mut().map(|ledger| self.correct(ledger, users, None))).await?;
        self.correct(first, users, Some(first.end_sweep())).await?;
        Ok(Sweep::DoneOrNotDue)
    }

    /// A key that has changed since the ledger was read has just been claimed, and is left alone.
    async fn correct(
        &self,
        ledger: &mut Ledger,
        users: &Users,
        also: Option<Change>,
    ) -> Result<(), ClaimError> {
        let mut changes = ledger.sweep(users, self.began);
        changes.extend(also);
        while self.store.commit(ledger, &changes).await? == Commit::Conflict {
            changes.retain(|change| ledger.permits(change));
        }
        Ok(())
    }

    async fn users(&self) -> Result<&Users, ClaimError> {
        Ok(self.users.get_or_try_init(|| self.usage.users(self.store.context)).await?)
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs())
}
