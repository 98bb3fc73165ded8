//! Random events, after each batch of which the cache must equal the same objects read as files.

use allot_core::query;
use allot_formats::syntax::Fragment;
use allot_formats::{Definitions, FileContext, PartialCluster};
use allot_model::query::{AppFilter, NodeFilter, Paging, QueueFilter};
use allot_model::spec::GroupSpec;
use fastrand::Rng;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::random_objects::{KINDS, RandomObjects};
use super::*;
use crate::files::KubernetesFiles;
use crate::objects::kind::ObjectKind::{Node, Pod, ResourceQuota};
use crate::watcher::delta_queue::DeltaQueue;
use crate::watcher::store::ObjectStore;
use crate::watcher::{DeltaSink, WatchObserver};

/// The objects on an imagined server, and the stores and the cache that follow them.
struct Fixture {
    random: RandomObjects,
    /// By kind, namespace and name.
    objects: BTreeMap<(ObjectKind, String, String), Value>,
    stores: BTreeMap<ObjectKind, ObjectStore>,
    queue: DeltaQueue,
    cache: ClusterCache,
    options: ReadOptions,
}

fn raw(object: &Value) -> Box<RawValue> {
    to_raw_value(object).unwrap()
}

impl Fixture {
    fn new(seed: u64, partition_by: Option<&str>) -> Self {
        let partition_by = partition_by.map(|key| key.parse().unwrap()).unwrap_or_default();
        let options = ReadOptions { partition_by, user_label: "team".parse().ok() };
        let mut fixture = Self {
            random: RandomObjects(Rng::with_seed(seed)),
            objects: BTreeMap::new(),
            stores: KINDS.map(|kind| (kind, ObjectStore::new(kind))).into(),
            queue: DeltaQueue::default(),
            cache: ClusterCache::new(options.clone()),
            options,
        };
        fixture.queue.set_health(Ok(()));
        // The core remembers a resource that has gone, so one node keeps them all in use.
        let all = json!({"cpu": 1, "memory": "1Gi", "pods": 1, "nvidia.com/gpu": 1});
        let metadata = json!({"name": "anchor"});
        fixture.put(
            Node,
            json!({"kind": "Node", "metadata": metadata, "status": {"allocatable": all}}),
        );
        fixture
    }

    /// Adds an object of each kind that stays: in files, a kind with no object is a missing kind.
    fn with_every_kind(mut self) -> Self {
        for kind in BTreeSet::from(KINDS).into_iter().filter(|&kind| kind != Node) {
            let mut object = self.random.object(kind);
            object["metadata"]["name"] = json!("anchor");
            if kind == ObjectKind::ResourceSlice {
                object["spec"]["nodeName"] = json!("anchor");
            }
            self.put(kind, object);
        }
        self
    }

    fn key(kind: ObjectKind, object: &Value) -> (ObjectKind, String, String) {
        let text = |field| object["metadata"][field].as_str().unwrap_or_default().to_owned();
        (kind, text("namespace"), text("name"))
    }

    fn put(&mut self, kind: ObjectKind, object: Value) {
        let change = self.stores.get_mut(&kind).unwrap().put(&raw(&object));
        change.into_iter().for_each(|(id, delta)| self.queue.push(id, delta));
        self.objects.insert(Self::key(kind, &object), object);
    }

    fn delete(&mut self, kind: ObjectKind, object: &Value) {
        let change = self.stores.get_mut(&kind).unwrap().remove(&raw(object));
        change.into_iter().for_each(|(id, delta)| self.queue.push(id, delta));
        self.objects.remove(&Self::key(kind, object));
    }

    /// One object changes. The store hears of it from a watch, or from a list.
    fn step(&mut self) {
        let kind = self.random.pick(&KINDS);
        let object = self.random.object(kind);
        let (key, deleted) = (Self::key(kind, &object), self.random.0.u8(..10) < 3);
        if self.random.0.u8(..8) == 0 {
            self.objects.remove(&key);
            self.objects.extend((!deleted).then_some((key, object)));
            let store = self.stores.get_mut(&kind).unwrap();
            store.begin_relist();
            let listed = self.objects.iter().filter(|(key, _)| key.0 == kind);
            listed.for_each(|(_, object)| store.add_listed(&raw(object)));
            self.queue.push_list(kind, Ok(()), store.finish_relist());
        } else if deleted {
            self.delete(kind, &object);
        } else {
            self.put(kind, object);
        }
    }

    fn batch(&self) -> DeltaBatch {
        self.queue.take(std::time::Duration::ZERO).unwrap()
    }

    fn cached(&mut self) -> Result<Cluster, SourceError> {
        self.cache.apply(self.batch(), None)
    }

    /// Like the cache, this leaves out the objects that are malformed.
    fn read_as_files(&self) -> Cluster {
        let (mut files, mut defs) = (KubernetesFiles::default(), Definitions::default());
        let file = defs.files.add("all".into());
        for object in self.objects.values() {
            let item = Fragment::Json { text: &object.to_string(), line: 1 };
            assert!(files.add_object(item, "", &mut FileContext { file, defs: &mut defs }));
        }
        let mut partial = PartialCluster::take_from(&mut defs, self.options.clone());
        files.add_queues_and_apps(&mut partial, &mut defs);
        partial.spec.config.owner = crate::OWNER;
        self.options.partition_by.apply(&mut partial.spec.config, crate::POOL_LABELS);
        partial.spec.source.time = None;
        Cluster::build(partial.spec).unwrap()
    }
}

/// All that can be seen of a cluster, but for the order in which work arrived.
fn reports(cluster: &Cluster) -> Vec<Value> {
    let unordered = |mut list: Value| {
        // A task's number tells only in which order the changes came.
        for item in list.as_array_mut().unwrap() {
            item.as_object_mut().unwrap().remove("number");
        }
        list.as_array_mut().unwrap().sort_by_cached_key(Value::to_string);
        list
    };
    let queues = query::queues(cluster, &QueueFilter::default(), Paging::ALL).unwrap();
    let mut reports = vec![json!(queues), json!(query::partitions(cluster, Paging::ALL))];
    for row in queues.items.iter().filter(|row| row.partition.is_none()) {
        reports.push(json!(query::queue(cluster, &row.path, None).unwrap()));
    }
    let nodes = query::nodes(cluster, &NodeFilter::default(), &Default::default(), Paging::ALL);
    for row in nodes.unwrap().items {
        let mut node = json!(query::node(cluster, &row.name, Paging::ALL).unwrap());
        node["tasks"] = unordered(node["tasks"]["items"].take());
        node["queues"] = unordered(node["queues"].take());
        reports.push(node);
    }
    let mut apps = query::apps(cluster, &AppFilter::default(), Paging::ALL).unwrap().items;
    apps.sort_by(|a, b| a.id.cmp(&b.id));
    for row in apps {
        let mut app = json!(query::app(cluster, &row.id, Paging::ALL).unwrap());
        app["tasks"] = unordered(app["tasks"]["items"].take());
        reports.push(app);
    }
    // No report shows all of what a pod has been resolved to, or all of a queue's rules.
    let spec = cluster.describe();
    let queues = spec.config.queues.iter().map(|queue| format!("{} {:?}", queue.path, queue.rules));
    let groups = spec.apps.iter().flat_map(|app| app.groups.iter().map(move |group| (app, group)));
    let groups = groups.filter(|(_, group)| group.pending > 0 || !group.running.is_empty());
    let groups = groups.map(|(app, GroupSpec { constraints, affinity, hold, waiting, .. })| {
        format!("{} {:?} {constraints:?} {affinity:?} {hold:?} {waiting:?}", app.id, app.workload)
    });
    reports.extend(queues.chain(groups).collect::<BTreeSet<_>>().into_iter().map(Value::from));
    reports
}

#[test]
fn the_cache_equals_files_after_random_events() {
    for seed in 0..6 {
        let mut fixture = Fixture::new(seed, (seed % 2 == 0).then_some("pool")).with_every_kind();
        for batch in 0..80 {
            (0..fixture.random.0.u8(1..6)).for_each(|_| fixture.step());
            let (cached, fresh) = (fixture.cached().unwrap(), fixture.read_as_files());
            let (cached, fresh) = (reports(&cached), reports(&fresh));
            for (cached, fresh) in cached.iter().zip(&fresh) {
                assert_eq!(cached, fresh, "seed {seed}, batch {batch}");
            }
            assert_eq!(cached.len(), fresh.len(), "seed {seed}, batch {batch}");
        }
    }
}

#[test]
fn an_update_to_fields_that_are_not_in_use_is_no_change() {
    let mut fixture = Fixture::new(0, None);
    let mut pod = fixture.random.object(Pod);
    fixture.put(Pod, pod.clone());
    let version = fixture.cached().unwrap().version();
    pod["status"]["podIP"] = json!("10.0.0.7");
    fixture.put(Pod, pod);
    assert!(fixture.batch().deltas.is_empty());
    assert_eq!(fixture.cached().unwrap().version(), version);
}

#[test]
fn a_list_that_is_not_finished_changes_nothing() {
    let mut fixture = Fixture::new(0, None);
    fixture.batch();
    let node = fixture.random.object(Node);
    let store = fixture.stores.get_mut(&Node).unwrap();
    store.begin_relist();
    store.add_listed(&raw(&node));
    store.begin_relist();
    fixture.objects.values().for_each(|object| store.add_listed(&raw(object)));
    assert_eq!(store.finish_relist().count(), 0);
}

#[test]
fn too_many_partitions_are_an_error_until_there_are_fewer() {
    let mut fixture = Fixture::new(0, Some("host"));
    let node = |index: u32| {
        let name = format!("n{index}");
        json!({"metadata": {"name": name, "labels": {"host": name}}})
    };
    (0..501).for_each(|index| fixture.put(Node, node(index)));
    let error = fixture.cached().unwrap_err();
    assert!(error.message.contains("more than 500 values of `host`"), "{error}");
    assert_eq!(fixture.cached().unwrap_err(), error);
    fixture.delete(Node, &node(7));
    assert_eq!(query::partitions(&fixture.cached().unwrap(), Paging::ALL).total, 501);
}

#[test]
fn pools_come_and_go_with_their_nodes_and_too_many_are_no_error() {
    let mut fixture = Fixture::new(0, None);
    let node = |index: u32| {
        let name = format!("n{index}");
        json!({"metadata": {"name": name, "labels": {"karpenter.sh/nodepool": name}}})
    };
    let sizes = |fixture: &mut Fixture| {
        let list = query::partitions(&fixture.cached().unwrap(), Paging::first(1));
        (list.total, list.items[0].nodes)
    };
    assert_eq!(sizes(&mut fixture), (1, 1));
    (0..2).for_each(|index| fixture.put(Node, node(index)));
    assert_eq!(sizes(&mut fixture), (3, 1));
    fixture.delete(Node, &node(0));
    assert_eq!(sizes(&mut fixture), (2, 1));
    (2..504).for_each(|index| fixture.put(Node, node(index)));
    assert_eq!(sizes(&mut fixture), (501, 4), "`default` has the anchor, and three pools' nodes");
}

#[test]
fn what_the_core_refuses_is_left_out_with_a_note() {
    let mut fixture = Fixture::new(0, None);
    let many: BTreeMap<_, _> = (0..300).map(|index| (format!("example.com/r{index}"), 1)).collect();
    let hard: BTreeMap<_, _> = many.keys().map(|name| (format!("requests.{name}"), 1)).collect();
    let metadata = json!({"namespace": "ml", "name": "odd"});
    let containers = json!([{"resources": {"requests": many}}]);
    fixture.put(Node, json!({"metadata": {"name": "odd"}, "status": {"allocatable": many}}));
    fixture.put(Pod, json!({"metadata": metadata, "spec": {"containers": containers}}));
    fixture.put(ResourceQuota, json!({"metadata": metadata, "spec": {"hard": hard}}));
    assert!(fixture.cached().unwrap().has_node("anchor"));
    let cause = "takes the cluster past 256 kinds of resource.";
    let expected = [
        format!("Left out a node, as node `odd` {cause}"),
        format!("Left out some quotas, as queue `root.ml` {cause}"),
        format!("Left out some pods, as application `ml/odd` {cause}"),
    ];
    assert_eq!(fixture.cache.notes(), expected);
}
