//! Reads the clusters of other schedulers, from saved files (`loader`) or over HTTP (`poller`).
//!
//! Each system is whole in one folder, and is listed in `registry`, through which alone the loader
//! and the poller reach it. `demo` makes up a cluster.

pub mod demo;
mod kubernetes;
mod lenient_json;
pub mod loader;
pub mod poller;
mod registry;
pub mod yarn;
pub mod yunikorn;

pub use allot_formats::export; // TEMPORARY

// TEMPORARY
pub mod files {
    pub use allot_formats::allot_yaml::write;
    pub use allot_formats::diagnostic::{Diagnostic, LoadError};
    pub use allot_formats::duration::parse_duration;

    pub use crate::loader::{Converted, Loaded, Progress, convert, load, load_watched, scenario};

    pub mod body {
        pub use allot_formats::allot_yaml::entry::{application, node, queue, request};

        pub use crate::loader::{configuration, manifest, proposal, work};
    }
}

// TEMPORARY
pub mod live {
    pub use allot_formats::source::*;

    pub use crate::poller::{Address, Bounds, Credentials, Http, Poller};
    pub use crate::yarn::YARN_HAS_PARTITIONS;
}
