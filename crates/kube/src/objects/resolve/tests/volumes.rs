use super::*;
use crate::objects::storage::ClaimSpec;

pub(super) fn user(name: &str, node: &str) -> Value {
    pod(name, node, json!({"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]}))
}

pub(super) fn unbound(class: Option<&str>) -> Value {
    let spec = json!({
        "storageClassName": class,
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "10Gi"}},
    });
    object("PersistentVolumeClaim", "data", json!({"spec": spec}))
}

pub(super) fn bound(mode: &str) -> Value {
    let fields =
        json!({"spec": {"volumeName": "pv", "accessModes": [mode]}, "status": {"phase": "Bound"}});
    object("PersistentVolumeClaim", "data", fields)
}

fn affinity(key: &str, value: &str) -> Value {
    let term = json!({"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]});
    json!({"required": {"nodeSelectorTerms": [term]}})
}

pub(super) fn zonal() -> Value {
    let spec = json!({"csi": {"driver": "ebs"}, "nodeAffinity": affinity("zone", "a")});
    object("PersistentVolume", "pv", json!({"spec": spec, "status": {"phase": "Bound"}}))
}

pub(super) fn local(host: &str, size: &str) -> Value {
    let spec = json!({
        "storageClassName": "c",
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": size},
        "nodeAffinity": affinity("kubernetes.io/hostname", host),
    });
    object("PersistentVolume", host, json!({"spec": spec, "status": {"phase": "Available"}}))
}

pub(super) fn class(provisioner: &str, waits: bool) -> Value {
    let mode = if waits { "WaitForFirstConsumer" } else { "Immediate" };
    object("StorageClass", "c", json!({"provisioner": provisioner, "volumeBindingMode": mode}))
}

pub(super) fn limit(node: &str, count: u32) -> Value {
    let drivers = json!([{"name": "ebs", "allocatable": {"count": count}, "topologyKeys": ["zone"]}, {"name": "efs"}]);
    object("CSINode", node, json!({"spec": {"drivers": drivers}}))
}

pub(super) fn with(mut given: Value, path: &[&str], value: Value) -> Value {
    *path.iter().fold(&mut given, |inside, key| &mut inside[key]) = value;
    given
}

pub(super) const BY_HAND: &str = "kubernetes.io/no-provisioner";

#[test]
fn a_claim_that_cannot_be_used_holds_its_pod() {
    let deleting =
        with(bound(""), &["metadata", "deletionTimestamp"], "2027-01-01T00:00:00Z".into());
    let named = with(unbound(Some("c")), &["spec", "volumeName"], "pv".into());
    for (others, state) in [
        (vec![], "does not exist"),
        (vec![deleting], "is being deleted"),
        (vec![with(bound(""), &["status", "phase"], "Lost".into())], "has lost its volume"),
        (vec![bound("")], "is bound to the volume `pv`, which does not exist"),
        (vec![named, class("ebs", true)], "is not bound to the volume `pv` that it names"),
        (vec![unbound(Some("c"))], "is not bound: its StorageClass `c` does not exist"),
        (vec![unbound(None)], "is not bound: it has no StorageClass, and no free volume suits it"),
        (
            vec![unbound(Some("c")), class("ebs", false)],
            "is not bound: the provisioner `ebs` has not made its volume",
        ),
        (
            vec![unbound(Some("c")), class(BY_HAND, true), local("n1", "9Gi")],
            "is not bound: no free volume suits it, and its StorageClass `c` makes none",
        ),
        (
            vec![bound("ReadWriteOncePod"), user("q", "n")],
            "is ReadWriteOncePod, and the pod `q` uses it",
        ),
    ] {
        assert_eq!(
            resolved(&user("p", ""), &others),
            format!("VolumeClaim: Its claim `data` {state}.")
        );
    }
}

#[test]
fn a_claim_narrows_the_nodes() {
    let topologies = json!([{"matchLabelExpressions": [{"key": "zone", "values": ["a", "b"]}]}]);
    let zoned = with(class("ebs", true), &["allowedTopologies"], topologies);
    let is_default = json!({"storageclass.kubernetes.io/is-default-class": "true"});
    let default = with(zoned.clone(), &["metadata", "annotations"], is_default);
    let selected = json!({"volume.kubernetes.io/selected-node": "n7"});
    let selected = with(unbound(Some("c")), &["metadata", "annotations"], selected);
    let kept = with(
        local("n3", "10Gi"),
        &["spec", "claimRef"],
        json!({"namespace": "ns", "name": "data"}),
    );
    let driver = object("CSIDriver", "ebs", json!({"spec": {"storageCapacity": true}}));
    let room = |rack, size| {
        let fields = json!({"storageClassName": "c", "nodeTopology": {"matchLabels": {"rack": rack}}, "capacity": size});
        object("CSIStorageCapacity", rack, fields)
    };
    let (claim, by_hand) = (unbound(Some("c")), class(BY_HAND, true));
    for (others, expected) in [
        (vec![bound(""), zonal()], "BoundVolume data on [zone=a]"),
        (vec![bound("ReadWriteOncePod"), zonal()], "BoundVolume data on [zone=a]; at most 1"),
        (vec![claim.clone(), class("ebs", true)], ""),
        (vec![claim.clone(), class("kubernetes.io/aws-ebs", true), limit("n", 2)], ""),
        (vec![claim.clone(), class("ebs", true), limit("n", 2)], "attachable-volumes-csi-ebs=1"),
        (vec![unbound(None), default], "UnboundClaim data on [zone in (a,b)]"),
        (vec![selected, zoned.clone()], "UnboundClaim data on [n7]"),
        (
            vec![claim.clone(), zoned.clone(), local("n1", "10Gi")],
            "UnboundClaim data on [kubernetes.io/hostname=n1 | zone in (a,b)]",
        ),
        (
            vec![claim.clone(), zoned, driver, room("r1", "9Gi"), room("r2", "10Gi")],
            "UnboundClaim data on [zone in (a,b),rack=r2]",
        ),
        (
            vec![claim.clone(), by_hand.clone(), local("n1", "10Gi"), local("n2", "1Gi")],
            "UnboundClaim data on [kubernetes.io/hostname=n1]; local-volumes-c=1",
        ),
        (
            vec![claim, by_hand, local("n1", "10Gi"), kept],
            "UnboundClaim data on [kubernetes.io/hostname=n3]",
        ),
    ] {
        assert_eq!(resolved(&user("p", ""), &others), expected);
    }
}

#[test]
fn a_volumes_zone_label_admits_nodes_with_the_newer_label_or_with_none() {
    let labels = json!({"failure-domain.beta.kubernetes.io/zone": "a__b"});
    let volume = object("PersistentVolume", "pv", json!({"metadata": {"labels": labels}}));
    let resolved = live(&[bound(""), volume]).resolve(&read_pod(&user("p", "")));
    for (key, value, expected) in [
        ("failure-domain.beta.kubernetes.io/zone", "b", true),
        ("topology.kubernetes.io/zone", "a", true),
        ("topology.kubernetes.io/zone", "c", false),
        ("other", "c", true),
    ] {
        let mut terms = resolved.constraints.required[0].any_of.iter();
        let admits = terms
            .any(|term| term.selector.matches(|asked| (asked.as_str() == key).then_some(value)));
        assert_eq!(admits, expected, "{key}={value}");
    }
}

#[test]
fn a_shared_volume_is_attached_once_on_each_node_and_an_unstated_limit_is_none() {
    let all = [
        bound(""),
        zonal(),
        limit("n1", 2),
        user("a", "n1"),
        user("b", "n1"),
        user("c", "n2"),
        user("d", ""),
    ];
    let objects = live(&all);
    let attached = |pod| summary(&objects, &read_pod(pod)).contains("attachable-volumes-csi-ebs=1");
    assert_eq!(Vec::from_iter(all[3..].iter().map(attached)), [true, false, true, false]);
    assert_eq!(node_resources(&objects, "n1"), "attachable-volumes-csi-ebs=2");
    assert_eq!(node_resources(&objects, "n2"), "attachable-volumes-csi-ebs=1000");
    assert_eq!(node_resources(&live([]), "n1"), "");
}

#[test]
fn a_running_pod_keeps_its_volumes_nodes_unless_the_volume_is_ephemeral() {
    assert_eq!(resolved(&user("p", "n"), &[bound(""), zonal()]), "BoundVolume data on [zone=a]");

    let volumes = json!([{"name": "v", "ephemeral": {"volumeClaimTemplate": unbound(Some("c"))}}]);
    let [running, waiting] = ["n", ""].map(|node| pod("p", node, json!({"volumes": volumes})));
    let claim = with(bound(""), &["metadata", "name"], "p-v".into());
    let own = with(
        claim.clone(),
        &["metadata", "ownerReferences"],
        json!([{"uid": "uid-p", "controller": true}]),
    );
    assert_eq!(resolved(&running, &[own.clone(), zonal(), class("ebs", true)]), "");
    assert_eq!(resolved(&waiting, &[own, zonal()]), "BoundVolume p-v on [zone=a]");
    assert!(resolved(&waiting, &[claim, zonal()]).contains("`p-v` was not made for this pod"));
}

#[test]
fn a_stateful_sets_claim_is_new_unless_it_exists() {
    let spec =
        ClaimSpec::convert(&from_value(unbound(Some("c"))).unwrap(), &mut FieldErrors::default());
    let anywhere = object(
        "PersistentVolume",
        "pv",
        json!({"spec": {"storageClassName": "c"}, "status": {"phase": "Bound"}}),
    );
    for (others, expected) in [
        (vec![bound(""), zonal()], "BoundVolume data on [zone=a]"),
        (vec![class("ebs", true)], ""),
        (
            vec![class("ebs", false), limit("n", 2)],
            "attachable-volumes-csi-ebs=1; unknown: where a new volume of the class c would be",
        ),
        (vec![class("efs", false), limit("n", 2)], ""),
        (vec![class("nfs", false), anywhere], ""),
        (
            vec![],
            "VolumeClaim: Its claim `data` would not be bound: its StorageClass `c` does not exist.",
        ),
        (
            vec![class(BY_HAND, true), local("n1", "10Gi"), local("n2", "20Gi")],
            "UnboundClaim data on [kubernetes.io/hostname in (n1,n2)]; local-volumes-c=1; at most 2",
        ),
    ] {
        let objects = live(&others);
        let mut pod = new_pod(&objects, pod("", "", json!({})));
        pod.add_claim("data", Arc::new(spec.clone()));
        assert_eq!(summary(&objects, &pod), expected);
    }
    assert_eq!(node_resources(&live(&[local("n1", "1Gi")]), "n1"), "local-volumes-c=1");
}

#[test]
fn a_kind_that_was_not_read_is_named() {
    let given = read_pod(&user("p", ""));
    for (others, kind) in [
        (vec![], "PersistentVolumeClaim"),
        (vec![bound("")], "PersistentVolume"),
        (vec![unbound(Some("c"))], "StorageClass"),
        (vec![unbound(Some("c")), class(BY_HAND, true)], "PersistentVolume"),
    ] {
        let expected = format!("unknown: its volume claim data, since no file has a {kind}");
        assert_eq!(summary(&files(&others), &given), expected);
    }
    let mut objects = files(&[unbound(Some("c")), class("ebs", true)]);
    assert_eq!(summary(&objects, &given), "");
    objects.set_availability(ObjectKind::CsiNode, Availability::Forbidden);
    let expected = "unknown: the attach limits of its volumes, without permission to list csinodes";
    assert_eq!(summary(&objects, &given), expected);
}

#[test]
fn allots_scheduler_holds_a_claim_that_waits_for_its_first_consumer() {
    let mut objects = live(&[unbound(Some("c")), class("ebs", true)]);
    objects.set_allot_schedules();
    assert!(
        summary(&objects, &read_pod(&user("p", ""))).contains("does not implement delayed binding")
    );
}
