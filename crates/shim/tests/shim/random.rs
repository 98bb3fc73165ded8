//! Seeded runs in which actions are late, lost and refused, and leaders come and go.

use allot_core::query;
use allot_model::ResourceName;
use allot_model::query::Paging;
use allot_shim::{ActionResult, PodAction, PodId, PodInfo, SchedulingState};
use fastrand::Rng;

use crate::fixture::{FakeCluster, Fixture, foreign, member, pod};

const NODES: [u128; 4] = [4, 4, 6, 8];
const MAXIMA: [(&str, u128); 3] = [("a", 8), ("b", 14), ("c", 22)];
const CONFIG: &str = "
scheduling: {preemptAfter: 2s, reserveAfter: 1s}
queues:
  - {name: a, guaranteed: {cpu: 6}, max: {cpu: 8}}
  - {name: b, guaranteed: {cpu: 6}, max: {cpu: 14}}
  - {name: c}";

fn cores(kube: &FakeCluster, counts: impl Fn(&PodId, &str) -> bool) -> u128 {
    let bound = kube
        .pods
        .iter()
        .filter(|(id, it)| matches!(&it.state, SchedulingState::Bound(on) if counts(id, on)));
    bound.map(|(_, info)| size(info)).sum()
}

fn size(info: &PodInfo) -> u128 {
    info.requirements.request.get(&ResourceName::cpu()) / 1000
}

fn check_limits(kube: &FakeCluster, seed: u64) {
    for (number, capacity) in NODES.into_iter().enumerate() {
        let used = cores(kube, |_, node| node == format!("n{number}"));
        assert!(used <= capacity, "seed {seed}: n{number} holds {used}");
    }
    for (queue, max) in MAXIMA {
        let used = cores(kube, |id, _| *id.namespace == *queue);
        assert!(used <= max, "seed {seed}: {queue} holds {used}");
    }
}

fn random_change(fixture: &mut Fixture, rng: &mut Rng, turn: u32) {
    let (queue, all) = (MAXIMA[rng.usize(..3)].0, fixture.names(|_| true));
    let some = rng.choice(&all).cloned();
    match (rng.u32(..12), some) {
        (0..=2, _) => {
            let app = format!("j{}", rng.u32(..3));
            let info = pod(rng.u128(1..=4), |it| it.application = Some(app));
            fixture.create(&format!("{queue}/p{turn}"), info);
        }
        (3, _) => {
            let size = rng.u32(2..=3);
            for n in 0..size {
                fixture
                    .create(&format!("{queue}/g{turn}-{n}"), member(2, &format!("g{turn}"), size));
            }
        }
        // Another scheduler cannot know of binds that are under way, so it waits for those.
        (4, _) if fixture.kube().actions.is_empty() => {
            let number = rng.usize(..NODES.len());
            if cores(&fixture.kube(), |_, node| node == format!("n{number}")) < NODES[number] {
                fixture.create(&format!("x/f{turn}"), foreign(1, &format!("n{number}")));
            }
        }
        (5, Some(name)) => fixture.delete(&name),
        (6, Some(name)) if fixture.node_of(&name).is_some() => {
            fixture.change(&name, |it| it.state = SchedulingState::Succeeded);
        }
        (7, _) => fixture.leaving().iter().take(1).for_each(|name| fixture.delete(name)),
        (8, _) if rng.u32(..8) == 0 => fixture.restart(),
        (9, _) => fixture.kube().budget = Some(rng.u32(..3)),
        _ => fixture.now.0 += 700,
    }
}

fn answer_some(kube: &mut FakeCluster, rng: &mut Rng) {
    while !kube.actions.is_empty() && rng.u32(..4) > 0 {
        let action = kube.actions.remove(rng.usize(..kube.actions.len()));
        let result = match (rng.u32(..10), &action) {
            (0, PodAction::Bind(..)) => ActionResult::Refused("denied".into()),
            (1, _) => ActionResult::Unknown("lost on the way there".into()),
            (2, _) => {
                kube.effect(&action);
                ActionResult::Unknown("lost on the way back".into())
            }
            _ => kube.effect(&action),
        };
        kube.update.results.push((action, result));
    }
}

#[test]
fn no_limit_is_passed_and_no_pod_is_lost() {
    let mut preempted = 0;
    for seed in 0..30 {
        let (mut fixture, mut rng) = (Fixture::new(CONFIG, &NODES), Rng::with_seed(seed));
        fixture.kube().budget_namespace = "c";
        for turn in 0..250 {
            random_change(&mut fixture, &mut rng, turn);
            fixture.step();
            answer_some(&mut fixture.kube(), &mut rng);
            check_limits(&fixture.kube(), seed);
            preempted += fixture.leaving().len();
        }
        fixture.kube().budget = None;
        for _ in 0..20 {
            fixture.leaving().iter().for_each(|name| fixture.delete(name));
            fixture.pass(5);
            check_limits(&fixture.kube(), seed);
        }
        for number in 0..NODES.len() {
            let name = format!("n{number}");
            let node = query::node(fixture.shim.actual(), &name, Paging::first(0)).unwrap().node;
            let real = cores(&fixture.kube(), |_, node| node == name);
            assert_eq!(node.used.get(&ResourceName::cpu()), real * 1000, "seed {seed}: {name}");
        }
        // With room made for them one by one, all that are left get their turn.
        let is_owed = |info: &PodInfo| {
            let is_single = info.intent.as_ref().is_some_and(|intent| intent.gang_size.is_none());
            is_single && matches!(info.state, SchedulingState::Waiting { .. })
        };
        for _ in 0..100 {
            let bound = fixture.names(|info| matches!(info.state, SchedulingState::Bound(_)));
            bound.iter().for_each(|name| fixture.delete(name));
            fixture.pass(1);
        }
        assert_eq!(fixture.names(is_owed), [""; 0], "seed {seed}");
    }
    assert!(preempted > 0, "the runs never preempt");
}
