//! `allot partitions`.

use std::io::Write;

use allot_client::ListQuery;
use allot_model::format::count;
use allot_model::report::{PartitionList, PartitionRow};
use allot_server::columns::nodes::partitions;
use clap::Args;

use crate::error::CliError;
use crate::output::OutputFlags;
use crate::output::node_totals::NodeTotals;
use crate::output::table::Table;
use crate::source::SourceArgs;

#[derive(Args)]
pub struct PartitionsCommand {
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    output: OutputFlags,
}

impl PartitionsCommand {
    pub fn run(self) -> Result<(), CliError> {
        let Self { source, output } = self;
        let cluster = source.reader("partitions")?;
        output.list(
            |window| cluster.partitions(window),
            |window| cluster.csv(ListQuery::Partitions, window),
            |list, out| table(list, &output, out),
        )
    }
}

fn table(list: &PartitionList, output: &OutputFlags, out: &mut dyn Write) -> Result<(), CliError> {
    let PartitionRow { nodes, capacity, used, free, not_ready, pending_tasks, .. } = &list.cluster;
    let node_totals = NodeTotals { nodes: *nodes, capacity, used, free, not_ready };
    let resources = output.resources(capacity)?.unwrap_or_else(|| node_totals.main_resources());
    let mut summary =
        format!("{} in {}", node_totals.count_by_state(), count(list.total, "partition"));
    if *pending_tasks > 0 {
        summary += &format!(", with {} pending", count(*pending_tasks, "task"));
    }
    let totals = [output.shown_rows(list.items.len(), list.total), summary + "."];
    Table::new(&list.items).columns(partitions(&resources)).write_with(&totals, out)?;
    Ok(node_totals.write_totals(out)?)
}
