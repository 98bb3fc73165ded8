//! Each route gives its report, and applies each of its parameters.

use serde_json::json;

use crate::client::{CLUSTER, Client, column};

#[tokio::test]
async fn nodes_are_filtered_sorted_and_paged() {
    let client = Client::on(CLUSTER);
    for (query, names) in [
        ("selector=gpu!%3Dt4", json!(["n2", "n3", "n4"])),
        ("selector=gpu+in+(t4,a100)&sort=-name", json!(["n2", "n1"])),
        ("partition=default&state=ready", json!(["n3"])),
        ("queue=team.b", json!(["n1"])),
        ("sort=-free:cpu&limit=2&offset=1&partition=gpu", json!(["n1"])),
        ("selector=&cluster=files&limit=1", json!(["n1"])),
    ] {
        let list = client.api(&format!("nodes?{query}")).await;
        assert_eq!(column(&list["items"], "name"), names, "{query}");
    }
}

#[tokio::test]
async fn totals_cover_the_whole_match_and_keep_nodes_that_are_not_ready_apart() {
    let list = Client::on(CLUSTER).api("nodes?limit=1").await;
    assert_eq!(list["total"], 4);
    assert_eq!(list["capacity"]["cpu"], 100_500);
    assert_eq!(list["used"]["cpu"], 35_000);
    assert_eq!(list["notReady"]["used"]["cpu"], 1_000);
}

#[tokio::test]
async fn a_page_has_50_rows_unless_asked_and_never_over_10000() {
    let client = Client::on("nodes: [{name: n, count: 10001, resources: {cpu: 1}}]");
    for (route, rows) in [("nodes", 50), ("nodes?limit=99999", 10_000)] {
        let list = client.api(route).await;
        assert_eq!(
            (&list["total"], list["items"].as_array().unwrap().len()),
            (&json!(10_001), rows)
        );
    }
}

#[tokio::test]
async fn a_slash_in_a_name_may_be_bare_or_escaped() {
    let client = Client::on(CLUSTER);
    let groups = client.api("labels/example.com%2Fpool").await;
    assert_eq!(groups, client.api("labels/example.com/pool").await);
    assert_eq!(column(&groups["groups"], "value"), json!(["", "a", null]));
    for route in ["apps/ml%2Ftrain", "apps/ml/train"] {
        assert_eq!(client.api(route).await["app"]["id"], "ml/train");
    }
}

#[tokio::test]
async fn label_nodes_names_the_nodes_of_each_value() {
    let client = Client::on(CLUSTER);
    assert_eq!(
        client.api("label-nodes?key=gpu").await,
        json!({"gpu=a100": ["n2"], "gpu=t4": ["n1"]})
    );
    assert_eq!(
        client.api("label-nodes?partition=default").await,
        json!({"example.com/pool=": ["n3"]})
    );
}

#[tokio::test]
async fn a_queue_has_its_resolved_max_and_headroom_with_their_sources() {
    let client = Client::on(CLUSTER);
    let list = client.api("queues?queue=team.a").await;
    assert_eq!(column(&list["items"], "partition"), json!([null, "default", "gpu"]));
    let row = &client.api("queues/team.a?partition=gpu").await["row"];
    assert_eq!(row, &list["items"][2]);
    assert_eq!(row["resolvedMax"], json!({"cpu": 40_000, "memory": null, "nvidia.com/gpu": null}));
    assert_eq!(row["resolvedFrom"], json!({"cpu": "root.team"}));
    assert_eq!(row["headroom"]["cpu"], 5_000);
    assert_eq!(row["headroomFrom"]["cpu"], "root.team");
}

#[tokio::test]
async fn applications_are_filtered() {
    let client = Client::on(CLUSTER);
    for (query, ids) in [
        ("queue=team", json!(["ml/train", "ml/tune"])),
        ("state=waiting", json!(["batch"])),
        ("pending=true", json!(["batch"])),
        ("partition=gpu&search=BO", json!(["ml/tune"])),
    ] {
        let list = client.api(&format!("apps?{query}")).await;
        assert_eq!(column(&list["items"], "id"), ids, "{query}");
    }
}

#[tokio::test]
async fn amounts_above_2_to_the_53_stay_exact() {
    let client = Client::on("nodes: [{name: n, resources: {memory: '9007199254740993'}}]");
    assert_eq!(
        client.api("nodes/n").await["node"]["capacity"]["memory"],
        9_007_199_254_740_993_u64
    );
}
