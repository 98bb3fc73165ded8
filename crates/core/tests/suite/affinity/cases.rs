//! Worked cases.

use allot_core::{Cluster, explain, query};
use allot_model::query::Paging;
use allot_model::report::{ReasonCode, StepKind, Verdict};

use super::{AffinityBuilder, labelled};
use crate::builders::*;
use crate::clock::*;

/// Nodes of 4 cores, each in the zone that its name begins with.
fn zoned(names: &str) -> ClusterBuilder {
    let labels = |name: &str| format!("host={name} zone={}", &name[..1]);
    let nodes = names.split(' ').map(|name| node(name, "cpu=4", &labels(name)));
    nodes.fold(given().queue(queue("q")), ClusterBuilder::node)
}

fn some(id: &str, count: u32, around: AffinityBuilder) -> App {
    app(id, "q").tasks(count, "cpu=1").among(around)
}

fn zones(cluster: &Cluster, id: &str) -> String {
    hosts(cluster, id).iter().map(|host| &host[..1]).collect()
}

fn even() -> AffinityBuilder {
    labelled("app=web").spread("app=web", "zone", |_| {})
}

#[track_caller]
fn check_waits(cluster: &Cluster, id: &str, code: ReasonCode, summary: &str) {
    let answer = explain::why(cluster, id).unwrap();
    assert_eq!((answer.verdict, answer.reasons[0].code), (Verdict::Waits, code));
    assert_eq!(answer.summary, summary);
}

#[test]
fn ports_clash_by_protocol_and_address_until_their_holder_goes() {
    let port = |id, address, protocol| some(id, 1, labelled("").port(address, protocol, 80));
    let mut cluster = zoned("a1").then([
        port("one", "10.0.0.1", "TCP"),
        port("two", "10.0.0.2", "TCP"),
        port("udp", "", "UDP"),
        port("all", "", "TCP"),
    ]);
    assert_eq!(running(&cluster, ["one", "two", "udp", "all"]), [1, 1, 1, 0]);
    let summary =
        "It waits: the host port 80/TCP is held by tasks of one and two on the one matching node.";
    check_waits(&cluster, "all", ReasonCode::PortTaken, summary);
    let last = explain::why(&cluster, "all").unwrap().funnel.pop().unwrap();
    assert_eq!((last.kind, last.removed, last.left), (StepKind::Ports, 1, 0));
    let row = explain::bottlenecks(&cluster, Paging::ALL).items.remove(0);
    assert_eq!((row.code, row.verdict), (ReasonCode::PortTaken, Verdict::Waits));

    for (ended, started) in [("one", 0), ("two", 1)] {
        cluster.end_app(ended, false).unwrap();
        assert_eq!(run_at(&mut cluster, 100), started);
    }
}

#[test]
fn affinity_waits_for_one_task_that_matches_all_its_terms() {
    let wants = labelled("app=web").with("app=db", "zone").with("tier=1", "zone");
    let mut cluster = zoned("a1 b1 b2").then([some("web", 2, wants)]);
    let halves = vec![labelled("app=db").foreign(""), labelled("tier=1").foreign("")];
    cluster.set_foreign("a1", halves).unwrap();
    assert_eq!(run_at(&mut cluster, 100), 0);
    assert_eq!(explain::why(&cluster, "web").unwrap().reasons[0].code, ReasonCode::TaskAffinity);
    cluster.set_foreign("b2", vec![labelled("app=db tier=1").foreign("cpu=4")]).unwrap();
    run_at(&mut cluster, 100);
    assert_eq!(hosts(&cluster, "web"), ["b1", "b1"]);
}

#[test]
fn the_first_of_its_kind_starts_anywhere_and_a_gang_finds_a_zone_that_holds_it() {
    let together = |count| some("x", count, labelled("app=x").with("app=x", "zone"));
    assert_eq!(zones(&zoned("a1 b1 b2").then([together(6)]), "x"), "aaaa");
    assert_eq!(zones(&zoned("a1 b1 b2").then([together(6).gang()]), "x"), "bbbbbb");
}

#[test]
fn a_gang_places_first_the_members_that_others_must_be_near() {
    let workers = some("x", 2, labelled("role=worker").with("role=head", "host"));
    let gang = workers.tasks(1, "cpu=500m").among(labelled("role=head")).gang();
    assert_eq!(hosts(&zoned("a1 b1").then([gang]), "x"), ["a1"; 3]);
}

#[test]
fn anti_affinity_binds_whichever_came_first() {
    let shy = || some("shy", 1, labelled("").without("app=web", "zone"));
    let web = || some("web", 3, labelled("app=web"));
    let cluster = zoned("a1 a2 b1").then([shy(), web()]);
    assert_eq!([zones(&cluster, "shy"), zones(&cluster, "web")], ["a", "bbb"]);
    let summary = "It waits: its anti-affinity to tasks matching app=web by zone rules out all 3 \
                   matching nodes: tasks of web already run in a and b.";
    let cluster = zoned("a1 a2 b1").then([web(), shy()]);
    check_waits(&cluster, "shy", ReasonCode::TaskAntiAffinity, summary);
}

#[test]
fn the_members_of_a_gang_count_against_each_other() {
    let apart = |count| some("x", count, labelled("app=x").without("app=x", "host")).gang();
    assert_eq!(hosts(&zoned("a1 a2 b1").then([apart(3)]), "x"), ["a1", "a2", "b1"]);
    let answer = explain::why(&zoned("a1 a2 b1").then([apart(4)]), "x").unwrap();
    assert_eq!(
        answer.summary,
        "It cannot start, even on an empty cluster: its anti-affinity allows one task for each value \
         of host, and the matching nodes leave 3 for its 4 waiting tasks."
    );
}

#[test]
fn a_spread_counts_the_domains_that_cannot_take_the_task_unless_told_otherwise() {
    let count = |given: ClusterBuilder, app: App| running(&given.then([app]), ["x"])[0];
    let third = || node("c1", "cpu=4", "zone=c");
    let spread = |change: fn(&mut _)| some("x", 8, labelled("a=b").spread("a=b", "zone", change));
    assert_eq!(count(zoned("a1 b1"), spread(|_| {})), 8);
    assert_eq!(count(zoned("a1 b1"), spread(|rule| rule.min_domains = 3)), 2);
    assert_eq!(count(zoned("a1 b1").node(cordoned(third())), spread(|_| {})), 2);
    assert_eq!(count(zoned("a1 b1").node(cordoned(third())), spread(|rule| rule.max_skew = 3)), 6);
    assert_eq!(count(zoned("a1 b1").partition("c", "zone=c").node(third()), spread(|_| {})), 2);
    assert_eq!(count(zoned("a1 b1 c1"), spread(|_| {}).selecting("zone!=c")), 8);
    let heedless = spread(|rule| rule.honours_selector = false).selecting("zone!=c");
    assert_eq!(count(zoned("a1 b1 c1"), heedless), 2);
}

#[test]
fn a_spread_goes_back_to_the_nodes_that_it_prefers() {
    let web = || some("x", 5, even()).preferring("zone=b", 1);
    assert_eq!(zones(&zoned("a1 b1").then([web()]), "x"), "aabbb");
    assert_eq!(zones(&zoned("a1 b1").then([web().gang()]), "x"), "aabbb");
}

#[test]
fn a_task_that_is_leaving_counts_toward_no_spread() {
    let mut cluster = zoned("a1").node(cordoned(node("b1", "cpu=4", "zone=b"))).run();
    let mut old = labelled("app=web");
    cluster.set_foreign("a1", vec![old.clone().foreign("")]).unwrap();
    arrive(&mut cluster, 1, [some("x", 1, even())]);
    let summary = "It waits: its spread of tasks matching app=web by zone (max skew 1) rules out the \
                   one matching node: a has 1, while b has 0 tasks, and the one matching node there \
                   is not ready (1 cordoned).";
    check_waits(&cluster, "x", ReasonCode::Spread, summary);
    old.0.leaving = true;
    cluster.set_foreign("a1", vec![old.foreign("")]).unwrap();
    assert_eq!(run_at(&mut cluster, 1), 1);
}

#[test]
fn preemption_spares_the_task_that_its_preemptor_must_be_near() {
    let over = |id, labels| app(id, "over").tasks(1, "cpu=2").among(labelled(labels));
    let web = app("web", "owed").tasks(1, "cpu=2").among(labelled("").with("app=db", "host"));
    let given = zoned("a1").queue(queue("over")).queue(queue("owed").guaranteed("cpu=2"));
    let cluster = given.then([over("old", ""), over("db", "app=db"), web]);
    assert_eq!(running(&cluster, ["old", "db", "web"]), [0, 1, 1]);
}

#[test]
fn a_reservation_is_given_up_when_a_newcomer_would_keep_its_task_away() {
    let small = app("small", "q").tasks(2, "cpu=2").lasting(60);
    let mut cluster = zoned("a1").app(small).run();
    arrive(&mut cluster, 1, [app("large", "q").tasks(1, "cpu=4").among(labelled("app=large"))]);
    until(&mut cluster, 20);
    assert_eq!(cores(&status(&cluster, "large").reserved), 4);
    cluster.set_foreign("a1", vec![labelled("").without("app=large", "host").foreign("")]).unwrap();
    settle(&mut cluster);
    let large = status(&cluster, "large");
    assert_eq!((large.running, cores(&large.reserved)), (0, 0));
}

#[test]
fn foreign_tasks_fill_their_node_and_no_queue_for_as_long_as_it_is_listed() {
    let foreign = |cluster: &Cluster| cores(&nodes(cluster, "").items[0].foreign);
    let mut cluster = zoned("a1").run();
    let daemon = || labelled("").port("", "TCP", 80).foreign("cpu=3");
    cluster.set_foreign("a1", vec![daemon()]).unwrap();
    cluster.set_foreign("unknown", vec![daemon()]).unwrap();
    cluster.reconfigure(cluster.describe_config()).unwrap();
    let port = some("port", 1, labelled("").port("", "TCP", 80));
    arrive(&mut cluster, 1, [port, some("plain", 2, labelled(""))]);
    assert_eq!((running(&cluster, ["port", "plain"]), foreign(&cluster)), ([0, 1], 3));
    assert_eq!(cores(&row(&cluster, "q").used), 1);
    assert!(query::node(&cluster, "a1", Paging::ALL).unwrap().queues.is_some());
    assert_eq!(foreign(&Cluster::build(cluster.describe()).unwrap()), 3);

    let mut freed = cluster.clone();
    freed.set_foreign("a1", Vec::new()).unwrap();
    assert_eq!((run_at(&mut freed, 1), foreign(&freed)), (2, 0));

    cluster.remove_node("a1");
    cluster.put_nodes(vec![node("z1", "cpu=4", "")]).unwrap();
    assert_eq!((run_at(&mut cluster, 1), foreign(&cluster)), (3, 0));
}

#[test]
fn tasks_that_want_the_same_devices_share_each_nodes_room() {
    let wants = |id: &str, count| {
        let tasks = [("a1".into(), 2), ("a2".into(), 0), ("b1".into(), 1)].into();
        let mut rules = labelled(&format!("app={id}"));
        rules.0.device_room = Some(super::DeviceRoom { claim: "gpus".into(), tasks }.into());
        some(id, count, rules)
    };
    let cluster = zoned("a1 a2 b1").then([wants("one", 2), wants("two", 3)]);
    assert_eq!(running(&cluster, ["one", "two"]), [2, 1]);
    let answer = explain::why(&cluster, "two").unwrap();
    assert_eq!((answer.verdict, answer.reasons[0].code), (Verdict::Waits, ReasonCode::DeviceClaim));
    assert!(answer.summary.contains("the devices for its claim gpus are in use"), "{answer:?}");
    assert_eq!(answer.funnel.last().map(|step| (step.removed, step.left)), Some((3, 0)));
}
