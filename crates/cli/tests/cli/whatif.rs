//! `whatif` as a check on a pull request.

use crate::support::{RunOutput, Server, allot, assert_contains};

const CLUSTER: &str = "
nodes:
  - {name: a, resources: {cpu: 4}, labels: {zone: a}}
  - {name: b, resources: {cpu: 4}, labels: {zone: b}}
queues: [{name: q}]
applications:
  - {id: 'x|<b>', queue: q, tasks: [{count: 3, resources: {cpu: 1}, selector: zone=b, node: b}]}
";

/// A server that runs the three tasks of [`CLUSTER`] on the node `b`.
fn server() -> (Server, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("allot.yaml");
    std::fs::write(&file, CLUSTER).unwrap();
    (Server::start(&format!("--schedule --file {}", file.display())), folder)
}

fn whatif(server: &Server, change: &str, flags: &str) -> RunOutput {
    let mut command = allot(&format!("whatif --server {} {flags} --change", server.url()));
    command.arg(change);
    RunOutput::of(command, "")
}

#[apply(cli_test!)]
fn fail_on_sets_the_status_whatever_the_paging() {
    let (server, _folder) = server();
    for (change, conditions, failed) in [
        ("drain zone=b", "never,over-limit,stranded", "never,stranded"),
        ("drain zone=b", "over-limit,blocked,unknown", ""),
        ("drain zone=a", "never,over-limit,stranded", ""),
        ("max q cpu=2", "never,over-limit,stranded", "over-limit"),
        ("max q cpu=3", "over-limit", ""),
    ] {
        let run = whatif(&server, change, &format!("--offset 9 -o json --fail-on {conditions}"));
        assert!(run.out.starts_with('{'), "{}", run.err);
        let expected = match failed {
            "" => (0, String::new()),
            _ => (1, format!("failed: --fail-on {failed}\n")),
        };
        assert_eq!((run.status, run.err), expected, "{change}");
    }
}

#[apply(cli_test!)]
fn markdown_leads_with_the_outcome_and_escapes_names() {
    let (server, _folder) = server();
    let comment = whatif(&server, "drain zone=b", "-o markdown").done();
    assert_contains(&comment, "\n**1 application would not come back whole.**\n\n- Drained b.\n");
    assert_contains(&comment, "### Would not come back\n\n| Application | Tasks | Why |\n");
    assert_contains(&comment, "\n| x\\|&lt;b&gt; | 3 of 3 | ");
    assert_contains(&comment, "<details><summary>Queues, ");
}
