//! The records of a cluster under random change, kept as a store keeps them.

use std::collections::BTreeMap;

use allot_core::{Cluster, Delta};

use super::random_cluster::RandomCluster;
use super::recount::Recount;
use super::{checked_round, seeds_or};
use crate::builders::*;

fn save(stored: &mut Delta, delta: Delta) {
    fn merge<K: Ord, V>(rows: &mut BTreeMap<K, Option<V>>, new: BTreeMap<K, Option<V>>) {
        rows.extend(new);
        rows.retain(|_, row| row.is_some());
    }
    stored.counters = delta.counters;
    stored.config = delta.config.or(stored.config.take());
    stored.figures = delta.figures.or(stored.figures.take());
    merge(&mut stored.nodes, delta.nodes);
    merge(&mut stored.overrides, delta.overrides);
    merge(&mut stored.apps, delta.apps);
    merge(&mut stored.tasks, delta.tasks);
}

#[test]
fn the_deltas_add_up_to_records_that_restore_the_same_cluster() {
    for seed in seeds_or(0..3) {
        let (mut world, mut stored, mut earlier) =
            (RandomCluster::new(seed), Delta::default(), None);
        let mut tasks = 0;
        for step in 1..=300 {
            if step % 70 == 0 {
                world.reconfigure();
            }
            world.change();
            world.cluster.schedule(world.now);
            save(&mut stored, world.cluster.delta_since(earlier.as_ref()));
            earlier = Some(world.cluster.clone());
            if step % 20 > 0 {
                continue;
            }
            let place = format!("at step {step} of seed {seed}");
            assert_eq!(stored, world.cluster.delta_since(None), "{place}");
            let mut restored = Cluster::restore(stored.clone()).unwrap();
            assert_eq!(stored, restored.delta_since(None), "{place}");
            for id in world.record.apps.keys() {
                let seen = |cluster| {
                    (status(cluster, id).state, status(cluster, id).pending, hosts(cluster, id))
                };
                assert_eq!(seen(&restored), seen(&world.cluster), "{id} {place}");
            }
            Recount::of(&restored, &world.record).assert_sums(&restored);
            checked_round(&mut restored, &world.record, world.now);
            tasks += stored.tasks.len();
        }
        assert!(tasks > 100, "only {tasks} tasks were restored, too few to show anything");
    }
}

#[test]
fn a_delta_has_only_what_changed() {
    let work = app("x", "q").tasks(5, "cpu=1");
    let given = given().nodes("n", 3, "cpu=4", "").queue(queue("q")).app(work);
    let before = given.app(app("y", "q").tasks(2, "cpu=1")).run();
    let mut cluster = before.clone();
    cluster.register_nodes(vec![node("n0", "cpu=4", "")]).unwrap();
    run_at(&mut cluster, 60);
    assert!(cluster.delta_since(Some(&before)).is_empty());

    cluster.release("x", 3, false).unwrap();
    let Delta { config, nodes, apps, tasks, .. } = cluster.delta_since(Some(&before));
    assert_eq!((config, nodes.len(), apps.len()), (None, 0, 1));
    assert_eq!(tasks, [((0, 3), None)].into());
}

#[test]
fn records_that_do_not_agree_are_refused() {
    let given = given().node(node("n", "cpu=4", "")).queue(queue("q"));
    let sound = given.app(app("x", "q").tasks(6, "cpu=1")).run().delta_since(None);
    let harms: [fn(&mut Delta); 4] = [
        |delta| delta.apps.clear(),
        |delta| delta.config = None,
        |delta| delta.tasks.values_mut().flatten().for_each(|task| task.group = 9),
        |delta| delta.apps.values_mut().flatten().for_each(|app| app.arrivals[0].clear()),
    ];
    for (number, harm) in harms.into_iter().enumerate() {
        let mut records = sound.clone();
        harm(&mut records);
        assert!(Cluster::restore(records).is_err(), "harm {number}");
    }
}
