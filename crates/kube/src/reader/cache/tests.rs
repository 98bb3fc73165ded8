//! Random events, after each batch of which the cache must equal a cluster built from scratch.

use allot_core::query;
use allot_model::query::{AppFilter, NodeFilter, Paging, QueueFilter};
use fastrand::Rng;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::*;
use crate::watcher::WatchObserver;
use crate::watcher::delta_queue::DeltaQueue;
use crate::watcher::store::ObjectStore;
use crate::{ConvertedObject, ObjectKind, convert, group_pods};

const KINDS: [ObjectKind; 3] = [ObjectKind::Node, ObjectKind::Pod, ObjectKind::ResourceQuota];

/// The objects on an imagined server, and the stores and the cache that follow them.
struct Fixture {
    rng: Rng,
    /// For each of [`KINDS`], by namespace and name.
    objects: [BTreeMap<(String, String), Value>; 3],
    stores: [ObjectStore; 3],
    queue: DeltaQueue,
    cache: ClusterCache,
}

fn raw(object: &Value) -> Box<RawValue> {
    to_raw_value(object).unwrap()
}

impl Fixture {
    fn new(seed: u64, partition_by: Option<&str>) -> Self {
        let mut fixture = Self {
            rng: Rng::with_seed(seed),
            objects: Default::default(),
            stores: KINDS.map(ObjectStore::new),
            queue: DeltaQueue::default(),
            cache: ClusterCache::new(partition_by.map(|key| key.parse().unwrap())),
        };
        fixture.queue.set_health(Ok(()));
        // The core remembers a resource that has gone, so one node keeps them all in use.
        let all = json!({"cpu": 1, "memory": "1Gi", "pods": 1, "nvidia.com/gpu": 1});
        fixture.put(0, json!({"metadata": {"name": "anchor"}, "status": {"allocatable": all}}));
        fixture
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn node(&mut self) -> Value {
        json!({
            "metadata": {
                "name": format!("n{}", self.rng.u8(..5)),
                "labels": {"pool": self.pick(&["a", "a", "b", "c"]), "zone": self.pick(&["x", "y"])},
            },
            "spec": {"unschedulable": self.rng.u8(..5) == 0},
            "status": {
                "allocatable": {"cpu": self.pick(&["4", "8", "8", "lots"]), "pods": 110},
                "conditions": [{"type": "Ready", "status": self.pick(&["True", "True", "Unknown"])}],
            },
        })
    }

    fn pod(&mut self) -> Value {
        let requests =
            json!({"cpu": self.pick(&["1", "1", "250m"]), "nvidia.com/gpu": self.rng.u8(..2)});
        let node = format!("n{}", self.rng.u8(..6));
        json!({
            "metadata": {
                "namespace": self.pick(&["ml", "ml", "ml", "web", "root"]),
                "name": format!("p{}", self.rng.u8(..6)),
                "creationTimestamp": format!("2026-01-0{}T00:00:00Z", self.rng.u8(1..4)),
                "ownerReferences": [{
                    "kind": self.pick(&["Job", "Job", "ReplicaSet"]),
                    "name": self.pick(&["train", "train", "p0"]),
                    "controller": self.rng.u8(..5) > 0,
                }],
            },
            "spec": {
                "nodeName": (self.rng.u8(..4) > 0).then_some(node),
                "priority": self.rng.u8(..2),
                "nodeSelector": self.rng.bool().then(|| json!({"pool": "b"})),
                "containers": [{"name": "main", "resources": {"requests": requests}}],
            },
            "status": {
                "phase": self.pick(&["Running", "Running", "Pending", "Succeeded", "Failed"]),
                "conditions": [
                    {"type": "PodScheduled", "status": "False", "message": self.pick(&["", "full"])}
                ],
            },
        })
    }

    fn quota(&mut self) -> Value {
        json!({
            "metadata": {"namespace": self.pick(&["ml", "web", "idle"]), "name": self.pick(&["a", "b"])},
            "spec": {"hard": {"requests.cpu": self.rng.u8(..3), "secrets": 1}},
            "status": {"used": {"requests.cpu": self.rng.u8(..3)}},
        })
    }

    fn key(object: &Value) -> (String, String) {
        let text = |field| object["metadata"][field].as_str().unwrap_or_default().to_owned();
        (text("namespace"), text("name"))
    }

    fn put(&mut self, kind: usize, object: Value) {
        self.queue.push(self.stores[kind].put(&raw(&object)));
        self.objects[kind].insert(Self::key(&object), object);
    }

    /// One object changes. The store hears of it from a watch, or from a list.
    fn step(&mut self) {
        let kind = self.pick(&[0, 1, 1, 1, 2]);
        let object = [Self::node, Self::pod, Self::quota][kind](self);
        let (key, deleted) = (Self::key(&object), self.rng.u8(..5) < 2);
        if self.rng.u8(..8) == 0 {
            self.objects[kind].remove(&key);
            self.objects[kind].extend((!deleted).then_some((key, object)));
            let store = &mut self.stores[kind];
            store.begin_relist();
            self.objects[kind].values().for_each(|object| store.add_listed(&raw(object)));
            self.queue.push(store.finish_relist());
        } else if deleted {
            self.objects[kind].remove(&key);
            self.queue.push(self.stores[kind].remove(&raw(&object)));
        } else {
            self.put(kind, object);
        }
    }

    fn deltas(&self) -> Deltas {
        self.queue.take(std::time::Duration::ZERO).unwrap().deltas
    }

    fn cached(&mut self) -> Result<Cluster, SourceError> {
        self.cache.apply(self.deltas())
    }

    fn rebuilt(&self) -> Cluster {
        let (mut spec, mut pods, mut quotas) = (ClusterSpec::default(), Vec::new(), Vec::new());
        for (kind, objects) in KINDS.into_iter().zip(&self.objects) {
            for object in objects.values() {
                match convert(kind, serde_json::from_value(object.clone()).unwrap()) {
                    Ok(ConvertedObject::Node(node)) => spec.nodes.push(node),
                    Ok(ConvertedObject::Pod(pod)) => pods.push(pod),
                    Ok(ConvertedObject::Quota(quota)) => quotas.push(quota),
                    Ok(ConvertedObject::Other) | Err(_) => {}
                }
            }
        }
        let workload = group_pods(&[], pods.iter(), quotas.iter()).unwrap();
        spec.apps = workload.apps.into_iter().map(|(app, _)| app).collect();
        spec.config = Config {
            owner: crate::OWNER,
            partition_by: self.cache.partition_by.clone(),
            queues: workload.queues.into_iter().map(|(queue, _)| queue).collect(),
            ..Config::default()
        };
        Cluster::build(spec).unwrap()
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
    reports
}

#[test]
fn the_cache_equals_a_fresh_build_after_random_events() {
    for seed in 0..12 {
        let mut fixture = Fixture::new(seed, (seed % 2 == 0).then_some("pool"));
        for batch in 0..50 {
            (0..fixture.rng.u8(1..6)).for_each(|_| fixture.step());
            let (cached, fresh) = (fixture.cached().unwrap(), fixture.rebuilt());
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
    let mut pod = fixture.pod();
    fixture.put(1, pod.clone());
    let version = fixture.cached().unwrap().version();
    pod["status"]["podIP"] = json!("10.0.0.7");
    fixture.put(1, pod);
    assert!(fixture.deltas().is_empty());
    assert_eq!(fixture.cached().unwrap().version(), version);
}

#[test]
fn a_list_that_is_not_finished_changes_nothing() {
    let mut fixture = Fixture::new(0, None);
    fixture.deltas();
    let node = fixture.node();
    let store = &mut fixture.stores[0];
    store.begin_relist();
    store.add_listed(&raw(&node));
    store.begin_relist();
    fixture.objects[0].values().for_each(|object| store.add_listed(&raw(object)));
    assert_eq!(store.finish_relist().count(), 0);
}

#[test]
fn too_many_partitions_are_an_error_until_there_are_fewer() {
    let mut fixture = Fixture::new(0, Some("host"));
    let node = |index: u32| {
        let name = format!("n{index}");
        json!({"metadata": {"name": name, "labels": {"host": name}}})
    };
    (0..501).for_each(|index| fixture.put(0, node(index)));
    let error = fixture.cached().unwrap_err();
    assert!(error.message.contains("more than 500 values of `host`"), "{error}");
    assert_eq!(fixture.cached().unwrap_err(), error);
    fixture.queue.push(fixture.stores[0].remove(&raw(&node(7))));
    assert_eq!(query::partitions(&fixture.cached().unwrap(), Paging::ALL).total, 501);
}

#[test]
fn what_the_core_refuses_is_left_out_with_a_note() {
    let mut fixture = Fixture::new(0, None);
    let many: BTreeMap<_, _> = (0..300).map(|index| (format!("example.com/r{index}"), 1)).collect();
    let hard: BTreeMap<_, _> = many.keys().map(|name| (format!("requests.{name}"), 1)).collect();
    let metadata = json!({"namespace": "ml", "name": "odd"});
    let containers = json!([{"resources": {"requests": many}}]);
    fixture.put(0, json!({"metadata": {"name": "odd"}, "status": {"allocatable": many}}));
    fixture.put(1, json!({"metadata": metadata, "spec": {"containers": containers}}));
    fixture.put(2, json!({"metadata": metadata, "spec": {"hard": hard}}));
    assert!(fixture.cached().unwrap().has_node("anchor"));
    let cause = "takes the cluster past 256 kinds of resource.";
    let expected = [
        format!("Left out a node, as node `odd` {cause}"),
        format!("Left out some quotas, as queue `root.ml` {cause}"),
        format!("Left out some pods, as application `ml/odd` {cause}"),
    ];
    assert_eq!(fixture.cache.notes(), expected);
}
