//! The columns of the lists of versions, and of what admins have set on nodes.

use allot_core::{Cluster, query};
use allot_model::admin::Overrides;
use allot_model::query::{QueryError, Window};
use allot_model::report::{OverrideRow, VersionRow};

use super::Csv;
use super::columns::Columns;
use super::lists::or_empty;

impl Csv {
    /// Some versions, which have been read already.
    pub fn versions(rows: Vec<VersionRow>) -> Result<Self, QueryError> {
        let columns = Columns::<VersionRow>::new(Vec::new())
            .add("version", |row| row.version)
            .add("at_milliseconds", |row| row.at)
            .add("user", |row| row.user.clone())
            .add("changes", |row| row.changes.join("; "))
            .add("comment", |row| row.comment.clone());
        Self::new(columns, Window::ALL, move |part| Ok(part.cut(&rows).cloned().collect()))
    }

    /// What admins have set on nodes.
    pub fn overrides(cluster: &Cluster, window: Window) -> Result<Self, QueryError> {
        let columns = Columns::<OverrideRow>::new(Vec::new())
            .add("name", |row| row.name.clone())
            .add("registered", |row| row.registered)
            .add("partition", |row| or_empty(row.set.partition.as_ref()))
            .add("unassigned", |row| row.set.unassigned)
            .add("cordoned", |row| or_empty(row.set.cordoned))
            .add("labels", labels);
        let cluster = cluster.clone();
        Self::new(columns, window, move |part| Ok(query::overrides(&cluster, part).items))
    }
}

fn labels(row: &OverrideRow) -> String {
    let only = Overrides { labels: row.set.labels.clone(), ..Overrides::default() };
    only.phrases().join(",")
}
