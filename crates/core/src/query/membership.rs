//! Which partition each node is in, without the cost of its whole row.

use crate::prelude::*;

/// A node, as a member of its partition.
#[derive(Clone, Copy, Debug)]
pub struct PartitionMember<'a> {
    pub name: &'a str,
    pub partition: &'a PartitionName,
    pub state: NodeState,
}

/// The node of that name. A miss suggests no similar name, so it costs no more than a hit.
pub fn member<'a>(cluster: &'a Cluster, name: &str) -> Option<PartitionMember<'a>> {
    Some(of(cluster, cluster.nodes.named(name)?))
}

/// Every node, in no order.
pub fn members(cluster: &Cluster) -> impl Iterator<Item = PartitionMember<'_>> {
    cluster.nodes.each(cluster.nodes.all()).map(move |(_, node)| of(cluster, node))
}

fn of<'a>(cluster: &'a Cluster, node: &'a Node) -> PartitionMember<'a> {
    let partition = &cluster.partitions.get(node.sums.partition).name;
    PartitionMember { name: &node.info.name, partition, state: node.sums.state }
}
