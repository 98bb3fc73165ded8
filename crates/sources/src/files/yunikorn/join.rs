//! Joins what was saved of YuniKorn to what the other files describe.
//!
//! Invariant: nothing counts twice. A state dump stands for the replies that it contains. Once
//! YuniKorn has said how the cluster is used, Kubernetes objects only add what it leaves out.

use std::collections::BTreeMap;
use std::mem;

use allot_model::format::count;
use allot_model::owner::Owner;
use allot_model::spec::{ClusterSpec, NodeSpec};

use super::{Replies, Saved};
use crate::files::assemble::Assembly;
use crate::files::diagnostic::Place;
use crate::files::draft::Draft;
use crate::kubernetes::Phase;
use crate::yunikorn::config::Setup;
use crate::yunikorn::dump::{Dump, KubeView};
use crate::yunikorn::reply::{self, partition_name};
use crate::yunikorn::state::{State, main_partition};

const NO_LABELS: &str = "Node labels and taints are missing, and cordons cannot be seen: \
    YuniKorn's replies have none. Add its state dump, or the output of `kubectl get nodes -o json`.";

const NO_TASKS: &str = "No file lists YuniKorn's running applications in full, so which queue \
    uses which node is unknown. Add its `applications/active` reply, or its state dump.";

/// By partition. The name is empty where a reply does not give it.
#[derive(Default)]
struct States(BTreeMap<String, State>);

pub(in crate::files) fn finish(saved: Saved, draft: &mut Draft, assembly: &mut Assembly) {
    let Saved { first: Some(first), config, default_config, dump, mut replies, .. } = saved else {
        return;
    };
    let (mut states, mut view, mut now) = (States::default(), KubeView::default(), None);
    let usage = mem::take(&mut replies.usage);
    assembly.source.version = reply::version(&replies.clusters);
    match dump {
        Some((dump, _)) => {
            now = Some(dump.taken.0).filter(|&taken| taken > 0);
            assembly.source.read_at = now.map(|taken| taken.unsigned_abs() / 1_000_000_000);
            assembly.source.version = reply::version(&dump.clusters);
            view = states.add_dump(dump);
        }
        None => states.add_replies(replies),
    }
    let mut config = config.or(default_config);
    states.configure(config.as_mut().map(|it| mem::take(&mut it.setups)).unwrap_or_default());
    let Some((name, mut main)) = states.take_main() else {
        if !draft.lacks_config {
            let message = "YuniKorn's `clusters` and `usage` replies only add to its others; give \
                           them with its `queues` reply, its state dump or its queues.yaml";
            draft.lose(first, message);
        }
        return;
    };
    main.usage = usage;
    if assembly.spec.config.owner != Owner::Allot || !assembly.spec.config.queues.is_empty() {
        return draft
            .lose(first, "this is YuniKorn's, and another file gives the cluster's queues");
    }

    let defined = config.and_then(|mut config| config.places.remove(&name)).unwrap_or_default();
    assembly.places.queues.extend(defined.into_iter().map(|(path, queue)| (path, queue.place)));
    let listed = mem::take(&mut assembly.spec.nodes);
    if main.has_load() {
        view.nodes.extend(listed.iter().map(|node| (node.name.clone(), node.clone())));
        set_pods_aside(draft, &mut view, &mut assembly.source.notes);
    }
    // Manifests may lie beside the objects that they became, and no figure comes from either.
    if !main.nodes.is_empty() && !mem::take(&mut draft.clashes).is_empty() {
        let note = "Some nodes or pods differ from one file to another; the first file counts.";
        assembly.source.notes.push(note.into());
    }
    let spec = convert(main, &view, listed, now, &mut assembly.source.notes);
    merge(spec, first, draft, assembly);

    for (name, state) in states.0 {
        let mut spec = state.into_spec(&view, Vec::new(), now);
        if spec.figures.queues.is_empty() {
            spec.config.partition_by = assembly.spec.config.partition_by.clone();
        }
        assembly.others.push((name, spec));
    }
}

fn convert(
    state: State,
    view: &KubeView,
    listed: Vec<NodeSpec>,
    now: Option<i64>,
    notes: &mut Vec<String>,
) -> ClusterSpec {
    if !view.nodes.is_empty() {
        notes.extend(state.unlabelled(view, "The input from Kubernetes"));
    } else if !state.nodes.is_empty() && !state.has_labels() {
        notes.push(NO_LABELS.into());
    }
    let lacks_node_load = state.nodes.is_empty() && !listed.is_empty();
    let spec = state.into_spec(view, listed, now);
    if !spec.figures.queues.is_empty() && !spec.nodes.is_empty() {
        notes.push(NO_TASKS.into());
        if lacks_node_load {
            notes.push("Without those or its `nodes` reply, the nodes read as empty.".into());
        }
    } else if !spec.figures.partitions.is_empty() {
        notes.push("No file lists the nodes, so the cluster's size includes cordoned ones.".into());
    }
    spec
}

fn merge(spec: ClusterSpec, first: Place, draft: &mut Draft, assembly: &mut Assembly) {
    let whole = &mut assembly.spec;
    let is_divided = whole.config.partition_by.is_some() || !whole.config.partitions.is_empty();
    if is_divided && !spec.figures.queues.is_empty() {
        let message = "these replies do not say which queue uses which node, so usage cannot be \
                       split by partition; give YuniKorn's `nodes` and `applications/active` \
                       replies together, or its state dump";
        draft.lose(first, message);
    }
    whole.config.owner = spec.config.owner;
    whole.config.queues = spec.config.queues;
    whole.config.policy = spec.config.policy;
    whole.config.placement = spec.config.placement;
    whole.nodes = spec.nodes;
    whole.apps.splice(..0, spec.apps);
    whole.figures = spec.figures;
}

/// Takes the pods and quotas out of the draft, and keeps what the waiting pods demand of nodes.
fn set_pods_aside(draft: &mut Draft, view: &mut KubeView, notes: &mut Vec<String>) {
    draft.quotas.take();
    let (pods, _) = draft.pods.take().split();
    if !pods.is_empty() {
        notes.push(format!(
            "Usage is YuniKorn's own; of the input's {}, only selectors and tolerations are used.",
            count(pods.len() as u64, "pod")
        ));
    }
    for pod in pods.into_iter().filter(|pod| matches!(pod.phase, Phase::Waiting { .. })) {
        // The object has more of its spec than a state dump does.
        view.pods.insert(format!("{}/{}", pod.namespace, pod.name), pod.constraints);
    }
}

impl States {
    fn of(&mut self, partition: &str) -> &mut State {
        self.0.entry(partition_name(partition).into()).or_default()
    }

    fn add_replies(&mut self, replies: Replies) {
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

    fn add_dump(&mut self, dump: Dump) -> KubeView {
        let Dump { partitions, queues, applications: apps, nodes, config, .. } = dump;
        self.add_replies(Replies { partitions, queues, apps, ..Replies::default() });
        for listed in nodes {
            self.of(&listed.partition).nodes.extend(listed.nodes);
        }
        self.configure(config.into_setups());
        self.0.values_mut().for_each(|state| state.whole = true);
        dump.diagnostics.into()
    }

    /// A partition keeps the configuration that it has: a dump's own is the one in force.
    fn configure(&mut self, setups: Vec<(String, Setup)>) {
        for (name, setup) in setups {
            self.of(&name).config.get_or_insert(setup);
        }
    }

    /// Takes out the main partition, which gets whatever names no partition.
    fn take_main(&mut self) -> Option<(String, State)> {
        let unnamed = self.0.remove("");
        let Some(name) = main_partition(self.0.keys().map(String::as_str)).map(str::to_owned)
        else {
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
