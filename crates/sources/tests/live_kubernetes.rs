//! The live Kubernetes reader and the file loader must agree on the same objects.

#![cfg(test)]

#[path = "../../kube/tests/mock_api_server/mod.rs"]
mod mock_api_server;

use allot_core::{Cluster, query};
use allot_kube::watch_cluster;
use allot_model::owner::SchedulerKind;
use allot_model::query::{AppFilter, Paging, QueueFilter};
use allot_sources::loader;
use serde_json::json;

use self::mock_api_server::{MockApiServer, node, pod};

#[test]
fn a_live_cluster_gives_the_figures_of_its_objects_as_a_file() {
    let quota = json!({
        "kind": "ResourceQuota",
        "metadata": {"namespace": "ml", "name": "compute"},
        "spec": {"hard": {"requests.cpu": "10", "limits.cpu": "20"}},
        "status": {"used": {"requests.cpu": "7"}},
    });
    let objects = [
        ("nodes", node("n1", "a")),
        ("nodes", node("n2", "b")),
        ("pods", pod("adrift", "gone", "1")),
        ("pods", pod("bound", "n2", "2")),
        ("pods", pod("waiting", "", "4")),
        ("resourcequotas", quota),
    ];
    let mock = MockApiServer::start();
    mock.change(|state| objects.iter().for_each(|(kind, object)| state.put(kind, object.clone())));
    let items: Vec<_> = objects.iter().map(|(_, object)| object).collect();
    let file = mock.write("all.json", json!({"kind": "List", "items": items}));
    let by = || Some("pool".parse().unwrap());

    let live = watch_cluster(mock.options(), by()).unwrap().next().unwrap().remove(0);
    let figures = |cluster: &Cluster| {
        let queues = query::queues(cluster, &QueueFilter::default(), Paging::ALL).unwrap();
        json!([queues, query::apps(cluster, &AppFilter::default(), Paging::ALL).unwrap()])
    };
    assert_eq!(figures(&live.state), figures(&loader::load(&[file], by()).unwrap().cluster));
    let queue = query::queue(&live.state, &"root.ml".parse().unwrap(), None).unwrap();
    assert_eq!(queue.owner, SchedulerKind::Kubernetes);
    assert_eq!(json!(queue.row)["headroom"]["cpu"], 3000);
    assert_eq!(live.notes, ["The node of 1 running pod is not listed; such nodes count as down."]);
}
