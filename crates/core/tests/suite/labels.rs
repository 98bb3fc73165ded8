//! Label keys, groups by value, facets, completion and the heat map.

use allot_core::{Cluster, query};
use allot_model::query::{NodeFilter, NodeOrder, Paging};
use allot_model::report::{HeatMap, Redundancy, default_columns};

use crate::builders::*;

/// `count` nodes in two zones, each with a `host` of its own. The first `busy` are half used.
fn fleet(count: usize, busy: usize) -> Cluster {
    let numbered = |n: usize| {
        let zone = if n.is_multiple_of(3) { "West" } else { "east" };
        node(&format!("n{n}"), "cpu=2", &format!("host=h{n} os=linux zone={zone}"))
    };
    let work = (0..busy).fold(app("x", "root"), |app, n| app.running(&format!("n{n}"), "cpu=1"));
    (0..count).map(numbered).fold(given(), ClusterBuilder::node).app(work).build()
}

fn heat(cluster: &Cluster, key: &str, name: &str) -> HeatMap {
    let groups = query::label_groups(cluster, &parse(key), &matching(""), Paging::ALL).unwrap();
    query::heat_map(cluster, &groups, &matching(""), &resource(name)).unwrap()
}

#[test]
fn any_key_groups_and_an_empty_value_is_not_an_absent_one() {
    let cluster = given()
        .nodes("a", 2, "cpu=1", "example.com/pool=a")
        .node(node("empty", "cpu=4", "example.com/pool="))
        .node(node("absent", "cpu=8", ""))
        .build();
    let key = parse("example.com/pool");
    let groups = query::label_groups(&cluster, &key, &matching(""), Paging::ALL).unwrap().groups;
    let sizes: Vec<_> = groups
        .iter()
        .map(|group| (group.value.as_deref(), group.nodes, group.capacity.get(&resource("cpu"))))
        .collect();
    assert_eq!(sizes, [(Some(""), 1, 4000), (Some("a"), 2, 2000), (None, 1, 8000)]);
    assert_eq!(nodes(&cluster, "").capacity, amounts("cpu=14"));
}

#[test]
fn a_group_lists_its_queues_greatest_share_first() {
    let cluster = given()
        .node(node("n", "cpu=100 gpu=2", "k=v"))
        .queue(queue("a"))
        .queue(queue("b"))
        .app(app("x", "a").running("n", "cpu=40"))
        .app(app("y", "b").running("n", "gpu=1"))
        .build();
    let mut list = query::label_groups(&cluster, &parse("k"), &matching(""), Paging::ALL).unwrap();
    let queues = list.groups.remove(0).queues.unwrap().into_iter().map(|one| (one.queue, one.used));
    let expected = [(path("b"), amounts("gpu=1")), (path("a"), amounts("cpu=40"))];
    assert_eq!(queues.collect::<Vec<_>>(), expected);
}

#[test]
fn keys_come_with_their_counts_among_the_matching_nodes() {
    let list = query::labels(&fleet(90, 0), &matching("zone=east"), Paging::ALL).unwrap();
    let counts: Vec<_> = list
        .items
        .iter()
        .map(|row| (row.key.as_str(), row.nodes, row.values, row.examples.len()))
        .collect();
    assert_eq!(counts, [("host", 60, 60, 8), ("zone", 60, 1, 1), ("os", 60, 1, 1)]);
}

#[test]
fn facets_are_the_keys_that_would_narrow_the_match() {
    for size in [12, 90] {
        let facets = |selector| query::facets(&fleet(size, 0), &matching(selector)).unwrap().labels;
        let [zone] = facets("").try_into().unwrap();
        let values: Vec<_> = zone.examples.iter().map(|one| (&*one.value, one.nodes)).collect();
        assert_eq!(values, [("east", size as u64 / 3 * 2), ("West", size as u64 / 3)]);
        assert!(facets("zone=east").iter().all(|row| row.key.as_str() == "host" && size == 12));
    }
}

#[test]
fn completion_offers_what_would_leave_some_nodes() {
    let cluster = fleet(90, 0);
    let offers = |text| -> Vec<_> {
        let offers = query::complete(&cluster, text, &matching("")).unwrap().into_iter();
        offers.map(|offer| format!("{} {}", offer.text, offer.nodes)).collect()
    };
    assert_eq!(offers("o"), ["os= 90", "host= 90", "zone= 90"]);
    assert_eq!(offers("!z"), ["!zone 90"]);
    assert_eq!(offers("zone="), ["zone=east 60", "zone=West 30"]);
    assert_eq!(offers("zone=wE"), ["zone=West 30"]);
    assert_eq!(
        offers("zone=West,host=h8"),
        ["1", "4", "7"].map(|n| format!("zone=West,host=h8{n} 1"))
    );
    assert_eq!((offers("host=").len(), offers("nothing=").len()), (12, 0));
}

#[test]
fn a_small_heat_map_names_each_ready_node_that_has_the_resource() {
    let cluster = given()
        .nodes("n", 4, "cpu=1000", "k=v")
        .node(cordoned(node("cordoned", "cpu=1", "k=v")))
        .node(node("without", "gpu=1", "k=v"))
        .app(
            app("x", "root")
                .running("n1", "cpu=1m")
                .running("n2", "cpu=999.9")
                .running("n3", "cpu=1000"),
        )
        .build();
    let map = heat(&cluster, "k", "cpu");
    let cells: Vec<_> =
        map.rows[0].iter().map(|cell| (cell.name.as_deref().unwrap(), cell.percent)).collect();
    assert_eq!(cells, [("n3", 100), ("n2", 99), ("n1", 1), ("n0", 0)]);
    assert_eq!(heat(&cluster, "k", "fpga").rows, [[]]);
}

#[test]
fn a_large_heat_map_is_bounded_and_still_counts_every_node() {
    let map = heat(&fleet(2001, 9), "os", "cpu");
    let cells = &map.rows[0];
    assert_eq!((map.nodes_per_cell, cells.len()), (6, 334));
    assert_eq!(cells.iter().map(|cell| cell.nodes).sum::<u64>(), 2001);
    assert_eq!([0, 1, 2].map(|index| cells[index].percent), [50, 50, 0]);
}

#[test]
fn label_nodes_lists_names_under_each_label() {
    let cluster = fleet(4, 0);
    let lists = query::label_nodes(&cluster, Some(&parse("zone")), &matching("")).unwrap();
    let lists: Vec<_> =
        lists.iter().map(|(label, names)| format!("{label}: {}", names.join(" "))).collect();
    assert_eq!(lists, ["zone=West: n0 n3", "zone=east: n1 n2"]);
    assert_eq!(query::label_nodes(&cluster, None, &matching("")).unwrap().len(), 7);
}

#[test]
fn a_square_never_mixes_full_nodes_with_idle_ones() {
    let work = (0..3).fold(app("x", "root"), |app, n| app.running(&format!("few{n}"), "cpu=1"));
    let nodes = given().nodes("few", 6, "cpu=1", "k=a").nodes("many", 2994, "cpu=1", "k=b");
    let map = heat(&nodes.app(work).build(), "k", "cpu");
    let cells: Vec<_> = map.rows[0].iter().map(|cell| (cell.nodes, cell.percent)).collect();
    assert_eq!(cells, [(3, 100), (3, 0)]);
}

#[test]
fn a_key_with_many_values_gives_its_commonest() {
    let racks = (0..300).map(|n| node(&format!("n{n}"), "cpu=1", &format!("rack=r{n}")));
    let cluster =
        racks.fold(given(), ClusterBuilder::node).nodes("m", 5, "cpu=1", "rack=r299").build();
    let row = query::labels(&cluster, &matching(""), Paging::ALL).unwrap().items.remove(0);
    assert_eq!((row.values, &*row.examples[0].value, row.examples[0].nodes), (300, "r299", 6));
    assert_eq!(query::complete(&cluster, "rack=", &matching("")).unwrap()[0].word, "r299");
}

#[test]
fn keys_with_a_role_lead_and_redundant_ones_follow() {
    let labels = |pool: &str, zone: &str, team: &str| {
        format!(
            "os=linux az-id=id-{zone} team={team} topology.kubernetes.io/zone={zone} karpenter.sh/nodepool={pool}"
        )
    };
    let cluster = given()
        .nodes("a", 2, "cpu=1", &labels("p", "east", "x"))
        .nodes("b", 2, "cpu=1", &labels("p", "west", "y"))
        .nodes("c", 2, "cpu=1", &labels("q", "west", "x"))
        .build();
    let rows = query::labels(&cluster, &matching(""), Paging::ALL).unwrap().items;
    let (pool, zone) = ("karpenter.sh/nodepool", "topology.kubernetes.io/zone");
    let keys: Vec<_> = rows.iter().map(|row| (row.key.as_str(), row.redundancy.clone())).collect();
    let (mirror, constant) = (Some(Redundancy::Mirrors(parse(zone))), Some(Redundancy::Constant));
    assert_eq!(
        keys,
        [(pool, None), (zone, None), ("team", None), ("az-id", mirror), ("os", constant)]
    );
    assert_eq!(default_columns(&rows, 6), [parse(pool), parse(zone)]);
}

#[test]
fn a_bare_word_that_is_no_key_finds_by_name_or_value() {
    let cluster = given()
        .node(node("gpu-1", "cpu=1", "model=NVIDIA-A100 zone=a"))
        .node(node("a100-spare", "cpu=1", "zone=b"))
        .node(node("model-server", "cpu=1", "zone=b"))
        .build();
    let found = |selector| -> Vec<_> {
        let filter: NodeFilter = matching(selector);
        let list = query::nodes(&cluster, &filter, &NodeOrder::default(), Paging::ALL).unwrap();
        list.items.into_iter().map(|node| node.name).collect()
    };
    assert_eq!(found("a100"), ["a100-spare", "gpu-1"]);
    assert_eq!(found("a100,zone=b"), ["a100-spare"]);
    assert_eq!(found("model"), ["gpu-1"]);
    assert_eq!(found("!a100").len(), 3);
    assert!(found("h100").is_empty());
}
