//! Groups pods into applications, and turns namespaces and their quotas into queues.
//!
//! Invariant: every pod ends up in a leaf queue. No configured queue has its limits changed, and no
//! configured leaf gains a child.

use std::collections::{BTreeMap, HashMap, HashSet};

use allot_model::format::excerpt;
use allot_model::spec::{AppSpec, GroupSpec, QueueSpec, RunningTask};
use allot_model::{NameError, QueuePath, ResourceName};
use indexmap::IndexMap;

use super::{Pod, PodPhase, QueueIndex, Quota, failed_create, quota, unmodelled};

/// What a cluster's pods and quotas add to its configuration.
pub struct GroupedPods<'a> {
    /// The queues made for namespaces, by path, each with its namespace.
    pub queues: Vec<(QueueSpec, &'a str)>,
    /// The applications, oldest first, each with its oldest pod.
    pub apps: Vec<(AppSpec, &'a Pod)>,
    /// Warnings for the user, a sentence each.
    pub notes: Vec<String>,
}

/// Groups pods into applications and finds each its queue. It fails only if a namespace's queue
/// would lie too deep in the configured tree.
pub fn group_pods<'a>(
    configured: &[QueueSpec],
    pods: impl Iterator<Item = &'a Pod>,
    quotas: impl Iterator<Item = &'a Quota>,
) -> Result<GroupedPods<'a>, NameError> {
    let mut resolver = QueueResolver::new(configured);
    let mut notes = Vec::new();

    let mut pods: Vec<_> = pods.collect();
    pods.sort_by_key(|pod| &pod.created);
    let mut by_owner = IndexMap::<_, Vec<_>>::new();
    pods.into_iter()
        .for_each(|pod| by_owner.entry((&pod.namespace, &pod.owner)).or_default().push(pod));
    let mut members = IndexMap::<_, Vec<_>>::new();
    let mut anti_affinity = HashMap::<_, HashSet<_>>::new();
    for mut pods in by_owner.into_values() {
        failed_create::keep_latest_failure(&mut pods);
        // A pod that was never created has no labels, so assume the queue label of its siblings.
        let sibling_queue = pods.iter().find_map(|pod| pod.queue.as_ref());
        for &pod in &pods {
            let label = if pod.is_refused() { sibling_queue } else { pod.queue.as_ref() };
            let queue = match label.and_then(|name| resolver.leaf(name)) {
                Some(leaf) => leaf,
                None => resolver.of_namespace(&pod.namespace)?,
            };
            if !pod.anti_affinity.is_empty() {
                anti_affinity.entry(queue.clone()).or_default().extend(&pod.anti_affinity);
            }
            members.entry((pod.namespace.as_str(), &pod.owner, queue)).or_default().push(pod);
        }
    }
    for (path, (queue, _)) in &mut resolver.automatic {
        unmodelled::set_anti_affinity(anti_affinity.remove(path).into_iter().flatten(), queue);
    }

    let mut owners_per_name = HashMap::<_, usize>::new();
    let mut queues_of = HashMap::<_, usize>::new();
    for &(namespace, owner, _) in members.keys() {
        let queues = queues_of.entry((namespace, owner)).or_default();
        *owners_per_name.entry((namespace, &owner.name)).or_default() += usize::from(*queues == 0);
        *queues += 1;
    }
    let apps = members.into_iter().map(|((namespace, owner, queue), pods)| {
        let mut id = match owners_per_name[&(namespace, &owner.name)] {
            1 => format!("{namespace}/{}", owner.name),
            _ => format!("{namespace}/{}/{}", owner.kind.to_lowercase(), owner.name),
        };
        // An application has one queue, so an owner with pods in several queues is split.
        if queues_of[&(namespace, owner)] > 1 {
            id = format!("{id}@{queue}");
        }
        (application(id, queue, &pods), pods[0])
    });
    let apps = apps.collect();

    let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
    quotas.for_each(|quota| by_namespace.entry(&quota.namespace).or_default().push(quota));
    for (namespace, quotas) in by_namespace {
        let path = resolver.of_namespace(namespace)?;
        match resolver.automatic.get_mut(&path) {
            Some((queue, _)) => quota::apply(&quotas, queue),
            None => notes.push(format!(
                "The quotas of namespace `{}` are not applied, since {path} is configured.",
                excerpt(namespace)
            )),
        }
    }
    Ok(GroupedPods { queues: resolver.automatic.into_values().collect(), apps, notes })
}

/// Drops the `pods` resource from each request. Where no node has that resource, requesting it
/// would make every node look overcommitted.
pub(crate) fn remove_pod_requests(app: &mut AppSpec) {
    let pods = ResourceName::pods();
    app.groups.iter_mut().for_each(|group| group.resources.remove(&pods));
}

fn application(id: String, queue: QueuePath, pods: &[&Pod]) -> AppSpec {
    let mut app = AppSpec::new(id, queue);
    app.priority = pods.iter().map(|pod| pod.priority).max().unwrap_or_default();
    let mut groups = IndexMap::new();
    for pod in pods {
        let group = groups.entry((&pod.request, &pod.constraints)).or_insert_with(|| GroupSpec {
            name: pod.container.clone(),
            resources: pod.request.clone(),
            constraints: pod.constraints.clone(),
            ..GroupSpec::default()
        });
        match &pod.phase {
            PodPhase::Waiting { message } => {
                group.pending += 1;
                app.message = app.message.or_else(|| message.clone());
            }
            PodPhase::Refused { message } => {
                group.pending = 1;
                group.uncreated = true;
                let messages = app.message.take().into_iter().chain([message.clone()]);
                app.message = Some(messages.collect::<Vec<_>>().join(" "));
            }
            PodPhase::Bound { node } => {
                let name = Some(pod.name.clone());
                group.running.push(RunningTask { node: node.clone(), name });
            }
            PodPhase::Succeeded => group.finished += 1,
            PodPhase::Failed => group.failed += 1,
        }
    }
    app.groups = groups.into_values().collect();
    app
}

/// The configured queues, and those made so far for namespaces.
struct QueueResolver<'a> {
    configured: QueueIndex,
    /// The template of each parent that has one.
    templates: HashMap<QueuePath, QueueSpec>,
    automatic: BTreeMap<QueuePath, (QueueSpec, &'a str)>,
}

impl<'a> QueueResolver<'a> {
    fn new(configured: &[QueueSpec]) -> Self {
        let template =
            |queue: &QueueSpec| Some((queue.path.clone(), *queue.policy.template.clone()?));
        let templates: HashMap<_, _> = configured.iter().filter_map(template).collect();
        Self { configured: QueueIndex::new(configured), templates, automatic: BTreeMap::new() }
    }

    /// The configured leaf that has `name` as its path, else the only one that has it as its name.
    fn leaf(&self, name: &str) -> Option<QueuePath> {
        let by_path =
            QueuePath::lenient(name).ok().filter(|path| self.configured.leaves.contains(path));
        by_path.or_else(|| self.configured.leaf_named(name).cloned())
    }

    fn of_namespace(&mut self, namespace: &'a str) -> Result<QueuePath, NameError> {
        if let Some(leaf) = self.leaf(namespace) {
            return Ok(leaf);
        }
        // A parent holds no work, so a namespace that has a parent's name goes below it.
        let mut path = QueuePath::root();
        while self.configured.parents.contains(&path) {
            path = path.child(namespace)?;
        }
        if !self.configured.leaves.contains(&path) {
            let queue = || {
                let template = path.parent().and_then(|parent| self.templates.get(&parent));
                let mut queue = template.cloned().unwrap_or_else(|| QueueSpec::new(path.clone()));
                queue.policy.template = None;
                QueueSpec { path: path.clone(), automatic: true, ..queue }
            };
            self.automatic.entry(path.clone()).or_insert_with(|| (queue(), namespace));
        }
        Ok(path)
    }
}
