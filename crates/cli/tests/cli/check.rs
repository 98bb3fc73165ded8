//! `allot check`.

use crate::support::{assert_contains, run, run_on};

#[apply(cli_test!)]
fn sound_files_get_one_line() {
    let run = run("check cluster.yaml");
    assert_eq!(run.err, "");
    let line = "cluster.yaml: 4 nodes, 2 partitions, 4 leaf queues, 4 applications; no problems.\n";
    assert_eq!(run.done(), line);
}

#[apply(cli_test!)]
fn the_example_is_sound() {
    assert_contains(&run("check ../../examples/allot.yaml").done(), "no problems");
}

#[apply(cli_test!)]
fn a_warning_is_printed_and_does_not_fail() {
    let file = "queues:\n  - name: a\n    max: {cpu: 1}\n    queues: [{name: b, max: {cpu: 2}}]\n";
    let run = run_on("check -", file);
    assert!(run.err.starts_with("warning: "), "{}", run.err);
    assert_contains(&run.err, ":4: queue `root.a.b`");
    assert_contains(&run.done(), "; 1 warning.\n");
}

#[apply(cli_test!)]
fn every_error_is_printed_with_its_line_and_fails_any_command() {
    let file =
        "nodes:\n  - {name: a, resorces: {cpu: 1}}\n  - {name: b, resources: {memory: 1GB}}\n";
    for line in ["check -", "nodes --file -", "serve --listen 127.0.0.1:0 --file -"] {
        let error = run_on(line, file).failed(1);
        let lines: Vec<_> = error.lines().collect();
        assert_contains(lines[0], ":2: ");
        assert_contains(lines[1], ":3: ");
        assert_eq!(lines[2..], ["error: the input has the problems above, so none of it was used"]);
    }
}

#[apply(cli_test!)]
fn a_misspelt_key_to_partition_by_is_a_warning() {
    for line in ["check cluster.yaml", "nodes --file cluster.yaml", "partitions --demo"] {
        let run = run(&format!("{line} --partition-by gpuu"));
        assert_contains(&run.err, "warning: --partition-by: there is no label key `gpuu`");
        run.done();
    }
}
