use allot_model::query::{EventFilter, QueueFilter};
use allot_model::report::{AppList, EventKind, NodeList, QueueRow};
use allot_model::{Limit, ResourceName};

use super::*;

const SECOND: Duration = Duration::from_secs(1);

fn nodes(demo: &Demo, state: Option<NodeState>) -> NodeList {
    let filter = NodeFilter { state, ..Default::default() };
    query::nodes(demo.cluster(), &filter, &NodeOrder::default(), Paging::ALL).unwrap()
}

fn apps(demo: &Demo) -> AppList {
    query::apps(demo.cluster(), &AppFilter::default(), Paging::ALL).unwrap()
}

fn queues(demo: &Demo) -> Vec<QueueRow> {
    query::queues(demo.cluster(), &QueueFilter::default(), Paging::ALL).unwrap().items
}

fn running_tasks(demo: &Demo) -> usize {
    apps(demo).items.iter().map(|app| app.running as usize).sum()
}

/// Everything that the demo is there to show.
#[track_caller]
fn assert_on_show(demo: &Demo, size: usize) {
    let (cluster, rows) = (demo.cluster(), queues(demo));
    let of = |path: &'static str| rows.iter().filter(move |row| row.path.as_str() == path);
    let (gpu, memory) = (ResourceName::gpu(), ResourceName::memory());

    let mut maxima = of("root.product.ranking").flat_map(|row| row.resolved_max.iter());
    assert!(maxima.all(|(_, max)| max == Limit::Unlimited));

    let archive = of("root.archive").next().unwrap();
    assert!(archive.closed_by.is_some() && archive.pending_tasks > 0 && archive.used.is_zero());

    let a100 = Some("a100".parse().unwrap());
    let language = of("root.research.language").find(|row| row.partition == a100).unwrap();
    assert_eq!(language.max_source(&gpu).unwrap(), "from research");
    assert_eq!(language.headroom_source(&gpu), "by research");
    assert!(language.used.get(&gpu) > 0);

    let highmem = query::partition(cluster, Some(&"highmem".parse().unwrap())).unwrap();
    assert_eq!(highmem.free.get(&memory), 0);
    assert!(highmem.pending_tasks > 0);

    let warnings: Vec<_> = cluster.warnings().into_iter().map(|warning| warning.subject).collect();
    assert_eq!(warnings, [IssueSubject::App("thesis-llm".into())]);

    let cordoned = nodes(demo, Some(NodeState::Cordoned));
    assert!(cordoned.total >= 3 && cordoned.items.iter().all(|node| node.tasks > 0));
    assert!((1..=2).contains(&nodes(demo, Some(NodeState::Down)).total));

    let states = apps(demo).states;
    assert_eq!(
        (states.exactly(AppState::Waiting) + states.running, states.rejected),
        (size as u64, 1)
    );
    assert!(states.finished <= MAX_ENDED_APPS as u64);
    assert!((18 * size..=22 * size).contains(&running_tasks(demo)), "{}", running_tasks(demo));
}

#[test]
fn it_shows_every_kind_of_limit_at_all_times() {
    for (size, steps) in [(DEFAULT_NODES, 500), (213, 100), (1000, 20)] {
        let mut demo = Demo::new(size, None).unwrap();
        for _ in 0..steps {
            assert_on_show(&demo, size);
            demo.step(20 * SECOND);
        }
    }
}

#[test]
fn it_borrows_reserves_and_now_and_then_preempts() {
    let mut demo = Demo::new(DEFAULT_NODES, None).unwrap();
    let rounds = (0..300).map(|_| {
        let round = demo.step(10 * SECOND);
        let root = queues(&demo).swap_remove(0);
        [!root.borrowed.is_zero(), !root.reserved.is_zero(), round.preempted > 0]
    });
    let rounds: Vec<_> = rounds.collect();
    let counts = [0, 1, 2].map(|index| rounds.iter().filter(|round| round[index]).count());
    let [borrowing, reserving, preempting] = counts;
    assert!(borrowing > 200 && reserving > 60 && (2..60).contains(&preempting), "{counts:?}");
    assert!(queues(&demo).iter().any(|row| row.path.as_str().starts_with("root.sandbox.")));
}

#[test]
fn work_from_outside_is_neither_replaced_nor_removed() {
    let now = ClusterTime(1_800_000_000_000);
    let mut demo = Demo::starting_at(30, None, now).unwrap();
    assert_eq!(demo.cluster().now(), Some(now));
    // Each has an id that the demo would give to its next application of some kind.
    let user_apps: Vec<_> = (31..60).map(|serial| format!("build-{serial}")).collect();
    for id in &user_apps {
        let mut app = AppSpec::new(id, "root.platform.ci".parse().unwrap());
        app.lease = Some(SECOND);
        demo.cluster_mut().submit(app).unwrap();
    }
    (0..200).for_each(|_| drop(demo.step(60 * SECOND)));
    let list = apps(&demo);
    assert_eq!(
        (list.states.failed, list.states.exactly(AppState::Waiting) + list.states.running),
        (29, 30)
    );
    let filter = EventFilter {
        app: Some(user_apps[0].clone()),
        kind: Some(EventKind::Submitted),
        ..Default::default()
    };
    assert_eq!(query::events(demo.cluster(), &filter, Paging::ALL).unwrap().total, 1);
}

#[test]
fn it_recovers_at_once_from_a_long_pause() {
    let mut demo = Demo::new(DEFAULT_NODES, None).unwrap();
    demo.step(Duration::from_secs(365 * 24 * 3600));
    assert_on_show(&demo, DEFAULT_NODES);
}

#[test]
fn any_size_has_exactly_that_many_nodes_and_the_same_queues() {
    let paths = |demo: &Demo| -> Vec<_> {
        let rows = queues(demo).into_iter();
        let configured = rows.filter(|row| {
            row.path.parent().is_none_or(|parent| parent.as_str() != queues::SANDBOX)
        });
        let open = configured.filter(|row| row.access);
        open.map(|row| (row.path, row.partition)).collect()
    };
    let expected = paths(&Demo::new(DEFAULT_NODES, None).unwrap());
    for size in [1, 2, 3, 7, 24, 64, 99] {
        let mut demo = Demo::new(size, None).unwrap();
        demo.step(600 * SECOND);
        assert_eq!(nodes(&demo, None).total, size as u64);
        assert_eq!(paths(&demo), expected);
        assert!(running_tasks(&demo) > 0, "{size}");
        assert_eq!(demo.cluster().warnings().len(), 1, "{:?}", demo.cluster().warnings());
    }
}

#[test]
fn a_size_out_of_range_is_refused() {
    for size in [0, MAX_NODES + 1] {
        let expected = format!("the demo has from 1 to 200,000 nodes, not {size}");
        assert_eq!(Demo::new(size, None).unwrap_err(), [issue(expected)]);
    }
}

#[test]
fn the_same_calls_give_the_same_cluster() {
    let run = || {
        let mut demo = Demo::new(DEFAULT_NODES, None).unwrap();
        (0..30).for_each(|_| drop(demo.step(7 * SECOND)));
        (nodes(&demo, None), apps(&demo))
    };
    assert_eq!(run(), run());
}

#[test]
fn usage_changes_every_few_seconds() {
    let mut demo = Demo::new(DEFAULT_NODES, None).unwrap();
    let mut changes = 0;
    for _ in 0..120 {
        let before = query::partition(demo.cluster(), None).unwrap();
        demo.step(SECOND);
        changes += usize::from(query::partition(demo.cluster(), None).unwrap() != before);
    }
    assert!(changes >= 30, "{changes}");
}

#[test]
fn it_starts_with_work_from_seconds_to_weeks_old() {
    let list = apps(&Demo::new(DEFAULT_NODES, None).unwrap());
    let ages = || list.items.iter().map(|app| app.age_seconds.unwrap());
    assert!(ages().min().unwrap() < 30);
    assert!(ages().max().unwrap() > 14 * 24 * 3600);
}

#[test]
fn a_label_takes_the_place_of_its_partitions() {
    for key in [fleet::ZONE, "accelerator", "kubernetes.io/hostname", "no-such-label"] {
        let mut demo = Demo::new(DEFAULT_NODES, Some(key.parse().unwrap())).unwrap();
        demo.step(300 * SECOND);
        for node in nodes(&demo, None).items {
            assert_eq!(node.partition.as_str(), node.labels.get(key).map_or("default", |v| v));
        }
        assert!(running_tasks(&demo) > 18 * DEFAULT_NODES, "{key}");
        assert_eq!(demo.cluster().warnings().len(), 1, "{key}");
    }
    let faults = Demo::new(501, Some("kubernetes.io/hostname".parse().unwrap())).unwrap_err();
    assert!(faults[0].message.contains("more than 500 values"), "{faults:?}");
}

#[test]
fn a_daily_cycle_defers_batch_work_and_brings_it_all_back() {
    let mut demo = Demo::new(DEFAULT_NODES, None).unwrap();
    let mut live_after = |hours_from_peak: u32| {
        demo.follow_daily_cycle(hours_from_peak * 3600 * SECOND);
        (0..8).for_each(|_| drop(demo.step(900 * SECOND)));
        let states = apps(&demo).states;
        states.exactly(AppState::Waiting) + states.running
    };
    assert_eq!([12, 6, 0].map(&mut live_after), [130, 165, 200]);
}

#[test]
fn every_node_of_the_largest_demo_has_its_own_name() {
    let names: std::collections::HashSet<_> =
        (0..MAX_NODES).map(|index| fleet::name(index, 0)).collect();
    assert_eq!(names.len(), MAX_NODES);
}
