//! Kubernetes objects. Fixtures are JSON values, which are also saved as a YAML stream.

use allot_core::query;
use allot_kube::files::KUBECTL_GET;
use allot_model::query::{AppFilter, NodeFilter, NodeOrder, Paging};
use allot_model::{Limit, ResourceName, format};
use serde_json::{Value, json};

use crate::support::{check, loaded, queue};

fn node(name: &str) -> Value {
    let allocatable = json!({"cpu": "8", "memory": "12Gi", "pods": "10"});
    json!({"kind": "Node", "metadata": {"name": name}, "status": {"allocatable": allocatable}})
}

fn pod(namespace: &str, name: &str, more: Value) -> Value {
    let spec = json!({"containers": [{"resources": {"requests": {"cpu": "1"}}}]});
    let metadata = json!({"namespace": namespace, "name": name});
    with(json!({"kind": "Pod", "metadata": metadata, "spec": spec}), more)
}

fn owned_by(kind: &str, name: &str) -> Value {
    json!({"metadata": {"ownerReferences": [{"kind": kind, "name": name, "controller": true}]}})
}

/// `object`, with the fields of `more` merged in.
fn with(mut object: Value, more: Value) -> Value {
    let Value::Object(fields) = more else { return more };
    for (key, value) in fields {
        object[&key] = with(object[&key].take(), value);
    }
    object
}

fn joined(objects: &[Value], separator: &str) -> String {
    objects.iter().map(Value::to_string).collect::<Vec<_>>().join(separator)
}

#[track_caller]
fn check_objects(objects: &[Value], expected: &str) {
    check(&[joined(objects, "\n")], expected);
    check(&[joined(objects, "\n---\n")], expected);
}

#[test]
fn every_wrapping_gives_the_same_node() {
    let bare = r#"{"metadata": {"name": "n"}, "spec": null, "status": {"capacity": {"cpu": 0.5}}}"#;
    let item = "- metadata:\n    name: n\n  status:\n    capacity:\n      cpu: 500m\n";
    for text in [
        format!(r#"{{"items": [{bare}], "kind": "NodeList"}}"#),
        format!(r#"{{"items": [{bare}]}}"#),
        format!("[{bare}, {bare}]"),
        format!("apiVersion: v1\nitems:\n{item}  kind: Node\nkind: List\n"),
        format!("# saved\n---\nitems:\n{item}---\n"),
    ] {
        check(&[text], "node n: 0.5 CPU");
    }
}

#[test]
fn a_yaml_list_that_lacks_its_end_is_cut_off() {
    check(
        &["apiVersion: v1\nitems:\n- kind: Node\n  metadata:\n    name: n\n"],
        "a:5: the file looks cut off; if it is whole, end it with `kind: List`",
    );
}

#[test]
fn a_node_is_down_before_it_is_cordoned() {
    let ready = |status| json!({"status": {"conditions": [{"type": "Ready", "status": status}]}});
    let cordon = json!({"spec": {"unschedulable": true}});
    let taint = json!({"spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}});
    check_objects(
        &[
            with(with(node("n1"), taint), json!({"status": {"capacity": {"cpu": "9"}}})),
            with(with(node("n2"), ready("True")), cordon.clone()),
            with(with(node("n3"), ready("Unknown")), cordon),
        ],
        "node n1: 8 CPU, 12 GiB, 10 pods; taint gpu:NoSchedule
         node n2: 8 CPU, 12 GiB, 10 pods; cordoned
         node n3: 8 CPU, 12 GiB, 10 pods; down",
    );
}

#[test]
fn memory_in_thousandths_of_a_byte_is_not_a_thousand_times_too_big() {
    let containers = json!([{"resources": {"requests": {"memory": "1288490188800m"}}}]);
    let pod = pod("ns", "p", json!({"spec": {"nodeName": "n", "containers": containers}}));
    let cluster = loaded(&[&joined(&[node("n"), pod], "")]).cluster;
    let nodes = query::nodes(&cluster, &NodeFilter::default(), &NodeOrder::default(), Paging::ALL);
    let (nodes, memory) = (nodes.unwrap(), ResourceName::memory());
    assert_eq!(format::amount(&memory, nodes.used.get(&memory)), "1.2 GiB");
    assert_eq!(format::percent(nodes.used.get(&memory), nodes.capacity.get(&memory)), "10%");
}

#[test]
fn sidecars_and_overhead_count_and_ended_pods_do_not() {
    let asks = |cpu| json!({"resources": {"requests": {"cpu": cpu}}});
    let init = [with(asks(1), json!({"restartPolicy": "Always"})), asks(3)];
    let spec = json!({"nodeName": "n", "initContainers": init, "overhead": {"cpu": "250m"}});
    let ended = json!({"nodeName": "n", "containers": [asks(4)]});
    check_objects(
        &[
            node("n"),
            pod("ns", "p", json!({"spec": spec})),
            pod("ns", "q", json!({"spec": ended, "status": {"phase": "Succeeded"}})),
        ],
        "node n: 8 CPU, 12 GiB, 10 pods; uses 4.25 CPU, 1 pod
         app ns/p in root.ns: 1 run, 0 wait
         app ns/q in root.ns: 0 run, 0 wait",
    );
}

#[test]
fn pods_group_by_their_controlling_owner() {
    check_objects(
        &[
            pod("ns", "web-1", owned_by("ReplicaSet", "web")),
            pod(
                "ns",
                "web-2",
                with(owned_by("ReplicaSet", "web"), json!({"spec": {"nodeName": "x"}})),
            ),
            pod("ns", "db-1", owned_by("Job", "db")),
            pod("ns", "db", json!({})),
            json!({"kind": "Service", "spec": {"resources": 7}}),
            json!({"apiVersion": "longhorn.io/v1", "kind": "Node"}),
        ],
        "app ns/job/db in root.ns: 0 run, 1 wait
         app ns/pod/db in root.ns: 0 run, 1 wait
         app ns/web in root.ns: 1 run, 1 wait
         note Skipped objects of other kinds: Node (1), Service (1). Any pods of theirs still count.
         note No file lists the node of 1 running pod; such nodes count as down.",
    );
}

#[test]
fn like_pods_are_one_group_with_their_constraints_and_message() {
    let term = json!({
        "matchExpressions": [{"key": "rank", "operator": "Gt", "values": ["3"]}],
        "matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["n9"]}],
    });
    let required =
        json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
    let refusal = json!({"type": "PodScheduled", "status": "False", "message": "0/1 nodes"});
    let more = json!({
        "spec": {
            "nodeSelector": {"zone": "a"},
            "affinity": {"nodeAffinity": required},
            "tolerations": [{"key": "gpu", "operator": "Exists", "effect": "NoSchedule"}],
        },
        "status": {"conditions": [refusal]},
    });
    let pods = ["p", "q"].map(|name| pod("ns", name, with(owned_by("Job", "j"), more.clone())));
    let cluster = loaded(&[&joined(&pods, "")]).cluster;
    let apps = query::apps(&cluster, &AppFilter::default(), Paging::ALL).unwrap();
    assert_eq!(apps.items[0].message, "0/1 nodes");
    let groups = query::app(&cluster, "ns/j", Paging::ALL).unwrap().groups;
    let [group] = &groups[..] else { panic!("{groups:?}") };
    assert_eq!((group.pending, &group.tolerations[..]), (2, &["gpu:NoSchedule".into()][..]));
    assert_eq!(group.matches[0].selector.to_string(), "zone=a,rank>3");
    assert_eq!(group.matches[0].not_named, ["n9"]);
}

#[test]
fn with_a_configuration_a_pod_goes_by_label_then_by_namespace() {
    let labelled = |key: &str, queue| json!({"metadata": {"labels": {key: queue}}});
    let pods = [
        pod("x", "a", labelled("yunikorn.apache.org/queue", "root.org.ml")),
        pod("web", "b", labelled("queue", "org")),
        pod("x", "c", json!({})),
        pod("org", "d", json!({})),
        pod("web", "e-1", with(owned_by("Job", "e"), labelled("queue", "ml"))),
        pod("web", "e-2", owned_by("Job", "e")),
        pod("web", "f-1", with(owned_by("Job", "f"), labelled("queue", "ml"))),
        pod("web", "f-2", with(owned_by("Job", "f"), labelled("queue", "web"))),
    ];
    check(
        &["queues: [{name: org, queues: [{name: ml}, {name: web}]}]", &joined(&pods, "")],
        "app org/d in root.org.org: 0 run, 1 wait
         app web/b in root.org.web: 0 run, 1 wait
         app web/e in root.org.ml: 0 run, 2 wait
         app web/f@root.org.ml in root.org.ml: 0 run, 1 wait
         app web/f@root.org.web in root.org.web: 0 run, 1 wait
         app x/a in root.org.ml: 0 run, 1 wait
         app x/c in root.x: 0 run, 1 wait",
    );
}

#[test]
fn the_least_unscoped_quota_is_the_max_and_its_own_count_wins() {
    let quota = |name, spec| {
        let metadata = json!({"namespace": "ns", "name": name});
        let status = json!({"used": {"requests.cpu": "3"}});
        json!({"kind": "ResourceQuota", "metadata": metadata, "spec": spec, "status": status})
    };
    let objects = [
        node("n"),
        quota("a", json!({"hard": {"cpu": "6", "limits.memory": "1Gi"}})),
        quota("b", json!({"hard": {"requests.cpu": "5"}})),
        quota("c", json!({"hard": {"cpu": "1"}, "scopes": ["Terminating"]})),
    ];
    let row = queue(&loaded(&[&joined(&objects, "")]), "root.ns", None);
    assert_eq!(row.max.get(&ResourceName::cpu()), Limit::AtMost(5000));
    assert_eq!(row.max.get(&ResourceName::memory()), Limit::Unlimited);
    assert_eq!(row.headroom.get(&ResourceName::cpu()), 2000);
}

#[test]
fn every_bad_object_is_reported_with_its_line() {
    let objects = [
        with(node("n"), json!({"status": {"allocatable": {"cpu": "-1"}}})),
        with(node("m"), json!({"spec": {"unschedulable": "maybe"}})),
        pod("ns", "p", json!({})),
        pod("ns", "p", json!({"spec": {"nodeName": "n"}})),
        pod("ns", "q", json!({"spec": {"containers": []}})),
        json!({"kind": "Pod"}),
        json!({"colour": "red"}),
    ];
    check(
        &[format!("{{\"items\": [\n{}\n]}}", joined(&objects, ",\n"))],
        "a:2: Node `n`: cpu: `-1` is negative
         a:3: invalid type: string \"maybe\", expected a boolean
         a:5: pod `ns/p` is also defined at a:4, with different contents
         a:6: Pod `q`: spec.containers: a pod needs at least one container
         a:7: a Pod has no `metadata.name`
         a:8: this is neither an allot.yaml nor a Kubernetes object with a `kind`",
    );
}

#[test]
fn pods_take_no_slot_on_an_inventory_that_has_none() {
    let bound = pod("ns", "p", json!({"spec": {"nodeName": "n"}})).to_string();
    let loaded = loaded(&["name,cpu\nn,4\n", &bound]);
    assert_eq!(format::resources(&queue(&loaded, "root.ns", None).used), "1 CPU");
    assert_eq!(loaded.warnings.len(), 0);
}

#[test]
fn kubectls_text_is_named_with_the_command_that_works() {
    let table = "a table that `kubectl get` prints";
    let forms = [
        (
            "Name:         n1\nRoles:        <none>\nLabels:       a=b\n",
            "the output of `kubectl describe`",
        ),
        ("Name:         web\r\nNamespace:    shop\r\n", "the output of `kubectl describe`"),
        ("NAME   STATUS   ROLES    LABELS\nn1     Ready    <none>   a=b,c=d\n", table),
        ("NAME   CPU   MEMORY\nn1     8     32386524Ki\n", table),
        ("NAMESPACE   NAME   READY\nshop        web    1/1\n", table),
        (
            "{\"kind\": \"NodeList\", \"items\": []}\n==== START logs for container c of pod a/b ====\n",
            "the output of `kubectl cluster-info dump`, which mixes objects with logs",
        ),
    ];
    for (text, form) in forms {
        check(&[text], &format!("a: this is {form}; save `{KUBECTL_GET}` instead"));
    }
    check(&["NAME   ,CPU\nn1   ,8\n"], "node n1: 8 CPU");
}
