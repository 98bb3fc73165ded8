//! A disk that takes no writes. The failures are the kernel's own.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use allot_client::{Client, Error};
use allot_model::admin::Edit;
use allot_model::query::Paging;
use libtest_mimic::Completion;
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use super::{ServerDir, app, batch, connected, label, node, populate, put_queue, state, tasks};
use crate::support::api::ApiExt;
use crate::support::assert_contains;

const NO_NAMESPACES: &str = "`unshare` cannot mount a file system here";

/// `command` as the last arguments of `wrapper`.
fn wrapped(mut wrapper: Command, command: &Command) -> Command {
    wrapper.arg(command.get_program()).args(command.get_args());
    wrapper.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    wrapper
}

/// A small file system that only the commands started through it can see.
struct Disk {
    /// Holds the mount namespace for as long as its input is open.
    holder: Child,
    folder: PathBuf,
}

impl Disk {
    /// `None` where users may not have namespaces.
    fn at(folder: &Path) -> Option<Self> {
        fs::create_dir(folder).unwrap();
        let script = r#"mount -t tmpfs -o size=8m disk "$0" && echo mounted && read -r end"#;
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", script]).arg(folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut disk = command.spawn().ok().map(|holder| Self { holder, folder: folder.into() });
        let out = disk.as_mut().and_then(|disk| disk.holder.stdout.take());
        BufReader::new(out?).lines().next().and(disk)
    }

    fn within(&self, command: &Command) -> Command {
        let mut enter = Command::new("nsenter");
        enter.args(["--user", "--mount", "--preserve-credentials", "--target"]);
        enter.arg(self.holder.id().to_string());
        wrapped(enter, command)
    }

    fn remount(&self, mode: &str) {
        let mut mount = Command::new("mount");
        mount.args(["-o", &format!("remount,bind,{mode}")]).arg(&self.folder);
        assert!(self.within(&mount).status().unwrap().success());
    }

    fn filler(&self) -> PathBuf {
        format!("/proc/{}/root{}/filler", self.holder.id(), self.folder.display()).into()
    }

    fn fill(&self) {
        let mut file = File::create(self.filler()).unwrap();
        let error = io::copy(&mut io::repeat(1), &mut file).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::StorageFull);
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.holder.kill().ok();
        self.holder.wait().ok();
    }
}

/// Asserts that each kind of write is refused, and that reads go on and show `before`.
#[track_caller]
fn assert_only_reads(client: &Client, before: &str) {
    let edits = batch([label(&["moved-0"], "refused", "yes"), put_queue("root.refused", "")]);
    let outcomes: [Result<(), Error>; 8] = [
        client.edit(&edits).map(drop),
        client.edit(&Edit::Rollback { version: 1 }.into()).map(drop),
        client.put_node("refused", &node("refused", "yes")).map(drop),
        client.remove_node("joined"),
        client.submit(&app("refused")).map(drop),
        client.request("running", &tasks("refused", 1)).map(drop),
        client.release("running", 0, false),
        client.remove_app("waiting"),
    ];
    for (index, outcome) in outcomes.into_iter().enumerate() {
        assert_eq!(
            outcome.as_ref().err().and_then(Error::status),
            Some(507),
            "{index}: {outcome:?}"
        );
    }
    assert_eq!(state(client), before);
    let events = client.events(&Default::default(), Paging::ALL).unwrap();
    assert!(!format!("{events:?}").contains("refused"), "{events:?}");
    assert!(client.preview(&edits, Paging::ALL).unwrap().changed);
    // An application master must not lose its tasks because the disk has failed.
    assert_eq!(client.heartbeat("running", 0, Default::default()).unwrap().app.running, 3);
}

/// Makes writes that must succeed, and gives the state after them.
#[track_caller]
fn write_again(client: &Client) -> String {
    assert_eq!(client.edit(&label(&["moved-0"], "again", "yes").into()).unwrap().version, 4);
    client.release("running", 0, false).unwrap();
    let after = state(client);
    assert_contains(&after, "again=yes");
    assert!(!after.contains("refused"), "{after}");
    after
}

#[apply(cli_test!)]
fn a_full_disk_refuses_writes_until_it_has_room() -> Completion {
    let dir = ServerDir::new();
    let Some(disk) = Disk::at(&dir.data()) else { return Completion::ignored_with(NO_NAMESPACES) };
    let start = || connected(disk.within(&dir.command()));
    let (server, client) = start();
    populate(&client);
    let before = state(&client);

    disk.fill();
    assert_only_reads(&client, &before);
    assert_contains(&client.submit(&app("refused")).unwrap_err().to_string(), "disk is full");
    drop(server);
    let (server, client) = start();
    assert_only_reads(&client, &before);

    fs::remove_file(disk.filler()).unwrap();
    let after = write_again(&client);
    drop(server);
    assert_eq!(state(&start().1), after);
    Completion::Completed
}

#[apply(cli_test!)]
fn a_read_only_disk_refuses_writes_until_it_takes_them_again() -> Completion {
    let dir = ServerDir::new();
    let Some(disk) = Disk::at(&dir.data()) else { return Completion::ignored_with(NO_NAMESPACES) };
    let start = || connected(disk.within(&dir.command()));
    let (server, client) = start();
    populate(&client);
    let before = state(&client);
    drop(server);

    // The changes are still in the log, which must be read with nowhere to write its index.
    disk.remount("ro");
    let (server, client) = start();
    assert_only_reads(&client, &before);

    disk.remount("rw");
    let after = write_again(&client);
    drop(server);
    assert_eq!(state(&start().1), after);
    Completion::Completed
}

/// As when a disk turns read-only under a running server. This one needs no namespace.
#[apply(cli_test!)]
fn a_limit_on_the_size_of_files_refuses_writes_until_it_is_lifted() {
    let dir = ServerDir::new();
    let (server, client) = dir.start();
    populate(&client);
    let before = state(&client);
    let usual = getrlimit(Resource::Fsize);
    let limit = |current| {
        let pid = Pid::from_raw(server.id().cast_signed());
        prlimit(pid, Resource::Fsize, Rlimit { current, ..usual }).unwrap();
    };

    limit(Some(0));
    assert_only_reads(&client, &before);
    // Room for a part of the next change, so that SQLite's log ends with a torn write.
    limit(Some(fs::metadata(dir.data().join("allot.db-wal")).unwrap().len() + 5000));
    assert_only_reads(&client, &before);

    limit(usual.current);
    let after = write_again(&client);
    drop(server);
    assert_eq!(state(&dir.start().1), after);
}
