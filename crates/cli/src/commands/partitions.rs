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
                let nouns = cluster.nouns()?;
                let columns = columns::partitions(&totals.resources(&output)?).with_nouns(nouns);
                let pending = match list.cluster.pending_tasks {
                    0 => String::new(),
                    tasks => format!(", with {} pending", nouns.task.count(tasks)),
                };
                let (nodes, partitions) =
                    (totals.count_by_state(), nouns.partition.count(list.total));
                let summary = format!("{nodes} in {partitions}{pending}.");
                output.table(columns, (&list.items, list.total), &summary, out)?;
                Ok(totals.write_totals(&output, out)?)
            },
        )
    }
}
