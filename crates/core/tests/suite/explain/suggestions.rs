//! Each kind of suggestion is the least of its kind, and starts the work when it is followed.

use allot_model::report::SuggestionCode::{self, *};

use super::*;

/// The suggestion of that kind for `work`, having followed it for real.
#[track_caller]
fn followed(given: &ClusterBuilder, work: App, code: SuggestionCode) -> String {
    let (cluster, mut spec) = (given.clone().run(), work.0.clone());
    let answer = fit(&cluster, work);
    let suggestion = answer.suggestions.iter().find(|suggestion| suggestion.code == code);
    let suggestion = suggestion.unwrap_or_else(|| panic!("only {:?}", advice(&answer)));
    let mut cluster = applied(&cluster, &suggestion.changes);
    spec.groups[0] = suggested(&spec.groups[0], suggestion);
    cluster.submit(spec).unwrap();
    run_at(&mut cluster, 0);
    let row = status(&cluster, "x");
    assert!(row.running > 0 && row.pending == 0, "{} did not start it", suggestion.message);
    suggestion.message.clone()
}

fn work(count: u32, resources: &str) -> App {
    app("x", "q").tasks(count, resources)
}

/// One node in zone `a`, with 3.35 CPU and 2.9 GiB free.
fn busy() -> ClusterBuilder {
    let old = app("old", "q").running("n", "cpu=4650m memory=5222Mi");
    given().node(node("n", "cpu=8 memory=8Gi", "zone=a")).queue(queue("q")).app(old)
}

#[test]
fn a_raise_allows_for_the_work_that_is_ahead() {
    let given = given().node(node("n", "cpu=100", "")).queue(queue("q").max("cpu=4"));
    let given = given.app(app("ahead", "q").tasks(7, "cpu=1"));
    assert_eq!(
        followed(&given, work(2, "cpu=1"), RaiseLimit),
        "Raise the CPU max of root.q across the cluster from 4 to 9"
    );
}

#[test]
fn a_raise_is_not_offered_if_the_nodes_are_full_too() {
    let given = given().node(node("n", "cpu=4", "")).queue(queue("q").max("cpu=4"));
    let answer = fit(&given.app(app("old", "q").tasks(1, "cpu=4")).run(), work(1, "cpu=1"));
    assert_eq!(advice(&answer), [""; 0]);
}

#[test]
fn less_is_asked_in_round_amounts_and_only_of_what_is_short() {
    assert_eq!(
        followed(&busy(), work(1, "cpu=4 memory=1Gi"), AskLess),
        "Ask for 3.3 CPU a task, in place of 4 CPU"
    );
    assert_eq!(
        followed(&busy(), work(1, "cpu=1 memory=4Gi"), AskLess),
        "Ask for 2.75 GiB a task, in place of 4 GiB"
    );
}

#[test]
fn a_gang_asks_for_as_many_as_have_room() {
    assert_eq!(
        followed(&busy(), work(5, "cpu=1").gang(), AskFewer),
        "Ask for 3 tasks, in place of 5"
    );
}

#[test]
fn another_partition_must_be_open_to_the_queue() {
    let given = given()
        .pool("closed", 1, "cpu=8")
        .pool("open", 1, "cpu=8")
        .queue(queue("q").access("open"));
    assert_eq!(followed(&given, work(1, "cpu=1"), UsePartition), "Use partition open");
}

#[test]
fn a_selector_is_corrected_or_else_loosened() {
    assert_eq!(
        followed(&busy(), work(1, "cpu=1").selecting("zome=a"), ChangeSelector),
        "Correct the selector to zone=a"
    );
    assert_eq!(
        followed(&busy(), work(1, "cpu=1").selecting("zone=a,disk=ssd"), ChangeSelector),
        "Drop disk=ssd from the selector"
    );
}

#[test]
fn the_fewest_taints_are_tolerated() {
    let twice = tainted(tainted(node("a", "cpu=8", ""), "team", "db"), "spot", "");
    let given = busy().node(twice).node(tainted(node("b", "cpu=8", ""), "team", "ml"));
    assert_eq!(followed(&given, work(1, "cpu=6"), Tolerate), "Tolerate team=ml:NoSchedule");
}

#[test]
fn a_cordoned_node_with_room_is_uncordoned() {
    let given = busy()
        .node(cordoned(node("small", "cpu=2", "")))
        .node(cordoned(node("spare", "cpu=8", "")));
    assert_eq!(followed(&given, work(1, "cpu=6"), Uncordon), "Uncordon spare");
}

#[test]
fn as_few_nodes_are_added_as_will_do() {
    assert_eq!(followed(&busy(), work(5, "cpu=3").gang(), AddNodes), "Add 2 nodes like n");
    let crowded = busy().app(app("ahead", "q").tasks(2, "cpu=8"));
    assert_eq!(followed(&crowded, work(1, "cpu=8"), AddNodes), "Add 3 nodes like n");
}
