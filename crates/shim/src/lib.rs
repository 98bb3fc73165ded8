//! Allot as a second scheduler for Kubernetes.
//!
//! Kubernetes is the truth. The `cache` are what it has, with what the shim has decided and it has
//! yet to show laid over that: rooms that are promised (`binder`), and pods that are on their way
//! out (`evictor`). Nothing else is remembered, so a restart loses nothing but time.

mod binding;
mod cache;
mod config;
mod connection;
mod eviction;
mod gang_timeout;
mod informer;
mod labels;
mod leader_election;
mod scheduler;
mod status;

pub use self::config::config_map::ConfigFile;
pub use self::config::error::{AdminChangeError, ConfigMapError, WriteError};
pub use self::connection::cluster_api::ClusterApi;
pub use self::connection::messages::*;
pub use self::connection::{ApiConnection, ConnectError};
pub use self::informer::pod_info::*;
pub use self::labels::{namespace_label, partition_label};
pub use self::scheduler::{Shim, ShimOptions, ShimStatus};
pub use self::{ClusterApi as Api, ShimOptions as Options, ShimStatus as Status}; // TEMPORARY
