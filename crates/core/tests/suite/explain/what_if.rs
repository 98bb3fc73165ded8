//! Changes that are tried, and changes that are made.

use allot_model::owner::QueueState;
use allot_model::query::QueueFilter;
use allot_model::report::{LostTasks, WhatIf};

use super::*;
use crate::clock::*;

/// `a` waits on its max on `gpu`, and `b` for room on `default`.
fn teams() -> ClusterBuilder {
    given()
        .nodes("n", 2, "cpu=4", "zone=a")
        .pool("gpu", 2, "cpu=4 gpu=4")
        .queue(queue("a").max_on("gpu", "gpu=50%"))
        .queue(queue("b"))
        .app(app("train", "a").on("gpu").running("gpu0", "gpu=4").tasks(1, "gpu=2"))
        .app(app("web", "b").running("n0", "cpu=4").running("n1", "cpu=4"))
        .app(app("batch", "b").tasks(1, "cpu=4"))
}

#[track_caller]
fn tried(cluster: &Cluster, changes: &[&str]) -> WhatIf {
    explain::what_if(cluster, proposal(changes), Paging::ALL).unwrap()
}

fn verdicts(outcome: &WhatIf) -> Vec<String> {
    let rows = outcome.apps.iter();
    rows.map(|row| format!("{}: {} to {}", row.id, row.before.as_str(), row.after.as_str()))
        .collect()
}

fn lost(losses: &[LostTasks]) -> Vec<(&str, u64)> {
    losses.iter().map(|loss| (&*loss.app, loss.tasks)).collect()
}

/// The [`summary`] of a queue on a partition, before and after.
#[track_caller]
fn figures(outcome: &WhatIf, queue: &str, partition: &str, resource: &str) -> [String; 2] {
    let mut rows = outcome
        .queues
        .iter()
        .filter_map(|change| change.before.as_ref().zip(change.after.as_ref()));
    let found =
        rows.find(|(row, _)| row.path == path(queue) && row.partition == Some(parse(partition)));
    <[_; 2]>::from(found.unwrap()).map(|row| summary(row, resource))
}

#[track_caller]
fn same_queues(changed: &Cluster, fresh: &Cluster) {
    let rows = |cluster| query::queues(cluster, &QueueFilter::default(), Paging::ALL).unwrap();
    assert_eq!(rows(changed), rows(fresh));
}

#[test]
fn no_change_lists_nothing() {
    let outcome = tried(&teams().run(), &[]);
    assert_eq!((outcome.queue_count, outcome.app_count, outcome.preempted_count), (0, 0, 0));
}

#[test]
fn a_max_starts_work_or_makes_it_impossible() {
    let cluster = teams().run();
    let raised = tried(&cluster, &["max a@gpu gpu=6"]);
    assert_eq!(raised.changes, ["Set the GPU max of root.a on gpu to 6"]);
    assert_eq!(verdicts(&raised), ["train: waits to starts"]);
    assert_eq!(
        figures(&raised, "a", "gpu", "gpu"),
        ["used 4, max 4 from a, headroom 0 by a", "used 4, max 6 from a, headroom 2 by a"]
    );
    assert!(raised.queues.iter().all(|row| row.after.as_ref().unwrap().path == path("a")));

    let both = tried(&cluster, &["max a@gpu gpu=unlimited", "max b cpu=3"]);
    assert_eq!(both.changes[0], "Removed the GPU max of root.a on gpu");
    assert_eq!(verdicts(&both), ["batch: waits to never", "train: waits to starts"]);
    assert_eq!(both.apps[0].reason.as_deref(), Some("The CPU max of root.b across the cluster"));
    assert_eq!(status(&cluster, "train").pending, 1);
}

#[test]
fn a_lower_max_lists_whom_it_puts_over_newly_or_further() {
    let over = |cluster: &Cluster, change| {
        let rows = tried(cluster, &[change]).over_limit.into_iter();
        Vec::from_iter(rows.map(|row| {
            format!("{} {}: {} of {}", row.queue, row.title(), row.used_text(), row.limit_text())
        }))
    };
    let cluster = teams().run();
    assert_eq!(over(&cluster, "max a@gpu gpu=3"), ["root.a nvidia.com/gpu on gpu: 4 of 4 → 3"]);
    assert_eq!(
        over(&cluster, "max-applications b 0"),
        ["root.b applications across the cluster: 1 of N/A → 0"]
    );
    let cut = applied(&cluster, &["max b cpu=6"]);
    assert_eq!(over(&cut, "max b cpu=5"), ["root.b cpu across the cluster: 8 of 6 → 5"]);
    assert!(over(&cut, "max b cpu=7").is_empty() && over(&cut, "max a cpu=1").is_empty());

    let just = tried(&cluster, &["max b cpu=8"]);
    assert_eq!(just.over_limit_count, 0);
    assert!(just.summary.starts_with("The queue root.b would be at its limit on cpu"));
}

#[test]
fn a_higher_max_lists_whom_it_unblocks_even_in_part() {
    let given = given().node(node("n", "cpu=4", "")).queue(queue("q").max("cpu=2"));
    let unblocked = |cluster: Cluster| {
        let row = tried(&cluster, &["max q cpu=9"]).unblocked.remove(0);
        (row.tasks, row.waiting, row.reason)
    };
    let no_room = Some("No room on default".to_owned());
    assert_eq!(unblocked(given.app(app("x", "q").tasks(5, "cpu=1")).run()), (2, 1, no_room));
}

#[test]
fn a_guarantee_shows_whom_it_would_preempt() {
    let cluster = teams().app(app("api", "a").tasks(1, "cpu=4")).run();
    let change = ["guarantee a@default cpu=4"];
    let outcome = tried(&cluster, &change);
    assert_eq!(lost(&outcome.preempted), [("web", 1)]);

    let mut changed = applied(&cluster, &change);
    settle(&mut changed);
    assert_eq!((preempted(&changed, ["web"]), running(&changed, ["api"])), ([1], [1]));
}

#[test]
fn each_limit_on_users_and_applications_can_be_set_and_removed() {
    let work = |id| app(id, "q").by("ann").driver("cpu=2");
    let given = given().node(node("n", "cpu=10", "")).queue(queue("q").guaranteed("100%"));
    let mut cluster = given.app(work("old")).run();
    cluster.submit(work("x").0).unwrap();
    for (set, unset, sentence) in [
        (
            "max-applications q 1",
            "max-applications q unlimited",
            "cap on applications of root.q to 1",
        ),
        (
            "max-applications-per-user q 1",
            "max-applications-per-user q unlimited",
            "cap on each user's applications of root.q to 1",
        ),
        (
            "user-max q cpu=3",
            "user-max q cpu=unlimited",
            "CPU user limit of root.q across the cluster to 3",
        ),
        (
            "user-factor q 0.3",
            "user-factor q unlimited",
            "user limit factor of root.q across the cluster to 0.3",
        ),
        (
            "driver-share q@default 30%",
            "driver-share q@default unlimited",
            "drivers' share of root.q on default to 30%",
        ),
    ] {
        let outcome = tried(&cluster, &[set]);
        assert_eq!(outcome.changes, [format!("Set the {sentence}")]);
        assert_eq!(verdicts(&outcome), ["x: starts to waits"], "{set}");
        let mut limited = applied(&cluster, &[set]);
        run_at(&mut limited, 0);
        assert_eq!(verdicts(&tried(&limited, &[unset])), ["x: waits to starts"], "{unset}");
    }
}

#[test]
fn a_node_that_moves_takes_its_capacity_along() {
    let cluster = teams().run();
    for (change, sentence) in [
        ("move node gpu1 to default", "Moved gpu1 to default"),
        ("label node gpu1 with pool=none", "Labelled gpu1 with pool=none"),
        ("label node gpu1 with pool-", "Took the label pool off gpu1"),
    ] {
        let outcome = tried(&cluster, &[change]);
        assert_eq!(outcome.changes, [sentence]);
        assert_eq!(verdicts(&outcome), ["batch: waits to starts"]);
        assert_eq!(
            figures(&outcome, "a", "gpu", "gpu")[1],
            "used 4, max 2 from a, headroom 0 by a"
        );
    }
    let moved = applied(&cluster, &["move 1 of zone=a to gpu"]);
    check(&moved, "b@gpu", "cpu", "used 4, max N/A, headroom 8 by nodes");
}

#[test]
fn a_drain_displaces_work_and_an_uncordon_takes_it_back() {
    let cluster = teams().run();
    let outcome = tried(&cluster, &["drain zone=a"]);
    assert_eq!(outcome.changes, ["Drained 2 nodes"]);
    let displaced = outcome.displaced.iter().map(|row| (&*row.app, row.tasks, row.stranded));
    assert_eq!(Vec::from_iter(displaced), [("web", 2, 2)]);
    assert_eq!(verdicts(&outcome), ["web: none to never", "batch: waits to never"]);

    let back = tried(&applied(&cluster, &["drain zone=a"]), &["uncordon node n1"]);
    assert_eq!(verdicts(&back), ["web: never to starts", "batch: never to waits"]);
}

#[test]
fn added_nodes_are_empty_and_raise_a_percentage() {
    let cluster = teams().run();
    let outcome = tried(&cluster, &["add 1 like gpu0"]);
    assert_eq!(verdicts(&outcome), ["train: waits to starts"]);
    assert_eq!(figures(&outcome, "a", "gpu", "gpu")[1], "used 4, max 6 from a, headroom 2 by a");
    let twice = applied(&cluster, &["add 1 like gpu0", "add 1 like gpu0"]);
    assert_eq!(names(&nodes(&twice, "pool=gpu")), ["gpu0", "gpu0-new-1", "gpu0-new-2", "gpu1"]);
}

#[test]
fn a_file_replaces_its_namesakes_and_keeps_the_work() {
    let mut changed = teams().build();
    let (queues, nodes) =
        (vec![queue("a").max("gpu=6").0, queue("c").0], vec![node("n1", "cpu=8", "zone=b")]);
    let partitions = given().partition("east", "zone=b").0.config.partitions;
    let file = WhatIfInput { partitions, queues, nodes, ..WhatIfInput::default() };
    let outcome = explain::what_if(&changed, file.clone(), Paging::ALL).unwrap();
    assert_eq!(outcome.changes, ["Took 1 partition, 2 queues, 1 node from the file"]);
    assert_eq!(verdicts(&outcome), ["train: waits to starts"]);
    assert!(outcome.queues.iter().any(|row| row.before.is_none()));

    let mut fresh = teams().partition("east", "zone=b").queue(queue("c"));
    (fresh.0.config.queues[0], fresh.0.nodes[1]) = (file.queues[0].clone(), file.nodes[0].clone());
    changed.apply(file).unwrap();
    same_queues(&changed, &fresh.build());
}

#[test]
fn a_whole_tree_drains_the_busy_queues_that_it_leaves_out() {
    let mut cluster = teams().queue(queue("idle")).run();
    cluster
        .apply(WhatIfInput {
            queues: vec![queue("a").0],
            whole_tree: true,
            ..WhatIfInput::default()
        })
        .unwrap();
    assert_eq!(row(&cluster, "b").state, QueueState::Draining);
    assert!(query::queue(&cluster, &path("idle"), None).is_err());
    assert_eq!(running(&cluster, ["web"]), [2]);
}

#[test]
fn tasks_keep_their_ages_through_a_new_configuration() {
    let given = given().node(node("n", "cpu=4", "")).queue(queue("q"));
    let mut cluster = given.app(app("x", "q").tasks(2, "cpu=4").lasting(60)).run();
    until(&mut cluster, 40);
    cluster.reconfigure(cluster.describe().config).unwrap();
    until(&mut cluster, 59);
    assert_eq!(status(&cluster, "x").pending, 1);
    until(&mut cluster, 60);
    assert_eq!(status(&cluster, "x").pending, 0);
}

#[test]
fn a_faulty_proposal_is_located_and_changes_nothing() {
    let mut cluster = teams().run();
    let before = cluster.describe();
    for (change, cause) in [
        ("max c cpu=1", "`max root.c cpu=1`: "),
        ("max a@gpus cpu=1", "did you mean `gpu`?"),
        ("move zone=a to nowhere", "`nowhere`"),
        ("drain zone=z", "the selector matches 0 nodes"),
        ("drain 3 of zone=a", "the selector matches 2 nodes"),
        ("add 1 like n9", "`n9`"),
    ] {
        let error = cluster.apply(proposal(&["max b cpu=1", change])).unwrap_err().to_string();
        assert!(error.contains(cause), "{change}: {error}");
    }
    let split = WhatIfInput { queues: vec![queue("a.child").0], ..WhatIfInput::default() };
    assert!(cluster.apply(split).unwrap_err().to_string().contains("must stay a leaf"));
    assert_eq!(cluster.describe(), before);
    assert!(explain::what_if(&cluster, proposal(&["max b cpu=1"; 51]), Paging::ALL).is_err());
}
