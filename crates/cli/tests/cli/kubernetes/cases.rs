//! Small inputs, each of which shows one rule of Kubernetes.

use serde_json::{Value, json};

use super::run_in;
use crate::support::{RunOutput, assert_contains};

const GIB: u64 = 1 << 30;

fn run(line: &str) -> RunOutput {
    run_in("cases", line)
}

fn ask(line: &str) -> Value {
    run(&format!("{line} -o json")).json()
}

/// The row across the cluster of a namespace's queue.
fn namespace(file: &str, name: &str) -> Value {
    let list = ask(&format!("queues --file {file}"));
    let is_wanted =
        |row: &&Value| row["path"] == format!("root.{name}") && row["partition"].is_null();
    list["items"].as_array().unwrap().iter().find(is_wanted).unwrap().clone()
}

/// The `used` and `hard` of one term of a queue's quotas.
fn term(queue: &Value, name: &str) -> Value {
    let terms = queue["quotaTerms"].as_array().unwrap();
    let term = terms.iter().find(|term| term["term"] == name).unwrap();
    json!([term["used"], term["hard"]])
}

#[track_caller]
fn assert_held(line: &str, verdict: &str, code: &str, mention: &str) {
    let answer = ask(line);
    let said = json!([answer["verdict"], answer["reasons"][0]["code"], answer["starts"]["tasks"]]);
    assert_eq!(said, json!([verdict, code, 0]), "{}", answer["summary"]);
    assert_contains(answer["summary"].as_str().unwrap(), mention);
}

#[track_caller]
fn assert_starts(line: &str, pods: u64, of: u64) {
    let answer = ask(line);
    let said = json!([answer["starts"]["tasks"], answer["starts"]["of"]]);
    assert_eq!(said, json!([pods, of]), "{line}: {}", answer["summary"]);
}

#[apply(cli_test!)]
fn a_spent_term_on_limits_leaves_no_headroom_and_is_named() {
    let etl = namespace("limits-quota.json", "etl");
    assert_eq!(term(&etl, "limits.cpu"), json!([4000, 4000]));
    assert_eq!(etl["headroom"]["cpu"], 0);
    assert_eq!(etl["headroomTerm"]["cpu"], "limits.cpu");
    assert_contains(&run("queues etl --file limits-quota.json").done(), "limits.cpu");
}

#[apply(cli_test!)]
fn storage_is_a_term_of_the_quota_and_no_resource_of_pods() {
    let ml = namespace("storage-quota.json", "ml");
    assert_eq!(term(&ml, "requests.storage"), json!([300 * GIB, 500 * GIB]));
    assert_eq!([ml["used"].get("storage"), ml["headroom"].get("storage")], [None, None]);
}

#[apply(cli_test!)]
fn a_quota_refuses_a_pod_that_states_no_request_unless_a_limit_range_does() {
    let fit = "fit --manifest no-requests/job.yaml --file no-requests";
    assert_held(&format!("{fit}/quota.json"), "never", "quotaTerm", "quota");
    assert_starts(&format!("{fit}/quota-limitrange.json"), 4, 10);
}

#[apply(cli_test!)]
fn a_spent_cluster_quota_holds_new_pods_back() {
    let line = "fit --queue ml --request cpu=1 --file cluster-quota.json";
    assert_held(line, "waits", "quotaTerm", "team");
}

#[apply(cli_test!)]
fn only_the_scheduler_that_a_pod_names_can_start_it() {
    assert_held("why ml/train --file other-scheduler.json", "waits", "otherScheduler", "volcano");
}

#[apply(cli_test!)]
fn a_member_of_a_scheduling_group_waits_for_it() {
    assert_held("why ml/member --file scheduling-group.json", "waits", "schedulingGroup", "group");
}

#[apply(cli_test!)]
fn a_node_is_kept_for_a_nominee_of_higher_priority() {
    let line = "fit --queue ml --request cpu=4 --file nominated.json";
    assert_held(line, "waits", "reservedForOthers", "nominat");
}

#[apply(cli_test!)]
fn devices_that_a_claim_holds_are_used() {
    let nodes = ask("nodes --file dra-devices.json");
    let neuron = |figure: &str| nodes[figure]["aws.amazon.com/neuron"].as_u64();
    assert_eq!(["capacity", "used", "free"].map(neuron), [2, 2, 0].map(Some));
}

#[apply(cli_test!)]
fn the_devices_of_a_claim_that_the_file_lacks_are_said_to_be_unknown() {
    let notes = run("queues --file dra-claims.json").err;
    assert_contains(&notes.to_lowercase(), "claim");
    assert_contains(&notes, "unknown");
}

#[apply(cli_test!)]
fn headroom_leaves_out_control_plane_nodes() {
    assert_eq!(namespace("control-plane.json", "shop")["headroom"]["cpu"], 500);
    let page = run("queues shop --file control-plane.json").done();
    assert!(page.contains("0.5") && !page.contains("16.5"), "{page}");
}

#[apply(cli_test!)]
fn a_pod_that_is_being_resized_holds_the_largest_sum() {
    assert_eq!(namespace("resize-swap.json", "ml")["used"]["cpu"], 4000);
}

#[apply(cli_test!)]
fn fit_takes_daemon_sets_and_the_kinds_of_operators() {
    for (kind, pods) in [("daemonset", 2), ("jobset", 3), ("pytorch", 3), ("spark", 3)] {
        let files =
            format!("--file operator-kinds/nodes.csv --manifest operator-kinds/{kind}.yaml");
        assert_starts(&format!("fit {files}"), pods, pods);
    }
}

#[apply(cli_test!)]
fn fit_takes_helm_s_output_and_passes_over_a_test_hook() {
    let files = "--file several-workloads/nodes.csv --manifest several-workloads/rendered.yaml";
    assert_starts(&format!("fit {files}"), 2, 2);
}

#[apply(cli_test!)]
fn a_support_bundle_is_read_despite_an_unrelated_broken_file() {
    let run = run("nodes --file bundle -o json");
    assert_contains(&run.err, "volumes.yaml");
    let nodes = run.json();
    assert_eq!([&nodes["used"]["cpu"], &nodes["capacity"]["cpu"]], [1000, 4000]);
}

#[apply(cli_test!)]
fn kubectl_s_text_forms_are_named_with_the_command_that_works() {
    for (file, form) in [
        ("cluster-info-dump", "kubectl cluster-info dump"),
        ("custom-columns", "table"),
        ("describe", "kubectl describe"),
        ("show-labels", "table"),
    ] {
        let message = run(&format!("nodes --file text/{file}.txt")).failed(1);
        for part in [form, "kubectl get nodes,", "-o json"] {
            assert_contains(&message, part);
        }
    }
}
