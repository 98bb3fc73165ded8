//! The scheduling cases of YuniKorn's unit tests, each under its name there.
//!
//! Where Allot's result is not YuniKorn's, a comment gives YuniKorn's, and docs/differences.md the
//! reason.

use allot_model::report::AppState;

use crate::builders::*;
use crate::clock::*;

fn fits(given: ClusterBuilder, ask: &str) -> bool {
    running(&given.then([app("ask", "q").tasks(1, ask)]), ["ask"]) == [1]
}

#[test]
fn allocated_res_fits_other() {
    let holding = |max, held| {
        let roomy = given().node(node("n", "cpu=9 gpu=9", ""));
        roomy.queue(queue("q").max(max)).app(app("held", "q").running("n", held))
    };
    assert!(fits(holding("cpu=1 gpu=0", "gpu=1"), "cpu=1"));
    assert!(!fits(holding("cpu=1 gpu=0", "gpu=1"), "gpu=1"));
    assert!(fits(holding("cpu=1", "cpu=1"), "gpu=1"));
    assert!(!fits(holding("cpu=1", "cpu=1"), "cpu=1"));
}

/// YuniKorn's root has the nodes' capacity as its max.
#[test]
fn allocated_res_fits_root() {
    let holding = |size, held| {
        given().node(node("n", size, "")).queue(queue("q")).app(app("held", "q").running("n", held))
    };
    assert!(!fits(holding("cpu=1", "cpu=1"), "gpu=1"));
    assert!(!fits(given().queue(queue("q")), "cpu=1"));
    assert!(fits(holding("cpu=2 gpu=2", "cpu=1 gpu=1"), "cpu=1 gpu=1"));
}

#[test]
fn can_run_app() {
    let capped = |most| {
        let tree = given().queue(queue("root").applications(most)).queue(queue("q"));
        tree.node(node("n", "cpu=9", "")).app(app("held", "q").running("n", "cpu=1"))
    };
    assert_eq!([1, 2].map(|most| fits(capped(most), "cpu=1")), [false, true]);
}

fn is_accepted(given: ClusterBuilder, queue: &str) -> bool {
    let cluster = given.then([app("gang", queue).gang().tasks(10, "cpu=1")]);
    status(&cluster, "gang").state == AppState::Waiting
}

#[test]
fn add_tg_application() {
    let under = |max| is_accepted(given().queue(queue("q").max(max)), "q");
    assert_eq!(["cpu=1", "cpu=100", "gpu=100"].map(under), [false, true, true]);
}

#[test]
fn add_tg_app_dynamic() {
    let under = |child| is_accepted(given().queue(queue("made").template(child)), "made.q");
    let templates = [queue("t"), queue("t").max("cpu=10"), queue("t").max("cpu=1")];
    assert_eq!(templates.map(under), [true, true, false]);
}

#[test]
fn add_app_task_group() {
    assert!(is_accepted(given().queue(queue("q")), "q"));
    // YuniKorn rejects a gang in a fair queue.
    assert!(is_accepted(given().queue(queue("q").fair()), "q"));
}

/// `q1` runs a task of `held` on each of two nodes, the newer on `n1`, and then `q2` asks. Gives
/// the nodes on which `q1` still runs, and whether `q2` does.
fn contest(size: &str, [parent, q1, q2]: [Queue; 3], held: &str, ask: &str) -> (Vec<String>, bool) {
    let cluster = given()
        .node(node("n0", size, "n=0"))
        .node(node("n1", size, "n=1"))
        .queue(parent)
        .queue(q1)
        .queue(q2)
        .then([
            app("older", "p.q1").tasks(1, held).selecting("n=0"),
            app("newer", "p.q1").tasks(1, held).selecting("n=1"),
            app("ask", "p.q2").tasks(1, ask),
        ]);
    let kept = [hosts(&cluster, "older"), hosts(&cluster, "newer")].concat();
    (kept, running(&cluster, ["ask"]) == [1])
}

fn capped_siblings(second: &str) -> [Queue; 3] {
    [
        queue("p").max("cpu=20").guaranteed("cpu=10"),
        queue("p.q1").max("cpu=10").guaranteed("cpu=5"),
        queue("p.q2").max("cpu=10").guaranteed(second),
    ]
}

fn nobody_is_preempted() -> (Vec<String>, bool) {
    (vec!["n0".into(), "n1".into()], false)
}

fn the_newer_is_preempted() -> (Vec<String>, bool) {
    (vec!["n0".into()], true)
}

#[test]
fn check_preemption_queue_guarantees() {
    let outcome = contest("cpu=5", capped_siblings("cpu=5"), "cpu=5", "cpu=25");
    assert_eq!(outcome, nobody_is_preempted());
}

#[test]
fn try_preemption_on_node() {
    let size = "cpu=5 pods=1";
    assert_eq!(contest(size, capped_siblings("cpu=5"), size, size), the_newer_is_preempted());
}

#[test]
fn try_preemption_node_with_capacity_lesser_than_ask() {
    let size = "cpu=5 pods=1";
    let outcome = contest(size, capped_siblings("cpu=6"), size, "cpu=6 pods=1");
    assert_eq!(outcome, nobody_is_preempted());
}

/// The parent is given a guarantee here and below: in Allot a child's is a part of its parent's.
#[test]
fn try_preemption_on_queue() {
    let queues = [
        queue("p").max("cpu=10").guaranteed("cpu=10"),
        queue("p.q1").guaranteed("cpu=5"),
        queue("p.q2").guaranteed("cpu=5"),
    ];
    let size = "cpu=5 pods=1";
    assert_eq!(contest("cpu=10 pods=2", queues, size, size), the_newer_is_preempted());
}

#[test]
fn try_preemption_victims_available_insufficient_resource() {
    let under = |parent: Queue| {
        let queues = [parent.max("cpu=8"), queue("p.q1"), queue("p.q2").guaranteed("cpu=5")];
        contest("cpu=10 pods=2", queues, "cpu=2 pods=1", "cpu=5")
    };
    assert_eq!(under(queue("p")), nobody_is_preempted());
    // YuniKorn preempts none, since the victims together are smaller than the ask.
    assert_eq!(under(queue("p").guaranteed("cpu=8")), the_newer_is_preempted());
}

#[test]
fn find_eligible_preemption_victims() {
    let victims = |leaf2: Queue, held_by_p1: u32, priority| {
        let parent = |name| queue(name).max("cpu=200").guaranteed("cpu=100");
        let cluster = given()
            .nodes("n", 2 + held_by_p1 as usize, "cpu=100", "")
            .queue(parent("p1"))
            .queue(queue("p1.leaf1").guaranteed("100%"))
            .queue(parent("p2"))
            .queue(leaf2.guaranteed("100%"))
            .then([
                app("victim", "p2.leaf2").priority(priority).tasks(2, "cpu=100"),
                app("ask", "p1.leaf1").tasks(held_by_p1 + 1, "cpu=100"),
            ]);
        status(&cluster, "victim").preempted
    };
    let leaf2 = || queue("p2.leaf2");
    assert_eq!(victims(leaf2(), 0, -1000), 1);
    assert_eq!(victims(leaf2().unpreemptible(), 0, -1000), 0);
    assert_eq!(victims(leaf2(), 2, -1000), 0);
    // YuniKorn lists both as candidates, and leaves the guarantee to a later check.
    assert_eq!(victims(leaf2(), 1, -1000), 0);
    // YuniKorn spares a task of higher priority.
    assert_eq!(victims(leaf2(), 0, 1000), 1);
}
