//! Readers that turn files and the demo into Allot's cluster state.

#![warn(missing_docs)]

pub mod demo;
pub mod files;
mod kubernetes;
