//! The trait through which the loader reads each system's files, and the state of one load.

use std::any::Any;

use allot_core::Cluster;
use allot_formats::syntax::Fragment;
use allot_formats::{Definitions, FileContext, FileError, FileId, PartialCluster, ReadError};
use allot_model::spec::{ClusterSpec, Config, QueueSpec};

use super::export::ExportFile;
use super::{ConversionReport, Input};
use crate::registry::ADAPTERS;

pub(crate) type ReadResult = Result<(), ReadError>;
/// Called with the size of each further chunk that is read.
pub(crate) type OnBytesRead<'a> = &'a mut dyn FnMut(usize);
/// Rewrites a system's configuration so that it means the same under Allot's rules.
pub(crate) type Conversion = Box<dyn FnOnce(&mut Config, &mut ConversionReport)>;

/// Collects one system's files during a load, and then adds them to the cluster.
///
/// Every file is offered to every reader, so each must decline the files of others cheaply. The
/// default methods decline, or do nothing.
pub(crate) trait FileReader: Any {
    fn is_empty(&self) -> bool;

    /// What it reads, for the message that refuses a file. `None` if that is only the objects that
    /// the registry names, or what Allot itself wrote.
    fn forms(&self) -> Option<&'static str> {
        None
    }

    /// Reads a file too large to hold in memory; false, with nothing changed, to decline it.
    fn read_stream(&mut self, _: &Input, _: OnBytesRead, _: FileId, _: &mut Loader) -> bool {
        false
    }

    /// Whether a file with this JSON object in its list must be offered to `read_text`, and so
    /// may not be streamed by another reader.
    fn claims_object(&self, _json: &str) -> bool {
        false
    }

    /// Whether its files are exempt from the limit on the length of a JSON or YAML list.
    fn allows_long_lists(&self) -> bool {
        false
    }

    /// Reads a whole file; `None` to decline it.
    fn read_text(&mut self, _text: &str, _: FileId, _: &mut Loader) -> Option<ReadResult> {
        None
    }

    /// Keys that show a broken JSON or YAML file to be meant for this reader, and so an error.
    fn identifying_keys(&self) -> &'static [&'static str] {
        &[]
    }

    /// What to report for a JSON or YAML file that cannot be read because of `fault`, if this
    /// reader knows better.
    fn diagnose(&self, _text: &str, _fault: &FileError) -> Option<ReadError> {
        None
    }

    /// Reads a document, or an item of a list of the given kind, of a JSON or YAML file that no
    /// reader took whole; false to decline it.
    fn read_object(&mut self, _: Fragment, _kind: &str, _: &mut FileContext) -> bool {
        false
    }

    /// Adds its queues, nodes and usage to the cluster, once every file has been read.
    fn assemble(&mut self, _: &mut PartialCluster, _: &mut Loader) {}

    /// Adds the work that can be given a queue only after every reader has assembled.
    fn add_work(&mut self, _: &mut PartialCluster, _: &mut Definitions) {}

    /// Whether it holds running or waiting work, which a proposed change must not have.
    fn has_work(&self) -> bool {
        false
    }

    /// The queues that a file proposes, where they depend on those that the cluster has.
    fn proposed_queues(&self, _: &Cluster, _: &mut FileContext) -> Vec<QueueSpec> {
        Vec::new()
    }

    /// For `allot convert`: if it holds a configuration, drops the replies that would override it.
    fn start_conversion(&mut self, _: &mut ConversionReport) -> Option<Conversion> {
        None
    }

    /// For `allot convert`: keeps its nodes and work out of the result, and says if it had any.
    fn skip_state_for_conversion(&mut self) -> bool {
        false
    }
}

/// One load in progress.
pub(crate) struct Loader {
    pub defs: Definitions,
    /// While [`Self::offer`] calls a reader, that reader is taken out of this list.
    pub readers: Vec<Box<dyn FileReader>>,
}

impl Loader {
    pub(super) fn new() -> Self {
        let mut readers: Vec<Box<dyn FileReader>> = vec![Box::<ExportFile>::default()];
        readers.extend(ADAPTERS.map(|adapter| (adapter.reader)()));
        Self { defs: Definitions::default(), readers }
    }

    pub fn is_empty(&self) -> bool {
        self.defs.is_empty() && self.readers.iter().all(|reader| reader.is_empty())
    }

    /// The reader of type `R`. YuniKorn's reader gets Kubernetes' nodes and pods this way.
    pub fn reader<R: FileReader>(&mut self) -> Option<&mut R> {
        self.readers.iter_mut().find_map(|reader| (&mut **reader as &mut dyn Any).downcast_mut())
    }

    /// Calls `offer` with each reader and the rest of the loader, until it gives a value.
    pub(super) fn offer<T>(
        &mut self,
        mut offer: impl FnMut(&mut dyn FileReader, &mut Self) -> Option<T>,
    ) -> Option<T> {
        (0..self.readers.len()).find_map(|index| {
            let mut reader = self.readers.remove(index);
            let answer = offer(&mut *reader, self);
            self.readers.insert(index, reader);
            answer
        })
    }

    /// Has every reader add its share to `partial`.
    pub(super) fn assemble(&mut self, partial: &mut PartialCluster) {
        self.offer(|reader, loader| {
            reader.assemble(partial, loader);
            None::<()>
        });
        self.defs.errors.append(std::mem::take(&mut self.defs.object_conflicts));
    }

    /// The configuration and the nodes, without the readers' work and before the core's checks.
    pub(super) fn config_and_nodes(&mut self) -> ClusterSpec {
        let mut partial = PartialCluster::take_from(&mut self.defs, Default::default());
        self.assemble(&mut partial);
        partial.add_policies(&mut self.defs);
        partial.spec
    }
}
