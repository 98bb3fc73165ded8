//! Which queue an application gets, what it inherits there, and when it is turned away.

use allot_core::{Cluster, query};
use allot_model::owner::QueueState;
use allot_model::policy::PlacementRule;
use allot_model::report::AppState;
use allot_model::spec::NodeSpec;
use allot_model::{Taint, TaintEffect, Toleration};

use crate::builders::*;
use crate::clock::*;

fn small(id: &str, queue: &str) -> App {
    app(id, queue).tasks(1, "cpu=1")
}

fn rule(queue: &str) -> PlacementRule {
    PlacementRule { queue: queue.into(), ..PlacementRule::default() }
}

fn queue_of(cluster: &Cluster, id: &str) -> String {
    status(cluster, id).queue.to_string()
}

#[test]
fn a_partition_with_no_nodes_yet_is_waited_for_and_a_wrong_one_is_refused_by_name() {
    let mut cluster =
        given().pool("gpu", 0, "").pool("ssd", 0, "").queue(queue("q").access("gpu")).then([
            small("early", "q").on("gpu"),
            small("barred", "q").on("ssd"),
            small("unknown", "q").on("tpu"),
        ]);
    for (id, partition) in [("barred", "ssd"), ("unknown", "tpu")] {
        let refused = status(&cluster, id);
        assert_eq!(refused.state, AppState::Rejected);
        assert!(refused.message.contains(partition), "{}", refused.message);
    }
    assert_eq!(status(&cluster, "early").state, AppState::Waiting);
    cluster.put_nodes(vec![node("g", "cpu=1", "pool=gpu")]).unwrap();
    settle(&mut cluster);
    assert_eq!(hosts(&cluster, "early"), ["g"]);
}

#[test]
fn a_selector_is_the_tasks_own_else_its_applications_else_its_queues() {
    let mut top = queue("top");
    top.0.policy.defaults.selector = parse("from=queue");
    let with_default = |mut app: App| {
        app.0.defaults.selector = parse("from=app");
        app
    };
    let cluster = ["task", "app", "queue", "nobody"]
        .into_iter()
        .fold(given(), |given, name| given.node(node(name, "cpu=9", &format!("from={name}"))))
        .queue(top)
        .queue(queue("top.q"))
        .then([
            with_default(small("task", "top.q").selecting("from=task")),
            with_default(small("app", "top.q")),
            small("queue", "top.q"),
        ]);
    for id in ["task", "app", "queue"] {
        assert_eq!(hosts(&cluster, id), [id]);
    }
}

#[test]
fn a_queue_gives_its_tolerations_and_preferences_to_work_that_has_none() {
    let taint = Taint { key: "t".into(), value: String::new(), effect: TaintEffect::NoSchedule };
    let mut leaf = queue("q");
    leaf.0.policy.defaults.preferred.push(preference("k", 1));
    leaf.0.policy.defaults.tolerations.push(Toleration::default());
    let cluster = given()
        .nodes("n", 3, "cpu=9", "")
        .node(NodeSpec { taints: vec![taint], ..node("tainted", "cpu=1", "k=1") })
        .queue(leaf)
        .then([small("x", "q")]);
    assert_eq!(hosts(&cluster, "x"), ["tainted"]);
}

#[test]
fn a_draining_or_stopped_queue_takes_nothing_new_and_finishes_what_it_has() {
    for state in [QueueState::Draining, QueueState::Stopped] {
        let mut cluster = given()
            .node(node("n", "cpu=1", ""))
            .queue(queue("q"))
            .app(app("old", "q").tasks(2, "cpu=1").lasting(10))
            .run();
        cluster.put_queues(vec![queue("q").state(state).0]).unwrap();
        arrive(&mut cluster, 1, [small("new", "q")]);
        let new = status(&cluster, "new");
        assert_eq!(new.state, AppState::Rejected);
        assert!(new.message.contains(state.as_str()), "{}", new.message);
        settle(&mut cluster);
        assert_eq!(status(&cluster, "old").state, AppState::Finished, "{state:?}");
    }
}

#[test]
fn a_draining_parent_drains_its_children() {
    let tree = given().queue(queue("top").state(QueueState::Draining)).queue(queue("top.q"));
    assert_eq!(status(&tree.then([small("x", "top.q")]), "x").state, AppState::Rejected);
}

#[test]
fn a_closed_queue_keeps_work_waiting_until_it_opens() {
    let closed = given().node(node("n", "cpu=1", "")).queue(queue("q").max("0"));
    let mut cluster = closed.then([small("x", "q")]);
    assert_eq!(status(&cluster, "x").state, AppState::Waiting);
    cluster.put_queues(vec![queue("q").0]).unwrap();
    settle(&mut cluster);
    assert_eq!(hosts(&cluster, "x"), ["n"]);
}

#[test]
fn the_first_rule_that_applies_and_gives_a_usable_queue_wins() {
    let tags = [("kind".into(), "batch".into())].into();
    let cluster = ["bots", "batch", "red", "rest"]
        .into_iter()
        .fold(given(), |given, name| given.queue(queue(name)))
        .queue(queue("old").state(QueueState::Draining))
        .rule(PlacementRule { users: vec!["ci-*".into(), "cron".into()], ..rule("root.bots") })
        .rule(PlacementRule { tags, ..rule("root.batch") })
        .rule(rule("root.{team}"))
        .rule(rule("root.rest"))
        .then([
            small("prefix", "root").by("ci-7").tagged("kind=batch"),
            small("tag", "root").by("cronies").tagged("kind=batch team=red"),
            small("team", "root").tagged("kind=web team=red"),
            small("missing", "root").tagged("team=blue"),
            small("draining", "root").tagged("team=old"),
            small("untagged", "root"),
        ]);
    assert_eq!(
        ["prefix", "tag", "team", "missing", "draining", "untagged"]
            .map(|id| queue_of(&cluster, id)),
        ["root.bots", "root.batch", "root.red", "root.rest", "root.rest", "root.rest"]
    );
}

#[test]
fn only_an_overriding_rule_moves_an_application_that_names_its_queue() {
    let cluster = given()
        .queue(queue("asked"))
        .queue(queue("forced"))
        .rule(PlacementRule { users: vec!["guest".into()], overrides: true, ..rule("root.forced") })
        .rule(rule("root.forced"))
        .then([small("guest", "asked").by("guest"), small("ann", "asked").by("ann")]);
    assert_eq!(["guest", "ann"].map(|id| queue_of(&cluster, id)), ["root.forced", "root.asked"]);
}

fn homes() -> ClusterBuilder {
    given()
        .node(node("n", "cpu=12", ""))
        .queue(queue("users").guaranteed("100%").template(queue("t").guaranteed("1w").max("cpu=8")))
        .rule(rule("root.users.{user}"))
}

#[test]
fn a_queue_made_on_demand_has_its_template_and_shares_its_parent_with_the_next() {
    let work = |user| app(user, "root").by(user).tasks(20, "cpu=1");
    let mut cluster = homes().then([work("ann")]);
    assert_eq!(running(&cluster, ["ann"]), [8]);
    assert!(query::queue(&cluster, &path("users.ann"), None).unwrap().settings.automatic);
    arrive(&mut cluster, 60, [work("bo")]);
    settle(&mut cluster);
    assert_eq!(cores(&row(&cluster, "users.bo").guaranteed), 6);
    assert_eq!(running(&cluster, ["ann", "bo"]), [6, 6]);
}

#[test]
fn a_dot_in_a_users_name_does_not_deepen_the_tree() {
    let cluster = homes().then([small("x", "root").by("ann.lee")]);
    assert_eq!(status(&cluster, "x").queue.parent(), Some(path("users")));
    assert_eq!(hosts(&cluster, "x"), ["n"]);
}

#[test]
fn no_queue_is_made_without_a_template_or_for_a_repeated_id() {
    let mut cluster = homes().queue(queue("fixed")).then([small("x", "users.ann")]);
    assert!(cluster.submit(small("y", "fixed.child").0).is_err());
    assert!(cluster.submit(small("x", "users.bo").0).is_err());
    for missing in ["fixed.child", "users.bo"] {
        assert!(query::queue(&cluster, &path(missing), None).is_err(), "{missing}");
    }
}
