//! Search by part of a name: its ranking, its paging, and that its packed names never go stale.

use allot_core::{Cluster, query};
use allot_model::query::Paging;
use allot_model::report::{SearchFilter, SearchKind};
use allot_model::spec::{AppSpec, RunningTask};
use allot_model::workload::WaitingTask;

use crate::builders::*;

fn found(cluster: &Cluster, text: &str) -> Vec<String> {
    let filter = SearchFilter { text: text.into(), kind: None };
    let results = query::search(cluster, &filter, Paging::ALL).unwrap();
    assert_eq!(results.total, results.items.len() as u64);
    results.items.iter().map(|item| format!("{} {}", item.kind.as_str(), item.name)).collect()
}

fn with_pods(id: &str, running: &[&str], waiting: &[&str]) -> AppSpec {
    let run = |name: &&str| RunningTask { node: "n".into(), name: Some((*name).into()) };
    let wait = |name: &&str| WaitingTask { name: (*name).into(), ..WaitingTask::default() };
    let app = app(id, "q").tasks(waiting.len() as u32, "cpu=1").with(|group| {
        group.running = running.iter().map(run).collect();
        group.waiting = waiting.iter().map(wait).collect();
    });
    app.0
}

fn one_node() -> Cluster {
    let mut cluster = given().node(node("n", "cpu=64", "")).queue(queue("q")).run();
    cluster.use_external_runtime();
    cluster
}

#[test]
fn whole_names_come_first_then_words_then_the_rest() {
    let cluster = given()
        .node(node("xvision", "cpu=1", "host=xvision"))
        .node(node("vision-1", "cpu=1", "host=vision-1 team=ml-Vision"))
        .queue(queue("revision"))
        .queue(queue("q"))
        .app(app("vision/vision", "q").tasks(1, "cpu=1"))
        .build();
    let best_first = [
        "app vision/vision",
        "label team=ml-Vision",
        "node vision-1",
        "queue root.revision",
        "node xvision",
    ];
    assert_eq!(found(&cluster, " VISION "), best_first);
    assert_eq!(found(&cluster, "te=ml"), ["label team=ml-Vision"]);
    assert_eq!(found(&cluster, "root.q"), ["queue root.q"]);
    assert!(found(&cluster, " ").is_empty());

    let filter = SearchFilter { text: "vision".into(), kind: Some(SearchKind::Node) };
    let second = query::search(&cluster, &filter, Paging { offset: 1, limit: 1 }).unwrap();
    assert_eq!((second.total, second.kinds.len()), (2, 4));
    assert_eq!(second.items[0].url, "/nodes/xvision");
}

#[test]
fn waiting_pods_lead_and_a_namespace_narrows_them() {
    let mut cluster = one_node();
    cluster.update_app(with_pods("a/x", &["web-1"], &["web-22"])).unwrap();
    cluster.update_app(with_pods("b/x", &["web-333"], &[])).unwrap();
    assert_eq!(found(&cluster, "web"), ["pod a/web-22", "pod a/web-1", "pod b/web-333"]);
    assert_eq!(found(&cluster, "b/web"), ["pod b/web-333"]);
    assert_eq!(found(&cluster, "pod/web-1"), ["pod a/web-1"]);
}

#[test]
fn each_snapshot_finds_just_the_pods_that_it_has() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut cluster = one_node();
    let mut pods = vec![Vec::<String>::new(); 70];
    let mut earlier = Vec::new();
    for step in 0..400 {
        let index = random.usize(..pods.len());
        let id = format!("app{index}");
        pods[index].retain(|_| random.bool());
        pods[index].push(format!("pod{step}"));
        if random.u8(..4) == 0 {
            pods[index].clear();
            cluster.remove_app(&id);
        } else {
            let names: Vec<_> = pods[index].iter().map(String::as_str).collect();
            let (running, waiting) = names.split_at(random.usize(..=names.len()));
            cluster.update_app(with_pods(&id, running, waiting)).unwrap();
        }
        earlier.push((cluster.clone(), pods.concat()));
        // An old snapshot is often searched for the first time after a newer one.
        let pick = if random.bool() { step } else { random.usize(..=step) };
        let (snapshot, names) = &earlier[pick];
        let mut expected: Vec<_> = names.iter().map(|name| format!("pod {name}")).collect();
        let mut found = found(snapshot, "pod");
        expected.sort();
        found.sort();
        assert_eq!(found, expected, "step {step}, snapshot {pick}");
    }
}
