//! Node labels as partitions. No two labels get the same partition.

use std::collections::HashSet;

use allot_model::PartitionName;
use allot_model::spec::{ClusterSpec, PartitionSpec};

/// In an access list, every label.
pub(crate) const ANY: &str = "*";

/// The partition of a label; no label is `default`.
pub(crate) fn partition(label: &str) -> PartitionName {
    match label.trim() {
        "" | "<DEFAULT_PARTITION>" => return PartitionName::default(),
        // YARN allows no `=` in a label, so this is no other's name.
        "default" => "label=default",
        // YARN's own limit is 255 characters.
        label => &label[..label.floor_char_boundary(1024)],
    }
    .parse()
    .unwrap_or_default()
}

/// Adds, as exclusive, those of `names` that the cluster does not have yet.
pub(crate) fn declare(spec: &mut ClusterSpec, names: impl IntoIterator<Item = PartitionName>) {
    let partitions = &mut spec.config.partitions;
    let mut known: HashSet<_> = partitions.iter().map(|partition| partition.name.clone()).collect();
    let new = names.into_iter().filter(|name| !name.is_default() && known.insert(name.clone()));
    partitions.extend(new.map(|name| PartitionSpec {
        name,
        selector: None,
        exclusive: true,
        policy: Default::default(),
    }));
}
