//! Node pools are found with no flag.

use serde_json::{Value, json};

use crate::support::run_on;

fn node(name: &str, labels: Value) -> Value {
    let status = json!({"allocatable": {"cpu": "4", "pods": "10"}});
    let metadata = json!({"name": name, "labels": labels});
    json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status})
}

fn list(items: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

/// Each partition's name and number of nodes.
fn pools(flags: &str, input: &str) -> Vec<String> {
    let list = run_on(&format!("partitions -o json --file - {flags}"), input).json();
    let rows = list["items"].as_array().unwrap().iter();
    rows.map(|row| format!("{} {}", row["name"].as_str().unwrap(), row["nodes"])).collect()
}

fn eks_with_karpenter() -> Vec<Value> {
    let pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "train", "namespace": "ml"},
        "spec": {
            "nodeSelector": {"karpenter.sh/nodepool": "general"},
            "containers": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}],
        },
        "status": {"phase": "Pending"},
    });
    vec![
        node("a", json!({"eks.amazonaws.com/nodegroup": "system", "zone": "x"})),
        node("b", json!({"eks.amazonaws.com/nodegroup": "general", "zone": "x"})),
        node("c", json!({"karpenter.sh/nodepool": "general", "zone": "y"})),
        node("d", json!({"karpenter.sh/nodepool": "default", "zone": "y"})),
        pod,
    ]
}

#[apply(cli_test!)]
fn node_groups_and_karpenter_s_pools_are_listed_together_in_any_order_of_nodes() {
    let mut items = eks_with_karpenter();
    let expected = ["general 2", "karpenter.sh/nodepool=default 1", "system 1"];
    assert_eq!(pools("", &list(&items)), expected);
    items.reverse();
    assert_eq!(pools("", &list(&items)), expected);
    items.push(node("e", json!({})));
    assert_eq!(pools("", &list(&items))[0], "default 1");
}

#[apply(cli_test!)]
fn a_flag_takes_the_place_of_pools_and_an_export_finds_them_again() {
    let input = list(&eks_with_karpenter());
    assert_eq!(pools("--partition-by none", &input), ["default 4"]);
    assert_eq!(pools("--partition-by zone", &input), ["x 2", "y 2"]);
    let export = run_on("export --file -", &input).done();
    assert_eq!(pools("", &export), pools("", &input));
    let by_zone = run_on("export --file - --partition-by zone", &input).done();
    assert_eq!(pools("", &by_zone), ["x 2", "y 2"]);
    assert_eq!(pools("--partition-by none", &by_zone), ["default 4"]);
}

#[apply(cli_test!)]
fn pools_change_no_answer_and_a_simulation_has_none() {
    let input = list(&eks_with_karpenter());
    for question in ["why ml/train", "fit --queue ml --request cpu=3 --count 5"] {
        let ask = |flags| run_on(&format!("{question} -o json --file - {flags}"), &input).json();
        let (with, without) = (ask(""), ask("--partition-by none"));
        assert_eq!(with["verdict"], without["verdict"], "{question}");
        assert_eq!(with["starts"]["tasks"], without["starts"]["tasks"], "{question}");
    }
    let simulate = |flags| run_on(&format!("simulate -o csv --file - {flags}"), &input).done();
    assert_eq!(simulate(""), simulate("--partition-by none"));
}

#[apply(cli_test!)]
fn each_cloud_s_label_names_a_pool() {
    for key in ["cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool", "agentpool"] {
        let nodes = [node("a", json!({key: "gpu"})), node("b", json!({key: "cpu"}))];
        assert_eq!(pools("", &list(&nodes)), ["cpu 1", "gpu 1"], "{key}");
    }
}

#[apply(cli_test!)]
fn roles_are_pools_on_openshift_alone() {
    let nodes = |os: &str| {
        let (worker, infra) = ("node-role.kubernetes.io/worker", "node-role.kubernetes.io/infra");
        list(&[
            node("a", json!({os: "rhcos", "node-role.kubernetes.io/master": ""})),
            node("b", json!({os: "rhcos", worker: "", infra: ""})),
            node("c", json!({os: "rhcos", worker: ""})),
        ])
    };
    assert_eq!(pools("", &nodes("node.openshift.io/os_id")), ["infra 1", "master 1", "worker 1"]);
    assert_eq!(pools("", &nodes("example.com/os")), ["default 3"]);
}
