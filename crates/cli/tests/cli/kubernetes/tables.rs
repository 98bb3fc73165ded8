//! The tables for people, on the company capture.

use serde_json::Value;

use super::company::Company;
use crate::support::{RunOutput, allot, assert_contains};

fn width(text: &str) -> usize {
    text.lines().map(|line| line.chars().count()).max().unwrap()
}

fn line_of<'a>(text: &'a str, start: &str) -> Vec<&'a str> {
    let line = text.lines().find(|line| line.starts_with(start));
    line.unwrap_or_else(|| panic!("no `{start}` in:\n{text}")).split_whitespace().collect()
}

#[apply(cli_test!)]
fn its_node_groups_are_its_pools() {
    let list: Value = Company::start().ask("partitions");
    let pools = list["items"].as_array().unwrap().iter();
    let pools = pools.map(|row| format!("{} {}", row["name"].as_str().unwrap(), row["nodes"]));
    assert_eq!(
        pools.collect::<Vec<_>>().join(", "),
        "general 42, gpu-a10g 10, gpu-a100 16, gpu-a100-mig 3, gpu-h100 6, gpu-t4 10, graviton 9, \
         spark-driver 6, spark-spot 45, system 3"
    );
}

#[apply(cli_test!)]
fn queues_fold_their_zeros_and_say_so_while_csv_and_json_keep_all() {
    let company = Company::start();
    let folded = company.run("queues").done();
    assert!(folded.lines().count() < 130, "{folded}");
    assert_eq!(line_of(&folded, "NAMESPACE")[..3], ["NAMESPACE", "RESOURCE", "USED"]);
    assert_contains(&folded, "by node pool (--all).");
    assert_contains(&folded, "Pending: 45 pods");
    assert_contains(&folded, "118 GiB of 120 GiB");
    assert_contains(&folded, "allot queues --help");

    let list: Value = company.ask("queues");
    let rows = list["items"].as_array().unwrap();
    rows.iter().for_each(|row| assert_contains(&folded, row["path"].as_str().unwrap()));
    assert_eq!(company.run("queues -o csv").done().lines().count(), rows.len() + 1);
    assert!(company.run("queues --all").done().lines().count() > 3 * rows.len());

    let fullest = company.run("queues --sort -fullness:gpu --resource gpu --limit 12").done();
    assert_contains(&fullest, "% OF QUOTA");
    assert_eq!(fullest.lines().skip(1).take_while(|line| !line.is_empty()).count(), 12);
    assert!(fullest.lines().nth(2).unwrap().starts_with("root.ml-recsys "), "{fullest}");
    let ml_nlp = company.run("queues ml-nlp --resource gpu").done();
    assert!(line_of(&ml_nlp, "root.ml-nlp").contains(&"75%"), "72 of 96 GPUs:\n{ml_nlp}");

    let one = company.run("queues ml-nlp").done();
    assert!(one.contains("gpu-h100") && !one.contains("graviton"), "{one}");
}

#[apply(cli_test!)]
fn every_table_fits_a_pipe_and_the_width_that_columns_gives() {
    let company = Company::start();
    for command in [
        "queues",
        "queues ml-nlp",
        "apps",
        "nodes",
        "partitions",
        "labels",
        "labels topology.kubernetes.io/zone",
        "clusters",
        "why",
        "whatif --change 'drain topology.kubernetes.io/zone=us-west-2c'",
    ] {
        let piped = company.run(command).done();
        assert!(width(&piped) <= 160, "{piped}");
        let mut narrow = allot(&format!("{} --server", command.split(' ').next().unwrap()));
        narrow.arg(company.url()).args(&shlex::split(command).unwrap()[1..]).env("COLUMNS", "100");
        let narrow = RunOutput::of(narrow, "").done();
        assert!(width(&narrow) <= 100 && !narrow.contains('…'), "{narrow}");
    }
}

#[apply(cli_test!)]
fn a_column_that_does_not_fit_is_named_and_wide_shows_it() {
    let company = Company::start();
    let fitted = company.run("nodes").done();
    let note = line_of(&fitted, "Left out, for want of room").join(" ");
    assert_contains(&note, "TAINTS");
    let wide = company.run("nodes --wide").done();
    assert!(!wide.contains("for want of room"), "{wide}");
    let row = line_of(&wide, "ip-10-42-15-99.us-west-2.compute.internal ");
    for cell in ["gpu-a10g", "NVIDIA-A10G", "g5.12xlarge", "us-west-2c", "ON_DEMAND"] {
        assert!(row.contains(&cell), "{cell} is not in {row:?}");
    }
}

#[apply(cli_test!)]
fn a_workload_has_allot_s_sentence_and_why_leads_to_those_of_a_cause() {
    let company = Company::start();
    let answer: Value = company.ask("why identity/vault");
    let summary = answer["summary"].as_str().unwrap();
    let table = company.run("apps --search identity/vault").done();
    assert_contains(&table.split_whitespace().collect::<Vec<_>>().join(" "), summary);
    assert_contains(&table, "1 workload");
    let csv = company.run("apps --search identity/vault -o csv").done();
    assert!(csv.lines().next().unwrap().ends_with(",verdict,summary,cause"), "{csv}");

    let causes: Value = company.ask("why");
    let first = &causes["items"][0];
    let hint = format!("apps --cause {}", first["id"].as_str().unwrap());
    assert_contains(&company.run("why").done(), &hint);
    assert_eq!(company.ask::<Value>(&hint)["total"], first["apps"]);
}
