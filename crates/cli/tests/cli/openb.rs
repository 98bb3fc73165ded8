//! Alibaba's openb cluster, whose totals are known. The data is not in this repository: these
//! tests run only with `--ignored`, and read it from the folder that `ALLOT_TEST_DATA` names.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{RunOutput, allot, run_with};

/// Each GPU model with its nodes, cores, MiB and GPUs.
const MODELS: [(Option<&str>, [u64; 4]); 8] = [
    (Some("A10"), [2, 256, 2_097_152, 2]),
    (Some("G2"), [549, 52_704, 215_875_584, 4_392]),
    (Some("G3"), [39, 4_992, 30_670_848, 312]),
    (Some("P100"), [134, 3_160, 19_222_528, 265]),
    (Some("T4"), [404, 41_880, 209_584_128, 842]),
    (Some("V100M16"), [55, 1_578, 6_471_680, 195]),
    (Some("V100M32"), [30, 2_448, 19_906_560, 204]),
    (None, [310, 18_496, 108_199_936, 0]),
];

fn inventory() -> PathBuf {
    let folder = std::env::var_os("ALLOT_TEST_DATA").expect("ALLOT_TEST_DATA is not set");
    let file = Path::new(crate::REPOSITORY)
        .join(folder)
        .join("clusters/openb/openb_node_list_all_node.csv");
    assert!(file.exists(), "ALLOT_TEST_DATA lacks {}", file.display());
    file
}

fn capacity([_, cores, mebibytes, gpus]: [u64; 4]) -> Value {
    json!({"cpu": cores * 1000, "memory": mebibytes << 20, "nvidia.com/gpu": gpus})
}

#[apply(cli_test!)]
#[ignore = "needs the published files in ALLOT_TEST_DATA"]
fn openb_has_its_known_totals_by_model() {
    let file = inventory();
    let ask =
        |line: &str| run_with(&format!("{line} -o json --file"), file.to_str().unwrap()).json();

    let (groups, partitions) = (ask("labels model"), ask("partitions --partition-by model"));
    assert_eq!([&groups["total"], &partitions["total"]], [8, 8]);
    for (group, (model, figures)) in groups["groups"].as_array().unwrap().iter().zip(MODELS) {
        let named = |row: &&Value| row["name"] == model.unwrap_or("default");
        let partition = partitions["items"].as_array().unwrap().iter().find(named).unwrap();
        assert_eq!(group["value"], json!(model));
        for row in [group, partition] {
            assert_eq!((&row["nodes"], &row["capacity"]), (&json!(figures[0]), &capacity(figures)));
        }
    }
    assert_eq!(partitions["cluster"]["capacity"], capacity([1_523, 125_514, 612_028_416, 6_212]));
    assert_eq!(ask("nodes -l model!=T4 --limit 0")["total"], 1_119);
}

/// Each task of a trace as an application that asks for whole GPUs, of the models that it lists.
fn applications(trace: &str) -> Vec<Value> {
    let application = |line: &str| {
        let cells: Vec<_> = line.split(',').collect();
        let [id, millicores, mebibytes, gpus, _, models, ..] = cells[..] else { panic!("{line}") };
        let (cpu, memory) = (format!("{millicores}m"), format!("{mebibytes}Mi"));
        let mut task = json!({"resources": {"cpu": cpu, "memory": memory, "nvidia.com/gpu": gpus}});
        if !models.is_empty() {
            task["selector"] = format!("model in ({})", models.replace('|', ",")).into();
        }
        json!({"id": id, "queue": "all", "tasks": [task]})
    };
    trace.lines().skip(1).map(application).collect()
}

#[apply(cli_test!)]
#[ignore = "needs the published files in ALLOT_TEST_DATA"]
fn the_openb_tasks_submitted_at_once_take_nearly_every_gpu() {
    let nodes = inventory();
    let trace =
        std::fs::read_to_string(nodes.with_file_name("openb_pod_list_default.csv")).unwrap();
    let scenario = json!({"queues": [{"name": "all"}], "applications": applications(&trace)});
    let mut command = allot("simulate -o json --file - --file");
    command.arg(&nodes);
    let report = RunOutput::of(command, &scenario.to_string()).json();

    let root = &report["queues"][0];
    assert_eq!((&root["path"], &root["partition"]), (&json!("root"), &Value::Null));
    assert_eq!(report["apps"].as_array().unwrap().len(), 8_152);
    let taken = root["used"]["nvidia.com/gpu"].as_u64().unwrap();
    assert!(taken * 100 >= 6_212 * 98, "only {taken} of 6,212 GPUs are taken");
}
