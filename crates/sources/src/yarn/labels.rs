//! Maps YARN's node labels to Allot's partitions, and back. No two labels get the same partition.

use std::collections::{BTreeSet, HashSet};

use allot_model::PartitionName;
use allot_model::spec::{ClusterSpec, PartitionSpec};

/// In an access list, every label.
pub(crate) const ANY: &str = "*";
/// How YARN shows the partition of the nodes that have no label.
pub(super) const DEFAULT: &str = "<DEFAULT_PARTITION>";
/// The partition of a label called `default`. YARN allows no `=` in a label, so it cannot clash.
const CALLED_DEFAULT: &str = "label=default";

/// The partitions that a queue may use beside `default`; `None` is all.
#[derive(Clone, Default, PartialEq)]
pub(super) struct AccessibleLabels(pub Option<BTreeSet<PartitionName>>);

impl AccessibleLabels {
    pub fn allows(&self, partition: &PartitionName) -> bool {
        partition.is_default() || self.0.as_ref().is_none_or(|open| open.contains(partition))
    }
}

/// The partition of a label. The empty label is the partition `default`.
pub(crate) fn partition(label: &str) -> PartitionName {
    match label.trim() {
        "" | DEFAULT => return PartitionName::default(),
        "default" => CALLED_DEFAULT,
        // YARN's own limit is 255 characters.
        label => &label[..label.floor_char_boundary(1024)],
    }
    .parse()
    .unwrap_or_default()
}

/// The label of a partition, which is empty for `default`.
pub(super) fn label(partition: &PartitionName) -> &str {
    match partition.as_str() {
        "default" => "",
        CALLED_DEFAULT => "default",
        name => name,
    }
}

/// Adds, as exclusive, those of `names` that the cluster does not have yet.
pub(crate) fn declare(spec: &mut ClusterSpec, names: impl IntoIterator<Item = PartitionName>) {
    let partitions = &mut spec.config.partitions;
    let mut known: HashSet<_> = partitions.iter().map(|partition| partition.name.clone()).collect();
    let new = names.into_iter().filter(|name| !name.is_default() && known.insert(name.clone()));
    for name in new {
        let policy = Default::default();
        partitions.push(PartitionSpec { name, selector: None, exclusive: true, policy });
    }
}
