//! An export opens as the cluster that was saved.

use std::io::Read;
use std::path::PathBuf;

use allot_core::{Cluster, explain, query};
use allot_formats::export;
use allot_model::change::WhatIfInput;
use allot_model::query::{AppFilter, Paging};
use allot_model::report::{AppState, SourceStatus, Verdict};
use allot_sources::demo::Demo;
use allot_sources::loader::{LoadedCluster, load};
use serde_json::{Value, json};

/// An export of version 1 that uses every part of the format. Never change it: it stands for the
/// files that people have saved.
const VERSION_1: &str = include_str!("export-1.json");
/// A Kubernetes cluster as version 1 wrote it, with the rules that it could not model. Never change
/// it either.
const VERSION_1_KUBERNETES: &str = include_str!("export-1-kubernetes.json");

fn open(texts: &[&str], partition_by: &str) -> Result<LoadedCluster, String> {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = (0..texts.len()).map(|n| folder.path().join(n.to_string())).collect();
    paths.iter().zip(texts).for_each(|(path, text)| std::fs::write(path, text).unwrap());
    load(&paths, partition_by.parse().ok()).map_err(|error| error.to_string())
}

fn save(cluster: &Cluster, source: &SourceStatus) -> String {
    let mut bytes = Vec::new();
    export::write(cluster, source, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// Every list and every detail.
fn reports(cluster: &Cluster) -> Vec<Value> {
    let nodes =
        query::nodes(cluster, &Default::default(), &Default::default(), Paging::ALL).unwrap();
    let queues = query::queues(cluster, &Default::default(), Paging::ALL).unwrap();
    let apps = query::apps(cluster, &Default::default(), Paging::ALL).unwrap();
    let mut all = vec![
        json!(query::partitions(cluster, Paging::ALL)),
        json!(query::labels(cluster, &Default::default(), Paging::ALL).unwrap()),
        json!(query::overview(cluster, usize::MAX)),
    ];
    all.extend(
        nodes.items.iter().map(|it| json!(query::node(cluster, &it.name, Paging::ALL).unwrap())),
    );
    all.extend(
        apps.items.iter().map(|it| json!(query::app(cluster, &it.id, Paging::ALL).unwrap())),
    );
    for row in &queues.items {
        all.push(json!(query::queue(cluster, &row.path, row.partition.as_ref()).unwrap()));
    }
    all.extend([json!(nodes), json!(queues), json!(apps)]);
    all
}

#[track_caller]
fn assert_survives(cluster: &Cluster, source: &SourceStatus) {
    let copy = open(&[&save(cluster, source)], "").unwrap();
    for (before, after) in reports(cluster).iter().zip(&reports(&copy.cluster)) {
        assert_eq!(before, after);
    }
    assert_eq!(copy.source, SourceStatus { name: "files".into(), live: false, ..source.clone() });
}

/// Written again, a file of version 1 is the same document, so no field was passed over.
#[track_caller]
fn assert_opens_whole(text: &str) -> LoadedCluster {
    let loaded = open(&[text], "").unwrap();
    let document = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    let mut expected = document(text);
    expected["version"] = json!(2);
    assert_eq!(document(&save(&loaded.cluster, &loaded.source)), expected);
    assert_survives(&loaded.cluster, &loaded.source);
    loaded
}

#[test]
fn a_file_of_version_1_keeps_its_meaning() {
    let LoadedCluster { cluster, source, .. } = assert_opens_whole(VERSION_1);
    assert_eq!(source.read_at, Some(1_790_000_000));
    let gpu = query::partition(&cluster, Some(&"gpu".parse().unwrap())).unwrap();
    assert_eq!(json!(gpu.capacity)["memory"], (1u64 << 53) + 1);
    assert_eq!(json!(gpu.used)["cpu"], 5100);
    assert!(save(&cluster, &source).contains("10.416666030883789"));
}

#[test]
fn a_kubernetes_cluster_of_version_1_keeps_its_meaning() {
    let cluster = assert_opens_whole(VERSION_1_KUBERNETES).cluster;
    let vault = query::app(&cluster, "vault-6bdd49f7b8-44ccz", Paging::ALL).unwrap().app;
    assert_eq!((&*vault.id, vault.running, vault.pending), ("identity/vault-6bdd49f7b8", 3, 1));
    // The file has only the name of the pod's anti-affinity, so it must not seem to start.
    assert_eq!(explain::why(&cluster, &vault.id).unwrap().verdict, Verdict::Unknown);
    let queue = query::queue(&cluster, &vault.queue, None).unwrap().row;
    assert_eq!(json!(queue.headroom)["cpu"], 36_000);

    let answer = |namespace: &str, app: &str, port: u16| {
        let ports = json!([{"containerPort": 80, "hostPort": port}]);
        let pod = json!({
            "kind": "Pod",
            "metadata": {"name": "new", "namespace": namespace, "labels": {"app": app}},
            "spec": {"containers": [{"name": "main", "ports": ports}]},
        });
        let work = allot_sources::loader::manifest(pod.to_string().as_bytes(), &cluster).unwrap();
        work.fit().unwrap()
    };
    assert_eq!(answer("ml-speech", "vault", 0).verdict, Verdict::Starts);
    assert_eq!(answer("ml-speech", "web", 80).verdict, Verdict::Unknown);
    let is_repelled = |app| answer("identity", app, 0).summary.contains("anti-affinity");
    assert_eq!(["vault", "web"].map(is_repelled), [true, false]);
}

/// Why each waiting application and each of its pods waits, and what a drain would do.
fn answers(cluster: &Cluster) -> Vec<Value> {
    let waiting = AppFilter { state: Some(AppState::Waiting), ..AppFilter::default() };
    let mut all = vec![json!(explain::bottlenecks(cluster, Paging::ALL))];
    for app in query::apps(cluster, &waiting, Paging::ALL).unwrap().items {
        let (namespace, _) = app.id.split_once('/').unwrap();
        let pods = query::app(cluster, &app.id, Paging::first(1)).unwrap().waiting.items;
        let pods = pods.iter().map(|pod| format!("{namespace}/{}", pod.name));
        let names = pods.chain([app.id.clone()]);
        all.extend(names.map(|name| json!(explain::why(cluster, &name).unwrap())));
    }
    let changes = vec!["drain topology.kubernetes.io/zone=us-west-2c".parse().unwrap()];
    let drain = WhatIfInput { changes, ..WhatIfInput::default() };
    all.push(json!(explain::what_if(cluster, drain, Paging::ALL).unwrap()));
    all
}

#[test]
fn a_real_kubernetes_cluster_gives_the_same_reports_and_answers_once_exported() {
    let packed = include_bytes!("../captures/kubernetes/company/cluster.json.gz");
    let mut text = String::new();
    flate2::read::GzDecoder::new(&packed[..]).read_to_string(&mut text).unwrap();
    let LoadedCluster { cluster, source, .. } =
        open(&[&text], "eks.amazonaws.com/nodegroup").unwrap();
    assert_survives(&cluster, &source);
    let copy = open(&[&save(&cluster, &source)], "").unwrap().cluster;
    assert_eq!(copy.describe(), cluster.describe());
    let expected = answers(&cluster);
    assert!(expected.len() > 22, "the capture has 22 stuck workloads");
    for (before, after) in expected.iter().zip(&answers(&copy)) {
        assert_eq!(before, after);
    }
}

#[test]
fn files_of_every_kind_give_the_same_reports_once_exported() {
    for (path, partition_by) in [
        ("../../examples/allot.yaml", ""),
        ("../../examples/allot.yaml", "zone"),
        ("../../tests/fixtures/hostile.yaml", ""),
        ("tests/captures/yunikorn/fullstatedump.json", ""),
        ("tests/captures/yunikorn/kubernetes.json", "kubernetes.io/hostname"),
    ] {
        let path = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path);
        let LoadedCluster { cluster, source, .. } =
            load(&[path], partition_by.parse().ok()).unwrap();
        assert_survives(&cluster, &source);
    }
}

#[test]
fn every_policy_survives() {
    let LoadedCluster { cluster, source, .. } =
        open(&[include_str!("every-policy.yaml")], "").unwrap();
    let copy = open(&[&save(&cluster, &source)], "").unwrap().cluster;
    assert_eq!(copy.describe(), cluster.describe());
    assert_eq!(copy.describe().config.placement.len(), 1);
    assert_survives(&cluster, &source);
}

#[test]
fn a_rejection_and_a_request_for_nothing_survive() {
    let scenario = "
        queues: [{name: a, max: {cpu: 1}}]
        applications:
          - {id: big, queue: a, gang: true, tasks: [{count: 2, resources: {cpu: 1, fpga: 0}}]}";
    let LoadedCluster { cluster, source, .. } = open(&[scenario], "").unwrap();
    assert_eq!(query::overview(&cluster, 0).apps.rejected, 1);
    assert_survives(&cluster, &source);
}

#[test]
fn the_running_demo_keeps_its_work_and_its_usage() {
    let mut demo = Demo::new(40, None).unwrap();
    demo.step(std::time::Duration::from_secs(90));
    let copy = open(&[&save(demo.cluster(), &demo.source())], "").unwrap().cluster;
    let figures = |cluster| {
        let queues = query::queues(cluster, &Default::default(), Paging::ALL).unwrap().items;
        let apps = query::apps(cluster, &Default::default(), Paging::ALL).unwrap().items;
        let queues = queues.iter().map(|it| json!([it.path, it.used, it.borrowed, it.pending]));
        let apps =
            apps.iter().map(|it| json!([it.id, it.state, it.used, it.preempted, it.age_seconds]));
        queues.chain(apps).collect::<Vec<_>>()
    };
    assert_eq!(figures(&copy), figures(demo.cluster()));
}

#[test]
fn an_export_can_be_divided_by_another_label_unless_it_is_of_yarn() {
    let cluster = open(&[VERSION_1], "rack").unwrap().cluster;
    assert_eq!(query::partitions(&cluster, Paging::ALL).total, 3);
    let yarn = VERSION_1.replace(r#""owner": "yunikorn""#, r#""owner": "yarn""#);
    assert!(open(&[&yarn], "rack").err().unwrap().contains("cannot divide a YARN cluster"));
}

#[test]
fn what_cannot_be_opened_says_why() {
    let newer = r#"{"version": 3, "nodes": "changed", "format": "allot-export"}"#;
    let huge = VERSION_1.replace("9007199254740993", &u128::MAX.to_string());
    for (texts, expected) in [
        (&[newer][..], "is of version 3, and this Allot reads up to version 2"),
        (&[&VERSION_1[..500]], "the file is cut off"),
        (&[&huge], "is too large"),
        (&[&VERSION_1.replace("\"n2\",", "\"n1\",")], "node `n1` is given twice"),
        (&[VERSION_1, "name,cpu\nn9,1\n"], "open it with no other file"),
        (&[VERSION_1, VERSION_1], "open it with no other file"),
    ] {
        let message = open(texts, "").err().unwrap();
        assert!(message.contains(expected), "{message}");
    }
}
