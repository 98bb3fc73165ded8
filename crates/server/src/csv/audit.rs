//! The columns of the audit log.

use allot_model::query::{QueryError, Window};
use allot_model::report::{AuditFilter, AuditRow};
use allot_service::AuditLog;

use super::Csv;
use super::columns::Columns;

impl Csv {
    /// The matching entries that the log has now. It blocks, and so does each further part.
    pub(crate) fn audit(
        log: AuditLog,
        filter: AuditFilter,
        window: Window,
    ) -> Result<Self, QueryError> {
        let columns = Columns::<AuditRow>::new(Vec::new())
            .add("id", |row| row.id)
            .add("at_milliseconds", |row| row.at)
            .add("user", |row| row.user.clone())
            .add("role", |row| row.role.map_or("", |role| role.as_str()))
            .add("address", |row| row.address.clone())
            .add("via", |row| row.via.clone())
            .add("action", |row| row.action.clone())
            .add("cluster", |row| row.cluster.clone())
            .add("outcome", |row| row.outcome.as_str())
            .add("detail", |row| row.detail.clone());
        let unread = |error| QueryError::bad("store", error);
        let filter = log.pinned(filter).map_err(unread)?;
        Self::new(columns, window, move |part| Ok(log.list(&filter, part).map_err(unread)?.items))
    }
}
