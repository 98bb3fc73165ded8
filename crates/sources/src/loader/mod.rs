//! Loads saved files as one cluster. The result is the whole cluster, or every problem with its
//! file and line; never a part.
//!
//! `input` lists the files. `detect` offers each to the [`FileReader`] of every registered
//! system, and then to the readers of allot.yaml and CSV. `assemble` joins what they collected, and
//! has the core build it.

mod assemble;
mod convert;
mod detect;
pub(crate) mod document;
mod export;
mod input;
mod reader;
mod single_file;
mod skipped;

use std::path::PathBuf;

use allot_core::Cluster;
use allot_formats::source::ReadOptions;
use allot_formats::{Diagnostic, FileError, FileId, LoadError, ReadError};
use allot_model::report::SourceStatus;
use allot_model::spec::ClusterSpec;

pub use self::convert::{ConversionReport, ConvertedConfig, convert};
pub(crate) use self::convert::{InheritedAcls, setting};
pub(crate) use self::input::Input;
pub(crate) use self::reader::{Conversion, FileReader, Loader, OnBytesRead, ReadResult};
pub use self::single_file::{configuration, proposal, work};
pub use crate::registry::manifest;

pub struct LoadedCluster {
    /// The cluster, as the files describe it. Nothing has been scheduled.
    pub cluster: Cluster,
    /// A description of the files, with notes on what was skipped.
    pub source: SourceStatus,
    /// Further clusters that the same files describe, by name.
    pub others: Vec<(String, Cluster)>,
    /// What is allowed but probably not meant.
    pub warnings: Vec<Diagnostic>,
}

/// How many bytes of the input files have been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoadProgress {
    pub done: u64,
    /// The size of all the files. That of a pipe is not known, and counts as 0.
    pub total: u64,
}

/// Reads `paths` as one cluster. Each is a file, a folder, or `-` for standard input.
pub fn load(
    paths: &[PathBuf],
    options: impl Into<ReadOptions>,
) -> Result<LoadedCluster, LoadError> {
    load_watched(paths, options, &|_| {})
}

/// As [`load`], and reports progress to `watcher`.
pub fn load_watched(
    paths: &[PathBuf],
    options: impl Into<ReadOptions>,
    watcher: &dyn Fn(LoadProgress),
) -> Result<LoadedCluster, LoadError> {
    assemble::cluster(read(paths, watcher), paths, options.into(), |_| {})
}

/// As [`load_watched`], and also returns the spec of the main cluster, which still has each
/// application's `at`, for [`allot_core::Scenario::new`].
pub fn scenario(
    paths: &[PathBuf],
    options: impl Into<ReadOptions>,
    watcher: &dyn Fn(LoadProgress),
) -> Result<(ClusterSpec, LoadedCluster), LoadError> {
    let (loader, mut spec) = (read(paths, watcher), ClusterSpec::default());
    let loaded = assemble::cluster(loader, paths, options.into(), |whole| spec = whole.clone())?;
    Ok((spec, loaded))
}

fn read(paths: &[PathBuf], watcher: &dyn Fn(LoadProgress)) -> Loader {
    let (mut loader, inputs) = (Loader::new(), input::list(paths));
    let (mut done, total) = (0, inputs.iter().filter_map(Input::size).sum());
    for input in inputs {
        let (file, mut reached) = (loader.defs.files.add(input.name.clone()), done);
        watcher(LoadProgress { done, total });
        let result = read_one(&input, file, &mut loader, &mut |count| {
            reached += count as u64;
            watcher(LoadProgress { done: reached, total });
        });
        done += input.size().unwrap_or_default();
        let defs = &mut loader.defs;
        match result {
            Ok(()) => defs.read.push(input.name),
            Err(ReadError::Unrecognized(why)) if input.in_folder => {
                defs.skipped_files.push((file, why))
            }
            Err(ReadError::Unrecognized(fault) | ReadError::Invalid(fault)) => {
                defs.error_hiding_config(fault.location(file), fault);
            }
        }
    }
    watcher(LoadProgress { done, total });
    loader
}

fn read_one(input: &Input, file: FileId, loader: &mut Loader, advance: OnBytesRead) -> ReadResult {
    let streamed =
        loader.offer(|reader, rest| reader.read_stream(input, advance, file, rest).then_some(()));
    if streamed.is_some() {
        return Ok(());
    }
    match input.read() {
        Ok(Some(bytes)) => detect::read(&bytes, file, loader),
        Ok(None) => Err(ReadError::unrecognized("not a regular file")),
        Err(cause) => Err(ReadError::Invalid(FileError::whole(cause))),
    }
}
