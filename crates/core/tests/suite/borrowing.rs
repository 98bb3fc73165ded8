//! A shared partition lends idle room to `default` work, and takes it back for its own.

use allot_model::report::{EventKind, PreemptionReason};

use crate::builders::*;
use crate::clock::*;

/// Two cores in `default`, and four in the shared partition `s`, which only `owner` may ask for.
fn lender(guest: Queue) -> ClusterBuilder {
    let nodes = given().node(node("home", "cpu=2", "")).pool("s", 1, "cpu=4").shared();
    nodes.queue(queue("owner")).queue(guest.access(""))
}

fn guest(count: u32) -> App {
    app("guest", "guest").tasks(count, "cpu=1")
}

fn owner(count: u32) -> App {
    app("owner", "owner").on("s").tasks(count, "cpu=1")
}

#[test]
fn default_work_fills_its_own_nodes_and_then_borrows_without_access() {
    let cluster = lender(queue("guest")).then([guest(3)]);
    let tasks = detail(&cluster, "guest").tasks.items;
    let mut placed: Vec<_> = tasks.iter().map(|task| (task.node.as_str(), task.borrowed)).collect();
    placed.sort();
    assert_eq!(placed, [("home", false), ("home", false), ("s0", true)]);
    let figures = |place| row(&cluster, place);
    let both = |place| (cores(&figures(place).used), cores(&figures(place).borrowed));
    assert_eq!(["guest", "guest@s", "guest@default"].map(both), [(3, 1), (1, 1), (2, 0)]);
}

#[test]
fn an_exclusive_partition_lends_nothing_and_only_default_work_borrows() {
    let cluster = lender(queue("guest"))
        .pool("e", 1, "cpu=1")
        .then([app("other", "owner").on("e").tasks(9, "cpu=1"), guest(9)]);
    assert_eq!(hosts(&cluster, "other"), ["e0"]);
    let idle = given().pool("e", 1, "cpu=1").queue(queue("guest")).then([guest(1)]);
    assert_eq!(running(&idle, ["guest"]), [0]);
}

#[test]
fn borrowing_obeys_the_maxima_across_the_cluster_and_no_others() {
    let under = |queue| running(&lender(queue).then([guest(9)]), ["guest"]);
    assert_eq!(under(queue("guest").max("cpu=3")), [3]);
    assert_eq!(under(queue("guest").max_on("default", "cpu=2")), [6]);
}

#[test]
fn a_borrower_still_needs_a_node_that_it_selects() {
    let cluster = lender(queue("guest")).then([guest(9).selecting("!pool")]);
    assert_eq!(hosts(&cluster, "guest"), ["home", "home"]);
}

#[test]
fn drivers_and_unpreemptible_queues_never_borrow() {
    let fixed = lender(queue("guest").unpreemptible()).then([guest(9)]);
    assert_eq!(running(&fixed, ["guest"]), [2]);
    let driven = lender(queue("guest")).then([guest(2), app("x", "guest").driver("cpu=1")]);
    assert_eq!(running(&driven, ["x"]), [0]);
}

#[test]
fn only_idle_room_is_lent_whoever_has_the_lower_share() {
    let cluster = lender(queue("guest").guaranteed("100%")).app(guest(9)).app(owner(3)).run();
    assert_eq!(running(&cluster, ["guest", "owner"]), [3, 3]);
}

#[test]
fn borrowed_room_counts_toward_no_guarantee() {
    let cluster = lender(queue("guest").guaranteed("cpu=4")).then([guest(6)]);
    assert_eq!(row(&cluster, "guest").used_of_guarantee[&resource("cpu")], Some(50.0));
}

#[test]
fn an_owner_with_no_guarantee_takes_back_just_what_it_needs() {
    let cluster = lender(queue("guest").guaranteed("100%")).then([guest(6), owner(3)]);
    assert_eq!(running(&cluster, ["guest", "owner"]), [3, 3]);
    let events = events_of(&cluster, EventKind::Preempted);
    let reasons: Vec<_> = events.into_iter().map(|event| event.preemptor.unwrap().reason).collect();
    assert_eq!(reasons, [PreemptionReason::Reclaim; 3]);
}

#[test]
fn a_borrower_that_gave_way_borrows_again_when_the_owner_is_done() {
    let cluster = lender(queue("guest")).then([guest(6), owner(4).lasting(60)]);
    assert_eq!((running(&cluster, ["guest"]), preempted(&cluster, ["guest"])), ([6], [4]));
}

#[test]
fn a_borrower_preempts_nobody_on_the_lenders_nodes() {
    let cluster = lender(queue("guest").guaranteed("100%")).then([owner(4), guest(6)]);
    assert_eq!(running(&cluster, ["guest", "owner"]), [2, 4]);
}

#[test]
fn default_work_that_was_found_on_a_shared_partition_is_borrowing() {
    let cluster = lender(queue("guest")).app(app("found", "guest").running("s0", "cpu=4"));
    assert_eq!(cores(&row(&cluster.clone().build(), "guest@s").borrowed), 4);
    assert_eq!(hosts(&cluster.then([owner(1)]), "owner"), ["s0"]);
}
