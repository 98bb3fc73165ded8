//! How full each node is, in a picture whose size does not grow with the cluster.

use std::cmp::Reverse;

use allot_model::query::NodeFilter;
use allot_model::report::{HeatCell, HeatMap, LabelGroups};

use super::labels::nodes_with;
use crate::prelude::*;
use crate::state::ratio::percent;

/// The most cells in a map, not counting one partly filled cell for each band of each row.
const MAX_CELLS: u64 = 400;

/// How many nodes are at each percentage.
type Histogram = [u64; 101];

/// The use of `resource` on each of `groups`, which were made with `filter`.
pub fn heat_map(
    cluster: &Cluster,
    groups: &LabelGroups,
    filter: &NodeFilter,
    resource: &ResourceName,
) -> QueryResult<HeatMap> {
    let (index, set) = (cluster.find_key(&groups.key)?, cluster.select(filter)?);
    let resource = cluster.catalog.id(resource);
    let groups: Vec<_> =
        groups.groups.iter().map(|group| nodes_with(index, group.value.as_deref(), &set)).collect();
    let histograms: Vec<_> =
        groups.iter().map(|group| histogram(fills(cluster, group, resource))).collect();
    let nodes_per_cell = histograms.iter().flatten().sum::<u64>().div_ceil(MAX_CELLS).max(1);
    let rows = if nodes_per_cell > 1 {
        histograms.iter().map(|counts| pooled(counts, nodes_per_cell)).collect()
    } else {
        groups.iter().map(|group| named(cluster, fills(cluster, group, resource))).collect()
    };
    Ok(HeatMap { nodes_per_cell, rows })
}

/// The percentage in use on each ready node of `group` that has the resource.
fn fills(
    cluster: &Cluster,
    group: &RoaringBitmap,
    resource: Option<ResourceId>,
) -> impl Iterator<Item = (NodeId, u8)> {
    group.iter().map(NodeId).filter_map(move |node| {
        let usage = cluster.nodes.utilization.of(node, resource?)?;
        usage.ready.then_some((node, usage.percent))
    })
}

fn histogram(fills: impl Iterator<Item = (NodeId, u8)>) -> Histogram {
    let mut counts = [0; 101];
    fills.for_each(|(_, percent)| counts[usize::from(percent)] += 1);
    counts
}

/// A cell for each node, fullest first, then by name.
fn named(cluster: &Cluster, fills: impl Iterator<Item = (NodeId, u8)>) -> Vec<HeatCell> {
    let mut fills: Vec<_> = fills.collect();
    fills.sort_by_key(|&(node, percent)| (Reverse(percent), cluster.nodes.order.place(node)));
    let name = |node| cluster.nodes.name(node).map(Into::into);
    let cell = |(node, percent)| HeatCell { name: name(node), nodes: 1, percent };
    fills.into_iter().map(cell).collect()
}

/// Cells of `size` nodes each, fullest first. No cell mixes bands, so the last of a band may have
/// fewer.
fn pooled(counts: &Histogram, size: u64) -> Vec<HeatCell> {
    let mean = |nodes: u64, sum: u64| percent(sum.into(), (nodes * 100).into());
    let cell = |nodes, sum| HeatCell { name: None, nodes, percent: mean(nodes, sum) };
    let (mut cells, mut nodes, mut sum) = (Vec::new(), 0, 0);
    for (percent, &count) in counts.iter().enumerate().rev() {
        let mut left = count;
        while left > 0 {
            let taken = left.min(size - nodes);
            (nodes, sum, left) = (nodes + taken, sum + taken * percent as u64, left - taken);
            if nodes == size {
                cells.push(cell(nodes, sum));
                (nodes, sum) = (0, 0);
            }
        }
        let band = |percent: usize| HeatCell::band(percent as u8);
        if nodes > 0 && (percent == 0 || band(percent - 1) != band(percent)) {
            cells.push(cell(nodes, sum));
            (nodes, sum) = (0, 0);
        }
    }
    cells
}
