//! Why, fit and what-if on Kubernetes objects, and the manifests and files that are tried.

use allot_core::Cluster;
use allot_model::report::{ReasonCode, Verdict};
use allot_sources::loader::{self, load};

use crate::data::published;
use crate::explain_support::*;
use crate::support::loaded;

/// One of 8 cores runs and 2 wait for a selector, under a quota of 4.
const CLUSTER: &str = "
kind: Node
metadata: {name: n1, labels: {pool: a}}
status: {allocatable: {cpu: 8, memory: 32Gi, pods: 110}}
---
kind: ResourceQuota
metadata: {name: compute, namespace: ml}
spec: {hard: {requests.cpu: 4}}
---
kind: Pod
metadata:
  {name: train-0, namespace: ml, creationTimestamp: '2026-01-01T10:00:00Z',
   ownerReferences: [{kind: Job, name: train, controller: true}]}
spec: {nodeName: n1, containers: [{resources: {requests: {cpu: 1}}}]}
---
kind: Pod
metadata: {name: picky, namespace: ml}
spec: {nodeSelector: {pool: b}, containers: [{resources: {requests: {cpu: 2}}}]}
";
const REFUSAL: &str = "pods \"x\" is forbidden: exceeded quota: compute, requested: requests.cpu=2, used: requests.cpu=3, limited: requests.cpu=4";

fn with(more: &str) -> Cluster {
    loaded(&[&format!("{CLUSTER}---\n{more}")]).cluster
}

fn job(namespace: &str, pods: u32, spec: &str) -> String {
    format!(
        "
kind: Job
metadata: {{name: j, namespace: {namespace}}}
spec:
  parallelism: {pods}
  template:
    metadata: {{labels: {{app: db}}}}
    spec: {{containers: [{{resources: {{limits: {{cpu: 1}}}}}}], {spec}}}"
    )
}

fn tried(cluster: &Cluster, manifest: &str) -> allot_model::report::Explanation {
    loader::manifest(manifest.as_bytes(), cluster).unwrap().fit().unwrap()
}

fn event(job: &str, time: &str) -> String {
    format!(
        "{{kind: Event, metadata: {{name: e, namespace: ml}}, reason: FailedCreate, involvedObject: {{kind: Job, name: {job}}}, lastTimestamp: '{time}', message: '{REFUSAL}'}}"
    )
}

#[test]
fn a_quota_counts_waiting_pods_against_a_new_one() {
    let answer = tried(&with(""), &job("ml", 3, ""));
    assert_eq!(gist(&answer), "waits, QueueMax, root.ml, limit 4, used 4, needed 1");
    assert_eq!((answer.starts.tasks, answer.estimate), (1, true));
    assert_eq!(answer.suggestions[0].changes, ["quota root.ml compute requests.cpu=6"]);
    assert_eq!(gist(&tried(&with(""), &job("elsewhere", 7, ""))), "starts");
}

#[test]
fn a_quota_never_holds_back_a_pod_that_exists() {
    let cluster = with(
        "{kind: Pod, metadata: {name: big, namespace: ml}, spec: {containers: [{resources: {requests: {cpu: 6}}}]}}",
    );
    assert_eq!(gist(&why(&cluster, "ml/big")), "starts");
    assert_eq!(gist(&why(&cluster, "ml/picky")), "never, NoMatchingNode, on default");
}

#[test]
fn a_refusal_to_create_a_pod_is_its_owners_answer() {
    let set = format!(
        "{{apiVersion: apps/v1, kind: ReplicaSet, metadata: {{name: web, namespace: ml}}, status: {{conditions: [{{type: ReplicaFailure, status: 'True', reason: FailedCreate, message: '{REFUSAL}'}}]}}}}"
    );
    let later = "2026-01-01T10:00:00Z";
    for (app, trace) in
        [("ml/eval", event("eval", later)), ("ml/train", event("train", later)), ("ml/web", set)]
    {
        let answer = why(&with(&trace), app);
        assert_eq!(gist(&answer), "waits, QueueMax, root.ml, limit 4, used 3, needed 2");
        assert_eq!(answer.owner_message.as_deref(), Some(REFUSAL));
    }
    let outdated = with(&event("train", "2026-01-01T09:59:59Z"));
    assert_eq!(why(&outdated, "ml/train").verdict, Verdict::None);
}

#[test]
fn a_pod_and_its_manifest_get_one_answer_and_a_kind_that_no_file_has_is_named() {
    let term = "{topologyKey: pool, labelSelector: {matchLabels: {app: web}}}";
    let required = format!("{{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}");
    let spread = "[{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]";
    for (spec, expected, words) in [
        (&*format!("affinity: {{podAffinity: {required}}}"), "TaskAffinity", "app=web"),
        (&format!("affinity: {{podAntiAffinity: {required}}}"), "starts", "n1"),
        (&format!("topologySpreadConstraints: {spread}"), "Spread", "zone"),
        (
            "volumes: [{persistentVolumeClaim: {claimName: data}}]",
            "unknown",
            "PersistentVolumeClaim",
        ),
        ("resourceClaims: [{name: gpu, resourceClaimName: gpu}]", "unknown", "ResourceClaim"),
        ("schedulingGates: [{name: hold}]", "SchedulingGate", "hold"),
    ] {
        let pod =
            format!("{{kind: Pod, metadata: {{name: p}}, spec: {{containers: [{{}}], {spec}}}}}");
        for answer in [why(&with(&pod), "default/p"), tried(&with(""), &job("web", 1, spec))] {
            assert!(gist(&answer).contains(expected), "{spec}: {}", gist(&answer));
            assert!(answer.summary.contains(words), "{}", answer.summary);
        }
    }
    let soft = "topologySpreadConstraints: [{whenUnsatisfiable: ScheduleAnyway}], volumes: [{emptyDir: {}}]";
    assert_eq!(gist(&tried(&with(""), &job("web", 1, soft))), "starts");
    let limited = with(
        "{kind: ResourceQuota, metadata: {name: q, namespace: web}, spec: {hard: {limits.cpu: 1}}}",
    );
    let answer = tried(&limited, &job("web", 2, ""));
    assert_eq!((answer.starts.tasks, answer.reasons[0].code), (1, ReasonCode::QuotaTerm));
}

#[test]
fn running_pods_that_would_repel_a_newcomer_keep_it_off() {
    let beside = |label: &str, namespace| {
        let term =
            format!("{{topologyKey: pool, labelSelector: {{matchLabels: {{app: {label}}}}}}}");
        let affinity = format!(
            "{{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}"
        );
        let pod = format!(
            "{{kind: Pod, metadata: {{name: p, namespace: web}}, spec: {{nodeName: n1, containers: [{{}}], affinity: {affinity}}}}}"
        );
        gist(&tried(&with(&pod), &job(namespace, 1, "")))
    };
    assert!(beside("db", "web").starts_with("waits, TaskAntiAffinity"));
    assert_eq!([beside("cache", "web"), beside("db", "other")], ["starts", "starts"]);
}

#[test]
fn a_pod_that_tolerates_cordons_is_not_called_hopeless() {
    let cluster = with(
        "{kind: Node, metadata: {name: n2, labels: {pool: c}}, spec: {unschedulable: true}, status: {allocatable: {cpu: 8, pods: 9}}}",
    );
    let on_it = |more| {
        gist(&tried(&cluster, &job("web", 1, &format!("nodeSelector: {{pool: c}}, {more}"))))
    };
    assert_eq!(on_it(""), "never, NodesNotReady, on default");
    assert_eq!(
        on_it("tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]"),
        "starts"
    );
    // An empty term matches no node, cordoned or not.
    let nowhere = "tolerations: [{operator: Exists}], affinity: {nodeAffinity: \
        {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{}]}}}";
    assert!(on_it(nowhere).starts_with("never, "), "{}", on_it(nowhere));
}

#[test]
fn each_kind_of_workload_gives_its_pods() {
    let template = "template: {spec: {containers: [{resources: {limits: {cpu: 2}}}]}}";
    for (text, pods) in [
        (format!("kind: Service\n---\nkind: Deployment\nspec: {{replicas: 3, {template}}}"), 3),
        (format!("kind: StatefulSet\nspec: {{{template}}}"), 1),
        (format!("kind: Job\nspec: {{parallelism: 9, completions: 4, {template}}}"), 4),
        (
            format!(
                "kind: CronJob\nspec: {{jobTemplate: {{spec: {{parallelism: 2, {template}}}}}}}"
            ),
            2,
        ),
        (
            r#"{"kind": "Pod", "spec": {"containers": [{"resources": {"limits": {"cpu": 2}}}]}}"#
                .into(),
            1,
        ),
    ] {
        let app = &loader::manifest(text.as_bytes(), &with("")).unwrap().apps[0];
        let found = (app.queue.as_str(), app.groups[0].pending, app.groups[0].resources.spell());
        assert_eq!(found, ("root.default", pods, "cpu=2,pods=1".into()), "{text}");
    }
}

#[test]
fn a_bad_manifest_or_file_gets_a_located_error() {
    let cluster = with("");
    for (text, error) in [
        ("", "manifest: it is empty"),
        ("kind: Service", "manifest:1: its `kind` is `Service`; give a Pod, Job,"),
        ("kind: Job\nspec:\n  parallelism: 2", "manifest:3: `template` is missing"),
        (
            "kind: Pod\nspec: {containers: [{resources: {limits: {cpu: lots}}}]}",
            "manifest:1: Pod `new`: cpu:",
        ),
        (&job("ml", 0, ""), "manifest:5: parallelism: with 0"),
    ] {
        let found = loader::manifest(text.as_bytes(), &cluster).unwrap_err().to_string();
        assert!(found.starts_with(error), "{found}");
    }
    for (text, error) in [
        ("queues:\n  - {name: ml, max: {cpu: lots}}", "new.yaml:2: "),
        (CLUSTER, "new.yaml: this tells of work"),
        ("queues: []", "new.yaml: it changes nothing"),
    ] {
        let found =
            loader::proposal("new.yaml", text.as_bytes(), &cluster).unwrap_err().to_string();
        assert!(found.starts_with(error), "{found}");
    }
}

#[test]
fn a_file_may_use_what_only_the_cluster_defines() {
    let cluster = loaded(&["partitions: [{name: gpu}]\nqueues: [{name: a}, {name: b}]\nnodes: [{name: n, partition: gpu, resources: {cpu: 8}}]"]).cluster;
    let file = "queues: [{name: a, partitions: {gpu: {max: 50%}}}]";
    let answer =
        what_if(&cluster, loader::proposal("new.yaml", file.as_bytes(), &cluster).unwrap());
    assert_eq!(rows(&answer), ["root.a@", "root.a@gpu"]);

    let quota =
        "{kind: ResourceQuota, metadata: {name: compute, namespace: ml}, spec: {hard: {cpu: 6}}}";
    let cluster = with("");
    let answer = what_if(&cluster, loader::proposal("q.yaml", quota.as_bytes(), &cluster).unwrap());
    assert!(rows(&answer).contains(&"root.ml@".into()));
}

#[test]
#[ignore = "needs the published files in ALLOT_TEST_DATA"]
fn the_one_openb_task_that_fits_no_node_is_too_large() {
    let nodes = published("clusters/openb/openb_node_list_all_node.csv");
    let (_folder, mut paths) = crate::support::save(&["queues: [{name: q}]"]);
    paths.push(nodes);
    let mut pod = work("q", "", 1, "cpu=120,memory=720Gi,gpu=8");
    pod.groups[0].constraints.selector = "model=G2".parse().unwrap();
    let answer = fit(&load(&paths, None).unwrap().cluster, pod);
    assert_eq!(gist(&answer), "never, TooLarge, on default, needed 720 GiB");
    assert_eq!(answer.reasons[0].largest, Some(384 << 30));
    assert!(answer.funnel.iter().any(|step| (step.removed, step.left) == (549, 0)));
}

#[test]
#[ignore = "needs the published files in ALLOT_TEST_DATA"]
fn two_real_pending_pods_get_the_causes_that_kube_scheduler_gave() {
    let pods = published("clusters/k8s/pending-pods.json");
    // Their node is not in the data. Each message tells of one, and this one bears both out.
    let node = "{kind: Node, metadata: {name: n, labels: {kubernetes.io/os: linux, kubernetes.io/arch: arm64}}, status: {allocatable: {cpu: 8, memory: 16Gi, pods: 110}}}";
    let (_folder, mut paths) = crate::support::save(&[node]);
    paths.push(pods);
    let cluster = load(&paths, None).unwrap().cluster;
    for (app, code, words) in [
        (
            "message-pending-node-affinity/kotsadm-b6cb54c8f",
            ReasonCode::NoMatchingNode,
            "node affinity",
        ),
        (
            "message-pending-pod-resources/pending-pod-resources-5fddcf7688",
            ReasonCode::TooLarge,
            "Insufficient nvidia.com/gpu",
        ),
    ] {
        let answer = why(&cluster, app);
        assert_eq!((answer.verdict, answer.reasons[0].code), (Verdict::Never, code));
        assert!(answer.estimate && answer.owner_message.unwrap().contains(words));
    }
}
