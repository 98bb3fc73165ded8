//! Adds YuniKorn's saved files to what the other files describe.
//!
//! Invariant: nothing counts twice. A state dump replaces the replies that it contains. Once
//! YuniKorn has reported usage, Kubernetes objects only add what it leaves out.

use std::collections::BTreeMap;
use std::mem;

use allot_formats::{Definitions, Location, PartialCluster};
use allot_kube::files::KubernetesFiles;
use allot_model::format::count;
use allot_model::spec::ClusterSpec;

use super::{SavedReplies, YuniKornFiles};
use crate::loader::Loader;
use crate::registry;
use crate::yunikorn::ADAPTER;
use crate::yunikorn::cluster::{PartitionState, Release, main_partition};
use crate::yunikorn::queues_yaml::PartitionSetup;
use crate::yunikorn::rest::{KubernetesData, StateDump, partition_name, version};

const NO_LABELS: &str = "Node labels and taints are missing, and cordons cannot be seen: \
    YuniKorn's replies have none. Add its state dump, or the output of `kubectl get nodes -o json`.";

const NO_TASKS: &str = "No file lists YuniKorn's running applications in full, so which queue \
    uses which node is unknown. Add its `applications/active` reply, or its state dump.";

/// The replies by partition name. The name is empty for replies that do not give one.
#[derive(Default)]
struct PartitionStates(BTreeMap<String, PartitionState>);

pub(super) fn add_to(files: YuniKornFiles, partial: &mut PartialCluster, loader: &mut Loader) {
    let YuniKornFiles { first: Some(first), config, default_config, dump, mut replies, .. } = files
    else {
        return;
    };
    let mut states = PartitionStates::default();
    let (mut view, mut now) = (KubernetesData::default(), None);
    let usage = mem::take(&mut replies.usage);
    partial.source.version = version(&replies.clusters);
    match dump {
        Some((dump, _)) => {
            now = Some(dump.taken.0).filter(|&taken| taken > 0);
            partial.source.read_at = now.map(|taken| taken.unsigned_abs() / 1_000_000_000);
            partial.source.version = version(&dump.clusters);
            view = states.add_dump(dump);
        }
        None => states.add_replies(replies),
    }
    let defs = &mut loader.defs;
    let mut config = config.or(default_config);
    states
        .configure(config.as_mut().map(|config| mem::take(&mut config.setups)).unwrap_or_default());
    let Some((name, mut main)) = states.take_main() else {
        if !defs.may_lack_config {
            let message = "YuniKorn's `clusters` and `usage` replies only add to its others; give \
                           them with its `queues` reply, its state dump or its queues.yaml";
            defs.error_hiding_config(first, message);
        }
        return;
    };
    main.usage = usage;
    let release = partial.source.version.as_deref().and_then(Release::named);
    states.0.values_mut().chain([&mut main]).for_each(|state| state.release = release);
    if registry::find(partial.spec.config.owner).is_some() || !partial.spec.config.queues.is_empty()
    {
        let message = "this is YuniKorn's, and another file gives the cluster's queues";
        return defs.error_hiding_config(first, message);
    }

    let defined = config.and_then(|mut config| config.locations.remove(&name)).unwrap_or_default();
    partial.locations.queues.extend(defined);
    let listed = mem::take(&mut partial.spec.nodes);
    if main.has_load() {
        view.nodes.extend(listed.iter().map(|node| (node.name.clone(), node.clone())));
        take_pod_constraints(loader, &mut view, &mut partial.source.notes);
    }
    let defs = &mut loader.defs;
    // A manifest may conflict with the object that it became. That is no error here, since every
    // figure is YuniKorn's.
    if !main.nodes.is_empty() && !mem::take(&mut defs.object_conflicts).is_empty() {
        let note = "Some nodes or pods differ from one file to another; the first file counts.";
        partial.source.notes.push(note.into());
    }
    let notes = &mut partial.source.notes;
    if !view.nodes.is_empty() {
        notes.extend(main.unlabelled(&view, "The input from Kubernetes"));
    } else if !main.nodes.is_empty() && !main.has_labels() {
        notes.push(NO_LABELS.into());
    }
    notes.extend(main.note_on_pending());
    let lacks_node_load = main.nodes.is_empty() && !listed.is_empty();
    let spec = main.into_spec(&view, listed, now);
    note_missing_replies(&spec, lacks_node_load, notes);
    merge(spec, first, defs, partial);

    for (name, state) in states.0 {
        let mut spec = state.into_spec(&view, Vec::new(), now);
        if spec.figures.queues.is_empty() {
            spec.config.partition_by = partial.spec.config.partition_by.clone();
        }
        partial.others.push((name, spec));
    }
}

fn note_missing_replies(spec: &ClusterSpec, lacks_node_load: bool, notes: &mut Vec<String>) {
    if !spec.figures.queues.is_empty() && !spec.nodes.is_empty() {
        notes.push(NO_TASKS.into());
        if lacks_node_load {
            notes.push("Without those or its `nodes` reply, the nodes read as empty.".into());
        }
    } else if !spec.figures.partitions.is_empty() {
        notes.push("No file lists the nodes, so the cluster's size includes cordoned ones.".into());
    }
}

fn merge(spec: ClusterSpec, first: Location, defs: &mut Definitions, partial: &mut PartialCluster) {
    let whole = &mut partial.spec;
    let is_divided = whole.config.partition_by.is_some() || !whole.config.partitions.is_empty();
    if is_divided && !spec.figures.queues.is_empty() {
        let message = "these replies do not say which queue uses which node, so usage cannot be \
                       split by partition; give YuniKorn's `nodes` and `applications/active` \
                       replies together, or its state dump";
        defs.error_hiding_config(first, message);
    }
    whole.config.owner = ADAPTER.owner;
    whole.config.queues = spec.config.queues;
    whole.config.policy = spec.config.policy;
    whole.config.placement = spec.config.placement;
    whole.nodes = spec.nodes;
    whole.apps.splice(..0, spec.apps);
    whole.figures = spec.figures;
    whole.source = spec.source;
}

/// Takes all objects from the Kubernetes reader, and keeps what decides where each pod may run.
fn take_pod_constraints(loader: &mut Loader, view: &mut KubernetesData, notes: &mut Vec<String>) {
    let Some(files) = loader.reader::<KubernetesFiles>() else { return };
    if let pods @ 1.. = files.pod_count() {
        notes.push(format!(
            "Usage is YuniKorn's own; of the input's {}, only the rules of placement are used.",
            count(pods as u64, "pod")
        ));
    }
    let (pods, source) = files.take_placements();
    // A Pod object has more of its spec than a state dump does, so it wins.
    view.pods.extend(pods);
    view.source = source;
}

impl PartitionStates {
    fn of(&mut self, partition: &str) -> &mut PartitionState {
        self.0.entry(partition_name(partition).into()).or_default()
    }

    fn add_replies(&mut self, replies: SavedReplies) {
        for partition in replies.partitions {
            self.of(&partition.name).partition.get_or_insert(partition);
        }
        for queue in replies.queues {
            self.of(&queue.partition).queues.push(queue);
        }
        for node in replies.nodes {
            self.of(node.partition()).nodes.push(node);
        }
        for app in replies.apps {
            self.of(&app.partition).apps.push(app);
        }
    }

    fn add_dump(&mut self, dump: StateDump) -> KubernetesData {
        let StateDump { partitions, queues, applications: apps, nodes, config, .. } = dump;
        self.add_replies(SavedReplies { partitions, queues, apps, ..SavedReplies::default() });
        for listed in nodes {
            self.of(&listed.partition).nodes.extend(listed.nodes);
        }
        self.configure(config.into_setups());
        self.0.values_mut().for_each(|state| state.is_complete = true);
        dump.diagnostics.into()
    }

    /// A partition keeps the configuration that it has: a dump's own is the one in force.
    fn configure(&mut self, setups: Vec<(String, PartitionSetup)>) {
        for (name, setup) in setups {
            self.of(&name).config.get_or_insert(setup);
        }
    }

    /// Removes the main partition, and adds to it the replies that name no partition.
    fn take_main(&mut self) -> Option<(String, PartitionState)> {
        let unnamed = self.0.remove("");
        let name = main_partition(self.0.keys().map(String::as_str));
        let Some(name) = name.map(str::to_owned) else {
            return unnamed.map(|state| ("default".into(), state));
        };
        let mut main = self.0.remove(&name)?;
        if let Some(unnamed) = unnamed {
            main.queues.extend(unnamed.queues);
            main.nodes.extend(unnamed.nodes);
            main.apps.extend(unnamed.apps);
        }
        Some((name, main))
    }
}
