//! Helpers that the CLI's tests share with the console's tests in the root package.
//!
//! The including crate supplies `program()`, a command that runs `allot`, and `REPOSITORY`, the
//! path of the repository's root.

pub mod api;
pub mod captures;
mod command;
#[path = "../../../../sources/tests/poller/mock.rs"]
pub mod mock;
mod server;

pub use self::command::*;
pub use self::server::*;
