//! How full each node is, in a picture whose size does not grow with the cluster.

use std::cmp::Reverse;

use allot_model::query::{NodeFilter, QueryError, Window};
use allot_model::report::{HeatCell, HeatMap};
use allot_model::{Amount, LabelKey, NodeState, ResourceName};

use super::labels::split;
use crate::Cluster;
use crate::nodes::Node;

/// The most cells in a map, beside one part-filled cell a row.
const MOST_CELLS: u64 = 400;

/// The use of `resource` on the groups that [`label_groups`](super::label_groups) gives for the
/// same arguments, a row for each.
pub fn heat_map(
    cluster: &Cluster,
    key: &LabelKey,
    filter: &NodeFilter,
    resource: &ResourceName,
    window: Window,
) -> Result<HeatMap, QueryError> {
    let (index, set) = (cluster.find_key(key)?, cluster.select(filter)?);
    let resource = cluster.catalog.id(resource);
    let fill = |node: &Node| {
        let totals = &node.block.totals;
        let resource = resource.filter(|&resource| totals.capacity.get(resource) > 0)?;
        (node.block.state == NodeState::Ready)
            .then(|| percent(totals.used.get(resource), totals.capacity.get(resource)))
    };
    let groups: Vec<_> = split(index, &set, window).map(|(_, nodes)| nodes).collect();
    let histograms: Vec<_> = groups
        .iter()
        .map(|group| {
            let mut counts = [0_u64; 101];
            cluster
                .nodes
                .each(group)
                .filter_map(|(_, node)| fill(node))
                .for_each(|percent| counts[usize::from(percent)] += 1);
            counts
        })
        .collect();

    let nodes_per_cell = histograms.iter().flatten().sum::<u64>().div_ceil(MOST_CELLS).max(1);
    if nodes_per_cell > 1 {
        return Ok(HeatMap {
            nodes_per_cell,
            rows: histograms.iter().map(|counts| pooled(counts, nodes_per_cell)).collect(),
        });
    }
    let named = |group| {
        let cell = |(_, node): (_, &Node)| {
            Some(HeatCell {
                percent: fill(node)?,
                name: Some(node.facts.name.to_string()),
                nodes: 1,
            })
        };
        let mut cells: Vec<_> = cluster.nodes.each(group).filter_map(cell).collect();
        cells.sort_by_key(|cell| Reverse(cell.percent));
        cells
    };
    Ok(HeatMap { nodes_per_cell, rows: groups.iter().map(named).collect() })
}

/// Cells of `size` nodes each, fullest first, from the number of nodes at each percentage.
fn pooled(counts: &[u64; 101], size: u64) -> Vec<HeatCell> {
    let mut cells: Vec<(u64, u64)> = Vec::new();
    for (percent, &count) in counts.iter().enumerate().rev() {
        let mut left = count;
        while left > 0 {
            if cells.last().is_none_or(|&(nodes, _)| nodes == size) {
                cells.push((0, 0));
            }
            let Some((nodes, sum)) = cells.last_mut() else { break };
            let taken = left.min(size - *nodes);
            (*nodes, *sum, left) = (*nodes + taken, *sum + taken * percent as u64, left - taken);
        }
    }
    let cell = |(nodes, sum): (u64, u64)| HeatCell {
        name: None,
        nodes,
        percent: percent(sum.into(), (nodes * 100).into()),
    };
    cells.into_iter().map(cell).collect()
}

/// `part / whole`, for drawing and sorting only.
pub(super) fn share(part: Amount, whole: Amount) -> f64 {
    // The processor converts 64 bits itself; 128 take a library call, which a scan would feel.
    let float =
        |amount: Amount| i64::try_from(amount).map_or_else(|_| amount as f64, |small| small as f64);
    float(part) / float(whole)
}

fn percent(part: Amount, whole: Amount) -> u8 {
    match part {
        0 => 0,
        _ if part >= whole => 100,
        _ => ((share(part, whole) * 100.0 + 0.5) as u8).clamp(1, 99),
    }
}
