//! Seeded runs in which orders are late, lost and refused, and leaders come and go.

use allot_core::query;
use allot_model::ResourceName;
use allot_model::query::Window;
use allot_shim::{Order, Outcome, PodId, PodView, Stage};
use fastrand::Rng;

use crate::world::{Kube, World, foreign, member, pod};

const NODES: [u128; 4] = [4, 4, 6, 8];
const MAXIMA: [(&str, u128); 3] = [("a", 8), ("b", 14), ("c", 22)];
const CONFIG: &str = "
scheduling: {preemptAfter: 2s, reserveAfter: 1s}
queues:
  - {name: a, guaranteed: {cpu: 6}, max: {cpu: 8}}
  - {name: b, guaranteed: {cpu: 6}, max: {cpu: 14}}
  - {name: c}";

fn cores(kube: &Kube, counts: impl Fn(&PodId, &str) -> bool) -> u128 {
    let bound =
        kube.pods.iter().filter(|(id, it)| matches!(&it.stage, Stage::Bound(on) if counts(id, on)));
    bound.map(|(_, view)| size(view)).sum()
}

fn size(view: &PodView) -> u128 {
    view.form.request.get(&ResourceName::cpu()) / 1000
}

fn check_limits(kube: &Kube, seed: u64) {
    for (number, capacity) in NODES.into_iter().enumerate() {
        let used = cores(kube, |_, node| node == format!("n{number}"));
        assert!(used <= capacity, "seed {seed}: n{number} holds {used}");
    }
    for (queue, max) in MAXIMA {
        let used = cores(kube, |id, _| *id.namespace == *queue);
        assert!(used <= max, "seed {seed}: {queue} holds {used}");
    }
}

fn stir(world: &mut World, rng: &mut Rng, turn: u32) {
    let (queue, all) = (MAXIMA[rng.usize(..3)].0, world.names(|_| true));
    let some = rng.choice(&all).cloned();
    match (rng.u32(..12), some) {
        (0..=2, _) => {
            let app = format!("j{}", rng.u32(..3));
            let view = pod(rng.u128(1..=4), |it| it.application = Some(app));
            world.create(&format!("{queue}/p{turn}"), view);
        }
        (3, _) => {
            let size = rng.u32(2..=3);
            for n in 0..size {
                world.create(&format!("{queue}/g{turn}-{n}"), member(2, &format!("g{turn}"), size));
            }
        }
        // Another scheduler cannot know of binds that are under way, so it waits for those.
        (4, _) if world.kube().orders.is_empty() => {
            let number = rng.usize(..NODES.len());
            if cores(&world.kube(), |_, node| node == format!("n{number}")) < NODES[number] {
                world.create(&format!("x/f{turn}"), foreign(1, &format!("n{number}")));
            }
        }
        (5, Some(name)) => world.delete(&name),
        (6, Some(name)) if world.node_of(&name).is_some() => {
            world.change(&name, |it| it.stage = Stage::Succeeded);
        }
        (7, _) => world.leaving().iter().take(1).for_each(|name| world.delete(name)),
        (8, _) if rng.u32(..8) == 0 => world.restart(),
        (9, _) => world.kube().budget = Some(rng.u32(..3)),
        _ => world.now.0 += 700,
    }
}

fn answer_some(kube: &mut Kube, rng: &mut Rng) {
    while !kube.orders.is_empty() && rng.u32(..4) > 0 {
        let order = kube.orders.remove(rng.usize(..kube.orders.len()));
        let outcome = match (rng.u32(..10), &order) {
            (0, Order::Bind(..)) => Outcome::Refused("denied".into()),
            (1, _) => Outcome::Unknown("lost on the way there".into()),
            (2, _) => {
                kube.effect(&order);
                Outcome::Unknown("lost on the way back".into())
            }
            _ => kube.effect(&order),
        };
        kube.news.outcomes.push((order, outcome));
    }
}

#[test]
fn no_limit_is_passed_and_no_pod_is_lost() {
    let mut preempted = 0;
    for seed in 0..30 {
        let (mut world, mut rng) = (World::new(CONFIG, &NODES), Rng::with_seed(seed));
        world.kube().guarded = "c";
        for turn in 0..250 {
            stir(&mut world, &mut rng, turn);
            world.step();
            answer_some(&mut world.kube(), &mut rng);
            check_limits(&world.kube(), seed);
            preempted += world.leaving().len();
        }
        world.kube().budget = None;
        for _ in 0..20 {
            world.leaving().iter().for_each(|name| world.delete(name));
            world.pass(5);
            check_limits(&world.kube(), seed);
        }
        for number in 0..NODES.len() {
            let name = format!("n{number}");
            let node = query::node(world.shim.shown(), &name, Window::first(0)).unwrap().node;
            let real = cores(&world.kube(), |_, node| node == name);
            assert_eq!(node.used.get(&ResourceName::cpu()), real * 1000, "seed {seed}: {name}");
        }
        // With room made for them one by one, all that are left get their turn.
        let is_owed = |view: &PodView| {
            let is_single = view.wish.as_ref().is_some_and(|wish| wish.gang_size.is_none());
            is_single && matches!(view.stage, Stage::Waiting { .. })
        };
        for _ in 0..100 {
            let bound = world.names(|view| matches!(view.stage, Stage::Bound(_)));
            bound.iter().for_each(|name| world.delete(name));
            world.pass(1);
        }
        assert_eq!(world.names(is_owed), [""; 0], "seed {seed}");
    }
    assert!(preempted > 0, "the runs never preempt");
}
