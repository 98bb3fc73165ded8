use std::sync::Arc;

use allot_core::{Cluster, explain};
use allot_formats::syntax::Fragment;
use allot_model::QueuePath;
use allot_model::admission::Measure;
use allot_model::report::{Explanation, Verdict};
use allot_model::spec::{AppSpec, ClusterSpec, Config, GroupSpec, NodeSpec, QueueSpec};
use serde_json::{Value, json};

use super::*;
use crate::objects::FieldErrors;
use crate::objects::cluster::{Availability, ClusterObjects};
use crate::objects::convert::{self, ConvertedObject};
use crate::objects::kind::ObjectKind::{
    self, AppliedClusterResourceQuota, ClusterResourceQuota, LimitRange, Namespace,
    PersistentVolumeClaim, ResourceClaimTemplate, ResourceQuota, StorageClass,
};
use crate::objects::pods::{Pod, PodTemplate};

fn objects(given: impl IntoIterator<Item = (ObjectKind, Value)>) -> ClusterObjects {
    let mut objects = ClusterObjects::default();
    for (kind, object) in given {
        let text = &object.to_string();
        let converted = convert::convert(kind, Fragment::Json { text, line: 1 }).unwrap();
        assert_eq!(converted.errors, []);
        let ConvertedObject::Stored(stored) = converted.object else { panic!("{object}") };
        objects.put(converted.id, stored);
    }
    objects
}

fn in_shop(kind: ObjectKind, name: &str, spec: Value) -> (ObjectKind, Value) {
    (kind, json!({"metadata": {"name": name, "namespace": "shop"}, "spec": spec}))
}

fn quota(hard: Value) -> (ObjectKind, Value) {
    in_shop(ResourceQuota, "q", json!({"hard": hard}))
}

fn limit_range(item: Value) -> (ObjectKind, Value) {
    in_shop(LimitRange, "sizes", json!({"limits": [item]}))
}

fn queue(namespace: &str, objects: &ClusterObjects) -> QueueSpec {
    let mut queue = QueueSpec::new(QueuePath::root().child(namespace).unwrap());
    apply(namespace, objects, &mut queue);
    queue
}

fn new_pod(spec: Value, objects: &ClusterObjects) -> Pod {
    let template = serde_json::from_value(json!({"spec": spec})).unwrap();
    let template = PodTemplate::convert(template, &mut FieldErrors::default());
    let mut pod = objects.new_pod(&template, "shop", "web");
    set_defaults(&mut pod, objects);
    pod
}

fn with(resources: Value) -> Value {
    json!({"containers": [{"name": "app", "resources": resources}]})
}

fn with_volume(claim: Value) -> Value {
    let volume = json!({"name": "data", "ephemeral": {"volumeClaimTemplate": {"spec": claim}}});
    json!({"containers": [{"name": "app"}], "volumes": [volume]})
}

/// What would happen to ten such pods. The answer of `would_refuse` must agree.
#[track_caller]
fn fit(spec: Value, objects: &ClusterObjects) -> Explanation {
    let (pod, queue) = (new_pod(spec, objects), queue("shop", objects));
    let request = new_request(&pod, objects);
    let is_refused = would_refuse(&pod, &request, objects);
    let mut app = AppSpec::new("web", queue.path.clone());
    let (resources, admission) = (pod.spec.request.clone(), Some(Arc::new(request)));
    app.groups.push(GroupSpec { resources, admission, pending: 10, ..GroupSpec::default() });
    let room = "cpu=999,memory=9Ti,pods=110,ephemeral-storage=9Ti,hugepages-2Mi=9Gi,gpu=99";
    let cluster = ClusterSpec {
        config: Config { owner: crate::OWNER, queues: vec![queue], ..Config::default() },
        nodes: vec![NodeSpec {
            name: "n".into(),
            resources: room.parse().unwrap(),
            ..Default::default()
        }],
        ..ClusterSpec::default()
    };
    let answer = explain::fit(&Cluster::build(cluster).unwrap(), app).unwrap();
    assert_eq!(is_refused, answer.starts.tasks == 0);
    answer
}

#[track_caller]
fn refusal(spec: Value, objects: &ClusterObjects) -> String {
    let mut answer = fit(spec, objects);
    assert_eq!(answer.verdict, Verdict::Never);
    answer.reasons.swap_remove(0).message
}

#[test]
fn each_term_counts_what_the_api_server_charges_to_it() {
    let requests = json!({"cpu": 1, "memory": "1Gi", "ephemeral-storage": "1Gi"});
    let limits = json!({
        "cpu": 2, "memory": "3Gi", "ephemeral-storage": "4Gi", "hugepages-2Mi": "4Mi", "nvidia.com/gpu": 2
    });
    let pod = with(json!({"requests": requests, "limits": limits}));
    for (term, hard, started) in [
        ("cpu", "6", 6),
        ("requests.cpu", "6500m", 6),
        ("limits.cpu", "6", 3),
        ("memory", "6Gi", 6),
        ("limits.memory", "6Gi", 2),
        ("ephemeral-storage", "5Gi", 5),
        ("requests.ephemeral-storage", "5Gi", 5),
        ("limits.ephemeral-storage", "5Gi", 1),
        ("hugepages-2Mi", "16Mi", 4),
        ("requests.hugepages-2Mi", "16Mi", 4),
        ("requests.nvidia.com/gpu", "7", 3),
        ("limits.nvidia.com/gpu", "0", 10),
        ("nvidia.com/gpu", "0", 10),
        ("pods", "7", 7),
        ("count/pods", "8", 8),
        ("requests.storage", "0", 10),
        ("services", "0", 10),
    ] {
        let answer = fit(pod.clone(), &objects([quota(json!({term: hard}))]));
        assert_eq!(answer.starts.tasks, started, "{term}");
    }
}

#[test]
fn storage_is_the_sum_of_claims_and_no_part_of_the_max() {
    let claim = |class: &str, size: &str| json!({"storageClassName": class, "resources": {"requests": {"storage": size}}});
    let fast = "fast.storageclass.storage.k8s.io/requests.storage";
    let held = objects([
        quota(json!({"requests.storage": "9Gi", fast: "4Gi", "persistentvolumeclaims": 9})),
        in_shop(PersistentVolumeClaim, "a", claim("fast", "1Gi")),
        in_shop(PersistentVolumeClaim, "b", claim("slow", "2Gi")),
    ]);
    let shop = queue("shop", &held);
    let used: Vec<_> = shop.rules.admission.terms().map(|(_, term)| term.used).collect();
    assert_eq!(used, [1 << 30, 2, 3 << 30].map(Some));
    assert_eq!(shop.quota, Default::default());

    let annotations = json!({"storageclass.kubernetes.io/is-default-class": "true"});
    let class =
        json!({"metadata": {"name": "fast", "annotations": annotations}, "provisioner": "x"});
    let empty =
        objects([quota(json!({"requests.storage": "9Gi", fast: "4Gi"})), (StorageClass, class)]);
    let unnamed = json!({"resources": {"requests": {"storage": "1Gi"}}});
    for (claim, started) in [(claim("slow", "1Gi"), 9), (claim("fast", "2Gi"), 2), (unnamed, 4)] {
        assert_eq!(fit(with_volume(claim), &empty).starts.tasks, started);
    }
}

#[test]
fn device_claims_count_against_their_class() {
    let request =
        json!({"name": "gpu", "exactly": {"deviceClassName": "gpu.example.com", "count": 2}});
    let objects = objects([
        quota(json!({"gpu.example.com.deviceclass.resource.k8s.io/devices": 5})),
        in_shop(
            ResourceClaimTemplate,
            "two",
            json!({"spec": {"devices": {"requests": [request]}}}),
        ),
    ]);
    let claims = json!([{"name": "gpu", "resourceClaimTemplateName": "two"}]);
    let pod = json!({"containers": [{"name": "app"}], "resourceClaims": claims});
    assert_eq!(fit(pod, &objects).starts.tasks, 2);
}

#[test]
fn a_manifest_s_objects_are_counted_under_their_resource_names() {
    for (api_version, kind, terms) in [
        ("apps/v1", "Deployment", &["count/deployments.apps"][..]),
        ("v1", "Service", &["count/services", "services"]),
        ("v1", "ServiceAccount", &["count/serviceaccounts"]),
        ("networking.k8s.io/v1", "Ingress", &["count/ingresses.networking.k8s.io"]),
        ("networking.k8s.io/v1", "NetworkPolicy", &["count/networkpolicies.networking.k8s.io"]),
        ("example.com/v1", "Gateway", &["count/gateways.example.com"]),
    ] {
        assert_eq!(object(api_version, kind, "x").amounts.keys().collect::<Vec<_>>(), terms);
    }
}

#[test]
fn a_quota_demands_its_resources_of_every_container() {
    let demanding = objects([quota(json!({"requests.cpu": 4}))]);
    let mut pod = with(json!({"limits": {"cpu": 1}}));
    assert_eq!(fit(pod.clone(), &demanding).starts.tasks, 4);
    pod["initContainers"] = json!([{"name": "setup"}]);
    assert_eq!(
        refusal(pod.clone(), &demanding),
        "The quota q of namespace shop counts requests.cpu, so every container must state a CPU \
         request, and the container setup does not"
    );
    pod["resources"] = json!({"requests": {"cpu": 2}});
    assert_eq!(fit(pod, &demanding).starts.tasks, 2);
    assert_eq!(fit(with(json!({"requests": {"cpu": 0}})), &demanding).starts.tasks, 10);

    let scoped = json!({"hard": {"requests.cpu": 4}, "scopes": ["Terminating"]});
    let scoped = objects([in_shop(ResourceQuota, "q", scoped)]);
    assert_eq!(fit(with(json!({})), &scoped).starts.tasks, 10);
}

#[test]
fn defaults_come_from_max_and_min_where_they_are_left_out() {
    for (mut item, resources, expected) in [
        (json!({"max": {"cpu": 4}}), json!({}), ["cpu=4", "cpu=4"]),
        (json!({"max": {"cpu": 4}, "default": {"cpu": 2}}), json!({}), ["cpu=2", "cpu=2"]),
        (json!({"min": {"cpu": 1}}), json!({}), ["cpu=1", ""]),
        (
            json!({"default": {"cpu": 2}, "defaultRequest": {"cpu": 1}}),
            json!({}),
            ["cpu=1", "cpu=2"],
        ),
        (json!({"defaultRequest": {"cpu": 1}}), json!({"limits": {"cpu": 3}}), ["cpu=3", "cpu=3"]),
        (json!({"type": "Pod", "max": {"cpu": 4}}), json!({}), ["", ""]),
    ] {
        item["type"] = item.get("type").cloned().unwrap_or("Container".into());
        let pod = new_pod(with(resources), &objects([limit_range(item.clone())]));
        let resources = &pod.spec.resources;
        assert_eq!([resources.requests().spell(), resources.limits().spell()], expected, "{item}");
    }
}

#[test]
fn a_limit_range_refuses_what_is_outside_its_bounds() {
    let sized =
        |request, limit| with(json!({"requests": {"cpu": request}, "limits": {"cpu": limit}}));
    let container = json!({
        "type": "Container", "min": {"cpu": 2}, "max": {"cpu": 8}, "maxLimitRequestRatio": {"cpu": 2.5}
    });
    let bounded = objects([limit_range(container)]);
    for (request, limit) in [(2, 5), (8, 8)] {
        assert_eq!(fit(sized(request, limit), &bounded).verdict, Verdict::Starts);
    }
    let whole = objects([limit_range(json!({"type": "Pod", "max": {"cpu": 8}}))]);
    let mut pair = sized(5, 5);
    pair["containers"] = json!([pair["containers"][0], pair["containers"][0]]);
    let claims = json!({"type": "PersistentVolumeClaim", "max": {"storage": "1Gi"}});
    let claim = with_volume(json!({"resources": {"requests": {"storage": "2Gi"}}}));
    for (pod, objects, expected) in [
        (
            sized(1, 2),
            &bounded,
            "requires of a container at least 2 CPU, and the container app asks for 1",
        ),
        (
            sized(4, 9),
            &bounded,
            "allows a container at most 8 CPU, and the container app has a limit of 9",
        ),
        (
            sized(2, 6),
            &bounded,
            "allows a container a CPU limit of at most 2.5 times its request, and the container app \
             has a limit of 6 and requests 2",
        ),
        (pair, &whole, "allows a pod at most 8 CPU, and this one asks for 10"),
        (with(json!({})), &whole, "allows a pod at most 8 CPU, and this one states no CPU limit"),
        (
            claim,
            &objects([limit_range(claims)]),
            "allows a volume claim at most 1 GiB storage, and the volume claim web-data asks for 2 GiB",
        ),
    ] {
        assert_eq!(
            refusal(pod, objects),
            format!("The LimitRange sizes of namespace shop {expected}")
        );
    }
    assert_eq!(
        refusal(with(json!({"requests": {"cpu": 9}})), &bounded),
        "The container app requests 9 CPU, more than its limit of 8, which is the default of the \
         LimitRange sizes"
    );
}

#[test]
fn a_cluster_quota_covers_the_namespaces_that_it_selects_or_lists() {
    let team = json!({
        "metadata": {"name": "team"},
        "spec": {
            "selector": {"labels": {"matchLabels": {"team": "a"}}, "annotations": {"owner": "ann"}},
            "quota": {"hard": {"requests.cpu": 4}},
        },
        "status": {"total": {"used": {"requests.cpu": 3}}, "namespaces": [{"namespace": "old"}]},
    });
    let mut applied = team.clone();
    applied["metadata"]["namespace"] = "shop".into();
    let namespace = |name: &str, owner: &str| {
        let metadata =
            json!({"name": name, "labels": {"team": "a"}, "annotations": {"owner": owner}});
        (Namespace, json!({"metadata": metadata}))
    };
    let objects = objects([
        (ClusterResourceQuota, team),
        (AppliedClusterResourceQuota, applied),
        namespace("shop", "ann"),
        namespace("lab", "bob"),
    ]);
    assert_eq!(objects.policies("").next().unwrap().namespaces(&objects), ["old", "shop"]);
    assert_eq!(["old", "lab"].map(|name| has_rules(name, &objects)), [true, false]);
    let shop = queue("shop", &objects);
    let measures: Vec<_> = shop.rules.admission.terms().map(|(_, term)| &term.measure).collect();
    assert_eq!(measures, [&Measure::Request("cpu".parse().unwrap())]);
    assert_eq!(fit(with(json!({"requests": {"cpu": 1}})), &objects).starts.tasks, 1);
}

#[test]
fn unread_limit_ranges_leave_only_a_pod_that_takes_defaults_unknown() {
    let mut objects = objects([quota(json!({"requests.cpu": 4}))]);
    objects.set_availability(LimitRange, Availability::Forbidden);
    let bare = new_pod(with(json!({})), &objects);
    assert_eq!(bare.spec.constraints.unmodelled.len(), 1);
    assert!(!would_refuse(&bare, &new_request(&bare, &objects), &objects));
    let stated = new_pod(with(json!({"limits": {"cpu": 1, "memory": "1Gi"}})), &objects);
    assert_eq!(stated.spec.constraints.unmodelled, [""; 0]);
}

#[test]
fn a_queue_s_bounds_give_the_defaults_once_the_objects_are_gone() {
    let read = objects([limit_range(json!({"type": "Container", "default": {"cpu": 2}}))]);
    let mut restored = ClusterObjects::default();
    restore_limit_ranges(&[queue("shop", &read)], &mut restored);
    assert_eq!(new_pod(with(json!({})), &restored).spec.request.spell(), "cpu=2,pods=1");
}

#[test]
fn pod_level_resources_must_hold_the_containers_with_their_defaults() {
    let item = json!({"type": "Container", "default": {"cpu": 2}, "defaultRequest": {"cpu": 1}});
    let objects = objects([limit_range(item)]);
    for (own, conflict) in [
        (json!({"limits": {"cpu": 2}}), None),
        (json!({"requests": {"cpu": 1}}), None),
        (
            json!({"requests": {"cpu": "500m"}}),
            Some(
                "its containers request cpu=1, which is more than the 500m in spec.resources.requests",
            ),
        ),
        (
            json!({"limits": {"cpu": 1}}),
            Some(
                "the container app has a limit of cpu=2, which is more than the 1 in spec.resources.limits",
            ),
        ),
        (
            json!({"requests": {"cpu": 4}, "limits": {"cpu": 3}}),
            Some("it requests cpu=4, which is more than the 3 in spec.resources.limits"),
        ),
    ] {
        let pod = new_pod(json!({"containers": [{"name": "app"}], "resources": own}), &objects);
        let expected = conflict.map(|conflict| {
            format!("The API server refuses the pod: with its LimitRange's defaults, {conflict}.")
        });
        assert_eq!(pod.spec.refusal.clone().map(|hold| hold.message), expected);
    }
}

#[test]
fn a_waiting_pod_s_ephemeral_claim_is_charged_only_if_it_is_known_to_be_missing() {
    let claim = json!({"resources": {"requests": {"storage": "2Gi"}}});
    for (existing, expected) in [(None, 0), (Some("web-data"), 0), (Some("other"), 1)] {
        let existing = existing.map(|name| in_shop(PersistentVolumeClaim, name, claim.clone()));
        let objects =
            objects([quota(json!({"requests.storage": "1Gi"}))].into_iter().chain(existing));
        let pod = new_pod(with_volume(claim.clone()), &objects);
        assert_eq!(existing_request(&pod, &objects).objects.len(), expected);
    }
}
