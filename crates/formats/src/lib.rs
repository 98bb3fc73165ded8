//! Allot's own file formats: allot.yaml, the export and CSV inventories.
//!
//! It also has what every file reader shares: JSON and YAML parsing, input limits, diagnostics with
//! a file and a line, and the definitions that a load collects. `source` is the contract of the
//! readers of live clusters.

pub mod allot_yaml;
pub mod csv_inventory;
mod definitions;
pub mod diagnostic;
pub mod duration;
pub mod export;
pub mod limits;
pub mod source;
pub mod syntax;
pub mod taint;

pub use definitions::map::{AllowedRepeats, DefinitionMap};
pub use definitions::{Definitions, FileContext, PartialCluster};
pub use diagnostic::*;
