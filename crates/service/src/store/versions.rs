//! Saves and loads the versions of a cluster's configuration and node overrides.
//!
//! Versions are numbered from 1 with none missing, and the first has a configuration.

use std::collections::BTreeMap;
use std::sync::Arc;

use allot_model::admin::Overrides;
use allot_model::query::Paging;
use allot_model::report::{NodeDifference, VersionRow};
use allot_model::spec::Config;
use rusqlite::{Result, Row, params};

use super::records::{ClusterRows, unsigned};
use super::{ExportJson, Json};

/// A version that is still to be saved.
pub(crate) struct NewVersion {
    pub row: VersionRow,
    /// `None` if the configuration is that of the previous version.
    pub config: Option<Arc<Config>>,
    pub nodes: Vec<NodeDifference>,
}

fn integer(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

impl ClusterRows<'_> {
    pub fn add_version(self, NewVersion { row, config, nodes }: &NewVersion) -> Result<()> {
        let (id, number, config) =
            (self.cluster, integer(row.version), config.as_deref().map(ExportJson));
        self.run(
            "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?)",
            params![id, number, integer(row.at), row.user, row.comment, Json(&row.changes), config],
        )?;
        let mut insert =
            self.db.prepare_cached("INSERT INTO version_overrides VALUES (?, ?, ?, ?, ?)")?;
        nodes.iter().try_for_each(|NodeDifference { name, before, after }| {
            insert.execute(params![id, number, name, Json(before), Json(after)]).map(drop)
        })
    }

    /// The number of the latest version; 0 if there is none.
    pub fn latest_version(self) -> Result<u64> {
        let select = "SELECT coalesce(max(number), 0) FROM versions WHERE cluster = ?";
        self.db.query_row(select, [self.cluster], |row| unsigned(row, 0))
    }

    /// At most `limit` versions, from `newest` down.
    pub fn versions(self, newest: u64, limit: usize) -> Result<Vec<VersionRow>> {
        let mut select = self.db.prepare(
            "SELECT number, at, user, comment, changes FROM versions
             WHERE cluster = ? AND number <= ? ORDER BY number DESC LIMIT ?",
        )?;
        let read = |row: &Row| {
            let (version, at, Json(changes)) = (unsigned(row, 0)?, unsigned(row, 1)?, row.get(4)?);
            Ok(VersionRow { version, at, user: row.get(2)?, comment: row.get(3)?, changes })
        };
        select.query_map([self.cluster, integer(newest), integer(limit)], read)?.collect()
    }

    /// The configuration that was in force at `version`.
    pub fn config_at(self, version: u64) -> Result<Config> {
        let select = "SELECT config FROM versions
             WHERE cluster = ? AND number <= ? AND config IS NOT NULL ORDER BY number DESC LIMIT 1";
        let values = [self.cluster, integer(version)];
        self.db.query_row(select, values, |row| row.get(0)).map(|ExportJson(config)| config)
    }

    /// How many nodes' overrides `version` changed, and a page of those changes.
    pub fn overrides_of(self, version: u64, paging: Paging) -> Result<(u64, Vec<NodeDifference>)> {
        const THOSE: &str = "FROM version_overrides WHERE cluster = ? AND version = ?";
        let (id, version) = (self.cluster, integer(version));
        let count = format!("SELECT count(*) {THOSE}");
        let count = self.db.query_row(&count, [id, version], |row| unsigned(row, 0))?;
        let select = format!("SELECT name, old, new {THOSE} ORDER BY name LIMIT ? OFFSET ?");
        let read = |row: &Row| {
            let (Json(before), Json(after)) = (row.get(1)?, row.get(2)?);
            Ok(NodeDifference { name: row.get(0)?, before, after })
        };
        let values = [id, version, integer(paging.limit), integer(paging.offset)];
        Ok((count, self.db.prepare(&select)?.query_map(values, read)?.collect::<Result<_>>()?))
    }

    /// For each node, the overrides that undo every version after `version`. This is for
    /// Kubernetes, where a version's `old` holds only the undo of its own change, so they must be
    /// combined.
    pub fn undo_since(self, version: u64) -> Result<BTreeMap<String, Overrides>> {
        let mut select = self.db.prepare(
            "SELECT name, old FROM version_overrides
             WHERE cluster = ? AND version > ? ORDER BY version DESC",
        )?;
        let read = |row: &Row| Ok((row.get(0)?, row.get::<_, Json<Overrides>>(1)?.0));
        let mut all = BTreeMap::<String, Overrides>::new();
        for found in select.query_map([self.cluster, integer(version)], read)? {
            let (name, earlier) = found?;
            let later = all.entry(name).or_default();
            *later = earlier.over(later);
        }
        Ok(all)
    }

    /// The overrides as of `version`, for each node that a later version changed.
    pub fn overrides_at(self, version: u64) -> Result<BTreeMap<String, Overrides>> {
        // With `min`, SQLite takes the other columns from the row that has it.
        let mut select = self.db.prepare(
            "SELECT name, old, min(version) FROM version_overrides
             WHERE cluster = ? AND version > ? GROUP BY name",
        )?;
        let read = |row: &Row| Ok((row.get(0)?, row.get::<_, Json<_>>(1)?.0));
        select.query_map([self.cluster, integer(version)], read)?.collect()
    }
}
