//! Sources that give sums for nodes and queues, without tasks.

use allot_core::{Cluster, query};
use allot_model::query::{Paging, QueryError, QueueFilter};
use allot_model::spec::{ClusterSpec, ReportedNode, ReportedQueue, ReportedUsage};

use crate::builders::*;

fn load(name: &str, [used, foreign, reserved]: [&str; 3]) -> ReportedNode {
    let [used, foreign, reserved] = [used, foreign, reserved].map(amounts);
    ReportedNode { name: name.into(), used, foreign, reserved, ..ReportedNode::default() }
}

fn usage(queue: &str, figures: [&str; 4]) -> ReportedQueue {
    let [used, borrowed, reserved, pending] = figures.map(amounts);
    ReportedQueue {
        path: path(queue),
        partition: parse("p"),
        used,
        borrowed,
        reserved,
        pending,
        pending_tasks: 0,
    }
}

fn with(queue: Queue, nodes: Vec<ReportedNode>, queues: Vec<ReportedQueue>) -> Cluster {
    let cluster = given().pool("p", 1, "cpu=100").queue(queue).build();
    let figures = ReportedUsage { nodes, queues, ..ReportedUsage::default() };
    Cluster::build(ClusterSpec { figures, ..cluster.describe() }).unwrap()
}

#[test]
fn reserved_room_counts_like_usage() {
    let (nodes, queues) =
        (load("p0", ["cpu=10", "", "cpu=5"]), usage("q", ["cpu=10", "", "cpu=5", ""]));
    let cluster = with(queue("q").max("cpu=20"), vec![nodes], vec![queues]);
    check(&cluster, "q@p", "cpu", "used 10, max 20 from q, headroom 5 by q");
    check(&cluster, "root", "cpu", "used 10, max N/A, headroom 85 by nodes");
    assert_eq!(row(&cluster, "root").reserved, amounts("cpu=5"));
}

#[test]
fn borrowing_obeys_only_the_max_across_the_cluster_and_fills_no_guarantee() {
    let limited = |max| {
        let queue = queue("q").guaranteed_on("p", "cpu=8").max_on("p", "cpu=8").max(max);
        with(queue, Vec::new(), vec![usage("q", ["cpu=10", "cpu=6", "", ""])])
    };
    check(&limited("cpu=50"), "q@p", "cpu", "used 10, max 8 from q, headroom 4 by q");
    check(&limited("cpu=11"), "q@p", "cpu", "used 10, max 8 from q, headroom 1 by q");
    assert_eq!(row(&limited("cpu=50"), "q@p").used_of_guarantee[&resource("cpu")], Some(50.0));
}

#[test]
fn another_schedulers_work_fills_nodes_and_no_queue() {
    let mut cluster = with(queue("q"), vec![load("p0", ["", "cpu=98", ""])], Vec::new());
    check(&cluster, "root", "cpu", "used 0, max N/A, headroom 2 by nodes");
    let p = partition(&cluster, "p");
    assert_eq!((p.used, p.foreign), (amounts("cpu=98"), amounts("cpu=98")));
    cluster.submit(app("x", "q").on("p").tasks(5, "cpu=1").0).unwrap();
    assert_eq!(run_at(&mut cluster, 0), 2);
}

#[test]
fn which_queue_uses_which_node_is_unknown_and_never_shown_as_none() {
    let cluster = with(queue("q"), vec![load("p0", ["cpu=1", "", ""])], Vec::new());
    assert_eq!(query::node(&cluster, "p0", Paging::ALL).unwrap().queues, None);
    let filter = QueueFilter { selector: parse("pool=p"), ..QueueFilter::default() };
    let unknown =
        QueryError::bad("selector", "this source does not say which queue uses which node");
    assert_eq!(query::queues(&cluster, &filter, Paging::ALL), Err(unknown));
}

#[test]
fn a_closed_queue_with_demand_is_a_concern_without_a_count_of_tasks() {
    let cluster = with(queue("q").max("0"), Vec::new(), vec![usage("q", ["", "", "", "cpu=3"])]);
    let detail = "It starts nothing across the cluster, and has 3 CPU waiting.";
    assert_eq!(query::overview(&cluster, 1).attention[0].detail, detail);
}

#[test]
fn every_fault_in_the_figures_is_reported() {
    let cluster = with(queue("q"), Vec::new(), Vec::new());
    let figures = ReportedUsage {
        nodes: vec![load("p0", ["cpu=1", "", ""]), load("ghost", ["", "", ""])],
        queues: vec![usage("ghost", ["", "", "", ""]), usage("q", ["cpu=1", "cpu=2", "", ""])],
        ..ReportedUsage::default()
    };
    let faults = Cluster::build(ClusterSpec { figures, ..cluster.describe() }).unwrap_err();
    assert_eq!(
        faults.iter().map(|fault| &fault.message).collect::<Vec<_>>(),
        [
            "node `ghost` has figures but does not exist",
            "queue `root.ghost` has figures but does not exist",
            "queue `root.q` borrows more than it uses",
        ]
    );
}
