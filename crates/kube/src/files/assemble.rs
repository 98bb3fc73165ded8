//! Adds the objects of all files to the cluster that the other files describe.
//!
//! Invariant: every pod ends up in a leaf queue. No configured queue has its limits changed, and no
//! configured leaf gains a child.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use allot_core::Cluster;
use allot_formats::source::PodPlacements;
use allot_formats::{DefinitionMap, Definitions, FileContext, FileId, PartialCluster};
use allot_model::disruption::DisruptionBudget;
use allot_model::format::{count, excerpt};
use allot_model::selector::Requirement;
use allot_model::source_state::SourceState;
use allot_model::spec::QueueSpec;
use allot_model::{NameError, QueuePath, ResourceName};

use super::KubernetesFiles;
use crate::admission;
use crate::cache::{CachedObject, Delta, NamespaceQueue, ObjectCache, SpecCache};
use crate::objects::kind::{ObjectId, ObjectKind};
use crate::objects::pods::namespace_label;
use crate::reader::placements;
use crate::workloads::QueueResolver;

type Objects = DefinitionMap<ObjectId, CachedObject>;
/// The queues in which each namespace has applications.
type QueuesInUse = BTreeMap<Arc<str>, BTreeSet<QueuePath>>;

impl KubernetesFiles {
    /// Takes all objects, for a scheduler on Kubernetes that reports usage itself.
    pub fn take_placements(&mut self) -> (PodPlacements, SourceState) {
        let (objects, mut cache) = (self.objects.take(), ObjectCache::new(None));
        for (id, delta) in additions(&objects) {
            cache.apply(id, &delta);
        }
        let pods = objects.values().filter_map(CachedObject::as_pod).map(|pod| &**pod);
        (placements(pods, cache.objects()), cache.source_state(None))
    }

    /// Adds a queue for each namespace, the applications that the pods make up, and the resources
    /// that other objects give the nodes.
    pub fn add_queues_and_apps(&mut self, partial: &mut PartialCluster, defs: &mut Definitions) {
        let objects = self.objects.take();
        if objects.is_empty() {
            return;
        }
        let mut specs = SpecCache::new(&partial.spec.config, partial.user_label.clone());
        additions(&objects).for_each(|(id, delta)| specs.apply(id, &delta));
        partial.spec.nodes.iter_mut().for_each(|node| specs.objects().resolve_node(node));
        let in_use = add_apps(&mut specs, &objects, partial);
        if let Err(error) = add_queues(&mut specs, &in_use, &objects, partial) {
            defs.error_hiding_config(FileId::ALL.whole(), error);
        }
        let events = objects.values().filter_map(|object| match object {
            CachedObject::Other(object) => object.event()?.time(),
            _ => None,
        });
        let time = partial.spec.source.time.or(events.max().max(self.time));
        partial.source.notes.extend(specs.note_on_pods());
        partial.spec.source = specs.cache.source_state(time);

        let nodes = objects.values().filter_map(|object| object.as_pod()?.node());
        let unlisted = nodes.filter(|node| !partial.locations.nodes.contains_key(&***node));
        if let stranded @ 1.. = unlisted.count() as u64 {
            let pods = count(stranded, "running pod");
            let note = format!("No file lists the node of {pods}; such nodes count as down.");
            partial.source.notes.push(note);
        }
    }

    /// The queues that the quotas and LimitRanges of one file propose for `cluster`. The core
    /// replaces those of the same names, and keeps a namespace's others.
    pub fn quota_queues(&self, cluster: &Cluster, from: &mut FileContext) -> Vec<QueueSpec> {
        let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
        for policy in self.objects.values().filter_map(CachedObject::as_policy) {
            by_namespace.entry(policy.namespace()).or_default().push(policy);
        }
        if by_namespace.is_empty() {
            return Vec::new();
        }
        let resolver = QueueResolver::new(&cluster.describe_config());
        let queue_of = |namespace: &str| match namespace {
            "" => Ok(QueueSpec::new(QueuePath::root())),
            _ => match resolver.of_namespace(namespace) {
                Ok(path) => resolver.automatic(&path).ok_or(not_applied(namespace, &path)),
                Err(error) => Err(error.to_string()),
            },
        };
        let mut queues = Vec::new();
        for (namespace, policies) in by_namespace {
            match queue_of(namespace) {
                Ok(mut queue) => {
                    admission::propose(&policies, &mut queue);
                    queues.push(queue);
                }
                Err(error) => from.defs.errors.add(from.file.whole(), error),
            }
        }
        queues
    }
}

/// Each object as a change, with the pods last.
fn additions(objects: &Objects) -> impl Iterator<Item = (&ObjectId, Delta)> {
    let of_pods =
        |wanted| objects.iter().filter(move |(id, _)| (id.kind == ObjectKind::Pod) == wanted);
    let all = of_pods(false).chain(of_pods(true));
    all.map(|(id, object)| (id, Delta { old: None, new: Some(object.clone()) }))
}

fn add_apps(
    specs: &mut SpecCache,
    objects: &Objects,
    PartialCluster { spec, locations, .. }: &mut PartialCluster,
) -> QueuesInUse {
    // Nodes from a CSV inventory have no `pods` resource.
    let mut pod_limits = spec.nodes.iter().map(|node| node.resources.listed(&ResourceName::pods()));
    let has_pod_slots = spec.nodes.is_empty() || pod_limits.any(|limit| limit.is_some());
    let mut in_use = QueuesInUse::new();
    specs.take_apps(has_pod_slots, |change| {
        let namespace = change.key.namespace;
        let pod = change.first_pod.map(|pod| ObjectId::new(ObjectKind::Pod, &namespace, &pod.name));
        let location = pod.and_then(|pod| objects.location(&pod));
        for app in change.apps {
            locations.apps.extend(location.map(|location| (app.id.clone(), location)));
            in_use.entry(namespace.clone()).or_default().insert(app.queue.clone());
            spec.apps.push(app);
        }
    });
    in_use
}

/// It fails only if a namespace's queue would lie too deep in the configured tree.
fn add_queues(
    specs: &mut SpecCache,
    in_use: &QueuesInUse,
    objects: &Objects,
    PartialCluster { spec, locations, source, .. }: &mut PartialCluster,
) -> Result<(), NameError> {
    let policies = objects.iter().filter(|(_, object)| object.as_policy().is_some());
    let policy_locations: HashMap<_, _> =
        policies.filter_map(|(id, _)| Some((&id.namespace, objects.location(id)?))).collect();
    let queues = &mut spec.config.queues;
    let configured: HashMap<_, _> =
        queues.iter().enumerate().map(|(index, queue)| (queue.path.clone(), index)).collect();
    let mut has_queues = !in_use.is_empty();
    for namespace in specs.take_namespaces() {
        let (paths, has_rules) = (in_use.get(&namespace), specs.has_rules(&namespace));
        for &index in paths.into_iter().flatten().filter_map(|path| configured.get(path)) {
            let budgets = specs.budgets(&namespace).map(|budget| within(&namespace, budget));
            queues[index].rules.budgets.extend(budgets);
        }
        if paths.is_none() && !has_rules {
            continue;
        }
        match specs.queue(&namespace)? {
            NamespaceQueue::Automatic(queue)
                if has_rules || paths.is_some_and(|paths| paths.contains(&queue.path)) =>
            {
                let location = policy_locations.get(&namespace);
                locations.queues.extend(location.map(|&location| (queue.path.clone(), location)));
                queues.push(*queue);
                has_queues = true;
            }
            NamespaceQueue::Configured(path) if has_rules => {
                source.notes.push(not_applied(&namespace, &path));
            }
            _ => {}
        }
    }
    if has_queues {
        // A configured root comes first.
        if !configured.contains_key(&QueuePath::root()) {
            queues.insert(0, QueueSpec::new(QueuePath::root()));
        }
        queues.iter_mut().take(1).for_each(|root| specs.add_to_root(root));
    }
    Ok(())
}

/// `budget` for a queue that other namespaces may use too.
fn within(namespace: &str, budget: DisruptionBudget) -> DisruptionBudget {
    let own = Requirement::exactly(namespace_label(), Some(namespace));
    DisruptionBudget { tasks: budget.tasks.map(|tasks| tasks.and([own])), ..budget }
}

fn not_applied(namespace: &str, queue: &QueuePath) -> String {
    let namespace = excerpt(namespace);
    format!("The quotas of namespace `{namespace}` are not applied, since {queue} is configured.")
}
