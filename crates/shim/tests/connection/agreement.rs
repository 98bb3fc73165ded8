//! The live reader, the file reader, a manifest and the scheduler give one answer for one pod.

use std::time::{Duration, Instant};

use allot_core::{Cluster, ClusterTime, explain, query};
use allot_kube::objects::kind::ObjectKind;
use allot_kube::watch_cluster;
use allot_model::query::Paging;
use allot_model::report::{Explanation, ReasonCode, Verdict};
use allot_model::spec::ClusterSpec;
use allot_shim::{ApiConnection, Shim, ShimOptions};
use allot_sources::loader;
use serde_json::{Value, json};

use crate::harness::options;
use crate::mock_api_server::object_requests::merge;
use crate::mock_api_server::{MockApiServer, TEST_TIMEOUT, allot_pod, node};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const DEFAULT: &str = "default-scheduler";

/// The node on which a pod starts, or the first reason why it does not.
type Answer = Result<String, ReasonCode>;

/// Two nodes. `n1` is the emptier, and runs a database; `n2` has every rule's permission.
fn cluster_objects() -> Vec<Value> {
    let node = |name, pool, cpu| {
        let mut node = node(name, pool);
        node["status"]["allocatable"]["cpu"] = json!(cpu);
        node
    };
    let running = |namespace, name: &str, node, mut spec: Value| {
        spec["nodeName"] = json!(node);
        let mut pod = pod(name, &spec, DEFAULT);
        merge(
            &mut pod,
            &json!({"metadata": {"namespace": namespace}, "status": {"phase": "Running"}}),
        );
        pod
    };
    let bound = json!({"pv.kubernetes.io/bind-completed": "yes"});
    let storage = |name, spec| {
        let metadata = json!({"namespace": "ml", "name": name, "annotations": bound});
        [
            json!({"kind": "PersistentVolumeClaim", "metadata": metadata, "spec": {"volumeName": name}}),
            json!({"kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec}),
        ]
    };
    let in_pool = |pool| json!({"nodeAffinity": {"required": pool_terms(pool)}});
    let limit = |node, count| {
        let drivers = json!([{"name": "disk.io", "allocatable": {"count": count}}]);
        json!({"kind": "CSINode", "metadata": {"name": node}, "spec": {"drivers": drivers}})
    };
    let mut guard = with_ports(&[80, 81]);
    merge(&mut guard, &rule("podAntiAffinity", "repelled", None));
    let mut objects = vec![
        node("n1", "a", 1000),
        node("n2", "b", 100),
        limit("n1", 0),
        limit("n2", 1),
        json!({"kind": "Namespace", "metadata": {"name": "ml"}}),
        json!({"kind": "Namespace", "metadata": {"name": "shop", "labels": {"app": "shop"}}}),
        running("ml", "db", "n1", guard),
        running("ml", "web", "n2", with_ports(&[81])),
        running("shop", "till", "n1", json!({})),
    ];
    let mut spread_peer = running("ml", "spread-0", "n1", json!({}));
    spread_peer["metadata"]["labels"]["app"] = json!("spread");
    objects.push(spread_peer);
    objects.extend(storage("near", in_pool("b")));
    objects.extend(storage("far", in_pool("c")));
    objects.extend(storage("disk", json!({"csi": {"driver": "disk.io", "volumeHandle": "disk"}})));
    objects
}

/// Each pod's name and spec, and its answer. No pod's answer depends on another of them.
fn cases() -> Vec<(&'static str, Value, Answer)> {
    use ReasonCode::*;

    let n2 = || Ok("n2".to_owned());
    let claim =
        |name| json!({"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": name}}]});
    let spread = |domains| {
        let constraint = json!({
            "topologyKey": "pool",
            "maxSkew": 1,
            "minDomains": domains,
            "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": {"matchLabels": {"app": "spread"}},
        });
        json!({"topologySpreadConstraints": [constraint]})
    };
    let mut cornered = rule("podAntiAffinity", "db", None);
    cornered["nodeSelector"] = json!({"pool": "a"});
    vec![
        ("selector", json!({"nodeSelector": {"pool": "b"}}), n2()),
        (
            "no-node",
            json!({"affinity": {"nodeAffinity": {REQUIRED: pool_terms("c")}}}),
            Err(NoMatchingNode),
        ),
        ("port", with_ports(&[80]), n2()),
        ("no-port", with_ports(&[81]), Err(PortTaken)),
        ("friend", rule("podAffinity", "web", None), n2()),
        ("no-friend", rule("podAffinity", "till", None), Err(TaskAffinity)),
        ("shy", rule("podAntiAffinity", "db", None), n2()),
        ("shy-of-shop", rule("podAntiAffinity", "till", Some("shop")), n2()),
        ("cornered", cornered, Err(TaskAntiAffinity)),
        ("repelled", json!({}), n2()),
        ("spread", spread(2), n2()),
        ("volume", claim("near"), n2()),
        ("far-volume", claim("far"), Err(VolumeNodes)),
        ("no-claim", claim("absent"), Err(VolumeClaim)),
        ("attached", claim("disk"), n2()),
    ]
}

fn pod(name: &str, spec: &Value, scheduler: &str) -> Value {
    let mut pod = allot_pod(
        name,
        json!({"kind": "Pod", "metadata": {"labels": {"app": name}}, "spec": spec}),
    );
    pod["spec"]["schedulerName"] = json!(scheduler);
    pod
}

fn pool_terms(pool: &str) -> Value {
    let expression = json!({"key": "pool", "operator": "In", "values": [pool]});
    json!({"nodeSelectorTerms": [{"matchExpressions": [expression]}]})
}

fn with_ports(numbers: &[u16]) -> Value {
    let ports = Vec::from_iter(numbers.iter().map(|number| json!({"hostPort": number})));
    json!({"containers": [{"name": "main", "ports": ports, "resources": {"requests": {"cpu": "1"}}}]})
}

/// A term about the pods with this `app` label, in the namespaces with that one if it is given.
fn rule(kind: &str, app: &str, namespaces: Option<&str>) -> Value {
    let selector = |app| json!({"matchLabels": {"app": app}});
    let term = json!({
        "topologyKey": "pool",
        "labelSelector": selector(app),
        "namespaceSelector": namespaces.map(selector),
    });
    json!({"affinity": {kind: {REQUIRED: [term]}}})
}

fn with_pending_pods(scheduler: &str) -> Vec<Value> {
    let pods = cases().into_iter().map(|(name, spec, _)| pod(name, &spec, scheduler));
    cluster_objects().into_iter().chain(pods).collect()
}

fn serving(objects: Vec<Value>) -> MockApiServer {
    let mock = MockApiServer::start();
    for object in objects {
        let kind = ObjectKind::named("", object["kind"].as_str().unwrap()).unwrap();
        mock.change(|state| state.put(kind.resource(), object));
    }
    mock
}

fn live(objects: Vec<Value>) -> Cluster {
    watch_cluster(serving(objects).options(), None).unwrap().next().unwrap().remove(0).state
}

fn from_file(objects: Vec<Value>) -> Cluster {
    let file = tempfile::NamedTempFile::new().unwrap();
    serde_json::to_writer(&file, &json!({"kind": "List", "items": objects})).unwrap();
    loader::load(&[file.path().into()], None).unwrap().cluster
}

/// The scheduler's cluster, once the API server has `bindings` bindings from it.
fn scheduled(objects: Vec<Value>, bindings: usize) -> (MockApiServer, Cluster) {
    let mock = serving(objects);
    let api = ApiConnection::start(options(&mock), || {}).unwrap();
    let options = ShimOptions { config_map: None, gang_timeout: Duration::from_secs(60) };
    let cluster = Cluster::build(ClusterSpec::default()).unwrap();
    let (mut shim, began) = (Shim::new(api, cluster, options, || {}).unwrap(), Instant::now());
    while shim.status().read_at.is_none() || mock.calls("pods/binding").len() < bindings {
        assert!(began.elapsed() < TEST_TIMEOUT, "{:?}", mock.calls("pods/binding"));
        shim.step(ClusterTime(1_000_000));
        std::thread::sleep(Duration::from_millis(10));
    }
    (mock, shim.actual().clone())
}

fn answer(explanation: Explanation) -> Answer {
    match explanation.verdict {
        Verdict::Starts => Ok(explanation.starts.nodes[0].node.clone()),
        Verdict::Waits | Verdict::Never => Err(explanation.reasons[0].code),
        _ => panic!("{}", explanation.summary),
    }
}

fn why(cluster: &Cluster, pod: &str) -> Answer {
    answer(explain::why(cluster, &format!("ml/{pod}")).unwrap())
}

#[test]
fn both_readers_explain_each_pending_pod_alike() {
    let [live, file] = [live, from_file].map(|read| read(with_pending_pods(DEFAULT)));
    for (name, _, expected) in cases() {
        assert_eq!(why(&live, name), expected, "{name}, live");
        assert_eq!(why(&file, name), expected, "{name}, from a file");
    }
}

#[test]
fn the_scheduler_does_with_each_pod_what_the_readers_say() {
    let bindings = cases().iter().filter(|(.., expected)| expected.is_ok()).count();
    let (mock, cluster) = scheduled(with_pending_pods("allot"), bindings);
    for (name, _, expected) in cases() {
        let node = mock.get("pods", name).unwrap()["spec"]["nodeName"].as_str().map(String::from);
        assert_eq!(node.map_or_else(|| why(&cluster, name), Ok), expected, "{name}");
        let app = query::app(&cluster, &format!("ml/{name}"), Paging::ALL).unwrap();
        assert_eq!(app.app.queue.as_str(), "root.ml");
    }
}

#[test]
fn a_manifest_of_each_pod_gets_that_answer_on_every_kind_of_cluster() {
    for (source, cluster, scheduler) in [
        ("live", live(cluster_objects()), DEFAULT),
        ("from a file", from_file(cluster_objects()), DEFAULT),
        ("scheduled", scheduled(cluster_objects(), 0).1, "allot"),
    ] {
        for (name, spec, expected) in cases() {
            let manifest = pod(name, &spec, scheduler).to_string();
            let work = loader::manifest(manifest.as_bytes(), &cluster).unwrap();
            assert_eq!(answer(work.fit().unwrap()), expected, "{name}, {source}");
        }
    }
}
