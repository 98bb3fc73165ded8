//! YARN's rules within queues, as Allot's own scheduler then applies them.

use allot_core::{Scenario, query};
use allot_model::policy::Ordering;
use allot_model::report::AppRow;

use crate::support::{RELEASES, attached, files, xml};

const NODES: &str = "partitions: [{name: gpu}]
nodes:
  - {name: n, resources: {memory: 100Gi}}
  - {name: g, partition: gpu, resources: {memory: 100Gi}}";
const HALVES: &str = "root.queues=a,default
    root.a.capacity=50
    root.default.capacity=50";

/// The applications by id, once settled. Each entry has what a flow map has between its braces.
fn settle(settings: &str, apps: &[String]) -> Vec<AppRow> {
    let apps = apps.iter().enumerate().map(|(id, app)| format!("\n  - {{id: {id}, {app}}}"));
    let apps = format!("applications:{}", apps.collect::<String>());
    let cluster = files(&[&xml(settings), NODES, &apps]);
    let mut apps = Scenario::resume(cluster).unwrap().run(None, |_| {}).apps;
    apps.sort_by_key(|app| app.id.parse::<u32>().unwrap());
    apps
}

fn hungry(head: &str) -> String {
    format!("{head}, tasks: [{{count: 100, resources: {{memory: 1Gi}}}}]")
}

#[test]
fn one_user_gets_the_capacity_times_the_factor() {
    let running = |factor: &str| {
        settle(&format!("{HALVES}{factor}"), &[hungry("queue: a, user: u")])[0].running
    };
    let factors = ["", "\nroot.a.user-limit-factor=1.5", "\nuser-limit-factor=-1"];
    assert_eq!(factors.map(running), [50, 75, 100]);
}

#[test]
fn masters_get_their_share_of_each_label() {
    let settings = format!(
        "{HALVES}
        root.a.L.gpu.capacity=100
        root.a.L.gpu.maximum-am-resource-percent=0.03"
    );
    for (partition, expected) in [("default", 5), ("gpu", 3)] {
        let tasks = "tasks: [{driver: true, resources: {memory: 1Gi}}]";
        let apps =
            settle(&settings, &vec![format!("queue: a, partition: {partition}, {tasks}"); 8]);
        assert_eq!(apps.iter().map(|app| app.running).sum::<u64>(), expected);
    }
}

#[test]
fn mappings_by_user_place_work_and_make_queues_from_the_template() {
    let settings = "root.queues=a,default,users
        root.a.capacity=25
        root.default.capacity=25
        root.users.capacity=50
        root.users.auto-create-child-queue.enabled=true
        root.users.leaf-queue-template.capacity=20
        queue-mappings=u:ann:a,g:staff:a,u:bo:users.%user";
    let apps = settle(
        settings,
        &["user: ann", "user: bo", "user: cy", "user: ann, queue: default"].map(hungry),
    );
    let queues: Vec<_> = apps.iter().map(|app| app.queue.as_str()).collect();
    assert_eq!(queues, ["root.a", "root.users.bo", "root.default", "root.default"]);
    assert_eq!(apps[1].running, 10);

    let overridden = format!("{settings}\nqueue-mappings-override.enable=true");
    assert_eq!(settle(&overridden, &[hungry("user: ann, queue: default")])[0].queue.name(), "a");
    let root = query::queue(&files(&[&xml(settings)]), &"root".parse().unwrap(), None).unwrap();
    assert!(root.settings.notes[0].contains("1 queue mapping, such as `g:staff:a`"));
}

#[test]
fn a_flexible_template_lifts_the_factor_and_a_leafs_own_wins() {
    let settings = "root.queues=users
        root.users.capacity=1w
        root.users.auto-queue-creation-v2.enabled=true
        root.users.auto-queue-creation-v2.template.maximum-capacity=30
        root.users.auto-queue-creation-v2.template.ordering-policy=fair
        root.users.auto-queue-creation-v2.leaf-template.maximum-capacity=60";
    assert_eq!(settle(settings, &[hungry("queue: users.x")])[0].running, 60);
    let queues = files(&[&xml(settings)]).describe().config.queues;
    let template = &queues[1].policy.template.as_ref().unwrap().policy;
    assert_eq!((template.ordering, template.sharing.user_factor), (Some(Ordering::Fair), None));
}

#[test]
fn a_reply_gives_each_leaf_the_limits_that_it_reports() {
    for release in RELEASES {
        let queues = attached(release).describe().config.queues;
        let mut leaves = 0;
        for queue in &queues {
            let fact = queue.owner.facts.iter().find(|fact| fact.key == "userLimitFactor");
            let own = queue.policy.sharing.user_factor.map(|factor| factor.to_string());
            assert_eq!(own, fact.map(|it| it.value.describe()).filter(|it| it != "N/A"));
            let share = queue.policy.sharing_on.get("default").and_then(|it| it.driver_share);
            assert_eq!(share.is_some(), fact.is_some(), "{}", queue.path);
            leaves += usize::from(fact.is_some());
        }
        assert!(leaves > 1);
    }
}
