//! The columns of a simulation's own lists. Its queues and applications are those of any cluster.

use allot_model::ResourceName;
use allot_model::query::{QueryError, Window};
use allot_model::report::{QueueWaits, Utilisation};

use super::Csv;
use super::columns::Columns;

impl Csv {
    /// How long each queue's tasks waited.
    pub fn waits(rows: Vec<QueueWaits>, window: Window) -> Result<Self, QueryError> {
        let columns = Columns::<QueueWaits>::new(Vec::new())
            .add("queue", |row| row.queue.clone())
            .add("started", |row| row.started)
            .add("waiting", |row| row.waiting)
            .add("preempted", |row| row.preempted)
            .add("median_milliseconds", |row| or_empty(row.median_ms))
            .add("p95_milliseconds", |row| or_empty(row.p95_ms))
            .add("max_milliseconds", |row| or_empty(row.max_ms));
        Self::new(columns, window, move |part| Ok(part.cut(&rows).cloned().collect()))
    }

    /// How full each partition was: a row for each resource that it has.
    pub fn utilisation(partitions: &[Utilisation], window: Window) -> Result<Self, QueryError> {
        let rows =
            partitions.iter().flat_map(|it| it.mean.keys().map(|name| (it.clone(), name.clone())));
        let rows: Vec<_> = rows.collect();
        let columns = Columns::<(Utilisation, ResourceName)>::new(Vec::new())
            .add("partition", |(row, _)| row.partition.clone())
            .add("resource", |(_, name)| name.clone())
            .add("mean_percent", |(row, name)| or_empty(row.mean.get(name)))
            .add("peak_percent", |(row, name)| or_empty(row.peak.get(name)))
            .add("last_percent", |(row, name)| or_empty(row.last.get(name)));
        Self::new(columns, window, move |part| Ok(part.cut(&rows).cloned().collect()))
    }
}

fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
