//! What claims, volumes and attach limits make of a pod.

use allot_model::ResourceName;
use allot_model::spec::NodeTerm;
use serde_json::{Value, json};

use crate::harness::{Harness, leading, options};
use crate::mock_api_server::{Behavior, MockApiServer, allot_pod, node};

fn mounting(name: &str, mut spec: Value) -> Value {
    spec["volumes"] = json!([{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]);
    allot_pod(name, json!({"spec": spec}))
}

fn bound_claim(name: &str) -> Value {
    let annotations = json!({"pv.kubernetes.io/bind-completed": "yes"});
    json!({
        "metadata": {"namespace": "ml", "name": name, "annotations": annotations},
        "spec": {"volumeName": "pv"},
    })
}

/// A server with the claim `data` bound to this volume, and these pods.
fn with_volume(mut volume: Value, pods: impl IntoIterator<Item = Value>) -> MockApiServer {
    let mock = MockApiServer::start();
    volume["metadata"]["name"] = json!("pv");
    mock.change(|state| {
        state.put("persistentvolumes", volume);
        state.put("persistentvolumeclaims", bound_claim("data"));
        pods.into_iter().for_each(|pod| state.put("pods", pod));
    });
    mock
}

fn any_of(key: &str, values: &[&str]) -> Value {
    let term =
        |value| json!({"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]});
    json!({"nodeSelectorTerms": values.iter().map(term).collect::<Vec<_>>()})
}

/// The alternatives that the pod's one volume allows.
fn volume_terms<'a>(harness: &'a Harness, pod: &str) -> &'a [NodeTerm] {
    let [only] = &harness.pod(pod).requirements.constraints.required[..] else { panic!("{pod}") };
    &only.any_of
}

fn spelled(terms: &[NodeTerm]) -> Vec<String> {
    terms.iter().map(|term| term.selector.to_string()).collect()
}

#[track_caller]
fn until_blocked(harness: &mut Harness, text: &str) {
    harness.until(|it| {
        it.pod("p").requirements.hold.as_ref().is_some_and(|it| it.message.contains(text))
    });
}

#[test]
fn a_claim_blocks_its_pod_until_it_is_bound_to_a_volume() {
    let (mock, mut harness) = leading([mounting("p", json!({}))]);
    let put = |resource, object| mock.change(|state| state.put(resource, object));
    let patch = |patch| mock.change(|state| state.patch("persistentvolumeclaims", "data", patch));
    until_blocked(&mut harness, "Its claim `data` does not exist.");
    put("persistentvolumeclaims", json!({"metadata": {"namespace": "ml", "name": "data"}}));
    until_blocked(&mut harness, "is not bound");
    let mode = "WaitForFirstConsumer";
    put(
        "storageclasses",
        json!({"metadata": {"name": "c"}, "provisioner": "disk.io", "volumeBindingMode": mode}),
    );
    patch(json!({"spec": {"storageClassName": "c"}}));
    until_blocked(&mut harness, "delayed binding");
    put("persistentvolumeclaims", bound_claim("data"));
    until_blocked(&mut harness, "the volume `pv`, which does not exist");
    put("persistentvolumes", json!({"metadata": {"name": "pv"}}));
    harness.until(|it| it.pod("p").requirements.hold.is_none());
    patch(json!({"spec": {"accessModes": ["ReadWriteOncePod"]}}));
    harness.until(|it| {
        it.pod("p").requirements.constraints.unmodelled == ["its ReadWriteOncePod claim"]
    });
    patch(json!({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}}));
    until_blocked(&mut harness, "is being deleted");
}

#[test]
fn an_ephemeral_volume_needs_a_claim_that_was_made_for_its_pod() {
    let pod = allot_pod("p", json!({"spec": {"volumes": [{"name": "tmp", "ephemeral": {}}]}}));
    let mock = with_volume(json!({}), [pod]);
    mock.change(|state| state.put("persistentvolumeclaims", bound_claim("p-tmp")));
    let mut harness = Harness::leading(options(&mock));
    until_blocked(&mut harness, "`p-tmp` was not made for this pod");
    let owned = json!({"metadata": {"ownerReferences": [{"uid": "uid-p", "controller": true}]}});
    mock.change(|state| state.patch("persistentvolumeclaims", "p-tmp", owned));
    harness.until(|it| it.pod("p").requirements.hold.is_none());
}

#[test]
fn a_volume_is_a_requirement_beside_the_affinity_of_its_pod() {
    let own =
        json!({"requiredDuringSchedulingIgnoredDuringExecution": any_of("pool", &["x", "y"])});
    let spread = json!([{"topologyKey": "rack", "maxSkew": 1}]);
    let pods = [
        mounting(
            "both",
            json!({"affinity": {"nodeAffinity": own}, "topologySpreadConstraints": spread}),
        ),
        mounting("spread", json!({"topologySpreadConstraints": spread})),
        mounting("bound", json!({"nodeName": "n1"})),
    ];
    let mock = with_volume(
        json!({"spec": {"nodeAffinity": {"required": any_of("rack", &["1", "2"])}}}),
        pods,
    );
    let harness = Harness::leading(options(&mock));
    let requirements = &harness.pod("both").requirements;
    assert_eq!(spelled(&requirements.constraints.any_of), ["pool=x", "pool=y"]);
    assert!(requirements.affinity.spread[0].honours_selector);
    assert!(requirements.constraints.unmodelled.is_empty());
    for pod in ["both", "spread", "bound"] {
        assert_eq!(spelled(volume_terms(&harness, pod)), ["rack=1", "rack=2"], "{pod}");
    }
}

#[test]
fn a_zone_label_admits_its_zones_and_nodes_of_no_zone() {
    let (old, new) = ("failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone");
    let mock =
        with_volume(json!({"metadata": {"labels": {old: "a__b"}}}), [mounting("p", json!({}))]);
    let harness = Harness::leading(options(&mock));
    let admits = |labels: Value| {
        let mut terms = volume_terms(&harness, "p").iter();
        terms.any(|term| term.selector.matches(|key| labels[key.as_str()].as_str()))
    };
    assert_eq!([json!({old: "a"}), json!({new: "b"}), json!({})].map(admits), [true; 3]);
    let region = json!({"topology.kubernetes.io/region": "r"});
    assert_eq!([json!({new: "c"}), json!({old: "c", new: "a"}), region].map(admits), [false; 3]);
}

#[test]
fn an_attach_limit_is_a_resource_or_else_is_named() {
    let pods = [mounting("p", json!({})), mounting("bound", json!({"nodeName": "n1"}))];
    let mock = with_volume(json!({"spec": {"csi": {"driver": "disk.io"}}}), pods);
    mock.change(|state| state.put("nodes", node("n1", "a")));
    let mut harness = Harness::leading(options(&mock));
    let slots: ResourceName = "attachable-volumes-csi-disk.io".parse().unwrap();
    let figures = |it: &Harness| {
        let [p, bound] = ["p", "bound"].map(|name| it.pod(name).requirements.request.get(&slots));
        (it.nodes["n1"].resources.get(&slots), p, bound)
    };
    assert_eq!(figures(&harness), (0, 0, 0));
    let drivers = json!([{"name": "disk.io", "allocatable": {"count": 25}}]);
    let limits = json!({"metadata": {"name": "n1"}, "spec": {"drivers": drivers}});
    mock.change(|state| state.put("csinodes", limits));
    harness.until(|it| figures(it) == (25, 1, 1));
    mock.change(|state| state.delete("csinodes", "n1"));
    harness.until(|it| figures(it) == (0, 0, 0));

    mock.change(|state| state.set_behavior(Behavior::Refuses("csinodes", 403)));
    let mut denied = Harness::start(options(&mock));
    denied.until(|it| it.watch_error.is_none());
    assert!(denied.pod("p").requirements.constraints.unmodelled[0].contains("attach limits"));
    assert!(denied.notes[0].contains("csinodes"));
}
