//! Allot as a second scheduler for Kubernetes.
//!
//! Kubernetes is the truth. The `books` are what it has, with what the shim has decided and it has
//! yet to show laid over that: rooms that are promised (`binds`), and pods that are on their way
//! out (`evictions`). Nothing else is remembered, so a restart loses nothing but time.

#![warn(missing_docs)]

mod api;
mod binds;
mod books;
mod evictions;
mod gangs;
mod settings;
mod shim;
mod teller;

pub use self::api::Api;
pub use self::api::Api as ClusterApi;
pub use self::shim::{Options, Shim, Status};
pub use self::shim::{Options as ShimOptions, Status as ShimStatus};
pub use allot_kube::link::{Link as ApiConnection, LinkOptions as ConnectionOptions};
