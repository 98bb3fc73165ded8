//! What a restart keeps, and what it takes from the server's file.

use std::fs;
use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use allot_model::admin::Edit;
use allot_model::body::Application;
use allot_model::query::Paging;
use allot_model::report::TaskRow;

use super::{CLUSTER, ServerDir, app, batch, label, nodes, populate, put_queue, state, tasks};
use crate::support::api::ApiExt;
use crate::support::{RunOutput, Server, TOKEN, allot, assert_contains};

#[apply(cli_test!)]
fn the_store_wins_while_the_file_is_unchanged_and_a_changed_file_is_a_version() {
    let dir = ServerDir::new();
    let (server, client) = dir.start();
    populate(&client);
    client.remove_node("moved-5").unwrap();
    let before = state(&client);
    drop(server);

    // Neither a comment nor a new date is a change.
    fs::write(dir.file(), format!("# Read me.\n{CLUSTER}")).unwrap();
    let (server, client) = dir.start();
    assert_eq!(state(&client), before);
    let running = client.app("running", Paging::ALL).unwrap().tasks.items;
    drop(server);

    let changed = CLUSTER.replace("{name: counted}", "{name: from-file}");
    fs::write(dir.file(), changed + "  - {name: listed, resources: {cpu: 1}}\n").unwrap();
    let (server, client) = dir.start();
    let configuration = client.configuration(None).unwrap();
    assert_eq!(configuration.version, 4);
    assert_contains(&configuration.text, "name: from-file");
    assert!(!configuration.text.contains("name: added"), "{}", configuration.text);
    let names = |selector| -> Vec<_> {
        nodes(&client, selector).unwrap().into_iter().map(|node| node.name).collect()
    };
    assert_eq!([names("zone=b"), names("rack=r1")], [["joined"], ["worker-0"]]);
    assert_eq!(names("!pool,!zone"), ["listed"]);
    assert_eq!(client.node("moved-0", Paging::ALL).unwrap().node.partition.as_str(), "odd");
    let places = |tasks: &[TaskRow]| -> Vec<_> {
        tasks.iter().map(|task| (task.number, task.node.clone())).collect()
    };
    assert_eq!(places(&client.app("running", Paging::ALL).unwrap().tasks.items), places(&running));

    // A changed file is applied only once, so a restart does not undo a rollback of it.
    client.edit(&Edit::Rollback { version: 3 }.into()).unwrap();
    let rolled_back = state(&client);
    assert_contains(&rolled_back, "name: added");
    drop(server);
    assert_eq!(state(&dir.start().1), rolled_back);
}

#[apply(cli_test!)]
fn a_changed_file_that_cannot_be_applied_stops_the_server_and_the_old_one_still_serves() {
    let dir = ServerDir::new();
    let (server, client) = dir.start();
    populate(&client);
    let before = state(&client);
    drop(server);

    fs::write(dir.file(), CLUSTER.replace("{name: counted}", "{name: counted, access: [gone]}"))
        .unwrap();
    assert_contains(&RunOutput::of(dir.command(), "").failed(1), "gone");
    fs::write(dir.file(), CLUSTER).unwrap();
    assert_eq!(state(&dir.start().1), before);
}

#[apply(cli_test!)]
fn a_write_that_is_sent_again_after_a_restart_is_known() {
    let dir = ServerDir::new();
    let (server, client) = dir.start();
    populate(&client);
    let before = state(&client);
    let cursor = client.heartbeat("running", 0, Default::default()).unwrap().cursor;
    drop(server);

    let (_server, client) = dir.start();
    assert!(!client.submit(&app("running")).unwrap().is_new);
    assert!(!client.submit(&app("ended")).unwrap().is_new);
    client.request("running", &tasks("more", 2)).unwrap();
    client.release("running", 1, false).unwrap();
    assert!(!client.edit(&put_queue("root.added", "max: {cpu: 3}").into()).unwrap().changed);
    let other = Application { priority: 1, ..app("running") };
    assert_eq!(client.submit(&other).unwrap_err().status(), Some(409));
    assert_eq!(client.request("running", &tasks("more", 3)).unwrap_err().status(), Some(409));
    assert_eq!(state(&client), before);

    // An application master that resumes from its old cursor gets the events that follow.
    client.release("running", 0, false).unwrap();
    let beat = client.heartbeat("running", cursor, Default::default()).unwrap();
    assert!(beat.cursor > cursor && !beat.events.is_empty(), "{beat:?}");
}

#[apply(cli_test!)]
fn a_file_s_applications_are_submitted_once() {
    let dir = ServerDir::new();
    let apps = "applications:
      - {id: removed, queue: work, tasks: [{resources: {cpu: 1}}]}
      - {id: stays, queue: work, tasks: [{resources: {cpu: 1}}]}\n";
    fs::write(dir.file(), [CLUSTER, apps].concat()).unwrap();
    let (server, client) = dir.start();
    client.remove_app("removed").unwrap();
    let before = state(&client);
    assert_contains(&before, "stays Running");
    drop(server);
    assert_eq!(state(&dir.start().1), before);
}

#[apply(cli_test!)]
fn a_backup_taken_during_writes_opens_whole() {
    let dir = ServerDir::new();
    let (server, client) = dir.start();
    populate(&client);
    let step = |step: u64| {
        let queue = put_queue("root.counted", &format!("maxApplications: {step}"));
        client.edit(&batch([label(&["moved-0"], "step", step), queue])).unwrap();
    };
    step(1);

    let is_done = AtomicBool::new(false);
    let backups = thread::scope(|scope| {
        scope.spawn(|| (2..).take_while(|_| !is_done.load(Ordering::Relaxed)).for_each(step));
        let taken = scope.spawn(|| {
            let mut fetched = Vec::new();
            client.backup().unwrap().read_to_end(&mut fetched).unwrap();
            let saved = ["--server", "--data"].map(|flag| {
                let mut command = allot(&format!("admin backup {flag}"));
                command.arg(if flag == "--data" { dir.data() } else { server.url().into() });
                let to = dir.0.path().join(format!("backup{flag}"));
                command.arg(&to).env("ALLOT_TOKEN", TOKEN);
                RunOutput::of(command, "").done();
                fs::read(to).unwrap()
            });
            [&[fetched][..], &saved].concat()
        });
        let backups = taken.join();
        is_done.store(true, Ordering::Relaxed);
        backups.unwrap()
    });

    for backup in backups {
        let dir = ServerDir::restored(&backup);
        let (_server, copy) = dir.start();
        let configuration = copy.configuration(None).unwrap();
        let step = configuration.version - 3;
        assert_contains(&configuration.text, &format!("maxApplications: {step}\n"));
        assert_eq!(nodes(&copy, &format!("step={step}")).unwrap().len(), 1);
        assert_eq!(copy.app("running", Paging::ALL).unwrap().app.running, 3);
        assert!(copy.submit(&app("next")).unwrap().is_new);
    }
}

#[apply(cli_test!)]
fn without_a_store_the_server_and_each_answer_say_that_nothing_is_kept() {
    let server = Server::scheduling();
    assert!(!server.client().edit(&label(&["c1"], "rack", "r1").into()).unwrap().durable);
    assert_contains(&server.stop(), "--data");
}
