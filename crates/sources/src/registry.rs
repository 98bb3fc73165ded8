//! The systems that Allot reads. To add one, give it a folder with a [`SourceAdapter`], and list
//! it here.

use allot_core::Cluster;
use allot_formats::{LoadError, PartialCluster};
use allot_kube::manifest::Work;
use allot_model::owner::{SchedulerKind, SchedulerProfile};
use allot_model::spec::{ClusterSpec, PoolLabel};
use allot_model::submission::WorkOverrides;

use crate::loader::FileReader;
use crate::{kubernetes, yarn, yunikorn};

/// In the order in which they are offered each file, and in which they add to the cluster.
pub(crate) const ADAPTERS: [&SourceAdapter; 3] =
    [&yarn::ADAPTER, &yunikorn::ADAPTER, &kubernetes::ADAPTER];

/// How the loader's messages name the objects that `FileReader::read_object` takes, and those of
/// them that may propose a change.
pub(crate) const OBJECT_NOUN: &str = "Kubernetes object";
pub(crate) const PROPOSAL_OBJECTS: &str = "Node or ResourceQuota manifests";

/// All that the loader and the poller know of one system.
pub(crate) struct SourceAdapter {
    pub owner: SchedulerProfile,
    /// Makes an empty reader of its files.
    pub reader: fn() -> Box<dyn FileReader>,
    /// The usual name of its queue configuration, if `allot convert` takes that.
    pub config_file: Option<&'static str>,
    /// Why `--partition-by` cannot divide its clusters, if it cannot.
    pub partition_by_refusal: Option<&'static str>,
    /// The labels that name its nodes' pools.
    pub pool_labels: &'static [PoolLabel],
    /// Gives queues to the applications from this index on, which were made of pods in files, if it
    /// has rules of its own for that.
    pub place_pods: Option<fn(&mut PartialCluster, usize)>,
}

/// The rules of the scheduler called `name`. An export and the store keep only that name.
pub fn owner_named(name: SchedulerKind) -> SchedulerProfile {
    match name {
        SchedulerKind::Allot => SchedulerProfile::ALLOT,
        SchedulerKind::Kubernetes => kubernetes::ADAPTER.owner,
        SchedulerKind::YuniKorn => yunikorn::ADAPTER.owner,
        SchedulerKind::Yarn => yarn::ADAPTER.owner,
    }
}

/// The adapter that reads `owner`; `None` if that is Allot itself.
pub(crate) fn find(owner: SchedulerProfile) -> Option<&'static SourceAdapter> {
    ADAPTERS.into_iter().find(|adapter| adapter.owner.name == owner.name)
}

/// The pods that a manifest would make, in the queue that the owner of `cluster` would give them.
pub fn manifest(bytes: &[u8], cluster: &Cluster) -> Result<Work, LoadError> {
    manifest_in(bytes, cluster, &WorkOverrides::default())
}

/// As [`manifest`], but with what is `given` in place of its own.
pub(crate) fn manifest_in(
    bytes: &[u8],
    cluster: &Cluster,
    given: &WorkOverrides,
) -> Result<Work, LoadError> {
    allot_kube::manifest::read(bytes, cluster, given)
}

pub(crate) fn partition_by_refusal(owner: SchedulerProfile) -> Option<&'static str> {
    find(owner)?.partition_by_refusal
}

/// The labels that may divide the cluster of `spec` into pools.
pub(crate) fn pool_labels(spec: &ClusterSpec) -> &'static [PoolLabel] {
    let ClusterSpec { config, apps, figures, .. } = spec;
    // Totals cannot be split by pool. A few beside listed tasks may come and go between readings,
    // and must not take the pools with them.
    let lists_tasks =
        || apps.iter().flat_map(|app| &app.groups).any(|group| !group.running.is_empty());
    if !figures.partitions.is_empty() || !(figures.queues.is_empty() || lists_tasks()) {
        return &[];
    }
    let has_only_nodes =
        apps.is_empty() && config.queues.iter().all(|queue| queue.path.depth() == 0);
    match find(config.owner) {
        Some(adapter) => adapter.pool_labels,
        // The output of `kubectl get nodes` names no scheduler.
        None if has_only_nodes => kubernetes::ADAPTER.pool_labels,
        None => &[],
    }
}

pub(crate) fn config_files() -> impl Iterator<Item = &'static str> {
    ADAPTERS.into_iter().filter_map(|adapter| adapter.config_file)
}
