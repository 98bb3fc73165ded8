//! Saves and loads a scheduled cluster's configuration, nodes, applications and tasks.

use std::collections::BTreeMap;

use allot_core::{AppRecord, ClusterTime, Counters, Delta, TaskRecord};
use allot_model::report::AppState;
use allot_model::spec::{AppSpec, RunningTask};
use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Result, Row, ToSql, params};
use serde::{Deserialize, Serialize};

use super::{ExportJson, Json};

type ReadEntry<K, V> = fn(&Row) -> Result<(K, V)>;

/// Access to one cluster's rows, within one transaction.
#[derive(Clone, Copy)]
pub(crate) struct ClusterRows<'a> {
    pub(super) db: &'a Connection,
    pub(super) cluster: i64,
}

/// An application's state beside its spec, as the `life` column of `apps` stores it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct AppProgress {
    submitted: Option<u64>,
    changed: u64,
    ended: Option<AppState>,
    next_task: u32,
    preempted: u64,
    #[serde(rename = "receipt")]
    submission_hash: Option<u64>,
    cancelled: Vec<u32>,
    arrivals: Vec<Vec<(u64, u32)>>,
}

impl AppProgress {
    fn of(app: &AppRecord) -> Self {
        let times =
            |all: &Vec<(ClusterTime, u32)>| all.iter().map(|&(at, count)| (at.0, count)).collect();
        Self {
            submitted: app.submitted.map(|at| at.0),
            changed: app.changed.0,
            ended: app.ended,
            next_task: app.next_task,
            preempted: app.preempted,
            submission_hash: app.submission_hash,
            cancelled: app.cancelled.clone(),
            arrivals: app.arrivals.iter().map(times).collect(),
        }
    }

    fn with(self, spec: AppSpec) -> AppRecord {
        let times =
            |all: Vec<(u64, u32)>| all.into_iter().map(|(at, n)| (ClusterTime(at), n)).collect();
        AppRecord {
            spec,
            submitted: self.submitted.map(ClusterTime),
            changed: ClusterTime(self.changed),
            ended: self.ended,
            next_task: self.next_task,
            preempted: self.preempted,
            submission_hash: self.submission_hash,
            cancelled: self.cancelled,
            arrivals: self.arrivals.into_iter().map(times).collect(),
        }
    }
}

impl<'a> ClusterRows<'a> {
    /// `None` if the store has no cluster called `name`.
    pub fn find(db: &'a Connection, name: &str) -> Result<Option<Self>> {
        let mut select = db.prepare_cached("SELECT id FROM clusters WHERE name = ?")?;
        select.query_row([name], |row| Ok(Self { db, cluster: row.get(0)? })).optional()
    }

    /// As [`Self::find`], but a missing cluster is an error.
    pub fn of(db: &'a Connection, name: &str) -> Result<Self> {
        Self::find(db, name)?.ok_or(rusqlite::Error::QueryReturnedNoRows)
    }

    pub fn find_or_insert(db: &'a Connection, name: &str) -> Result<Self> {
        db.prepare_cached("INSERT OR IGNORE INTO clusters (name) VALUES (?)")?.execute([name])?;
        Self::of(db, name)
    }

    pub fn document<T: FromSql>(self, kind: &str) -> Result<Option<T>> {
        let select = "SELECT body FROM documents WHERE cluster = ? AND kind = ?";
        self.db.query_row(select, params![self.cluster, kind], |row| row.get(0)).optional()
    }

    pub fn put_document(self, kind: &str, body: impl ToSql) -> Result<()> {
        self.run("REPLACE INTO documents VALUES (?, ?, ?)", params![self.cluster, kind, body])
    }

    pub(super) fn run(self, statement: &str, values: &[&dyn ToSql]) -> Result<()> {
        self.db.prepare_cached(statement)?.execute(values).map(drop)
    }

    pub fn save(self, delta: &Delta) -> Result<()> {
        let (id, Counters { time, latest_event, next_app }) = (self.cluster, delta.counters);
        self.run(
            "UPDATE clusters SET time = ?, latest_event = ?, next_app = ? WHERE id = ?",
            params![time.0.cast_signed(), latest_event.cast_signed(), next_app, id],
        )?;
        delta.config.iter().try_for_each(|body| self.put_document("config", ExportJson(body)))?;
        delta.figures.iter().try_for_each(|body| self.put_document("figures", ExportJson(body)))?;
        let nodes = delta.nodes.iter().map(|(name, node)| (name, node.as_ref().map(ExportJson)));
        self.save_named("nodes", nodes)?;
        let set = delta.overrides.iter().map(|(name, set)| (name, set.as_ref().map(Json)));
        self.save_named("overrides", set)?;
        for (index, app) in &delta.apps {
            match app {
                Some(app) => self.run(
                    "REPLACE INTO apps VALUES (?, ?, ?, ?)",
                    params![id, index, ExportJson(&app.spec), Json(AppProgress::of(app))],
                ),
                None => self.run("DELETE FROM apps WHERE cluster = ? AND place = ?", &[&id, index]),
            }?;
        }
        self.save_tasks(&delta.tasks)
    }

    fn save_named<'n>(
        self,
        table: &str,
        rows: impl Iterator<Item = (&'n String, Option<impl ToSql>)>,
    ) -> Result<()> {
        let mut put = self.db.prepare_cached(&format!("REPLACE INTO {table} VALUES (?, ?, ?)"))?;
        let delete = format!("DELETE FROM {table} WHERE cluster = ? AND name = ?");
        for (name, body) in rows {
            match body {
                Some(body) => put.execute(params![self.cluster, name, body]).map(drop),
                None => self.run(&delete, params![self.cluster, name]),
            }?;
        }
        Ok(())
    }

    fn save_tasks(self, tasks: &BTreeMap<(u32, u32), Option<TaskRecord>>) -> Result<()> {
        let (db, id) = (self.db, self.cluster);
        let mut put = db.prepare_cached("REPLACE INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
        let mut delete =
            db.prepare_cached("DELETE FROM tasks WHERE cluster = ? AND app = ? AND number = ?")?;
        for (&(app, number), task) in tasks {
            match task {
                Some(TaskRecord { group, task: RunningTask { node, name }, started, borrowed }) => {
                    let started = started.0.cast_signed();
                    put.execute(params![id, app, number, group, node, name, started, borrowed])
                }
                None => delete.execute(params![id, app, number]),
            }?;
        }
        Ok(())
    }

    /// Everything that has been saved, as a delta from an empty cluster.
    pub fn load(self) -> Result<Delta> {
        let select = "SELECT time, latest_event, next_app FROM clusters WHERE id = ?";
        let counters = self.db.query_row(select, [self.cluster], |row| {
            let (time, latest_event) = (ClusterTime(unsigned(row, 0)?), unsigned(row, 1)?);
            Ok(Counters { time, latest_event, next_app: row.get(2)? })
        })?;
        let app = |row: &Row| {
            let (ExportJson(spec), Json::<AppProgress>(progress)) = (row.get(1)?, row.get(2)?);
            Ok((row.get(0)?, Some(progress.with(spec))))
        };
        let task = |row: &Row| {
            let task = RunningTask { node: row.get(3)?, name: row.get(4)? };
            let (group, borrowed) = (row.get(2)?, row.get(6)?);
            let started = ClusterTime(unsigned(row, 5)?);
            Ok(((row.get(0)?, row.get(1)?), Some(TaskRecord { group, task, started, borrowed })))
        };
        Ok(Delta {
            counters,
            config: self.document("config")?.map(|ExportJson(config)| config),
            figures: self.document("figures")?.map(|ExportJson(usage)| usage),
            nodes: self.all("name, body FROM nodes", |row| {
                Ok((row.get(0)?, Some(row.get::<_, ExportJson<_>>(1)?.0)))
            })?,
            overrides: self.all("name, body FROM overrides", |row| {
                Ok((row.get(0)?, Some(row.get::<_, Json<_>>(1)?.0)))
            })?,
            apps: self.all("place, body, life FROM apps", app)?,
            tasks: self
                .all("app, number, request, node, name, started, borrowed FROM tasks", task)?,
        })
    }

    fn all<K: Ord, V>(self, what: &str, entry: ReadEntry<K, V>) -> Result<BTreeMap<K, V>> {
        let mut select = self.db.prepare(&format!("SELECT {what} WHERE cluster = ?"))?;
        select.query_map([self.cluster], entry)?.collect()
    }
}

/// SQLite's integers are signed, so a `u64` is stored by its bit pattern.
pub(super) fn unsigned(row: &Row, column: usize) -> Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}
