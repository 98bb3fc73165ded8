//! Lists as CSV.

use std::collections::HashMap;

use crate::client::{CLUSTER, Client};

async fn text(client: &Client, route: &str) -> String {
    let reply = client.get(&format!("/api/v1/{route}")).await;
    assert_eq!(reply.header("content-type"), "text/csv; charset=utf-8", "{}", reply.text);
    reply.text
}

async fn rows(client: &Client, route: &str) -> Vec<HashMap<String, String>> {
    let text = text(client, route).await;
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[tokio::test]
async fn nodes_have_exact_amounts_and_the_chosen_labels() {
    let route = "/api/v1/nodes?format=csv&state=ready&column=gpu&column=example.com%2Fpool";
    let reply = Client::on(CLUSTER).get(route).await;
    assert_eq!(reply.header("content-disposition"), "attachment; filename=\"nodes.csv\"");
    assert_eq!(
        reply.text,
        "name,partition,state,tasks,cpu_milli,memory_bytes,gpu,\
         used_cpu_milli,used_memory_bytes,used_gpu,label:gpu,example.com/pool\n\
         n1,gpu,ready,1,32000,68719476736,4,25000,0,0,t4,a\n\
         n2,gpu,ready,1,64000,137438953472,8,10000,0,2,a100,a\n\
         n3,default,ready,0,4500,8589934592,,0,0,,,\n"
    );
}

#[tokio::test]
async fn nodes_read_back_as_an_inventory() {
    let original = Client::on(
        "nodes:
          - {name: a, labels: {zone: x}, resources: {cpu: 1500m, memory: 1Gi, nvidia.com/gpu: 2}}
          - {name: b, resources: {cpu: 2, ephemeral-storage: 1Ti, example.com/fpga: 1}}",
    );
    let copy = Client::on(&text(&original, "nodes?format=csv").await);
    for route in ["nodes", "nodes?selector=zone%3Dx"] {
        assert_eq!(copy.api(route).await["capacity"], original.api(route).await["capacity"]);
    }
}

#[tokio::test]
async fn a_download_has_every_row_unless_it_is_limited() {
    let client = Client::on("nodes: [{name: n, count: 12500, resources: {cpu: 1}}]");
    for (query, expected) in
        [("", 0..12_500), ("&offset=7&limit=10001", 7..10_008), ("&limit=0", 0..0)]
    {
        let rows = rows(&client, &format!("nodes?format=csv{query}")).await;
        let names = rows.into_iter().map(|row| row["name"].clone());
        assert!(names.eq(expected.map(|index| format!("n-{index}"))), "{query}");
    }
}

#[tokio::test]
async fn label_columns_are_bounded_unless_they_are_asked_for() {
    let labels: String = (0..300).map(|index| format!("k{index}: v, ")).collect();
    let client =
        Client::on(&format!("nodes: [{{name: n, labels: {{{labels}}}, resources: {{cpu: 1}}}}]"));
    let rows = rows(&client, "nodes?format=csv").await;
    assert_eq!(rows[0].keys().filter(|header| header.starts_with('k')).count(), 200);
}

#[tokio::test]
async fn unlimited_is_never_zero_or_empty() {
    let rows = rows(&Client::on(CLUSTER), "queues?format=csv&partition=default").await;
    let figures = |path: &str| {
        let row = rows.iter().find(|row| row["path"] == path).unwrap();
        ["resolved_max_cpu_milli", "resolved_from_cpu", "closed_by"].map(|header| &row[header])
    };
    assert_eq!(figures("root.open"), ["N/A", "", ""]);
    assert_eq!(figures("root.team.a"), ["40000", "root.team", ""]);
    assert_eq!(figures("root.shut"), ["0", "root.shut", "root.shut"]);
}

#[tokio::test]
async fn an_empty_label_differs_from_an_absent_one() {
    let rows = rows(&Client::on(CLUSTER), "labels/example.com/pool?format=csv").await;
    let groups: Vec<_> = rows.iter().map(|row| [&row["value"], &row["present"]]).collect();
    assert_eq!(groups, [["", "true"], ["a", "true"], ["", "false"]]);
}

#[tokio::test]
async fn formulas_and_controls_stay_text() {
    let client = Client::on(
        r#"nodes: [{name: "=1+1", labels: {note: "@x,\"y\"\n\e[2J"}, resources: {cpu: 1}}]"#,
    );
    let rows = rows(&client, "nodes?format=csv").await;
    assert_eq!([&rows[0]["name"], &rows[0]["note"]], ["'=1+1", r#"'@x,"y"\n\u{1b}[2J"#]);
}
