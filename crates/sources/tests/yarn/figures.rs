//! What Allot shows of a captured cluster, against what its ResourceManager said.

use allot_core::{Cluster, query};
use allot_model::owner::{FieldValue, QueueState};
use allot_model::query::{AppFilter, NodeFilter, NodeOrder, Paging};
use allot_model::report::{AppState, QueueRow};
use allot_model::{Amount, Limit, NodeState, ResourceName, Resources};
use allot_sources::loader::load;
use serde_json::Value;

use crate::support::{
    GIB, MockResourceManager, RELEASES, attached, capture, fact, gib, max, reply, row, shown,
};

fn names() -> [ResourceName; 3] {
    ["memory", "cpu", "yarn.io/gpu"].map(|name| name.parse().unwrap())
}

fn ours(resources: &Resources) -> [Amount; 3] {
    names().map(|name| resources.get(&name))
}

fn theirs(resource: &Value) -> [Amount; 3] {
    let gpu = items(&resource["resourceInformations"]["resourceInformation"])
        .find(|it| it["name"] == "yarn.io/gpu");
    let number = |value: &Value| Amount::from(value.as_u64().unwrap_or(0));
    [
        number(&resource["memory"]) << 20,
        number(&resource["vCores"]) * 1000,
        gpu.map_or(0, |it| number(&it["value"])),
    ]
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn partition(row: &Value) -> &str {
    Some(row["partitionName"].as_str().unwrap()).filter(|it| !it.is_empty()).unwrap_or("default")
}

#[track_caller]
fn assert_amounts(row: &QueueRow, key: &str, expected: &Value) {
    let Some(FieldValue::Resources(amounts)) = fact(row, key) else {
        unreachable!("{key} of {row:?}")
    };
    assert_eq!(ours(&amounts), theirs(expected), "{key} of {}", row.path);
}

/// Compares a queue and those below it, and counts the rows compared.
fn compare(cluster: &Cluster, path: &str, queue: &Value, limited: usize) -> usize {
    let mut rows = 0;
    let mut promised = [0; 3];
    for expected in items(&queue["capacities"]["queueCapacitiesByPartition"]) {
        let row = row(cluster, path, partition(expected));
        let at = format!("{path} on {}", partition(expected));
        for key in
            ["absoluteCapacity", "absoluteMaxCapacity", "usedCapacity", "absoluteUsedCapacity"]
        {
            let Some(FieldValue::Percent(percent)) = fact(&row, key) else { unreachable!("{at}") };
            assert!((percent - expected[key].as_f64().unwrap()).abs() < 0.001, "{key} of {at}");
        }
        assert_amounts(&row, "effectiveMinResource", &expected["effectiveMinResource"]);
        assert_amounts(&row, "effectiveMaxResource", &expected["effectiveMaxResource"]);
        if row.access {
            assert_eq!(ours(&row.guaranteed), theirs(&expected["effectiveMinResource"]), "{at}");
            let most = names().map(|name| {
                Option::from(row.resolved_max.get(&name)).unwrap_or(row.capacity.get(&name))
            });
            assert_eq!(
                most[..limited],
                theirs(&expected["effectiveMaxResource"])[..limited],
                "{at}"
            );
            promised = [0, 1, 2].map(|index| promised[index] + ours(&row.guaranteed)[index]);
        }
        rows += 1;
    }
    // The root has all of a partition, even of one that no queue configures and it has no row for.
    if path != "root" {
        assert_eq!(ours(&row(cluster, path, "*").guaranteed), promised, "{path}");
    }
    for expected in items(&queue["resources"]["resourceUsagesByPartition"]) {
        let mut row = row(cluster, path, partition(expected));
        row.used.add(&row.reserved);
        for (key, amounts) in
            [("used", &row.used), ("reserved", &row.reserved), ("pending", &row.pending)]
        {
            assert_eq!(ours(amounts), theirs(&expected[key]), "{key} of {path}");
            assert_amounts(&row, key, &expected[key]);
        }
        if row.leaf && limited == 3 {
            assert_amounts(&row, "amLimit", &expected["amLimit"]);
            assert_amounts(&row, "amUsed", &expected["amUsed"]);
        }
        rows += 1;
    }
    let below = items(&queue["queues"]["queue"]).map(|child| {
        compare(
            cluster,
            &format!("{path}.{}", child["queueName"].as_str().unwrap()),
            child,
            limited,
        )
    });
    rows + below.sum::<usize>()
}

#[test]
fn every_queue_on_every_partition_has_yarns_own_figures() {
    let labelled = RELEASES.map(|release| (release, 3, 50));
    for (folder, limited, least) in
        labelled.into_iter().chain([("3.4.1-mixed", 3, 25), ("3.4.1-memory-only", 1, 10)])
    {
        let root = &reply(folder, "scheduler")["scheduler"]["schedulerInfo"];
        let saved = |path: &str| load(&[capture(path)], None).unwrap().cluster;
        for cluster in [attached(folder), saved(folder), saved(&format!("{folder}/scheduler.json"))]
        {
            assert!(compare(&cluster, "root", root, limited) >= least, "{folder}");
        }
    }
}

#[test]
fn a_max_is_unlimited_inherited_or_closed() {
    for release in RELEASES {
        let cluster = attached(release);
        let max = |path, partition, resource| max(&row(&cluster, path, partition), resource);
        assert_eq!(max("root.prod.serving", "gpu", "memory"), "N/A");
        assert_eq!(max("root.research", "*", "memory"), "N/A");
        assert_eq!(max("root.research.vision.training", "gpu", "yarn.io/gpu"), "6 from research");
        assert_eq!(max("root.research.vision.notebooks", "gpu", "yarn.io/gpu"), "3 from notebooks");
        assert_eq!(max("root.frozen", "default", "memory"), "Closed from frozen");
        assert_eq!(shown(&row(&cluster, "root.frozen", "default"), "configuredMaxCapacity"), "0%");
        assert_eq!(max("root.research.nlp", "fpga", "memory"), "N/A");
        // 80% of no GPUs is none, but forbids nothing.
        assert_eq!(max("root.research", "default", "yarn.io/gpu"), "0 from research");

        let training = row(&cluster, "root.research.vision.training", "gpu");
        assert_eq!((training.headroom.get(&names()[2]), training.pending_tasks), (0, 2));
        assert_eq!(row(&cluster, "root.retired", "*").state, QueueState::Stopped);
    }
}

#[test]
fn a_reservation_counts_once_and_borrowing_needs_no_access() {
    for release in RELEASES {
        let cluster = attached(release);
        let serving = row(&cluster, "root.prod.serving", "highmem");
        let figures = [&serving.used, &serving.reserved, &serving.borrowed, &serving.headroom];
        assert_eq!(figures.map(gib), [145.0, 72.0, 0.0, 256.0 - 145.0 - 72.0 - 8.0]);
        let adhoc = row(&cluster, "root.adhoc", "highmem");
        assert_eq!([&adhoc.used, &adhoc.borrowed, &adhoc.headroom].map(gib), [8.0, 8.0, 0.0]);
        assert_eq!((adhoc.access, adhoc.closed_by), (false, None));
    }
}

#[test]
fn a_user_has_a_max_only_where_yarns_one_limit_must_belong() {
    let cluster = attached("3.4.1");
    let users = |path: &str, partition: &str| {
        let detail =
            query::queue(&cluster, &path.parse().unwrap(), Some(&partition.parse().unwrap()));
        let users = detail.unwrap().users.into_iter();
        users
            .map(|it| (it.name, gib(&it.used.unwrap()), it.max.get(&names()[0])))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        users("root.prod.etl", "default"),
        [("erin".into(), 18.0, Limit::AtMost(29 * GIB)), ("frank".into(), 0.0, Limit::Unlimited)]
    );
    assert_eq!(users("root.prod.etl", "highmem"), []);
    assert_eq!(users("root.adhoc", "highmem"), [("dave".into(), 8.0, Limit::Unlimited)]);
}

#[test]
fn nodes_have_their_partitions_attributes_states_and_load() {
    for release in RELEASES {
        let cluster = attached(release);
        let list = |selector: &str| {
            let filter =
                NodeFilter { selector: selector.parse().unwrap(), ..NodeFilter::default() };
            query::nodes(&cluster, &filter, &NodeOrder::default(), Paging::ALL).unwrap()
        };
        let (all, metrics) = (list(""), &reply(release, "metrics")["clusterMetrics"]);
        assert_eq!(ours(&all.capacity), theirs(&metrics["totalClusterResourcesAcrossPartition"]));
        for expected in items(&reply(release, "nodes")["nodes"]["node"]) {
            let node = all.items.iter().find(|node| expected["id"] == *node.name).unwrap();
            assert_eq!(
                node.partition.as_str(),
                expected["nodeLabels"][0].as_str().unwrap_or("default")
            );
            assert_eq!(node.state == NodeState::Ready, expected["state"] == "RUNNING");
            assert_eq!(ours(&node.capacity), theirs(&expected["totalResource"]));
            assert_eq!(ours(&node.used), theirs(&expected["usedResource"]));
        }
        assert_eq!((all.total, list("rm.yarn.io/accelerator=a100").total), (10, 2));
    }
}

#[test]
fn applications_have_their_queues_totals_and_reasons() {
    for release in RELEASES {
        let apps = query::apps(&attached(release), &AppFilter::default(), Paging::ALL).unwrap();
        let app =
            |name: &str| apps.items.iter().find(|app| app.name.as_deref() == Some(name)).unwrap();
        let training = app("waits-on-parent-max");
        assert_eq!(training.queue.as_str(), "root.research.vision.training");
        assert_eq!((training.state, training.running, training.pending), (AppState::Running, 5, 2));
        assert_eq!((ours(&training.used), ours(&training.wanted)[2]), ([33 * GIB, 9000, 4], 2));
        let held = app("waits-on-am-limit");
        assert!(
            held.message.starts_with("Application is added")
                && held.message.contains("AM resource limit")
        );
        assert_eq!(
            (held.state, app("fails-on-stopped-queue").state),
            (AppState::Waiting, AppState::Failed)
        );
        assert_eq!(apps.total, 9);
    }
}

#[test]
fn weights_amounts_and_mixed_vectors_show_as_they_were_configured() {
    let cluster = attached("3.4.1-mixed");
    let on_default = |path| row(&cluster, path, "default");
    let configured = ["root.share", "root.teams", "root.blend"]
        .map(|it| shown(&on_default(it), "configuredCapacity"));
    assert_eq!(configured, ["25%", "3w", "[memory-mb=25%, vcores=1w]"]);
    assert!(matches!(
        fact(&on_default("root.fixed"), "configuredCapacity"),
        Some(FieldValue::Resources(_))
    ));
    assert_eq!(max(&on_default("root.fixed.rest"), "cpu"), "30 from fixed");
    assert_eq!(max(&on_default("root.fixed.small"), "cpu"), "15 from small");
    // Outside legacy mode, YARN reports a max of 0% for every queue on an empty partition.
    assert_eq!(row(&cluster, "root.blend", "ssd").closed_by, None);
}

#[test]
fn an_auto_created_queue_has_its_share_beside_its_weight() {
    let cluster = attached("3.4.1-mixed");
    let figures = ["root.teams.listed", "root.teams.made"].map(|path| {
        let detail =
            query::queue(&cluster, &path.parse().unwrap(), Some(&Default::default())).unwrap();
        (shown(&detail.row, "weight"), gib(&detail.row.guaranteed), detail.settings.automatic)
    });
    assert_eq!(figures, [("1".into(), 10.0, false), ("3".into(), 30.0, true)]);
}

#[test]
fn capacity_on_a_label_without_access_is_no_headroom() {
    let cluster = attached("3.4.1-mixed");
    let detail =
        query::queue(&cluster, &"root.blend".parse().unwrap(), Some(&"gpu".parse().unwrap()))
            .unwrap();
    assert_eq!(detail.row.headroom_source(&names()[0]), "no access");
    assert_eq!([&detail.row.headroom, &detail.row.guaranteed].map(gib), [0.0, 0.0]);
    assert!(detail.settings.notes[0].contains("capacity on `gpu` but no access"));
}

#[test]
fn the_memory_only_calculator_limits_no_vcores() {
    let reading = MockResourceManager::captured("3.4.1-memory-only").read();
    let heavy = row(&reading.state, "root.batch.heavy", "default");
    assert_eq!([max(&heavy, "memory"), max(&heavy, "cpu")], ["32 GiB from batch", "N/A"]);
    assert!(row(&reading.state, "root.batch", "default").over.is_zero());
    assert!(reading.notes[0].contains("appears to count memory only"));
    assert_eq!(MockResourceManager::captured("3.4.1").read().notes, [""; 0]);
}

#[test]
fn access_without_a_capacity_setting_is_pointed_out() {
    let idle = query::queue(&attached("3.4.1-memory-only"), &"root.idle".parse().unwrap(), None);
    assert!(idle.unwrap().settings.notes[0].contains("access to `ssd` but no capacity setting"));

    let cluster = attached("3.4.1");
    let (on_gpu, overall) =
        (row(&cluster, "root.frozen", "gpu"), row(&cluster, "root.frozen", "*"));
    assert_eq!(on_gpu.headroom_source(&names()[0]), "no capacity set");
    assert!(on_gpu.access && on_gpu.headroom.is_zero() && overall.headroom.is_zero());
}
