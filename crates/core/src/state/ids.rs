//! Dense ids. They mean something only within one cluster and its later versions.

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(pub u32);

        impl $name {
            pub fn at(index: usize) -> Self {
                Self(index as u32)
            }

            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids!(NodeId, QueueId, PartitionId, ResourceId, GroupId);

impl QueueId {
    pub const ROOT: Self = Self(0);
}

impl PartitionId {
    pub const DEFAULT: Self = Self(0);
}

/// Rises with each submission, so its order is the order of arrival.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct AppId(pub u32);

/// A running task: its application, and its number there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TaskId {
    pub app: AppId,
    pub number: u32,
}

/// Where a quota or a sum applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Scope {
    Cluster,
    Partition(PartitionId),
}

impl Scope {
    pub fn partition(self) -> Option<PartitionId> {
        match self {
            Self::Cluster => None,
            Self::Partition(partition) => Some(partition),
        }
    }
}

/// A moment, in milliseconds on the caller's clock. The core has no clock of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClusterTime(pub u64);

impl ClusterTime {
    pub fn after(self, duration: std::time::Duration) -> Self {
        Self(self.0.saturating_add(duration.as_millis().try_into().unwrap_or(u64::MAX)))
    }

    /// The milliseconds since `earlier`; 0 if that is later.
    pub fn since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }
}
