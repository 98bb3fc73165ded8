//! `allot rmadmin`, held against what `yarn rmadmin` did.

use serde_json::Value;

use crate::run::{Run, allot, assert_contains, run};
use crate::serve::{Server, TOKEN};

const CLUSTER: &str = include_str!("../../crates/server/tests/rest/yarn/cluster.yaml");

/// A server of [`CLUSTER`], and the file that it has read.
fn serve() -> (Server, tempfile::NamedTempFile) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, CLUSTER).unwrap();
    let mut command = allot("serve --listen 127.0.0.1:0 --schedule --file");
    command.arg(file.path()).env("ALLOT_ADMIN_TOKEN", TOKEN);
    (Server::of(command), file)
}

/// As a script runs it, with the server and the token in its environment.
fn rmadmin(server: &Server, words: &[impl AsRef<std::ffi::OsStr>]) -> Run {
    let mut command = allot("rmadmin");
    command.args(words).env("ALLOT_SERVER", server.url()).env("ALLOT_TOKEN", TOKEN);
    Run::of(command, "")
}

/// Each item of the list at `place` in a route's reply, as the values at two places in it.
fn pairs(server: &Server, route: &str, place: &str, [key, value]: [&str; 2]) -> String {
    let reply = server.get(&format!("/ws/v1/cluster/{route}"));
    let reply: Value = serde_json::from_str(&reply).unwrap();
    let pair = |it: &Value| format!("{}={}", it.pointer(key).unwrap(), it.pointer(value).unwrap());
    let items = reply.pointer(place).unwrap().as_array().unwrap();
    items.iter().map(pair).collect::<Vec<_>>().join(" ").replace('"', "")
}

#[test]
fn the_transcript_replays() {
    let (server, _file) = serve();
    let transcript = include_str!("../fixtures/rmadmin/transcript.txt");
    let mut lines = transcript.lines().filter(|line| !line.starts_with('#'));
    while let Some((line, expected)) = lines.next().zip(lines.next()) {
        let words: Vec<String> = serde_json::from_str(line).unwrap();
        let Run { status, out, err } = rmadmin(&server, &words);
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

#[test]
fn refreshing_reads_the_file_again_and_keeps_the_labels() {
    let (server, file) = serve();
    rmadmin(&server, &["-addToClusterNodeLabels", "ssd"]).done();
    let ignored = rmadmin(&server, &["-replaceLabelsOnNode", "worker-0=ssd", "worker-1=ssd"]);
    assert_contains(&ignored.err, "`worker-1=ssd` and what follows is ignored");

    std::fs::write(&file, CLUSTER.replace("research, access: [gpu", "etl, access: [ssd")).unwrap();
    assert_eq!(rmadmin(&server, &["-refreshQueues"]).done(), "");
    assert_contains(&server.get("/api/v1/queues?partition=ssd"), "root.etl");
    assert_contains(&server.get("/api/v1/nodes?partition=ssd"), r#""total":1,"#);

    std::fs::write(&file, "queues: [{name: etl, max: lots}]").unwrap();
    assert!(rmadmin(&server, &["-refreshQueues"]).failed(255).starts_with("refreshQueues: "));
    assert_contains(&server.get("/api/v1/queues?partition=ssd"), "root.etl");

    let line = format!("rmadmin -removeFromClusterNodeLabels fpga --server {}", server.url());
    assert_contains(&run(&line).failed(255), "User dr.who not authorized");
}

#[test]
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
