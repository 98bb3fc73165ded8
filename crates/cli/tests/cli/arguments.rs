//! Arguments, right and wrong, and the exit status of each.

use serde_json::json;

use crate::support::{assert_contains, run, run_on, run_with};

const READERS: [&str; 8] =
    ["serve", "nodes", "labels", "queues", "apps", "partitions", "clusters", "export"];

#[apply(cli_test!)]
fn every_command_needs_a_source() {
    for command in READERS {
        assert_contains(&run(command).failed(2), &format!("  allot {command} --demo\n"));
    }
}

#[apply(cli_test!)]
fn bad_usage_is_status_2() {
    for (line, message) in [
        ("", "Usage: allot"),
        ("nodse", "a similar subcommand exists: 'nodes'"),
        ("nodes --demo --limit x", "--limit"),
        ("nodes --demo -o yaml", "possible values: table, json, csv"),
        ("nodes --demo --state up", "`up` is not one of ready, cordoned, down"),
        ("nodes --demo -l a -l b", "cannot be used multiple times"),
        ("nodes --demo --demo-nodes 0", "--demo-nodes"),
        ("nodes --file cluster.yaml --demo-nodes 5", "--demo"),
        ("serve --demo --listen 8080", "such as 127.0.0.1:8080"),
        ("nodes --yarn rm:8088", "must start with http://"),
        ("nodes --demo --context a", "--kube"),
        ("check", "<FILE>"),
    ] {
        assert_contains(&run(line).failed(2), message);
    }
}

#[apply(cli_test!)]
fn an_unknown_name_is_status_1_in_every_format() {
    for (line, message) in [
        ("nodes --partition gpus", "there is no partition `gpus`; did you mean `gpu`?"),
        ("labels gpuu", "there is no label key `gpuu`; did you mean `gpu`?"),
        ("queues teem", "there is no queue `root.teem`; did you mean `root.team`?"),
        ("apps --queue marketing", "there is no queue `root.marketing`"),
    ] {
        for format in ["table", "json", "csv"] {
            let error = run(&format!("{line} --file cluster.yaml -o {format}")).failed(1);
            assert_eq!(error, format!("error: {message}\n"));
        }
    }
}

#[apply(cli_test!)]
fn a_selector_leads_to_its_nodes_or_to_a_visible_error() {
    let nodes = "name,cpu,example.com/gpu\nn1,1,t4\nn2,2,a100\nn3,4,\n";
    let list = run_on("nodes --file - -o json -l example.com/gpu!=t4", nodes).json();
    assert_eq!([&list["items"][0]["name"], &list["items"][1]["name"]], ["n2", "n3"]);
    assert_eq!((&list["total"], &list["capacity"]), (&json!(2), &json!({"cpu": 6000})));

    for command in ["nodes", "labels", "queues"] {
        let error = run_with(&format!("{command} --file cluster.yaml -l"), "gpu in (").failed(2);
        assert_contains(&error, "\n  gpu in (\n          ^\n");
    }
}

#[apply(cli_test!)]
fn the_caret_stays_under_the_fault_in_a_long_or_wide_selector() {
    let error = run_with("nodes --demo -l", "k=\"节点\",)").failed(2);
    assert_contains(&error, "\n  k=\"节点\",)\n           ^\n");
    let error = run_with("nodes --demo -l", &format!("{0}){0}", "key,".repeat(50))).failed(2);
    assert_contains(&error, &format!("\n  ...{0}){0:.35}...\n  {1:39}^\n", "key,".repeat(9), ""));
}

#[apply(cli_test!)]
fn files_may_follow_one_flag_or_several() {
    for files in ["--file cluster.yaml -", "--file cluster.yaml --file -"] {
        let list = run_on(&format!("nodes -o json {files}"), "name,cpu\nn5,1\n").json();
        assert_eq!(list["total"], 5);
    }
}

#[apply(cli_test!)]
fn a_key_or_path_may_follow_the_files() {
    for (command, name) in [("labels", "example.com/pool"), ("queues", "team.a")] {
        let before = run(&format!("{command} {name} --file cluster.yaml")).done();
        assert_eq!(run(&format!("{command} --file cluster.yaml {name}")).done(), before);
        let error = run(&format!("{command} --file cluster.yaml missing.yaml")).failed(1);
        assert!(error.starts_with("missing.yaml: "), "{error}");
    }
}

#[apply(cli_test!)]
fn every_row_is_printed_unless_there_is_a_limit() {
    for (window, rows) in [("", 120), ("--limit 7", 7), ("--offset 115 --limit 7", 5)] {
        let list = run(&format!("nodes --demo --demo-nodes 120 -o json {window}")).json();
        assert_eq!((&list["total"], list["items"].as_array().unwrap().len()), (&json!(120), rows));
    }
}

#[apply(cli_test!)]
fn the_manual_has_a_page_for_each_command() {
    let folder = tempfile::tempdir().unwrap();
    run(&format!("manual {}/man1", folder.path().display())).done();
    let page = |name| std::fs::read_to_string(folder.path().join("man1").join(name)).unwrap();
    assert_contains(&page("allot.1"), r"allot\-serve(1)");
    assert_contains(&page("allot-admin-backup.1"), r"\-\-data");
}

#[apply(cli_test!)]
fn help_version_and_completions_are_answers() {
    assert_contains(&run("--help").done(), "allot serve --demo");
    assert_eq!(run("--version").done(), concat!("allot ", env!("CARGO_PKG_VERSION"), "\n"));
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        assert_contains(&run(&format!("completions {shell}")).done(), "partition-by");
    }
}
