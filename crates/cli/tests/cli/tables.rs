//! What the tables say.

use crate::support::{assert_contains, run, run_on};

/// A table with its cells set off by `|`, so that a test need not count spaces.
fn cells(table: &str) -> Vec<String> {
    let table = table.replace("/   ", "/ ").replace("/  ", "/ ");
    let row = |line: &str| {
        let cells = line.split("  ").map(str::trim).filter(|cell| !cell.is_empty());
        cells.collect::<Vec<_>>().join("|")
    };
    table.lines().map(row).collect()
}

fn table(line: &str) -> Vec<String> {
    cells(&run(&format!("{line} --file cluster.yaml")).done())
}

#[apply(cli_test!)]
fn nodes_end_with_totals_for_the_whole_match() {
    let expected = "\
NAME  PARTITION  STATE  TASKS  CPU USED  MEMORY USED  GPU USED  POOL
n2    gpu        ready      1   10 / 64  0 / 128 GiB     2 / 8  a
n3    default    ready      0    0 /  4  0 /   8 GiB         -  \"\"

Shown: rows 2 to 3 of 4.
4 nodes (3 ready, 1 cordoned).
TOTAL   ALLOCATABLE  USED  USED %     FREE  NOT READY  USED NOT READY
CPU             100    35     35%       65          8               1
Memory      200 GiB     0      0%  200 GiB     16 GiB               -
GPU              12     2   16.7%       10          -               -
";
    let line = "nodes --file cluster.yaml --offset 1 --limit 2 -L example.com/pool";
    assert_eq!(run(line).done(), expected);
}

#[apply(cli_test!)]
fn no_match_is_said_and_is_no_failure() {
    assert_eq!(table("nodes -l gpu=h100"), ["0 nodes."]);
    assert_eq!(table("apps --state failed"), ["0 applications."]);
}

#[apply(cli_test!)]
fn label_groups_tell_empty_from_absent() {
    assert_eq!(
        table("labels example.com/pool --resource cpu")[..4],
        [
            "VALUE|NODES|CPU USED|NOT READY|USED NOT READY",
            "\"\"|1|0 / 4|-|-",
            "a|2|35 / 96|-|-",
            "<none>|1|-|1|1 CPU",
        ]
    );
}

#[apply(cli_test!)]
fn each_max_and_headroom_says_where_it_comes_from() {
    assert_eq!(
        table("queues --partition default --resource cpu --all"),
        [
            "QUEUE|PARTITION|RESOURCE|USED|NOT READY|PENDING|GUARANTEED|MAX|FROM|HEADROOM|FROM",
            "root|default|CPU|0|1|6|4|N/A|-|4|free on nodes",
            "root.team|default|CPU|0|-|-|-|40|own, cluster-wide|4|free on nodes",
            "root.team.a|default|CPU|0|-|-|-|40|from team|4|free on nodes",
            "root.team.b|default|CPU|0|-|-|-|40|from team|4|free on nodes",
            "root.open|default|CPU|0|1|6|-|N/A|-|4|free on nodes",
            "root.shut|default|CPU|0|-|-|-|Closed|own, cluster-wide|0|own max, cluster-wide",
            "",
            "Used in root on default: nothing.",
            "Also, on nodes that are not ready: 1 CPU.",
            "Pending: 3 tasks, for 6 CPU.",
            "",
            "`allot queues --help` explains the columns.",
        ]
    );
    assert_eq!(table("queues team.a")[1], "root.team.a|<all>|CPU|10|40|from team|5|by team");
    assert_contains(&table("queues open --partition gpu")[1], "|0|no access");
}

#[apply(cli_test!)]
fn a_waiting_application_shows_what_it_waits_for() {
    assert_eq!(
        table("apps --queue open"),
        [
            "ID|QUEUE|STATE|RUNNING|PENDING|CPU USED|WAITS FOR|REASON",
            "batch|root.open|waiting|0|3|-|6 CPU|2 of its 3 waiting tasks can start now, on n3.",
            "report|root.open|running|1|0|1|-|-",
            "",
            "2 applications: 1 waiting, 1 running.",
        ]
    );
}

#[apply(cli_test!)]
fn a_resource_may_be_named_by_its_title() {
    let rows = table("nodes --sort -used:gpu --resource GPU --limit 1");
    assert_eq!(rows[..2], ["NAME|PARTITION|STATE|TASKS|GPU USED|GPU", "n2|gpu|ready|1|2 / 8|a100"]);
    let error = run("nodes --file cluster.yaml --resource memry").failed(1);
    assert_contains(&error, "there is no resource `memry`; did you mean `memory`?");
}

#[apply(cli_test!)]
fn many_resources_make_a_table_longer_and_no_wider() {
    let devices: String = (0..40).map(|index| format!("example.com/d{index}: 1, ")).collect();
    let cluster = format!(
        "nodes: [{{name: n, resources: {{cpu: 1, memory: 1Gi, pods: 110, {devices}}}}}]\n\
         queues: [{{name: q, max: {{pods: 10}}}}]"
    );
    let nodes = run_on("nodes --file -", &cluster).done();
    assert!(nodes.lines().all(|line| line.len() <= 80), "{nodes}");
    assert_contains(&nodes, "\nexample.com/d39 ");

    let queues = cells(&run_on("queues q --partition default --file -", &cluster).done());
    let resources: Vec<_> = queues.iter().filter_map(|row| row.split('|').nth(2)).collect();
    assert_eq!(
        resources,
        ["RESOURCE", "CPU", "Memory", "example.com/d0", "example.com/d1", "Pods"]
    );
}

#[apply(cli_test!)]
fn rows_and_columns_of_zeros_are_left_out_and_named() {
    assert_eq!(
        table("queues --partition default --resource cpu")[1..5],
        [
            "root|default|CPU|0|1|6|4|N/A|4|free on nodes",
            "root.open|default|CPU|0|1|6|-|N/A|4|free on nodes",
            "",
            "Left out, as all zero or empty: FROM (--all).",
        ]
    );
    assert_contains(&table("queues --partition default --resource cpu")[5], "Left out: 4 rows");
    let idle = table("nodes --partition default --state ready");
    assert!(!idle[0].contains("TASKS"), "{idle:?}");
    assert!(idle.contains(&"Left out, as all zero or empty: TASKS (--all).".into()), "{idle:?}");
    assert_contains(&table("nodes --partition default --state ready --all")[0], "TASKS");
}
