use allot_core::query;
use allot_model::admin::Overrides;
use allot_model::query::Paging;
use allot_model::report::NodeDifference;
use allot_shim::{ConfigFile, Leadership, NodePatch, partition_label};

use crate::fixture::{Fixture, config, plain};

const POOLS: &str = "partitions: [{name: gpu}]\nqueues: [{name: a}]";

fn edit(fixture: &mut Fixture, text: &str) {
    fixture.kube().update.config =
        Some(Ok(ConfigFile { name: "allot.yaml".into(), text: text.into() }));
    fixture.settle();
}

fn partition(fixture: &Fixture, node: &str) -> String {
    query::node(fixture.shim.actual(), node, Paging::first(0)).unwrap().node.partition.to_string()
}

fn assign(node: &str) -> NodeDifference {
    let after = Overrides { partition: Some("gpu".parse().unwrap()), ..Overrides::default() };
    NodeDifference { name: node.into(), before: Overrides::default(), after }
}

#[test]
fn nothing_is_scheduled_before_a_good_configuration_and_a_bad_one_keeps_the_last() {
    let mut fixture = Fixture::with_config_map("queues: []", &[8], Some("allot"));
    (0..3).for_each(|n| fixture.create(&format!("a/p{n}"), plain(1)));
    edit(&mut fixture, "queues: [{name: a, mxa: 1}]");
    assert!(fixture.bound().is_empty());
    assert!(fixture.shim.status().notes[0].contains("nothing is scheduled"));
    edit(&mut fixture, "queues: [{name: a, max: {cpu: 1}}]");
    assert_eq!((fixture.bound().len(), fixture.shim.status().notes.len()), (1, 0));
    edit(&mut fixture, "queues: [{name: a, access: [nowhere]}]");
    assert_eq!(fixture.bound().len(), 1);
    let note = fixture.shim.status().notes.remove(0);
    assert!(note.contains("last good configuration") && note.contains("nowhere"), "{note}");
    edit(&mut fixture, "queues: [{name: a, max: {cpu: 2}}]");
    assert_eq!(fixture.bound().len(), 2);
}

#[test]
fn a_nodes_label_puts_it_in_a_partition_while_there_is_one_of_that_name() {
    let mut fixture = Fixture::with_config_map(POOLS, &[], Some("allot"));
    fixture.put_node("g", 4, &[("allot/partition", "gpu")]);
    fixture.settle();
    assert_eq!(partition(&fixture, "g"), "gpu");
    edit(&mut fixture, "queues: [{name: a}]");
    assert_eq!(partition(&fixture, "g"), "default");
    assert!(fixture.shim.status().notes[0].contains("partition `gpu`, which does not exist"));
    edit(&mut fixture, POOLS);
    assert_eq!((partition(&fixture, "g").as_str(), fixture.shim.status().notes.len()), ("gpu", 0));
}

#[test]
fn a_namespaces_own_queue_outlasts_a_new_configuration() {
    let mut fixture = Fixture::with_config_map(POOLS, &[4], Some("allot"));
    fixture.create("own/first", plain(1));
    fixture.settle();
    edit(&mut fixture, "queues: [{name: b}]");
    fixture.create("own/second", plain(1));
    fixture.settle();
    assert_eq!(fixture.bound().len(), 2);
}

#[test]
fn an_admins_change_patches_the_node_once_and_shows_at_once() {
    let mut fixture = Fixture::new(POOLS, &[4]);
    fixture.settle();
    let done = fixture.shim.apply_admin_change(None, &[assign("n0")]).unwrap();
    assert!(done[0].before.unassigned);
    assert_eq!(partition(&fixture, "n0"), "gpu");
    assert!(fixture.shim.apply_admin_change(None, &[assign("n0")]).unwrap().is_empty());
    let labels = [(partition_label(), Some("gpu".into()))].into();
    assert_eq!(fixture.kube().patches, [("n0".into(), NodePatch { labels, unschedulable: None })]);
    assert!(
        fixture
            .shim
            .apply_admin_change(None, &[assign("n9")])
            .unwrap_err()
            .to_string()
            .contains("no node `n9`")
    );
}

#[test]
fn nodes_are_put_back_if_the_configuration_cannot_be_written() {
    let mut fixture = Fixture::with_config_map("queues: [{name: a}]", &[4], Some("allot"));
    fixture.settle();
    fixture.kube().refuses_writes = true;
    assert!(fixture.shim.apply_admin_change(Some(&config(POOLS)), &[assign("n0")]).is_err());
    assert_eq!(fixture.kube().patches[1].1.labels[&partition_label()], None);
    assert!(fixture.shim.config().partitions.is_empty());
}

#[test]
fn the_watch_event_of_an_earlier_write_does_not_undo_a_later_one() {
    let mut fixture = Fixture::with_config_map(POOLS, &[4], Some("allot"));
    fixture.settle();
    for name in ["first", "second"] {
        fixture
            .shim
            .apply_admin_change(Some(&config(&format!("queues: [{{name: {name}}}]"))), &[])
            .unwrap();
    }
    let first = fixture.kube().written[0].clone();
    edit(&mut fixture, &first);
    assert!(fixture.shim.config().queues.iter().any(|queue| queue.path.name() == "second"));
}

#[test]
fn a_follower_with_no_config_map_refuses_a_new_configuration() {
    let mut fixture = Fixture::new(POOLS, &[4]);
    fixture.kube().leadership = Leadership::Follower(None);
    fixture.settle();
    let refusal =
        fixture.shim.apply_admin_change(Some(&config("queues: []")), &[]).unwrap_err().to_string();
    assert!(refusal.contains("--config-map"), "{refusal}");
}
