//! Stores that releases have written, which every later one must open whole.

use std::fs::{self, File};
use std::path::Path;
use std::thread;
use std::time::Duration;

use allot_client::Client;
use allot_model::access::Role;
use allot_model::admin::{Edit, NodeSelection};
use allot_model::body::Application;
use allot_model::query::Paging;
use allot_model::report::{AppState, AuditFilter, AuditOutcome, TokenRequest};
use allot_model::{Params, ResourceName};
use rustix::process::{Pid, Signal, kill_process};

use super::{ServerDir, app, connected, label, nodes, populate, put_queue};
use crate::support::api::ApiExt;
use crate::support::{RunOutput, allot, assert_contains};

const STORES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/durable/stores");

/// The core-seconds that `u1` has ever used. Its work had ended when the store was written.
fn used_by_u1(client: &Client) -> u128 {
    let question = Params::default().plus("by", "user").plus("from", 0);
    let rows = client.usage(&question, Paging::ALL).unwrap().items;
    let row = rows.into_iter().find(|row| row.part.title() == "u1");
    row.map_or(0, |row| row.usage.amount_seconds.get(&ResourceName::cpu()))
}

#[apply(cli_test!)]
#[ignore = "it adds to the repository"]
fn write_the_store_of_this_format() {
    let dir = ServerDir::new();
    let mut command = dir.command();
    command.args(["--history-interval", "1s"]);
    let (server, client) = connected(command);

    client.submit(&Application { user: "u1".into(), ..app("past") }).unwrap();
    while used_by_u1(&client) == 0 {
        thread::sleep(Duration::from_millis(100));
    }
    client.finish("past", false).unwrap();
    populate(&client);
    client.edit(&put_queue("root.counted", "{closed: true, acl: {groups: [ops]}}").into()).unwrap();
    client
        .edit(&Edit::Cordon { nodes: NodeSelection::Names(vec!["joined".into()]) }.into())
        .unwrap();
    client.edit(&Edit::Rollback { version: 99 }.into()).unwrap_err();
    let request = TokenRequest {
        user: "ci".into(),
        role: Role::Submitter,
        groups: vec!["ops".into()],
        comment: String::new(),
        lifetime_seconds: None,
    };
    let secret = client.create_token(&request).unwrap().secret;

    // Only a server that is asked to stop saves the history of its last minute.
    kill_process(Pid::from_raw(server.id().cast_signed()).unwrap(), Signal::TERM).unwrap();
    File::open(dir.data()).unwrap().lock().unwrap();
    let (mut backup, copy) = (allot("admin backup --data"), dir.0.path().join("copy"));
    backup.arg(dir.data()).arg(&copy);
    RunOutput::of(backup, "").done();

    let store = fs::read(copy).unwrap();
    let format = u32::from_be_bytes(store[super::FORMAT_VERSION].try_into().unwrap());
    let folder = Path::new(STORES).join(format.to_string());
    fs::create_dir(&folder).expect("the store of a format is written once");
    fs::write(folder.join("allot.db"), store).unwrap();
    fs::write(folder.join("token"), secret + "\n").unwrap();
    fs::copy(dir.file(), folder.join("allot.yaml")).unwrap();
}

fn assert_opens_whole(folder: &Path) {
    let dir = ServerDir::restored(&fs::read(folder.join("allot.db")).unwrap());
    fs::copy(folder.join("allot.yaml"), dir.file()).unwrap();
    let (server, client) = dir.start();

    // One more version would mean that an unchanged file was taken for a changed one.
    let configuration = client.configuration(None).unwrap();
    assert_eq!(configuration.version, 5);
    for part in ["name: added", "cpu: 3", "closed: true", "groups: [ops]"] {
        assert_contains(&configuration.text, part);
    }
    assert_contains(&client.version(3, Paging::ALL).unwrap().difference.config, "name: added");
    assert_eq!(client.version(2, Paging::ALL).unwrap().difference.node_count, 8);

    assert_eq!(nodes(&client, "").unwrap().len(), 11);
    assert!(
        nodes(&client, "pool=moved").unwrap().iter().all(|node| node.partition.as_str() == "odd")
    );
    assert_eq!(nodes(&client, "zone=b").unwrap()[0].state.as_str(), "cordoned");
    client.put_node("to-come", &super::node("zone", "c")).unwrap();
    assert_eq!(nodes(&client, "rack=r1").unwrap().len(), 2);

    let detail = |id| client.app(id, Paging::ALL).unwrap();
    let mut numbers = Vec::from_iter(detail("running").tasks.items.iter().map(|task| task.number));
    numbers.sort();
    assert_eq!(numbers, [0, 2, 3]);
    assert_eq!((detail("waiting").app.running, detail("waiting").app.pending), (61, 9));
    assert_eq!(detail("ended").app.state, AppState::Failed);
    assert!(!client.submit(&app("running")).unwrap().is_new);

    let secret = fs::read_to_string(folder.join("token")).unwrap();
    let holder = Client::new(&server.url()).unwrap().with_token(&secret).unwrap();
    let who = holder.who_am_i().unwrap().identity.unwrap();
    assert_eq!((&*who.user, who.role, &*who.groups.concat()), ("ci", Role::Submitter, "ops"));
    for (outcome, edits) in [(AuditOutcome::Done, 4), (AuditOutcome::Refused, 1)] {
        let (outcome, search) = (Some(outcome), Some("admin/edits".into()));
        let filter = AuditFilter { outcome, search, ..AuditFilter::default() };
        assert_eq!(client.audit(&filter, Paging::ALL).unwrap().total, edits);
    }
    assert!(used_by_u1(&client) > 0);

    client.edit(&label(&["joined"], "rack", "r2").into()).unwrap();
    assert_eq!(client.edit(&Edit::Rollback { version: 1 }.into()).unwrap().version, 7);
    assert_eq!(client.overrides(Paging::ALL).unwrap().total, 0);
}

#[apply(cli_test!)]
fn the_store_of_every_format_opens_whole() {
    let dir = ServerDir::new();
    drop(dir.start());
    let header = fs::read(dir.database()).unwrap();
    let present = u32::from_be_bytes(header[super::FORMAT_VERSION].try_into().unwrap());
    assert!(present > 0);
    (1..=present)
        .for_each(|format| assert_opens_whole(&Path::new(STORES).join(format.to_string())));
}
