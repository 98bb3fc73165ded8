//! The arithmetic of the history, on a clock that the tests set.

use std::fmt::Write;
use std::sync::Arc;

use allot_core::Cluster;
use allot_model::owner::Figure;
use allot_model::query::Paging;
use allot_model::report::{SourceStatus, UsageHistory, UsageReport};
use allot_model::spec::{ClusterSpec, QueueSpec, ReportedNode, ReportedQueue, ReportedUsage};
use allot_model::{Params, PartitionName, QueuePath, ResourceName};

use super::archive::{self, DAY, HOUR, MAX_FRAMES, MINUTE};
use super::frame::{Frame, RecordKind};
use super::sampler::SamplerState;
use super::{HistoryReader, SamplerOptions, sample};
use crate::{Snapshot, Store, Writers};

/// 2026-01-01, at midnight.
const START: u64 = 1_767_225_600;

const CLUSTER: &str = "
partitions: [{name: gpu, selector: accelerator}]
queues:
  - name: lab
    partitions: {gpu: {guaranteed: {nvidia.com/gpu: 4}, max: {nvidia.com/gpu: 10}}}
    queues: [{name: vision}, {name: speech}]
  - {name: labour}
nodes:
  - {name: a, labels: {accelerator: a100, rack: r1}, resources: {cpu: 64, nvidia.com/gpu: 8}}
  - {name: t, labels: {accelerator: t4, rack: r1}, resources: {cpu: 16, nvidia.com/gpu: 4}}
  - {name: c, labels: {rack: r1}, resources: {cpu: 32}}
  - {name: old, state: cordoned, labels: {rack: r1}, resources: {cpu: 8}}
";

/// A task that runs: its queue, user, node, cores and GPUs.
type Task<'a> = (&'a str, &'a str, &'a str, u32, u32);

const BUSY: [Task; 3] =
    [("lab.vision", "u1", "a", 8, 6), ("lab.speech", "u2", "t", 2, 1), ("labour", "", "old", 3, 0)];
const QUIET: [Task; 1] = [("lab.vision", "u2", "a", 1, 2)];

fn load(text: &str) -> Snapshot {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let cluster = allot_sources::loader::load(&[file.path().into()], None).unwrap().cluster;
    let source = SourceStatus { name: "main".into(), live: true, ..SourceStatus::default() };
    Snapshot::new(cluster, source)
}

fn with_tasks(cluster: &str, tasks: &[Task]) -> Snapshot {
    let mut text = format!("{cluster}applications:\n");
    for (number, (queue, user, node, cpu, gpus)) in tasks.iter().enumerate() {
        let task = format!("{{node: {node}, resources: {{cpu: {cpu}, nvidia.com/gpu: {gpus}}}}}");
        let app = format!("id: app{number}, queue: root.{queue}, user: '{user}', tasks: [{task}]");
        writeln!(text, "  - {{{app}}}").unwrap();
    }
    load(&text)
}

/// Writers whose sampler runs only when the test tells it to.
struct TestServer {
    writers: Writers,
    sampler: SamplerState,
    now: u64,
}

impl TestServer {
    fn on(store: Store, now: u64, labels: &[&str]) -> Self {
        let (writers, labels) =
            (Writers::new(store), labels.iter().map(|key| key.parse().unwrap()));
        let options = SamplerOptions { interval: 5 * MINUTE, labels: labels.collect() };
        Self { sampler: SamplerState::new(writers.clone(), options), writers, now }
    }

    fn new() -> Self {
        Self::on(Store::default(), START, &[])
    }

    /// Samples now, and then every 5 minutes or sooner, until `seconds` have passed.
    fn pass(&mut self, seconds: u64) {
        let end = self.now + seconds;
        self.sampler.run(self.now);
        while self.now < end {
            self.now = end.min(self.now + 5 * MINUTE);
            self.sampler.run(self.now);
        }
    }

    fn run(&mut self, tasks: &[Task], seconds: u64) {
        self.writers.snapshots().publish(with_tasks(CLUSTER, tasks));
        self.pass(seconds);
    }

    fn history(&self) -> HistoryReader {
        HistoryReader::new(self.writers.history_store(), self.writers.snapshots(), self.now)
    }

    fn usage(&self, query: &str) -> UsageReport {
        self.history().hours(&Params::parse(query), Paging::ALL).unwrap()
    }

    /// Each row's hours of `resource`: `a100 6, t4 1`.
    fn hours(&self, resource: &str, query: &str) -> String {
        let name = ResourceName::lenient(resource).unwrap();
        let rows = self.usage(&format!("resource={resource}&{query}")).items;
        let rows =
            rows.iter().map(|row| format!("{} {}", row.part.title(), row.usage.hours[&name]));
        rows.collect::<Vec<_>>().join(", ")
    }

    fn chart(&self, query: &str) -> Arc<UsageHistory> {
        self.history().chart(&Params::parse(query)).unwrap()
    }

    /// The stretches of time that have points, in seconds from the start.
    fn stretches(&self) -> Vec<(u64, u64)> {
        let points = &self.chart("").points;
        let runs = points.chunk_by(|left, right| left.to == right.from);
        runs.map(|run| (run[0].from - START, run[run.len() - 1].to - START)).collect()
    }

    fn frames(&self) -> usize {
        self.writers.history_store().0.store.read(|db| archive::headers(db, "main")).unwrap().len()
    }
}

#[test]
fn resource_hours_are_exact_before_and_after_downsampling() {
    let mut server = TestServer::new();
    server.run(&BUSY, HOUR / 2);
    server.run(&QUIET, HOUR);
    let counts = [
        ("gpu", "", "root.lab.vision 5, root.lab.speech 0.5, root.labour 0"),
        ("cpu", "depth=1", "root.lab 6, root.labour 1.5"),
        ("cpu", "queue=lab", "root.lab.vision 5, root.lab.speech 1"),
        ("cpu", "partition=default", "root.labour 1.5"),
        ("cpu", "by=partition", "gpu 6, default 1.5"),
        ("cpu", "by=user", "u1 4, u2 2, (unknown) 1.5"),
        ("gpu", "label=accelerator", "a100 5, t4 0.5, (none) 0"),
        ("gpu", "label=accelerator&value=t4", "root.lab.speech 0.5"),
    ];
    let mut frames = vec![server.frames()];
    for later in [0, 3 * HOUR, 9 * HOUR, 2 * DAY, 10 * DAY, 40 * DAY] {
        server.now += later;
        archive::downsample(&server.writers.history_store().0.store, "main", server.now).unwrap();
        frames.push(server.frames());
        for (resource, query, expected) in counts {
            assert_eq!(server.hours(resource, &format!("range=1y&{query}")), expected, "{query}");
        }
        let UsageReport { period, sum, items, .. } = server.usage("range=1y&label=accelerator");
        let gpu = ResourceName::gpu();
        assert_eq!(period.observed_seconds, 90 * MINUTE);
        assert_eq!(sum.amount_seconds.get(&gpu), 7 * 1800 + 2 * 3600);
        assert_eq!((sum.peak.unwrap().get(&gpu), sum.capacity_hours.unwrap()[&gpu]), (7, 18.0));
        assert_eq!(items[0].usage.peak.as_ref().unwrap().get(&gpu), 6);
    }
    assert_eq!(frames, [90, 90, 18, 6, 2, 1, 1]);
}

#[test]
fn a_point_is_a_mean_over_time_with_its_peak_and_its_limits() {
    let mut server = TestServer::new();
    server.run(&BUSY, 3 * MINUTE);
    server.run(&QUIET, 12 * MINUTE);
    let point = |query: &str| {
        let chart = server.chart(&format!("resource=gpu&{query}"));
        let [point] = chart.points.as_slice() else { panic!("{chart:?}") };
        (point.used, point.peak, point.guaranteed, point.max, point.capacity)
    };
    assert_eq!(point("queue=lab&partition=gpu"), (3.0, 7, Some(4.0), Some(10), None));
    assert_eq!(point("queue=lab.speech&partition=gpu"), (0.2, 1, Some(0.0), Some(10), None));
    assert_eq!(point("queue=lab"), (3.0, 7, Some(0.0), None, None));
    assert_eq!(point("partition=gpu"), (3.0, 7, None, None, Some(12.0)));
    assert_eq!(point("label=accelerator&value=a100"), (2.8, 6, None, None, Some(8.0)));

    let split = server.chart("resource=gpu&by=queue&limit=1");
    let titles: Vec<_> = split.parts.iter().map(|part| part.title()).collect();
    assert_eq!(
        (titles, &split.points[0].parts),
        (vec!["root.lab.vision", "(other)"], &vec![2.8, 0.2])
    );

    let point = &server.chart("resource=gpu&queue=lab").points[0];
    assert_eq!((point.from, point.to, point.observed_seconds), (START, START + 900, 900));
    let UsageReport { period, items, .. } = server.usage("by=user&range=15m");
    assert_eq!((period.from, period.to, period.observed_seconds), (START, START + 900, 900));
    let (usage, names) = (&items[0].usage, [ResourceName::cpu(), ResourceName::gpu()]);
    assert_eq!((items[0].part.title(), &period.resources[..]), ("u1", &names[..]));
    assert_eq!(names.each_ref().map(|name| usage.hours[name]), [0.4, 0.3]);
    assert_eq!(names.each_ref().map(|name| usage.peak.as_ref().unwrap().get(name)), [8000, 6]);
}

#[test]
fn a_stale_source_and_a_stalled_process_leave_gaps() {
    let mut server = TestServer::new();
    let source = SourceStatus { name: "main".into(), ..SourceStatus::default() };
    server.writers.snapshots().register_source(source);
    server.pass(600);
    assert_eq!(server.usage("").period.observed_seconds, 0);
    server.run(&BUSY, 600);
    server.writers.snapshots().mark_stale("main", "it is down");
    server.pass(600);
    server.run(&BUSY, 600);
    server.now += 1200;
    server.pass(600);
    assert_eq!(server.stretches(), [(600, 1200), (1800, 2400), (3600, 4200)]);
    assert_eq!(server.hours("gpu", "label=accelerator"), "a100 3, t4 0.5, (none) 0");
    assert!(server.chart("resource=gpu").points.iter().all(|point| point.used == 7.0));
}

#[test]
fn an_attached_source_counts_only_up_to_its_latest_reading() {
    let mut server = TestServer::new();
    let mut read_then_wait = |seconds| {
        let mut snapshot = with_tasks(CLUSTER, &BUSY);
        snapshot.source.read_at = Some(server.now);
        server.writers.snapshots().publish(snapshot);
        server.pass(seconds);
    };
    // After its second reading it hangs, with no error.
    [120, 3480, 60, 600].into_iter().for_each(&mut read_then_wait);
    assert_eq!(server.stretches(), [(0, 120), (3600, 3660)]);
}

#[test]
fn it_outlasts_a_restart_and_counts_no_second_twice() {
    let folder = tempfile::tempdir().unwrap();
    // The second run starts in the first one's last minute, and the third with the clock set back.
    for (start, seconds) in [(0, 80), (100, 80), (30, 60)] {
        let mut server = TestServer::on(Store::open(folder.path()).unwrap(), START + start, &[]);
        server.run(&BUSY, seconds);
        server.writers.history_store().save(None);
    }
    let mut server = TestServer::on(Store::open(folder.path()).unwrap(), START + HOUR, &[]);
    server.run(&BUSY, 0);
    let UsageReport { period, sum, .. } = server.usage("");
    assert_eq!((period.observed_seconds, period.durable, period.notes.len()), (160, true, 0));
    assert_eq!(sum.amount_seconds.get(&ResourceName::gpu()), 7 * 160);
}

#[test]
fn what_a_source_hides_is_unknown() {
    let (mut snapshot, used) = (load(CLUSTER), || "cpu=4".parse().unwrap());
    let (borrowed, reserved, pending, pending_tasks) = Default::default();
    let (path, partition) = ("root.labour".parse().unwrap(), PartitionName::default());
    let queue =
        ReportedQueue { path, partition, used: used(), borrowed, reserved, pending, pending_tasks };
    let node = ReportedNode { name: "t".into(), used: used(), ..ReportedNode::default() };
    let figures = ReportedUsage { nodes: vec![node], queues: vec![queue], ..Default::default() };
    snapshot.cluster =
        Cluster::build(ClusterSpec { figures, ..snapshot.cluster.describe() }).unwrap();
    let mut server = TestServer::new();
    server.writers.snapshots().publish(snapshot);
    server.pass(HOUR / 4);
    assert_eq!(server.hours("cpu", ""), "root.labour 1");
    assert_eq!(server.hours("cpu", "by=user"), "(unknown) 1");
    assert_eq!(server.hours("cpu", "label=accelerator&value=t4"), "(unknown) 1");
}

#[test]
fn a_queue_whose_use_is_hidden_is_not_observed_and_hidden_limits_are_not_recorded() {
    let mut snapshot = load(CLUSTER);
    let mut spec = snapshot.cluster.describe();
    let node =
        ReportedNode { name: "c".into(), used: "cpu=4".parse().unwrap(), ..Default::default() };
    spec.figures.nodes.push(node);
    if spec.config.queues.iter().all(|queue| queue.path.depth() > 0) {
        spec.config.queues.insert(0, QueueSpec::new(QueuePath::root()));
    }
    for queue in &mut spec.config.queues {
        let figure = match queue.path.as_str() {
            "root" | "root.labour" => Figure::Used,
            "root.lab.vision" => Figure::Guaranteed,
            _ => continue,
        };
        queue.unreported.insert(PartitionName::default(), vec![figure]);
    }
    snapshot.cluster = Cluster::build(spec).unwrap();
    let mut server = TestServer::new();
    server.writers.snapshots().publish(snapshot);
    server.pass(HOUR / 4);
    assert_eq!(server.hours("cpu", ""), "(unknown) 1");
    let guarantee = |queue: &str| {
        let chart = server.history().chart(&Params::default().with("queue", queue)).unwrap();
        chart.points.first().map(|point| point.guaranteed)
    };
    assert_eq!(
        ["labour", "lab.vision", "lab.speech"].map(guarantee),
        [None, Some(None), Some(Some(0.0))]
    );
}

#[test]
fn labels_that_divide_the_nodes_are_recorded_and_others_on_request() {
    let recorded = |asked: &[&str]| {
        let mut server = TestServer::on(Store::default(), START, asked);
        server.run(&BUSY, MINUTE);
        let period = server.usage("label=rack").period;
        let keys: Vec<_> = period.labels.iter().map(|key| key.as_str()).collect();
        (keys.join(" "), period.observed_seconds, period.notes[0].contains("--history-label rack"))
    };
    assert_eq!(recorded(&[]), ("accelerator".into(), 0, true));
    assert_eq!(recorded(&["rack"]), ("rack accelerator".into(), MINUTE, false));
}

#[test]
fn past_its_bounds_the_least_users_become_other_and_sums_stay_exact() {
    let mut server = TestServer::new();
    let (most, bytes) = RecordKind::Users.limits();
    // Each minute has users of its own, and the second has too many bytes as well.
    for stem in ["u".into(), "x".repeat(200)] {
        let users: Vec<_> = (0..most + 20).map(|number| format!("{stem}{number}")).collect();
        let mut tasks: Vec<Task> =
            users.iter().map(|user| ("labour", &**user, "c", 2, 0)).collect();
        tasks.push(("labour", "one-gpu", "a", 1, 1));
        server.run(&tasks, MINUTE);
    }
    let store = server.writers.history_store().0.store.clone();
    for later in [0, DAY] {
        server.now += later;
        archive::downsample(&store, "main", server.now).unwrap();
        let UsageReport { sum, items, .. } = server.usage("by=user&range=7d");
        let cpu = ResourceName::cpu();
        let rows: u128 = items.iter().map(|row| row.usage.amount_seconds.get(&cpu)).sum();
        assert_eq!([rows, sum.amount_seconds.get(&cpu)], [(520 * 2 + 1) * 1000 * 120; 2]);
        assert_eq!(items.last().unwrap().part.title(), "(other)");
        assert!(items.iter().any(|row| row.part.title() == "one-gpu"));
        assert!(items.len() <= server.frames() * most + 1);

        let sql = "SELECT max(size) FROM
            (SELECT sum(length(body)) AS size FROM history_lines WHERE section = 5 GROUP BY start)";
        let greatest: u32 = store.read(|db| db.query_row(sql, [], |row| row.get(0))).unwrap();
        assert!(greatest as usize <= bytes, "{greatest}");
    }
    let all: usize = RecordKind::ALL.iter().map(|kind| kind.limits().1).sum();
    assert_eq!(all, 512 << 10, "the manual states this bound");
}

#[test]
fn only_the_newest_frames_are_kept() {
    let (store, days) = (Store::default(), MAX_FRAMES as u64 + 5);
    let mut sample = sample::take(&load(CLUSTER).cluster, &[]);
    sample.by_kind.retain(|&kind, _| kind == RecordKind::Partitions);
    for start in (0..days).map(|day| START + day * DAY) {
        let mut frame = Frame::around(start, DAY);
        frame.observe(&sample, start, start + DAY);
        archive::save_frame(&store, "main", frame).unwrap();
    }
    archive::downsample(&store, "main", START + days * DAY).unwrap();
    let headers = store.read(|db| archive::headers(db, "main")).unwrap();
    assert_eq!((headers.len(), headers[0].start), (MAX_FRAMES, START + 5 * DAY));
    let count = "SELECT count(*) FROM history_lines";
    let runs: u32 = store.read(|db| db.query_row(count, [], |row| row.get(0))).unwrap();
    assert_eq!(runs as usize, MAX_FRAMES);
}

#[test]
fn a_period_takes_whole_frames_and_says_so() {
    let mut server = TestServer::new();
    server.run(&BUSY, 10 * MINUTE);
    let period = server.usage("from=2026-01-01T00:01:30Z&to=1767225780").period;
    assert_eq!((period.from - START, period.to - START, period.observed_seconds), (60, 180, 120));
    assert_eq!(
        server.usage("from=2026-01-01&to=2026-01-02").period.coverage(),
        "10 min of 24 h (0.7%)"
    );
    assert_eq!(
        server.usage("from=2026-01-01&to=2026-01-01"),
        server.usage("from=2026-01-01&to=2026-01-02")
    );
}

#[test]
fn a_question_that_has_no_answer_is_refused_with_the_cause() {
    let mut server = TestServer::new();
    server.run(&BUSY, MINUTE);
    for (query, cause) in [
        ("range=0s", "range: `0s` is not a length of time"),
        ("from=yesterday", "from: `yesterday` is not a time in UTC"),
        ("to=99999999999999", "to: `99999999999999` is not a time in UTC"),
        ("from=2030-01-01", "from: it must be before the end"),
        ("from=2020-01-01&range=1h", "range: give either it or `from`"),
        ("by=node", "by: `node` is not one of queue, partition, user, label"),
        ("by=label", "label: it is required"),
        ("value=t4", "label: it is required"),
        ("by=queue&label=accelerator", "value: it is required"),
        ("by=user&queue=lab", "queue: use by user is not recorded for each"),
        ("by=user&depth=1", "depth: it is only for use by queue"),
        ("queue=labs", "there is no queue `root.labs`; did you mean `root.lab`?"),
        ("partition=tpu", "there is no partition `tpu`"),
        ("label=colour", "there is no label key `colour`"),
        ("label=accelerator&value=h100", "there is no label `accelerator=h100`"),
        ("cluster=other", "there is no cluster `other`"),
    ] {
        let error =
            server.history().hours(&Params::parse(query), Paging::ALL).unwrap_err().to_string();
        assert!(error.starts_with(cause), "{query}: {error}");
    }
}
