//! Allot as a second scheduler for Kubernetes.
//!
//! Kubernetes holds all durable state, so a restart loses nothing but time. A pod's path is:
//!
//! 1. `informer` watches it, on the thread of the `connection`.
//! 2. `cache` adds it to the core's cluster, and `scheduler` runs a round on that.
//! 3. `binding` binds it to its node, after `eviction` has evicted any victims.
//! 4. Until then, `status` writes on it why it is pending.
//!
//! Only the replica that wins the `leader_election` writes to pods. `config` follows the ConfigMap
//! and applies admins' changes, and `gang_timeout` releases gangs that stay partly bound.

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
mod step_writes;

pub use self::config::config_map::ConfigFile;
pub use self::config::error::{AdminChangeError, ConfigMapError, WriteError};
pub use self::connection::cluster_api::ClusterApi;
pub use self::connection::messages::*;
pub use self::connection::{ApiConnection, ConnectError};
pub use self::informer::pod_info::*;
pub use self::labels::partition_label;
pub use self::scheduler::{Shim, ShimOptions, ShimStatus};
use self::step_writes::StepWrites;
