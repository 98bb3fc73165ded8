//! The server is killed again and again while several clients write.
//!
//! Each client makes numbered writes, one at a time, and what it should see depends only on how
//! many were made. So after a kill there are two right answers: that for the writes which were
//! acknowledged, and that for one more. A lost write or half a batch is neither.

use std::collections::{BTreeMap, HashMap};
use std::process::Stdio;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use allot_client::{Client, Error};
use allot_model::admin::{Edit, NodeSelection};
use allot_model::query::{AppFilter, Paging};
use allot_model::report::AuditFilter;

use super::{ServerDir, app, batch, label, node, nodes, put_queue, tasks};
use crate::support::api::ApiExt;

const KILLS: u64 = 200;

/// What one client writes, and how it reads that back.
trait Workload: Send {
    /// Makes the write that follows `made` others.
    fn write(&mut self, client: &Client, made: u64) -> Result<(), Error>;

    /// What [`Workload::observe`] must give after `made` writes.
    fn expected(&self, made: u64) -> Vec<String>;

    fn observe(&mut self, client: &Client) -> Result<Vec<String>, Error>;
}

/// Batches that each label and move nodes, label one that never registers, and set a queue.
struct AdminWriter;

const MOVED: [&str; 6] = ["moved-0", "moved-1", "moved-2", "moved-3", "moved-4", "moved-5"];

fn parity(number: u64) -> &'static str {
    if number.is_multiple_of(2) { "even" } else { "odd" }
}

impl Workload for AdminWriter {
    fn write(&mut self, client: &Client, made: u64) -> Result<(), Error> {
        let (step, nodes) = (made + 1, NodeSelection::Selector("pool=moved".parse().unwrap()));
        let applied = client.edit(&batch([
            label(&MOVED, "step", step),
            put_queue("root.counted", &format!("maxApplications: {step}")),
            Edit::Assign { nodes, partition: parity(step).parse().unwrap() },
            label(&["absent"], "step", step),
        ]))?;
        assert_eq!((applied.version, applied.durable), (step + 1, true));
        Ok(())
    }

    fn expected(&self, made: u64) -> Vec<String> {
        let mut lines = vec![format!("{} versions, {made} audited", made + 1)];
        if made > 0 {
            lines.extend(MOVED.map(|name| format!("{name} in {} at {made}", parity(made))));
            lines.extend([format!("absent step={made}"), format!("maxApplications: {made}")]);
        }
        lines
    }

    fn observe(&mut self, client: &Client) -> Result<Vec<String>, Error> {
        let versions = client.versions(Paging::first(1))?.total;
        let edits = AuditFilter { search: Some("admin/edits".into()), ..AuditFilter::default() };
        let audited = client.audit(&edits, Paging::first(1))?.total;
        let mut lines = vec![format!("{versions} versions, {audited} audited")];
        for node in nodes(client, "pool=moved,step")? {
            lines.push(format!("{} in {} at {}", node.name, node.partition, node.labels["step"]));
        }
        let unregistered = client.overrides(Paging::ALL)?.items.into_iter();
        let unregistered = unregistered.filter(|row| !row.registered);
        lines.extend(
            unregistered.map(|node| format!("{} {}", node.name, node.set.phrases().concat())),
        );
        let text = client.configuration(None)?.text;
        let limits = text.lines().map(str::trim).filter(|line| line.starts_with("maxApplications"));
        lines.extend(limits.map(Into::into));
        Ok(lines)
    }
}

/// Nodes that register, report again and leave.
struct NodeWriter;

impl NodeWriter {
    /// The node that a write is about, and whether it leaves.
    fn subject(made: u64) -> (String, bool) {
        (format!("agent-{}", made % 3), made % 4 == 3)
    }
}

impl Workload for NodeWriter {
    fn write(&mut self, client: &Client, made: u64) -> Result<(), Error> {
        match Self::subject(made) {
            (name, true) => client.remove_node(&name),
            (name, false) => client.put_node(&name, &node("report", made)).map(drop),
        }
    }

    fn expected(&self, made: u64) -> Vec<String> {
        let latest = (made.saturating_sub(3)..made).map(|step| (Self::subject(step), step));
        let present = BTreeMap::from_iter(latest).into_iter().filter(|((_, left), _)| !left);
        present.map(|((name, _), step)| format!("{name} at {step}")).collect()
    }

    fn observe(&mut self, client: &Client) -> Result<Vec<String>, Error> {
        let all = nodes(client, "report")?.into_iter();
        Ok(all.map(|node| format!("{} at {}", node.name, node.labels["report"])).collect())
    }
}

/// One application after another, from its submission to its removal.
struct AppWriter {
    name: &'static str,
    /// The node on which each task has been seen.
    placed: HashMap<(String, u32), String>,
}

/// An application's state and the numbers of its tasks, after each of the writes but the last.
const LIFE_CYCLE: [&str; 6] = [
    "Running [0, 1]",
    "Running [0, 1, 2, 3]",
    "Running [0, 1, 2]",
    "Running [0, 1, 2, 4]",
    "Running [1, 2, 4]",
    "Finished []",
];
const WRITES_PER_APP: u64 = LIFE_CYCLE.len() as u64 + 1;

impl AppWriter {
    fn new(name: &'static str) -> Self {
        Self { name, placed: HashMap::new() }
    }

    fn id(&self, made: u64) -> String {
        format!("{}-{}", self.name, made / WRITES_PER_APP)
    }
}

impl Workload for AppWriter {
    fn write(&mut self, client: &Client, made: u64) -> Result<(), Error> {
        let id = self.id(made);
        match made % WRITES_PER_APP {
            0 => client.submit(&app(&id)).map(drop),
            1 => client.request(&id, &tasks("second", 2)).map(drop),
            // The highest number, which the next task must not get again.
            2 => client.release(&id, 3, false),
            3 => client.request(&id, &tasks("third", 1)).map(drop),
            4 => client.release(&id, 0, false),
            5 => client.finish(&id, false).map(drop),
            _ => client.remove_app(&id),
        }
    }

    fn expected(&self, made: u64) -> Vec<String> {
        let stage = (made % WRITES_PER_APP).checked_sub(1).map(|stage| LIFE_CYCLE[stage as usize]);
        stage.map(|stage| format!("{} {stage}, 0 wait", self.id(made))).into_iter().collect()
    }

    fn observe(&mut self, client: &Client) -> Result<Vec<String>, Error> {
        let mut lines = Vec::new();
        for row in client.apps(&AppFilter::default(), Paging::ALL)?.items {
            if !row.id.starts_with(self.name) {
                continue;
            }
            let mut numbers = Vec::new();
            for task in client.app(&row.id, Paging::ALL)?.tasks.items {
                let seen = self.placed.entry((row.id.clone(), task.number));
                assert_eq!(*seen.or_insert_with(|| task.node.clone()), task.node, "{task:?} moved");
                numbers.push(task.number);
            }
            numbers.sort();
            lines.push(format!("{} {:?} {numbers:?}, {} wait", row.id, row.state, row.pending));
        }
        Ok(lines)
    }
}

struct WriteLoop {
    writer: Box<dyn Workload>,
    made: u64,
}

impl WriteLoop {
    /// Writes until the server has gone, and tells `acknowledged` of each answer.
    fn run(&mut self, client: &Client, acknowledged: &Sender<()>) {
        let error = loop {
            if let Err(error) = self.writer.write(client, self.made) {
                break error;
            }
            self.made += 1;
            acknowledged.send(()).ok();
            match self.writer.observe(client) {
                Ok(seen) => assert_eq!(seen, self.writer.expected(self.made)),
                Err(error) => break error,
            }
        };
        assert!(matches!(error, Error::Unreachable { .. }), "write {}: {error}", self.made);
    }

    /// Checks a restarted server, and counts the write that was under way if that has landed.
    fn check(&mut self, client: &Client, kills: u64) {
        let seen = self.writer.observe(client).unwrap();
        if seen != self.writer.expected(self.made) {
            self.made += 1;
            let acknowledged = self.writer.expected(self.made - 1);
            let context = format!("after {kills} kills, with this acknowledged: {acknowledged:?}");
            assert_eq!(seen, self.writer.expected(self.made), "{context}");
        }
    }
}

#[apply(cli_test!)]
fn every_acknowledged_change_and_no_half_batch_outlasts_200_kills() {
    let dir = ServerDir::new();
    let mut random = fastrand::Rng::with_seed(7);
    let writers: [Box<dyn Workload>; 4] = [
        Box::new(AdminWriter),
        Box::new(NodeWriter),
        Box::new(AppWriter::new("a")),
        Box::new(AppWriter::new("b")),
    ];
    let mut streams = writers.map(|writer| WriteLoop { writer, made: 0 });

    for kills in 0..KILLS {
        // These kills are extra: they fall while the store is made, or its log is recovered.
        if kills % 10 == 0 {
            let mut starting =
                dir.command().stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            thread::sleep(Duration::from_micros(random.u64(..50_000)));
            starting.kill().unwrap();
            starting.wait().unwrap();
        }
        let (server, client) = dir.start();
        let (acknowledged, answers) = mpsc::channel();
        streams.iter_mut().for_each(|stream| stream.check(&client, kills));
        thread::scope(|scope| {
            for stream in &mut streams {
                let (client, acknowledged) = (&client, acknowledged.clone());
                scope.spawn(move || stream.run(client, &acknowledged));
            }
            drop(acknowledged);
            // Counting answers keeps writes under way at the kill, however slow the machine.
            answers.iter().take(random.usize(..10)).for_each(drop);
            thread::sleep(Duration::from_micros(random.u64(..8_000)));
            drop(server);
        });
    }

    let (_server, client) = dir.start();
    for stream in &mut streams {
        stream.check(&client, KILLS);
        assert!(stream.made > 2 * WRITES_PER_APP, "one client made only {} writes", stream.made);
    }
}
