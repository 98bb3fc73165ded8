//! What the files of one load have defined so far, each with its file and line.
//!
//! Readers go on past an error, and record that they left something out, so that its absence is not
//! reported as a second error.

pub mod map;
mod partial_cluster;

use std::collections::BTreeMap;
use std::fmt::Display;

use allot_model::format::excerpt;
use allot_model::policy::{PartitionPolicy, PlacementRule};
use allot_model::spec::{AppSpec, NodeSpec, PartitionSpec, QueueSpec};
use allot_model::{PartitionName, QueuePath};

use self::map::{AllowedRepeats, DefinitionError, DefinitionMap};
pub use self::partial_cluster::PartialCluster;
use crate::diagnostic::{DiagnosticList, FileError, FileId, FileNames, LoadError, Location};
use crate::limits::{self, LimitCounter};

/// One node, or with `count` that many numbered copies. Copies are made only once all the files
/// are known to be within the limits.
pub struct NodeEntry {
    pub node: NodeSpec,
    pub count: Option<u32>,
    pub location: Location,
}

pub struct Definitions {
    pub files: FileNames,
    /// The names of the files that were of a known kind.
    pub read: Vec<String>,
    pub skipped_files: Vec<(FileId, FileError)>,
    /// How many objects were skipped, by `kind`.
    pub skipped_kinds: BTreeMap<String, u64>,
    pub errors: DiagnosticList,
    pub warnings: DiagnosticList,
    /// Nodes and pods that two files define differently. They become errors, unless a reader whose
    /// figures do not depend on them clears the list.
    pub object_conflicts: DiagnosticList,
    /// Whether an error may have hidden a node.
    pub may_lack_nodes: bool,
    /// Whether an error may have hidden a partition or a queue.
    pub may_lack_config: bool,

    pub partitions: DefinitionMap<PartitionName, PartitionSpec>,
    pub queues: DefinitionMap<QueuePath, QueueSpec>,
    pub scheduling: Option<(PartitionPolicy, Location)>,
    pub placement: Option<(Vec<PlacementRule>, Location)>,
    /// Where each rule of `placement` is.
    pub rule_locations: Vec<Location>,
    pub nodes: Vec<NodeEntry>,
    pub apps: DefinitionMap<String, AppSpec>,

    /// Each `node:` of a task, which some file must define.
    pub named_nodes: Vec<(String, Location)>,

    pub node_count: LimitCounter,
    pub copied_bytes: LimitCounter,
    pub task_count: LimitCounter,
}

/// The file that is being read, and the definitions to which it adds.
pub struct FileContext<'d> {
    pub file: FileId,
    pub defs: &'d mut Definitions,
}

impl Default for Definitions {
    fn default() -> Self {
        Self {
            files: FileNames::default(),
            read: Vec::new(),
            skipped_files: Vec::new(),
            skipped_kinds: BTreeMap::new(),
            errors: DiagnosticList::default(),
            warnings: DiagnosticList::default(),
            object_conflicts: DiagnosticList::default(),
            may_lack_nodes: false,
            may_lack_config: false,
            partitions: DefinitionMap::new(AllowedRepeats::InOtherFiles, limits::PARTITIONS),
            queues: DefinitionMap::new(AllowedRepeats::InOtherFiles, limits::QUEUES),
            scheduling: None,
            placement: None,
            rule_locations: Vec::new(),
            nodes: Vec::new(),
            apps: DefinitionMap::new(AllowedRepeats::InOtherFiles, limits::APPLICATIONS),

            named_nodes: Vec::new(),
            node_count: LimitCounter::new(limits::NODES),
            copied_bytes: LimitCounter::new(limits::COPIED_BYTES),
            task_count: LimitCounter::new(limits::RUNNING_TASKS),
        }
    }
}

impl Definitions {
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
            && self.partitions.is_empty()
            && self.queues.is_empty()
            && self.apps.is_empty()
    }

    pub fn into_error(self) -> LoadError {
        LoadError { diagnostics: self.errors.into_diagnostics(&self.files) }
    }

    /// Reports an error that may have hidden a partition, a queue or a node.
    pub fn error_hiding_config(&mut self, location: Location, message: impl Display) {
        self.may_lack_config = true;
        self.error_hiding_node(location, message);
    }

    /// Reports an error that may have hidden a node.
    pub fn error_hiding_node(&mut self, location: Location, message: impl Display) {
        self.may_lack_nodes = true;
        self.errors.add(location, message);
    }

    pub fn skip_object(&mut self, kind: &str) {
        *self.skipped_kinds.entry(excerpt(kind)).or_default() += 1;
    }

    pub fn add_partition(&mut self, partition: PartitionSpec, location: Location) {
        let name = partition.name.clone();
        let added = self.partitions.add(name.clone(), partition, location, &self.files);
        self.errors.report(added, location, "partition", name);
    }

    pub fn add_queue(&mut self, queue: QueueSpec, location: Location) {
        let path = queue.path.clone();
        let added = self.queues.add(path.clone(), queue, location, &self.files);
        self.errors.report(added, location, "queue", path);
    }

    pub fn set_scheduling(&mut self, policy: PartitionPolicy, location: Location) {
        let set = set_once(&mut self.scheduling, policy, location, &self.files);
        self.errors.report(set, location, "key", "scheduling");
    }

    /// Rules are tried in order, and files have no order, so two files' lists are never joined.
    pub fn set_placement(&mut self, rules: Vec<(PlacementRule, Location)>, location: Location) {
        let (rules, locations) = rules.into_iter().unzip();
        if self.placement.is_none() {
            self.rule_locations = locations;
        }
        let set = set_once(&mut self.placement, rules, location, &self.files);
        self.errors.report(set, location, "key", "placement");
    }

    pub fn add_node(&mut self, node: NodeSpec, count: Option<u32>, location: Location) {
        // Past the limit there is one error, and not one for each further node.
        if self.node_count.is_exceeded() {
            return;
        }
        let within_limit = limits::NODE_NAME.check(node.name.len());
        match within_limit.and_then(|()| self.node_count.add(count.unwrap_or(1) as usize)) {
            Ok(()) => self.nodes.push(NodeEntry { node, count, location }),
            Err(refusal) => {
                let message = format!("node `{}` is {refusal}", excerpt(&node.name));
                self.error_hiding_node(location, message);
            }
        }
    }

    pub fn add_app(&mut self, app: AppSpec, location: Location) {
        let id = app.id.clone();
        let added = self.apps.add(id.clone(), app, location, &self.files);
        self.errors.report(added, location, "application", id);
    }
}

/// Records a top-level key. A second file may repeat it only with the same contents.
fn set_once<T: PartialEq>(
    slot: &mut Option<(T, Location)>,
    value: T,
    location: Location,
    files: &FileNames,
) -> Result<(), DefinitionError> {
    match slot {
        Some((first, _)) if *first == value => {}
        Some((_, first)) => return Err(DefinitionError::KeyConflict(files.cite(*first))),
        None => *slot = Some((value, location)),
    }
    Ok(())
}
