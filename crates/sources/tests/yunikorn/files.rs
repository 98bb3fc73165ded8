//! The captures as files, alone and together.

use std::fs;

use allot_core::query;
use allot_model::NodeState;
use allot_model::owner::Figure;
use allot_model::query::{AppFilter, Paging};
use allot_sources::loader::{LoadedCluster, load};
use serde_json::json;

use crate::support::*;

fn app_count(loaded: &LoadedCluster) -> u64 {
    query::apps(&loaded.cluster, &AppFilter::default(), Paging::ALL).unwrap().total
}

#[test]
fn a_dump_is_the_whole_cluster() {
    let loaded = open(&["fullstatedump.json"], Some("pool"));
    assert_queues_agree(&loaded.cluster);
    assert_nodes_agree(&loaded.cluster);
    assert_pools_agree(&loaded.cluster);
    assert_eq!(loaded.source.version.as_deref(), Some("1.8.0"));
    assert_eq!((loaded.source.read_at, &loaded.source.notes[..]), (Some(1_798_198_296), &[][..]));
    assert_eq!(app(&loaded.cluster, "resnet").app.age_seconds, Some(57));
    assert_noted(&queue(&loaded.cluster, "root.sandbox").settings.notes, "all zeros");
}

#[test]
fn the_whole_folder_counts_nothing_twice() {
    let loaded = open(&[""], Some("pool"));
    assert_queues_agree(&loaded.cluster);
    assert_nodes_agree(&loaded.cluster);
    assert_pools_agree(&loaded.cluster);
    assert_eq!((app_count(&loaded), queue(&loaded.cluster, "root").user_count), (18, 7));
    assert_eq!(node(&loaded.cluster, "general-c1").state, NodeState::Cordoned);
    assert_noted(&loaded.source.notes, "events-batch.json, healthcheck.json, placementrules.json");
}

#[test]
fn kubectl_output_gives_labels_to_replies_and_adds_no_applications() {
    let replies = ["queues.json", "nodes.json", "applications-active.json", "kubernetes.json"];
    let loaded = open(&replies, Some("pool"));
    assert_queues_agree(&loaded.cluster);
    assert_nodes_agree(&loaded.cluster);
    assert_pools_agree(&loaded.cluster);
    assert_eq!(app_count(&loaded), 16);
    assert_eq!(app(&loaded.cluster, "llm").groups[0].eligible_nodes, 0);
    assert_noted(&open(&replies[..3], None).source.notes, "cordons cannot be seen");
}

#[test]
fn any_mix_of_replies_has_the_owners_figures() {
    let names =
        ["queues.json", "nodes.json", "applications-active.json", "partitions.json", "config.yaml"];
    for mix in 1..1 << names.len() {
        let has = |index: usize| mix >> index & 1 == 1;
        let chosen: Vec<_> = (0..names.len()).filter(|&it| has(it)).map(|it| names[it]).collect();
        let cluster = open(&chosen, None).cluster;
        if has(0) {
            assert_queues_agree(&cluster);
        }
        if has(1) {
            assert_nodes_agree(&cluster);
        }
        if has(4) {
            let row = queue(&cluster, "root.batch").row;
            let is_unknown = !has(0) && !has(2) && (has(1) || has(3));
            let lacking = [Figure::Used, Figure::Pending].map(|figure| row.lacks(figure));
            assert_eq!(lacking, [is_unknown; 2], "{chosen:?}");
        }
        let used = ours(&[&queue(&cluster, "root").row.used]).get("cpu").copied();
        assert_eq!(used, (chosen != ["config.yaml"]).then_some(73_000), "{chosen:?}");
    }
}

#[test]
fn the_queues_reply_alone_gives_the_clusters_size() {
    let root = queue(&open(&["queues.json"], None).cluster, "root").row;
    assert_eq!(ours(&[&root.capacity]), theirs(&json(&capture("queues.json"))["maxResource"]));
    assert_eq!(root.pending_tasks, 6);
}

#[test]
fn the_applications_of_one_leaf_leave_the_others_as_sums() {
    let mut apps = json(&capture("applications-active.json"));
    apps.as_array_mut().unwrap().retain(|app| app["queueName"] == "root.prod.web");
    let [queues, nodes] = ["queues.json", "nodes.json"].map(|it| json(&capture(it)).to_string());
    let loaded = open_texts(&[&queues, &nodes, &apps.to_string()]).unwrap();
    assert_queues_agree(&loaded.cluster);
    assert_nodes_agree(&loaded.cluster);
    assert_noted(&loaded.source.notes, "which queue uses which node is unknown");
}

#[test]
fn sums_are_not_split_by_partition() {
    let paths = ["queues.json", "nodes.json", "kubernetes.json"].map(capture);
    let error = load(&paths, Some("pool".parse().unwrap())).err().unwrap();
    assert!(error.to_string().contains("do not say which queue uses which node"));
}

#[test]
fn a_dump_has_a_cluster_for_each_partition() {
    let mut dump = json(&capture("fullstatedump.json"));
    let node = json!({"nodeID": "far", "capacity": {"vcore": 1000}});
    dump["nodes"]
        .as_array_mut()
        .unwrap()
        .push(json!({"partitionName": "edge", "nodesInfo": [node]}));
    let loaded = open_texts(&[&dump.to_string()]).unwrap();
    let others: Vec<_> =
        loaded.others.iter().map(|(name, it)| (&**name, node_count(it, ""))).collect();
    assert_eq!((node_count(&loaded.cluster, ""), others), (8, vec![("edge", 1)]));
}

#[test]
fn what_cannot_be_one_cluster_is_refused() {
    let dump = fs::read_to_string(capture("fullstatedump.json")).unwrap();
    let later = dump.replacen("\"timestamp\": 1", "\"timestamp\": 2", 1);
    let error = |texts: &[&str]| open_texts(texts).err().unwrap();
    assert_eq!(
        error(&[&dump, &later]),
        "b: a state dump of another moment than a; give one of them"
    );
    assert!(error(&[&dump[..dump.len() / 2]]).contains("the file is cut off"));
    assert!(
        error(&[&dump, "queues: [{name: a}]"]).contains("another file gives the cluster's queues")
    );
}

#[test]
fn an_unrecognised_file_is_told_yunikorns_forms() {
    let error = open_texts(&["Dear all,\nthe cluster is full.\n"]).err().unwrap();
    assert!(error.contains("YuniKorn's queues.yaml, ConfigMap, Helm values"), "{error}");
}

#[test]
fn every_capture_loads_or_says_why_not() {
    let messages = [
        ("README.md", "not"),
        ("clusters.json", "only add to its others"),
        ("error-404.json", "in place of a reply: 404, Queue not found"),
        ("events-batch.json", "YuniKorn's events"),
        ("healthcheck.json", "YuniKorn's health check"),
        ("placementrules.json", "YuniKorn's placement rules"),
        // It is `[]`, which nothing marks as YuniKorn's.
        ("usage-groups.json", "found no nodes, pods, queues or applications"),
        ("usage-users.json", "only add to its others"),
    ];
    assert_eq!(assert_outcomes(&capture(""), &messages), 22);
}
