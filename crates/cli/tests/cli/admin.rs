//! `allot admin`, against a running server.

use serde_json::json;

use crate::support::{RunOutput, Server, TOKEN, allot, assert_contains, run};

fn admin_on(server: &Server, line: &str, input: &str) -> RunOutput {
    let mut command = allot(&format!("admin {line} --server {}", server.url()));
    command.env("ALLOT_TOKEN", TOKEN);
    RunOutput::of(command, input)
}

#[apply(cli_test!)]
fn nodes_are_labelled_moved_and_moved_back_under_a_base_path() {
    let server = Server::scheduling_with("--base-path /allot");
    let admin = |line: &str| admin_on(&server, line, "");
    let count = |filter: &str| {
        run(&format!("nodes {filter} -o json --server {}", server.url())).json()["total"].clone()
    };
    let label = admin("label c1 later rack=r1 zone- -m racked");
    assert_contains(&label.err, "keeps nothing of its own");
    assert_contains(&label.done(), "Version 2 is in force.");
    assert_contains(&admin("label c1 rack=r1").done(), "version 2 stays");
    admin("partition add fast --shared").done();

    let preview = admin("partition assign fast -l rack=r1 --dry-run").done();
    assert_contains(&preview, "Queues, before any waiting work starts");
    assert_contains(&preview, "rack=r1, zone- → in fast, rack=r1, zone-");
    assert_eq!(count("--partition fast"), 0);
    assert_eq!(admin("partition assign fast -l rack=r1 -o json").json()["version"], 4);
    admin("cordon -l rack").done();
    assert_eq!(count("--partition fast --state cordoned"), 1);
    assert_contains(&admin("overrides").done(), "in fast, cordoned, rack=r1, zone-");
    assert_contains(&admin("overrides -o csv").done(), "\nlater,false,");

    for line in ["uncordon c1", "partition unassign c1", "partition remove fast", "reset c1"] {
        assert_eq!(admin(&format!("{line} -o json")).json()["changed"], true, "{line}");
    }
    assert_eq!(count("-l rack"), 0);
    admin("rollback 4").done();
    assert_eq!(count("--partition fast --state ready"), 1);
    assert_contains(&admin("history").done(), "10 versions.");
    assert_contains(&admin("history 2").done(), "Why: racked");
    assert_contains(&admin("cordon later --known").failed(1), "later");
    assert_contains(&admin("backup copy.db").failed(1), "keeps nothing");
}

#[apply(cli_test!)]
fn the_configuration_is_edited_and_backed_up() {
    let folder = tempfile::tempdir().unwrap();
    let [data, copy] = ["data", "copy"].map(|name| folder.path().join(name).display().to_string());
    let server = Server::scheduling_with(&format!("--data {data}"));
    let admin = |line: &str| admin_on(&server, line, "");
    let edited = admin("config").done().replace("name: guest", "name: renamed");
    assert_contains(
        &admin_on(&server, "apply - --dry-run", &edited).done(),
        "+      - name: renamed",
    );

    let close = admin("queue close guest");
    assert_eq!((close.status, close.err.as_str()), (0, ""));
    assert_contains(&admin_on(&server, "apply -", &edited).failed(1), "changed after version 1");
    admin("queue open guest").done();
    admin_on(&server, "apply - --base 3", &edited).done();
    admin("queue remove renamed").done();
    assert_contains(&admin_on(&server, "apply -", "queues: 3").failed(1), "standard input:1:");

    std::fs::create_dir(&copy).unwrap();
    for backup in [format!("--server {}", server.url()), format!("--data {data}")] {
        let mut command = allot(&format!("admin backup {copy}/allot.db {backup}"));
        command.env("ALLOT_TOKEN", TOKEN);
        RunOutput::of(command, "").done();
        let restored = Server::scheduling_with(&format!("--data {copy}"));
        let versions = admin_on(&restored, "history -o json", "").json();
        assert_eq!([&versions["total"], &versions["durable"]], [&json!(5), &json!(true)]);
        drop(restored);
        std::fs::remove_dir_all(&copy).and_then(|()| std::fs::create_dir(&copy)).unwrap();
    }
    let onto_itself = run(&format!("admin backup {data}/allot.db --data {data}"));
    assert_contains(&onto_itself.failed(1), "the store's own folder");
    assert_contains(
        &run(&format!("admin history --server {}", server.url())).failed(1),
        "ALLOT_TOKEN",
    );
}

#[apply(cli_test!)]
fn bad_usage_is_refused_before_any_server_is_asked() {
    for (line, cause) in [
        ("cordon n1", "--server"),
        ("cordon", "name some nodes"),
        ("cordon n1 -l a", "not both"),
        ("cordon --selector=", "every node"),
        ("label n1", "give a label"),
        ("label a=b", "name some nodes"),
        ("label n1 a=b n2", "`n2`"),
        ("label n1 a=b a-", "twice"),
        ("label n1 /=b", "`/=b`"),
    ] {
        assert_contains(&run(&format!("admin {line}")).failed(2), cause);
    }
}
