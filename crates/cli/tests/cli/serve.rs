//! `allot serve`, on a real socket.

use std::io::BufRead;
use std::net::TcpListener;

use allot_model::body::Node;

use crate::support::api::ApiExt;
use crate::support::{RunOutput, Server, TOKEN, allot, assert_contains, read_all, run};

#[apply(cli_test!)]
fn the_command_line_and_the_api_give_the_same_bytes() {
    let server = Server::start("--file cluster.yaml");
    for (line, route) in [
        ("nodes", "nodes?"),
        ("nodes -l gpu!=t4 --sort -used:cpu", "nodes?selector=gpu!%3Dt4&sort=-used:cpu"),
        ("nodes --queue team --state ready -L gpu", "nodes?queue=team&state=ready&column=gpu"),
        ("nodes --limit 2 --offset 1", "nodes?limit=2&offset=1"),
        ("labels --partition gpu", "labels?partition=gpu"),
        ("labels example.com/pool", "labels/example.com%2Fpool?"),
        ("queues", "queues?"),
        (
            "queues team --partition gpu -l gpu=t4",
            "queues?queue=team&partition=gpu&selector=gpu%3Dt4",
        ),
        ("apps --queue open --state waiting", "apps?queue=open&state=waiting"),
        ("apps --partition gpu --search ana", "apps?partition=gpu&search=ana"),
        ("partitions", "partitions?"),
        ("clusters", "clusters?"),
    ] {
        let printed = |format| run(&format!("{line} --file cluster.yaml -o {format}")).done();
        assert_eq!(printed("json"), server.get(&format!("/api/v1/{route}")) + "\n", "{line}");
        assert_eq!(printed("csv"), server.get(&format!("/api/v1/{route}&format=csv")), "{line}");
    }
}

#[apply(cli_test!)]
fn the_demo_is_ready_once_its_address_is_printed() {
    let server = Server::start("--demo --demo-nodes 30");
    assert_eq!([server.get("/readyz"), server.get("/healthz")], ["ok\n", "ok\n"]);
    assert_contains(&server.get("/api/v1/nodes"), r#"{"total":30,"#);
    assert_contains(
        &server.get("/metrics"),
        r#"allot_label_used{cluster="demo",key="node.kubernetes.io/instance-type""#,
    );
}

#[apply(cli_test!)]
fn with_no_token_given_it_makes_one_and_prints_the_link() {
    let mut server = Server::start("--file scheduled.yaml --schedule");
    let mut line = String::new();
    server.out.read_line(&mut line).unwrap();
    let (start, token) = line.trim_end().split_once("/sign-in?token=").unwrap();
    assert!(start.ends_with(&server.url()) && token.len() >= 32, "{line}");
    assert_eq!(server.client().put_node("new", &Node::default()).unwrap_err().status(), Some(401));
    let node = server.client().with_token(token).unwrap().put_node("new", &Node::default());
    assert_eq!(node.unwrap().name, "new");
}

#[apply(cli_test!)]
fn a_token_that_was_given_is_never_printed_and_must_fit_a_header() {
    let mut server = Server::scheduling();
    server.process.kill().unwrap();
    assert_eq!(read_all(&mut server.out), "");
    assert!(!server.stop().contains(TOKEN));

    let mut command = allot("serve --demo --listen 127.0.0.1:0");
    command.env("ALLOT_ADMIN_TOKEN", "two words");
    assert_contains(&RunOutput::of(command, "").failed(2), "ALLOT_ADMIN_TOKEN: a token is made of");
}

#[apply(cli_test!)]
fn a_live_source_is_not_scheduled() {
    let other = Server::start("--file cluster.yaml");
    let error = run(&format!("serve --listen 127.0.0.1:0 --schedule --yarn {}", other.url()));
    assert_contains(
        &error.failed(2),
        "--schedule is for --file, --kube and --demo; cluster `yarn`",
    );
}

#[apply(cli_test!)]
fn a_busy_port_is_a_clear_failure() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let error = run(&format!("serve --demo --listen {address}")).failed(1);
    assert_contains(&error, &format!("cannot listen on {address}: the port is in use"));
}
