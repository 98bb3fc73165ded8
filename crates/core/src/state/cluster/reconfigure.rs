//! Gives a cluster another configuration, and keeps its nodes and its work.
//!
//! Invariant: applications keep their ids, and tasks their nodes, numbers and ages. The usage is
//! that of a cluster that had the new configuration all along. Reservations are made afresh.

use allot_model::admission::AdmissionRules;
use allot_model::change::WhatIfInput;
use allot_model::owner::QueueState;
use allot_model::spec::{QuotaAccounting, ReportedUsage};
use allot_model::{PerResource, Quota};

use super::queues::with_admission;
use crate::prelude::*;

impl Cluster {
    /// Replaces the partitions and the queues. This costs as much as building the cluster did.
    pub fn reconfigure(&mut self, config: Config) -> Result<(), Vec<SpecIssue>> {
        let mut faults = Vec::new();
        let mut next = Self::configure(config, self.catalog.clone(), &mut faults);
        next.source = self.source.clone();
        if faults.is_empty() {
            let nodes = self.nodes.each(self.nodes.all()).map(|(_, node)| self.describe_node(node));
            next.take_over_nodes(nodes.collect(), &mut faults);
            let counterpart =
                |next: &Self, id: Option<NodeId>| next.nodes.id(self.nodes.name(id?)?);
            let apps = self.apps.records.iter();
            faults.extend(apps.filter_map(|(&id, app)| next.adopt(id, app, counterpart).err()));
            for (&node, foreign) in &self.foreign {
                if let Some(node) = counterpart(&next, Some(node)) {
                    next.charge_foreign(node, foreign.clone());
                }
            }
            next.charge_reported(ReportedUsage::clone(&self.reported_usage), &mut faults);
        }
        if !faults.is_empty() {
            return Err(faults);
        }
        next.apps.next_id = self.apps.next_id;
        next.apps.leases = self.apps.leases.clone();
        next.mode = self.mode;
        next.log = self.log.clone();
        next.version = self.version;
        next.overrides = self.overrides.clone();
        next.refresh_and_wake();
        next.changed();
        *self = next;
        Ok(())
    }

    /// Puts an admin's `config` in force. Queues that it leaves out stay while they have live
    /// applications: those made on demand go on, and the others drain.
    pub fn set_config(&mut self, config: &Config) -> Result<(), Vec<SpecIssue>> {
        let with_survivors = |drain: fn(QueueSpec) -> QueueSpec| {
            let template_of = |spec: &QueueSpec| (spec.path.clone(), spec.policy.template.clone());
            let mut known: HashMap<_, _> = config.queues.iter().map(template_of).collect();
            let mut config = config.clone();
            for (_, Queue { spec: old, .. }) in self.tree.iter().skip(1) {
                if known.contains_key(&old.path) || !self.is_in_use(&old.path) {
                    continue;
                }
                let template = old.path.parent().and_then(|parent| known.get(&parent)?.clone());
                let spec = match template {
                    Some(template) if old.automatic => {
                        QueueSpec { path: old.path.clone(), automatic: true, ..*template }
                    }
                    None if old.automatic && self.mode.has_external_runtime() => old.clone(),
                    _ => drain(QueueSpec { automatic: false, ..old.clone() }),
                };
                known.insert(spec.path.clone(), spec.policy.template.clone());
                config.queues.push(spec);
            }
            config
        };
        // A queue drains within its old limits, unless those name what it can no longer use.
        let within_limits = with_survivors(draining_with_limits);
        let bare = with_survivors(draining_without_limits);
        self.reconfigure(within_limits).or_else(|_| self.reconfigure(bare))
    }

    /// The queues that drain and have no live application left.
    pub fn drained_queues(&self) -> impl Iterator<Item = &QueuePath> {
        let draining =
            self.tree.iter().filter(|(_, queue)| queue.spec.state == QueueState::Draining);
        draining.map(|(_, queue)| &queue.spec.path).filter(|path| !self.is_in_use(path))
    }

    /// Adds nodes that were in a cluster before. A partition that a label's value once made for
    /// them is made again, though no node may have that value now.
    pub(super) fn take_over_nodes(&mut self, nodes: Vec<NodeSpec>, faults: &mut Vec<SpecIssue>) {
        for name in nodes.iter().filter_map(|node| node.partition.as_ref()) {
            if self.partitions.id(name).is_none() {
                Arc::make_mut(&mut self.partitions).get_or_create(name).ok();
            }
        }
        self.add_nodes(nodes, faults);
    }

    /// Copies in an application from another cluster; `counterpart` maps that cluster's node ids to
    /// this one's. This cluster has no clock yet, so nothing is logged.
    pub(super) fn adopt(
        &mut self,
        id: AppId,
        app: &App,
        counterpart: impl Fn(&Self, Option<NodeId>) -> Option<NodeId>,
    ) -> Result<(), SpecIssue> {
        let named = app.meta.listed_queue();
        let queue = self.tree.nearest(named);
        let path = self.tree.path(queue).clone();
        let is_misplaced = path != *named || !self.tree.get(queue).is_leaf();
        if is_misplaced && app.meta.observation.is_none() && !app.state().has_ended() {
            let cause =
                format!("has live applications, such as `{}`, so it must stay a leaf", app.meta.id);
            return Err(IssueSubject::Queue(named.clone()).issue(cause));
        }
        // One that has ended is still listed under the queue that it ran in.
        let path = if app.meta.observation.is_some() { path } else { named.clone() };
        let idle = |group: &TaskGroup| TaskGroup {
            pending: 0,
            running: 0,
            arrivals: Default::default(),
            partitions: Default::default(),
            ..group.clone()
        };
        let bare = App {
            meta: Arc::new(AppMeta { queue, path, ..AppMeta::clone(&app.meta) }),
            groups: app.groups.iter().map(idle).collect(),
            tasks: Default::default(),
            pending: 0,
            blocked: None,
            reservation: None,
            presence: Default::default(),
            ..app.clone()
        };
        self.apps.records.insert(id, Arc::new(bare));
        self.index_app(Sign::Add, id);
        for (index, group) in app.groups.iter().enumerate() {
            self.add_pending(id, GroupId::at(index), group.pending);
            self.change_app(id, |app| app.groups[index].arrivals = group.arrivals.clone());
        }
        for (number, task) in app.tasks.iter() {
            let node = counterpart(self, task.node);
            let partition = node.and_then(|node| self.nodes.partition_of(node));
            let may_borrow = |partition| {
                self.lenders_if_running(queue, &app.group(task.group).shape).contains(&partition)
            };
            let borrowed = task.borrowed && partition.is_some_and(may_borrow);
            let (names, resumed) = (task.names.clone(), Some((number, task.started)));
            self.start_task(id, task.group, NewTask { node, borrowed, names, resumed });
        }
        self.change_app(id, |adopted| adopted.changed = app.changed);
        Ok(())
    }

    /// Gives a rejected application the next id, which puts it last in submission order.
    pub(crate) fn renumber_rejected(&mut self, id: AppId) -> Option<AppId> {
        let app = self.apps.records.get(&id).filter(|app| app.meta.rejected)?.clone();
        let last = AppId(self.apps.next_id);
        self.apps.next_id = last.0.checked_add(1)?;
        self.index_app(Sign::Remove, id);
        self.apps.records.remove(&id);
        self.apps.records.insert(last, app);
        self.index_app(Sign::Add, last);
        Some(last)
    }

    /// The configuration, with the partitions and queues of `proposal` in place of their namesakes.
    pub(super) fn overlaid(&self, mut proposal: WhatIfInput) -> Config {
        let mut config = self.describe_config();
        replace_shared_quotas(&mut config, &mut proposal);
        for partition in proposal.partitions {
            match config.partitions.iter_mut().find(|known| known.name == partition.name) {
                // A file of queues only names partitions, and knows nothing else of them.
                Some(_) if proposal.whole_tree => {}
                Some(known) => *known = partition,
                None => config.partitions.push(partition),
            }
        }
        let order: Vec<_> = proposal.queues.iter().map(|queue| queue.path.clone()).collect();
        let mut given: HashMap<_, _> =
            proposal.queues.into_iter().map(|queue| (queue.path.clone(), queue)).collect();
        let kept = std::mem::take(&mut config.queues).into_iter().filter_map(|old| {
            match given.remove(&old.path) {
                Some(new) => Some(replacing(old, new)),
                None if !proposal.whole_tree || old.path == QueuePath::root() => Some(old),
                None => self.is_in_use(&old.path).then(|| draining_without_limits(old)),
            }
        });
        config.queues = kept.collect();
        config.queues.extend(order.iter().filter_map(|path| given.remove(path)));
        config
    }

    fn is_in_use(&self, path: &QueuePath) -> bool {
        self.tree.id(path).is_some_and(|id| {
            let account = self.usages.account(id);
            account.running_apps + account.waiting_apps > 0
                || !self.usages.usage(id, Scope::Cluster).is_idle()
                || self.reported_usage.queues.iter().any(|queue| path.contains(&queue.path))
                || self.reported_usage.users.iter().any(|user| path.contains(&user.path))
        })
    }
}

/// Puts each shared quota of `proposal` in every queue that has its namesake. A file's cluster quota
/// names no queue, so it comes on the root, and is taken from there.
fn replace_shared_quotas(config: &mut Config, proposal: &mut WhatIfInput) {
    let quotas = proposal.queues.iter().flat_map(|queue| &queue.rules.admission.quotas);
    let shared: HashMap<_, _> =
        quotas.filter(|quota| quota.is_shared).map(|quota| (&quota.name, quota)).collect();
    for queue in &mut config.queues {
        let rules = &mut queue.rules.admission;
        let known = rules.quotas.iter().filter(|quota| quota.is_shared);
        let quotas = known.filter_map(|quota| Some((*shared.get(&quota.name)?).clone())).collect();
        *rules = AdmissionRules { quotas, ..Default::default() }.replacing(std::mem::take(rules));
    }
    let is_root = |queue: &QueueSpec| queue.path == QueuePath::root();
    proposal.queues.retain(|queue| !is_root(queue) || queue.rules.admission.is_empty());
}

/// `new`, with the fields of `old` that only a live cluster can report. Quotas and LimitRanges
/// replace only their namesakes, as they do when they are applied to a cluster.
fn replacing(mut old: QueueSpec, new: QueueSpec) -> QueueSpec {
    if !new.rules.admission.is_empty() {
        let rules = new.rules.admission.replacing(old.rules.admission.clone());
        return with_admission(old, rules);
    }
    for name in old.rules.admission.max().resources() {
        let max = new.quota.max.get(name);
        if max != old.quota.max.get(name) {
            old.rules.admission.set_max(Some(name), max);
        }
    }
    let accounting =
        if new.accounting == QuotaAccounting::Placed { old.accounting } else { new.accounting };
    let rules = new.rules.replacing(old.rules);
    let (owner, owner_by_partition) = (old.owner, old.owner_by_partition);
    QueueSpec { accounting, rules, owner, owner_by_partition, ..new }
}

/// What remains of a queue that the new tree leaves out. A configured one drains, and keeps only
/// its cluster-wide max.
fn draining_without_limits(old: QueueSpec) -> QueueSpec {
    if old.automatic {
        return old;
    }
    let quota = Quota { max: old.quota.max, ..Quota::default() };
    QueueSpec { quota, state: QueueState::Draining, ..QueueSpec::new(old.path) }
}

/// A draining queue that keeps its limits and defaults, but loses its guarantees.
fn draining_with_limits(mut old: QueueSpec) -> QueueSpec {
    let quotas = old.partitions.values_mut().chain([&mut old.quota]);
    quotas.for_each(|quota| quota.guaranteed = PerResource::Unset);
    QueueSpec { state: QueueState::Draining, ..old }
}
