//! Preemption by priority, and the room that is kept for a nominee.

use std::sync::Arc;

use allot_model::affinity::{HostPort, InterTaskRules};
use allot_model::disruption::{BudgetRule, DisruptionBudget, TaskCount};
use allot_model::owner::SchedulerKind;
use allot_model::semantics::SchedulingOrder;
use allot_model::workload::WaitingTask;

use super::*;

fn by_priority(nodes: usize) -> ClusterBuilder {
    let mut given = given().nodes("n", nodes, "cpu=8", "").queue(queue("a")).queue(queue("b"));
    given.0.config.owner = owner_spec(SchedulerKind::Kubernetes);
    given.0.config.owner.semantics.order = SchedulingOrder::TaskPriority;
    given
}

fn with_rules(app: App, rules: InterTaskRules) -> App {
    app.with(|group| group.affinity = Some(Arc::new(rules)))
}

fn on_port_80() -> InterTaskRules {
    let ports = vec![HostPort { address: None, protocol: "TCP".into(), number: 80 }];
    InterTaskRules { ports, ..InterTaskRules::default() }
}

fn nominee(resources: &str) -> App {
    let task = WaitingTask { name: "vip".into(), message: None, nominated: Some("n0".into()) };
    app("vip", "a").priority(1000).tasks(1, resources).with(|group| group.waiting = vec![task])
}

fn terminating(rules: InterTaskRules) -> App {
    with_rules(app("old", "b").running("n0", "cpu=2"), InterTaskRules { leaving: true, ..rules })
}

fn victims(answer: &Explanation) -> Vec<(&str, u64)> {
    let victims = answer.preemption.iter().flat_map(|preemption| &preemption.victims);
    victims.map(|victim| (&*victim.app, victim.tasks)).collect()
}

#[test]
fn a_nominee_is_no_shortage() {
    let alerts = |waiting: App| {
        let cluster = by_priority(1).app(terminating(InterTaskRules::default())).app(waiting);
        let attention = query::overview(&cluster.build(), usize::MAX).attention;
        attention.iter().filter(|alert| alert.title.ends_with("is short of CPU")).count()
    };
    assert_eq!(alerts(app("vip", "a").priority(1000).tasks(1, "cpu=8")), 1);
    assert_eq!(alerts(nominee("cpu=8")), 0);
}

#[test]
fn a_nominee_keeps_its_node_from_all_but_higher_priorities() {
    let cluster =
        by_priority(1).app(terminating(InterTaskRules::default())).app(nominee("cpu=8")).build();
    let new = |priority| fit(&cluster, app("new", "b").priority(priority).tasks(1, "cpu=4"));
    for priority in [0, 1000] {
        let answer = new(priority);
        assert_eq!(
            (answer.verdict, codes(&answer)[0]),
            (Verdict::Waits, ReasonCode::ReservedForOthers)
        );
    }
    assert_eq!(new(1001).verdict, Verdict::Starts);

    let answer = why(&cluster, "vip");
    assert_eq!((answer.verdict, codes(&answer)[0]), (Verdict::Waits, ReasonCode::Nominated));
    assert!(answer.reasons[0].message.contains("preempted old and is nominated to n0"));
    assert_eq!(answer.preemption, None);
}

#[test]
fn a_nominee_starts_on_its_node_once_the_victims_have_ended() {
    let answer = why(&by_priority(3).app(nominee("cpu=8")).build(), "vip");
    assert_eq!((answer.verdict, &*answer.starts.nodes[0].node), (Verdict::Starts, "n0"));
}

#[test]
fn a_nominee_keeps_its_host_port_too() {
    let blocker = terminating(InterTaskRules::default());
    let cluster =
        by_priority(1).app(blocker).app(with_rules(nominee("cpu=7"), on_port_80())).build();
    assert_eq!(fit(&cluster, app("new", "b").tasks(1, "cpu=0")).verdict, Verdict::Starts);
    let clashing = with_rules(app("new", "b").tasks(1, "cpu=0"), on_port_80());
    assert_eq!(fit(&cluster, clashing).verdict, Verdict::Waits);
}

#[test]
fn the_higher_priority_takes_the_room_whatever_its_queue_holds() {
    let cluster = by_priority(1)
        .app(app("held", "a").priority(9).running("n0", "cpu=4"))
        .app(app("low", "b").tasks(1, "cpu=4"))
        .app(app("high", "a").priority(5).tasks(1, "cpu=4"))
        .build();
    assert_eq!(
        [why(&cluster, "high").verdict, why(&cluster, "low").verdict],
        [Verdict::Starts, Verdict::Waits]
    );
}

#[test]
fn the_least_important_victims_are_chosen_and_the_needless_ones_spared() {
    let cluster = by_priority(2)
        .app(app("medium", "b").priority(50).running("n0", "cpu=8"))
        .app(app("lowest", "b").priority(-5).running("n1", "cpu=4"))
        .app(app("low", "a").priority(10).running("n1", "cpu=4"))
        .build();
    let new = |priority, tasks| app("new", "a").priority(priority).tasks(tasks, "cpu=4");
    let one = fit(&cluster, new(100, 1));
    assert_eq!(
        (one.verdict, one.starts.tasks, victims(&one)),
        (Verdict::Waits, 0, vec![("lowest", 1)])
    );
    let some = fit(&cluster, new(50, 4));
    assert_eq!(victims(&some), [("lowest", 1), ("low", 1)]);
    assert_eq!(some.preemption.unwrap().starts, 2);
    assert_eq!(fit(&cluster, new(100, 5)).preemption.unwrap().starts, 4);
    assert_eq!(fit(&cluster, new(-5, 1)).preemption, None);
    assert_eq!(
        fit(&cluster, new(100, 1).with(|group| group.never_preempts = true)).preemption,
        None
    );
}

#[test]
fn a_task_preempts_the_holder_of_its_host_port_and_no_other() {
    let cluster = by_priority(1)
        .app(app("bystander", "b").priority(-9).running("n0", "cpu=1"))
        .app(with_rules(app("holder", "b").running("n0", "cpu=1"), on_port_80()))
        .build();
    let new = with_rules(app("new", "a").priority(1).tasks(1, "cpu=1"), on_port_80());
    assert_eq!(victims(&fit(&cluster, new)), [("holder", 1)]);
}

#[test]
fn a_victim_that_breaks_no_budget_is_preferred_to_a_less_important_one() {
    let labels = [(parse("app"), "db".to_owned())].into_iter().collect();
    let mut guarded = queue("c");
    guarded.0.rules.budgets = vec![DisruptionBudget {
        tasks: Some(parse("app=db")),
        rule: BudgetRule::MinAvailable(TaskCount::Exactly(1)),
        ..DisruptionBudget::default()
    }];
    let database = app("db", "c").running("n0", "cpu=8");
    let cluster = by_priority(2)
        .queue(guarded)
        .app(with_rules(database, InterTaskRules { labels, ..InterTaskRules::default() }))
        .app(app("web", "b").priority(5).running("n1", "cpu=8"))
        .build();
    assert_eq!(
        victims(&fit(&cluster, app("new", "a").priority(9).tasks(1, "cpu=8"))),
        [("web", 1)]
    );
}
