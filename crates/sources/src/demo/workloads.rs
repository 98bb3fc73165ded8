//! The kinds of work that the demo runs.
//!
//! The figures are chosen so that, whatever is drawn at random, `highmem` is asked for more than it
//! has, and `root.research` meets its max on `a100` before the nodes there run out. Builds ask for
//! more than their max on `default`, and borrow the rest on `t4` until T4 work wants it back. The
//! large tasks of `assemble` get their room on `highmem` only by reserving or preempting.

use std::ops::RangeInclusive;
use std::time::Duration;

use allot_model::Toleration;
use allot_model::spec::{AppSpec, Constraints, GroupSpec, Preference};
use fastrand::Rng;

use super::fleet::Pool::{self, A100, General, Highmem, T4};
use super::fleet::{ZONE, resources};
use super::queues::ConfigBuilder;
use super::{DemoResult, parsed};

/// The queue whose work never ends.
pub(super) const SERVICES_QUEUE: &str = "root.platform.services";
/// The id of the gang that is rejected, and stays listed.
pub(super) const OVERSIZED_GANG_ID: &str = "thesis-llm";
/// The queue whose work would run on the shared partition too.
const BORROWING_QUEUE: &str = "root.platform.ci";

const RESEARCHERS: [&str; 12] = [
    "aisha", "bruno", "chen", "dana", "emeka", "freya", "goran", "hana", "ines", "jamal", "kenji",
    "lucia",
];
/// They name no queue, so each gets one in the sandbox.
const DEVELOPERS: [&str; 3] = ["maya", "noor", "oscar"];

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

const SPOT: &str = "karpenter.sh/capacity-type=spot";
const ON_DEMAND: &str = "karpenter.sh/capacity-type=on-demand";
const ARM: &str = "kubernetes.io/arch=arm64";
const X86: &str = "kubernetes.io/arch=amd64";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum WorkloadShape {
    /// Replicas that run for long.
    Service,
    /// Tasks that start one by one, as room frees up.
    Batch,
    /// A driver and its executors.
    DriverAndExecutors,
    /// Workers that start together, in one zone.
    Gang,
}

#[derive(Debug)]
pub(super) struct WorkloadProfile {
    name: &'static str,
    /// With `root`, the placement rule chooses the queue.
    queue: &'static str,
    /// How many of every 200 live applications are of this kind.
    pub share: u32,
    shape: WorkloadShape,
    pool: Pool,
    /// A node selector, beside that of the pool.
    selector: &'static str,
    tasks: RangeInclusive<u32>,
    /// Each task's millicores, GiB and GPUs.
    size: (u32, u32, u32),
    /// How long a task runs; `None` if it never ends.
    seconds: Option<RangeInclusive<u64>>,
}

#[rustfmt::skip]
static KINDS: [WorkloadProfile; 22] = {
    use WorkloadShape::{Batch, DriverAndExecutors, Gang, Service};
    [
        WorkloadProfile { name: "query-shard", queue: "root.product.search",    share: 24, shape: Service, pool: General, selector: ON_DEMAND, tasks: 16..=32, size: (1000, 3, 0),   seconds: Some(DAY..=7 * DAY) },
        WorkloadProfile { name: "ranker",      queue: "root.product.ranking",   share: 26, shape: Service, pool: General, selector: X86,       tasks: 16..=36, size: (1250, 4, 0),   seconds: Some(6 * HOUR..=3 * DAY) },
        WorkloadProfile { name: "gateway",     queue: SERVICES_QUEUE,           share: 18, shape: Service, pool: General, selector: "",        tasks: 12..=32, size: (250, 1, 0),    seconds: None },
        WorkloadProfile { name: "build",       queue: "root.platform.ci",       share: 20, shape: Batch,   pool: General, selector: SPOT,      tasks: 10..=30, size: (1000, 2, 0),   seconds: Some(15..=90) },
        WorkloadProfile { name: "ingest",      queue: "root.data.etl",          share: 30, shape: DriverAndExecutors,  pool: General, selector: "",        tasks: 16..=44, size: (1000, 3, 0),   seconds: Some(2 * MINUTE..=20 * MINUTE) },
        WorkloadProfile { name: "report",      queue: "root.data.analytics",    share: 10, shape: DriverAndExecutors,  pool: General, selector: ARM,       tasks: 10..=30, size: (1500, 4, 0),   seconds: Some(30..=5 * MINUTE) },
        WorkloadProfile { name: "tokenize",    queue: "root.research.language", share: 8,  shape: Batch,   pool: General, selector: X86,       tasks: 16..=32, size: (2000, 4, 0),   seconds: Some(5 * MINUTE..=40 * MINUTE) },
        WorkloadProfile { name: "sweep",       queue: "root.research.students", share: 10, shape: Batch,   pool: General, selector: "",        tasks: 8..=28,  size: (500, 2, 0),    seconds: Some(3 * MINUTE..=HOUR) },
        WorkloadProfile { name: "scratch",     queue: "root",                   share: 2,  shape: Batch,   pool: General, selector: "",        tasks: 8..=28,  size: (500, 2, 0),    seconds: Some(3 * MINUTE..=HOUR) },
        WorkloadProfile { name: "backfill",    queue: "root.archive",           share: 2,  shape: Batch,   pool: General, selector: "",        tasks: 8..=16,  size: (2000, 8, 0),   seconds: Some(HOUR..=6 * HOUR) },
        WorkloadProfile { name: "graph",       queue: "root.data.analytics",    share: 10, shape: Batch,   pool: Highmem, selector: "",        tasks: 20..=28, size: (3000, 32, 0),  seconds: Some(4 * MINUTE..=12 * MINUTE) },
        WorkloadProfile { name: "join",        queue: "root.data.etl",          share: 6,  shape: Batch,   pool: Highmem, selector: "",        tasks: 16..=24, size: (2000, 32, 0),  seconds: Some(4 * MINUTE..=12 * MINUTE) },
        WorkloadProfile { name: "assemble",    queue: "root.data.etl",          share: 2,  shape: Batch,   pool: Highmem, selector: "",        tasks: 4..=6,   size: (16000, 256, 0), seconds: Some(2 * MINUTE..=5 * MINUTE) },
        WorkloadProfile { name: "pretrain",    queue: "root.research.language", share: 6,  shape: Gang,    pool: A100,    selector: "",        tasks: 5..=8,   size: (16000, 192, 2), seconds: Some(10 * MINUTE..=HOUR) },
        WorkloadProfile { name: "train-vit",   queue: "root.research.vision",   share: 6,  shape: Batch,   pool: A100,    selector: "",        tasks: 4..=8,   size: (8000, 96, 1),  seconds: Some(2 * MINUTE..=15 * MINUTE) },
        WorkloadProfile { name: "finetune",    queue: "root.research.students", share: 2,  shape: Batch,   pool: A100,    selector: "",        tasks: 1..=3,   size: (6000, 48, 1),  seconds: Some(MINUTE..=10 * MINUTE) },
        WorkloadProfile { name: "train-rank",  queue: "root.product.ranking",   share: 3,  shape: Gang,    pool: A100,    selector: "",        tasks: 4..=8,   size: (8000, 96, 1),  seconds: Some(3 * MINUTE..=20 * MINUTE) },
        WorkloadProfile { name: "distil",      queue: "root.product.search",    share: 1,  shape: Batch,   pool: A100,    selector: "",        tasks: 4..=8,   size: (8000, 64, 1),  seconds: Some(2 * MINUTE..=10 * MINUTE) },
        WorkloadProfile { name: "embed",       queue: "root.product.search",    share: 4,  shape: Batch,   pool: T4,      selector: "",        tasks: 2..=6,   size: (8000, 32, 1),  seconds: Some(30..=4 * MINUTE) },
        WorkloadProfile { name: "score",       queue: "root.product.ranking",   share: 6,  shape: Service, pool: T4,      selector: ON_DEMAND, tasks: 2..=4,   size: (6000, 24, 1),  seconds: Some(HOUR..=DAY) },
        WorkloadProfile { name: "segment",     queue: "root.research.vision",   share: 2,  shape: Batch,   pool: T4,      selector: "",        tasks: 3..=7,   size: (8000, 32, 1),  seconds: Some(MINUTE..=6 * MINUTE) },
        WorkloadProfile { name: "notebook",    queue: "root.research.students", share: 2,  shape: Batch,   pool: T4,      selector: "",        tasks: 1..=2,   size: (4000, 16, 1),  seconds: Some(10 * MINUTE..=2 * HOUR) },
    ]
};

/// Generates random applications of one profile.
#[derive(Debug)]
pub(super) struct Workload {
    pub kind: &'static WorkloadProfile,
    template: AppSpec,
}

pub(super) fn all(builder: &ConfigBuilder) -> DemoResult<Vec<Workload>> {
    KINDS.iter().map(|kind| Ok(Workload { kind, template: kind.template(builder)? })).collect()
}

/// A gang that asks for twice the GPUs that its queue may ever hold.
pub(super) fn oversized_gang(builder: &ConfigBuilder) -> DemoResult<AppSpec> {
    let tasks = u32::try_from(builder.student_gpus() / 4).unwrap_or(u32::MAX);
    let kind = WorkloadProfile {
        name: OVERSIZED_GANG_ID,
        queue: "root.research.students",
        share: 0,
        shape: WorkloadShape::Gang,
        pool: A100,
        selector: "",
        tasks: tasks..=tasks,
        size: (64000, 768, 8),
        seconds: None,
    };
    Ok(AppSpec { user: RESEARCHERS[6].into(), ..kind.template(builder)? })
}

/// How long ago `app` may have been submitted, given that it has not ended yet.
pub(super) fn age(app: &AppSpec, rng: &mut Rng) -> Duration {
    let life = app.groups.iter().find_map(|group| group.duration);
    life.unwrap_or(Duration::from_secs(21 * DAY)).mul_f64(rng.f64())
}

impl Workload {
    /// One application, with `serial` in its id.
    pub fn draw(&self, serial: u64, rng: &mut Rng) -> AppSpec {
        let (kind, mut app) = (self.kind, self.template.clone());
        app.id = format!("{}-{serial}", kind.name);
        app.user = if app.queue.as_str().starts_with("root.research.") {
            RESEARCHERS[usize::from(rng.u8(1..=12)) - 1].into()
        } else if app.queue.depth() == 0 {
            DEVELOPERS[usize::from(rng.u8(1..=3)) - 1].into()
        } else {
            format!("svc-{}", app.queue.name())
        };
        let duration = kind.seconds.clone().map(|seconds| Duration::from_secs(rng.u64(seconds)));
        for group in &mut app.groups {
            group.duration = duration;
            if !group.driver {
                group.pending = rng.u32(kind.tasks.clone());
            }
        }
        app
    }

    /// The inverse of `draw`: the serial number in `id`, if that is an id of this workload.
    pub fn serial_of(&self, id: &str) -> Option<u64> {
        id.strip_prefix(self.kind.name)?.strip_prefix('-')?.parse::<u32>().ok().map(u64::from)
    }
}

impl WorkloadProfile {
    pub fn is_service(&self) -> bool {
        self.shape == WorkloadShape::Service
    }

    fn template(&self, builder: &ConfigBuilder) -> DemoResult<AppSpec> {
        let (millicores, gibibytes, gpus) = self.size;
        let name = match self.shape {
            WorkloadShape::Service => "replica",
            WorkloadShape::Batch | WorkloadShape::Gang => "worker",
            WorkloadShape::DriverAndExecutors => "executor",
        };
        let mut groups = vec![GroupSpec {
            name: name.into(),
            resources: resources(millicores, gibibytes, gpus),
            constraints: self.constraints(self.selector)?,
            pending: *self.tasks.start(),
            ..GroupSpec::default()
        }];
        if self.shape == WorkloadShape::DriverAndExecutors {
            let steady = Preference { selector: parsed(ON_DEMAND)?, weight: 100 };
            let driver = GroupSpec {
                name: "driver".into(),
                resources: resources(1000, 2, 0),
                constraints: Constraints { preferred: vec![steady], ..self.constraints("")? },
                driver: true,
                pending: 1,
                ..GroupSpec::default()
            };
            groups.insert(0, driver);
        }
        let gang = self.shape == WorkloadShape::Gang;
        Ok(AppSpec {
            priority: if self.is_service() { 10 } else { 0 },
            partitions: builder.partitions_of(self.pool)?,
            gang,
            within: gang.then(|| parsed(ZONE)).transpose()?,
            groups,
            ..AppSpec::new(self.name, parsed(self.queue)?)
        })
    }

    fn constraints(&self, selector: &str) -> DemoResult<Constraints> {
        let terms = self.pool.selector().into_iter().chain([selector]);
        let terms: Vec<_> = terms.filter(|term| !term.is_empty()).collect();
        let lender_taint = if self.queue == BORROWING_QUEUE { T4.taint() } else { None };
        let taints = self.pool.taint().into_iter().chain(lender_taint);
        let tolerations =
            taints.map(|taint| Toleration { key: Some(taint.key.into()), ..Default::default() });
        Ok(Constraints {
            selector: parsed(&terms.join(","))?,
            tolerations: tolerations.collect(),
            ..Constraints::default()
        })
    }
}
