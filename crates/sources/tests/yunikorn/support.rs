//! The captures, a scheduler that serves them, and the comparison with its own figures.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use allot_core::{Cluster, query};
use allot_formats::source::{ClusterReading, SourceError};
use allot_model::query::{NodeFilter, NodeOrder, Paging};
use allot_model::report::{AppDetail, NodeRow, QueueDetail, QueueRow};
use allot_model::{Limit, Limits, ResourceName, Resources};
use allot_sources::loader::{LoadedCluster, load};
use allot_sources::poller::{PolledSource, RestApi};
use allot_sources::yunikorn::YuniKorn;
use serde_json::Value;
use tempfile::TempDir;

pub const PARTITION: &str = "/ws/v1/partition/default";
pub const DUMP: &str = "/debug/fullstatedump";

pub fn capture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/captures/yunikorn").join(name)
}

pub fn json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

pub fn open(names: &[&str], partition_by: Option<&str>) -> LoadedCluster {
    let paths: Vec<_> = names.iter().map(|name| capture(name)).collect();
    load(&paths, partition_by.map(|key| key.parse().unwrap())).unwrap()
}

/// Loads `texts` as files named `a`, `b` and so on. An error is its text, without the folder.
pub fn open_texts(texts: &[&str]) -> Result<LoadedCluster, String> {
    let folder = TempDir::new().unwrap();
    let paths: Vec<_> =
        ('a'..).take(texts.len()).map(|it| folder.path().join(it.to_string())).collect();
    paths.iter().zip(texts).for_each(|(path, text)| fs::write(path, text).unwrap());
    let prefix = format!("{}{MAIN_SEPARATOR}", folder.path().display());
    load(&paths, None).map_err(|error| error.to_string().replace(&prefix, ""))
}

/// Answers from a table, and with 404 for anything else.
#[derive(Default)]
pub struct MockYuniKorn {
    pub replies: BTreeMap<String, Value>,
    /// Routes that fail, with the status.
    pub failures: BTreeMap<String, u16>,
    pub asked: Vec<String>,
}

impl MockYuniKorn {
    pub fn captured() -> Self {
        let mut scheduler = Self::default();
        let mut serve = |route: String, name: &str| {
            scheduler
                .replies
                .insert(route, json(&capture(&format!("{}.json", name.replace('/', "-")))));
        };
        for name in ["clusters", "partitions", "config"] {
            serve(format!("/ws/v1/{name}"), name);
        }
        let applications =
            ["applications/active", "applications/rejected", "applications/completed"];
        for name in ["queues", "nodes", "usage/users", "usage/groups"].iter().chain(&applications) {
            serve(format!("{PARTITION}/{name}"), name);
        }
        serve(DUMP.into(), "fullstatedump");
        scheduler
    }

    /// The reply to a route of the default partition.
    pub fn reply(&mut self, route: &str) -> &mut Value {
        self.replies.entry(format!("{PARTITION}/{route}")).or_default()
    }

    /// The main cluster as `reader` finds it.
    pub fn read_by(&mut self, reader: &mut YuniKorn, partition_by: Option<&str>) -> ClusterReading {
        let ClusterReading { subcluster: part, mut state, version, notes } =
            reader.read(self).unwrap().remove(0);
        state.config.partition_by = partition_by.map(|key| key.parse().unwrap());
        ClusterReading { subcluster: part, state: Cluster::build(state).unwrap(), version, notes }
    }

    pub fn read(&mut self, partition_by: Option<&str>) -> ClusterReading {
        self.read_by(&mut YuniKorn::new(None), partition_by)
    }
}

impl RestApi for MockYuniKorn {
    fn get(&mut self, path: &str) -> Result<Box<dyn Read + '_>, SourceError> {
        self.asked.push(path.into());
        match (self.failures.get(path), self.replies.get(path)) {
            (None, Some(reply)) => Ok(Box::new(std::io::Cursor::new(reply.to_string()))),
            (status, _) => {
                let status = status.copied().unwrap_or(404);
                Err(SourceError {
                    status: Some(status),
                    message: format!("{path} answers {status}"),
                })
            }
        }
    }
}

pub fn queue(cluster: &Cluster, path: &str) -> QueueDetail {
    query::queue(cluster, &path.parse().unwrap(), None).unwrap()
}

pub fn queue_on(cluster: &Cluster, path: &str, partition: &str) -> QueueRow {
    query::queue(cluster, &path.parse().unwrap(), Some(&partition.parse().unwrap())).unwrap().row
}

pub fn app(cluster: &Cluster, id: &str) -> AppDetail {
    query::app(cluster, id, Paging::ALL).unwrap()
}

pub fn node(cluster: &Cluster, name: &str) -> NodeRow {
    query::node(cluster, name, Paging::ALL).unwrap().node
}

pub fn node_count(cluster: &Cluster, selector: &str) -> u64 {
    let filter = NodeFilter { selector: selector.parse().unwrap(), ..NodeFilter::default() };
    query::nodes(cluster, &filter, &NodeOrder::default(), Paging::ALL).unwrap().total
}

pub type AmountMap = BTreeMap<String, i128>;

/// A map of resources in a reply, by Allot's names.
pub fn theirs(map: &Value) -> AmountMap {
    let name = |name: &str| if name == "vcore" { "cpu".into() } else { name.into() };
    let entries = map.as_object().into_iter().flatten();
    entries.map(|(key, amount)| (name(key), amount.as_i64().unwrap().into())).collect()
}

/// The amounts above 0 in a sum.
pub fn ours(parts: &[&Resources]) -> AmountMap {
    let mut sum = Resources::default();
    parts.iter().for_each(|part| sum.add(part));
    sum.iter().filter(|it| it.1 > 0).map(|(name, it)| (name.to_string(), it as i128)).collect()
}

/// The resources that have a limit.
pub fn limited(limits: &Limits) -> AmountMap {
    let set = |(name, limit): (&ResourceName, _)| match limit {
        Limit::AtMost(amount) => Some((name.to_string(), amount as i128)),
        Limit::Unlimited => None,
    };
    limits.iter().filter_map(set).collect()
}

/// A queue in a reply, and all below it.
pub fn flatten(queue: &Value) -> Vec<&Value> {
    let children = queue["children"].as_array().into_iter().flatten();
    [queue].into_iter().chain(children.flat_map(flatten)).collect()
}

/// Asserts that each queue's settings are those in the captured `queues` reply.
#[track_caller]
pub fn assert_settings_agree(cluster: &Cluster, with_dynamic: bool) {
    let root = json(&capture("queues.json"));
    for reply in flatten(&root).into_iter().skip(1) {
        let (path, is_dynamic) =
            (reply["queuename"].as_str().unwrap(), reply["isManaged"] == false);
        if with_dynamic || !is_dynamic {
            let QueueDetail { row, settings, .. } = queue(cluster, path);
            assert_eq!(limited(&row.max), theirs(&reply["maxResource"]), "{path}");
            assert_eq!(ours(&[&row.guaranteed]), theirs(&reply["guaranteedResource"]), "{path}");
            assert_eq!(settings.max_applications.map(u64::from), reply["maxRunningApps"].as_u64());
            assert_eq!(settings.automatic, is_dynamic, "{path}");
        }
    }
    assert_eq!(limited(&queue(cluster, "root").row.max), AmountMap::new());
}

/// Asserts that each queue's settings and figures are those in the captured `queues` reply.
#[track_caller]
pub fn assert_queues_agree(cluster: &Cluster) {
    assert_settings_agree(cluster, true);
    let root = json(&capture("queues.json"));
    assert_eq!(flatten(&root).len(), 15);
    assert_figures_agree(cluster, &root);
}

/// Asserts that each queue's usage, pending demand and headroom are those in a `queues` reply.
#[track_caller]
pub fn assert_figures_agree(cluster: &Cluster, root: &Value) {
    for reply in flatten(root) {
        let path = reply["queuename"].as_str().unwrap();
        let row = queue(cluster, path).row;
        let used = ours(&[&row.used, &row.used_not_ready]);
        assert_eq!(used, theirs(&reply["allocatedResource"]), "{path}");
        assert_eq!(ours(&[&row.pending]), theirs(&reply["pendingResource"]), "{path}");
        let headroom = row.owner_headroom.unwrap().into_iter();
        let headroom: AmountMap = headroom.map(|(name, it)| (name.to_string(), it)).collect();
        assert_eq!(headroom, theirs(&reply["headroom"]), "{path}");
    }
}

/// Asserts that each node's figures are those in the captured `nodes` reply.
#[track_caller]
pub fn assert_nodes_agree(cluster: &Cluster) {
    assert_eq!(node_count(cluster, ""), 8);
    for reply in json(&capture("nodes.json")).as_array().unwrap() {
        let row = node(cluster, reply["nodeID"].as_str().unwrap());
        let mut used = theirs(&reply["allocated"]);
        for (name, amount) in theirs(&reply["occupied"]) {
            *used.entry(name).or_default() += amount;
        }
        assert_eq!(ours(&[&row.capacity]), theirs(&reply["capacity"]), "{}", row.name);
        assert_eq!(ours(&[&row.foreign]), theirs(&reply["occupied"]), "{}", row.name);
        assert_eq!(ours(&[&row.used]), used, "{}", row.name);
    }
}

/// Asserts that each leaf's CPU on each `pool` is the sum of its allocations there, which this
/// works out from the captured applications and Kubernetes nodes.
#[track_caller]
pub fn assert_pools_agree(cluster: &Cluster) {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let objects = json(&capture("kubernetes.json"));
    let nodes = objects["items"].as_array().unwrap().iter().filter(|it| it["kind"] == "Node");
    let pools: BTreeMap<_, _> = nodes
        .map(|it| (text(&it["metadata"]["name"]), text(&it["metadata"]["labels"]["pool"])))
        .collect();
    let mut sums = BTreeMap::<_, u128>::new();
    for app in json(&capture("applications-active.json")).as_array().unwrap() {
        for task in app["allocations"].as_array().into_iter().flatten() {
            let key = (text(&app["queueName"]), pools[&text(&task["nodeId"])].clone());
            *sums.entry(key).or_default() +=
                u128::from(task["resource"]["vcore"].as_u64().unwrap());
        }
    }
    let root = json(&capture("queues.json"));
    for leaf in flatten(&root).into_iter().filter(|it| it["isLeaf"] == true) {
        for pool in pools.values() {
            let key = (text(&leaf["queuename"]), pool.clone());
            let (row, cpu) = (queue_on(cluster, &key.0, pool), ResourceName::cpu());
            let used = row.used.get(&cpu) + row.used_not_ready.get(&cpu);
            assert_eq!(used, sums.get(&key).copied().unwrap_or(0), "{key:?}");
        }
    }
}

#[track_caller]
pub fn assert_noted(notes: &[String], words: &str) {
    assert!(notes.iter().any(|note| note.contains(words)), "no `{words}` in {notes:#?}");
}

/// Asserts that each file under `folder` loads by itself, but for those whose path has a name in
/// `messages`, which must fail with those words. Gives the number of files.
#[track_caller]
pub fn assert_outcomes(folder: &Path, messages: &[(&str, &str)]) -> usize {
    let entries = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    let files: Vec<_> = entries.filter(|path| path.is_file()).collect();
    let wrong = files.iter().filter_map(|path| {
        let name = path.strip_prefix(folder).unwrap().to_str().unwrap();
        let expected = messages.iter().find(|(part, _)| name.contains(part));
        match (load(std::slice::from_ref(path), None), expected) {
            (Ok(_), None) => None,
            (Err(error), Some((_, words))) if error.to_string().contains(words) => None,
            (outcome, _) => Some(format!("{name}: {:?}", outcome.err().map(|it| it.to_string()))),
        }
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
    files.len()
}

/// The text of a small input that was written for the tests.
pub fn case(name: &str) -> String {
    fs::read_to_string(capture("../yunikorn-cases").join(name)).unwrap()
}
