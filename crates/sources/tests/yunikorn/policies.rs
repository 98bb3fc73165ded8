//! YuniKorn's policies, as Allot's own scheduler then applies them.

use std::time::Duration;

use allot_core::Scenario;
use allot_model::policy::{Delay, NodeScoring, Ordering};

use crate::support::*;

const QUEUES: &str = "
partitions:
  - name: default
    nodesortpolicy: {type: binpacking}
    placementrules:
      - {name: fixed, value: root.batch, filter: {users: [cron]}}
      - {name: provided}
      - {name: user, filter: {groups: [staff]}}
      - {name: tag, value: namespace, create: true, parent: {name: fixed, value: teams}}
    queues:
      - name: root
        properties: {preemption.delay: 1m30s}
        queues:
          - name: batch
            properties: {application.sort.policy: fair}
            limits:
              - {users: [sue], maxresources: {vcore: 9}}
              - {users: ['*'], maxresources: {vcore: 3}, maxapplications: 2}
          - name: default
          - name: teams
            parent: true
            childtemplate: {resources: {max: {vcore: 5}}}
";

#[test]
fn rules_limits_and_templates_decide_where_work_goes_and_how_much_runs() {
    let work = "
nodes: [{name: n, resources: {cpu: 100}}]
applications:
  - {id: a, user: cron, queue: default, tasks: &tasks [{count: 10, resources: {cpu: 1}}]}
  - {id: b, user: u, tags: {namespace: ml}, tasks: *tasks}
  - {id: c, user: u, tags: {namespace: ml}, queue: default, tasks: *tasks}
  - {id: d, user: u, tasks: *tasks}";
    let cluster = open_texts(&[QUEUES, work]).unwrap().cluster;
    let apps = Scenario::resume(cluster).unwrap().run(None, |_| {}).apps;
    let placed: Vec<_> = apps.iter().map(|app| (app.queue.as_str(), app.running)).collect();
    let default = ("root.default", 10);
    assert_eq!(placed, [("root.batch", 3), ("root.teams.ml", 5), default, default]);
}

#[test]
fn what_does_not_carry_over_is_noted() {
    let cluster = open_texts(&[QUEUES]).unwrap().cluster;
    assert_noted(&queue(&cluster, "root").settings.notes, "placement rule 3");
    let batch = queue(&cluster, "root.batch").settings;
    assert_noted(&batch.notes, "limits on groups and named users");
    assert_eq!((batch.ordering, batch.max_applications_per_user), (Ordering::Fair, Some(2)));
}

#[test]
fn the_partition_sets_packing_and_preemption_unless_an_allot_yaml_does() {
    let policy = |texts: &[&str]| {
        let policy = open_texts(texts).unwrap().cluster.describe().config.policy;
        (policy.packing.unwrap(), policy.preempt_after.unwrap())
    };
    assert_eq!(policy(&[QUEUES]), (NodeScoring::Pack, Delay::After(Duration::from_secs(90))));
    let off = QUEUES.replace("    nodesort", "    preemption: {enabled: false}\n    nodesort");
    assert_eq!(
        policy(&[&off, "scheduling: {packing: spread}"]),
        (NodeScoring::Spread, Delay::Never)
    );
}
