//! Each limit as a reason: its sentence, its numbers, and the least raise that lifts it.

use allot_model::owner::SchedulerKind;
use allot_model::report::ReasonCode::*;
use allot_model::report::Verdict::{Never, Waits};

use super::*;

fn roomy() -> ClusterBuilder {
    given().node(node("n", "cpu=100 memory=400Gi gpu=8", ""))
}

#[track_caller]
fn raises(answer: &Explanation, message: &str, changes: &[&str]) {
    assert_eq!(answer.suggestions[0].message, message);
    assert_eq!(answer.suggestions[0].changes, changes);
}

#[test]
fn a_max_names_what_is_left_and_who_holds_the_rest() {
    let cluster = roomy()
        .queue(queue("q").max("cpu=10"))
        .app(app("small", "q").running("n", "cpu=2"))
        .app(app("large", "q").running("n", "cpu=5"))
        .app(app("x", "q").tasks(1, "cpu=4"))
        .run();
    let answer = why(&cluster, "x");
    says(
        &answer,
        Waits,
        QueueMax,
        "It waits: root.q holds 7 of the 10 CPU that it may have across the cluster, and the task needs 4.",
    );
    assert_eq!(
        numbers(&answer.reasons[0]),
        "limit 10, used 7, needed 4, left 3, short 1, large has 5, small has 2"
    );
    raises(
        &answer,
        "Raise the CPU max of root.q across the cluster from 10 to 11",
        &["max root.q cpu=11"],
    );
    assert_eq!(advice(&answer)[1..], ["Ask for 3 CPU a task, in place of 4 CPU"]);
}

#[test]
fn a_parents_max_on_a_partition_is_held_by_its_leaves() {
    let cluster = given()
        .pool("gpu", 1, "cpu=8 gpu=8")
        .queue(queue("p").max_on("gpu", "gpu=50%"))
        .queue(queue("p.a"))
        .queue(queue("p.b"))
        .app(app("first", "p.a").running("gpu0", "gpu=3"))
        .app(app("x", "p.b").on("gpu").tasks(1, "gpu=2"))
        .run();
    let answer = why(&cluster, "x");
    says(
        &answer,
        Waits,
        QueueMax,
        "It waits: root.p holds 3 of the 4 GPU that it may have on gpu, and the task needs 2.",
    );
    let reason = &answer.reasons[0];
    assert_eq!((&reason.queue, &reason.partition), (&Some(path("p")), &Some(parse("gpu"))));
    assert_eq!(numbers(reason), "limit 4, used 3, needed 2, left 1, short 1, root.p.a has 3");
    raises(
        &answer,
        "Raise the GPU max of root.p on gpu from 4 to 5",
        &["max root.p@gpu nvidia.com/gpu=5"],
    );
    assert_eq!(answer.queue.unwrap().partition, Some(parse("gpu")));
}

#[test]
fn a_queue_that_is_over_its_max_must_first_get_back_down_to_it() {
    let given = roomy()
        .queue(queue("q").max("memory=8Gi"))
        .app(app("old", "q").running("n", "memory=10Gi"));
    let answer = why(&given.app(app("x", "q").tasks(1, "memory=1Gi")).run(), "x");
    says(
        &answer,
        Waits,
        QueueMax,
        "It waits: root.q holds 10 GiB, more than the 8 GiB that it may have across the cluster, and the task needs 1 GiB.",
    );
    assert_eq!(answer.reasons[0].short_by, Some(3 << 30));
}

#[test]
fn a_task_that_is_larger_than_a_max_never_starts() {
    let cluster =
        roomy().queue(queue("q").max("gpu=0")).app(app("x", "q").tasks(1, "cpu=1 gpu=1")).run();
    let answer = why(&cluster, "x");
    says(
        &answer,
        Never,
        QueueMax,
        "It cannot start, even on an empty cluster: the task needs 1 GPU, but the max of root.q across the cluster is 0 GPU.",
    );
    assert_eq!(advice(&answer), ["Raise the GPU max of root.q across the cluster from 0 to 1"]);
}

#[test]
fn a_max_that_rules_out_one_partition_is_not_why_work_waits_for_another() {
    let cluster = given()
        .pool("a", 1, "cpu=8")
        .pool("b", 1, "cpu=8")
        .queue(queue("q").max_on("a", "cpu=2"))
        .app(app("old", "q").running("b0", "cpu=7"))
        .app(app("x", "q").on("a b").tasks(1, "cpu=4"))
        .run();
    let answer = why(&cluster, "x");
    says(
        &answer,
        Waits,
        NoRoom,
        "It waits: the one matching node in b has 1 CPU free, and it needs 4.",
    );
    assert_eq!(codes(&answer), [NoRoom, QueueMax]);
}

#[test]
fn every_limit_in_the_way_is_told_and_raised_together() {
    let cluster = roomy()
        .queue(queue("p").max("cpu=5"))
        .queue(queue("p.q").max("cpu=4"))
        .app(app("old", "p.q").running("n", "cpu=4"))
        .app(app("x", "p.q").tasks(1, "cpu=2"))
        .run();
    let answer = why(&cluster, "x");
    let queues: Vec<_> =
        answer.reasons.iter().map(|reason| reason.queue.clone().unwrap()).collect();
    assert_eq!(queues, [path("p.q"), path("p")]);
    assert_eq!(answer.suggestions[0].changes, ["max root.p cpu=6", "max root.p.q cpu=6"]);
}

#[test]
fn a_closed_queue_starts_nothing() {
    let cluster = roomy().queue(queue("q").max("0")).app(app("x", "q").tasks(1, "cpu=1")).run();
    let answer = why(&cluster, "x");
    says(
        &answer,
        Never,
        QueueClosed,
        "It cannot start, even on an empty cluster: root.q is closed across the cluster.",
    );
    assert_eq!(answer.suggestions[0].changes, ["max root.q unlimited"]);
}

#[test]
fn a_cap_on_applications_binds_while_the_cluster_is_nearly_idle() {
    let work = |id| app(id, "q").tasks(1, "cpu=5");
    let cluster = roomy()
        .queue(queue("q").applications(2))
        .app(work("a"))
        .app(work("b"))
        .app(work("x"))
        .run();
    let answer = why(&cluster, "x");
    says(
        &answer,
        Waits,
        ApplicationCap,
        "It waits: root.q already runs 2 of 2 applications, the most that it may.",
    );
    assert_eq!(
        numbers(&answer.reasons[0]),
        "limit 2, used 2, needed 1, left 0, short 1, a has 1, b has 1"
    );
    assert_eq!(advice(&answer), ["Raise the cap on applications of root.q to 3"]);
}

#[test]
fn a_cap_on_a_users_applications_counts_only_that_users() {
    let work = |id, user| app(id, "q").by(user).tasks(1, "cpu=1");
    let given = roomy().queue(queue("q").applications_per_user(1)).app(work("a", "ann"));
    let answer = why(&given.app(work("b", "bo")).app(work("x", "ann")).run(), "x");
    says(
        &answer,
        Waits,
        UserApplicationCap,
        "It waits: user ann already runs 1 of 1 application in root.q, the most that one user may.",
    );
    assert_eq!(numbers(&answer.reasons[0]), "limit 1, used 1, needed 1, left 0, short 1, a has 1");
    assert_eq!(answer.reasons[0].user.as_deref(), Some("ann"));
    assert_eq!(answer.suggestions[0].changes, ["max-applications-per-user root.q 2"]);
}

#[test]
fn a_users_max_binds_that_user() {
    let cluster = roomy()
        .queue(queue("q").sharing(user_max("cpu=4")))
        .app(app("other", "q").by("bo").running("n", "cpu=4"))
        .app(app("x", "q").by("ann").tasks(2, "cpu=3"))
        .run();
    let answer = why(&cluster, "x");
    says(
        &answer,
        Waits,
        UserLimit,
        "It waits: user ann holds 3 of the 4 CPU that one user may have in root.q across the cluster, and the task needs 3.",
    );
    assert_eq!(numbers(&answer.reasons[0]), "limit 4, used 3, needed 3, left 1, short 2, x has 3");
    raises(
        &answer,
        "Raise the user limit of root.q across the cluster to 6 CPU",
        &["user-max root.q cpu=6"],
    );

    let large = fit(&cluster, app("y", "q").by("cy").tasks(1, "cpu=5"));
    says(
        &large,
        Never,
        UserLimit,
        "It cannot start, even on an empty cluster: the task needs 5 CPU, but the user limit of root.q across the cluster is 4 CPU.",
    );
}

#[test]
fn a_user_limit_factor_is_raised_in_hundredths() {
    let limited = queue("q").guaranteed("cpu=3").sharing(user_factor("1"));
    let answer =
        why(&roomy().queue(limited).app(app("x", "q").by("ann").tasks(4, "cpu=1")).run(), "x");
    assert_eq!(codes(&answer), [UserLimit]);
    assert_eq!(numbers(&answer.reasons[0]), "limit 3, used 3, needed 1, left 0, short 1, x has 3");
    assert_eq!(answer.suggestions[0].changes, ["user-factor root.q 1.34"]);
}

#[test]
fn a_user_who_holds_more_gives_way() {
    let cluster = given()
        .node(node("n", "cpu=10", ""))
        .queue(queue("q").guaranteed("100%").sharing(minimum_percent("25")))
        .app(app("old", "q").by("ann").running("n", "cpu=8"))
        .app(app("x", "q").by("ann").tasks(1, "cpu=1"))
        .app(app("y", "q").by("bo").tasks(3, "cpu=1"))
        .build();
    let answer = why(&cluster, "x");
    assert_eq!(answer.verdict, Waits);
    let turn = answer.reasons.iter().find(|reason| reason.code == UserTurn).unwrap();
    assert_eq!(
        turn.message,
        "User ann holds more of root.q across the cluster than other users who wait"
    );
}

#[test]
fn the_drivers_share_counts_only_drivers() {
    let work = |id| app(id, "q").driver("cpu=2").tasks(1, "cpu=5");
    let limited = queue("q").guaranteed("cpu=30").sharing(driver_share("10"));
    let answer = why(&roomy().queue(limited).app(work("a")).app(work("x")).run(), "x");
    says(
        &answer,
        Waits,
        DriverShare,
        "It waits: drivers hold 2 of the 3 CPU that they may have in root.q across the cluster, and the driver needs 2.",
    );
    assert_eq!(numbers(&answer.reasons[0]), "limit 3, used 2, needed 2, left 1, short 1, a has 2");
    assert_eq!(answer.suggestions[0].changes, ["driver-share root.q 13.34%"]);
}

#[test]
fn another_schedulers_rules_give_an_estimate_beside_its_own_message() {
    let (mut unprovided, mut work) = (queue("q"), app("x", "q").on("gpu").tasks(1, "cpu=1"));
    unprovided.0.capacity_on = Some([parse("default")].into());
    work.0.message = Some("Application is added to the scheduler".into());
    let mut given = given().pool("gpu", 1, "cpu=8").queue(unprovided).app(work);
    given.0.config.owner = owner_spec(SchedulerKind::Yarn);
    let answer = why(&given.build(), "x");
    says(
        &answer,
        Never,
        NoCapacity,
        "It cannot start, even on an empty cluster: root.q has no capacity set on gpu.",
    );
    assert!(answer.estimate);
    assert_eq!(answer.owner_message.as_deref(), Some("Application is added to the scheduler"));
}
