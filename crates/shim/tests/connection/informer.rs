//! What the informer reports of pods and nodes.

use std::sync::Arc;

use allot_model::affinity::AffinityTerm;
use allot_model::format;
use allot_shim::{
    ApiConnection, ClusterApi, ConnectionOptions, SchedulingSpec, SchedulingState, StatusUpdate,
};
use serde_json::{Value, json};

use crate::harness::{Harness, id, leading, options};
use crate::mock_api_server::{Behavior, Expiry, MockApiServer, allot_pod, node};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

fn spelled<'a>(rules: impl IntoIterator<Item = &'a AffinityTerm>) -> Vec<String> {
    rules.into_iter().map(|it| format!("{} by {}", it.tasks, it.domain)).collect()
}

#[test]
fn only_its_own_pods_and_those_that_hold_room_are_given() {
    let other = |name, node: Value, phase| {
        let spec = json!({"schedulerName": "default-scheduler", "nodeName": node});
        allot_pod(name, json!({"spec": spec, "status": {"phase": phase}}))
    };
    let (_mock, harness) = leading([
        allot_pod("a", json!({"metadata": {"creationTimestamp": "1970-01-01T00:01:00Z"}})),
        allot_pod("b", json!({"status": {"nominatedNodeName": "n1"}})),
        allot_pod("c", json!({"spec": {"schedulingGates": [{"name": "wait"}]}})),
        allot_pod("d", json!({"spec": {"nodeName": "n1"}, "status": {"phase": "Failed"}})),
        other("e", json!("unknown"), "Pending"),
        other("f", json!(null), "Pending"),
        other("g", json!("n1"), "Succeeded"),
    ]);
    let stages: Vec<_> =
        harness.pods.values().map(|it| (it.state.clone(), it.intent.is_some())).collect();
    let expected = [
        (SchedulingState::Waiting { nominated: None }, true),
        (SchedulingState::Waiting { nominated: Some("n1".into()) }, true),
        (SchedulingState::Gated, true),
        (SchedulingState::Failed, true),
        (SchedulingState::Bound("unknown".into()), false),
    ];
    assert_eq!(stages, expected);
    assert_eq!(harness.pod("a").created, 60);
    assert!(Arc::ptr_eq(&harness.pod("a").requirements, &harness.pod("e").requirements));
}

#[test]
fn the_intent_comes_from_labels_and_then_annotations() {
    let own = json!({
        "metadata": {
            "labels": {"allot/queue": "a", "queue": "c", "allot/gang-size": "4", "allot/driver": "false", "spark-role": "driver"},
            "annotations": {"allot/queue": "b", "allot/partition": "gpu, cpu", "allot/gang-within": "x.io/rack", "applicationId": "no"},
            "ownerReferences": [{"kind": "Job", "name": "train", "controller": true}],
        },
        "spec": {"priority": 7, "preemptionPolicy": "Never", "serviceAccountName": "bot"},
    });
    let spark = json!({"metadata": {
        "labels": {"queue": "c", "spark-app-selector": "spark-1", "spark-role": "driver"},
        "annotations": {"yunikorn.apache.org/queue": "root.y"},
    }});
    let (_mock, harness) = leading([allot_pod("own", own), allot_pod("spark", spark)]);
    let own = SchedulingSpec {
        application: None,
        owner: ("Job".into(), "train".into()),
        controller: None,
        queue: Some("a".into()),
        account: "bot".into(),
        partitions: vec!["gpu".parse().unwrap(), "cpu".parse().unwrap()],
        gang_size: Some(4),
        within: Some("x.io/rack".parse().unwrap()),
        is_driver: false,
        priority: 7,
        never_preempts: true,
    };
    let spark = SchedulingSpec {
        application: Some("spark-1".into()),
        owner: ("Spark".into(), "spark-1".into()),
        queue: Some("root.y".into()),
        account: "default".into(),
        is_driver: true,
        ..SchedulingSpec::default()
    };
    assert_eq!(
        ["own", "spark"].map(|it| harness.pod(it).intent.as_deref()),
        [Some(&own), Some(&spark)]
    );
}

#[test]
fn a_malformed_pod_waits_with_its_fault_or_still_counts_on_its_node() {
    let (_mock, harness) = leading([
        allot_pod("size", json!({"metadata": {"labels": {"allot/gang-size": "0"}}})),
        allot_pod("within", json!({"metadata": {"annotations": {"allot/gang-within": "a b"}}})),
        allot_pod("type", json!({"spec": {"priority": "high"}})),
        allot_pod("bound", json!({"spec": {"nodeName": "n1", "volumes": 7}})),
    ]);
    for (name, fault) in [("size", "gang-size: `0`"), ("within", "`a b`"), ("type", "wrong type")] {
        let hold = harness.pod(name).requirements.hold.as_ref().unwrap();
        assert!(hold.message.contains(fault), "{name}: {hold:?}");
    }
    let bound = harness.pod("bound");
    assert_eq!(bound.state, SchedulingState::Bound("n1".into()));
    assert_eq!(format::resources(&bound.requirements.request), "1 CPU, 1 pod");
    assert!(
        matches!(&harness.notes[..], [note] if note.contains("`ml/bound` counts only in part"))
    );
}

#[test]
fn hard_constraints_that_are_not_implemented_are_named() {
    let restarts = json!([{"restartPolicyRules": [{"action": "RestartAllContainers"}]}]);
    let cases = [
        ("resource claims", json!({"resourceClaims": [{"name": "gpu"}]})),
        ("iSCSI", json!({"volumes": [{"name": "v", "iscsi": {}}]})),
        ("scheduling group", json!({"schedulingGroup": {"podGroupName": "g"}})),
        ("restarts all", json!({"containers": restarts})),
        ("user namespace", json!({"hostNetwork": true, "hostUsers": false})),
    ];
    let (_mock, harness) =
        leading(cases.iter().map(|(name, spec)| allot_pod(name, json!({"spec": spec}))));
    for (name, _) in cases {
        let named = &harness.pod(name).requirements.constraints.unmodelled;
        assert!(matches!(&named[..], [only] if only.contains(name)), "{named:?}");
    }
}

#[test]
fn host_ports_are_those_of_containers_and_sidecars() {
    let ports = json!([{"containerPort": 80}, {"containerPort": 1, "hostPort": 53, "protocol": "UDP", "hostIP": "10.0.0.1"}]);
    let init = json!([
        {"ports": [{"hostPort": 1}]},
        {"restartPolicy": "Always", "ports": [{"hostPort": 2, "hostIP": "0.0.0.0"}]},
    ]);
    let pod = |name, is_host| {
        let spec = json!({"hostNetwork": is_host, "initContainers": init, "containers": [{"ports": ports}]});
        allot_pod(name, json!({"spec": spec}))
    };
    let (_mock, harness) = leading([pod("own", false), pod("host", true)]);
    let ports = |name| -> Vec<_> {
        let ports = harness.pod(name).requirements.affinity.ports.iter();
        ports.map(|it| (it.address.as_deref(), it.protocol.as_str(), it.number)).collect()
    };
    assert_eq!(ports("own"), [(None, "TCP", 2), (Some("10.0.0.1"), "UDP", 53)]);
    assert_eq!(ports("host"), [(None, "TCP", 2), (None, "TCP", 80), (Some("10.0.0.1"), "UDP", 53)]);
}

#[test]
fn rules_about_pods_select_namespaces_and_follow_their_labels() {
    let web = json!({"matchLabels": {"app": "web"}});
    let terms = json!([
        {"topologyKey": "a", "labelSelector": web},
        {"topologyKey": "b", "labelSelector": web, "namespaces": ["y", "x"]},
        {"topologyKey": "c", "labelSelector": web, "namespaceSelector": {}},
        {"topologyKey": "d"},
        {"topologyKey": "e", "labelSelector": {}, "namespaces": ["x"], "namespaceSelector": web},
    ]);
    let affinity = json!({"podAffinity": {REQUIRED: terms}, "podAntiAffinity": {REQUIRED: terms}});
    let (mock, mut harness) = leading([allot_pod("p", json!({"spec": {"affinity": affinity}}))]);
    let mut expected = vec![
        "app=web,allot/namespace=ml by a",
        "app=web,allot/namespace in (x,y) by b",
        "app=web by c",
        "allot/namespace= by d",
        "allot/namespace=x by e",
    ];
    assert_eq!(spelled(&harness.pod("p").requirements.affinity.affinity), expected);
    expected.remove(3);
    assert_eq!(spelled(&harness.pod("p").requirements.affinity.anti_affinity), expected);

    let last =
        |it: &Harness| spelled(&it.pod("p").requirements.affinity.anti_affinity).pop().unwrap();
    let shop = json!({"metadata": {"name": "shop", "labels": {"app": "web"}}});
    mock.change(|state| state.put("namespaces", shop));
    harness.until(|it| last(it) == "allot/namespace in (shop,x) by e");
    mock.change(|state| state.put("namespaces", json!({"metadata": {"name": "shop"}})));
    harness.until(|it| last(it) == "allot/namespace=x by e");
}

#[test]
fn only_a_hard_spread_counts() {
    let spreads = json!([
        {"topologyKey": "a", "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"},
        {"topologyKey": "b", "maxSkew": 2, "labelSelector": {}, "matchLabelKeys": ["app", "absent"]},
        {"topologyKey": "c", "maxSkew": 1, "labelSelector": {}, "minDomains": 3, "nodeAffinityPolicy": "Ignore", "nodeTaintsPolicy": "Honor"},
    ]);
    let pod = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"topologySpreadConstraints": spreads}});
    let (_mock, harness) = leading([allot_pod("p", pod)]);
    let spreads = &harness.pod("p").requirements.affinity.spread;
    let rules = spelled(spreads.iter().map(|it| &it.of));
    assert_eq!(rules, ["app=web,allot/namespace=ml by b", "allot/namespace= by c"]);
    let bounds = spreads
        .iter()
        .map(|it| (it.max_skew, it.min_domains, it.honours_selector, it.honours_taints));
    assert_eq!(Vec::from_iter(bounds), [(2, 1, true, false), (1, 3, false, true)]);
}

#[test]
fn changes_merge_and_one_that_alters_nothing_is_no_update() {
    let (mock, mut harness) =
        leading(["busy", "quiet", "reborn"].map(|name| allot_pod(name, json!({}))));
    harness.changes.clear();
    mock.change(|state| {
        state.patch("pods", "quiet", json!({"status": {"podIP": "10.0.0.1"}}));
        state.patch("pods", "busy", json!({"spec": {"nodeName": "n1"}}));
        state.patch(
            "pods",
            "busy",
            json!({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}}),
        );
        state.patch("pods", "reborn", json!({"metadata": {"uid": "new"}}));
        state.patch("pods", "quiet", json!({"status": {"phase": "Pending"}}));
    });
    // A condition is written only to the latest version, so the watch has then seen all of that.
    let waiting = StatusUpdate::Waiting { reason: "Waiting", message: "m".into(), nominated: None };
    harness.connection.update_status(vec![(id("quiet"), waiting)]);
    mock.until(|state| state.get("pods", "quiet")?["status"].get("conditions").cloned());
    harness.take();
    assert_eq!(harness.changes, ["busy", "reborn", "reborn"]);
    assert!(harness.pod("busy").is_terminating);
    assert_eq!(
        Vec::from_iter(harness.pods.keys().map(|id| &*id.uid)),
        ["uid-busy", "uid-quiet", "new"]
    );
}

#[test]
fn a_node_has_the_partition_of_its_label_and_a_malformed_one_is_left_out() {
    let (mock, mut harness) = leading([]);
    mock.change(|state| {
        ["bad", "n1"].into_iter().for_each(|name| state.put("nodes", node(name, "a")));
        state.patch("nodes", "bad", json!({"status": {"allocatable": {"cpu": "many"}}}));
        state.patch("nodes", "n1", json!({"metadata": {"labels": {"allot/partition": "gpu"}}}));
    });
    harness.until(|it| it.nodes.get("n1").is_some_and(|node| node.partition == "gpu".parse().ok()));
    assert_eq!(harness.nodes.len(), 1);
    assert!(harness.notes[0].contains("Left out Node `bad`"), "{:?}", harness.notes);
    mock.change(|state| state.delete("nodes", "bad"));
    harness.until(|it| it.notes.is_empty());
}

#[test]
fn expired_history_is_a_watch_error_until_the_relist_ends() {
    let (mock, mut harness) = leading(["gone", "stays"].map(|name| allot_pod(name, json!({}))));
    harness.changes.clear();
    mock.change(|state| {
        state.drop_watches();
        state.delete("pods", "gone");
        state.expire_history(Expiry::AsStatus);
        state.set_behavior(Behavior::Holds("list pods"));
    });
    harness.until(|it| it.watch_error.is_some());
    mock.change(|state| state.set_behavior(Behavior::Normal));
    harness.until(Harness::leads);
    assert_eq!(harness.changes, ["gone"]);
}

#[test]
fn a_missing_permission_is_a_watch_error_and_a_bad_name_fails_the_start() {
    let mock = MockApiServer::start();
    mock.change(|state| state.set_behavior(Behavior::Refuses("watch namespaces", 403)));
    let expected = "permission to watch namespaces across the cluster (403); the Helm chart";
    Harness::start(options(&mock)).until(|it| it.watch_error.as_ref().unwrap().contains(expected));
    let error = ApiConnection::start(
        ConnectionOptions { scheduler: "a/b".into(), ..options(&mock) },
        || {},
    )
    .err();
    assert!(error.unwrap().to_string().starts_with("`a/b` cannot name a scheduler"));
}
