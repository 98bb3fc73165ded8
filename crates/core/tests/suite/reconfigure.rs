//! An admin's new configuration for a cluster that has work, closed queues, and whose ACL counts.

use allot_core::{Cluster, query};
use allot_model::access::Acl;
use allot_model::owner::QueueState;
use allot_model::report::AppState;

use crate::builders::*;
use crate::clock::*;

fn nodes() -> ClusterBuilder {
    given().node(node("n", "cpu=8", ""))
}

fn configure(cluster: &mut Cluster, given: ClusterBuilder) {
    cluster.set_config(&given.0.config).unwrap();
    settle(cluster);
}

fn has_queue(cluster: &Cluster, name: &str) -> bool {
    query::queue(cluster, &path(name), None).is_ok()
}

impl Queue {
    fn closed(mut self) -> Self {
        self.0.policy.closed = true;
        self
    }

    fn only_for(mut self, user: &str) -> Self {
        self.0.policy.acl = Some(Acl { users: vec![user.into()], ..Acl::default() });
        self
    }
}

#[test]
fn a_removed_queue_drains_within_its_max_and_an_idle_one_goes_at_once() {
    let old = nodes().queue(queue("a").max("cpu=2").guaranteed("50%")).queue(queue("idle"));
    let mut cluster = old.then([app("x", "a").tasks(3, "cpu=1")]);
    let new = || given().queue(queue("b"));
    configure(&mut cluster, new());
    assert!(!has_queue(&cluster, "idle"));
    assert_eq!(row(&cluster, "a").state, QueueState::Draining);
    assert_eq!((running(&cluster, ["x"]), cores(&row(&cluster, "a").guaranteed)), ([2], 0));
    arrive(&mut cluster, 100, [app("late", "a").tasks(1, "cpu=1")]);
    assert_eq!(status(&cluster, "late").state, AppState::Rejected);
    assert_eq!(cluster.drained_queues().count(), 0);

    cluster.end_app("x", false).unwrap();
    assert_eq!(Vec::from_iter(cluster.drained_queues()), [&path("a")]);
    configure(&mut cluster, new());
    assert!(!has_queue(&cluster, "a"));
    assert_eq!(status(&cluster, "x").queue, path("a"));
}

#[test]
fn a_queue_drains_even_when_the_partition_that_it_named_goes_with_it() {
    let old = nodes().pool("gpu", 1, "cpu=4").queue(queue("a").max_on("gpu", "cpu=2"));
    let mut cluster = old.then([app("x", "a").on("gpu").tasks(2, "cpu=1")]);
    configure(&mut cluster, given().queue(queue("b")));
    assert_eq!(hosts(&cluster, "x"), ["gpu0", "gpu0"]);
    assert_eq!(cores(&row(&cluster, "a@default").used), 2);
}

#[test]
fn a_queue_that_was_made_on_demand_takes_its_new_template() {
    let users = |max| queue("users").template(queue("any").max(max));
    let mut cluster = nodes().queue(users("cpu=1")).then([app("x", "users.ann").tasks(4, "cpu=1")]);
    configure(&mut cluster, given().queue(users("cpu=3")));
    assert_eq!(row(&cluster, "users.ann").state, QueueState::Open);
    assert_eq!(running(&cluster, ["x"]), [3]);
}

#[test]
fn a_leaf_with_work_cannot_become_a_parent() {
    let mut cluster = nodes().queue(queue("a")).then([app("x", "a").tasks(1, "cpu=1")]);
    let (before, new) = (cluster.clone(), given().queue(queue("a")).queue(queue("a.b")));
    let faults = cluster.set_config(&new.0.config).unwrap_err();
    assert!(faults[0].message.ends_with("so it must stay a leaf"), "{faults:?}");
    assert!(cluster.delta_since(Some(&before)).is_empty());
}

#[test]
fn a_closed_parent_keeps_what_runs_and_starts_the_rest_when_it_is_reopened() {
    let tree = |given: ClusterBuilder, parent| given.queue(parent).queue(queue("a.b"));
    let parent = || queue("a").max("cpu=5").guaranteed("cpu=4");
    let mut cluster = tree(nodes(), parent()).then([app("x", "a.b").tasks(2, "cpu=1")]);
    configure(&mut cluster, tree(given(), parent().closed()));
    arrive(&mut cluster, 100, [app("y", "a.b").tasks(4, "cpu=1")]);
    settle(&mut cluster);
    assert_eq!(running(&cluster, ["x", "y"]), [2, 0]);
    check(&cluster, "a.b", "cpu", "used 2, max Closed from a, headroom 0 by a");
    assert!(cluster.describe_config().queues.contains(&parent().closed().0));
    assert!(cluster.warnings().is_empty(), "{:?}", cluster.warnings());

    configure(&mut cluster, tree(given(), parent()));
    assert_eq!(running(&cluster, ["x", "y"]), [2, 3]);
}

#[test]
fn the_nearest_acl_decides_and_a_queue_still_to_be_made_has_its_templates() {
    let queues = [
        queue("open"),
        queue("a").only_for("ann"),
        queue("a.plain"),
        queue("a.own").only_for("bo"),
        queue("a.made").template(queue("any").only_for("cy")),
        queue("a.bare").template(queue("any")),
    ];
    let mut cluster = queues.into_iter().fold(nodes(), ClusterBuilder::queue).run();
    let acl = |cluster: &Cluster, name| {
        let (holder, acl) = cluster.acl_of(&path(name))?;
        Some(format!("{} by {}", acl.users.concat(), holder.name()))
    };
    for (name, expected) in [
        ("open", None),
        ("unknown", None),
        ("a.plain", Some("ann by a")),
        ("a.own", Some("bo by own")),
        ("a.made", Some("ann by a")),
        ("a.made.new", Some("cy by made")),
        ("a.bare.new", Some("ann by a")),
    ] {
        assert_eq!(acl(&cluster, name).as_deref(), expected, "{name}");
    }
    arrive(&mut cluster, 1, [app("x", "a.made.new").tasks(1, "cpu=1")]);
    assert_eq!(acl(&cluster, "a.made.new").as_deref(), Some("cy by new"));
}
