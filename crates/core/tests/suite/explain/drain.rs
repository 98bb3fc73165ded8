//! What a drain would displace, and what would block it.

use std::sync::Arc;

use allot_model::disruption::BudgetRule::{MaxUnavailable, MinAvailable};
use allot_model::disruption::TaskCount::{Exactly, Percent};
use allot_model::disruption::{BudgetCounts, BudgetRule, BudgetStatus, DisruptionBudget, OnDrain};
use allot_model::owner::SchedulerKind;
use allot_model::report::WhatIf;
use allot_model::semantics::{QuotaCharge, SchedulingOrder};
use allot_model::spec::RunningTask;
use allot_model::workload::{Hold, StalledTask, Workload};

use super::*;
use crate::affinity::{AffinityBuilder, labelled};

const CORDON: &str = "node.kubernetes.io/unschedulable";

/// The nodes `a`, `b` and `c`, each a zone, and the queue `q`, under Kubernetes' rules.
fn zones(queue: Queue) -> ClusterBuilder {
    let zone = |name| node(name, "cpu=8", &format!("zone={name}"));
    let mut given = given().node(zone("a")).node(zone("b")).node(zone("c")).queue(queue);
    given.0.config.owner = owner_spec(SchedulerKind::Kubernetes);
    given.0.config.owner.semantics.order = SchedulingOrder::TaskPriority;
    given.0.config.owner.semantics.quota_charge = QuotaCharge::AtCreation;
    given.0.config.owner.semantics.cordon_taint = Some(CORDON);
    given
}

fn budget(rule: BudgetRule) -> DisruptionBudget {
    DisruptionBudget {
        name: "pdb".into(),
        tasks: Some(parse("app=web")),
        rule,
        ..Default::default()
    }
}

fn guarded(budgets: impl IntoIterator<Item = DisruptionBudget>) -> ClusterBuilder {
    let mut queue = queue("q");
    queue.0.rules.budgets.extend(budgets);
    zones(queue)
}

/// One task of 1 CPU for each letter of `nodes`, named `t0`, `t1` and so on.
fn on(id: &str, nodes: &str) -> App {
    let task = |(index, node): (usize, char)| RunningTask {
        node: node.into(),
        name: Some(format!("t{index}").into()),
    };
    let running = nodes.chars().enumerate().map(task).collect();
    app(id, "q").tasks(0, "cpu=1").with(|group| group.running = running)
}

fn web(nodes: &str) -> App {
    on("web", nodes).among(labelled("app=web"))
}

fn spreading() -> AffinityBuilder {
    labelled("app=web").spread("app=web", "zone", |_| {})
}

fn described(mut app: App, workload: Workload) -> App {
    app.0.workload = Some(Arc::new(workload));
    app
}

#[track_caller]
fn drained(given: ClusterBuilder) -> WhatIf {
    explain::what_if(&given.build(), proposal(&["drain zone=c"]), Paging::ALL).unwrap()
}

/// Each displaced application's tasks, and how many are stranded, lost and unknown.
fn fates(outcome: &WhatIf) -> Vec<(&str, [u64; 4])> {
    let rows = outcome.displaced.iter();
    rows.map(|row| (&*row.app, [row.tasks, row.stranded, row.lost, row.unknown])).collect()
}

fn held(outcome: &WhatIf) -> u64 {
    outcome.blocked_by.iter().map(|row| row.tasks).sum()
}

#[test]
fn a_cordoned_zone_still_counts_for_a_spread() {
    let outcome =
        drained(guarded([]).app(on("free", "cc")).app(on("web", "aabbcc").among(spreading())));
    assert_eq!(fates(&outcome), [("web", [2, 2, 0, 0]), ("free", [2, 0, 0, 0])]);
    assert_eq!(outcome.displaced[0].code, Some(ReasonCode::Spread));
    assert_eq!((outcome.stranded_count, &outcome.displaced[1].reason), (1, &None));
    assert_eq!(outcome.summary, "1 application would not come back whole; 1 would start again.");
}

#[test]
fn a_spread_that_honours_taints_leaves_the_cordoned_zone_out() {
    let honouring =
        labelled("app=web").spread("app=web", "zone", |spread| spread.honours_taints = true);
    let outcome = drained(guarded([]).app(on("web", "aabbcc").among(honouring)));
    assert_eq!(fates(&outcome), [("web", [2, 0, 0, 0])]);
}

#[test]
fn a_task_that_tolerates_the_cordon_returns_to_its_node() {
    let pinned = |id| on(id, "c").selecting("zone=c");
    let tolerant =
        pinned("agent").with(|group| group.constraints.tolerations = vec![parse(CORDON)]);
    let outcome = drained(guarded([]).app(tolerant).app(pinned("web")));
    assert_eq!(fates(&outcome), [("web", [1, 1, 0, 0]), ("agent", [1, 0, 0, 0])]);
    assert_eq!(outcome.displaced[0].code, Some(ReasonCode::NodesNotReady));
    assert!(outcome.notes[0].starts_with("1 pod would start on the drained nodes again"));
}

#[test]
fn an_uncordoned_node_and_a_copy_lose_the_cordon_s_taint() {
    let pinned = app("web", "q").tasks(1, "cpu=1").selecting("zone notin (a,b)");
    let cluster = applied(&guarded([]).app(pinned).build(), &["drain zone=c"]);
    for change in ["uncordon node c", "add 1 like c"] {
        assert_eq!(why(&applied(&cluster, &[change]), "web").verdict, Verdict::Starts, "{change}");
    }
}

#[test]
fn work_that_partly_returns_is_not_said_to_start() {
    let apart = labelled("app=web").without("app=web", "zone");
    let outcome = drained(guarded([]).app(on("web", "acc").among(apart)));
    assert_eq!(fates(&outcome), [("web", [2, 1, 0, 0])]);
    assert_eq!(outcome.displaced[0].code, Some(ReasonCode::TaskAntiAffinity));
    assert_eq!(outcome.apps[0].after, Verdict::Waits);
}

#[test]
fn a_budget_recovers_only_when_a_replacement_starts() {
    let one_at_a_time = || guarded([budget(MaxUnavailable(Exactly(1)))]);
    let free = drained(one_at_a_time().app(web("abccc")));
    assert_eq!((held(&free), fates(&free)), (0, vec![("web", [3, 0, 0, 0])]));

    let stuck = drained(one_at_a_time().app(on("web", "aabbcc").among(spreading())));
    assert_eq!((held(&stuck), fates(&stuck)), (1, vec![("web", [2, 2, 0, 0])]));
    let block = &stuck.blocked_by[0];
    assert_eq!((&*block.budget, &*block.app), ("q/pdb", "web"));
    assert_eq!(block.reason, "It needs 5 healthy pods of 6, and would stay at 5 after 1 eviction");
    assert!(stuck.summary.starts_with("1 disruption budget would block the drain. "));
}

#[test]
fn tasks_that_a_budget_still_holds_count_for_the_spread_of_a_replacement() {
    // With 2, 2 and 3, the first replacement finds the zones even.
    let given = guarded([budget(MaxUnavailable(Exactly(1)))]);
    let outcome = drained(given.app(on("web", "aabbccc").among(spreading())));
    assert_eq!((held(&outcome), fates(&outcome)), (1, vec![("web", [3, 2, 0, 0])]));
}

#[test]
fn each_kind_of_budget_holds_what_the_eviction_api_would() {
    let counted = |healthy| BudgetStatus::Counted(BudgetCounts { expected: 4, healthy });
    let lenient = || budget(MaxUnavailable(Exactly(1)));
    for (budgets, expected) in [
        (vec![budget(MaxUnavailable(Exactly(0)))], 2),
        (vec![budget(MinAvailable(Percent(76)))], 2),
        (vec![budget(MinAvailable(Percent(75)))], 0),
        (vec![budget(BudgetRule::Unset)], 2),
        (vec![DisruptionBudget { tasks: None, ..budget(BudgetRule::Unset) }], 0),
        (vec![DisruptionBudget { tasks: Some(parse("")), ..budget(BudgetRule::Unset) }], 2),
        (vec![DisruptionBudget { status: counted(4), ..lenient() }], 0),
        (vec![DisruptionBudget { status: counted(3), ..lenient() }], 2),
        (vec![DisruptionBudget { status: BudgetStatus::Failed, ..lenient() }], 2),
        // Each of the two holds both tasks.
        (vec![lenient(), DisruptionBudget { name: "other".into(), ..lenient() }], 4),
    ] {
        assert_eq!(
            held(&drained(guarded(budgets.clone()).app(web("abcc")))),
            expected,
            "{budgets:?}"
        );
    }
}

#[test]
fn a_task_that_is_not_ready_has_rules_of_its_own() {
    let unready =
        || described(web("abc"), Workload { unready: vec!["t2".into()], ..Workload::default() });
    let held_by = |budget, app| held(&drained(guarded([budget]).app(app)));
    let strict = || budget(MinAvailable(Exactly(3)));
    assert_eq!(held_by(budget(MinAvailable(Exactly(2))), unready()), 0);
    assert_eq!(held_by(strict(), unready()), 1);
    assert_eq!(held_by(DisruptionBudget { always_evicts_unready: true, ..strict() }, unready()), 0);

    let cause = Hold::new(ReasonCode::ImagePull, "");
    let stalled = vec![StalledTask { name: "t2".into(), node: "c".into(), cause }];
    assert_eq!(
        held_by(strict(), described(web("abc"), Workload { stalled, ..Workload::default() })),
        0
    );
}

#[test]
fn some_tasks_stay_some_are_lost_and_some_were_ending_anyway() {
    let with = |id, on_drain| on(id, "ac").with(|group| group.on_drain = on_drain);
    let mut ending = labelled("");
    ending.0.leaving = true;
    let given = guarded([]).app(with("agent", OnDrain::Stays)).app(with("bare", OnDrain::Lost));
    let outcome = drained(given.app(on("old", "c").among(ending)));
    assert_eq!(fates(&outcome), [("bare", [1, 1, 1, 0])]);
    assert_eq!((outcome.lost[0].tasks, &outcome.lost[0].apps), (1, &vec!["bare".to_owned()]));
    assert_eq!(outcome.apps, []);
}

#[test]
fn an_application_ends_with_a_driver_that_is_lost() {
    let job = |node| {
        let executors = on("job", "abc").tasks(2, "cpu=9").running(node, "cpu=1");
        executors.with(|group| (group.driver, group.on_drain) = (true, OnDrain::Lost))
    };
    assert_eq!(fates(&drained(guarded([]).app(job("c")))), [("job", [4, 4, 4, 0])]);
    assert_eq!(fates(&drained(guarded([]).app(job("a")))), [("job", [1, 0, 0, 0])]);
}

#[test]
fn a_waiting_task_that_tolerates_the_cordon_fares_as_before() {
    let agent = app("agent", "q").tasks(1, "cpu=1").selecting("zone=c");
    let agent = agent.with(|group| group.constraints.tolerations = vec![parse(CORDON)]);
    assert_eq!(drained(guarded([]).app(agent)).apps, []);
}

#[test]
fn tasks_that_already_waited_are_not_stranded_and_are_not_the_reason() {
    let gated = || {
        let hold = Some(Hold::new(ReasonCode::SchedulingGate, "It has a gate"));
        app("web", "q").tasks(2, "cpu=1").with(|group| group.hold = hold).running("c", "cpu=1")
    };
    let returning = drained(guarded([]).app(gated()));
    assert_eq!((fates(&returning), returning.app_count), (vec![("web", [1, 0, 0, 0])], 0));
    let pinned = drained(guarded([]).app(gated().selecting("zone=c")));
    assert_eq!(fates(&pinned), [("web", [1, 1, 0, 0])]);
    assert_eq!(pinned.displaced[0].code, Some(ReasonCode::NodesNotReady));
}

#[test]
fn a_replacement_must_pass_the_quota_again() {
    let within = |max| drained(zones(queue("q").max(max).admitting("cpu=4")).app(web("abcc")));
    assert_eq!(fates(&within("cpu=4")), [("web", [2, 0, 0, 0])]);
    let over = within("cpu=3");
    assert_eq!(fates(&over), [("web", [2, 1, 0, 0])]);
    assert_eq!(over.displaced[0].code, Some(ReasonCode::QueueMax));
}

#[test]
fn work_that_allot_cannot_judge_is_unknown_unless_it_fails_anyway() {
    let odd = || web("cc").with(|group| group.constraints.unmodelled = vec!["its claim".into()]);
    let outcome = drained(guarded([budget(MaxUnavailable(Exactly(1)))]).app(odd()));
    assert_eq!((fates(&outcome), held(&outcome)), (vec![("web", [2, 0, 0, 2])], 0));
    assert_eq!(outcome.displaced[0].reason.as_deref(), Some("Allot cannot check its claim"));
    assert_eq!((outcome.apps[0].after, outcome.unknown_count), (Verdict::Unknown, 1));
    assert!(outcome.notes[0].starts_with("A disruption budget may block the drain too"));
    assert_eq!(
        fates(&drained(guarded([]).app(odd().selecting("zone=c")))),
        [("web", [2, 2, 0, 0])]
    );
}

#[test]
fn a_displaced_task_of_high_priority_returns_by_preempting() {
    let given = guarded([]).app(on("low", "aaaaaaaabbbbbbbb")).app(on("high", "c").priority(9));
    let outcome = drained(given);
    assert_eq!(fates(&outcome), [("high", [1, 0, 0, 0])]);
    assert_eq!((&*outcome.preempted[0].app, outcome.preempted[0].tasks), ("low", 1));
    assert_eq!(outcome.other_verdicts()[0].after, Verdict::Waits);
}

#[test]
fn a_drain_says_so_if_no_budgets_were_read() {
    let mut root = queue("root");
    root.0.rules.budgets_unread = true;
    let mut given = guarded([]).app(web("c"));
    given.0.config.queues.insert(0, root.0);
    assert!(drained(given).notes[0].starts_with("No disruption budgets were read"));
}

#[test]
fn a_queue_of_pods_is_called_a_namespace_only_if_it_is_one() {
    let mut given = guarded([]).app(web("c"));
    assert_eq!(drained(guarded([]).app(web("c"))).nouns()[2], "namespace");
    given.0.config.owner.semantics.quota_charge = QuotaCharge::AtPlacement;
    given.0.config.owner.semantics.terminology.has_pods = true;
    assert_eq!(drained(given).nouns(), ["pod", "workload", "queue"]);
}

#[test]
fn the_counts_and_the_summary_cover_every_page() {
    let pinned = |id| on(id, "c").selecting("zone=c");
    let cluster = guarded([]).app(on("free", "c")).app(pinned("x")).app(pinned("y")).build();
    let page = |paging| explain::what_if(&cluster, proposal(&["drain zone=c"]), paging).unwrap();
    let (all, second) = (page(Paging::ALL), page(Paging { offset: 1, limit: 1 }));
    assert_eq!((second.displaced_count, second.stranded_count, second.never_count), (3, 2, 2));
    assert_eq!((&second.summary, &second.displaced[..]), (&all.summary, &all.displaced[1..2]));
}
