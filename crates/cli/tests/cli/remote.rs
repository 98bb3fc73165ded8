//! `--server`, and the client behind it.

use std::time::Duration;

use allot_model::body::{Application, Node, TaskRequest};
use allot_model::query::{EventFilter, Paging};
use allot_model::report::{AppState, EventKind};
use allot_model::{NodeState, ResourceName};

use crate::support::api::ApiExt;
use crate::support::{RunOutput, Server, allot, assert_contains, run, run_on};

#[apply(cli_test!)]
fn a_server_gives_the_output_that_its_files_do() {
    let server = Server::start("--file cluster.yaml");
    for line in [
        "nodes",
        "nodes -l gpu!=t4 --sort -used:gpu -L gpu --resource cpu",
        "nodes --queue team --state ready --limit 1 --offset 1",
        "labels --partition gpu",
        "labels example.com/pool",
        "queues",
        "queues team --partition gpu -l gpu=t4",
        "apps --pending",
        "apps --queue team --state running --partition gpu --search ana",
        "partitions",
        "clusters",
        "events",
        "nodes --partition gpus",
        "queues teem",
    ] {
        for format in ["table", "json", "csv"] {
            let [local, remote] =
                ["--file cluster.yaml".into(), format!("--server {}", server.url())]
                    .map(|source| run(&format!("{line} -o {format} {source}")))
                    .map(|run| (run.status, run.out, run.err));
            assert_eq!(remote, local, "{line} -o {format}");
        }
    }
    let export = run(&format!("export --server {}", server.url())).done();
    assert_eq!(run_on("queues --file -", &export).done(), run("queues --file cluster.yaml").done());
}

#[apply(cli_test!)]
fn every_row_comes_however_many_pages_that_takes() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "nodes: [{name: n, count: 10050, resources: {cpu: 1}}]").unwrap();
    let server = Server::start(&format!("--file {}", file.path().display()));
    for (window, rows, last) in
        [("", 10_050, "n-10049"), ("--offset 7 --limit 10001", 10_001, "n-10007")]
    {
        let list = run(&format!("nodes -o json {window} --server {}", server.url())).json();
        let items = list["items"].as_array().unwrap();
        assert_eq!((items.len(), items[rows - 1]["name"].as_str()), (rows, Some(last)));
    }
}

#[apply(cli_test!)]
fn a_server_that_cannot_be_used_is_a_clear_failure() {
    let server = Server::start("--file cluster.yaml");
    let url = server.url();
    for (line, status, message) in [
        (format!("nodes --server {url} --demo"), 2, "cannot be used with"),
        (format!("serve --server {url}"), 2, "needs a cluster of its own"),
        (format!("nodes --server {}", server.address), 2, "must look like http://HOST:PORT"),
        (format!("nodes --server http://a:hunter2@{}", server.address), 2, "takes no user"),
        (format!("nodes --server {url} --cluster prod"), 1, "there is no cluster `prod`"),
        (format!("nodes --server {url}/elsewhere"), 1, "does not answer as Allot does"),
    ] {
        let error = run(&line).failed(status);
        assert_contains(&error, message);
        assert!(!error.contains("hunter2"));
    }
}

#[apply(cli_test!)]
fn the_client_takes_an_application_through_its_life() {
    let server = Server::scheduling();
    let client = server.client();
    let filter = EventFilter { app: Some("ml/a?b".into()), ..EventFilter::default() };

    let (id, queue, lease) = ("ml/a?b", Some("root.guest".parse().unwrap()), Some("1h".into()));
    let app = Application { id: id.into(), queue, lease, ..Application::default() };
    assert_eq!([true, false], [(); 2].map(|()| client.submit(&app).unwrap().is_new));

    let resources = [(ResourceName::cpu(), "1500m".into())].into();
    let selector = "zone in (c)".parse().unwrap();
    let tasks = TaskRequest {
        name: "w/1".into(),
        count: Some(3),
        resources,
        selector,
        ..TaskRequest::default()
    };
    assert_eq!(client.request(id, &tasks).unwrap().pending, 3);
    let labels = [("zone".parse().unwrap(), "c".into())].into();
    let node = Node { labels, resources: tasks.resources, ..Node::default() };
    assert_eq!(client.put_node("c3", &node).unwrap().tasks, 1);
    assert_eq!(client.cancel(id, "w/1", 1), Ok(1));
    let cordoned = Node { state: NodeState::Cordoned, ..node };
    assert_eq!(client.put_node("c3", &cordoned).unwrap().state, NodeState::Cordoned);

    let task = client.heartbeat(id, 0, Duration::ZERO).unwrap().tasks.items.remove(0);
    client.release(id, task.number, false).unwrap();
    assert_eq!(client.node("c3", Paging::ALL).unwrap().tasks.total, 0);
    assert_eq!(client.finish(id, false).unwrap().state, AppState::Finished);

    let events_after = |id| {
        client
            .events(&EventFilter { after: Some(id), ..filter.clone() }, Paging::ALL)
            .unwrap()
            .items
    };
    let placed = events_after(0).into_iter().find(|event| event.kind == EventKind::Placed).unwrap();
    assert_eq!(events_after(placed.id)[0].kind, EventKind::Released);

    client.remove_node("c3").unwrap();
    client.remove_app(id).unwrap();
    assert_eq!(client.app(id, Paging::ALL).unwrap_err().status(), Some(404));
}

#[apply(cli_test!)]
fn the_server_in_the_environment_is_asked_unless_a_flag_names_a_source() {
    let server = Server::start("--file cluster.yaml");
    for (line, file) in [("nodes", "cluster"), ("nodes --file scheduled.yaml", "scheduled")] {
        let mut command = allot(line);
        command.env("ALLOT_SERVER", server.url());
        assert_eq!(
            RunOutput::of(command, "").done(),
            run(&format!("nodes --file {file}.yaml")).done()
        );
    }
}
