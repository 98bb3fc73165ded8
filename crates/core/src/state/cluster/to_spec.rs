//! A cluster as a spec again, so that it can be saved.
//!
//! Invariant: what is built from the spec gives the same reports. A spec has no clock, so the one
//! exception is a cluster that has: it loses its tasks' ages and order, its reservations and its
//! log.

use allot_model::spec::{ClusterSpec, PartitionSpec, ReportedStatus, ReportedUsage, RunningTask};

use crate::prelude::*;

impl Cluster {
    pub fn describe(&self) -> ClusterSpec {
        let nodes = self.nodes.each(self.nodes.all());
        let mut spec = ClusterSpec {
            config: self.describe_config(),
            nodes: nodes.map(|(_, node)| self.describe_node(node)).collect(),
            apps: self.apps.records.values().map(|app| self.describe_app(app)).collect(),
            figures: ReportedUsage::clone(&self.reported_usage),
            source: self.source.clone(),
        };
        spec.figures.nodes.extend(self.describe_foreign());
        self.keep_idle_resources(&mut spec);
        spec
    }

    /// Its partitions and queues alone, which costs nothing for its nodes or its work.
    pub fn describe_config(&self) -> Config {
        let all = self.partitions.in_order().iter().map(|&id| self.partitions.get(id));
        let configured = all.filter(|partition| {
            partition.configured
                && !(partition.name.is_default() && partition.policy == Default::default())
        });
        let partitions = configured.map(|partition| PartitionSpec {
            name: partition.name.clone(),
            selector: partition.selector.clone(),
            exclusive: !partition.shared,
            policy: partition.policy,
        });
        Config {
            owner: self.tree.owner,
            partitions: partitions.collect(),
            partition_by: self.partitions.by_label().cloned(),
            pool_labels: self.partitions.pool_labels,
            queues: self.tree.iter().map(|(_, queue)| queue.spec.clone()).collect(),
            policy: self.partitions.policy,
            placement: self.tree.placement.clone(),
        }
    }

    pub(crate) fn describe_node(&self, Node { info, sums, .. }: &Node) -> NodeSpec {
        let labels = info.labels.iter().map(|(key, value)| (key.clone(), value.0.to_string()));
        NodeSpec {
            name: info.name.to_string(),
            labels: labels.collect(),
            taints: info.taints.clone(),
            resources: info.resources.clone(),
            state: sums.state,
            partition: info.assigned.then(|| self.partition_name(sums.partition)),
        }
    }

    fn describe_app(&self, app: &App) -> AppSpec {
        let mut spec = self.describe_request(app);
        for task in app.tasks.values() {
            spec.groups[task.group.index()].running.push(self.describe_task(task));
        }
        let message = app.blocked.map(|(group, cause)| cause.describe(self, app, group));
        let observed = spec.observed.or_else(|| self.own_observation(app));
        AppSpec { message: message.or(spec.message), observed, ..spec }
    }

    /// An application without its running tasks, and with nothing that the time alone changes.
    pub(crate) fn describe_request(&self, app: &App) -> AppSpec {
        let meta = &app.meta;
        let queue = meta.listed_queue();
        let AppOptions { partitions, defaults, tags, lease } =
            meta.options.as_deref().cloned().unwrap_or_default();
        AppSpec {
            partitions,
            defaults,
            tags,
            lease,
            user: meta.user.to_string(),
            priority: meta.priority,
            gang: meta.gang,
            within: meta.within.clone(),
            message: app.message.as_deref().map(Into::into),
            groups: self.describe_groups(app),
            observed: meta.observed().cloned(),
            workload: meta.workload.clone(),
            ..AppSpec::new(&*meta.id, queue.clone())
        }
    }

    /// The state, age and preemption count that a rebuild from tasks alone would lose.
    fn own_observation(&self, app: &App) -> Option<ReportedStatus> {
        let times = self.now().zip(app.meta.submitted);
        let age_seconds = times.map(|(now, submitted)| now.since(submitted) / 1000);
        let has_history = !app.is_open() || app.preempted > 0;
        let bare = ReportedStatus::new(app.state());
        let observed = ReportedStatus { age_seconds, preempted: app.preempted, ..bare };
        (has_history || age_seconds.is_some()).then_some(observed)
    }

    fn describe_groups(&self, app: &App) -> Vec<GroupSpec> {
        let groups = app.groups.iter().enumerate().map(|(index, group)| GroupSpec {
            name: group.shape.name.clone(),
            resources: self.catalog.sparse(&group.shape.demand),
            constraints: group.shape.constraints.clone(),
            affinity: group.shape.affinity.clone(),
            non_preemptible: group.shape.non_preemptible,
            never_preempts: group.shape.never_preempts,
            priority: group.shape.priority,
            on_drain: group.shape.on_drain,
            hold: group.shape.hold.clone(),
            admission: group.shape.admission.clone(),
            waiting: group.named.as_deref().unwrap_or_default().to_vec(),
            partitions: group.shape.asked.clone(),
            driver: group.shape.driver,
            uncreated: group.shape.uncreated,
            duration: group.shape.duration,
            pending: app.shown_pending(GroupId::at(index)).try_into().unwrap_or(u32::MAX),
            running: Vec::new(),
            finished: group.finished,
            failed: group.failed,
        });
        groups.collect()
    }

    pub(super) fn describe_task(&self, task: &Task) -> RunningTask {
        let node = self.node_name_of(task).unwrap_or_default().into();
        RunningTask { node, name: task.name().map(Into::into) }
    }

    /// The name of a task's node, whether or not the cluster lists that node.
    pub(crate) fn node_name_of<'a>(&'a self, task: &'a Task) -> Option<&'a str> {
        task.node.and_then(|id| self.nodes.name(id)).or_else(|| task.unlisted_node())
    }

    /// Reports list every resource that the cluster has ever seen. A request for zero of each
    /// resource that nothing names any more makes a rebuilt cluster list it too.
    fn keep_idle_resources(&self, spec: &mut ClusterSpec) {
        let groups = spec.apps.iter().flat_map(|app| &app.groups).map(|group| &group.resources);
        let amounts = spec.nodes.iter().map(|node| &node.resources).chain(groups);
        let named: BTreeSet<_> = amounts.flat_map(Resources::names).collect();
        let idle = self.catalog.iter().map(|(_, name)| name).filter(|name| !named.contains(name));
        let idle: Vec<_> = idle.cloned().collect();
        if let Some(group) = spec.apps.iter_mut().flat_map(|app| &mut app.groups).next() {
            idle.into_iter().for_each(|name| group.resources.set(name, 0));
        }
    }
}
