use allot_model::affinity::AffinityTerm;

use super::*;
use crate::objects::convert::salvage_pod;
use crate::objects::pods::{NEW_REVISION, PodInterner};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

fn template(mut spec: Value) -> Value {
    spec["containers"] = json!([{"name": "app"}]);
    json!({"metadata": {"labels": {"app": "a", "pod-template-hash": NEW_REVISION}}, "spec": spec})
}

fn anti_affinity(mut term: Value) -> Value {
    term["topologyKey"] = "zone".into();
    json!({"affinity": {"podAntiAffinity": {REQUIRED: [term]}}})
}

fn selectors(terms: &[AffinityTerm]) -> String {
    terms.iter().map(|term| term.tasks.to_string()).collect()
}

#[test]
fn a_hold_names_its_cause() {
    let group = |policy| object("PodGroup", "g", json!({"spec": {"schedulingPolicy": policy}}));
    let member = pod("p", "", json!({"schedulingGroup": {"podGroupName": "g"}}));
    let mut deleted = pod("p", "", json!({}));
    deleted["metadata"]["deletionTimestamp"] = "2027-01-01T00:00:00Z".into();
    for (given, others, expected) in [
        (pod("p", "", json!({"schedulerName": "default-scheduler"})), vec![], ""),
        (deleted, vec![], "Deleted: It is being deleted, so no scheduler will place it."),
        (
            pod("p", "", json!({"schedulingGates": [{"name": "a/b"}], "schedulerName": "volcano"})),
            vec![],
            "SchedulingGate: The scheduling gate `a/b` holds it until a controller removes the gate.",
        ),
        (
            pod("p", "", json!({"schedulerName": "volcano"})),
            vec![],
            "OtherScheduler: It names the scheduler `volcano`, and only that scheduler can start it.",
        ),
        (
            pod("p", "n", json!({"schedulerName": "volcano"})),
            vec![],
            "unknown: its scheduler, volcano",
        ),
        (
            member.clone(),
            vec![],
            "SchedulingGroup: It waits for its scheduling group `g`, and that PodGroup does not exist.",
        ),
        (member.clone(), vec![group(json!({"basic": {}}))], ""),
        (member, vec![group(json!({"gang": {"minCount": 3}}))], "gang of 3"),
    ] {
        assert_eq!(resolved(&given, &others), expected);
    }
}

#[test]
fn a_term_covers_its_namespaces_and_merges_a_templates_label_keys() {
    let namespace =
        |name, team| object("Namespace", name, json!({"metadata": {"labels": {"team": team}}}));
    let objects = live(&[namespace("x", "red"), namespace("y", "blue")]);
    let team = |name| json!({"matchLabels": {"team": name}});
    for (mut term, expected) in [
        (json!({}), "app=a,allot/namespace=ns"),
        (json!({"namespaces": ["z", "y"]}), "app=a,allot/namespace in (y,z)"),
        (json!({"namespaceSelector": {}, "namespaces": ["z"]}), "app=a"),
        (
            json!({"namespaceSelector": team("red"), "namespaces": ["z"]}),
            "app=a,allot/namespace in (x,z)",
        ),
        (json!({"namespaceSelector": team("none")}), "app=a,allot/namespace="),
        (
            json!({"matchLabelKeys": ["pod-template-hash", "absent"]}),
            "app=a,pod-template-hash=new-revision,allot/namespace=ns",
        ),
        (
            json!({"mismatchLabelKeys": ["pod-template-hash"]}),
            "app=a,pod-template-hash!=new-revision,allot/namespace=ns",
        ),
    ] {
        term["labelSelector"] = json!({"matchLabels": {"app": "a"}});
        let resolved = objects.resolve(&new_pod(&objects, template(anti_affinity(term))));
        assert_eq!(selectors(&resolved.affinity.anti_affinity), expected);
    }
}

#[test]
fn an_affinity_for_namespaces_that_were_not_read_is_unknown_and_excludes_no_node() {
    let term = json!({"topologyKey": "zone", "labelSelector": {}, "namespaceSelector": {"matchLabels": {"a": "b"}}});
    let given = read_pod(&pod("p", "", json!({"affinity": {"podAffinity": {REQUIRED: [term]}}})));
    let objects = files([]);
    assert_eq!(objects.resolve(&given).affinity.affinity, []);
    assert_eq!(
        summary(&objects, &given),
        "unknown: the namespaces that its pod affinity selects, since no file has a Namespace"
    );
}

#[test]
fn spread_and_host_ports_have_the_api_servers_defaults() {
    let spec = json!({
        "hostNetwork": true,
        "initContainers": [{"ports": [{"containerPort": 1}]}, {"restartPolicy": "Always", "ports": [{"containerPort": 2}]}],
        "topologySpreadConstraints": [
            {"maxSkew": 1, "topologyKey": "rack", "whenUnsatisfiable": "ScheduleAnyway"},
            {"maxSkew": 2, "topologyKey": "zone", "labelSelector": {}, "matchLabelKeys": ["app"]},
            {"maxSkew": 1, "topologyKey": "host", "labelSelector": {}, "minDomains": 3,
             "nodeAffinityPolicy": "Ignore", "nodeTaintsPolicy": "Honor"},
        ],
    });
    let objects = live([]);
    let rules = objects.resolve(&new_pod(&objects, template(spec))).affinity;
    assert_eq!(
        Vec::from_iter(rules.ports.iter().map(|port| (port.number, &*port.protocol))),
        [(2, "TCP")]
    );
    let each = rules.spread.iter().map(|each| {
        (each.of.tasks.to_string(), each.min_domains, each.honours_selector, each.honours_taints)
    });
    let expected = [
        ("app=a,allot/namespace=ns".into(), 1, true, false),
        ("allot/namespace=".into(), 3, false, true),
    ];
    assert_eq!(each.collect::<Vec<_>>(), expected);
}

#[test]
fn a_per_pod_label_splits_pods_only_once_a_rule_selects_on_it() {
    const INDEX: &str = "apps.kubernetes.io/pod-index";
    let mut interner = PodInterner::default();
    let [first, second] = ["0", "1"].map(|index| {
        let mut given = pod(index, "n", json!({}));
        given["metadata"]["labels"] = json!({"app": "a", INDEX: index});
        let mut pod = read_pod(&given);
        interner.intern(&mut pod);
        pod
    });
    let mut objects = live([]);
    assert_eq!(objects.sharing_key(&first).unwrap(), objects.sharing_key(&second).unwrap());
    assert_eq!(objects.resolve(&first), objects.resolve(&second));

    let rule = anti_affinity(json!({"labelSelector": {"matchLabels": {INDEX: "0"}}}));
    let tried = new_pod(&objects, template(rule.clone()));
    assert_eq!(
        summary(&objects, &tried),
        format!("unknown: its rules about other pods' label {INDEX}")
    );
    assert!(objects.update_pod(None, Some(&read_pod(&pod("p", "", rule)))).all_pods);
    assert_eq!((summary(&objects, &tried).as_str(), objects.sharing_key(&first)), ("", None));
    assert_eq!(objects.resolve(&second).affinity.labels[INDEX], "1");
}

#[test]
fn only_a_daemon_sets_pod_loses_its_affinity_for_its_node_once_bound() {
    let term =
        json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n"]}]});
    let spec = json!({"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}});
    for (owner, node, expected) in
        [("DaemonSet", "", "n"), ("DaemonSet", "n", ""), ("ReplicaSet", "n", "n")]
    {
        let mut given = pod("p", node, spec.clone());
        given["metadata"]["ownerReferences"] =
            json!([{"kind": owner, "name": "o", "controller": true}]);
        assert_eq!(spell(&live([]).resolve(&read_pod(&given)).constraints.any_of), expected);
    }
}

#[test]
fn a_new_pod_gets_its_classes_or_is_refused() {
    let classes = [
        object("PriorityClass", "usual", json!({"value": 5, "globalDefault": true})),
        object("PriorityClass", "high", json!({"value": 9, "preemptionPolicy": "Never"})),
        object(
            "RuntimeClass",
            "kata",
            json!({
                "overhead": {"podFixed": {"cpu": "250m"}},
                "scheduling": {"nodeSelector": {"kata": "yes"}, "tolerations": [{"key": "kata", "operator": "Exists"}]},
            }),
        ),
    ];
    let objects = live(&classes);
    let refused = |code, cause| format!("{code}: The API server refuses the pod: {cause}.");
    for (spec, priority, expected) in [
        (json!({}), (5, false), String::new()),
        (json!({"priorityClassName": "high"}), (9, true), String::new()),
        (
            json!({"priorityClassName": "system-node-critical"}),
            (2_000_001_000, false),
            String::new(),
        ),
        (
            json!({"priorityClassName": "x"}),
            (0, false),
            refused("AdmissionRefused", "its PriorityClass `x` does not exist"),
        ),
        (
            json!({"runtimeClassName": "kata"}),
            (5, false),
            "RuntimeClass kata on [kata=yes]; cpu=250m".into(),
        ),
        (
            json!({"runtimeClassName": "x"}),
            (5, false),
            refused("RuntimeClass", "its RuntimeClass `x` does not exist"),
        ),
    ] {
        let pod = new_pod(&objects, template(spec));
        assert_eq!(
            ((pod.spec.priority, pod.spec.never_preempts), summary(&objects, &pod)),
            (priority, expected)
        );
    }

    let spread = json!([{"maxSkew": 1, "topologyKey": "zone"}]);
    for (spread, selector) in [(json!([]), "a=b"), (spread, "a=b,kata=yes")] {
        let spec = json!({"runtimeClassName": "kata", "nodeSelector": {"a": "b"}, "topologySpreadConstraints": spread});
        let resolved = objects.resolve(&new_pod(&objects, template(spec)));
        assert_eq!(resolved.constraints.selector.to_string(), selector);
    }

    let conflict = new_pod(
        &objects,
        template(json!({"runtimeClassName": "kata", "nodeSelector": {"kata": "no"}})),
    );
    assert!(summary(&objects, &conflict).contains("its nodeSelector conflicts with"));
    assert_eq!(conflict.spec.constraints.tolerations.len(), 3);
    let unread = new_pod(&files([]), template(json!({"runtimeClassName": "kata"})));
    assert_eq!(
        summary(&files([]), &unread),
        "unknown: its runtime class kata, since no file has a RuntimeClass"
    );
}

#[test]
fn a_bound_pod_stalls_on_its_image_or_its_configuration() {
    for (reason, expected) in [
        (
            "ImagePullBackOff",
            Some("Its container `app` cannot pull its image (ImagePullBackOff): no x."),
        ),
        (
            "CreateContainerConfigError",
            Some("Its container `app` cannot be created (CreateContainerConfigError): no x."),
        ),
        ("ContainerCreating", None),
    ] {
        let mut given = pod("p", "n", json!({}));
        let status =
            json!({"name": "app", "state": {"waiting": {"reason": reason, "message": "no x"}}});
        given["status"] = json!({"phase": "Pending", "containerStatuses": [status]});
        let pod = read_pod(&given);
        assert_eq!(
            (pod.stall.as_ref().map(|hold| &*hold.message), pod.is_ready),
            (expected, false)
        );
    }
}

#[test]
fn a_malformed_pod_keeps_its_request_and_is_held() {
    let container = json!({"ports": 1, "resources": {"requests": {"cpu": 2}}});
    let given = pod("p", "", json!({"containers": [container], "tolerations": 1}));
    let ConvertedObject::Pod(pod) = salvage_pod(&given.to_string()).object else { unreachable!() };
    assert_eq!(
        summary(&live([]), &pod),
        "Held: It is malformed: spec: a field has the wrong type.; cpu=2"
    );
}
