//! The systems that Allot reads. To add one, give it a folder with a [`System`], and list it here.

use allot_kube::files::PodQueueRule;
use allot_model::owner::{Owner, OwnerSpec};

use crate::loader::reader::Reader;
use crate::{kubernetes, yarn, yunikorn};

/// In the order in which they are offered each file, and in which they add to the cluster.
pub(crate) const SYSTEMS: [&System; 3] = [&yarn::SYSTEM, &yunikorn::SYSTEM, &kubernetes::SYSTEM];

/// All that the loader and the poller know of one system.
pub(crate) struct System {
    pub owner: OwnerSpec,
    /// Makes an empty reader of its files.
    pub reader: fn() -> Box<dyn Reader>,
    /// The usual name of its queue configuration, if `allot convert` takes that.
    pub config_file: Option<&'static str>,
    /// Why `--partition-by` cannot divide its clusters, if it cannot.
    pub partition_by_refusal: Option<&'static str>,
    /// How it chooses the queue of a new pod, if it has a rule of its own.
    pub pod_queue_rule: Option<PodQueueRule>,
}

/// The rules of the scheduler called `name`. An export and the store keep only that name.
pub fn owner_named(name: Owner) -> OwnerSpec {
    match name {
        Owner::Allot => OwnerSpec::ALLOT,
        Owner::Kubernetes => kubernetes::SYSTEM.owner,
        Owner::YuniKorn => yunikorn::SYSTEM.owner,
        Owner::Yarn => yarn::SYSTEM.owner,
    }
}

/// The system that is `owner`; `None` if that is Allot itself.
pub(crate) fn find(owner: OwnerSpec) -> Option<&'static System> {
    SYSTEMS.into_iter().find(|system| system.owner.name == owner.name)
}

pub(crate) fn partition_by_refusal(owner: OwnerSpec) -> Option<&'static str> {
    find(owner)?.partition_by_refusal
}

pub(crate) fn config_files() -> impl Iterator<Item = &'static str> {
    SYSTEMS.into_iter().filter_map(|system| system.config_file)
}
