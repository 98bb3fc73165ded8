//! Hadoop YARN's CapacityScheduler.
//!
//! `rest` reads a ResourceManager's replies, live or saved, and `capacity_scheduler_xml` its
//! configuration; `files` loads either from disk. `admin` is YARN's label administration.

pub mod admin;
mod capacity_scheduler_xml;
mod files;
mod labels;
mod policy;
mod resource;
mod rest;
mod semantics;

use self::resource::*;
pub use self::rest::Yarn;
use crate::registry::SourceAdapter;

/// Why `--partition-by` does not apply to a YARN cluster.
pub const YARN_PARTITION_BY_REFUSAL: &str = "--partition-by cannot divide a YARN cluster, since YARN does \
    not say which queue uses which node; its node labels are its partitions already";

pub(crate) const ADAPTER: SourceAdapter = SourceAdapter {
    owner: semantics::OWNER,
    reader: || Box::<files::YarnFiles>::default(),
    config_file: Some("capacity-scheduler.xml"),
    partition_by_refusal: Some(YARN_PARTITION_BY_REFUSAL),
    pool_labels: &[],
    place_pods: None,
};
