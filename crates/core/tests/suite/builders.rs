//! Short ways to describe a cluster and to ask about it.
//!
//! Amounts and labels are written `cpu=4 gpu=1`, where `gpu` is `nvidia.com/gpu`. Queues are named
//! without `root.`, and `team@gpu` is the queue `team` on the partition `gpu`.

use std::fmt::Debug;
use std::str::FromStr;
use std::time::Duration;

use allot_core::{Cluster, ClusterTime, query};
use allot_model::owner::{QueueState, SchedulerKind, SchedulerProfile};
use allot_model::policy::{Ordering, PartitionPolicy, PlacementRule, UserLimitPolicy};
use allot_model::query::{NodeFilter, NodeOrder, Paging};
use allot_model::report::{AppRow, NodeList, PartitionRow, QueueRow};
use allot_model::semantics::{ClusterGuarantee, ExcessGuarantees, Semantics};
use allot_model::spec::*;
use allot_model::*;

pub fn parse<T: FromStr<Err: Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

pub fn path(name: &str) -> QueuePath {
    QueuePath::lenient(name).unwrap()
}

pub fn resource(name: &str) -> ResourceName {
    if name == "gpu" { ResourceName::gpu() } else { parse(name) }
}

fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split_whitespace().map(|pair| pair.split_once('=').unwrap())
}

fn list<T: FromStr<Err: Debug>>(text: &str) -> Vec<T> {
    text.split_whitespace().map(parse).collect()
}

pub fn amounts(text: &str) -> Resources {
    let amount = |(name, text)| (resource(name), Quantity::amount(text, &resource(name)).unwrap());
    pairs(text).map(amount).collect()
}

/// `resources` without the zeros that reports list.
pub fn nonzero(resources: &Resources) -> Resources {
    resources.iter().filter(|&(_, n)| n > 0).map(|(name, n)| (name.clone(), n)).collect()
}

fn setting<T>(
    text: &str,
    read: fn(&str, Option<&ResourceName>) -> Result<T, QuotaError>,
) -> PerResource<T> {
    if !text.contains('=') {
        return PerResource::All(read(text, None).unwrap());
    }
    let each = |(name, text)| (resource(name), read(text, Some(&resource(name))).unwrap());
    PerResource::ByResource(pairs(text).map(each).collect())
}

pub fn node(name: &str, resources: &str, labels: &str) -> NodeSpec {
    NodeSpec {
        name: name.into(),
        resources: amounts(resources),
        labels: pairs(labels).map(|(key, value)| (parse(key), value.into())).collect(),
        ..NodeSpec::default()
    }
}

pub fn cordoned(node: NodeSpec) -> NodeSpec {
    NodeSpec { state: NodeState::Cordoned, ..node }
}

pub fn assigned(node: NodeSpec, partition: &str) -> NodeSpec {
    NodeSpec { partition: Some(parse(partition)), ..node }
}

pub struct Queue(pub QueueSpec);

pub fn queue(name: &str) -> Queue {
    Queue(QueueSpec::new(path(name)))
}

impl Queue {
    pub fn max(mut self, text: &str) -> Self {
        self.0.quota.max = setting(text, Max::parse);
        self
    }

    pub fn guaranteed(mut self, text: &str) -> Self {
        self.0.quota.guaranteed = setting(text, Guarantee::parse);
        self
    }

    pub fn max_on(mut self, partition: &str, text: &str) -> Self {
        self.0.partitions.entry(parse(partition)).or_default().max = setting(text, Max::parse);
        self
    }

    pub fn guaranteed_on(mut self, partition: &str, text: &str) -> Self {
        let quota = self.0.partitions.entry(parse(partition)).or_default();
        quota.guaranteed = setting(text, Guarantee::parse);
        self
    }

    pub fn access(self, partitions: &str) -> Self {
        Self(QueueSpec { access: Some(list(partitions)), ..self.0 })
    }

    pub fn home(self, partitions: &str) -> Self {
        Self(QueueSpec { default_partitions: list(partitions), ..self.0 })
    }

    pub fn applications(self, most: u32) -> Self {
        Self(QueueSpec { max_applications: Some(most), ..self.0 })
    }

    pub fn fair(mut self) -> Self {
        self.0.policy.ordering = Some(Ordering::Fair);
        self
    }

    pub fn state(self, state: QueueState) -> Self {
        Self(QueueSpec { state, ..self.0 })
    }

    pub fn unpreemptible(self) -> Self {
        Self(QueueSpec { preemptible: false, ..self.0 })
    }

    pub fn applications_per_user(mut self, most: u32) -> Self {
        self.0.policy.max_applications_per_user = Some(most);
        self
    }

    pub fn sharing(mut self, sharing: UserLimitPolicy) -> Self {
        self.0.policy.sharing = sharing;
        self
    }

    pub fn sharing_on(mut self, partition: &str, sharing: UserLimitPolicy) -> Self {
        self.0.policy.sharing_on.insert(parse(partition), sharing);
        self
    }

    /// Makes children on demand, with the settings of `child`.
    pub fn template(mut self, child: Self) -> Self {
        self.0.policy.template = Some(Box::new(child.0));
        self
    }

    /// Counts as a Kubernetes resource quota does, whose own count is `reported`.
    pub fn admitting(self, reported: &str) -> Self {
        let accounting = QuotaAccounting::Admitted { reported: amounts(reported) };
        Self(QueueSpec { accounting, ..self.0 })
    }
}

pub fn user_max(text: &str) -> UserLimitPolicy {
    UserLimitPolicy { user_max: amounts(text), ..UserLimitPolicy::default() }
}

pub fn user_factor(factor: &str) -> UserLimitPolicy {
    UserLimitPolicy { user_factor: Some(parse(factor)), ..UserLimitPolicy::default() }
}

pub fn minimum_percent(percent: &str) -> UserLimitPolicy {
    UserLimitPolicy { minimum_user_percent: Some(parse(percent)), ..UserLimitPolicy::default() }
}

pub fn driver_share(percent: &str) -> UserLimitPolicy {
    UserLimitPolicy { driver_share: Some(parse(percent)), ..UserLimitPolicy::default() }
}

pub fn preference(selector: &str, weight: u8) -> Preference {
    Preference { selector: parse(selector), weight }
}

/// A named group of waiting tasks, as an application master asks for them.
pub fn request(name: &str, pending: u32, resources: &str) -> GroupSpec {
    GroupSpec { name: name.into(), pending, resources: amounts(resources), ..GroupSpec::default() }
}

pub struct App(pub AppSpec);

pub fn app(id: &str, queue: &str) -> App {
    App(AppSpec::new(id, path(queue)))
}

impl App {
    /// Adds a group of waiting tasks.
    pub fn tasks(mut self, pending: u32, resources: &str) -> Self {
        self.0.groups.push(GroupSpec {
            pending,
            resources: amounts(resources),
            ..Default::default()
        });
        self
    }

    /// Adds a task that already runs.
    pub fn running(self, node: &str, resources: &str) -> Self {
        let task = RunningTask { node: node.into(), name: None };
        self.tasks(0, resources).with(|group| group.running.push(task))
    }

    /// Adds a driver that waits.
    pub fn driver(self, resources: &str) -> Self {
        self.tasks(1, resources).with(|group| group.driver = true)
    }

    /// Changes the group added last.
    pub fn with(mut self, change: impl FnOnce(&mut GroupSpec)) -> Self {
        change(self.0.groups.last_mut().unwrap());
        self
    }

    pub fn selecting(self, selector: &str) -> Self {
        self.with(|group| group.constraints.selector = parse(selector))
    }

    pub fn preferring(self, selector: &str, weight: u8) -> Self {
        self.with(|group| group.constraints.preferred.push(preference(selector, weight)))
    }

    pub fn lasting(self, seconds: u64) -> Self {
        self.with(|group| group.duration = Some(Duration::from_secs(seconds)))
    }

    pub fn group_on(self, partitions: &str) -> Self {
        self.with(|group| group.partitions = list(partitions))
    }

    pub fn on(self, partitions: &str) -> Self {
        Self(AppSpec { partitions: list(partitions), ..self.0 })
    }

    pub fn by(self, user: &str) -> Self {
        Self(AppSpec { user: user.into(), ..self.0 })
    }

    pub fn tagged(self, tags: &str) -> Self {
        let tags = pairs(tags).map(|(key, value)| (key.into(), value.into())).collect();
        Self(AppSpec { tags, ..self.0 })
    }

    pub fn leased(self, seconds: u64) -> Self {
        Self(AppSpec { lease: Some(Duration::from_secs(seconds)), ..self.0 })
    }

    pub fn priority(self, priority: i32) -> Self {
        Self(AppSpec { priority, ..self.0 })
    }

    pub fn gang(self) -> Self {
        Self(AppSpec { gang: true, ..self.0 })
    }

    pub fn within(self, key: &str) -> Self {
        Self(AppSpec { within: Some(parse(key)), ..self.gang().0 })
    }
}

#[derive(Clone, Default)]
pub struct ClusterBuilder(pub ClusterSpec);

pub fn given() -> ClusterBuilder {
    ClusterBuilder::default()
}

impl ClusterBuilder {
    /// An empty `selector` is none.
    pub fn partition(mut self, name: &str, selector: &str) -> Self {
        let selector = (!selector.is_empty()).then(|| parse(selector));
        self.0.config.partitions.push(PartitionSpec {
            name: parse(name),
            selector,
            exclusive: true,
            policy: PartitionPolicy::default(),
        });
        self
    }

    /// A partition `name` of `count` nodes, `name0` and so on, that have the label `pool=name`.
    pub fn pool(self, name: &str, count: usize, resources: &str) -> Self {
        let label = format!("pool={name}");
        self.partition(name, &label).nodes(name, count, resources, &label)
    }

    /// Makes the partition added last lend its idle room.
    pub fn shared(mut self) -> Self {
        self.0.config.partitions.last_mut().unwrap().exclusive = false;
        self
    }

    /// Sets the policy of the partition added last.
    pub fn there(mut self, policy: PartitionPolicy) -> Self {
        self.0.config.partitions.last_mut().unwrap().policy = policy;
        self
    }

    pub fn policy(mut self, policy: PartitionPolicy) -> Self {
        self.0.config.policy = policy;
        self
    }

    pub fn rule(mut self, rule: PlacementRule) -> Self {
        self.0.config.placement.push(rule);
        self
    }

    pub fn partition_by(mut self, key: &str) -> Self {
        self.0.config.partition_by = Some(parse(key));
        self
    }

    pub fn queue(mut self, queue: Queue) -> Self {
        self.0.config.queues.push(queue.0);
        self
    }

    pub fn node(mut self, node: NodeSpec) -> Self {
        self.0.nodes.push(node);
        self
    }

    pub fn nodes(self, stem: &str, count: usize, resources: &str, labels: &str) -> Self {
        (0..count).fold(self, |given, n| given.node(node(&format!("{stem}{n}"), resources, labels)))
    }

    pub fn app(mut self, app: App) -> Self {
        self.0.apps.push(app.0);
        self
    }

    #[track_caller]
    pub fn build(self) -> Cluster {
        Cluster::build(self.0).unwrap()
    }

    /// The cluster after the scheduler has run at time 0.
    #[track_caller]
    pub fn run(self) -> Cluster {
        let mut cluster = self.build();
        run_at(&mut cluster, 0);
        cluster
    }

    #[track_caller]
    pub fn faults(self) -> Vec<String> {
        Cluster::build(self.0).unwrap_err().into_iter().map(|fault| fault.message).collect()
    }
}

/// Moves the clock and schedules until nothing more starts. Returns how many tasks started.
pub fn run_at(cluster: &mut Cluster, seconds: u64) -> usize {
    let (now, mut started) = (ClusterTime(seconds * 1000), 0);
    for _ in 0..100 {
        started += cluster.schedule(now).started as usize;
        if cluster.next_wake().is_none_or(|wake| wake > now) {
            return started;
        }
    }
    panic!("the scheduler never rests at {seconds} s");
}

pub fn matching(selector: &str) -> NodeFilter {
    NodeFilter { selector: parse(selector), ..NodeFilter::default() }
}

pub fn nodes(cluster: &Cluster, selector: &str) -> NodeList {
    query::nodes(cluster, &matching(selector), &NodeOrder::default(), Paging::ALL).unwrap()
}

pub fn names(list: &NodeList) -> Vec<&str> {
    list.items.iter().map(|node| node.name.as_str()).collect()
}

pub fn partition(cluster: &Cluster, name: &str) -> PartitionRow {
    query::partition(cluster, Some(&parse(name))).unwrap()
}

pub fn row(cluster: &Cluster, place: &str) -> QueueRow {
    let (name, partition) =
        place.split_once('@').map_or((place, None), |(q, p)| (q, Some(parse(p))));
    query::queue(cluster, &path(name), partition.as_ref()).unwrap().row
}

pub fn status(cluster: &Cluster, id: &str) -> AppRow {
    query::app(cluster, id, Paging::first(0)).unwrap().app
}

/// The nodes of an application's running tasks, sorted.
pub fn hosts(cluster: &Cluster, id: &str) -> Vec<String> {
    let tasks = query::app(cluster, id, Paging::ALL).unwrap().tasks.items;
    let mut hosts: Vec<_> = tasks.into_iter().map(|task| task.node).collect();
    hosts.sort();
    hosts
}

/// A row's usage, resolved max and headroom of one resource, each limit with where it comes from.
pub fn summary(row: &QueueRow, name: &str) -> String {
    let resource = resource(name);
    let amount = |amounts: &Resources| format::amount(&resource, amounts.get(&resource));
    let max_from = row.resolved_from.get(&resource).map(|queue| format!(" from {}", queue.name()));
    let bound = row.headroom_from[&resource].as_ref().map_or("nodes", QueuePath::name);
    let (used, max, headroom) = (amount(&row.used), row.max_text(&resource), amount(&row.headroom));
    format!(
        "used {used}, max {max}{}, headroom {headroom} by {bound}",
        max_from.unwrap_or_default()
    )
}

/// Asserts that a queue's [`summary`] at `place` is `expected`.
#[track_caller]
pub fn check(cluster: &Cluster, place: &str, resource: &str, expected: &str) {
    assert_eq!(summary(&row(cluster, place), resource), expected, "{resource} of {place}");
}

/// A scheduler called `name`. One other than Allot keeps guarantees as they are written.
pub fn owner_spec(name: SchedulerKind) -> SchedulerProfile {
    let foreign =
        Semantics { is_native: false, guarantees: ExcessGuarantees::AsWritten, ..Semantics::ALLOT };
    let semantics = match name {
        SchedulerKind::Allot => Semantics::ALLOT,
        SchedulerKind::Yarn => {
            Semantics { cluster_guarantee: ClusterGuarantee::SumOfPartitions, ..foreign }
        }
        _ => foreign,
    };
    SchedulerProfile { name, semantics }
}
