//! Saved replies, alone and mixed, and other people's configurations.

use std::fs;
use std::path::PathBuf;

use allot_core::query;
use allot_model::query::{Paging, QueueFilter};
use allot_sources::loader::load;
use serde_json::json;

use crate::support::{RELEASES, attached, capture, errors, files, gib, max, row, shown, try_files};

fn text(path: &str) -> String {
    fs::read_to_string(capture(path)).unwrap()
}

/// `loads`, or the error.
fn outcome(path: PathBuf) -> String {
    load(&[path], None).map_or_else(|error| error.to_string(), |_| "loads".into())
}

#[test]
fn every_capture_loads_or_says_what_it_is() {
    for release in RELEASES {
        for entry in fs::read_dir(capture(release)).unwrap() {
            let path = entry.unwrap().path();
            let expected = match path.file_stem().unwrap().to_str().unwrap() {
                "scheduler" | "nodes" | "apps" => "loads",
                name if name.contains("label") && name != "label-admin" => "loads",
                "metrics" => "totals leave out labelled partitions",
                "label-admin" => "does not start as JSON or YAML",
                name if name.contains("activities") => "single heartbeats only",
                _ => "has no nodes, queues or applications; save the `scheduler`",
            };
            let outcome = outcome(path.clone());
            assert!(outcome.contains(expected), "{}: {outcome}", path.display());
        }
    }
}

#[test]
fn a_folder_of_replies_is_the_cluster_that_they_came_from() {
    for release in RELEASES {
        let saved = load(&[capture(release)], None).unwrap();
        let rows = |cluster| query::queues(cluster, &QueueFilter::default(), Paging::ALL).unwrap();
        assert_eq!(rows(&saved.cluster), rows(&attached(release)));
        assert_eq!((saved.source.version.as_deref(), saved.warnings), (Some(release), vec![]));
    }
}

#[test]
fn the_scheduler_alone_gives_sizes_and_applications_alone_give_usage() {
    let alone = files(&[&text("3.4.1/scheduler.json")]);
    let serving = row(&alone, "root.prod.serving", "highmem");
    assert_eq!([&serving.capacity, &serving.headroom].map(gib), [256.0, 31.0]);

    let apps = files(&[&text("3.4.1/apps.json"), &text("3.4.1/get-rm-node-labels.json")]);
    let prod = row(&apps, "root.prod", "highmem");
    assert_eq!([&prod.capacity, &prod.used, &prod.reserved].map(gib), [256.0, 145.0, 72.0]);
}

#[test]
fn a_configuration_with_replies_comes_to_what_yarn_worked_out() {
    for (folder, scenario) in [("3.3.6", "labelled"), ("3.4.1-memory-only", "memory-only")] {
        let path = format!(
            "../../../../../end2end/peers/yarn/scenarios/{scenario}/capacity-scheduler.xml"
        );
        let replies = ["nodes", "apps"].map(|route| text(&format!("{folder}/{route}.json")));
        let (ours, theirs) = (files(&[&text(&path), &replies[0], &replies[1]]), attached(folder));
        let rows = query::queues(&theirs, &QueueFilter::default(), Paging::ALL).unwrap().items;
        for expected in rows.iter().filter(|row| row.partition.is_some()) {
            let actual =
                row(&ours, expected.path.as_str(), expected.partition.as_ref().unwrap().as_str());
            // YARN rounds down to whole MiB.
            assert!(
                (gib(&actual.guaranteed) - gib(&expected.guaranteed)).abs() < 0.001,
                "{actual:?}"
            );
            assert_eq!(max(&actual, "memory"), max(expected, "memory"), "{}", actual.path);
            assert_eq!(
                (actual.access, actual.state, &actual.used),
                (expected.access, expected.state, &expected.used)
            );
        }
    }
}

#[test]
fn cluster_totals_include_labelled_partitions() {
    let node = |id, labels: &[&str], used: u32, total: u32| json!({"id": id, "state": "RUNNING", "nodeLabels": labels, "usedMemoryMB": used << 10, "availMemoryMB": (total - used) << 10});
    let nodes =
        json!({"nodes": {"node": [node("a:1", &[], 0, 64), node("b:1", &["gpu"], 32, 128)]}});
    let cluster = files(&[&nodes.to_string()]);
    let figures = ["*", "default", "gpu"].map(|scope| {
        let root = row(&cluster, "root", scope);
        (gib(&root.capacity), gib(&root.headroom))
    });
    assert_eq!(figures, [(192.0, 160.0), (64.0, 64.0), (128.0, 96.0)]);
}

#[test]
fn yarns_nodes_take_allots_own_queues_and_partitions_by_attribute() {
    let (nodes, queues) =
        (text("3.4.1/nodes.json"), "queues: [{name: a, partitions: {gpu: {max: 50%}}}]");
    let cluster = try_files(&[&nodes, &nodes, queues], Some("rm.yarn.io/zone")).unwrap().cluster;
    assert_eq!(max(&row(&cluster, "root.a", "gpu"), "yarn.io/gpu"), "4 from a");
    assert_eq!(gib(&row(&cluster, "root.a", "a").headroom), 57.0);
}

#[test]
fn replies_that_cannot_make_one_cluster_say_why() {
    let scheduler = text("3.4.1/scheduler.json");
    assert_eq!(
        errors(&[&scheduler, &scheduler]),
        ["b: a second YARN `scheduler` reply, after a; a cluster has one"]
    );
    assert_eq!(
        errors(&[&scheduler, "queues: [{name: a}]"]),
        ["a: gives the queues, but so does b:1; use one or the other"]
    );
    assert_eq!(
        errors(&[&scheduler[..999]]),
        ["a:1: the file is cut off: it ends in the middle of its JSON"]
    );
    assert!(
        try_files(&[&scheduler], Some("zone")).err().unwrap()[0]
            .contains("`--partition-by` cannot")
    );
    assert!(errors(&["<nodes><node/></nodes>"])[0].contains("Accept: application/json"));
    assert!(errors(&[r#"{"RemoteException":{}}"#])[0].contains("an error that YARN answered with"));
}

#[test]
fn an_allot_yaml_in_json_is_not_taken_for_a_reply() {
    let cluster = files(&[r#"{"nodes": [{"name": "a", "resources": {"memory": "1Gi"}}]}"#]);
    assert_eq!(gib(&row(&cluster, "root", "*").capacity), 1.0);
}

#[test]
#[ignore = "needs the published files in ALLOT_TEST_DATA"]
fn published_configurations_load_or_say_why_not() {
    let folder = crate::data::published("yarn");
    let path = |name| folder.join(format!("{name}.capacity-scheduler.xml"));
    assert!(outcome(path("ambari-hdp22")).contains("defines no queues; it may be an overlay"));

    let kylin = load(&[path("kylin-sandbox")], None).unwrap();
    let warnings: Vec<_> = kylin.warnings.iter().map(|warning| &*warning.message).collect();
    let stray = "`default.minimum-user-limit-percent` has no effect: there is no queue `default`";
    assert_eq!(warnings[0], format!("{stray}; did you mean `root.default`?"));
    assert!(warnings.len() == 3 && warnings[1..].iter().all(|it| it.contains("Hadoop 3.3.0")));

    let presto = load(&[path("presto-yarn")], None).unwrap().cluster;
    let settings = query::queue(&presto, &"root.default".parse().unwrap(), None).unwrap().settings;
    assert_eq!(
        (settings.access.unwrap().len(), settings.default_partitions[0].as_str()),
        (3, "worker")
    );

    let nodes = "nodes: [{name: a, partition: CORE, resources: {cpu: 100, memory: 100Gi}}]";
    let emr = files(&[&fs::read_to_string(path("aws-emr.converted")).unwrap(), nodes]);
    let engineering = row(&emr, "root.analytics.data_engineering", "CORE");
    assert_eq!(
        (gib(&engineering.guaranteed), &*max(&engineering, "cpu")),
        (30.0, "76 from data_engineering")
    );
    assert_eq!(shown(&row(&emr, "root.adhoc", "*"), "userLimitFactor"), "3");
}
