//! Saves files in a new folder, loads them, and describes the outcome as text.

use std::fs;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use allot_core::query;
use allot_formats::diagnostic::LoadError;
use allot_model::format::resources;
use allot_model::query::{AppFilter, NodeFilter, NodeOrder, Paging, QueueFilter};
use allot_model::report::QueueRow;
use allot_sources::loader::{LoadedCluster, load};
use tempfile::TempDir;

/// Asserts on all that comes of loading `files`, which are named `a`, `b` and so on.
#[track_caller]
pub fn check(files: &[impl AsRef<[u8]>], expected: &str) {
    let (folder, paths) = save(files);
    assert_lines(&describe(load(&paths, None), folder.path()), expected);
}

#[track_caller]
pub fn assert_lines(actual: &str, expected: &str) {
    let expected: Vec<_> = expected.trim().lines().map(str::trim).collect();
    assert!(actual.lines().eq(expected.iter().copied()), "the outcome was:\n{actual}\n");
}

pub fn loaded(files: &[&str]) -> LoadedCluster {
    load(&save(files).1, None).unwrap()
}

pub fn save(files: &[impl AsRef<[u8]>]) -> (TempDir, Vec<PathBuf>) {
    let folder = TempDir::new().unwrap();
    let save = |(name, content): (char, _)| {
        let path = folder.path().join(name.to_string());
        fs::write(&path, content).unwrap();
        path
    };
    let paths = ('a'..).zip(files).map(save).collect();
    (folder, paths)
}

/// A queue's row across the cluster, or on one partition.
pub fn queue(loaded: &LoadedCluster, path: &str, partition: Option<&str>) -> QueueRow {
    let rows = query::queues(&loaded.cluster, &QueueFilter::default(), Paging::ALL).unwrap().items;
    let wanted = |row: &QueueRow| {
        row.path.as_str() == path && row.partition.as_ref().map(|it| it.as_str()) == partition
    };
    rows.into_iter().find(wanted).unwrap()
}

/// A line for each error; or for each node, application, warning and note.
pub fn describe(outcome: Result<LoadedCluster, LoadError>, folder: &Path) -> String {
    let text = outcome.map_or_else(|error| error.to_string(), |it| lines(&it).join("\n"));
    // The list of what Allot reads is long, and has a test of its own.
    let formats = text.find("an allot.yaml or export").and_then(|start| {
        Some(&text[start..start + text[start..].find(" column")? + " column".len()])
    });
    let text = formats.map_or(text.clone(), |formats| text.replace(formats, "FORMATS"));
    text.replace(&format!("{}{MAIN_SEPARATOR}", folder.display()), "")
}

fn lines(LoadedCluster { cluster, source, warnings, .. }: &LoadedCluster) -> Vec<String> {
    let nodes = query::nodes(cluster, &NodeFilter::default(), &NodeOrder::default(), Paging::ALL);
    let nodes = nodes.unwrap().items.into_iter().map(|node| {
        let mut parts = vec![format!("node {}: {}", node.name, resources(&node.capacity))];
        parts.extend((!node.used.is_zero()).then(|| format!("uses {}", resources(&node.used))));
        parts.extend((node.state != Default::default()).then(|| node.state.as_str().into()));
        parts.extend((!node.partition.is_default()).then(|| format!("in {}", node.partition)));
        parts.extend(node.labels.iter().map(|(key, value)| format!("{key}={value}")));
        parts.extend(node.taints.iter().map(|taint| format!("taint {taint}")));
        parts.join("; ")
    });
    let mut apps = query::apps(cluster, &AppFilter::default(), Paging::ALL).unwrap().items;
    apps.sort_by(|left, right| left.id.cmp(&right.id));
    let apps = apps.into_iter().map(|app| {
        format!("app {} in {}: {} run, {} wait", app.id, app.queue, app.running, app.pending)
    });
    let warnings = warnings.iter().map(|warning| format!("warning {warning}"));
    // That half of a cluster is absent is true of most fixtures, and has a test of its own.
    let notes = source.notes.iter().filter(|note| !note.starts_with("The input lists no"));
    nodes.chain(apps).chain(warnings).chain(notes.map(|note| format!("note {note}"))).collect()
}
