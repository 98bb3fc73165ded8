//! A ResourceManager made of saved replies, files made of text, and ways to look at the outcome.

use std::collections::HashMap;
use std::fs;
use std::io::Read;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use allot_core::{Cluster, query};
use allot_formats::source::{ClusterReading, SourceError};
use allot_model::owner::FieldValue;
use allot_model::report::QueueRow;
use allot_model::{Amount, ResourceName, Resources};
use allot_sources::loader::{LoadedCluster, load};
use allot_sources::poller::{PolledSource, RestApi};
use allot_sources::yarn::Yarn;
use serde_json::Value;
use tempfile::TempDir;

pub const RELEASES: [&str; 3] = ["3.3.6", "3.4.1", "3.5.0"];
pub const GIB: Amount = 1 << 30;

pub fn capture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/captures/yarn").join(path)
}

pub fn reply(folder: &str, route: &str) -> Value {
    serde_json::from_slice(&fs::read(capture(&format!("{folder}/{route}.json"))).unwrap()).unwrap()
}

/// Answers each route with one body, whatever the query, and any other with 404.
#[derive(Default)]
pub struct MockResourceManager {
    pub bodies: HashMap<&'static str, String>,
    pub asked: Vec<String>,
}

impl MockResourceManager {
    pub fn captured(folder: &str) -> Self {
        let body = |route| fs::read_to_string(capture(&format!("{folder}/{route}.json"))).unwrap();
        let routes = ["scheduler", "nodes", "apps", "info", "get-node-labels"];
        Self { bodies: routes.map(|route| (route, body(route))).into(), asked: Vec::new() }
    }

    pub fn with(mut self, route: &'static str, body: impl ToString) -> Self {
        self.bodies.insert(route, body.to_string());
        self
    }

    pub fn read(&mut self) -> ClusterReading {
        let ClusterReading { subcluster: part, state, version, notes } =
            Yarn::default().read(self).unwrap().remove(0);
        ClusterReading { subcluster: part, state: Cluster::build(state).unwrap(), version, notes }
    }

    pub fn error(&mut self) -> String {
        Yarn::default().read(self).unwrap_err().message
    }
}

impl RestApi for MockResourceManager {
    fn get(&mut self, path: &str) -> Result<Box<dyn Read + '_>, SourceError> {
        self.asked.push(path.into());
        let route = path.strip_prefix("/ws/v1/cluster/").unwrap_or(path).split('?').next().unwrap();
        let missing = || SourceError { status: Some(404), message: format!("{path}: not found") };
        Ok(Box::new(self.bodies.get(route).ok_or_else(missing)?.as_bytes()))
    }
}

pub fn attached(folder: &str) -> Cluster {
    MockResourceManager::captured(folder).read().state
}

/// A `capacity-scheduler.xml` with a property for each `key=value` line of `settings`, on that same
/// line. `L.` stands for `accessible-node-labels.`, and `access` for the list of them.
pub fn xml(settings: &str) -> String {
    let property = |line: &str| {
        let (key, value) = line.trim().split_once('=').unwrap();
        let key = key
            .replace(".access", ".accessible-node-labels")
            .replace(".L.", ".accessible-node-labels.");
        format!(
            "<property><name>yarn.scheduler.capacity.{key}</name><value>{value}</value></property>\n"
        )
    };
    format!(
        "<configuration>{}</configuration>",
        settings.trim().lines().map(property).collect::<String>()
    )
}

/// Loads `files`, which are named `a`, `b` and so on. The error is its lines.
pub fn try_files(files: &[&str], partition_by: Option<&str>) -> Result<LoadedCluster, Vec<String>> {
    let folder = TempDir::new().unwrap();
    let save = |(name, content): (char, _)| {
        let path = folder.path().join(name.to_string());
        fs::write(&path, content).unwrap();
        path
    };
    let paths: Vec<_> = ('a'..).zip(files).map(save).collect();
    let prefix = format!("{}{MAIN_SEPARATOR}", folder.path().display());
    load(&paths, partition_by.map(|key| key.parse().unwrap()))
        .map_err(|error| error.to_string().replace(&prefix, "").lines().map(Into::into).collect())
}

pub fn files(files: &[&str]) -> Cluster {
    try_files(files, None).unwrap().cluster
}

pub fn errors(files: &[&str]) -> Vec<String> {
    try_files(files, None).err().unwrap()
}

/// A queue's row on a partition, or across the cluster for `*`.
pub fn row(cluster: &Cluster, path: &str, partition: &str) -> QueueRow {
    let partition = (partition != "*").then(|| partition.parse().unwrap());
    query::queue(cluster, &path.parse().unwrap(), partition.as_ref()).unwrap().row
}

pub fn fact(row: &QueueRow, key: &str) -> Option<FieldValue> {
    row.owner_facts.iter().find(|fact| fact.key == key).map(|fact| fact.value.clone())
}

/// A fact as people read it.
pub fn shown(row: &QueueRow, key: &str) -> String {
    fact(row, key).unwrap().describe()
}

pub fn gib(resources: &Resources) -> f64 {
    resources.get(&ResourceName::memory()) as f64 / GIB as f64
}

/// The resolved max of a resource, and the queue that it comes from.
pub fn max(row: &QueueRow, resource: &str) -> String {
    let resource = resource.parse().unwrap();
    let from = row.resolved_from.get(&resource).map(|path| format!(" from {}", path.name()));
    row.max_text(&resource) + &from.unwrap_or_default()
}
