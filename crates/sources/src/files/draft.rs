//! What the files have said so far, with the place of each thing.
//!
//! Readers go on past an error. The draft knows when they had to leave something out, so that
//! its absence is not reported as a second error.

use std::collections::BTreeMap;
use std::fmt::Display;

use allot_model::format::excerpt;
use allot_model::policy::{PartitionPolicy, PlacementRule};
use allot_model::spec::{AppSpec, NodeSpec, PartitionSpec, QueueSpec};
use allot_model::{PartitionName, QueuePath};

use super::diagnostic::{Fault, FileId, FileNames, Place, Problems};
use super::limits::{self, Budget};
use super::register::{Register, Repeats};
use crate::kubernetes::{Converted, Pod, Quota};

/// A namespace, and a name within it.
pub(super) type ObjectKey = (String, String);

/// One node, or with `count` that many numbered copies. Copies are made only once all the files
/// are known to be within the limits.
pub(super) struct NodeEntry {
    pub node: NodeSpec,
    pub count: Option<u32>,
    pub place: Place,
}

pub(super) struct Draft {
    pub files: FileNames,
    /// The names of the files that were of a known kind.
    pub read: Vec<String>,
    pub skipped_files: Vec<(FileId, Fault)>,
    /// How many Kubernetes objects of each other kind there were.
    pub skipped_kinds: BTreeMap<String, u64>,
    pub errors: Problems,
    pub warnings: Problems,
    /// Nodes and pods that files define in different ways. They are errors, unless a scheduler's
    /// own account makes them beside the point.
    pub clashes: Problems,
    /// Whether an error may have hidden a node.
    pub lacks_nodes: bool,
    /// Whether an error may have hidden a partition or a queue.
    pub lacks_config: bool,

    pub partitions: Register<PartitionName, PartitionSpec>,
    pub queues: Register<QueuePath, QueueSpec>,
    pub scheduling: Option<(PartitionPolicy, Place)>,
    pub placement: Option<(Vec<PlacementRule>, Place)>,
    /// Where each rule of `placement` is.
    pub rule_places: Vec<Place>,
    pub nodes: Vec<NodeEntry>,
    pub apps: Register<String, AppSpec>,
    pub pods: Register<ObjectKey, Pod>,
    pub quotas: Register<ObjectKey, Quota>,
    pub export: super::export::Saved,
    pub yarn: super::yarn::Saved,
    pub yunikorn: super::yunikorn::Saved,
    /// Each `node:` of a task, which some file must define.
    pub named_nodes: Vec<(String, Place)>,

    pub node_budget: Budget,
    pub copy_budget: Budget,
    pub task_budget: Budget,
}

impl Draft {
    pub fn new() -> Self {
        Self {
            files: FileNames::default(),
            read: Vec::new(),
            skipped_files: Vec::new(),
            skipped_kinds: BTreeMap::new(),
            errors: Problems::default(),
            warnings: Problems::default(),
            clashes: Problems::default(),
            lacks_nodes: false,
            lacks_config: false,
            partitions: Register::new(Repeats::InOtherFiles, limits::PARTITIONS),
            queues: Register::new(Repeats::InOtherFiles, limits::QUEUES),
            scheduling: None,
            placement: None,
            rule_places: Vec::new(),
            nodes: Vec::new(),
            apps: Register::new(Repeats::InOtherFiles, limits::APPLICATIONS),
            pods: Register::new(Repeats::Anywhere, limits::PODS),
            quotas: Register::new(Repeats::Anywhere, limits::QUOTAS),
            export: Default::default(),
            yarn: Default::default(),
            yunikorn: Default::default(),
            named_nodes: Vec::new(),
            node_budget: Budget::new(limits::NODES),
            copy_budget: Budget::new(limits::COPIED_BYTES),
            task_budget: Budget::new(limits::RUNNING_TASKS),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
            && self.partitions.is_empty()
            && self.queues.is_empty()
            && self.apps.is_empty()
            && self.pods.is_empty()
            && self.quotas.is_empty()
            && self.export.is_empty()
            && self.yarn.is_empty()
            && self.yunikorn.is_empty()
    }

    /// Reports an error that may have hidden anything.
    pub fn lose(&mut self, place: Place, message: impl Display) {
        self.lacks_config = true;
        self.lose_node(place, message);
    }

    /// Reports an error that may have hidden a node.
    pub fn lose_node(&mut self, place: Place, message: impl Display) {
        self.lacks_nodes = true;
        self.errors.add(place, message);
    }

    pub fn skip_file(&mut self, file: FileId, why: Fault) {
        self.skipped_files.push((file, why));
    }

    pub fn skip_object(&mut self, kind: &str) {
        *self.skipped_kinds.entry(excerpt(kind)).or_default() += 1;
    }

    pub fn add_partition(&mut self, partition: PartitionSpec, place: Place) {
        let name = partition.name.clone();
        let added = self.partitions.add(name.clone(), partition, place, &self.files);
        self.report(added, place, "partition", name);
    }

    pub fn add_queue(&mut self, queue: QueueSpec, place: Place) {
        let path = queue.path.clone();
        let added = self.queues.add(path.clone(), queue, place, &self.files);
        self.report(added, place, "queue", path);
    }

    pub fn set_scheduling(&mut self, policy: PartitionPolicy, place: Place) {
        let set = set_once(&mut self.scheduling, policy, place, &self.files);
        self.report(set, place, "key", "scheduling");
    }

    /// Rules are tried in order, and files have none, so the lists of two are never joined.
    pub fn set_placement(&mut self, rules: Vec<(PlacementRule, Place)>, place: Place) {
        let (rules, places) = rules.into_iter().unzip();
        if self.placement.is_none() {
            self.rule_places = places;
        }
        let set = set_once(&mut self.placement, rules, place, &self.files);
        self.report(set, place, "key", "placement");
    }

    pub fn add_node(&mut self, node: NodeSpec, count: Option<u32>, place: Place) {
        // Past the limit there is one error, and not one for each further node.
        if self.node_budget.is_overdrawn() {
            return;
        }
        let room = limits::NODE_NAME.check(node.name.len());
        match room.and_then(|()| self.node_budget.spend(count.unwrap_or(1) as usize)) {
            Ok(()) => self.nodes.push(NodeEntry { node, count, place }),
            Err(refusal) => {
                self.lose_node(place, format!("node `{}` is {refusal}", excerpt(&node.name)));
            }
        }
    }

    pub fn add_app(&mut self, app: AppSpec, place: Place) {
        let id = app.id.clone();
        let added = self.apps.add(id.clone(), app, place, &self.files);
        self.report(added, place, "application", id);
    }

    pub fn add_object(&mut self, object: Converted, place: Place) {
        match object {
            Converted::Node(node) => self.add_node(node, None, place),
            Converted::Pod(pod) => {
                let key = (pod.namespace.clone(), pod.name.clone());
                let added = self.pods.add(key.clone(), pod, place, &self.files);
                self.report(added, place, "pod", format_args!("{}/{}", key.0, key.1));
            }
            Converted::Other => {}
            Converted::Quota(quota) => {
                let key = (quota.namespace.clone(), quota.name.clone());
                let added = self.quotas.add(key.clone(), quota, place, &self.files);
                self.report(added, place, "resource quota", format_args!("{}/{}", key.0, key.1));
            }
        }
    }

    /// Reports a thing that its register refused.
    pub fn report(&mut self, added: Result<(), String>, at: Place, kind: &str, name: impl Display) {
        if let Err(cause) = added {
            let is_object = matches!(kind, "node" | "pod");
            let problems = if is_object { &mut self.clashes } else { &mut self.errors };
            problems.add(at, format!("{kind} `{}` {cause}", excerpt(&name.to_string())));
        }
    }
}

/// Records what a cluster has one of, or says what is wrong in words that follow its name.
fn set_once<T: PartialEq>(
    slot: &mut Option<(T, Place)>,
    thing: T,
    place: Place,
    files: &FileNames,
) -> Result<(), String> {
    match slot {
        Some((first, _)) if *first == thing => {}
        Some((_, first)) => {
            return Err(format!(
                "is also given at {}, with different contents",
                files.cite(*first)
            ));
        }
        None => *slot = Some((thing, place)),
    }
    Ok(())
}
