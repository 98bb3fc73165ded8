//! `allot simulate` and `allot events`.

use crate::support::{assert_contains, run, run_on};

/// Two at a time: they start at 0, 0, 40, 40 and 80 s, and the last ends at 120 s.
const FIVE_TASKS: &str = "
queues: [{name: a}]
nodes: [{name: n, resources: {cpu: 2}}]
applications:
  - {id: job, queue: a, tasks: [{count: 5, resources: {cpu: 1}, duration: 40s}]}
  - {id: late, queue: a, at: 1d, tasks: [{resources: {cpu: 1}}]}";

#[apply(cli_test!)]
fn the_tables_give_waits_and_utilisation_with_no_bar_in_a_pipe() {
    let outcome = run_on("simulate --file - --until 2m", FIVE_TASKS);
    assert_eq!(outcome.err, "");
    let expected = "\
Applications at the end
ID   QUEUE   STATE     RUNNING  PENDING
job  root.a  finished        0        0

Utilisation
PARTITION  RESOURCE   MEAN    PEAK  AT THE END
default    CPU       83.3%  100.0%        0.0%

Waits
QUEUE   STARTED  MEDIAN    P95  LONGEST  PREEMPTED  STILL WAITING
root.a        5     40s  1m20s    1m20s          0              0

Not yet settled after 2m: 5 tasks started, 0 preempted, 0 still waiting.
1 application: 1 finished.
";
    assert_eq!(outcome.done(), expected);
}

#[apply(cli_test!)]
fn json_has_the_rows_of_the_other_commands_and_csv_one_table() {
    let report = run_on("simulate --file - -o json", FIVE_TASKS).json();
    assert_eq!((&report["settled"], &report["elapsedMs"]), (&true.into(), &86_400_000.into()));
    assert_eq!(
        (&report["queues"][0]["used"]["cpu"], &report["apps"][0]["id"]),
        (&1000.into(), &"late".into())
    );
    let csv =
        |more| run_on(&format!("simulate --file - --until 2m -o csv {more}"), FIVE_TASKS).done();
    assert_contains(&csv(""), "\nroot.a,5,0,0,40000,80000,80000\n");
    assert_contains(&csv("--only utilisation"), "\ndefault,cpu,83.3333,100,0\n");
}

#[apply(cli_test!)]
fn the_example_borrows_and_preempts() {
    let example = "simulate --file ../../examples/contention.yaml";
    assert_contains(&run(&format!("{example} --until 2m --only queues")).done(), "BORROWED");
    let report = run(&format!("{example} -o json")).json();
    assert!(report["preemptions"].as_u64().unwrap() >= 8);
    assert!(report["apps"].as_array().unwrap().iter().all(|app| app["state"] == "finished"));
}

#[apply(cli_test!)]
fn a_time_needs_its_unit() {
    assert_contains(&run("simulate --demo --until 90").failed(2), "not a time such as 90s");
}

#[apply(cli_test!)]
fn the_demo_has_events_and_files_have_none() {
    let list = run("events --demo --demo-nodes 30 --kind rejected -o json").json();
    assert_eq!((&list["total"], &list["items"][0]["app"]), (&1.into(), &"thesis-llm".into()));
    let files = run("events --file cluster.yaml");
    assert_contains(&files.err, "Nothing is logged");
    assert_eq!(files.done(), "0 events.\n");
}
