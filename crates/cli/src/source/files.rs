//! Reads files for a command, with a progress bar on a terminal, and tells of their warnings.

use std::path::PathBuf;
use std::time::Duration;

use allot_model::LabelKey;
use allot_model::spec::ClusterSpec;
use allot_service::Reread;
use allot_sources::files::{self, Loaded, Progress};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::open::unknown_keys;
use crate::error::CliError;
use crate::terminal;

/// Less than this is read before a bar could be seen.
const MIN_BYTES_FOR_PROGRESS_BAR: u64 = 16 << 20;

/// Reads `paths`, and tells the user the warnings and notes.
pub fn load(paths: &[PathBuf], partition_by: Option<LabelKey>) -> Result<Loaded, CliError> {
    let loaded = files::load_watched(paths, partition_by.clone(), &bar())?;
    Ok(print_diagnostics(loaded, &partition_by))
}

/// Reads `paths` as the start of a schedule. Nothing is told yet.
pub(super) fn scenario(
    paths: &[PathBuf],
    partition_by: &Option<LabelKey>,
) -> Result<(ClusterSpec, Loaded), CliError> {
    Ok(files::scenario(paths, partition_by.clone(), &bar())?)
}

/// `None` if one of `paths` is standard input or a pipe, which can be read only once.
pub(super) fn reread(paths: &[PathBuf], partition_by: &Option<LabelKey>) -> Option<Reread> {
    let (paths, partition_by) = (paths.to_vec(), partition_by.clone());
    paths.iter().all(|path| path.is_file() || path.is_dir()).then(|| -> Reread {
        let read = move || files::scenario(&paths, partition_by.clone(), &|_| {});
        Box::new(move || read().map(|(spec, _)| spec).map_err(|error| error.to_string()))
    })
}

pub(super) fn print_diagnostics(mut loaded: Loaded, partition_by: &Option<LabelKey>) -> Loaded {
    loaded.warnings.extend(unknown_keys("--partition-by", partition_by, &loaded.cluster));
    loaded.warnings.iter().for_each(terminal::warn);
    loaded.source.notes.iter().for_each(terminal::note);
    loaded
}

/// Draws on standard error if that is a terminal, and clears itself when it is dropped.
fn bar() -> impl Fn(Progress) {
    let style = ProgressStyle::with_template("{spinner} Reading {bar:40} {bytes} of {total_bytes}");
    let bar = ProgressBar::no_length()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear);
    move |Progress { done, total }| {
        if total < MIN_BYTES_FOR_PROGRESS_BAR || bar.is_hidden() {
            return;
        }
        if bar.length().is_none() {
            bar.set_length(total);
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        bar.set_position(done);
    }
}
