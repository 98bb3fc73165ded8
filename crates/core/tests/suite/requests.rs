//! What an application master does: it asks, cancels, releases and holds a lease.

use allot_core::{AppError, Cluster, ClusterTime};
use allot_model::report::AppState;
use allot_model::spec::GroupSpec;

use crate::builders::*;
use crate::clock::*;

/// Four cores, and the application `x`, which has a lease of 30 s and no tasks yet.
fn open() -> Cluster {
    let nodes = given().node(node("n", "cpu=4", "")).pool("barred", 1, "cpu=4");
    nodes.queue(queue("q").access("")).app(app("x", "q").leased(30)).run()
}

fn asking(count: u32) -> Cluster {
    let mut cluster = open();
    cluster.add_request("x", request("work", count, "cpu=1")).unwrap();
    run_at(&mut cluster, 0);
    cluster
}

/// How many tasks of `x` run, and how many wait.
fn counts(cluster: &Cluster) -> (u64, u64) {
    let x = status(cluster, "x");
    (x.running, x.pending)
}

fn numbers(cluster: &Cluster) -> Vec<u32> {
    detail(cluster, "x").tasks.items.iter().map(|task| task.number).collect()
}

#[test]
fn a_request_again_is_harmless_and_another_under_its_name_is_a_conflict() {
    let mut cluster = asking(6);
    cluster.add_request("x", request("work", 6, "cpu=1")).unwrap();
    for other in [request("work", 7, "cpu=1"), request("work", 6, "cpu=2")] {
        assert!(matches!(cluster.add_request("x", other), Err(AppError::Conflict(_))));
    }
    assert_eq!(counts(&cluster), (4, 2));
    assert!(detail(&cluster, "x").tasks.items.iter().all(|task| task.group == "work"));
}

#[test]
fn a_request_for_a_partition_that_is_not_open_is_refused_and_the_application_goes_on() {
    let mut cluster = asking(1);
    for name in ["barred", "unknown"] {
        let group = GroupSpec { partitions: vec![parse(name)], ..request("more", 1, "cpu=1") };
        let refusal = cluster.add_request("x", group).unwrap_err();
        assert!(
            matches!(&refusal, AppError::Refused(why) if why.to_string().contains(name)),
            "{refusal}"
        );
    }
    assert_eq!(counts(&cluster), (1, 0));
}

#[test]
fn cancelling_withdraws_only_what_waits() {
    let mut cluster = asking(9);
    let mut cancel = |count| cluster.cancel_request("x", "work", count).unwrap();
    assert_eq!([cancel(Some(2)), cancel(Some(99)), cancel(None)], [2, 3, 0]);
    assert_eq!((counts(&cluster), cores(&row(&cluster, "q").pending)), ((4, 0), 0));
}

#[test]
fn a_release_makes_room_once_and_numbers_are_never_used_again() {
    let mut cluster = asking(6);
    let before = numbers(&cluster);
    for second in [1, 2] {
        cluster.release("x", before[0], false).unwrap();
        run_at(&mut cluster, second);
    }
    assert_eq!(counts(&cluster), (4, 1));
    assert_eq!(numbers(&cluster).iter().filter(|number| before.contains(number)).count(), 3);
}

#[test]
fn a_leased_application_stays_open_with_no_tasks_left() {
    let mut cluster = asking(1);
    cluster.release("x", numbers(&cluster)[0], false).unwrap();
    cluster.add_request("x", request("more", 2, "cpu=1")).unwrap();
    run_at(&mut cluster, 1);
    assert_eq!(counts(&cluster), (2, 0));
}

#[test]
fn releasing_a_task_that_was_preempted_does_not_withdraw_its_successor() {
    let mut cluster = given()
        .node(node("n", "cpu=1", ""))
        .queue(queue("q"))
        .queue(queue("owed").guaranteed("100%"))
        .app(app("x", "q").tasks(1, "cpu=1"))
        .run();
    let number = numbers(&cluster)[0];
    arrive(&mut cluster, 1, [app("owed", "owed").tasks(1, "cpu=1")]);
    settle(&mut cluster);
    assert_eq!(detail(&cluster, "x").preemptions[0].task, Some(number));
    cluster.release("x", number, true).unwrap();
    assert_eq!(counts(&cluster), (0, 1));
}

#[test]
fn a_lease_that_runs_out_fails_the_application_and_frees_everything() {
    let mut cluster = asking(6);
    arrive(&mut cluster, 20, [app("next", "q").tasks(4, "cpu=1")]);
    cluster.renew("x").unwrap();
    until(&mut cluster, 49);
    assert_eq!((counts(&cluster), detail(&cluster, "x").lease_seconds), ((4, 2), Some(1)));
    assert_eq!(cluster.next_wake(), Some(ClusterTime(50_000)));
    until(&mut cluster, 50);
    assert_eq!((status(&cluster, "x").state, counts(&cluster)), (AppState::Failed, (0, 0)));
    assert_eq!((running(&cluster, ["next"]), cores(&row(&cluster, "q").reserved)), ([4], 0));
    assert!(matches!(cluster.renew("x"), Err(AppError::Conflict(_))));
}

#[test]
fn an_ended_application_keeps_its_record_and_its_first_outcome_and_takes_no_more() {
    for (failed, state) in [(false, AppState::Finished), (true, AppState::Failed)] {
        let mut cluster = asking(6);
        cluster.end_app("x", failed).unwrap();
        cluster.end_app("x", !failed).unwrap();
        let more = cluster.add_request("x", request("more", 1, "cpu=1"));
        assert!(matches!(more, Err(AppError::Conflict(_))));
        settle(&mut cluster);
        assert_eq!((status(&cluster, "x").state, counts(&cluster)), (state, (0, 0)));
        assert_eq!(cores(&row(&cluster, "q").used), 0);
    }
}

#[test]
fn an_unknown_application_or_request_is_named_as_such() {
    let mut cluster = open();
    let outcomes = [
        cluster.add_request("y", request("work", 1, "cpu=1")),
        cluster.cancel_request("y", "work", None).map(drop),
        cluster.cancel_request("x", "work", None).map(drop),
        cluster.release("y", 0, false),
        cluster.renew("y"),
        cluster.end_app("y", false),
    ];
    for outcome in outcomes {
        assert!(matches!(outcome, Err(AppError::Unknown(_))), "{outcome:?}");
    }
}

#[test]
fn a_round_tells_how_long_the_tasks_that_it_started_had_waited() {
    let mut cluster = given()
        .node(node("n", "cpu=2", ""))
        .app(app("first", "root").tasks(2, "cpu=1").lasting(7))
        .run();
    arrive(&mut cluster, 2, [app("second", "root").tasks(2, "cpu=1")]);
    let round = cluster.schedule(ClusterTime(7000));
    assert!(round.waits.iter().all(|wait| wait.milliseconds == 5000 && wait.queue == path("root")));
    assert_eq!((round.started, round.waits.iter().map(|wait| wait.tasks).sum()), (2, 2));
}
