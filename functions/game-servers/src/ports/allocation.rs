//! One claim, from the first look at a ledger to its ports or to a pool that is really full.

use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime};

use futures_util::future::try_join_all;
use tokio::sync::OnceCell;

use super::error::ClaimError;
use super::ledger::{self, Change, Claim, Ledger};
use super::store::{BUILD_LOCK_NAME, BUILD_LOCK_SHARD, Commit, Store};
use super::usage::{Usage, Users};

/// How often the ledgers are read while another instance builds or sweeps them.
const POLL_INTERVAL: Duration = Duration::from_millis(150);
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
        count if count > store.pool.ports().len() => Ok(None),
        _ => Allocation { store, claim, usage, began: now(), users: OnceCell::new() }.run().await,
    }
}

struct Allocation<'a> {
    store: Store<'a>,
    claim: &'a Claim<'a>,
    usage: &'a dyn Usage,
    /// When the claim began. That is before `users` is listed, so a sweep never overrates an
    /// entry's age.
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
        let preferred = self.store.pool.preferred_shard(self.claim.pod);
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
            ledger::choose(ledgers, &self.store.pool.ports(), self.claim)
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
        let (store, mut missing) = (&self.store, self.store.pool.shards());
        if store.is_dry_run {
            return self.build(preferred).await;
        }
        let mut lock =
            Ledger::build(BUILD_LOCK_NAME, BUILD_LOCK_SHARD, &Users::default(), self.began);
        lock = store.create(lock).await?;
        if let Some(acquire) = lock.begin_sweep(now())
            && store.commit(&mut lock, &acquire).await? == Commit::Applied
        {
            let stored = store.list().await?;
            missing.retain(|shard| stored.iter().all(|ledger| ledger.shard != *shard));
            try_join_all(
                missing.into_iter().take(MAX_LEDGERS_BUILT_AHEAD).map(|it| self.build(it)),
            )
            .await?;
            let end = lock.end_sweep();
            store.commit(&mut lock, &[end]).await?;
        }
        loop {
            if let Some(ledger) = store.get(&preferred).await? {
                return Ok(ledger);
            }
            if !lock.is_being_swept(now()) {
                return self.build(preferred).await;
            }
            self.pause().await;
        }
    }

    async fn pause(&self) {
        tokio::time::sleep(POLL_INTERVAL.min(self.store.context.time_left())).await;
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
