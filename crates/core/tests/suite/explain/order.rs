//! Waits that other work causes: scheduling order, reservations and preemption.

use allot_model::report::ReasonCode::*;
use allot_model::report::Verdict::{self, Waits};

use super::*;
use crate::clock::*;

fn one_node() -> ClusterBuilder {
    given().node(node("n", "cpu=8", ""))
}

#[test]
fn the_last_in_line_sees_its_place_the_demand_ahead_and_the_limits() {
    let work = |id, tasks| app(id, "q").tasks(tasks, "cpu=6");
    let given = one_node().queue(queue("q").max("cpu=6")).app(work("running", 1));
    let cluster = given.app(work("a", 2)).app(work("b", 1)).app(work("x", 1)).run();
    let answer = why(&cluster, "x");
    let line = answer.line.as_ref().unwrap();
    assert_eq!((line.position, line.of, line.tasks_ahead), (3, 3, 3));
    assert_eq!(line.demand_ahead, amounts("cpu=18"));
    assert_eq!(codes(&answer), [QueueMax, NoRoom, BehindOthers]);
    assert_eq!(
        answer.reasons[2].message,
        "It is number 3 of 3 waiting in root.q, behind 3 tasks (18 CPU)"
    );
    assert_eq!(
        summary(answer.queue.as_ref().unwrap(), "cpu"),
        "used 6, max 6 from q, headroom 0 by q"
    );

    let urgent = fit(&cluster, work("y", 1).priority(1)).line.unwrap();
    assert_eq!((urgent.position, urgent.of), (1, 4));
}

#[test]
fn before_any_round_the_work_that_would_start_first_is_counted() {
    let given = one_node().queue(queue("q")).app(app("a", "q").tasks(2, "cpu=3"));
    let cluster = given.app(app("x", "q").tasks(1, "cpu=3")).build();
    assert_eq!(why(&cluster, "a").summary, "Both tasks can start now, on n.");
    let answer = why(&cluster, "x");
    says(
        &answer,
        Waits,
        NoRoom,
        "It waits: the one matching node in default has 2 CPU free, and it needs 3.",
    );
    assert!(
        answer.reasons[1]
            .message
            .ends_with("These figures count 2 tasks of other work that can start now")
    );
}

#[test]
fn a_reservation_is_told_to_its_holder_and_to_those_whom_it_keeps_out() {
    let given = one_node().queue(queue("q")).app(app("old", "q").tasks(3, "cpu=2").lasting(100));
    let mut cluster = given.app(app("large", "q").tasks(1, "cpu=8")).run();
    arrive(&mut cluster, 20, [app("small", "q").tasks(1, "cpu=1")]);

    let holder = why(&cluster, "large");
    says(
        &holder,
        Waits,
        NoRoom,
        "It waits: the one matching node in default has 2 CPU free, and it needs 8.",
    );
    assert_eq!(codes(&holder), [NoRoom, Reserving]);
    let other = why(&cluster, "small");
    says(
        &other,
        Waits,
        ReservedForOthers,
        "It waits: the room that its next task could take is reserved for large.",
    );
    assert_eq!(other.reasons[0].holders[0].app.as_deref(), Some("large"));
}

#[test]
fn the_preemption_that_is_forecast_is_the_one_that_happens() {
    let given = one_node().policy(never_reserving()).queue(queue("a").guaranteed("50%"));
    let mut cluster =
        given.queue(queue("b").guaranteed("50%")).app(app("hog", "b").tasks(8, "cpu=1")).run();
    let work = || app("x", "a").tasks(3, "cpu=2");
    let forecast = fit(&cluster, work()).preemption.unwrap();
    assert_eq!((forecast.in_seconds, forecast.starts, forecast.tasks), (30, 2, 4));
    assert_eq!(
        (&*forecast.victims[0].app, &forecast.victims[0].resources),
        ("hog", &amounts("cpu=4"))
    );

    arrive(&mut cluster, 0, [work()]);
    until(&mut cluster, 10);
    let answer = why(&cluster, "x");
    says(
        &answer,
        Waits,
        NoRoom,
        "It waits, and may preempt in 20 s: the one matching node in default has no CPU free, and it needs 2.",
    );
    assert_eq!(
        answer.reasons[1].message,
        "In 20 s it may preempt 4 tasks of hog, which starts 2 of its own"
    );

    until(&mut cluster, 30);
    assert_eq!((running(&cluster, ["x"]), preempted(&cluster, ["hog"])), ([2], [4]));
    assert_eq!(why(&cluster, "x").preemption, None);
}

#[test]
fn nothing_waits_once_all_has_started_or_ended() {
    let mut cluster =
        one_node().queue(queue("q")).app(app("x", "q").tasks(1, "cpu=1").lasting(5)).run();
    let answer = why(&cluster, "x");
    assert_eq!(
        (answer.verdict, &*answer.summary),
        (Verdict::None, "Nothing waits: all its tasks have started.")
    );
    until(&mut cluster, 5);
    assert_eq!(why(&cluster, "x").summary, "Nothing waits: it has finished.");
    assert!(explain::why(&cluster, "y").unwrap_err().to_string().contains("`y`"));
}
