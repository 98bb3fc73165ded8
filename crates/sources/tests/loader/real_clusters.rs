//! Files from real clusters. They are not in the repository.

use std::path::PathBuf;

use allot_core::query;
use allot_model::query::{AppFilter, NodeFilter, NodeOrder, Paging};
use allot_model::report::NodeList;
use allot_model::{LabelKey, ResourceName};
use allot_sources::loader::{LoadedCluster, load};

fn data(file: &str) -> PathBuf {
    crate::data::published(&format!("clusters/{file}"))
}

fn nodes(loaded: &LoadedCluster, selector: &str) -> NodeList {
    let filter = NodeFilter { selector: selector.parse().unwrap(), ..NodeFilter::default() };
    query::nodes(&loaded.cluster, &filter, &NodeOrder::default(), Paging::first(0)).unwrap()
}

#[test]
#[ignore = "needs the published files in ALLOT_TEST_DATA"]
fn the_openb_inventory_has_its_known_totals() {
    let path = data("openb/openb_node_list_all_node.csv");
    let model: LabelKey = "model".parse().unwrap();
    let openb = load(&[path], Some(model.clone())).unwrap();
    let groups = query::label_groups(&openb.cluster, &model, &NodeFilter::default(), Paging::ALL);
    let groups = groups.unwrap().groups;
    let totals = groups.iter().map(|group| {
        let [cpu, memory, gpu] = [ResourceName::cpu(), ResourceName::memory(), ResourceName::gpu()]
            .map(|resource| group.capacity.get(&resource));
        (group.value.as_deref(), group.nodes, cpu / 1000, memory >> 20, gpu)
    });
    assert_eq!(
        totals.collect::<Vec<_>>(),
        [
            (Some("A10"), 2, 256, 2_097_152, 2),
            (Some("G2"), 549, 52_704, 215_875_584, 4392),
            (Some("G3"), 39, 4992, 30_670_848, 312),
            (Some("P100"), 134, 3160, 19_222_528, 265),
            (Some("T4"), 404, 41_880, 209_584_128, 842),
            (Some("V100M16"), 55, 1578, 6_471_680, 195),
            (Some("V100M32"), 30, 2448, 19_906_560, 204),
            (None, 310, 18_496, 108_199_936, 0),
        ]
    );
    assert_eq!(nodes(&openb, "model!=T4").total, 1119);
}

#[test]
#[ignore = "needs the published files in ALLOT_TEST_DATA"]
fn the_openb_yaml_has_the_gpu_nodes() {
    let path = data("openb/openb_node_list_gpu_node.yaml");
    let all = nodes(&load(&[path], None).unwrap(), "");
    let gpus = all.capacity.get(&"alibabacloud.com/gpu-count".parse().unwrap());
    assert_eq!((all.total, gpus), (1213, 6212));
}

#[test]
#[ignore = "needs the published files in ALLOT_TEST_DATA"]
fn the_openb_task_traces_are_not_nodes() {
    let path = data("openb/openb_pod_list_default.csv");
    assert!(load(&[path], None).err().unwrap().to_string().contains("a list of tasks"));
}

#[test]
#[ignore = "needs the published files in ALLOT_TEST_DATA"]
fn objects_from_four_providers_load_together() {
    let path = data("k8s");
    let all = load(&[path], None).unwrap();
    assert_eq!((nodes(&all, "").total, &*all.source.description), (16, "5 files"));
    let apps = query::apps(&all.cluster, &AppFilter::default(), Paging::ALL).unwrap().items;
    let waiting = apps.iter().map(|app| (app.wanted.get(&ResourceName::gpu()), &app.message[..23]));
    assert_eq!(
        waiting.collect::<Vec<_>>(),
        [(0, "0/1 nodes are available"), (5, "0/1 nodes are available")]
    );
}
