//! A store that a server cannot use stops it, and stays as it was.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::ops::Range;
use std::time::Duration;

use super::{FORMAT_VERSION, ServerDir, populate, state};
use crate::support::{RunOutput, assert_contains};

const PAGE: usize = 4096;
/// A page in the log, with its header.
const FRAME: usize = PAGE + 24;
/// Where SQLite's header has the mark of the program whose file it is.
const APPLICATION_ID: Range<usize> = 68..72;

/// The files that hold the store's data. SQLite's index of the log holds none, and every reader
/// writes to it.
fn contents(dir: &ServerDir) -> BTreeMap<OsString, Vec<u8>> {
    let entries = fs::read_dir(dir.data()).unwrap().map(Result::unwrap);
    let files = entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap()));
    files.filter(|(name, it)| name != "allot.db-shm" && !it.is_empty()).collect()
}

/// The message with which a server refuses the store of `site`.
#[track_caller]
fn refusal(dir: &ServerDir, case: &str) -> String {
    let before = contents(dir);
    let mut command = assert_cmd::Command::from_std(dir.command());
    // One that starts by mistake would serve for ever.
    let output = command.timeout(Duration::from_mins(1)).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &[][..]), "{case}: {message}");
    assert!(contents(dir) == before, "{case}: the store was changed");
    message
}

fn sound_store() -> Vec<u8> {
    let dir = ServerDir::new();
    let (_server, client) = dir.start();
    populate(&client);
    let mut bytes = Vec::new();
    client.backup().unwrap().read_to_end(&mut bytes).unwrap();
    bytes
}

/// Overwrites each `old` in `bytes`, of which there must be one.
fn replace(bytes: &mut [u8], old: &str, new: &str) {
    let found = bytes.windows(old.len()).enumerate().filter(|(_, it)| *it == old.as_bytes());
    let found: Vec<_> = found.map(|(at, _)| at).collect();
    assert!(!found.is_empty(), "the store has no {old}");
    found.into_iter().for_each(|at| bytes[at..][..new.len()].copy_from_slice(new.as_bytes()));
}

#[apply(cli_test!)]
fn a_damaged_or_newer_store_is_refused() {
    let sound = sound_store();
    type Corruption = fn(&mut Vec<u8>);
    let corruptions: [(&str, Corruption); 9] = [
        ("empty", Vec::clear),
        ("text", |bytes| *bytes = b"queues: []\n".repeat(1000)),
        ("cut in half", |bytes| bytes.truncate(bytes.len() / 2)),
        ("no header", |bytes| bytes[..100].fill(0)),
        ("a blank page", |bytes| bytes[2 * PAGE..3 * PAGE].fill(0)),
        ("another program's", |bytes| bytes[APPLICATION_ID].fill(0)),
        ("a table renamed", |bytes| replace(bytes, "tasks", "tusks")),
        ("a record that is no JSON", |bytes| replace(bytes, r#""nextTask":"#, "?")),
        ("work in a queue that is not there", |bytes| {
            replace(bytes, r#""queue":"root.work""#, r#""queue":"root.void""#);
        }),
    ];
    for (case, corrupt) in corruptions {
        let mut bytes = sound.clone();
        corrupt(&mut bytes);
        let message = refusal(&ServerDir::restored(&bytes), case);
        assert!(message.contains("damaged") && message.contains("backup"), "{case}: {message}");
    }

    let mut newer = sound;
    newer[FORMAT_VERSION].copy_from_slice(&999_u32.to_be_bytes());
    let message = refusal(&ServerDir::restored(&newer), "newer");
    assert_contains(&message, "allot.db has format version 999");
    assert_contains(&message, "use a newer Allot");
}

#[apply(cli_test!)]
fn a_log_that_is_damaged_or_is_another_store_s_is_refused_and_a_torn_end_is_not() {
    let dir = ServerDir::new();
    let (server, client) = dir.start();
    populate(&client);
    let before = state(&client);
    let mut backup = Vec::new();
    client.backup().unwrap().read_to_end(&mut backup).unwrap();
    drop(server);

    let path = dir.data().join("allot.db-wal");
    let (log, database) = (fs::read(&path).unwrap(), fs::read(dir.database()).unwrap());
    for (case, at) in [("header", 17), ("first frame", 100), ("middle", log.len() / 2)] {
        let mut corrupted = log.clone();
        corrupted[at] ^= 1;
        fs::write(&path, corrupted).unwrap();
        assert_contains(&refusal(&dir, case), "a part of its log cannot be read");
    }
    fs::write(&path, &log).unwrap();
    for (case, bytes) in [("is empty", &[][..]), ("is a backup", &backup)] {
        fs::write(dir.database(), bytes).unwrap();
        assert_contains(&refusal(&dir, case), case);
    }
    fs::write(dir.database(), database).unwrap();

    // As after a power cut: the frame that ends a transaction is there, and one before it is not.
    let last = &log[log.len() - FRAME..];
    fs::write(&path, [&log, &[0; FRAME][..], last, &last[..100]].concat()).unwrap();
    assert_eq!(state(&dir.start().1), before);
}

#[cfg(unix)]
#[apply(cli_test!)]
fn a_second_server_is_refused_and_so_is_a_log_without_its_database() {
    let dir = ServerDir::new();
    let (server, client) = dir.start();
    populate(&client);
    let before = state(&client);
    let second = RunOutput::of(dir.command(), "").failed(1);
    assert_contains(&second, "data is in use by another Allot server");
    assert_eq!(state(&client), before);
    drop(server);

    // With the first server gone, nothing else writes, and so the bytes can be compared.
    let lock = fs::File::open(dir.data()).unwrap();
    lock.lock().unwrap();
    assert_contains(&refusal(&dir, "locked"), "is in use");
    drop(lock);

    let aside = dir.0.path().join("aside");
    fs::rename(dir.database(), &aside).unwrap();
    assert_contains(&refusal(&dir, "only a log"), "it is missing, but its log is there");
    fs::rename(&aside, dir.database()).unwrap();
    assert_eq!(state(&dir.start().1), before);
}
