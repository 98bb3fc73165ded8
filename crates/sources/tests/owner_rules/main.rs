//! The rules by which other schedulers accept and start work, and their own messages about it.

// Clippy exempts test functions, but not the helpers that they share.
#![allow(clippy::unwrap_used)]

#[path = "../explain_support/mod.rs"]
mod explain_support;
mod messages;
mod yarn;
mod yunikorn;

use std::fs;
use std::path::{Path, PathBuf};

use allot_core::Cluster;
use allot_model::external_rules::ExternalRules;
use allot_model::spec::{AppSpec, QueueSpec};
use allot_model::submission::GROUPS_TAG;
use allot_sources::loader::load;
use tempfile::TempDir;

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/captures/rules").join(name)
}

fn case(name: &str) -> Cluster {
    load(&[path(name)], None).unwrap().cluster
}

/// The files of a case, with each `(from, to)` of `edits` made wherever it applies.
fn edited(name: &str, edits: &[(&str, &str)]) -> Cluster {
    let files = match fs::read_dir(path(name)) {
        Ok(folder) => folder.map(|entry| entry.unwrap().path()).collect(),
        Err(_) => vec![path(name)],
    };
    let mut texts: Vec<_> = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    for (from, to) in edits {
        assert!(texts.iter().any(|text| text.contains(from)), "{from}");
        texts.iter_mut().for_each(|text| *text = text.replace(from, to));
    }
    of_texts(&texts)
}

fn of_texts(texts: &[impl AsRef<str>]) -> Cluster {
    let folder = TempDir::new().unwrap();
    let paths: Vec<_> = (0..texts.len()).map(|n| folder.path().join(n.to_string())).collect();
    paths.iter().zip(texts).for_each(|(path, text)| fs::write(path, text.as_ref()).unwrap());
    load(&paths, None).unwrap().cluster
}

fn with_queue(cluster: &Cluster, path: &str, change: impl FnOnce(&mut QueueSpec)) -> Cluster {
    let mut spec = cluster.describe();
    change(spec.config.queues.iter_mut().find(|queue| queue.path.as_str() == path).unwrap());
    Cluster::build(spec).unwrap()
}

fn with_rules(cluster: &Cluster, path: &str, change: impl FnOnce(&mut ExternalRules)) -> Cluster {
    with_queue(cluster, path, |queue| change(&mut queue.rules))
}

fn in_groups(mut work: AppSpec, groups: &str) -> AppSpec {
    work.tags.insert(GROUPS_TAG.into(), groups.into());
    work
}
