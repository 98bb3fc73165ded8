//! `allot serve --data`: every write that a server acknowledged survives a restart.

mod crash_recovery;
#[cfg(target_os = "linux")]
mod disk;
#[cfg(unix)]
mod releases;
mod restarts;
mod unusable_store;

use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::process::Command;

use allot_client::{Client, Error};
use allot_model::admin::{Batch, Edit, NodeSelection};
use allot_model::body::{Application, Node, TaskRequest};
use allot_model::query::{AppFilter, NodeFilter, NodeOrder, Paging};
use allot_model::report::NodeRow;
use allot_model::{ResourceName, format};
use tempfile::TempDir;

use crate::support::api::ApiExt;
use crate::support::{Server, TOKEN, allot};

const CLUSTER: &str = "\
partitions: [{name: even}, {name: odd}]
queues: [{name: work}, {name: counted}]
nodes:
  - {name: worker, count: 4, labels: {pool: work}, resources: {cpu: 16}}
  - {name: moved, count: 6, labels: {pool: moved}, resources: {cpu: 1}}
";

/// Where the header of a store has its format version.
const FORMAT_VERSION: Range<usize> = 60..64;

/// A folder with a cluster's file, and the place for its store.
struct ServerDir(TempDir);

impl ServerDir {
    fn new() -> Self {
        let dir = Self(TempDir::new().unwrap());
        fs::write(dir.file(), CLUSTER).unwrap();
        dir
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("allot.yaml")
    }

    fn data(&self) -> PathBuf {
        self.0.path().join("data")
    }

    fn database(&self) -> PathBuf {
        self.data().join("allot.db")
    }

    /// A site whose store is a backup.
    fn restored(backup: &[u8]) -> Self {
        let dir = Self::new();
        fs::create_dir(dir.data()).unwrap();
        fs::write(dir.database(), backup).unwrap();
        dir
    }

    fn command(&self) -> Command {
        let mut command = allot("serve --listen 127.0.0.1:0 --schedule --file");
        command.arg(self.file()).arg("--data").arg(self.data()).env("ALLOT_ADMIN_TOKEN", TOKEN);
        command
    }

    /// Dropping the server kills it, with no chance to tidy up.
    fn start(&self) -> (Server, Client) {
        connected(self.command())
    }
}

fn connected(command: Command) -> (Server, Client) {
    let server = Server::of(command);
    let client = server.client();
    (server, client)
}

fn label(names: &[&str], key: &str, value: impl ToString) -> Edit {
    Edit::Label {
        nodes: NodeSelection::Names(names.iter().map(|&name| name.into()).collect()),
        set: [(key.parse().unwrap(), value.to_string())].into(),
        remove: Vec::new(),
    }
}

fn put_queue(path: &str, settings: &str) -> Edit {
    Edit::PutQueue { path: path.parse().unwrap(), settings: settings.into() }
}

fn batch(edits: impl IntoIterator<Item = Edit>) -> Batch {
    Batch { edits: edits.into_iter().collect(), ..Batch::default() }
}

fn node(key: &str, value: impl ToString) -> Node {
    let labels = [(key.parse().unwrap(), value.to_string())].into();
    Node { labels, resources: [(ResourceName::cpu(), "1".into())].into(), ..Node::default() }
}

/// A request for `count` cores on the workers.
fn tasks(name: &str, count: u32) -> TaskRequest {
    TaskRequest {
        name: name.into(),
        count: Some(count),
        resources: [(ResourceName::cpu(), "1".into())].into(),
        selector: "pool=work".parse().unwrap(),
        ..TaskRequest::default()
    }
}

/// An application of two tasks, which may ask for more.
fn app(id: &str) -> Application {
    Application {
        id: id.into(),
        queue: "root.work".parse().ok(),
        lease: Some("99years".into()),
        tasks: vec![tasks("first", 2)],
        ..Application::default()
    }
}

fn nodes(client: &Client, selector: &str) -> Result<Vec<NodeRow>, Error> {
    let filter = NodeFilter { selector: selector.parse().unwrap(), ..NodeFilter::default() };
    Ok(client.nodes(&filter, &NodeOrder::default(), Paging::ALL)?.items)
}

/// One write of each kind that a store keeps.
fn populate(client: &Client) {
    let assign = Edit::Assign {
        nodes: NodeSelection::Selector("pool=moved".parse().unwrap()),
        partition: "odd".parse().unwrap(),
    };
    client.edit(&batch([assign, label(&["worker-0", "to-come"], "rack", "r1")])).unwrap();
    client.edit(&put_queue("root.added", "max: {cpu: 3}").into()).unwrap();
    client.put_node("joined", &node("zone", "b")).unwrap();
    client.submit(&app("running")).unwrap();
    client.request("running", &tasks("more", 2)).unwrap();
    client.release("running", 1, false).unwrap();
    client.submit(&Application { tasks: vec![tasks("many", 70)], ..app("waiting") }).unwrap();
    client.submit(&app("ended")).unwrap();
    client.finish("ended", true).unwrap();
}

/// All that a restart must keep, as text that does not depend on the time.
fn state(client: &Client) -> String {
    let mut lines = vec![client.configuration(None).unwrap().text];
    let versions = client.versions(Paging::ALL).unwrap().items;
    lines.extend(versions.iter().map(|version| format!("{version:?}")));
    let overrides = client.overrides(Paging::ALL).unwrap().items;
    lines.extend(overrides.iter().map(|row| format!("{}: {:?}", row.name, row.set.phrases())));
    for NodeRow { name, partition, state, labels, used, .. } in nodes(client, "").unwrap() {
        let used = format::resources(&used);
        lines.push(format!("{name} in {partition}, {state:?}, uses {used}: {labels:?}"));
    }
    for app in client.apps(&AppFilter::default(), Paging::ALL).unwrap().items {
        let tasks = client.app(&app.id, Paging::ALL).unwrap().tasks.items;
        let tasks: Vec<_> =
            tasks.iter().map(|task| (task.number, &task.group, &task.node)).collect();
        lines.push(format!("{} {:?}, {} wait: {tasks:?}", app.id, app.state, app.pending));
    }
    lines.join("\n")
}
