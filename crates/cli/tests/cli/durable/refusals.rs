//! A store that a server cannot use stops it, and stays as it was.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::ops::Range;
use std::time::Duration;

use super::{FORMAT_VERSION, Site, populate, state};
use crate::support::{Run, assert_contains};

const PAGE: usize = 4096;
/// A page in the log, with its header.
const FRAME: usize = PAGE + 24;
/// Where SQLite's header has the mark of the program whose file it is.
const MARK: Range<usize> = 68..72;

/// The files that hold the store's data. SQLite's index of the log holds none, and every reader
/// writes to it.
fn contents(site: &Site) -> BTreeMap<OsString, Vec<u8>> {
    let entries = fs::read_dir(site.data()).unwrap().map(Result::unwrap);
    let files = entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap()));
    files.filter(|(name, it)| name != "allot.db-shm" && !it.is_empty()).collect()
}

/// The message with which a server refuses the store of `site`.
#[track_caller]
fn refusal(site: &Site, case: &str) -> String {
    let before = contents(site);
    let mut command = assert_cmd::Command::from_std(site.command());
    // One that starts by mistake would serve for ever.
    let output = command.timeout(Duration::from_mins(1)).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &[][..]), "{case}: {message}");
    assert!(contents(site) == before, "{case}: the store was changed");
    message
}

fn sound_store() -> Vec<u8> {
    let site = Site::new();
    let (_server, client) = site.start();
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
    type Harm = fn(&mut Vec<u8>);
    let harms: [(&str, Harm); 9] = [
        ("empty", Vec::clear),
        ("text", |bytes| *bytes = b"queues: []\n".repeat(1000)),
        ("cut in half", |bytes| bytes.truncate(bytes.len() / 2)),
        ("no header", |bytes| bytes[..100].fill(0)),
        ("a blank page", |bytes| bytes[2 * PAGE..3 * PAGE].fill(0)),
        ("another program's", |bytes| bytes[MARK].fill(0)),
        ("a table renamed", |bytes| replace(bytes, "tasks", "tusks")),
        ("a record that is no JSON", |bytes| replace(bytes, r#""nextTask":"#, "?")),
        ("work in a queue that is not there", |bytes| {
            replace(bytes, r#""queue":"root.work""#, r#""queue":"root.void""#);
        }),
    ];
    for (case, harm) in harms {
        let mut bytes = sound.clone();
        harm(&mut bytes);
        let message = refusal(&Site::restored(&bytes), case);
        assert!(message.contains("damaged") && message.contains("backup"), "{case}: {message}");
    }

    let mut newer = sound;
    newer[FORMAT_VERSION].copy_from_slice(&999_u32.to_be_bytes());
    let message = refusal(&Site::restored(&newer), "newer");
    assert_contains(&message, "allot.db has format version 999");
    assert_contains(&message, "use a newer Allot");
}

#[apply(cli_test!)]
fn a_log_that_is_damaged_or_is_another_store_s_is_refused_and_a_torn_end_is_not() {
    let site = Site::new();
    let (server, client) = site.start();
    populate(&client);
    let before = state(&client);
    let mut backup = Vec::new();
    client.backup().unwrap().read_to_end(&mut backup).unwrap();
    drop(server);

    let path = site.data().join("allot.db-wal");
    let (log, database) = (fs::read(&path).unwrap(), fs::read(site.database()).unwrap());
    for (case, at) in [("header", 17), ("first frame", 100), ("middle", log.len() / 2)] {
        let mut harmed = log.clone();
        harmed[at] ^= 1;
        fs::write(&path, harmed).unwrap();
        assert_contains(&refusal(&site, case), "a part of its log cannot be read");
    }
    fs::write(&path, &log).unwrap();
    for (case, bytes) in [("is empty", &[][..]), ("is a backup", &backup)] {
        fs::write(site.database(), bytes).unwrap();
        assert_contains(&refusal(&site, case), case);
    }
    fs::write(site.database(), database).unwrap();

    // As after a power cut: the frame that ends a transaction is there, and one before it is not.
    let last = &log[log.len() - FRAME..];
    fs::write(&path, [&log, &[0; FRAME][..], last, &last[..100]].concat()).unwrap();
    assert_eq!(state(&site.start().1), before);
}

#[cfg(unix)]
#[apply(cli_test!)]
fn a_second_server_is_refused_and_so_is_a_log_without_its_database() {
    let site = Site::new();
    let (server, client) = site.start();
    populate(&client);
    let before = state(&client);
    let second = Run::of(site.command(), "").failed(1);
    assert_contains(&second, "data is in use by another Allot server");
    assert_eq!(state(&client), before);
    drop(server);

    // With the first server gone, nothing else writes, and so the bytes can be compared.
    let lock = fs::File::open(site.data()).unwrap();
    lock.lock().unwrap();
    assert_contains(&refusal(&site, "locked"), "is in use");
    drop(lock);

    let aside = site.0.path().join("aside");
    fs::rename(site.database(), &aside).unwrap();
    assert_contains(&refusal(&site, "only a log"), "it is missing, but its log is there");
    fs::rename(&aside, site.database()).unwrap();
    assert_eq!(state(&site.start().1), before);
}
