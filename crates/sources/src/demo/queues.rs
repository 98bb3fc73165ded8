//! The demo's partitions and queues. They are the same at every size; only amounts scale.

use allot_model::PerResource::Unset;
use allot_model::policy::{
    NodeScoring, Ordering, PartitionPolicy, PlacementRule, QueuePolicy, UserLimitPolicy,
};
use allot_model::spec::{Config, NodeSpec, PartitionSpec, QueueSpec};
use allot_model::{
    Amount, Factor, Guarantee, LabelKey, Max, PartitionName, PerResource, QueuePath, Quota,
    ResourceName,
};

use super::fleet::Pool::{self, A100, General, Highmem, T4};
use super::{DemoResult, parsed};

/// The parent of the queues that are made on demand, one for each user who names no queue.
pub(super) const SANDBOX: &str = "root.sandbox";

/// The lowest GPU max of any queue, so that a small demo does not reject its ordinary gangs.
const MIN_GPU_MAX: Amount = 16;

/// What the configuration depends on: the size of the fleet, and how it is divided.
pub(super) struct ConfigBuilder {
    nodes: usize,
    millicores: Amount,
    a100_gpus: Amount,
    partition_by: Option<LabelKey>,
}

impl ConfigBuilder {
    pub fn new(nodes: &[NodeSpec], partition_by: Option<LabelKey>) -> Self {
        Self {
            nodes: nodes.len(),
            millicores: Pool::ALL.iter().map(|pool| pool.total(nodes, &ResourceName::cpu())).sum(),
            a100_gpus: A100.total(nodes, &ResourceName::gpu()),
            partition_by,
        }
    }

    /// The partitions that work for `pool` asks for: none where a label makes the partitions.
    pub fn partitions_of(&self, pool: Pool) -> DemoResult<Vec<PartitionName>> {
        Ok(if self.partition_by.is_some() { Vec::new() } else { vec![parsed(pool.partition())?] })
    }

    /// The most GPUs that `root.research.students` may hold across the cluster.
    pub fn student_gpus(&self) -> Amount {
        (self.a100_gpus / 8).max(MIN_GPU_MAX)
    }

    pub fn config(&self) -> DemoResult<Config> {
        let mut partitions = Vec::new();
        for pool in Pool::ALL {
            if let (Some(selector), None) = (pool.selector(), &self.partition_by) {
                let (name, selector) = (parsed(pool.partition())?, Some(parsed(selector)?));
                let packing = (pool == A100).then_some(NodeScoring::Pack);
                let policy = PartitionPolicy { packing, ..PartitionPolicy::default() };
                // T4 nodes have far more CPU than their GPU work asks for, so they lend it.
                partitions.push(PartitionSpec { name, selector, exclusive: pool != T4, policy });
            }
        }
        let queues = self.queues().into_iter().map(|queue| self.spec(queue));
        let queues = queues.collect::<Result<_, _>>()?;
        let queue = format!("{SANDBOX}.{{user}}");
        let placement = vec![PlacementRule { queue, ..Default::default() }];
        let partition_by = self.partition_by.clone();
        Ok(Config { partitions, partition_by, queues, placement, ..Config::default() })
    }

    fn queues(&self) -> Vec<QueueSettings> {
        let sixteenths = |count: Amount| self.a100_gpus * count / 16;
        let a100s = |count| gpus(Guarantee::Amount(sixteenths(count)));
        let max_a100s = |count| gpus(Max::Amount(sixteenths(count).max(MIN_GPU_MAX)));
        let cores = (self.millicores * 2 / 5).next_multiple_of(100_000);
        let max_cores = PerResource::ByResource([(ResourceName::cpu(), Max::Amount(cores))].into());
        let applications = u32::try_from(self.nodes / 10).unwrap_or(u32::MAX).max(20);
        vec![
            QueueSettings { access: Some(&[A100, T4]), ..queue("root.research") }
                .cluster_wide(percent(30), NO_MAX)
                .on(General, percent(20), max_percent(40))
                .on(A100, a100s(8), max_a100s(10))
                .on(T4, weight(1), max_percent(50)),
            queue("root.research.language").cluster_wide(weight(3), NO_MAX).on(
                A100,
                a100s(4),
                NO_MAX,
            ),
            QueueSettings {
                default_pool: Some(A100),
                applications: Some(applications),
                ..queue("root.research.vision")
            }
            .cluster_wide(weight(2), NO_MAX)
            .on(A100, a100s(2), max_a100s(6))
            .on(T4, percent(60), NO_MAX),
            QueueSettings { policy: self.students(), ..queue("root.research.students") }
                .cluster_wide(Unset, gpus(Max::Amount(self.student_gpus())))
                .on(General, Unset, max_percent(10))
                .on(A100, Unset, max_percent(10)),
            QueueSettings { access: Some(&[A100, T4]), ..queue("root.product") }
                .cluster_wide(percent(40), NO_MAX)
                .on(General, percent(40), NO_MAX)
                .on(A100, a100s(6), NO_MAX)
                .on(T4, weight(3), NO_MAX),
            queue("root.product.ranking")
                .cluster_wide(weight(2), NO_MAX)
                .on(General, weight(3), NO_MAX)
                .on(A100, a100s(4), NO_MAX)
                .on(T4, weight(1), NO_MAX),
            QueueSettings { preemptible: false, ..queue("root.product.search") }
                .cluster_wide(weight(1), NO_MAX)
                .on(General, weight(2), max_percent(25))
                .on(A100, a100s(2), max_a100s(3))
                .on(T4, weight(1), NO_MAX),
            QueueSettings { access: Some(&[Highmem]), ..queue("root.data") }
                .cluster_wide(percent(20), max_cores)
                .on(General, percent(25), max_percent(50))
                .on(Highmem, percent(100), NO_MAX),
            QueueSettings { policy: etl(), ..queue("root.data.etl") }
                .on(General, weight(3), NO_MAX)
                .on(Highmem, percent(30), NO_MAX),
            queue("root.data.analytics").on(General, weight(1), max_percent(30)).on(
                Highmem,
                percent(70),
                NO_MAX,
            ),
            QueueSettings { access: Some(&[]), ..queue("root.platform") }
                .cluster_wide(percent(10), NO_MAX)
                .on(General, percent(10), NO_MAX),
            queue("root.platform.ci").on(General, percent(60), max_percent(5)),
            QueueSettings { preemptible: false, ..queue("root.platform.services") }.on(
                General,
                percent(40),
                NO_MAX,
            ),
            QueueSettings { access: Some(&[]), policy: sandbox(), ..queue(SANDBOX) }
                .cluster_wide(Unset, max_percent(10)),
            queue("root.archive").cluster_wide(Unset, PerResource::All(Max::Amount(0))),
        ]
    }

    /// The students' queue has twelve users, each limited to a ninth of a core per cluster node.
    fn students(&self) -> QueuePolicy {
        let cores = (self.nodes as Amount / 9).max(22);
        let user_max = [(ResourceName::cpu(), cores * 1000)].into_iter().collect();
        let sharing = UserLimitPolicy { user_max, ..UserLimitPolicy::default() };
        QueuePolicy { ordering: Some(Ordering::Fair), sharing, ..QueuePolicy::default() }
    }

    fn spec(&self, queue: QueueSettings) -> DemoResult<QueueSpec> {
        let mut spec = QueueSpec {
            quota: queue.cluster,
            max_applications: queue.applications,
            preemptible: queue.preemptible,
            policy: queue.policy,
            ..QueueSpec::new(parsed(queue.path)?)
        };
        if self.partition_by.is_none() {
            let name = |pool: &Pool| parsed::<PartitionName>(pool.partition());
            let names = |pools: &[Pool]| pools.iter().map(name).collect::<Result<Vec<_>, _>>();
            spec.access = queue.access.map(names).transpose()?;
            spec.default_partitions = names(queue.default_pool.as_slice())?;
            for (pool, quota) in queue.pools {
                spec.partitions.insert(name(&pool)?, quota);
            }
        }
        Ok(spec)
    }
}

/// A queue's settings, by pool.
#[derive(Default)]
struct QueueSettings {
    path: &'static str,
    cluster: Quota,
    pools: Vec<(Pool, Quota)>,
    access: Option<&'static [Pool]>,
    default_pool: Option<Pool>,
    applications: Option<u32>,
    preemptible: bool,
    policy: QueuePolicy,
}

impl QueueSettings {
    fn cluster_wide(self, guaranteed: PerResource<Guarantee>, max: PerResource<Max>) -> Self {
        Self { cluster: Quota { guaranteed, max }, ..self }
    }

    fn on(mut self, pool: Pool, guaranteed: PerResource<Guarantee>, max: PerResource<Max>) -> Self {
        self.pools.push((pool, Quota { guaranteed, max }));
        self
    }
}

const NO_MAX: PerResource<Max> = Unset;

fn queue(path: &'static str) -> QueueSettings {
    QueueSettings { path, preemptible: true, ..QueueSettings::default() }
}

fn etl() -> QueuePolicy {
    let sharing =
        UserLimitPolicy { driver_share: Some(Factor::whole(5)), ..UserLimitPolicy::default() };
    QueuePolicy { sharing, ..QueuePolicy::default() }
}

fn sandbox() -> QueuePolicy {
    let quota = Quota { guaranteed: Unset, max: max_percent(50) };
    let template = QueueSpec { quota, ..QueueSpec::new(QueuePath::root()) };
    QueuePolicy { template: Some(Box::new(template)), ..QueuePolicy::default() }
}

fn percent(percent: u32) -> PerResource<Guarantee> {
    PerResource::All(Guarantee::Percent(Factor::whole(percent)))
}

fn weight(weight: u32) -> PerResource<Guarantee> {
    PerResource::All(Guarantee::Weight(Factor::whole(weight)))
}

fn max_percent(percent: u32) -> PerResource<Max> {
    PerResource::All(Max::Percent(Factor::whole(percent)))
}

fn gpus<T>(setting: T) -> PerResource<T> {
    PerResource::ByResource([(ResourceName::gpu(), setting)].into())
}
