//! The columns of configuration versions, of what admins have set on nodes, and of the audit log.

use allot_core::{Cluster, query};
use allot_model::admin::Overrides;
use allot_model::query::{Paging, QueryError};
use allot_model::report::{AuditFilter, AuditRow, OverrideRow, VersionRow};
use allot_service::AuditLog;

use super::{Columns, Csv, CsvResult, left, or_empty, right, timestamp};

pub fn versions() -> Columns<VersionRow> {
    Columns::<VersionRow>::new(&[])
        .both("version", right(1, "Version"), |row| row.version)
        .csv("at_milliseconds", |row| row.at)
        .table(left(2, "When"), |row| timestamp(row.at))
        .csv("user", |row| row.user.clone())
        .table(left(3, "Who"), |row| author(row).to_owned())
        .csv("changes", |row| row.changes.join("; "))
        .table(left(4, "What").prose(), |row| match row.changes.as_slice() {
            [first, rest @ ..] if !rest.is_empty() => format!("{first} (and {} more)", rest.len()),
            changes => changes.concat(),
        })
        .both("comment", left(5, "Why").prose().optional(), |row| row.comment.clone())
}

pub fn overrides() -> Columns<OverrideRow> {
    Columns::<OverrideRow>::new(&[])
        .both("name", left(1, "Node").name(), |row| row.name.clone())
        .csv("registered", |row| row.registered)
        .table(left(2, "Registered"), |row| if row.registered { "yes" } else { "no" })
        .csv("partition", |row| or_empty(row.set.partition.as_ref()))
        .csv("unassigned", |row| row.set.unassigned)
        .csv("cordoned", |row| or_empty(row.set.cordoned))
        .csv("labels", |row| {
            Overrides { labels: row.set.labels.clone(), ..Overrides::default() }.phrases().join(",")
        })
        .table(left(3, "Set").prose(), |row| row.set.phrases().join(", "))
}

pub fn audit() -> Columns<AuditRow> {
    Columns::<AuditRow>::new(&[])
        .csv("id", |row| row.id)
        .csv("at_milliseconds", |row| row.at)
        .table(left(1, "When"), |row| timestamp(row.at))
        .both("user", left(2, "Who"), |row| row.user.clone())
        .csv("role", |row| or_empty(row.role))
        .both("address", left(3, "From").minor(), |row| row.address.clone())
        .csv("via", |row| row.via.clone())
        .both("action", left(5, "Action").prose().essential(), |row| row.action.clone())
        .csv("cluster", |row| row.cluster.clone())
        .both("outcome", left(4, "Outcome"), |row| row.outcome.as_str())
        .both("detail", left(6, "Detail").prose(), |row| row.detail.clone())
}

/// Who made a version. The server makes one itself when it loads its files.
pub fn author(row: &VersionRow) -> &str {
    if row.user.is_empty() { "the server" } else { &row.user }
}

impl Csv {
    pub fn versions(rows: Vec<VersionRow>) -> CsvResult {
        Self::of_rows(versions(), rows, Paging::ALL)
    }

    pub fn overrides(cluster: &Cluster, paging: Paging) -> CsvResult {
        let cluster = cluster.clone();
        Self::new(overrides(), paging, move |page| Ok(query::overrides(&cluster, page).items))
    }

    /// The matching entries that the log has now. This call, and each chunk, blocks on the store.
    pub(crate) fn audit(log: AuditLog, filter: AuditFilter, paging: Paging) -> CsvResult {
        let unread = |error| QueryError::bad("store", error);
        let filter = log.pinned(filter).map_err(unread)?;
        Self::new(audit(), paging, move |page| Ok(log.list(&filter, page).map_err(unread)?.items))
    }
}
