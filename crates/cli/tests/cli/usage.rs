//! The usage history, from a real server's sampler to `allot usage`.

use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;

use crate::support::{Server, assert_contains, run};

#[apply(cli_test!)]
fn a_server_records_its_usage_and_every_format_gives_it() {
    let server = Server::start("--file cluster.yaml --history-interval 1s");
    let usage = |flags: &str| run(&format!("usage --server {} {flags}", server.url()));
    let is_observed = |report: &Value| report["period"]["observedSeconds"] != 0;
    let mut reports = (0..300).map(|_| {
        sleep(Duration::from_millis(100));
        serde_json::from_str(&server.get("/api/v1/usage")).unwrap()
    });
    let report = reports.find(is_observed).unwrap();
    let cpu = |usage: &Value| usage["amountSeconds"]["cpu"].as_u64().unwrap();
    let rows = report["items"].as_array().unwrap().iter();
    assert_eq!(rows.map(|row| cpu(&row["usage"])).sum::<u64>(), cpu(&report["sum"]));
    assert!(cpu(&report["sum"]) > 0);

    let table = usage("--by partition --range 1h").done();
    ["CPU-HOURS", "default", "of 60 min"].iter().for_each(|part| assert_contains(&table, part));
    assert_eq!(usage("--by user -o json").json()["period"]["durable"], false);
    assert_contains(&usage("--depth 1 -o csv").done(), "name,kind,cpu_hours,memory_gib_hours");
    assert_contains(&server.get("/api/v1/history?queue=root&format=csv"), ",N/A\n");
    assert_contains(&usage("--label colour").failed(1), "there is no label key `colour`");
}

#[apply(cli_test!)]
fn an_interval_out_of_range_is_bad_usage() {
    for interval in ["0", "500ms", "6m"] {
        let error = run(&format!("serve --demo --history-interval {interval}")).failed(2);
        assert_contains(&error, "from 1s to 5m");
    }
}

#[apply(cli_test!)]
fn the_demo_has_a_day_behind_it_at_any_size() {
    // The average share of the CPU in use, which no size should change much.
    let load = |nodes: u32| {
        let server = Server::start(&format!("--demo --demo-nodes {nodes}"));
        let read = |path| serde_json::from_str::<Value>(&server.get(path)).unwrap();
        let mut reports = (0..1200).map(|_| {
            sleep(Duration::from_millis(100));
            read("/api/v1/usage?range=24h")
        });
        let seconds = |report: &Value| report["period"]["observedSeconds"].as_f64().unwrap();
        let report = reports.find(|report| seconds(report) > 23.5 * 3600.0).unwrap();
        let capacity = read("/api/v1/partitions")["cluster"]["capacity"]["cpu"].as_f64().unwrap();
        report["sum"]["amountSeconds"]["cpu"].as_f64().unwrap() / seconds(&report) / capacity
    };
    for nodes in [50, 600] {
        let load = load(nodes);
        assert!((0.3..1.0).contains(&load), "{nodes} nodes: {load}");
    }
}
