//! The systems that Allot reads. To add one, give it a folder with a [`System`], and list it here.

use allot_kube::files::PodQueueRule;
use allot_model::owner::Owner;
use allot_model::spec::Config;

use crate::loader::reader::Reader;
use crate::{kubernetes, yarn, yunikorn};

/// In the order in which they are offered each file, and in which they add to the cluster.
pub(crate) const SYSTEMS: [&System; 3] = [&yarn::SYSTEM, &yunikorn::SYSTEM, &kubernetes::SYSTEM];

/// All that the loader and the poller know of one system.
pub(crate) struct System {
    pub owner: Owner,
    /// Makes an empty reader of its files.
    pub reader: fn() -> Box<dyn Reader>,
    /// The usual name of its queue configuration, if `allot convert` takes that.
    pub config_file: Option<&'static str>,
    /// Why `--partition-by` cannot divide its clusters, if it cannot.
    pub partition_by_refusal: Option<&'static str>,
    /// How it chooses the queue of a new pod, if it has a rule of its own.
    pub pod_queue_rule: Option<PodQueueRule>,
}

impl System {
    /// Marks `config` as that of a cluster which this system schedules.
    pub fn set_as_owner(&self, config: &mut Config) {
        config.owner = self.owner;
    }
}

/// The system that is `owner`; `None` if that is Allot itself.
pub(crate) fn find(owner: Owner) -> Option<&'static System> {
    SYSTEMS.into_iter().find(|system| system.owner == owner)
}

pub(crate) fn partition_by_refusal(owner: Owner) -> Option<&'static str> {
    find(owner)?.partition_by_refusal
}

pub(crate) fn config_files() -> impl Iterator<Item = &'static str> {
    SYSTEMS.into_iter().filter_map(|system| system.config_file)
}
