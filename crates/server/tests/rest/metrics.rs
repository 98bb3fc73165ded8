//! `/metrics`.

use std::collections::BTreeMap;

use allot_server::RouterOptions;
use axum::Router;

use crate::client::{CLUSTER, Client};

/// Each series, as it is written but for its `cluster` label, with its value.
async fn scrape(cluster: &str, keys: &[&str]) -> BTreeMap<String, f64> {
    let metrics_labels = keys.iter().map(|key| key.parse().unwrap()).collect();
    let client = Client::with(
        cluster,
        RouterOptions { metrics_labels, ..RouterOptions::default() },
        Router::new(),
    );
    let reply = client.get("/metrics").await;
    assert_eq!(reply.header("content-type"), "text/plain; version=0.0.4; charset=utf-8");
    let mut samples = BTreeMap::new();
    for line in reply.text.lines().filter(|line| !line.starts_with('#')) {
        let (series, value) = line.rsplit_once(' ').unwrap();
        assert!(series.starts_with("allot_"), "{line}");
        let (name, labels) = series.split_once(r#"{cluster="files""#).unwrap();
        let series = format!("{name}{{{}", labels.trim_start_matches(','));
        assert_eq!(samples.insert(series, value.parse().unwrap()), None, "{line} repeats");
    }
    samples
}

#[tokio::test]
async fn figures_are_in_base_units() {
    let samples = scrape(CLUSTER, &[]).await;
    let cpu = r#"resource="cpu",unit="core""#;
    let memory = r#"resource="memory",unit="byte""#;
    let gpu = r#"resource="nvidia.com/gpu",unit="integer""#;
    let team = r#"queue="root.team",partition="gpu",leaf="false""#;
    let g4 = r#"key="node.kubernetes.io/instance-type",value="g4",present="true""#;
    for (name, labels, value) in [
        ("partition_capacity", [r#"partition="default""#, cpu], 4.5),
        ("partition_capacity", [r#"partition="default""#, memory], 8_589_934_592.0),
        ("partition_used_not_ready", [r#"partition="default""#, cpu], 1.0),
        ("partition_nodes", [r#"partition="default""#, r#"state="cordoned""#], 1.0),
        ("queue_pending", [r#"queue="root.open",leaf="true""#, cpu], 6.0),
        ("queue_partition_used", [team, cpu], 35.0),
        ("queue_partition_guaranteed", [team, gpu], 4.0),
        ("queue_partition_resolved_max", [team, cpu], 40.0),
        ("queue_partition_headroom", [team, cpu], 5.0),
        ("label_used", [g4, cpu], 25.0),
    ] {
        let series = format!("allot_{name}{{{}}}", labels.join(","));
        assert_eq!(samples.get(&series), Some(&value), "{series}");
    }
}

#[tokio::test]
async fn unlimited_has_no_sample_and_closed_has_zero() {
    let samples = scrape(CLUSTER, &[]).await;
    let max = |queue| {
        let labels = format!(r#"queue="{queue}",leaf="true",resource="cpu",unit="core""#);
        samples.get(&format!("allot_queue_resolved_max{{{labels}}}"))
    };
    assert_eq!((max("root.open"), max("root.shut")), (None, Some(&0.0)));
}

#[tokio::test]
async fn waiting_work_is_counted_by_what_binds_it() {
    let cluster = "
        queues: [{name: q}]
        nodes: [{name: n, resources: {cpu: 4}}]
        applications:
          - {id: full, queue: q, tasks: [{resources: {cpu: 4}, node: n}]}
          - {id: next, queue: q, tasks: [{count: 2, resources: {cpu: 1}}]}
          - {id: huge, queue: q, tasks: [{count: 3, resources: {cpu: 5}}]}
          - {id: vast, queue: q, tasks: [{count: 4, resources: {cpu: 6}}]}";
    let mut samples = scrape(cluster, &[]).await;
    samples.retain(|series, _| series.starts_with("allot_bottleneck_"));
    let expected = [
        (r#"applications{verdict="never",code="tooLarge"}"#, 2.0),
        (r#"applications{verdict="waits",code="noRoom"}"#, 1.0),
        (r#"tasks{verdict="never",code="tooLarge"}"#, 7.0),
        (r#"tasks{verdict="waits",code="noRoom"}"#, 2.0),
    ];
    assert_eq!(samples, expected.map(|(end, it)| (format!("allot_bottleneck_{end}"), it)).into());
}

#[tokio::test]
async fn chosen_keys_replace_the_default_and_their_groups_add_up() {
    let samples = scrape(CLUSTER, &["example.com/pool", "example.com/pool", "unknown"]).await;
    let groups = samples.iter().filter(|(series, _)| series.starts_with("allot_label_nodes"));
    assert_eq!(groups.map(|(_, nodes)| nodes).sum::<f64>(), 4.0);
    assert!(!samples.keys().any(|series| series.contains("instance-type")));
}

#[tokio::test]
async fn a_label_value_cannot_forge_a_series() {
    let cluster =
        r#"nodes: [{name: n, labels: {k: "a\"} 1\nforged{b=\"\\"}, resources: {cpu: 1}}]"#;
    let series =
        r#"allot_label_nodes{key="k",value="a\"} 1\nforged{b=\"\\",present="true",state="ready"}"#;
    assert_eq!(scrape(cluster, &["k"]).await.get(series), Some(&1.0));
}

#[tokio::test]
async fn a_key_with_too_many_values_is_cut_and_says_so() {
    let inventory: String = (0..520).map(|index| format!("n{index},1,h{index}\n")).collect();
    let samples = scrape(&format!("name,cpu,host\n{inventory}"), &["host"]).await;
    assert_eq!(samples.keys().filter(|name| name.starts_with("allot_label_capacity")).count(), 500);
    assert_eq!(samples[r#"allot_metrics_omitted_rows{group="label"}"#], 20.0);
    assert_eq!(samples[r#"allot_metrics_omitted_rows{group="queue"}"#], 0.0);
}

#[tokio::test]
async fn too_many_queue_rows_cost_no_queue_its_totals_and_no_partition_all_its_rows() {
    let list = |stem: &str, count| -> String {
        (0..count).map(|index| format!("{{name: {stem}{index}}}, ")).collect()
    };
    let resources: String = (0..100).map(|index| format!("r{index}: 1, ")).collect();
    let (partitions, queues) = (list("p", 9), list("q", 19));
    let nodes = format!("{{name: n, resources: {{{resources}}}}}");
    let cluster = format!("partitions: [{partitions}]\nqueues: [{queues}]\nnodes: [{nodes}]");
    let samples = scrape(&cluster, &[]).await;
    assert_eq!(samples[r#"allot_metrics_omitted_rows{group="queue"}"#], 0.0);
    assert_eq!(samples[r#"allot_metrics_omitted_rows{group="queue_partition"}"#], 100.0);
    let last = r#"allot_queue_partition_pending_tasks{queue="root",partition="p8",leaf="false"}"#;
    assert!(samples.contains_key(last));
}
