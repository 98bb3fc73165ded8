//! Allot as a second scheduler for Kubernetes.
//!
//! Kubernetes is the truth. The `books` are what it has, with what the shim has decided and it has
//! yet to show laid over that: rooms that are promised (`binds`), and pods that are on their way
//! out (`evictions`). Nothing else is remembered, so a restart loses nothing but time.

mod binding;
mod cache;
mod config;
mod connection;
mod eviction;
mod gang_timeout;
mod informer;
mod leader_election;
mod scheduler;
mod status;

pub use self::connection::cluster_api::{Api, Api as ClusterApi};
pub use self::connection::messages::{LinkOptions as ConnectionOptions, *};
pub use self::connection::{Link, Link as ApiConnection, namespace_mark, partition_label};
pub use self::scheduler::{Options, Options as ShimOptions, Shim, Status, Status as ShimStatus};
