//! Examples from YuniKorn's own repositories and manuals. They are not in this repository.

use std::path::PathBuf;

use allot_sources::loader::load;
use serde_json::json;

use crate::support::*;

fn data() -> PathBuf {
    crate::data::published("yunikorn")
}

#[test]
#[ignore = "needs the published files in ALLOT_TEST_DATA"]
fn every_example_loads_or_says_why_not() {
    let folder = data();
    let messages = [
        ("SOURCES.md", "not"),
        ("core-limit", "comes after `*`"),
        ("docs-gang-scheduling", "found no nodes, pods"),
        ("pods", "Skipped objects of other kinds"),
        ("json-db", "mock data for YuniKorn's web interface"),
        ("json-routes", "not an allot.yaml"),
        ("error-400", "400, Partition is missing"),
        ("allowed-configuration", "YuniKorn's verdict on a configuration"),
        ("event", "YuniKorn's events"),
        ("application-history", "YuniKorn's history of application counts"),
        ("container-history", "YuniKorn's history of container counts"),
        ("healthcheck", "YuniKorn's health check"),
        ("node-utilizations", "YuniKorn's histogram"),
        ("placementrules", "YuniKorn's placement rules"),
        ("clusters", "only add to its others"),
        ("all-", "only add to its others"),
        ("single-", "only add to its others"),
    ];
    assert!(assert_outcomes(&folder, &messages) > 60);
}

#[test]
#[ignore = "needs the published files in ALLOT_TEST_DATA"]
fn the_invalid_example_has_its_faults_on_their_lines() {
    let folder = data();
    let error = load(&[folder.join("config/core-limit.yaml")], None).err().unwrap();
    let lines: Vec<_> = error.diagnostics.iter().map(|it| it.line.unwrap()).collect();
    assert_eq!(lines, [45, 49, 62], "{error}");
}

#[test]
#[ignore = "needs the published files in ALLOT_TEST_DATA"]
fn each_manuals_queues_have_the_figures_that_they_state() {
    let folder = data();
    for manual in ["rest-docs-1.0", "rest-docs-1.3", "rest-docs"] {
        let path = folder.join(manual).join("partition-queues.json");
        let reply = &json(&path)[0]["children"][0];
        let row = queue(&load(&[path], None).unwrap().cluster, "root.default").row;
        assert_eq!(ours(&[&row.used]), theirs(&reply["allocatedResource"]));
        assert_eq!(ours(&[&row.pending]), theirs(&reply["pendingResource"]));
        assert_eq!(ours(&[&row.guaranteed]), theirs(&reply["guaranteedResource"]));
        assert_eq!((limited(&row.max), row.owner_headroom), (theirs(&reply["maxResource"]), None));
    }
}

#[test]
#[ignore = "needs the published files in ALLOT_TEST_DATA"]
fn the_replies_in_old_manuals_are_read_live() {
    let folder = data();
    for (manual, labelled) in [("rest-docs-1.0", 0), ("rest-docs-1.3", 2)] {
        let file = |name: &str| json(&folder.join(manual).join(name));
        let mut scheduler = MockYuniKorn::default();
        scheduler.replies.insert("/ws/v1/partitions".into(), json!([file("partitions.json")[0]]));
        *scheduler.reply("queues") = file("partition-queues.json");
        *scheduler.reply("nodes") = file("partition-nodes.json");
        *scheduler.reply("queue/root.default/applications") = file("queue-applications.json");
        let cluster = scheduler.read(None).state;
        let row = queue(&cluster, "root.default").row;
        assert_eq!(ours(&[&row.used, &row.used_not_ready])["cpu"], 8000, "{manual}");
        assert_eq!(node_count(&cluster, "kubernetes.io/os=linux"), labelled, "{manual}");
    }
}
