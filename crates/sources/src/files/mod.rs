//! Saved files as one cluster: `allot.yaml`, Kubernetes objects and CSV inventories.
//!
//! The result is the whole cluster, or every problem with its file and line; never a part.
//!
//! `input` finds the bytes, `content` tells their kind, and one reader for each kind adds what it
//! finds to a `draft`, which `assemble` hands to the core. A new format is a new reader.

mod assemble;
mod content;
mod convert;
mod diagnostic;
mod document;
mod draft;
mod export;
mod input;
mod inventory;
mod json;
mod limits;
mod lines;
mod register;
mod scenario;
mod value;
pub mod write;
mod yaml;
mod yarn;
mod yunikorn;

use std::path::PathBuf;

use allot_core::Cluster;
use allot_model::LabelKey;
use allot_model::report::Source;
use allot_model::spec::ClusterSpec;

use content::Unread;
pub use convert::{Converted, Report, convert};
pub use diagnostic::{Diagnostic, LoadError};
use draft::Draft;
pub use limits::parse_duration;
pub use scenario::{body, parse_toleration};

/// A cluster read from files.
pub struct Loaded {
    /// The cluster, as the files describe it. Nothing has been scheduled.
    pub cluster: Cluster,
    /// What was read, and what was passed over.
    pub source: Source,
    /// Further clusters, by name: a YuniKorn state dump has one for each of its partitions.
    pub others: Vec<(String, Cluster)>,
    /// What is allowed but probably not meant.
    pub warnings: Vec<Diagnostic>,
}

/// Reads `paths` as one cluster. Each is a file, a folder, or `-` for standard input.
///
/// With `partition_by`, each value of that label makes a partition.
pub fn load(paths: &[PathBuf], partition_by: Option<LabelKey>) -> Result<Loaded, LoadError> {
    assemble::cluster(read(paths), paths, partition_by, |_| {})
}

/// As [`load`], and also the description of the main cluster, which still has each application's
/// `at`. Give it to [`allot_core::Timeline::new`].
pub fn scenario(
    paths: &[PathBuf],
    partition_by: Option<LabelKey>,
) -> Result<(ClusterSpec, Loaded), LoadError> {
    let mut spec = ClusterSpec::default();
    let loaded = assemble::cluster(read(paths), paths, partition_by, |whole| spec = whole.clone())?;
    Ok((spec, loaded))
}

fn read(paths: &[PathBuf]) -> Draft {
    let mut draft = Draft::new();
    for input in input::list(paths) {
        let file = draft.files.add(input.name.clone());
        let outcome = match input.read() {
            Ok(Some(bytes)) => content::read(&bytes, file, &mut draft),
            Ok(None) => Err(Unread::foreign("not a regular file")),
            Err(cause) => Err(Unread::Broken(diagnostic::Fault::whole(cause))),
        };
        match outcome {
            Ok(()) => draft.read.push(input.name),
            Err(Unread::Foreign(why)) if input.in_folder => draft.skip_file(file, why),
            Err(Unread::Foreign(fault) | Unread::Broken(fault)) => {
                draft.lose(fault.place(file), fault);
            }
        }
    }
    draft
}
