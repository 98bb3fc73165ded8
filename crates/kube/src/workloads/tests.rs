//! Objects in, applications out. Each case is also read backwards, since order must not matter.

use std::collections::BTreeMap;
use std::sync::Arc;

use allot_formats::syntax::Fragment;
use allot_formats::syntax::yaml::Documents;
use allot_model::disruption::OnDrain;
use allot_model::report::ReasonCode;
use allot_model::spec::{AppSpec, Config, QueueSpec};
use allot_model::{LabelKey, QueuePath};

use super::{Context, QueueResolver, Workloads};
use crate::objects::cluster::ClusterObjects;
use crate::objects::convert::{ConvertedObject, convert};
use crate::objects::kind::{ObjectId, ObjectKind};

const TEMPLATE: &str =
    "template: {spec: {containers: [{name: c, resources: {requests: {cpu: 2}}}]}}";
const FULL_QUOTA: &str = "{kind: ResourceQuota, metadata: {name: q}, spec: {hard: {requests.cpu: 3}}, status: {used: {requests.cpu: 2}}}";

#[derive(Default)]
struct State {
    objects: ClusterObjects,
    workloads: Workloads,
    queues: QueueResolver,
    apps: BTreeMap<String, AppSpec>,
}

impl State {
    fn put(&mut self, text: &str) {
        let text = text.replace("TEMPLATE", TEMPLATE);
        let value = Documents::new(&text, 1).next_whole().unwrap().unwrap();
        let kind = ObjectKind::named("", value.get("kind").unwrap().text().unwrap()).unwrap();
        let converted = convert(kind, Fragment::Yaml(&value)).unwrap();
        assert_eq!(converted.errors, []);
        match converted.object {
            ConvertedObject::Pod(pod) => {
                drop(self.workloads.insert_pod(Arc::new(pod), &self.objects))
            }
            ConvertedObject::Stored(stored) => {
                self.workloads.touch(&self.objects.put(converted.id.clone(), stored));
                self.workloads.object_changed(&converted.id, &self.objects);
            }
            _ => {}
        }
        self.sync();
    }

    fn remove(&mut self, kind: ObjectKind, name: &str) {
        let id = ObjectId::new(kind, "default", name);
        self.workloads.remove_pod(&(id.namespace.clone(), id.name.clone()));
        self.objects.remove(&id);
        self.workloads.object_changed(&id, &self.objects);
        self.sync();
    }

    fn sync(&mut self) {
        let team: LabelKey = "team".parse().unwrap();
        let (objects, queues) = (&self.objects, &self.queues);
        let context = Context { objects, queues, user_label: Some(&team), has_pod_slots: false };
        for change in self.workloads.take_changes(&context) {
            change.removed.iter().for_each(|id| drop(self.apps.remove(id).unwrap()));
            self.apps.extend(change.apps.into_iter().map(|app| (app.id.clone(), app)));
        }
    }

    fn names(&self) -> Vec<String> {
        let name = |app: &AppSpec| {
            let id = app.id.trim_start_matches("default/");
            format!("{} {id}", app.workload.as_ref().unwrap().kind)
        };
        self.apps.values().map(name).collect()
    }

    fn only(&self) -> &AppSpec {
        assert_eq!(self.apps.len(), 1, "{:?}", self.names());
        self.apps.values().next().unwrap()
    }

    /// How many pods are missing, and what holds them.
    fn missing(&self) -> Vec<(u32, Option<ReasonCode>)> {
        let groups = self.apps.values().flat_map(|app| &app.groups).filter(|group| group.uncreated);
        groups.map(|group| (group.pending, group.hold.as_ref().map(|hold| hold.code))).collect()
    }
}

fn read(objects: &[&str]) -> State {
    let (mut forwards, mut backwards) = (State::default(), State::default());
    objects.iter().for_each(|object| forwards.put(object));
    objects.iter().rev().for_each(|object| backwards.put(object));
    assert_eq!(forwards.apps, backwards.apps);
    forwards
}

/// `owner` is `KIND/NAME`, or empty.
fn metadata(name: &str, owner: &str, labels: &str) -> String {
    let owner = owner
        .split_once('/')
        .map(|(kind, name)| format!("{{kind: {kind}, name: {name}, controller: true}}"));
    let owner = owner.unwrap_or_default();
    format!(
        "metadata: {{name: {name}, labels: {{{labels}}}, ownerReferences: [{owner}], creationTimestamp: '2026-01-01T10:00:00Z'}}"
    )
}

fn pod(name: &str, owner: &str, labels: &str) -> String {
    let metadata = metadata(name, owner, labels);
    format!(
        "{{kind: Pod, {metadata}, spec: {{nodeName: n1, containers: [{{name: c, resources: {{requests: {{cpu: 2}}}}}}]}}}}"
    )
}

fn owner(kind: &str, name: &str, owner: &str, rest: &str) -> String {
    format!("{{kind: {kind}, {}, {rest}}}", metadata(name, owner, ""))
}

fn refusal(subject: &str, time: &str, message: &str) -> String {
    let (kind, name) = subject.split_once('/').unwrap();
    format!(
        "{{kind: Event, metadata: {{name: e}}, reason: FailedCreate, involvedObject: {{kind: {kind}, name: {name}}}, lastTimestamp: '2026-01-01T{time}Z', message: '{message}'}}"
    )
}

#[test]
fn labels_and_names_tell_the_top_owner_where_no_owner_is_read() {
    for (owner, labels, expected) in [
        ("", "", "Pod p-n1"),
        ("Node/n1", "", "StaticPod p"),
        ("ReplicaSet/web-5d8f", "pod-template-hash: 5d8f", "Deployment web"),
        ("ReplicaSet/web-5d8f", "rollouts-pod-template-hash: 5d8f", "Rollout web"),
        ("ReplicaSet/web-blue", "", "ReplicaSet web-blue"),
        ("Job/report-29450000", "", "CronJob report"),
        ("Job/report-20260101", "", "Job report-20260101"),
        ("Job/train-w-0", "jobset.sigs.k8s.io/jobset-name: train", "JobSet train"),
        (
            "Pod/etl-driver",
            "sparkoperator.k8s.io/app-name: etl, spark-app-selector: s1",
            "SparkApplication etl",
        ),
        ("Pod/etl-driver", "spark-app-selector: spark-1", "Spark spark-1"),
        ("PyTorchJob/sft", "training.kubeflow.org/job-name: sft", "PyTorchJob sft"),
        ("RayCluster/tune-raycluster-x7k2p", "", "RayCluster tune"),
        ("Job/a", "allot/application: pipeline, applicationId: other", "Job pipeline"),
    ] {
        assert_eq!(read(&[&pod("p-n1", owner, labels)]).names(), [expected]);
    }
}

#[test]
fn references_are_followed_and_a_change_to_them_regroups_the_pods() {
    let set = |name, controller| owner("ReplicaSet", name, controller, "spec: {replicas: 0}");
    let mut state = read(&[
        &pod("p", "ReplicaSet/new", "team: shop"),
        &set("new", "Deployment/web"),
        &set("old", "Deployment/web"),
        &owner("Deployment", "web", "Keycloak/login", "spec: {replicas: 0}"),
    ]);
    assert_eq!((state.names(), &*state.only().user), (vec!["Keycloak login".into()], "shop"));
    assert_eq!(state.only().workload.as_ref().unwrap().aliases, ["new", "old", "web"]);
    state.remove(ObjectKind::Deployment, "web");
    assert_eq!(state.names(), ["Deployment web"]);
    state.put(&set("new", ""));
    assert_eq!(state.names(), ["ReplicaSet new"]);
    state.remove(ObjectKind::Pod, "p");
    assert!(state.apps.is_empty());

    let cycle = [&*pod("p", "ReplicaSet/a", ""), &set("a", "ReplicaSet/a")];
    assert_eq!(read(&cycle).names(), ["ReplicaSet a"]);
    let spark = [&*pod("d", "SparkApplication/etl", ""), &pod("e", "Pod/d", "")];
    assert_eq!(read(&spark).names(), ["SparkApplication etl"]);
}

#[test]
fn owners_of_one_name_and_pods_in_several_queues_get_ids_of_their_own() {
    let mut state = read(&[&pod("a", "Job/web", ""), &pod("b", "StatefulSet/web", "")]);
    assert_eq!(state.names(), ["Job job/web", "StatefulSet statefulset/web"]);
    state.remove(ObjectKind::Pod, "b");
    assert_eq!(state.names(), ["Job web"]);

    let queues = ["x", "y"].map(|name| QueueSpec::new(QueuePath::lenient(name).unwrap())).into();
    state.queues = QueueResolver::new(&Config { queues, ..Config::default() });
    state.put(&pod("a", "Job/web", "allot/queue: x"));
    state.put(&pod("b", "Job/web", ""));
    assert_eq!(state.only().queue.as_str(), "root.x");
    state.put(&pod("c", "Job/web", "queue: y"));
    assert_eq!(state.names(), ["Job web@root.x", "Job web@root.y"]);
}

#[test]
fn a_drain_loses_the_pods_that_nothing_would_make_again() {
    let job = owner("Job", "once", "", "spec: {backoffLimit: 0}, status: {active: 1}");
    for (owner, labels, expected) in [
        ("", "", OnDrain::Lost),
        ("DaemonSet/d", "", OnDrain::Stays),
        ("Job/retried", "", OnDrain::Recreated),
        ("Job/once", "", OnDrain::Lost),
        ("SparkApplication/s", "spark-role: driver", OnDrain::Lost),
        ("Pod/driver", "spark-role: executor", OnDrain::Recreated),
    ] {
        assert_eq!(read(&[&pod("p", owner, labels), &job]).only().groups[0].on_drain, expected);
    }
}

#[test]
fn pods_that_differ_only_in_their_index_share_a_group() {
    let each = (0..30).map(|n| {
        pod(&format!("db-{n}"), "StatefulSet/db", &format!("apps.kubernetes.io/pod-index: '{n}'"))
    });
    let pods: Vec<_> = each.collect();
    let state = read(&pods.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(Vec::from_iter(state.only().groups.iter().map(|group| group.running.len())), [30]);
}

#[test]
fn many_waiting_pods_of_a_daemon_set_share_a_group_that_lists_their_nodes() {
    let groups = |pods: usize| {
        let mut state = State::default();
        for n in 0..pods {
            let term =
                format!("{{matchFields: [{{key: metadata.name, operator: In, values: [n{n}]}}]}}");
            let affinity = format!(
                "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{term}]}}}}}}"
            );
            state
                .put(&pod(&format!("d-{n}"), "DaemonSet/d", "").replace("nodeName: n1", &affinity));
        }
        let groups = state.only().groups.iter();
        Vec::from_iter(groups.map(|group| (group.pending, group.constraints.any_of.len())))
    };
    assert_eq!((groups(2), groups(101)), (vec![(1, 1), (1, 1)], vec![(101, 101)]));
}

#[test]
fn an_owner_lacks_pods_for_as_long_as_admission_refuses_them() {
    for (kind, rest, missing) in [
        ("ReplicaSet", "spec: {replicas: 4, TEMPLATE}, status: {replicas: 1}", 3),
        ("StatefulSet", "spec: {replicas: 3, TEMPLATE}, status: {replicas: 1}", 2),
        (
            "Job",
            "spec: {parallelism: 5, completions: 6, TEMPLATE}, status: {active: 1, succeeded: 3}",
            2,
        ),
        (
            "DaemonSet",
            "spec: {TEMPLATE}, status: {desiredNumberScheduled: 5, currentNumberScheduled: 1}",
            4,
        ),
    ] {
        let (first, owner) = (pod("w-0", &format!("{kind}/w"), ""), owner(kind, "w", "", rest));
        let mut state = read(&[&first, &owner, FULL_QUOTA]);
        assert_eq!(state.missing(), [(missing, None)], "{kind}");
        state.remove(ObjectKind::ResourceQuota, "q");
        assert_eq!(state.missing(), [], "{kind}");
    }
    let ended = "spec: {TEMPLATE}, status: {conditions: [{type: Failed, status: 'True'}]}";
    assert!(read(&[&owner("Job", "j", "", ended), FULL_QUOTA]).apps.is_empty());
}

#[test]
fn a_deployment_s_template_serves_where_replica_sets_are_not_read() {
    let deployment = owner("Deployment", "web", "", "spec: {replicas: 3, TEMPLATE}");
    let event = refusal("ReplicaSet/web-5d8f7c9b6d", "10:00:01", "admission webhook denied it");
    let state = read(&[&deployment, &event]);
    assert_eq!(state.missing(), [(3, Some(ReasonCode::AdmissionRefused))]);
    assert_eq!(state.only().message.as_deref(), Some("admission webhook denied it"));
}

#[test]
fn a_deployment_that_is_refused_its_replica_set_lacks_all_its_pods() {
    let status = "status: {conditions: [{type: Progressing, status: 'False', reason: ReplicaSetCreateError, message: 'exceeded quota: q'}]}";
    let state = read(&[
        &owner("Deployment", "web", "", &format!("spec: {{replicas: 8, TEMPLATE}}, {status}")),
        &owner("ReplicaSet", "old", "Deployment/web", "spec: {replicas: 0}"),
        "{kind: ResourceQuota, metadata: {name: q}, spec: {hard: {count/replicasets.apps: 1}}, status: {used: {count/replicasets.apps: 1}}}",
    ]);
    assert_eq!(state.missing(), [(8, None)]);
    assert_eq!(state.only().groups[0].admission.as_ref().unwrap().objects.len(), 1);
}

#[test]
fn a_pod_that_only_an_event_describes_is_kept_off_no_node() {
    let message = "exceeded quota: q, requested: requests.cpu=2, used: requests.cpu=2";
    let state = read(&[&refusal("Job/j", "10:00:00", message), FULL_QUOTA]);
    let group = &state.only().groups[0];
    assert_eq!((group.resources.spell(), &group.hold), ("cpu=2".into(), &None));
    assert_eq!(group.constraints.tolerations, [allot_model::Toleration::default()]);
}

#[test]
fn a_suspension_and_a_refusal_that_allot_cannot_check_are_holds() {
    let job = |spec| owner("Job", "j", "CronJob/nightly", &format!("spec: {{{spec} TEMPLATE}}"));
    let state = read(&[&job("suspend: true, parallelism: 2,")]);
    assert_eq!(state.names(), ["CronJob nightly"]);
    assert_eq!(state.missing(), [(2, Some(ReasonCode::Suspended))]);

    let (security, quota) =
        ("violates PodSecurity", "exceeded quota: q, requested: limits.cpu=1, used: 1");
    let refused = |time, message| read(&[&job(""), &refusal("Job/j", time, message)]).missing();
    assert_eq!(refused("10:00:00", security), [(1, Some(ReasonCode::AdmissionRefused))]);
    assert_eq!(refused("10:00:00", quota), [(1, Some(ReasonCode::QuotaTerm))]);
    assert_eq!(refused("09:59:59", security), []);
    // Jobs are read, so the event is about one that has been deleted.
    assert_eq!(read(&[&job(""), &refusal("Job/gone", "10:00:00", security)]).missing(), []);
}

#[test]
fn an_autoscaler_is_quoted_while_the_pod_waits() {
    let event = "{kind: Event, metadata: {name: e}, reason: NotTriggerScaleUp, involvedObject: {kind: Pod, name: p}, message: max node group size reached}";
    let said = |state: &State| state.only().workload.as_ref().unwrap().autoscaler_message.clone();
    let mut state = read(&[&pod("p", "", "").replace("nodeName: n1,", ""), event]);
    assert_eq!(said(&state).as_deref(), Some("max node group size reached"));
    state.put(&pod("p", "", ""));
    assert_eq!(said(&state), None);
}
