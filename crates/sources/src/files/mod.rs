//! Saved files as one cluster: `allot.yaml`, Kubernetes objects and CSV inventories.
//!
//! The result is the whole cluster, or every problem with its file and line; never a part.
//!
//! `input` finds the bytes, `content` tells their kind, and one reader for each kind adds what it
//! finds to a `draft`, which `assemble` hands to the core. A new format is a new reader. Only
//! `dump` comes before that, since it reads the largest files without holding them.

mod assemble;
mod content;
mod convert;
mod diagnostic;
mod document;
mod draft;
mod dump;
mod export;
mod input;
mod inventory;
mod json;
mod limits;
mod lines;
mod lists;
mod object;
mod register;
mod scenario;
mod skipped;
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
use diagnostic::{Fault, FileId};
use draft::Draft;
use input::Input;
pub use limits::parse_duration;
pub use scenario::body;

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

/// How far the reading of some files has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The bytes that have been read.
    pub done: u64,
    /// The size of all the files. That of a pipe is not known, and counts as 0.
    pub total: u64,
}

/// Reads `paths` as one cluster. Each is a file, a folder, or `-` for standard input.
///
/// With `partition_by`, each value of that label makes a partition.
pub fn load(paths: &[PathBuf], partition_by: Option<LabelKey>) -> Result<Loaded, LoadError> {
    load_watched(paths, partition_by, &|_| {})
}

/// As [`load`], and tells `watcher` how far it has come.
pub fn load_watched(
    paths: &[PathBuf],
    partition_by: Option<LabelKey>,
    watcher: &dyn Fn(Progress),
) -> Result<Loaded, LoadError> {
    assemble::cluster(read(paths, watcher), paths, partition_by, |_| {})
}

/// As [`load_watched`], and also the description of the main cluster, which still has each
/// application's `at`. Give it to [`allot_core::Timeline::new`].
pub fn scenario(
    paths: &[PathBuf],
    partition_by: Option<LabelKey>,
    watcher: &dyn Fn(Progress),
) -> Result<(ClusterSpec, Loaded), LoadError> {
    let (draft, mut spec) = (read(paths, watcher), ClusterSpec::default());
    let loaded = assemble::cluster(draft, paths, partition_by, |whole| spec = whole.clone())?;
    Ok((spec, loaded))
}

fn read(paths: &[PathBuf], watcher: &dyn Fn(Progress)) -> Draft {
    let (mut draft, inputs) = (Draft::new(), input::list(paths));
    let (mut done, total) = (0, inputs.iter().filter_map(Input::size).sum());
    for input in inputs {
        let (file, mut reached) = (draft.files.add(input.name.clone()), done);
        watcher(Progress { done, total });
        let outcome = read_one(&input, file, &mut draft, &mut |count| {
            reached += count as u64;
            watcher(Progress { done: reached, total });
        });
        done += input.size().unwrap_or_default();
        match outcome {
            Ok(()) => draft.read.push(input.name),
            Err(Unread::Foreign(why)) if input.in_folder => draft.skip_file(file, why),
            Err(Unread::Foreign(fault) | Unread::Broken(fault)) => {
                draft.lose(fault.place(file), fault);
            }
        }
    }
    watcher(Progress { done, total });
    draft
}

fn read_one(
    input: &Input,
    file: FileId,
    draft: &mut Draft,
    advance: &mut dyn FnMut(usize),
) -> Result<(), Unread> {
    if let Some(objects) = input.open().and_then(|opened| dump::read(opened, advance)) {
        objects.into_iter().for_each(|object| object.add_to(draft, file));
        return Ok(());
    }
    match input.read() {
        Ok(Some(bytes)) => content::read(&bytes, file, draft),
        Ok(None) => Err(Unread::foreign("not a regular file")),
        Err(cause) => Err(Unread::Broken(Fault::whole(cause))),
    }
}
