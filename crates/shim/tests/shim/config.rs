use allot_core::query;
use allot_model::admin::Overrides;
use allot_model::query::Window;
use allot_model::report::NodeDifference;
use allot_shim::{NodePatch, Standing, partition_label};

use crate::world::{World, config, plain};

const POOLS: &str = "partitions: [{name: gpu}]\nqueues: [{name: a}]";

fn edit(world: &mut World, text: &str) {
    world.kube().news.config = Some(Ok(("allot.yaml".into(), text.into())));
    world.settle();
}

fn partition(world: &World, node: &str) -> String {
    query::node(world.shim.shown(), node, Window::first(0)).unwrap().node.partition.to_string()
}

fn assign(node: &str) -> NodeDifference {
    let after = Overrides { partition: Some("gpu".parse().unwrap()), ..Overrides::default() };
    NodeDifference { name: node.into(), before: Overrides::default(), after }
}

#[test]
fn nothing_is_scheduled_before_a_good_configuration_and_a_bad_one_keeps_the_last() {
    let mut world = World::with_config_map("queues: []", &[8], Some("allot"));
    (0..3).for_each(|n| world.create(&format!("a/p{n}"), plain(1)));
    edit(&mut world, "queues: [{name: a, mxa: 1}]");
    assert!(world.bound().is_empty());
    assert!(world.shim.status().notes[0].contains("nothing is scheduled"));
    edit(&mut world, "queues: [{name: a, max: {cpu: 1}}]");
    assert_eq!((world.bound().len(), world.shim.status().notes.len()), (1, 0));
    edit(&mut world, "queues: [{name: a, access: [nowhere]}]");
    assert_eq!(world.bound().len(), 1);
    let note = world.shim.status().notes.remove(0);
    assert!(note.contains("last good configuration") && note.contains("nowhere"), "{note}");
    edit(&mut world, "queues: [{name: a, max: {cpu: 2}}]");
    assert_eq!(world.bound().len(), 2);
}

#[test]
fn a_nodes_label_puts_it_in_a_partition_while_there_is_one_of_that_name() {
    let mut world = World::with_config_map(POOLS, &[], Some("allot"));
    world.put_node("g", 4, &[("allot/partition", "gpu")]);
    world.settle();
    assert_eq!(partition(&world, "g"), "gpu");
    edit(&mut world, "queues: [{name: a}]");
    assert_eq!(partition(&world, "g"), "default");
    assert!(world.shim.status().notes[0].contains("partition `gpu`, which does not exist"));
    edit(&mut world, POOLS);
    assert_eq!((partition(&world, "g").as_str(), world.shim.status().notes.len()), ("gpu", 0));
}

#[test]
fn a_namespaces_own_queue_outlasts_a_new_configuration() {
    let mut world = World::with_config_map(POOLS, &[4], Some("allot"));
    world.create("own/first", plain(1));
    world.settle();
    edit(&mut world, "queues: [{name: b}]");
    world.create("own/second", plain(1));
    world.settle();
    assert_eq!(world.bound().len(), 2);
}

#[test]
fn an_admins_change_patches_the_node_once_and_shows_at_once() {
    let mut world = World::new(POOLS, &[4]);
    world.settle();
    let done = world.shim.enact(None, &[assign("n0")]).unwrap();
    assert!(done[0].before.unassigned);
    assert_eq!(partition(&world, "n0"), "gpu");
    assert!(world.shim.enact(None, &[assign("n0")]).unwrap().is_empty());
    let labels = [(partition_label(), Some("gpu".into()))].into();
    assert_eq!(world.kube().patches, [("n0".into(), NodePatch { labels, unschedulable: None })]);
    assert!(world.shim.enact(None, &[assign("n9")]).unwrap_err().contains("no node `n9`"));
}

#[test]
fn nodes_are_put_back_if_the_configuration_cannot_be_written() {
    let mut world = World::with_config_map("queues: [{name: a}]", &[4], Some("allot"));
    world.settle();
    world.kube().refuses_writes = true;
    assert!(world.shim.enact(Some(&config(POOLS)), &[assign("n0")]).is_err());
    assert_eq!(world.kube().patches[1].1.labels[&partition_label()], None);
    assert!(world.shim.config().partitions.is_empty());
}

#[test]
fn the_echo_of_an_earlier_write_does_not_undo_a_later_one() {
    let mut world = World::with_config_map(POOLS, &[4], Some("allot"));
    world.settle();
    for name in ["first", "second"] {
        world.shim.enact(Some(&config(&format!("queues: [{{name: {name}}}]"))), &[]).unwrap();
    }
    let first = world.kube().written[0].clone();
    edit(&mut world, &first);
    assert!(world.shim.config().queues.iter().any(|queue| queue.path.name() == "second"));
}

#[test]
fn a_follower_with_no_config_map_refuses_a_new_configuration() {
    let mut world = World::new(POOLS, &[4]);
    world.kube().standing = Standing::Follower(None);
    world.settle();
    let refusal = world.shim.enact(Some(&config("queues: []")), &[]).unwrap_err();
    assert!(refusal.contains("--config-map"), "{refusal}");
}
