//! `allot labels`: every key, or the nodes grouped by the values of one.

use allot_model::query::NodeOrder;

use super::nodes::{self, NodeFilterFlags};
use crate::prelude::*;

#[derive(Args)]
pub struct LabelsCommand {
    /// Group the nodes by their value of this label
    key: Option<LabelKey>,
    #[command(flatten)]
    filter: NodeFilterFlags,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    output: OutputFlags,
}

impl LabelsCommand {
    pub fn run(self) -> Result<()> {
        let Self { key, filter, mut source, output } = self;
        let key = key.or_else(|| source.reclaim_argument(str::parse));
        let (cluster, filter) = (source.reader("labels")?, filter.into());
        let Some(key) = key else {
            return output.list(
                |paging| cluster.labels(&filter, paging),
                |paging| cluster.csv(ListQuery::Labels(&filter), paging),
                |list, out| {
                    let (keys, nodes) = (count(list.total, "label key"), count(list.nodes, "node"));
                    let summary = format!("{keys} on {nodes}.");
                    output.table(columns::labels(), (&list.items, list.total), &summary, out)
                },
            );
        };
        output.list(
            |paging| cluster.label_groups(&key, &filter, paging),
            |paging| cluster.csv(ListQuery::LabelGroups(&key, &filter), paging),
            |list, out| {
                let all = cluster.nodes(&filter, &NodeOrder::default(), Paging::first(0))?;
                let totals = nodes::node_totals(&all);
                let columns = columns::label_groups(&totals.resources(&output)?);
                let groups = count(list.total, "group");
                let summary = format!("{} in {groups}.", totals.count_by_state());
                output.table(columns, (&list.groups, list.total), &summary, out)?;
                Ok(totals.write_totals(&output, out)?)
            },
        )
    }
}
