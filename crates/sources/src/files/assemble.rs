//! From the draft to a cluster: the checks that need every file, then the core's own.
//!
//! Each of the core's findings is given the place where its subject was defined.

use std::collections::HashMap;
use std::mem;
use std::path::PathBuf;

use allot_core::{Cluster, Finding, Subject};
use allot_model::format::{count, excerpt, printable};
use allot_model::owner::Owner;
use allot_model::report::Source;
use allot_model::spec::{ClusterSpec, Config, NodeSpec};
use allot_model::{LabelKey, PartitionName, QueuePath, ResourceName};
use indexmap::IndexMap;

use super::diagnostic::{FileId, Place, suggestion};
use super::draft::{Draft, NodeEntry};
use super::register::{Register, Repeats};
use super::scenario::placement::Reach;
use super::{LoadError, Loaded, export, limits, skipped, yarn, yunikorn};
use crate::kubernetes::{self, Phase};

/// `preview` sees the description just before the cluster is built from it.
pub(super) fn cluster(
    mut draft: Draft,
    paths: &[PathBuf],
    partition_by: Option<LabelKey>,
    preview: impl FnOnce(&ClusterSpec),
) -> Result<Loaded, LoadError> {
    let notes = skipped::notes(&draft);
    if draft.errors.is_empty() && draft.is_empty() {
        let place = match paths {
            [only] if only.is_dir() => draft.files.add(only.display().to_string()),
            _ => FileId::ALL,
        };
        let found = "found no nodes, pods, queues or applications.";
        draft.lose(place.whole(), [&[found.into()], &notes[..]].concat().join(" "));
    }

    let mut assembly = begin(&mut draft, partition_by);
    assembly.source.notes = notes;
    check_named_nodes(&mut draft, &assembly.places);
    // An export has its own description and notes.
    let is_export = !draft.export.is_empty();
    add_accounts(&mut draft, &mut assembly);
    let Assembly { mut spec, others, mut places, mut source } = assembly;
    add_workload(&mut draft, &mut spec, &mut places, &mut source.notes);
    add_policies(&mut draft, &mut spec.config);
    // Another scheduler's replies add theirs past the registers.
    let room = limits::NODES.check(spec.nodes.len());
    if let Err(refusal) = room.and(limits::QUEUES.check(spec.config.queues.len().saturating_sub(1)))
    {
        draft.lose(FileId::ALL.whole(), refusal);
    }
    preview(&spec);
    source.notes.extend(missing(&spec).filter(|_| !is_export));

    // With a queue or partition lost, the core would report each use of it as a mistake.
    let built = if draft.lacks_config { Err(Vec::new()) } else { Cluster::build(spec) };
    let built = built.and_then(|cluster| {
        let others =
            others.into_iter().map(|(name, spec)| Cluster::build(spec).map(|built| (name, built)));
        Ok((cluster, others.collect::<Result<_, _>>()?))
    });
    match built {
        Ok((cluster, others)) if draft.errors.is_empty() => {
            for Finding { subject, message } in cluster.warnings() {
                draft.warnings.add(places.of(&subject), message);
            }
            source.description = match draft.read.as_slice() {
                _ if is_export => printable(&source.description),
                [only] => printable(only.rsplit(std::path::is_separator).next().unwrap_or(only)),
                several => count(several.len() as u64, "file"),
            };

            Ok(Loaded {
                cluster,
                source,
                others,
                warnings: draft.warnings.into_diagnostics(&draft.files),
            })
        }
        built => {
            for Finding { subject, message } in built.err().unwrap_or_default() {
                draft.errors.add(places.of(&subject), message);
            }
            Err(LoadError { diagnostics: draft.errors.into_diagnostics(&draft.files) })
        }
    }
}

/// The configuration and the nodes, without Kubernetes' workload and before the core's checks.
pub(super) fn configuration_alone(draft: &mut Draft) -> ClusterSpec {
    let mut assembly = begin(draft, None);
    add_accounts(draft, &mut assembly);
    add_policies(draft, &mut assembly.spec.config);
    assembly.spec
}

/// Adds what exports and other schedulers' files say.
fn add_accounts(draft: &mut Draft, assembly: &mut Assembly) {
    export::finish(mem::take(&mut draft.export), draft, assembly);
    yarn::finish(mem::take(&mut draft.yarn), draft, assembly);
    yunikorn::finish(mem::take(&mut draft.yunikorn), draft, assembly);
    draft.errors.absorb(mem::take(&mut draft.clashes));
}

/// Takes out of the draft what needs no other scheduler's account to make sense of it.
pub(super) fn begin(draft: &mut Draft, partition_by: Option<LabelKey>) -> Assembly {
    let (nodes, node_places) = numbered_nodes(draft).split();
    let mut places = Places { nodes: node_places, ..Places::default() };
    let mut spec = ClusterSpec { nodes, ..ClusterSpec::default() };
    spec.config = configuration(draft, &mut places, partition_by);
    (spec.apps, places.apps) = draft.apps.take().split();
    let source = Source { name: "files".into(), ..Source::default() };
    Assembly { spec, others: Vec::new(), places, source }
}

/// The cluster as far as it is put together, before pods are added as applications.
pub(super) struct Assembly {
    pub spec: ClusterSpec,
    pub others: Vec<(String, ClusterSpec)>,
    pub places: Places,
    pub source: Source,
}

/// Where each thing was defined.
#[derive(Default)]
pub(super) struct Places {
    pub partitions: IndexMap<PartitionName, Place>,
    pub queues: IndexMap<QueuePath, Place>,
    pub nodes: IndexMap<String, Place>,
    pub apps: IndexMap<String, Place>,
}

impl Places {
    fn of(&self, subject: &Subject) -> Place {
        let place = match subject {
            Subject::Cluster => None,
            Subject::Partition(name) => self.partitions.get(name),
            Subject::Queue(path) => self.queues.get(path),
            Subject::Node(name) => self.nodes.get(name),
            Subject::App(id) => self.apps.get(id),
        };
        place.copied().unwrap_or(FileId::ALL.whole())
    }
}

fn numbered_nodes(draft: &mut Draft) -> Register<String, NodeSpec> {
    let mut nodes = Register::new(Repeats::Anywhere, limits::NODES);
    if draft.node_budget.is_overdrawn() || draft.copy_budget.is_overdrawn() {
        return nodes;
    }
    for NodeEntry { node, count, place } in mem::take(&mut draft.nodes) {
        if node.resources.is_zero() {
            let name = excerpt(&node.name);
            draft
                .warnings
                .add(place, format!("node `{name}` has no resources, so nothing fits it"));
        }
        let mut add = |node: NodeSpec| {
            let name = node.name.clone();
            let added = nodes.add(name.clone(), node, place, &draft.files);
            let fine = added.is_ok();
            draft.report(added, place, "node", name);
            fine
        };
        match count {
            None => add(node),
            // One clash is enough to say of an entry.
            Some(count) => (0..count).all(|index| {
                add(NodeSpec { name: format!("{}-{index}", node.name), ..node.clone() })
            }),
        };
    }
    nodes
}

fn check_named_nodes(draft: &mut Draft, places: &Places) {
    if draft.lacks_nodes {
        return;
    }
    let unknown = draft.named_nodes.iter().filter(|(name, _)| !places.nodes.contains_key(name));
    for (index, (name, place)) in unknown.enumerate() {
        // A suggestion reads every node's name, so only the first few errors get one.
        let known = places.nodes.keys().map(String::as_str).take_while(|_| index < 3);
        let hint = suggestion(name, known);
        draft.errors.add(*place, format!("there is no node `{}`{hint}", excerpt(name)));
    }
}

fn configuration(draft: &mut Draft, places: &mut Places, partition_by: Option<LabelKey>) -> Config {
    let mut config = Config { partition_by, ..Config::default() };
    (config.partitions, places.partitions) = draft.partitions.take().split();
    (config.queues, places.queues) = draft.queues.take().split();
    // A later file may configure the root, which must still come before its children.
    config.queues.sort_by_key(|queue| queue.path.depth() > 0);
    config
}

/// What an `allot.yaml` says wins over what another scheduler's files imply.
fn add_policies(draft: &mut Draft, config: &mut Config) {
    if let Some((policy, _)) = draft.scheduling.take() {
        config.policy = policy.or(config.policy);
    }
    let Some((rules, _)) = draft.placement.take() else { return };
    if !draft.lacks_config {
        let reach = Reach::new(&config.queues);
        for (rule, &place) in rules.iter().zip(&draft.rule_places) {
            reach.fault(rule).into_iter().for_each(|fault| draft.errors.add(place, fault));
        }
    }
    config.placement.splice(..0, rules);
}

/// Adds the applications and queues that Kubernetes objects stand for.
fn add_workload(
    draft: &mut Draft,
    spec: &mut ClusterSpec,
    places: &mut Places,
    notes: &mut Vec<String>,
) {
    let (pods, quotas) = (draft.pods.take(), draft.quotas.take());
    let workload = match kubernetes::arrange(&spec.config.queues, pods.things(), quotas.things()) {
        Ok(workload) => workload,
        Err(error) => return draft.lose(FileId::ALL.whole(), error),
    };
    notes.extend(workload.notes);
    // With nothing of Allot's own beside them, the objects are a reading of a Kubernetes cluster.
    let is_bare = spec.config.queues.is_empty() && spec.apps.is_empty();
    if is_bare && spec.config.owner == Owner::Allot && !workload.queues.is_empty() {
        spec.config.owner = Owner::Kubernetes;
    }

    let quota_places: HashMap<_, _> =
        quotas.places().map(|((namespace, _), place)| (namespace.as_str(), place)).collect();
    for (queue, namespace) in workload.queues {
        places.queues.extend(quota_places.get(namespace).map(|&place| (queue.path.clone(), place)));
        spec.config.queues.push(queue);
    }
    // An inventory has no pod slots, and asking for one would leave all its nodes overfull.
    let slot = ResourceName::pods();
    let lacks_slots =
        spec.nodes.iter().map(|node| node.resources.listed(&slot)).max() == Some(None);
    for (mut app, pod) in workload.apps {
        if lacks_slots {
            app.groups.iter_mut().for_each(|group| group.resources.remove(&slot));
        }
        let place = pods.place(&(pod.namespace.clone(), pod.name.clone()));
        places.apps.extend(place.map(|place| (app.id.clone(), place)));
        spec.apps.push(app);
    }

    let adrift = pods.things().filter(
        |pod| matches!(&pod.phase, Phase::Bound { node } if !places.nodes.contains_key(node)),
    );
    if let adrift @ 1.. = adrift.count() {
        let pods = count(adrift as u64, "running pod");
        notes.push(format!("No file lists the node of {pods}; such nodes count as down."));
    }
}

/// A note on why figures are 0, if the input has only half of what makes them.
fn missing(spec: &ClusterSpec) -> Option<String> {
    let figures = &spec.figures;
    let lacks_work = spec.apps.is_empty() && figures.nodes.is_empty() && figures.queues.is_empty();
    match (spec.nodes.is_empty() && figures.partitions.is_empty(), lacks_work) {
        (true, _) => Some("The input lists no nodes, so capacity is 0.".into()),
        (false, true) => Some("The input lists no work, so usage is 0.".into()),
        (false, false) => None,
    }
}
