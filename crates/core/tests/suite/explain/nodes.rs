//! The node filters, and the reason that is given when each leaves no node.

use allot_model::report::ReasonCode::*;
use allot_model::report::Verdict::{Never, Waits};
use allot_model::spec::NodeTerm;

use super::*;

const HOPELESS: &str = "It cannot start, even on an empty cluster: ";

fn work(resources: &str) -> App {
    app("x", "q").tasks(1, resources)
}

fn steps(answer: &Explanation) -> Vec<String> {
    let lines = answer.funnel.iter().map(|step| {
        let note = step.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
        format!("{}: -{} = {}{note}", step.label, step.removed, step.left)
    });
    lines.collect()
}

#[track_caller]
fn hopeless(given: &ClusterBuilder, work: App, code: ReasonCode, cause: &str) -> Explanation {
    let answer = why(&given.clone().queue(queue("q")).app(work).run(), "x");
    says(&answer, Never, code, &format!("{HOPELESS}{cause}"));
    answer
}

#[test]
fn the_counts_add_up_and_name_the_label_and_the_taint() {
    let cluster = given()
        .nodes("hdd", 2, "cpu=4", "disk=hdd")
        .node(tainted(node("kept0", "cpu=4", "disk=ssd"), "team", "db"))
        .node(tainted(node("kept1", "cpu=4", "disk=ssd"), "team", "db"))
        .node(node("full", "cpu=4", "disk=ssd"))
        .queue(queue("q"))
        .app(app("old", "q").running("full", "cpu=4"))
        .app(work("cpu=2").selecting("disk=ssd"))
        .run();
    let answer = why(&cluster, "x");
    says(
        &answer,
        Waits,
        NoRoom,
        "It waits: the one matching node in default has no CPU free, and it needs 2.",
    );
    assert_eq!(
        steps(&answer),
        [
            "All nodes: -0 = 5",
            "In default: -0 = 5",
            "Matching disk=ssd: -2 = 3",
            "Ready: -0 = 3",
            "With only tolerated taints: -2 = 1 (tainted team=db:NoSchedule)",
            "Large enough for 2 CPU: -0 = 1",
            "With room for it now: -1 = 0",
        ]
    );
    assert_eq!(numbers(&answer.reasons[0]), "needed 2, left 0, short 2, largest 0, root.q has 4");
    assert_eq!(
        answer.reasons[1].message,
        "2 other nodes have room but are tainted team=db:NoSchedule, which it does not tolerate"
    );
}

#[test]
fn enough_in_all_is_not_enough_on_one_node() {
    let busy = (0..4).fold(app("old", "q"), |app, n| app.running(&format!("n{n}"), "gpu=6"));
    let cluster = given().nodes("n", 4, "gpu=8", "").queue(queue("q")).app(busy).run();
    let answer = fit(&cluster, work("gpu=4"));
    says(
        &answer,
        Waits,
        Fragmentation,
        "It would wait: the 4 matching nodes in default have 8 GPU free in all, but at most 2 on any one, and it needs 4.",
    );
    assert_eq!(numbers(&answer.reasons[0]), "needed 4, left 8, short 2, largest 2, root.q has 24");

    let answer = fit(&cluster, work("gpu=16"));
    says(
        &answer,
        Never,
        TooLarge,
        &format!(
            "{HOPELESS}it needs 16 GPU on one node, and no matching node in default has more than 8."
        ),
    );
    assert_eq!(numbers(&answer.reasons[0]), "needed 16, short 8, largest 8");
}

#[test]
fn each_resource_may_be_free_on_a_different_node() {
    let given = given().node(node("a", "cpu=8 gpu=4", "")).node(node("b", "cpu=8 gpu=4", ""));
    let busy = app("old", "q").running("a", "cpu=8").running("b", "gpu=3");
    let answer = fit(&given.queue(queue("q")).app(busy).run(), work("cpu=2 gpu=2"));
    says(
        &answer,
        Waits,
        Fragmentation,
        "It would wait: the 2 matching nodes in default have 5 GPU free in all, but 1 on the one that comes nearest to fitting it, and it needs 2.",
    );
}

#[test]
fn a_task_may_be_too_large_in_one_resource_or_in_two_together() {
    let given =
        given().node(node("a", "cpu=16 memory=8Gi", "")).node(node("b", "cpu=2 memory=64Gi", ""));
    hopeless(
        &given,
        work("gpu=1"),
        TooLarge,
        "it needs 1 GPU, and no matching node in default has any.",
    );
    hopeless(
        &given,
        work("cpu=8 memory=16Gi"),
        TooLarge,
        "it needs 8 CPU, 16 GiB on one node, and the matching node in default that comes nearest has 8 GiB.",
    );
}

#[test]
fn a_term_that_matches_nothing_says_what_was_probably_meant() {
    let given = given()
        .node(node("a", "cpu=4", "topology.kubernetes.io/zone=east accelerator=a100"))
        .node(node("b", "cpu=4", "topology.kubernetes.io/zone=west accelerator=t4"));
    for (selector, hint) in [
        ("acelerator=a100", "did you mean accelerator=a100?"),
        ("accelerator=A100", "did you mean accelerator=a100?"),
        ("zone=east", "did you mean topology.kubernetes.io/zone=east?"),
        ("accelerator=mi300x", "accelerator has the values a100 and t4."),
        ("rack", "no node has the label rack."),
    ] {
        let cause = format!("no node in default matches {selector}; {hint}");
        hopeless(&given, work("cpu=1").selecting(selector), NoMatchingNode, &cause);
    }
}

#[test]
fn a_term_may_match_only_elsewhere_or_only_by_itself() {
    let given = given()
        .node(node("a", "cpu=4", "zone=a"))
        .node(node("b", "cpu=4", "disk=ssd"))
        .pool("gpu", 2, "cpu=4");
    hopeless(
        &given,
        work("cpu=1").on("default").selecting("pool=gpu"),
        NoMatchingNode,
        "no node in default matches pool=gpu; on its own that matches 2 nodes, in gpu.",
    );
    hopeless(
        &given,
        work("cpu=1").selecting("disk=ssd,zone=a"),
        NoMatchingNode,
        "no node in default matches zone=a as well as the terms before it; on its own that matches 1 node, in default.",
    );
}

#[test]
fn an_affinity_is_one_step_of_several_alternatives() {
    let terms = vec![
        NodeTerm { selector: parse("zone=b"), ..NodeTerm::default() },
        NodeTerm { named: vec!["a1".into()], ..NodeTerm::default() },
    ];
    let given = given().nodes("a", 3, "cpu=4", "zone=a").nodes("b", 2, "cpu=4", "zone=b");
    let answer = fit(
        &given.queue(queue("q")).run(),
        work("cpu=1").with(|group| group.constraints.any_of = terms),
    );
    assert_eq!(steps(&answer)[2], "Matching zone=b or metadata.name=a1: -2 = 3");
}

#[test]
fn nodes_may_be_missing_cordoned_or_tainted() {
    let given = given()
        .partition("gpu", "pool=gpu")
        .node(cordoned(node("a", "cpu=4", "zone=a")))
        .node(tainted(node("b", "cpu=4", "zone=b"), "spot", ""));
    hopeless(&given, work("cpu=1").on("gpu"), EmptyPartition, "partition gpu has no nodes.");
    let answer = hopeless(
        &given,
        work("cpu=1").selecting("zone=a"),
        NodesNotReady,
        "no matching node in default is ready; 1 cordoned.",
    );
    assert_eq!(advice(&answer), ["Uncordon a"]);
    let answer = hopeless(
        &given,
        work("cpu=1").selecting("zone=b"),
        UntoleratedTaint,
        "the one matching node in default is tainted spot:NoSchedule, which it does not tolerate.",
    );
    assert_eq!(advice(&answer), ["Tolerate spot:NoSchedule"]);
}

#[test]
fn nodes_that_it_may_borrow_are_counted_and_named() {
    let busy = app("old", "q").running("n", "cpu=4").running("lent0", "cpu=4");
    let given = given()
        .node(node("n", "cpu=4", ""))
        .pool("lent", 1, "cpu=4")
        .shared()
        .pool("kept", 1, "cpu=4");
    let answer = fit(&given.queue(queue("q")).app(busy).run(), work("cpu=1"));
    assert_eq!(steps(&answer)[1], "In default, or borrowed from lent: -1 = 2");
    says(
        &answer,
        Waits,
        NoRoom,
        "It would wait: the 2 matching nodes in default and lent have no CPU free, and it needs 1.",
    );
}

#[test]
fn a_gang_is_short_of_members_now_or_for_good() {
    let given = given().nodes("a", 2, "cpu=4", "zone=a").nodes("b", 2, "cpu=4", "zone=b");
    let gang = |tasks| app("x", "q").tasks(tasks, "cpu=3").gang();
    let busy = given.clone().queue(queue("q")).app(app("old", "q").running("a0", "cpu=2")).run();
    let answer = fit(&busy, gang(4));
    says(
        &answer,
        Waits,
        GangShort,
        "It would wait: only 3 of the gang's 4 tasks have room, and they must start together.",
    );
    assert_eq!(numbers(&answer.reasons[0]), "needed 4, left 3, short 1");

    hopeless(
        &given,
        gang(5),
        GangShort,
        "only 4 of the gang's 5 tasks would fit, and they must start together.",
    );
    hopeless(
        &given,
        gang(3).within("zone"),
        GangShort,
        "only 2 of the gang's 3 tasks would fit on one value of zone, and they must start together.",
    );
    hopeless(
        &given,
        gang(2).within("rack"),
        NoMatchingNode,
        "the gang must stay on one value of rack, and no matching node in default has that label.",
    );
}

#[test]
fn work_with_a_constraint_that_is_not_modelled_is_never_said_to_start() {
    let cluster = given().node(node("n", "cpu=4", "")).queue(queue("q")).run();
    let unsure = |size| {
        work(size).with(|group| group.constraints.unmodelled.push("pod anti-affinity".into()))
    };
    let answer = fit(&cluster, unsure("cpu=1"));
    says(
        &answer,
        Verdict::Unknown,
        NotModelled,
        "Allot cannot tell whether it starts, since it cannot check pod anti-affinity.",
    );
    assert_eq!(advice(&answer), [""; 0]);
    let answer = fit(&cluster, unsure("cpu=5"));
    assert_eq!((answer.verdict, codes(&answer)), (Never, vec![TooLarge, NotModelled]));
}
