//! Apache YuniKorn.
//!
//! `rest` reads its replies and its state dump, and `queues_yaml` its configuration; `files` loads
//! either from disk. `cluster` converts each partition to a cluster, so a live scheduler and its
//! saved replies give the same figures.

mod cluster;
mod files;
mod queues_yaml;
mod rest;
mod semantics;

pub use self::rest::YuniKorn;
use crate::registry::SourceAdapter;

pub(crate) const ADAPTER: SourceAdapter = SourceAdapter {
    owner: semantics::OWNER,
    reader: || Box::<files::YuniKornFiles>::default(),
    config_file: Some("queues.yaml"),
    partition_by_refusal: None,
    pool_labels: allot_kube::POOL_LABELS,
    place_pods: Some(cluster::pods::place),
};
