//! Readers that turn files and the demo into Allot's cluster state.

#![warn(missing_docs)]

pub mod demo;
pub mod export;
pub mod files;
pub mod live;
pub mod yarn;
pub mod yunikorn;

use allot_kube as kubernetes;
