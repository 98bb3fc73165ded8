//! Loads the file that `allot export` writes. It is a whole cluster, so it must be the only file.

use allot_formats::{FileId, PartialCluster, ReadError, export};
use allot_model::report::SourceStatus;
use allot_model::spec::ClusterSpec;

use super::{FileReader, Loader, ReadResult};
use crate::registry;

#[derive(Default)]
pub(super) struct ExportFile(Option<(FileId, ClusterSpec, SourceStatus)>);

impl FileReader for ExportFile {
    fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    fn has_work(&self) -> bool {
        self.0.is_some()
    }

    /// An export's lists are as long as its cluster made them.
    fn allows_long_lists(&self) -> bool {
        true
    }

    fn read_text(&mut self, text: &str, file: FileId, _: &mut Loader) -> Option<ReadResult> {
        let read = export::read(text, registry::owner_named)?.map_err(ReadError::Invalid);
        Some(read.map(|(spec, source)| self.0 = Some((file, spec, source))))
    }

    fn assemble(&mut self, partial: &mut PartialCluster, Loader { defs, .. }: &mut Loader) {
        let Some((file, mut spec, mut source)) = self.0.take() else { return };
        partial.has_own_description = true;
        if defs.read.len() > 1 {
            let message = "an export is a whole cluster; open it with no other file";
            return defs.error_hiding_config(file.whole(), message);
        }
        if let Some(key) = partial.spec.config.partition_by.take() {
            if let Some(refusal) = registry::partition_by_refusal(spec.config.owner) {
                return defs.error_hiding_config(file.whole(), refusal);
            }
            spec.config.partition_by = Some(key);
        }
        source.name.clone_from(&partial.source.name);
        source.notes.append(&mut partial.source.notes);
        partial.spec = spec;
        partial.source = source;
    }

    fn skip_state_for_conversion(&mut self) -> bool {
        self.0.take().is_some()
    }
}
