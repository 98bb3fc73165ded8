//! `allot nodes`, and the flags that pick nodes.

use allot_model::query::{NodeFilter, NodeOrder, NodeSortKey};
use allot_model::{LabelRole, NodeState, Toleration};

use crate::output::NodeTotals;
use crate::prelude::*;
use crate::resource;
use crate::source::ClusterReader;

#[derive(Args)]
pub struct NodesCommand {
    #[command(flatten)]
    filter: NodeFilterFlags,
    /// name, partition, state, tasks, used:RESOURCE, free:RESOURCE, queue:RESOURCE or label:KEY;
    /// descending after a `-`
    #[arg(long, value_name = "KEY", default_value = "name", allow_hyphen_values = true)]
    sort: NodeOrder,
    /// Give these labels a column each [default: GPU model, instance type, zone and capacity type]
    #[arg(short = 'L', long = "label-columns", value_name = "KEY", value_delimiter = ',')]
    columns: Vec<LabelKey>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    output: OutputFlags,
}

#[derive(Args)]
pub struct NodeFilterFlags {
    /// Only nodes that match this label selector, such as 'zone=a,gpu in (a100,t4)'. A bare word that
    /// is no label key finds nodes by name or label value
    #[arg(short = 'l', long, value_parser = selector::parse_or_search)]
    selector: Option<Selector>,
    /// Only nodes in this partition
    #[arg(long, value_name = "NAME")]
    partition: Option<PartitionName>,
    /// Only nodes that are ready, cordoned or down
    #[arg(long)]
    state: Option<NodeState>,
    /// Only nodes that run work of this queue, or of one below it
    #[arg(long, value_name = "PATH", value_parser = QueuePath::lenient)]
    queue: Option<QueuePath>,
    /// Only nodes with this taint: KEY or KEY=VALUE, with or without :EFFECT. May be repeated
    #[arg(long = "taint", value_name = "TAINT")]
    taints: Vec<Toleration>,
}

impl From<NodeFilterFlags> for NodeFilter {
    fn from(
        NodeFilterFlags { selector, partition, state, queue, taints }: NodeFilterFlags,
    ) -> Self {
        Self {
            selector: selector.unwrap_or_default(),
            partition,
            state,
            queue,
            taints,
            ..Self::default()
        }
    }
}

impl NodesCommand {
    pub fn run(self) -> Result<()> {
        let Self { filter, mut sort, columns, source, output } = self;
        let (cluster, filter) = (source.reader("nodes")?, filter.into());
        if let NodeSortKey::Used(name) | NodeSortKey::Free(name) | NodeSortKey::Queue(name) =
            &mut sort.key
        {
            *name = resource::find(name, &cluster.capacity()?)?;
        }
        output.list(
            |paging| cluster.nodes(&filter, &sort, paging),
            |paging| cluster.csv(ListQuery::Nodes(&filter, &sort, &columns), paging),
            |list, out| {
                let totals = node_totals(list);
                let usual = if columns.is_empty() { usual_keys(&cluster)? } else { Vec::new() };
                let columns = columns::nodes(&totals.resources(&output)?, &columns, &usual)
                    .with_nouns(cluster.nouns()?);
                let summary = totals.count_by_state() + ".";
                output.table(columns, (&list.items, list.total), &summary, out)?;
                Ok(totals.write_totals(&output, out)?)
            },
        )
    }
}

/// The keys that get a column unless `-L` names others. The partition's column stands for the pool.
fn usual_keys(cluster: &ClusterReader) -> Result<Vec<LabelKey>> {
    let mut labels = cluster.labels(&NodeFilter::default(), Paging::ALL)?;
    let is_divided = cluster.partitions(Paging::first(0))?.total > 1;
    labels.items.retain(|row| row.role.is_some_and(|role| role != LabelRole::Pool || !is_divided));
    Ok(default_columns(&labels.items, labels.nodes))
}

pub fn node_totals(list: &NodeList) -> NodeTotals<'_> {
    let NodeList { total, capacity, used, free, reserved, not_ready, .. } = list;
    let maybe_reserved = Some(&list.maybe_reserved);
    NodeTotals { nodes: *total, capacity, used, free, reserved, maybe_reserved, not_ready }
}
