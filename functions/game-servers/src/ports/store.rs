//! Ledgers as ConfigMaps.

use std::ops::RangeInclusive;

use serde_json::{Value, json};
use shared::Context;
use shared::cluster::{ClusterError, Resource, found};
use shared::description::Description;
use shared::names::stable_hash;
use shared::view::{Metadata, Strings};

use super::error::{ClaimError, LedgerError};
use super::ledger::{Change, FORMAT, FORMAT_KEY, Ledger};
use super::pool::Pool;

/// The shard of the build lock: a ledger without ports, whose sweeper builds the pool's others.
pub(super) const BUILD_LOCK_SHARD: RangeInclusive<u16> = 0..=0;
/// The build lock's name in the cluster, in the ConfigMap's name and as its `pool`.
pub(super) const BUILD_LOCK_NAME: &str = "adoption";
const POOL_LABEL: &str = "ravelin/port-ledger";

/// Adds the rights that claiming needs.
pub(crate) fn needs(description: Description, ledger_namespace: &str) -> Description {
    description.needs_in(
        ledger_namespace,
        &["get", "list", "create", "patch"],
        Resource::CONFIG_MAPS,
    )
}

/// One review's access to a pool's ledgers. On a dry run, writes change only the copy in memory.
pub(crate) struct Store<'a> {
    pub(crate) pool: &'a Pool,
    pub(crate) context: Context<'a>,
    pub(crate) is_dry_run: bool,
}

/// How a conditional write to a ledger ended.
#[derive(PartialEq)]
pub(super) enum Commit {
    Applied,
    /// Another writer changed one of the keys first, so nothing was written.
    Conflict,
}

shared::view! {
    struct ConfigMap {
        metadata: Metadata,
        data: Strings,
    }
}

impl Store<'_> {
    pub(super) async fn get(
        &self,
        shard: &RangeInclusive<u16>,
    ) -> Result<Option<Ledger>, ClaimError> {
        let stored =
            self.context.get(Resource::CONFIG_MAPS, self.namespace(), &self.name(shard)).await;
        found(stored)?.map(|stored| self.open(shard, stored)).transpose()
    }

    /// The ledgers that exist for the pool's range, in the order of their ports.
    pub(super) async fn list(&self) -> Result<Vec<Ledger>, ClaimError> {
        let selector = format!("{POOL_LABEL}={}", self.pool_hash());
        let mut stored: Vec<ConfigMap> =
            self.context.list(Resource::CONFIG_MAPS, self.namespace(), Some(&selector)).await?;
        let open = |shard| {
            let name = self.name(&shard);
            let index = stored.iter().position(|it| it.metadata.name == name)?;
            Some(self.open(&shard, stored.swap_remove(index)))
        };
        self.pool.shards().into_iter().filter_map(open).collect()
    }

    /// Stores a new ledger. If another was stored first, returns that one.
    pub(super) async fn create(&self, ledger: Ledger) -> Result<Ledger, ClaimError> {
        let shard = ledger.shard.clone();
        match self.create_first(ledger).await {
            Err(ClaimError::Cluster(error)) if error.is_conflict() => {
                self.get(&shard).await?.ok_or(error.into())
            }
            outcome => outcome,
        }
    }

    /// Stores a new ledger. If another was stored first, that is a conflict.
    pub(super) async fn create_first(&self, ledger: Ledger) -> Result<Ledger, ClaimError> {
        if self.is_dry_run {
            return Ok(ledger);
        }
        let labels =
            json!({"app.kubernetes.io/managed-by": "ravelin", POOL_LABEL: self.pool_hash()});
        let metadata = json!({"name": self.name(&ledger.shard), "labels": labels});
        let object = json!({"metadata": metadata, "data": ledger.data});
        let stored = self.context.create(Resource::CONFIG_MAPS, self.namespace(), &object).await?;
        self.open(&ledger.shard, stored)
    }

    /// Makes all of the changes or none. Either way `ledger` is brought up to date.
    pub(super) async fn commit(
        &self,
        ledger: &mut Ledger,
        changes: &[Change],
    ) -> Result<Commit, ClaimError> {
        if self.is_dry_run || changes.is_empty() {
            ledger.apply(changes);
            return Ok(Commit::Applied);
        }
        let name = self.name(&ledger.shard);
        match self
            .context
            .patch(Resource::CONFIG_MAPS, self.namespace(), &name, &patch(changes))
            .await
        {
            Ok(stored) => {
                *ledger = self.open(&ledger.shard, stored)?;
                Ok(Commit::Applied)
            }
            Err(error @ ClusterError::Refused { code: 422, .. }) => {
                *ledger = self.get(&ledger.shard).await?.ok_or_else(|| error.clone())?;
                // A policy that refuses the write gives the same code as a failed test.
                let is_unexplained = changes.iter().all(|change| ledger.permits(change));
                if is_unexplained { Err(error.into()) } else { Ok(Commit::Conflict) }
            }
            Err(error) => Err(error.into()),
        }
    }

    fn open(&self, shard: &RangeInclusive<u16>, stored: ConfigMap) -> Result<Ledger, ClaimError> {
        Ledger::open(shard.clone(), stored.data.0).map_err(|source| {
            let namespace = self.pool.namespace().to_owned();
            LedgerError { namespace, name: self.name(shard), source }.into()
        })
    }

    fn namespace(&self) -> Option<&str> {
        Some(self.pool.namespace())
    }

    fn name(&self, shard: &RangeInclusive<u16>) -> String {
        let pool = self.pool_hash();
        match *shard == BUILD_LOCK_SHARD {
            true => format!("ports-{pool}-{BUILD_LOCK_NAME}-{}", self.pool.range().bounds.start()),
            false => format!("ports-{pool}-{}", shard.start()),
        }
    }

    fn pool_hash(&self) -> String {
        format!("{:016x}", stable_hash(self.pool.id()))
    }
}

/// A JSON Patch of the changes. It names no resource version, so the apiserver itself retries it
/// past writers of other keys.
fn patch(changes: &[Change]) -> Value {
    let path = |key: &str| format!("/data/{key}");
    let mut patch = vec![
        json!({"op": "test", "path": path(FORMAT_KEY), "value": FORMAT.to_string()}),
        // An empty entry turns off field tracking, which about doubles the cost of a write.
        json!({"op": "add", "path": "/metadata/managedFields", "value": [{}]}),
    ];
    for Change { key, from, to } in changes {
        // To an apiserver, though not by RFC 6902, only an absent key equals null.
        patch.push(json!({"op": "test", "path": path(key), "value": from}));
        match (from, to) {
            (_, Some(value)) => patch.push(json!({"op": "add", "path": path(key), "value": value})),
            (Some(_), None) => patch.push(json!({"op": "remove", "path": path(key)})),
            (None, None) => {}
        }
    }
    patch.into()
}
