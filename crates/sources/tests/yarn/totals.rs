//! Totals: the same on every page, and shown as shares where there are no nodes.

use allot_core::{Cluster, query};
use allot_model::owner::Figure;
use allot_model::query::{NodeFilter, NodeOrder, Paging};
use allot_model::report::wording::sum_resources;
use allot_model::report::{NodeList, Verdict};
use allot_model::{NodeState, ResourceName};
use allot_sources::loader::load;

use crate::explain_support::{fit, work};
use crate::support::{RELEASES, attached, capture, files, gib, row, xml};

fn nodes(cluster: &Cluster, filter: &NodeFilter) -> NodeList {
    query::nodes(cluster, filter, &NodeOrder::default(), Paging::ALL).unwrap()
}

fn assert_pages_agree(cluster: &Cluster, name: &str) {
    let partitions = query::partitions(cluster, Paging::ALL);
    assert_eq!(sum_resources(partitions.items.iter().map(|it| &it.free)), partitions.cluster.free);
    for scope in partitions.items.iter().chain([&partitions.cluster]) {
        let place = format!("{name} on {:?}", scope.name);
        let filter = NodeFilter { partition: scope.name.clone(), ..NodeFilter::default() };
        for state in [None, Some(NodeState::Ready)] {
            let list = nodes(cluster, &NodeFilter { state, ..filter.clone() });
            assert_eq!(
                [&list.capacity, &list.used, &list.reserved, &list.free],
                [&scope.capacity, &scope.used, &scope.reserved, &scope.free],
                "{place}"
            );
        }
        let root = query::queue(cluster, &"root".parse().unwrap(), scope.name.as_ref()).unwrap();
        assert_eq!([&root.row.capacity, &root.free], [&scope.capacity, &scope.free], "{place}");
        assert!(root.row.headroom.iter().all(|(it, left)| left <= scope.free.get(it)), "{place}");

        for label in query::labels(cluster, &filter, Paging::ALL).unwrap().items {
            let groups =
                query::label_groups(cluster, &label.key, &filter, Paging::ALL).unwrap().groups;
            assert_eq!(sum_resources(groups.iter().map(|it| &it.used)), scope.used, "{place}");
            let free = sum_resources(groups.iter().map(|it| &it.free));
            let unsure = sum_resources(groups.iter().map(|it| &it.maybe_reserved));
            for (resource, exact) in scope.free.iter() {
                let most = free.get(resource);
                assert!(
                    (most - unsure.get(resource)..=most).contains(&exact),
                    "{place}, {}",
                    label.key
                );
            }
        }
    }
}

#[test]
fn the_overview_partitions_nodes_labels_and_queues_agree_on_every_capture() {
    let yarn = attached("3.4.1");
    let all = nodes(&yarn, &NodeFilter::default());
    assert_eq!((gib(&all.free), gib(&all.reserved)), (166.0, 72.0));
    for folder in RELEASES.into_iter().chain(["3.4.1-memory-only", "3.4.1-mixed"]) {
        assert_pages_agree(&attached(folder), folder);
    }
    for path in [
        "3.4.1/scheduler.json",
        "3.4.1/nodes.json",
        "cases/reply-2.7",
        "../yunikorn/fullstatedump.json",
        "../yunikorn/nodes.json",
        "../yunikorn/kubernetes.json",
    ] {
        assert_pages_agree(&load(&[capture(path)], None).unwrap().cluster, path);
    }
}

#[test]
fn a_node_does_not_show_the_reservation_of_its_partition_as_its_own() {
    let yarn = attached("3.4.1");
    for (name, free) in [("highmem-0:8041", 51.0), ("highmem-1:8041", 52.0)] {
        let node = query::node(&yarn, name, Paging::ALL).unwrap().node;
        let unsure = query::maybe_reserved_on(&yarn, name).unwrap();
        assert_eq!([&node.free, &node.reserved, &unsure].map(gib), [free, 0.0, free], "{name}");
    }
    assert!(query::maybe_reserved_on(&yarn, "worker-0:8041").unwrap().is_zero());
}

#[test]
fn a_decommissioned_node_is_no_alarm() {
    let alert = |cluster: &Cluster| {
        let mut alerts = query::overview(cluster, 20).attention.into_iter();
        alerts.find(|alert| alert.title == "3 nodes down").unwrap()
    };
    let yarn = attached("3.4.1");
    assert!(alert(&yarn).detail.contains("1 node retired on purpose"));
    let mut spec = yarn.describe();
    spec.figures.nodes.iter_mut().for_each(|node| node.is_retired = true);
    let all_retired = Cluster::build(spec).unwrap();
    assert_eq!(alert(&all_retired).severity, allot_model::report::Severity::Note);
}

/// The guarantee and the max of memory, as people read them.
fn limits(cluster: &Cluster, path: &str, partition: &str) -> String {
    let (row, memory) = (row(cluster, path, partition), ResourceName::memory());
    format!("{}, {}", row.amount_text(Figure::Guaranteed, &memory), row.max_text(&memory))
}

#[test]
fn a_configuration_with_no_nodes_shows_its_percentages() {
    let cluster = load(&[capture("cases/no-nodes/capacity-scheduler.xml")], None).unwrap().cluster;
    for scope in ["*", "default"] {
        let shown = ["root", "root.prod", "root.dev"].map(|path| limits(&cluster, path, scope));
        assert_eq!(shown, ["100%, N/A", "60%, 80%", "40%, 50%"]);
    }
    assert_eq!(row(&cluster, "root.prod", "*").unknown, [Figure::Headroom]);
}

#[test]
fn shares_multiply_down_the_tree_whatever_the_source() {
    let yarn = files(&[&xml("root.queues=a,b
        root.a.capacity=1w
        root.b.capacity=3w
        root.b.maximum-capacity=80
        root.b.queues=c,d
        root.b.c.capacity=40
        root.b.c.maximum-capacity=50
        root.b.d.capacity=60")]);
    let shown = ["root.a", "root.b.c", "root.b.d"].map(|path| limits(&yarn, path, "default"));
    assert_eq!(shown, ["25% (1w), N/A", "30% (40% of b), 40%", "45% (60% of b), 80%"]);

    let own = files(&["queues:
      - {name: a, guaranteed: 70%, max: 90%}
      - {name: b, guaranteed: 1w, max: {memory: 8Gi}}
      - {name: c, max: 0}"]);
    let shown = ["root.a", "root.b", "root.c"].map(|path| limits(&own, path, "*"));
    assert_eq!(shown, ["70%, 90%", "30% (1w), 8 GiB", "0, Closed"]);
}

#[test]
fn usage_is_not_over_a_share_of_a_size_that_is_not_known() {
    let cluster = load(&[capture("cases/no-nodes/scheduler-2.9.json")], None).unwrap().cluster;
    let etl = row(&cluster, "root.etl", "default");
    assert_eq!((gib(&etl.used), etl.over.is_zero()), (3.0, true));
    assert_eq!(limits(&cluster, "root.etl", "default"), "100%, 95%");
    assert_eq!(query::overview(&cluster, 10).attention, []);
    assert_eq!(fit(&cluster, work("etl", "bo", 1, "memory=1Gi")).verdict, Verdict::Unknown);
}
