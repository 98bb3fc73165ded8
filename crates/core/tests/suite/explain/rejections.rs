//! Applications that were refused, or would be.

use allot_model::owner::{QueueState, SchedulerKind};
use allot_model::report::AppState;
use allot_model::report::ReasonCode::*;
use allot_model::report::Verdict::Never;
use allot_model::spec::ReportedStatus;

use super::*;

fn pools() -> ClusterBuilder {
    given().node(node("n", "cpu=16", "")).pool("gpu", 1, "cpu=16")
}

#[test]
fn a_gang_over_a_max_is_told_once_with_both_numbers() {
    let gang = || app("x", "q").tasks(4, "cpu=3").gang();
    let given = pools().queue(queue("q").max("cpu=8"));
    let cause =
        "the gang needs 12 CPU at once, but the cpu max of root.q across the cluster is 8 CPU.";
    says(
        &fit(&given.clone().run(), gang()),
        Never,
        GangOverMax,
        &format!("It would be rejected: {cause}"),
    );

    let answer = why(&given.app(gang()).run(), "x");
    says(&answer, Never, GangOverMax, &format!("It was rejected: {cause}"));
    assert_eq!(codes(&answer), [GangOverMax]);
    assert_eq!(numbers(&answer.reasons[0]), "limit 8, needed 12, short 4");
    assert_eq!(
        advice(&answer),
        [
            "Raise the CPU max of root.q across the cluster from 8 to 12",
            "Ask for 2 CPU a task, in place of 3 CPU",
            "Ask for 2 tasks, in place of 4",
        ]
    );
}

#[test]
fn rejected_work_would_come_back_at_the_end_of_the_line() {
    let given = pools().queue(queue("q").max("cpu=4")).app(app("x", "q").tasks(2, "cpu=3").gang());
    let cluster = given.app(app("later", "q").tasks(6, "cpu=1")).run();
    assert_eq!(why(&cluster, "x").suggestions[0].changes, ["max root.q cpu=12"]);
}

#[test]
fn a_rejection_whose_cause_has_gone_says_to_submit_again() {
    let given = pools().queue(queue("q").max("cpu=4")).app(app("x", "q").tasks(2, "cpu=3").gang());
    let answer = why(&applied(&given.run(), &["max q cpu=6"]), "x");
    assert_eq!((answer.verdict, codes(&answer), advice(&answer)), (Never, vec![Rejected], vec![]));
    assert!(answer.summary.ends_with("That has changed since: submit it again."));
}

#[test]
fn a_partition_may_be_unknown_or_closed_to_the_queue() {
    let cluster = pools().queue(queue("q").access("default")).run();
    let answer = fit(&cluster, app("x", "q").on("gpu").tasks(1, "cpu=1"));
    says(
        &answer,
        Never,
        NoAccess,
        "It would be rejected: queue root.q may not use partition `gpu`.",
    );
    assert_eq!((codes(&answer), advice(&answer)), (vec![NoAccess], vec!["Use partition default"]));
    let answer = fit(&cluster, app("x", "q").on("gpus").tasks(1, "cpu=1"));
    assert_eq!(codes(&answer), [UnknownPartition]);
    assert!(answer.summary.ends_with("did you mean `gpu`?"), "{}", answer.summary);
}

#[test]
fn nothing_is_suggested_for_a_queue_that_takes_no_work() {
    let cluster = pools().queue(queue("q").state(QueueState::Stopped)).run();
    let answer = fit(&cluster, app("x", "q").tasks(1, "cpu=1"));
    says(
        &answer,
        Never,
        QueueStopped,
        "It would be rejected: queue root.q is stopped, and takes no new applications.",
    );
    assert_eq!((answer.starts.tasks, advice(&answer)), (0, vec![]));
}

#[test]
fn another_schedulers_rejection_is_given_in_its_own_words() {
    let mut work = app("x", "q");
    work.0.observed = Some(ReportedStatus::new(AppState::Rejected));
    work.0.message = Some("no placement rule matched".into());
    let mut given = pools().queue(queue("q")).app(work);
    given.0.config.owner = owner_spec(SchedulerKind::YuniKorn);
    says(&why(&given.build(), "x"), Never, Rejected, "It was rejected: no placement rule matched.");
}
