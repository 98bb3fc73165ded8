//! The cases of Hadoop 3.4.1's node-label tests, each under its name there. A CPU stands for a GB.
//!
//! Allot has no heartbeats, so a node that sends none is cordoned. Where Allot's result is not
//! YARN's, a comment gives YARN's, and docs/differences.md the reason.

use allot_core::Cluster;

use crate::builders::*;
use crate::clock::*;

const ONE: &str = "cpu=1";

/// `a` has all of `x`, `b` all of `y`, and `c` no label. Each has one leaf.
fn tree(given: ClusterBuilder, homes: bool) -> ClusterBuilder {
    let shares = |name, default| queue(name).guaranteed_on("default", default);
    let labelled = |queue: Queue, label| {
        queue.access(label).guaranteed_on(label, "100%").home(if homes { label } else { "" })
    };
    let leaf = |name| shares(name, "100%");
    given
        .queue(labelled(shares("a", "10%").max_on("default", "15%"), "x"))
        .queue(leaf("a.a1").guaranteed_on("x", "100%").sharing_on("x", driver_share("20")))
        .queue(labelled(shares("b", "20%"), "y"))
        .queue(leaf("b.b1").guaranteed_on("y", "100%"))
        .queue(shares("c", "70%").max_on("default", "70%").access(""))
        .queue(leaf("c.c1").sharing(driver_share("20")))
}

/// The nodes `x0`, `y0` and `h`.
fn three_nodes(size: &str) -> ClusterBuilder {
    given().pool("x", 1, size).pool("y", 1, size).node(node("h", size, ""))
}

/// The node `x0` in the shared partition `x`, and `h` in `default`.
fn shared_x(size: &str, default: &str) -> ClusterBuilder {
    given().pool("x", 1, size).shared().node(node("h", default, ""))
}

fn master(id: &str, queue: &str) -> App {
    app(id, queue).driver(ONE)
}

fn both(name: &str, default: &str, x: &str) -> Queue {
    queue(name).guaranteed_on("default", default).guaranteed_on("x", x)
}

fn ask(cluster: &mut Cluster, id: &str, count: u32, partition: &str) {
    let mut group = request(&format!("r{}", cluster.version()), count, ONE);
    group.partitions.push(parse(partition));
    cluster.add_request(id, group).unwrap();
}

fn silence(cluster: &mut Cluster, name: &str) {
    cluster.put_nodes(vec![cordoned(node(name, "cpu=10", ""))]).unwrap();
}

#[test]
fn container_allocate_with_labels() {
    let cluster = tree(three_nodes("cpu=8"), false).then([
        master("a", "a.a1").tasks(1, ONE).group_on("x"),
        master("b", "b.b1").tasks(1, ONE).group_on("y"),
        master("c", "c.c1").tasks(1, ONE),
    ]);
    let placed = ["a", "b", "c"].map(|id| hosts(&cluster, id));
    assert_eq!(placed, [["h", "x0"], ["h", "y0"], ["h", "h"]]);
}

#[test]
fn container_allocate_with_default_queue_labels() {
    let apps = ["a.a1", "b.b1", "c.c1"].map(|queue| master(&queue[..1], queue).tasks(1, ONE));
    let cluster = tree(three_nodes("cpu=8"), true).then(apps);
    let placed = ["a", "b", "c"].map(|id| hosts(&cluster, id));
    assert_eq!(placed, [["x0", "x0"], ["y0", "y0"], ["h", "h"]]);
}

#[test]
fn container_allocation_with_single_user_limits() {
    let work = master("a", "a.a1").tasks(2, ONE).group_on("default").tasks(6, ONE).group_on("x");
    let cluster = tree(three_nodes("cpu=8"), true).then([work]);
    assert_eq!([count_on(&cluster, "a", "h"), count_on(&cluster, "a", "x0")], [1, 7]);
}

#[test]
fn container_reservation_with_labels() {
    let mut cluster =
        tree(given().pool("x", 1, "cpu=8").pool("y", 1, "cpu=8"), true).then([master("a", "a.a1")]);
    let held = |cluster: &Cluster| {
        let root = row(cluster, "root@x");
        (cores(&root.used), cores(&root.reserved))
    };
    cluster.add_request("a", request("large", 2, "cpu=4")).unwrap();
    settle(&mut cluster);
    // YARN reports 9 used, since it counts what is reserved.
    assert_eq!(held(&cluster), (5, 4));
    assert_eq!(cluster.cancel_request("a", "large", None).unwrap(), 1);
    settle(&mut cluster);
    assert_eq!(held(&cluster), (5, 0));
}

#[test]
fn preference_of_needy_apps_towards_node_partitions() {
    let nodes = given().pool("x", 0, "").pool("y", 1, "cpu=8").shared();
    let cluster = tree(nodes.node(node("h", "cpu=100", "")), false)
        .app(master("older", "b.b1").tasks(8, ONE))
        .app(master("newer", "b.b1").tasks(8, ONE).group_on("y"))
        .run();
    let spread = |id| ["y0", "h"].map(|node| count_on(&cluster, id, node));
    assert_eq!([spread("older"), spread("newer")], [[0, 9], [8, 1]]);
}

#[test]
fn non_labeled_resource_request_get_preference_to_non_labeled_node() {
    let nodes = shared_x("cpu=8", "cpu=100").pool("y", 0, "");
    let cluster = tree(nodes, false).then([master("b", "b.b1").tasks(6, ONE)]);
    assert_eq!(hosts(&cluster, "b"), ["h"; 7]);
}

#[test]
fn preference_of_queues_towards_node_partitions() {
    let mut given = shared_x("cpu=20", "cpu=100");
    for (name, share) in [("a", "33%"), ("b", "33%"), ("c", "34%")] {
        let (first, second) = (format!("{name}.1"), format!("{name}.2"));
        given = given
            .queue(both(name, share, share))
            .queue(both(&first, "50%", "100%").home("x"))
            .queue(queue(&second).guaranteed_on("default", "50%"))
            .app(master(&first, &first))
            .app(master(&second, &second));
    }
    let mut cluster = given.run();
    silence(&mut cluster, "h");
    let ids = ["a.1", "b.1", "c.1", "a.2", "b.2", "c.2"];
    for id in ids {
        cluster.add_request(id, request("work", 5, ONE)).unwrap();
    }
    settle(&mut cluster);
    assert_eq!(ids.map(|id| count_on(&cluster, id, "x0"))[..3], [6, 6, 6]);
    // YARN's test stops after 15 heartbeats, before the last two are lent.
    assert_eq!(cores(&row(&cluster, "root@x").borrowed), 2);
}

#[test]
fn queues_without_access_using_partitioned_nodes() {
    let cluster = shared_x("cpu=10", "cpu=10")
        .queue(both("a", "50%", "100%"))
        .queue(queue("b").guaranteed_on("default", "50%").access("").sharing(user_factor("5")))
        .then([master("b", "b").tasks(50, ONE)]);
    assert_eq!(["x0", "h"].map(|node| count_on(&cluster, "b", node)), [10, 10]);
}

#[test]
fn am_container_allocation_will_always_be_exclusive() {
    let nodes = given().pool("x", 1, "cpu=8").shared().pool("y", 0, "");
    assert_eq!(running(&tree(nodes, false).then([master("b", "b.b1")]), ["b"]), [0]);
}

#[test]
fn queue_max_capacities_will_not_be_honored_when_not_respecting_exclusivity() {
    let half = |name| both(name, "50%", "50%").max_on("x", "50%");
    let mut cluster =
        shared_x("cpu=10", "cpu=10").queue(half("a")).queue(half("b")).then([master("a", "a")]);
    silence(&mut cluster, "h");
    ask(&mut cluster, "a", 10, "default");
    settle(&mut cluster);
    let a = row(&cluster, "a@x");
    assert_eq!((cores(&a.used), cores(&a.borrowed)), (10, 10));
}

#[test]
fn order_of_allocation_on_partitions() {
    let ids = ["a", "b", "c", "d"];
    let outsider = |name| queue(name).guaranteed_on("default", "25%").access("");
    let mut cluster = shared_x("cpu=0", "cpu=10")
        .queue(both("a", "25%", "30%"))
        .queue(both("b", "25%", "70%"))
        .queue(outsider("c"))
        .queue(outsider("d"))
        .then(ids.map(|id| master(id, id)));
    silence(&mut cluster, "h");

    // A heartbeat is room for one more task on the node.
    let mut room = 0;
    let mut step = |asks: &[(&str, u32, &str)], heartbeats| {
        for &(id, count, partition) in asks {
            ask(&mut cluster, id, count, partition);
        }
        for _ in 0..heartbeats {
            room += 1;
            cluster.put_nodes(vec![node("x0", &format!("cpu={room}"), "pool=x")]).unwrap();
            run_at(&mut cluster, 4);
        }
        ids.map(|id| count_on(&cluster, id, "x0"))
    };
    let counts = [
        step(&[("a", 1, "x"), ("b", 1, "x")], 1),
        step(&[("b", 1, "x")], 1),
        step(&[("a", 1, "default"), ("b", 1, "default")], 1),
        step(&[], 2),
        step(&[("b", 1, "default"), ("c", 2, "default"), ("d", 2, "default")], 3),
        step(&[], 2),
    ];
    // YARN lends to `c` and `d` twice before `b`, since it counts what `b` holds by right.
    let expected =
        [[0, 1, 0, 0], [1, 1, 0, 0], [1, 2, 0, 0], [2, 3, 0, 0], [2, 4, 1, 1], [2, 4, 2, 2]];
    assert_eq!(counts, expected);
}

#[test]
fn am_resource_limit_with_labels() {
    let mut cluster = tree(three_nodes("cpu=10"), true).then([
        master("a1", "a.a1"),
        master("a2", "a.a1"),
        master("a3", "a.a1"),
        master("c1", "c.c1"),
        master("c2", "c.c1"),
        master("c3", "c.c1"),
    ]);
    assert_eq!(running(&cluster, ["a1", "a2", "a3"]), [1, 1, 0]);
    // YARN runs two, since it rounds the limit of 1.4 up.
    assert_eq!(running(&cluster, ["c1", "c2", "c3"]), [1, 0, 0]);
    cluster.end_app("c1", true).unwrap();
    settle(&mut cluster);
    assert_eq!(running(&cluster, ["c2", "c3"]), [1, 0]);
}

/// An application of `count` tasks on `partition`, of which the first is its driver.
fn job(id: &str, queue: &str, count: u32, partition: &str) -> App {
    master(id, queue).tasks(count - 1, ONE).on(partition)
}

#[test]
fn node_partition_preemption_respect_guaranteed_capacity() {
    let mut cluster = given()
        .pool("x", 1, "cpu=100")
        .node(node("h", "cpu=100", ""))
        .queue(both("a", "50%", "50%"))
        .queue(both("b", "50%", "50%"))
        .app(job("a-x", "a", 80, "x"))
        .app(job("b-x", "b", 20, "x"))
        .app(job("a-default", "a", 20, "default"))
        .app(job("b-default", "b", 80, "default"))
        .run();
    let ids = ["a-x", "b-x", "a-default", "b-default"];
    for id in ids {
        ask(&mut cluster, id, 50, &id[2..]);
    }
    settle(&mut cluster);
    assert_eq!((preempted(&cluster, ids), running(&cluster, ids)), ([30, 0, 0, 30], [50; 4]));
}

#[test]
fn node_partition_preemption_of_ignore_exclusivity_and_respect_capacity() {
    let mut cluster = shared_x("cpu=100", "cpu=0")
        .queue(both("a", "50%", "50%"))
        .queue(both("b", "50%", "50%"))
        .then([
            master("older", "a").group_on("x").tasks(20, ONE).group_on("default"),
            job("newer", "a", 79, "x"),
        ]);
    ask(&mut cluster, "newer", 50, "x");
    cluster.submit(job("b", "b", 100, "x").0).unwrap();
    settle(&mut cluster);
    assert_eq!(preempted(&cluster, ["older", "newer", "b"]), [20, 30, 0]);
}

/// What each of five applications of 20 loses, oldest first, when `b` asks for all 100.
fn losses(a: &str, b: &str) -> [u64; 5] {
    let ids = ["1", "2", "3", "4", "5"];
    let apps = ids.map(|id| job(id, "a", 20, "x")).into_iter().chain([job("b", "b", 100, "x")]);
    let queues = given().queue(both("a", "50%", a)).queue(both("b", "50%", b));
    preempted(&queues.pool("x", 1, "cpu=100").then(apps), ids)
}

#[test]
fn node_partition_preemption_of_skipping_am_container() {
    assert_eq!(losses("20%", "80%"), [4, 19, 19, 19, 19]);
}

#[test]
fn node_partition_preemption_of_am_container() {
    assert_eq!(losses("3%", "97%"), [19, 19, 19, 20, 20]);
}

#[test]
fn node_partition_non_accessible_queues_share_partitioned_resource() {
    let borrower = |id| app(id, id).tasks(85, ONE);
    let mut cluster = shared_x("cpu=100", "cpu=0")
        .queue(both("a", "25%", "50%"))
        .queue(both("b", "25%", "50%"))
        .queue(queue("c").guaranteed_on("default", "25%").access(""))
        .queue(queue("d").guaranteed_on("default", "25%").access(""))
        .then([job("b", "b", 30, "x")]);
    arrive(&mut cluster, 2, [borrower("c"), borrower("d")]);
    assert_eq!(running(&cluster, ["c", "d"]), [35, 35]);
    arrive(&mut cluster, 3, [job("a", "a", 30, "x")]);
    settle(&mut cluster);
    // YARN takes 15 from each.
    assert_eq!(preempted(&cluster, ["b", "c", "d"]), [0, 0, 30]);
}
