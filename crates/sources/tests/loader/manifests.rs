//! The pods that each kind of manifest makes, and how many of them would start.

use allot_core::Cluster;
use allot_model::report::{Explanation, ReasonCode, Verdict};
use allot_sources::loader;

use crate::support::loaded;

/// With no pod, a cluster would be Allot's own to schedule, and not kube-scheduler's.
const NODES: &str = "
kind: List
items:
- {kind: Pod, metadata: {name: idle}, spec: {nodeName: b, containers: [{}]}}
- {kind: Node, metadata: {name: a, labels: {zone: a}}, status: {allocatable: {cpu: 16, memory: 64Gi, pods: 300}}}
- {kind: Node, metadata: {name: b, labels: {zone: b}}, status: {allocatable: {cpu: 16, memory: 64Gi, pods: 300}}}
";
const TEMPLATE: &str =
    "template: {spec: {containers: [{name: c, resources: {requests: {cpu: 4}}}]}}";
const CLASS: &str = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: csi, volumeBindingMode: WaitForFirstConsumer}";

fn with(objects: &[&str]) -> Cluster {
    loaded(&[&[&[NODES], objects].concat().join("\n---\n")]).cluster
}

/// `TEMPLATE` in `manifest` stands for a pod template of 4 cores.
fn read(cluster: &Cluster, manifest: &str) -> allot_kube::manifest::Work {
    loader::manifest(manifest.replace("TEMPLATE", TEMPLATE).as_bytes(), cluster).unwrap()
}

fn tried(cluster: &Cluster, manifest: &str) -> Explanation {
    read(cluster, manifest).fit().unwrap()
}

fn started(cluster: &Cluster, manifest: &str) -> (u64, u64) {
    let starts = tried(cluster, manifest).starts;
    (starts.tasks, starts.of)
}

/// Each group as `COUNT NAME REQUEST`.
fn groups(manifest: &str) -> Vec<String> {
    let groups = read(&with(&[]), manifest).apps.into_iter().flat_map(|app| app.groups);
    let spell = |group: allot_model::spec::GroupSpec| {
        format!(
            "{} {} {}",
            group.pending,
            group.name,
            group.resources.spell().replace(",pods=1", "")
        )
    };
    groups.map(spell).collect()
}

fn claim(name: &str, zone: &str) -> String {
    format!(
        "{{kind: PersistentVolumeClaim, metadata: {{name: {name}, annotations: {{pv.kubernetes.io/bind-completed: 'yes'}}}}, spec: {{volumeName: {name}}}, status: {{phase: Bound}}}}
---
{{kind: PersistentVolume, metadata: {{name: {name}}}, spec: {{claimRef: {{namespace: default, name: {name}}}, nodeAffinity: {{required: {{nodeSelectorTerms: [{{matchExpressions: [{{key: zone, operator: In, values: [{zone}]}}]}}]}}}}}}}}"
    )
}

fn stateful_set(replicas: u32, policy: &str) -> String {
    format!(
        "{{kind: StatefulSet, metadata: {{name: db}}, spec: {{replicas: {replicas}, podManagementPolicy: {policy},
          template: {{spec: {{containers: [{{resources: {{requests: {{cpu: 100m}}}}}}]}}}},
          volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {{storageClassName: disk, resources: {{requests: {{storage: 10Gi}}}}}}}}]}}}}"
    )
}

#[test]
fn each_operator_s_kind_gives_the_pods_that_it_starts_with() {
    for (manifest, expected) in [
        (
            "{kind: PyTorchJob, spec: {pytorchReplicaSpecs: {Master: {TEMPLATE}, Worker: {replicas: 2, TEMPLATE}}}}",
            &["1 master cpu=4", "2 worker cpu=4"][..],
        ),
        (
            "{kind: XGBoostJob, spec: {xgbReplicaSpecs: {Worker: {replicas: 3, TEMPLATE}}}}",
            &["3 worker cpu=4"],
        ),
        (
            "{apiVersion: kubeflow.org/v2beta1, kind: MPIJob, spec: {mpiReplicaSpecs: {Launcher: {TEMPLATE}, Worker: {TEMPLATE}}}}",
            &["1 launcher cpu=4"],
        ),
        (
            "{kind: RayCluster, spec: {enableInTreeAutoscaling: true, headGroupSpec: {TEMPLATE}, workerGroupSpecs: [{groupName: tpu, replicas: 9, maxReplicas: 2, numOfHosts: 2, TEMPLATE}, {groupName: idle, minReplicas: 0, TEMPLATE}]}}",
            &["1 headgroup cpu=4500m,memory=512Mi", "4 tpu cpu=4"],
        ),
        (
            "{kind: RayJob, spec: {rayClusterSpec: {headGroupSpec: {TEMPLATE}}}}",
            &["1 headgroup cpu=4", "1 ray-job-submitter cpu=500m,memory=200Mi"],
        ),
        (
            "{kind: JobSet, spec: {replicatedJobs: [{name: w, replicas: 2, template: {spec: {parallelism: 3, TEMPLATE}}}, {name: last, dependsOn: [{name: w, status: Complete}], template: {spec: {TEMPLATE}}}]}}",
            &["6 w cpu=4"],
        ),
    ] {
        assert_eq!(groups(manifest), expected, "{manifest}");
    }
}

#[test]
fn spark_adds_its_overhead_to_the_heap() {
    for (spec, expected) in [
        ("type: Scala", ["1 driver cpu=1,memory=1408Mi", "1 executor cpu=1,memory=1408Mi"]),
        (
            "type: Scala, driver: {cores: 4, coreRequest: 500m, memory: 4g}, executor: {instances: 2, cores: 4, memory: 4g, memoryOverhead: 1024}",
            ["1 driver cpu=500m,memory=4505Mi", "2 executor cpu=4,memory=5Gi"],
        ),
        (
            "type: Python, sparkConf: {spark.executor.memory: 10g, spark.executor.pyspark.memory: 2g}, dynamicAllocation: {enabled: true, minExecutors: 3}, executor: {gpu: {name: nvidia.com/gpu, quantity: 1}}",
            ["1 driver cpu=1,memory=1433Mi", "3 executor cpu=1,memory=16Gi,nvidia.com/gpu=1"],
        ),
    ] {
        assert_eq!(groups(&format!("{{kind: SparkApplication, spec: {{{spec}}}}}")), expected);
    }
    let large_driver =
        "{kind: SparkApplication, spec: {driver: {cores: 20}, executor: {instances: 2}}}";
    assert_eq!(started(&with(&[]), large_driver), (0, 3));
}

#[test]
fn a_daemon_set_has_a_pod_on_each_node_that_it_selects_and_tolerates() {
    let node = |name: &str, cpu: u32, spec: &str| {
        format!(
            "{{kind: Node, metadata: {{name: {name}}}, spec: {{{spec}}}, status: {{allocatable: {{cpu: {cpu}, pods: 9}}}}}}"
        )
    };
    let cordon = "unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]";
    let (small, cordoned) = (node("small", 2, ""), node("cordoned", 8, cordon));
    let tainted = node("tainted", 8, "taints: [{key: gpu, effect: NoSchedule}]");
    let manifest = "{kind: DaemonSet, spec: {TEMPLATE}}";
    assert_eq!(started(&with(&[&small, &cordoned, &tainted]), manifest), (3, 4));

    let many: Vec<_> = (0..300).map(|number| node(&format!("n{number}"), 8, "")).collect();
    assert_eq!(started(&with(&[&many.join("\n---\n")]), manifest), (302, 302));
}

#[test]
fn only_one_pod_of_a_daemon_set_gets_a_claim_that_is_for_one_pod() {
    let claim = claim("lock", "a, b")
        .replace("volumeName: lock", "volumeName: lock, accessModes: [ReadWriteOncePod]");
    let manifest = "{kind: DaemonSet, spec: {template: {spec: {containers: [{}], volumes: [{persistentVolumeClaim: {claimName: lock}}]}}}}";
    assert_eq!(started(&with(&[&claim]), manifest), (1, 2));
}

#[test]
fn a_stateful_set_reuses_its_claims_and_makes_its_pods_in_order() {
    let cluster = with(&[CLASS, &claim("data-db-0", "a"), &claim("data-db-1", "gone")]);
    assert_eq!(started(&cluster, &stateful_set(4, "Parallel")), (3, 4));
    assert_eq!(started(&cluster, &stateful_set(4, "OrderedReady")), (1, 4));

    let claims: Vec<_> = (0..200).map(|number| claim(&format!("data-db-{number}"), "a")).collect();
    let cluster = with(&[CLASS, &claims.join("\n---\n")]);
    assert_eq!(started(&cluster, &stateful_set(200, "Parallel")), (160, 200));
}

#[test]
fn only_a_stateful_set_s_new_claims_are_charged_to_the_quota() {
    let quota = "{kind: ResourceQuota, metadata: {name: q}, spec: {hard: {requests.storage: 30Gi}}, status: {used: {requests.storage: 10Gi}}}";
    let cluster = with(&[CLASS, quota, &claim("data-db-0", "a")]);
    assert_eq!(started(&cluster, &stateful_set(5, "Parallel")), (3, 5));
}

#[test]
fn a_chart_s_workloads_are_tried_together_with_its_own_objects() {
    let chart = "
{kind: Service, metadata: {name: web}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 7}
---
{kind: HorizontalPodAutoscaler, spec: {scaleTargetRef: {kind: Deployment, name: web}, minReplicas: 5}}
---
{kind: Deployment, metadata: {name: web}, spec: {TEMPLATE}}
---
{kind: Deployment, metadata: {name: off}, spec: {replicas: 0, TEMPLATE}}
---
kind: List
items:
- {kind: Job, metadata: {name: load, namespace: etl}, spec: {parallelism: 4, TEMPLATE}}
- {kind: Pod, metadata: {name: first}, spec: {priorityClassName: high, containers: [{}]}}
- {kind: Pod, metadata: {name: test, annotations: {helm.sh/hook: test}}, spec: {containers: [{}]}}
";
    let work = read(&with(&[]), chart);
    let apps: Vec<_> = work.apps.iter().map(|app| (&*app.id, app.priority)).collect();
    assert_eq!(apps, [("default/web", 0), ("etl/load", 0), ("default/first", 7)]);
    assert_eq!(started(&with(&[]), chart), (9, 10));

    let quota = "{kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: 2}}}";
    let limited = format!("{quota}\n---\n{{kind: Job, spec: {{parallelism: 4, TEMPLATE}}}}");
    // The pod that runs already takes the other place.
    assert_eq!(started(&with(&[]), &limited), (1, 4));
}

#[test]
fn replicas_keep_to_their_host_ports_and_their_spread() {
    let replicas = |spec: &str| {
        let template = format!("{{metadata: {{labels: {{app: w}}}}, spec: {{{spec}}}}}");
        started(
            &with(&[]),
            &format!("{{kind: Deployment, spec: {{replicas: 5, template: {template}}}}}"),
        )
    };
    assert_eq!(replicas("containers: [{ports: [{hostPort: 8125}]}]"), (2, 5));
    let spread = "containers: [{}], topologySpreadConstraints: [{maxSkew: 2, minDomains: 3, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: w}}}]";
    assert_eq!(replicas(spread), (4, 5));
}

#[test]
fn a_suspended_workload_starts_nothing() {
    for manifest in [
        "{kind: Job, spec: {suspend: true, TEMPLATE}}",
        "{kind: CronJob, spec: {suspend: true, jobTemplate: {spec: {TEMPLATE}}}}",
        "{kind: TFJob, spec: {runPolicy: {suspend: true}, tfReplicaSpecs: {Worker: {TEMPLATE}}}}",
    ] {
        let answer = tried(&with(&[]), manifest);
        assert_eq!((answer.starts.tasks, answer.reasons[0].code), (0, ReasonCode::Suspended));
    }
}

#[test]
fn allot_s_keys_mean_what_they_do_to_its_scheduler() {
    let cluster = loaded(&["
partitions: [{name: gpu}]
queues: [{name: research, acl: {namespaces: [ml]}}, {name: web, max: {cpu: 4}}]
nodes: [{name: g, partition: gpu, resources: {cpu: 8}}, {name: c, resources: {cpu: 64}}]"])
    .cluster;
    let job = |namespace: &str, labels: &str| {
        let manifest = format!(
            "{{kind: Job, metadata: {{namespace: {namespace}}}, spec: {{parallelism: 3, template: {{metadata: {{labels: {{{labels}}}}},
              spec: {{schedulerName: allot, containers: [{{resources: {{requests: {{cpu: 4}}}}}}]}}}}}}}}"
        );
        tried(&cluster, &manifest)
    };
    for (namespace, labels, tasks) in [
        ("ml", "", 3),
        ("ml", "allot/queue: web", 1),
        ("ml", "allot/queue: research, allot/partition: gpu", 2),
        ("ml", "allot/queue: research, allot/partition: gpu, allot/gang-size: '3'", 0),
        ("ml", "allot/gang-size: '4'", 0),
        // A queue that is made for a namespace may use no named partition.
        ("ml", "allot/partition: gpu", 0),
    ] {
        assert_eq!(job(namespace, labels).starts.tasks, tasks, "{labels}");
    }
    for (namespace, labels, words) in [
        ("ml", "allot/queue: reserch", "does not exist; did you mean root.research?"),
        ("shop", "allot/queue: research", "does not admit namespace `shop`"),
    ] {
        let answer = job(namespace, labels);
        assert_eq!((answer.verdict, answer.starts.tasks), (Verdict::Never, 0));
        assert!(answer.summary.contains(words), "{}", answer.summary);
    }
}

#[test]
fn only_allot_s_own_queue_key_can_reject_a_pod_of_kube_scheduler_s() {
    let cluster = with(&[]);
    let verdict = |key| {
        let pod = format!(
            "{{kind: Pod, metadata: {{labels: {{{key}: mail}}}}, spec: {{containers: [{{}}]}}}}"
        );
        tried(&cluster, &pod).verdict
    };
    assert_eq!([verdict("queue"), verdict("allot/queue")], [Verdict::Starts, Verdict::Never]);
}

#[test]
fn a_bad_manifest_names_its_line_and_its_cause() {
    for (manifest, error) in [
        ("kind: Service", "manifest:1: its `kind` is `Service`; give a Pod, Job,"),
        (
            "{kind: Job, spec: {TEMPLATE}}\n---\n{apiVersion: argoproj.io/v1alpha1, kind: Rollout, spec: {TEMPLATE}}",
            "manifest:3: its `kind` is `Rollout`, of `argoproj.io/v1alpha1`; give",
        ),
        (
            "kind: Job\nspec:\n  parallelism: -1\n  TEMPLATE",
            "manifest:3: parallelism: expected a whole number",
        ),
        (
            "kind: StatefulSet\nspec:\n  replicas: 4000000000\n  TEMPLATE",
            "manifest:1: StatefulSet `new`: it makes 4,000,000,000 pods",
        ),
        (
            "kind: SparkApplication\nspec:\n  driver:\n    memory: 4Gi",
            "manifest:4: expected a size as Spark writes it",
        ),
        ("kind: TFJob\nspec: {}", "manifest:2: `tfReplicaSpecs` is missing"),
        (
            "kind: Pod\nmetadata: {labels: {allot/gang-size: many}}\nspec: {containers: [{}]}",
            "manifest:2: Pod `new`: It is malformed: allot/gang-size: `many` is not a number",
        ),
    ] {
        let manifest = manifest.replace("TEMPLATE", TEMPLATE);
        let found = loader::manifest(manifest.as_bytes(), &with(&[])).unwrap_err().to_string();
        assert!(found.starts_with(error), "{found}");
    }
}
