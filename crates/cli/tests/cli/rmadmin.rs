//! `allot rmadmin`, compared with what `yarn rmadmin` did.

use std::ffi::OsStr;

use serde_json::Value;

use crate::support::{RunOutput, Server, TOKEN, allot, assert_contains, run};

const CLUSTER: &str = "../../crates/server/tests/rest/yarn/cluster.yaml";

fn serve(file: impl AsRef<OsStr>) -> Server {
    let mut command = allot("serve --listen 127.0.0.1:0 --schedule --file");
    command.arg(file).env("ALLOT_ADMIN_TOKEN", TOKEN);
    Server::of(command)
}

/// A `capacity-scheduler.xml` with one queue, which may use `label`.
fn configuration(label: &str) -> String {
    let settings =
        [("queues", "etl"), ("etl.capacity", "100"), ("etl.accessible-node-labels", label)];
    let properties = settings.map(|(key, value)| {
        let name = format!("<name>yarn.scheduler.capacity.root.{key}</name>");
        format!("<property>{name}<value>{value}</value></property>")
    });
    format!("<configuration>{}</configuration>", properties.concat())
}

/// Runs `allot rmadmin` as a script does, with the server and the token in its environment.
fn rmadmin(server: &Server, words: &[impl AsRef<OsStr>]) -> RunOutput {
    let mut command = allot("rmadmin");
    command.args(words).env("ALLOT_SERVER", server.url()).env("ALLOT_TOKEN", TOKEN);
    RunOutput::of(command, "")
}

/// Each item of the list at `place` in a route's reply, as the values at two places in it.
fn pairs(server: &Server, route: &str, place: &str, [key, value]: [&str; 2]) -> String {
    let reply = server.get(&format!("/ws/v1/cluster/{route}"));
    let reply: Value = serde_json::from_str(&reply).unwrap();
    let pair = |it: &Value| format!("{}={}", it.pointer(key).unwrap(), it.pointer(value).unwrap());
    let items = reply.pointer(place).unwrap().as_array().unwrap();
    items.iter().map(pair).collect::<Vec<_>>().join(" ").replace('"', "")
}

#[apply(cli_test!)]
fn the_transcript_replays() {
    let server = serve(CLUSTER);
    let transcript = include_str!("rmadmin-transcript.txt");
    let mut lines = transcript.lines().filter(|line| !line.starts_with('#'));
    while let Some((line, expected)) = lines.next().zip(lines.next()) {
        let words: Vec<String> = serde_json::from_str(line).unwrap();
        let RunOutput { status, out, err } = rmadmin(&server, &words);
        let error = err.lines().find(|line| !line.starts_with("warning: ")).unwrap_or_default();
        let expected = expected.replace("java.io.IOException: ", "");
        assert_eq!(format!("{status} {out}{error}").trim_end(), expected, "{line}");
    }
    // What the ResourceManager had at the end.
    assert_eq!(
        pairs(&server, "get-node-labels", "/nodeLabelInfo", ["/name", "/exclusivity"]),
        "fpga=true gpu=true highmem=false quoted=true spot=false ssd=true"
    );
    let parts = ["/key", "/value/nodeLabelInfo/0/name"];
    assert_eq!(
        pairs(&server, "get-node-to-labels", "/nodeToLabels/entry", parts),
        "gpu-lost:0=quoted highmem-0:0=highmem highmem-1:0=ssd highmem-1:8041=ssd \
         worker-0:0=ssd worker-0:8041=ssd worker-1:8041=spot"
    );
}

#[apply(cli_test!)]
fn refreshing_reads_the_file_again_and_keeps_the_labels() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("nodes.csv", "name,cpu\nh1:8041,4\nh2:8041,4\n");
    write("capacity-scheduler.xml", &configuration("gpu"));
    let server = serve(folder.path());
    rmadmin(&server, &["-addToClusterNodeLabels", "ssd(exclusive=false)"]).done();
    let unquoted = rmadmin(&server, &["-replaceLabelsOnNode", "h1=ssd", "h2=ssd"]);
    assert_contains(&unquoted.err, "`h2=ssd` and what follows is ignored");

    write("capacity-scheduler.xml", &configuration("ssd"));
    assert_eq!(rmadmin(&server, &["-refreshQueues"]).done(), "");
    write("capacity-scheduler.xml", "<configuration>");
    assert!(rmadmin(&server, &["-refreshQueues"]).failed(255).starts_with("refreshQueues: "));
    let refused = rmadmin(&server, &["-removeFromClusterNodeLabels", "ssd"]).failed(255);
    assert_contains(&refused, "queue=root.etl is using this label");
    let parts = ["/key", "/value/nodeLabelInfo/0/exclusivity"];
    let labelled = pairs(&server, "get-node-to-labels", "/nodeToLabels/entry", parts);
    assert_eq!(labelled, "h1:0=false h1:8041=false");

    let line = format!("rmadmin -removeFromClusterNodeLabels gpu --server {}", server.url());
    assert_contains(&run(&line).failed(255), "User dr.who not authorized");
}

#[apply(cli_test!)]
fn help_and_misuse_need_no_server() {
    for line in ["rmadmin -help", "rmadmin --help", "help rmadmin"] {
        assert_contains(&run(line).done(), "-replaceLabelsOnNode <\"node1[:port]=label1");
    }
    let one = run("rmadmin -help -refreshQueues").done();
    assert_eq!(one, "Usage: allot rmadmin [-refreshQueues]\n");
    for (line, message) in [
        ("", "Usage: allot rmadmin"),
        ("-refreshQueues", "refreshQueues: name the server with --server URL, or in ALLOT_SERVER"),
        ("-refreshQueues now", "refreshQueues: Takes no arguments"),
        ("-refreshQueues --server", "Missing argument for option: --server"),
        ("-refreshNodes", "refreshNodes: Unknown command"),
    ] {
        assert_contains(&run(&format!("rmadmin {line}")).failed(255), message);
    }
}
