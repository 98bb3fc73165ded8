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

use allot_model::spec::Config;
use allot_model::{NameError, QueuePath};

pub use self::rest::YuniKorn;
use crate::registry::SourceAdapter;

pub(crate) const ADAPTER: SourceAdapter = SourceAdapter {
    owner: semantics::OWNER,
    reader: || Box::<files::YuniKornFiles>::default(),
    config_file: Some("queues.yaml"),
    partition_by_refusal: None,
    pod_queue_rule: Some(queue_of_new_pod),
};

/// YuniKorn takes a pod's queue label as a path. With no label, the root stands for "whatever the
/// placement rules say".
fn queue_of_new_pod(label: Option<&str>, config: &Config) -> Result<Option<QueuePath>, NameError> {
    match label {
        Some(label) => QueuePath::lenient(&label.to_lowercase()).map(Some),
        None => Ok((!config.placement.is_empty()).then(QueuePath::root)),
    }
}
