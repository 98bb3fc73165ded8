//! `allot partitions`: lists partitions, with totals for the cluster.

use crate::output::NodeTotals;
use crate::prelude::*;

#[derive(Args)]
pub struct PartitionsCommand {
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    output: OutputFlags,
}

impl PartitionsCommand {
    pub fn run(self) -> Result<()> {
        let Self { source, output } = self;
        let cluster = source.reader("partitions")?;
        output.list(
            |paging| cluster.partitions(paging),
            |paging| cluster.csv(ListQuery::Partitions, paging),
            |list, out| {
                let PartitionRow { nodes, capacity, used, free, reserved, not_ready, .. } =
                    &list.cluster;
                let totals = NodeTotals {
                    nodes: *nodes,
                    capacity,
                    used,
                    free,
                    reserved,
                    maybe_reserved: None,
                    not_ready,
                };
                let columns = columns::partitions(&totals.resources(&output)?);
                let pending = match list.cluster.pending_tasks {
                    0 => String::new(),
                    tasks => format!(", with {} pending", count(tasks, "task")),
                };
                let (nodes, partitions) = (totals.count_by_state(), count(list.total, "partition"));
                let summary = format!("{nodes} in {partitions}{pending}.");
                output.table(columns, (&list.items, list.total), &summary, out)?;
                Ok(totals.write_totals(out)?)
            },
        )
    }
}
