//! Reads `--file` sources, with a progress bar on a terminal.

use std::path::PathBuf;
use std::time::Duration;

use allot_formats::source::ReadOptions;
use allot_model::spec::ClusterSpec;
use allot_service::ReloadFiles;
use allot_sources::loader::{self, LoadProgress, LoadedCluster};
use indicatif::{ProgressBar, ProgressFinish};

use super::open::unknown_keys;
use crate::prelude::*;

/// Smaller inputs load before a progress bar could be seen.
const MIN_BYTES_FOR_PROGRESS_BAR: u64 = 16 << 20;

/// The files of one cluster, and how to read them.
#[derive(Clone)]
pub struct FileSet {
    pub paths: Vec<PathBuf>,
    pub options: ReadOptions,
}

impl FileSet {
    /// Reads the cluster as the files describe it, and prints their warnings and notes.
    pub fn load(&self) -> Result<LoadedCluster> {
        let loaded = loader::load_watched(&self.paths, self.options.clone(), &progress_bar())?;
        Ok(self.print_diagnostics(loaded))
    }

    /// Reads the files for Allot to schedule from time 0. The caller prints any diagnostics.
    pub(super) fn scenario(&self) -> Result<(ClusterSpec, LoadedCluster)> {
        Ok(loader::scenario(&self.paths, self.options.clone(), &progress_bar())?)
    }

    /// How a server reads the files again. `None` if there are none, or if one is standard input
    /// or a pipe, which can be read only once.
    pub(super) fn reloader(self) -> Option<ReloadFiles> {
        let Self { paths, options } = self;
        if paths.is_empty() || !paths.iter().all(|path| path.is_file() || path.is_dir()) {
            return None;
        }
        Some(Box::new(move || Ok(loader::scenario(&paths, options.clone(), &|_| {})?.0)))
    }

    pub(super) fn print_diagnostics(&self, mut loaded: LoadedCluster) -> LoadedCluster {
        let key = self.options.partition_by.label();
        loaded.warnings.extend(unknown_keys("--partition-by", key, &loaded.cluster));
        loaded.warnings.iter().for_each(terminal::warn);
        loaded.source.notes.iter().for_each(terminal::note);
        loaded
    }
}

/// A progress bar, which shows if standard error is a terminal and clears itself when dropped.
fn progress_bar() -> impl Fn(LoadProgress) {
    let style = terminal::progress_style("{spinner} Reading {bar:40} {bytes} of {total_bytes}");
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    move |LoadProgress { done, total }| {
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
