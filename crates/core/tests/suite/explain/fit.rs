//! Work that has not been submitted.

use allot_model::report::ReasonCode::*;
use allot_model::report::Verdict::{Never, Starts, Waits};

use super::*;
use crate::clock::*;

fn landings(answer: &Explanation) -> Vec<(&str, &str, u64, bool)> {
    let nodes = answer.starts.nodes.iter();
    nodes
        .map(|landing| {
            (&*landing.node, landing.partition.as_str(), landing.tasks, landing.borrowed)
        })
        .collect()
}

#[test]
fn a_full_pool_waits_a_free_one_starts_and_a_real_submission_agrees() {
    let mut cluster = given()
        .pool("a100", 1, "gpu=8")
        .pool("t4", 1, "gpu=4")
        .queue(queue("q"))
        .app(app("old", "q").running("a1000", "gpu=8"))
        .run();
    let work = |pool| app(pool, "q").on(pool).tasks(1, "gpu=2");
    let before = (cluster.version(), cluster.describe());
    let (full, free) = (fit(&cluster, work("a100")), fit(&cluster, work("t4")));
    says(
        &full,
        Waits,
        NoRoom,
        "It would wait: the one matching node in a100 has no GPU free, and it needs 2.",
    );
    assert_eq!(advice(&full), ["Use partition t4", "Add 1 node like a1000"]);
    assert_eq!((free.verdict, &*free.summary), (Starts, "It would start now, on t40."));
    assert_eq!((cluster.version(), cluster.describe()), before);

    arrive(&mut cluster, 0, [work("a100"), work("t4")]);
    assert_eq!(running(&cluster, ["a100", "t4"]), [0, 1]);
}

#[test]
fn it_starts_only_if_all_copies_do_and_says_where_the_others_land() {
    let given = given().nodes("n", 2, "cpu=4", "").pool("lent", 1, "cpu=2").shared();
    let cluster = given.queue(queue("q")).run();
    let copies = |count| fit(&cluster, app("x", "q").tasks(count, "cpu=2"));
    assert_eq!(copies(4).summary, "All 4 tasks would start now, on 2 nodes.");
    let answer = copies(7);
    says(
        &answer,
        Waits,
        NoRoom,
        "5 of 7 tasks would start now, and the rest would wait: the 3 matching nodes in default and lent have no CPU free, and it needs 2.",
    );
    assert_eq!(
        landings(&answer),
        [("lent0", "lent", 1, true), ("n0", "default", 2, false), ("n1", "default", 2, false)]
    );
    assert!(advice(&answer).contains(&"Ask for 5 tasks, in place of 7"));
}

#[test]
fn one_hopeless_group_makes_the_whole_hopeless() {
    let cluster = given().node(node("n", "cpu=4", "")).queue(queue("q")).run();
    let answer = fit(&cluster, app("x", "q").driver("cpu=1").tasks(2, "cpu=5"));
    says(
        &answer,
        Never,
        TooLarge,
        "Not all of it can start, even on an empty cluster: it needs 5 CPU on one node, and no matching node in default has more than 4.",
    );
    assert_eq!(answer.request.unwrap().resources, amounts("cpu=5"));
}

#[test]
fn a_queue_that_would_be_made_on_demand_has_its_templates_limits() {
    let parent = queue("users").template(queue("each").max("cpu=2"));
    let cluster = given().node(node("n", "cpu=8", "")).queue(parent).run();
    let answer = fit(&cluster, app("x", "users.ann").tasks(3, "cpu=1"));
    assert_eq!((answer.starts.tasks, codes(&answer)), (2, vec![QueueMax]));
    // A change to a queue that is not yet there could not be made.
    assert!(answer.suggestions.iter().all(|suggestion| suggestion.changes.is_empty()));
    assert!(query::queue(&cluster, &path("users.ann"), None).is_err());
}

#[test]
fn a_bad_request_gets_a_located_error() {
    let cluster =
        given().node(node("n", "cpu=8", "")).queue(queue("team")).queue(queue("team.a")).run();
    for (work, cause) in [
        (app("x", "team.b").tasks(1, "cpu=1"), "did you mean `root.team.a`?"),
        (app("x", "team").tasks(1, "cpu=1"), "work goes in a leaf"),
        (app("x", "team.a"), "from 1 to 10,000 tasks"),
        (app("x", "team.a").tasks(10_001, "cpu=1"), "from 1 to 10,000 tasks"),
        (app("x", "team.a").tasks(1, "cpu=1").running("n", "cpu=1"), "already runs"),
    ] {
        let error = explain::fit(&cluster, work.0).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
