//! `allot convert`.

use std::fs;

use crate::support::{assert_contains, run, run_on, run_with};

const YARN: &str = "../../end2end/peers/yarn/scenarios/labelled/capacity-scheduler.xml";
const YUNIKORN: &str = "partitions:
  - name: default
    queues:
      - name: root
        submitacl: '*'
        queues: [{name: a, properties: {priority.offset: '5'}, resources: {max: {vcore: 2}}}]
";

#[apply(cli_test!)]
fn the_file_goes_to_standard_output_and_what_is_lost_to_both() {
    let converted = run_on("convert -", YUNIKORN);
    assert_eq!(converted.err, "Not carried over:\n  root.a: `priority.offset` = `5`\n");
    let file = converted.done();
    assert_contains(&file, "- name: a\n        max:\n          cpu: 2\n");
    assert!(file.ends_with("# Not carried over:\n# - root.a: `priority.offset` = `5`\n"), "{file}");
    assert_contains(&run_on("check -", &file).done(), "1 leaf queue, 0 applications; no problems");
}

#[apply(cli_test!)]
fn a_named_file_is_written_only_if_the_input_converts() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("allot.yaml");
    let name = path.to_str().unwrap();
    assert_eq!(run_with(&format!("convert {YARN} --to"), name).done(), "");
    let written = fs::read_to_string(&path).unwrap();
    assert_eq!(written, run(&format!("convert {YARN}")).done());
    assert_contains(&run_with("check", name).done(), "4 partitions");

    assert_contains(&run_with("convert cluster.yaml --to", name).failed(1), "found no capacity-");
    assert_eq!(fs::read_to_string(&path).unwrap(), written);
}
