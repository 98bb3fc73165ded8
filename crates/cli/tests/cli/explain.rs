//! `why`, `fit` and `whatif`.

use crate::support::{RunOutput, Server, allot, assert_contains, run, run_on, run_with};

const FILE: &str = "--file waiting.yaml";
const POD: &str = "
apiVersion: v1
kind: Pod
metadata: {name: p, namespace: open}
spec: {containers: [{name: c, resources: {requests: {cpu: 20}}}]}
";

/// Runs `line` as a shell would read it.
fn run_quoted(line: &str) -> RunOutput {
    let mut command = allot("");
    command.args(shlex::split(line).unwrap());
    RunOutput::of(command, "")
}

/// The commands that an answer offers, without the program's name.
fn offered(answer: &str) -> Vec<String> {
    let joined = answer.replace("\\\n", "");
    joined.lines().filter_map(|line| line.trim().strip_prefix("allot ")).map(Into::into).collect()
}

#[apply(cli_test!)]
fn why_gives_a_sentence_then_the_evidence_then_what_would_start_it() {
    let answer = run(&format!("why {FILE} ml/tune")).done();
    let mut rest = answer.as_str();
    assert!(rest.starts_with("It waits: "), "{answer}");
    for part in [
        "CPU: limit 10, used 8, left 2, needed 4, short by 2\n",
        "Held by: root.team.a (8 CPU)\n",
        "\nAsks for  2 tasks, each of 4 CPU\n",
        "\n      4  All nodes\n  -1  3  In default\n  -1  2  Ready (1 cordoned)\n",
        "allot whatif --change 'max root.team cpu=12' --file waiting.yaml\n",
    ] {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("`{part}`:\n{answer}")).1;
    }
    assert_eq!(
        run(&format!("why ml/train {FILE}")).done(),
        "Nothing waits: all its tasks have started.\n"
    );
}

#[apply(cli_test!)]
fn each_command_that_is_offered_starts_the_work() {
    for line in [
        "why ml/tune",
        "why slip",
        "why render",
        "fit --queue open --request cpu=12 --count 3 --gang",
        "fit --queue team.a --request cpu=12 -l zone=west",
        "fit --queue open --request gpu=1 --partition gpu",
    ] {
        let commands = offered(&run(&format!("{line} {FILE}")).done());
        assert!(!commands.is_empty(), "{line}");
        for command in commands {
            let answer = run_quoted(&format!("{command} -o json")).json();
            let verdict = answer.get("verdict").unwrap_or(&answer["apps"][0]["after"]);
            assert_eq!(verdict, "starts", "{line}: {command}");
        }
    }
}

#[apply(cli_test!)]
fn a_pod_is_offered_a_change_to_its_manifest_that_starts_it() {
    let line = format!("fit --manifest - {FILE}");
    let answer = run_on(&line, POD).done();
    assert_contains(&answer, "resources:\n         requests:\n           cpu: \"16\"\n");
    let changed = run_on(&format!("{line} -o json"), &POD.replace("cpu: 20", "cpu: 16"));
    assert_eq!(changed.json()["verdict"], "starts");
}

#[apply(cli_test!)]
fn a_bare_gpu_means_nvidias_where_there_are_several_kinds() {
    let cluster = "
queues: [{name: open}]
nodes:
  - {name: amd, resources: {cpu: 8, amd.com/gpu: 2}}
  - {name: nvidia, resources: {cpu: 8, nvidia.com/gpu: 2}}
";
    for (request, node) in [("gpu=1", "nvidia"), ("amd.com/gpu=1", "amd")] {
        let fit =
            run_on(&format!("fit --queue open --request {request} -o json --file -"), cluster);
        assert!(!fit.err.contains("warning"), "{request}: {}", fit.err);
        let answer = fit.json();
        assert_eq!(answer["verdict"], "starts", "{request}");
        assert_eq!(answer["starts"]["nodes"][0]["node"], node, "{request}");
    }
}

#[apply(cli_test!)]
fn why_alone_groups_all_that_waits() {
    let answer = run(&format!("why {FILE}")).done();
    assert_contains(&answer, "    2  The CPU max of root.team across the cluster\n");
    assert_contains(&answer, "    1  Selectors that match no node (never starts)\n");
    let offered = offered(&answer);
    assert_eq!(offered[1..], [format!("why ml/tune {FILE}")]);
    assert_contains(&run(&offered[0]).done(), "ml/tune");
}

#[apply(cli_test!)]
fn what_if_shows_only_what_would_differ() {
    let answer = run_with(&format!("whatif {FILE} --change"), "max team cpu=12").done();
    assert!(answer.starts_with("1 application would start.\n"), "{answer}");
    assert_contains(&answer, "root.team.b on gpu\n    CPU     max 10 → 12, headroom 2 → 4\n");
    assert!(!answer.contains("root.open") && !answer.contains("Memory"), "{answer}");
    let same = run_on(&format!("whatif {FILE} --with -"), "queues: [{name: open}]").done();
    assert!(same.starts_with("Nothing would differ"), "{same}");
}

#[apply(cli_test!)]
fn answers_keep_within_80_columns() {
    let waiting = run("apps --demo --pending -o json").json();
    let ids = waiting["items"].as_array().unwrap().iter().take(3).map(|app| &app["id"]);
    let others = ["why", "whatif --change 'drain topology.kubernetes.io/zone' --limit 20"];
    for line in ids.map(|id| format!("why {id}")).chain(others.map(Into::into)) {
        let answer = run_quoted(&format!("{line} --demo")).done();
        assert!(answer.lines().all(|line| line.chars().count() <= 80), "{answer}");
    }
}

#[apply(cli_test!)]
fn a_server_and_its_api_give_the_answers_that_its_files_do() {
    let server = Server::start(FILE);
    for (line, route) in [
        ("why", "bottlenecks?"),
        ("why ml/tune", "apps/ml/tune/why?"),
        (
            "fit --queue open --request cpu=12 --count 3 --gang --user u",
            "fit?queue=open&request=cpu=12&count=3&gang=true&user=u",
        ),
        ("whatif --change 'drain zone=east'", "whatif?change=drain+zone=east"),
    ] {
        for format in ["json", "csv"] {
            let [local, remote] = [FILE.into(), format!("--server {}", server.url())]
                .map(|source| run_quoted(&format!("{line} -o {format} {source}")).done());
            assert_eq!(remote, local, "{line} -o {format}");
            let api = server.get(&format!("/api/v1/{route}&format={format}"));
            assert_eq!(api.trim_end(), local.trim_end(), "{route}");
        }
    }
    for (line, input) in [
        ("fit --manifest - -o json", POD),
        ("fit --manifest -", "tasks: 3"),
        ("whatif --with -", "queues: [{name: team, max: 0}]"),
        ("whatif --with -", "queues: [{name: team, mx: 0}]"),
        ("whatif --with -", ""),
        ("why ml/tume", ""),
    ] {
        let [local, remote] = [FILE.into(), format!("--server {}", server.url())]
            .map(|source| run_on(&format!("{line} {source}"), input))
            .map(|run| (run.status, run.out, run.err));
        assert_eq!(remote, local, "{line}");
    }
}

#[apply(cli_test!)]
fn a_bad_question_fails_and_says_where() {
    for (line, status, message) in [
        ("why ml/tume", 1, "did you mean `ml/tune`?"),
        ("why ml/tune --limit 1", 2, "cannot be used with"),
        ("fit --queue open", 2, "--request"),
        ("fit --queue opne --request cpu=1", 1, "did you mean `root.open`?"),
        ("fit --manifest none.yaml", 1, "cannot read none.yaml"),
        ("fit --manifest waiting.yaml --count 2", 2, "cannot be used with"),
        ("whatif", 2, "--change"),
        ("whatif --change 'max team'", 2, "write it as `max QUEUE VALUE`"),
        ("whatif --change 'drain node c9'", 2, "`drain node c9`: there is no node"),
        ("whatif --with - --file -", 2, "only one flag can read standard input"),
    ] {
        assert_contains(&run_quoted(&format!("{line} {FILE}")).failed(status), message);
    }
}
