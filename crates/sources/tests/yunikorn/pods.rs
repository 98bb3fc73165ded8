//! The queue that YuniKorn gives a pod, whether it is in a file or still a manifest.

use allot_core::Cluster;
use allot_model::report::{Explanation, ReasonCode, Verdict};
use allot_model::submission::WorkOverrides;
use allot_sources::loader;
use serde_json::{Value, json};

use crate::explain_support::*;
use crate::support::*;

const NODES: &str = "name,cpu\nn1,16\n";
const RULES: &str = "
partitions:
  - placementrules:
      - {name: fixed, value: root.ops, filter: {groups: [sre]}}
      - {name: provided}
      - name: tag
        value: namespace
        create: true
        parent: {name: tag, value: namespace.parentqueue}
      - {name: user, create: true, filter: {users: ['^dev-']}, parent: {name: fixed, value: teams}}
    queues:
      - name: root
        queues:
          - {name: ops, submitacl: ' sre'}
          - {name: Small, submitacl: '*', resources: {max: {vcore: 2}}}
          - {name: other, submitacl: '*', properties: {application.sort.policy: fair}}
          - {name: private, submitacl: ann}
          - name: teams
            parent: true
            submitacl: '*'
            childtemplate: {resources: {max: {vcore: 5}, guaranteed: {vcore: 1}}}
";

/// Prefixes each key that starts with `/`.
fn keyed(map: Value) -> Value {
    let full = |key: &String| {
        if key.starts_with('/') { format!("yunikorn.apache.org{key}") } else { key.clone() }
    };
    map.as_object().unwrap().iter().map(|(key, value)| (full(key), value.clone())).collect()
}

/// A waiting pod of 1 CPU, with the id `namespace/name`.
fn pod(id: &str, labels: Value, annotations: Value) -> Value {
    let (namespace, name) = id.split_once('/').unwrap();
    json!({"apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, "labels": keyed(labels), "annotations": keyed(annotations)},
        "spec": {"schedulerName": "yunikorn", "containers": [{"resources": {"requests": {"cpu": "1"}}}]}})
}

fn bound(mut pod: Value) -> Value {
    pod["spec"]["nodeName"] = json!("n1");
    pod
}

fn namespace(name: &str, annotations: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "annotations": keyed(annotations)}})
}

fn as_user(user: &str, group: &str) -> Value {
    json!({"/user.info": json!({"user": user, "groups": [group]}).to_string()})
}

fn cluster_of(config: &str, objects: &[Value]) -> Cluster {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
    open_texts(&[config, NODES, &list]).unwrap().cluster
}

fn tried(cluster: &Cluster, manifest: &str) -> Explanation {
    loader::manifest(manifest.as_bytes(), cluster).unwrap().fit().unwrap()
}

#[test]
fn the_queue_annotation_counts_for_pods_and_manifests() {
    let cluster = open_texts(&[&case("queues.yaml"), &case("nodes.csv")]).unwrap().cluster;
    let answer = tried(&cluster, &case("job.yaml"));
    assert_eq!((answer.starts.tasks, answer.request.unwrap().queue.as_str()), (2, "root.small"));
    let cluster = open_texts(&[&case("queues.yaml"), &case("pods.json")]).unwrap().cluster;
    assert!(gist(&why(&cluster, "etl/ex")).starts_with("waits, QueueMax, root.small"));
}

#[test]
fn pods_and_manifests_go_through_the_placement_rules_alike() {
    let none = || json!({});
    let namespaces = [namespace("ml", json!({"/parentqueue": "root.teams"}))];
    let empty = cluster_of(RULES, &namespaces);
    for (pod, expected) in [
        (pod("a/p", json!({"queue": "root.SMALL"}), as_user("u", "g")), Some("root.small")),
        (
            pod(
                "a/p",
                json!({"/queue": "small"}),
                json!({"/queue": "other", "/user.info": "{\"user\":\"u\",\"groups\":[\"g\"]}"}),
            ),
            Some("root.small"),
        ),
        (
            pod(
                "a/p",
                json!({"queue": "small"}),
                json!({"/queue": "other", "/user.info": "{\"user\":\"u\",\"groups\":[\"g\"]}"}),
            ),
            Some("root.other"),
        ),
        (pod("a/p", json!({"queue": "small"}), as_user("u", "sre")), Some("root.ops")),
        (pod("ml/p", json!({"queue": "root.gone"}), as_user("u", "g")), Some("root.teams.ml")),
        (pod("a/p", none(), as_user("dev-j.doe", "g")), Some("root.teams.dev-j_dot_doe")),
        (pod("a/p", json!({"queue": "private"}), as_user("ann", "g")), Some("root.private")),
        (pod("a/p", json!({"queue": "private"}), as_user("bob", "g")), None),
        (pod("a/p", json!({"queue": "root.gone"}), as_user("u", "g")), None),
    ] {
        let id = format!("{}/p", pod["metadata"]["namespace"].as_str().unwrap());
        let cluster = cluster_of(RULES, &[namespaces[0].clone(), pod.clone()]);
        let (existing, new) = (why(&cluster, &id), tried(&empty, &pod.to_string()));
        if let Some(path) = expected {
            assert_eq!(app(&cluster, &id).app.queue.as_str(), path, "{pod}");
            assert_eq!([existing.verdict, new.verdict], [Verdict::Starts; 2], "{pod}");
            assert_eq!(new.request.unwrap().queue.as_str(), path, "{pod}");
        } else {
            assert!(has(&existing, ReasonCode::Rejected), "{pod}");
            assert_eq!([existing.verdict, new.verdict], [Verdict::Never; 2], "{pod}");
        }
    }
}

#[test]
fn a_namespace_limits_its_dynamic_queue_and_no_configured_one() {
    let cluster =
        open_texts(&[&case("queues.yaml"), &case("namespace-quota.json")]).unwrap().cluster;
    assert!(gist(&why(&cluster, "etl/ex")).starts_with("waits, QueueMax, root.etl, limit 2"));

    let limits = |mut annotations: Value, labels: Value| {
        annotations["/parentqueue"] = json!("teams");
        let cluster =
            cluster_of(RULES, &[namespace("ml", annotations), pod("ml/p", labels, json!({}))]);
        let found = queue(&cluster, app(&cluster, "ml/p").app.queue.as_str());
        let guaranteed = ours(&[&found.row.guaranteed]).get("cpu").copied();
        (limited(&found.row.max).get("cpu").copied(), guaranteed, found.settings.max_applications)
    };
    let (quota, template) =
        (json!({"/namespace.quota": r#"{"cpu": "3"}"#}), (Some(5000), Some(1000)));
    assert_eq!(limits(quota.clone(), json!({})), (Some(3000), None, None));
    assert_eq!(limits(quota, json!({"queue": "small"})), (Some(2000), None, None));
    assert_eq!(limits(json!({"/namespace.max.cpu": "500m"}), json!({})), (Some(500), None, None));
    let guarantee = json!({"/namespace.guaranteed": r#"{"cpu": "2"}"#});
    assert_eq!(limits(guarantee, json!({})), (None, Some(2000), None));
    let unreadable = json!({"/namespace.quota": r#"{"cpu": 3}"#, "/namespace.maxApps": "4"});
    assert_eq!(limits(unreadable, json!({})), (template.0, template.1, Some(4)));

    let cluster = open_texts(&[&case("queues.yaml"), NODES]).unwrap().cluster;
    let own = namespace("etl", json!({"/namespace.quota": r#"{"cpu": "3"}"#}));
    let job = case("job.yaml").replace("root.small", "root.gone");
    assert_eq!(tried(&cluster, &format!("{job}---\n{own}")).starts.tasks, 3);
}

#[test]
fn pods_with_no_application_id_share_one_slot() {
    let verdict = |labels: Value| {
        let objects = [
            namespace("etl", json!({"/namespace.maxApps": "1"})),
            bound(pod("etl/first", json!({}), json!({}))),
            pod("etl/second", labels, json!({})),
        ];
        why(&cluster_of(&case("queues.yaml"), &objects), "etl/second").verdict
    };
    assert_eq!(verdict(json!({})), Verdict::Starts);
    assert_eq!(verdict(json!({"applicationId": "own"})), Verdict::Waits);
    assert_eq!(verdict(json!({"queue": "root.small"})), Verdict::Unknown);
}

#[test]
fn other_schedulers_pods_are_in_no_queue_and_running_pods_are_never_rejected() {
    let foreign = |id| {
        let mut pod = pod(id, json!({"queue": "small"}), json!({}));
        pod["spec"]["schedulerName"] = json!("default-scheduler");
        pod
    };
    let objects =
        [bound(foreign("a/runs")), foreign("a/waits"), bound(pod("b/p", json!({}), json!({})))];
    let cluster = cluster_of(RULES, &objects);
    assert!(queue(&cluster, "root.small").row.used.is_zero());
    assert_eq!(ours(&[&node(&cluster, "n1").foreign])["cpu"], 1000);
    assert_eq!(ours(&[&node(&cluster, "n1").used])["cpu"], 2000);
    assert!(has(&why(&cluster, "a/waits"), ReasonCode::OtherScheduler));
    assert_eq!(app(&cluster, "b/p").app.queue.as_str(), "root.@recovery@");
    assert_eq!(app(&cluster_of(RULES, &objects[..1]), "a/runs").app.queue.as_str(), "root.small");
}

#[test]
fn task_groups_make_a_gang_or_are_rejected_or_leave_the_answer_unknown() {
    let cluster = open_texts(&[RULES, NODES]).unwrap().cluster;
    let verdict = |queue: &str, pods: u32, members: u32| {
        let groups = json!([{"name": "g", "minMember": members, "minResource": {"cpu": 1}}]);
        let mut annotations = as_user("u", "g");
        annotations["/task-groups"] = json!(groups.to_string());
        annotations["/task-group-name"] = json!("g");
        let template = pod("a/p", json!({"queue": queue}), annotations);
        let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"},
            "spec": {"parallelism": pods, "template": template}});
        let answer = tried(&cluster, &job.to_string());
        (answer.verdict, answer.starts.tasks)
    };
    assert_eq!(verdict("small", 2, 2), (Verdict::Starts, 2));
    assert_eq!(verdict("small", 1, 3), (Verdict::Never, 0));
    assert_eq!(verdict("other", 2, 2), (Verdict::Never, 0));
    assert_eq!(verdict("small", 1, 2).0, Verdict::Unknown);
}

#[test]
fn before_1_6_the_plain_label_wins_and_a_pod_that_names_no_queue_is_given_one() {
    let queue_in = |version: &str, labels: Value, annotations: Value| {
        let mut scheduler = MockYuniKorn::captured();
        let clusters = json!([{"rmBuildInformation": [{"buildVersion": version}]}]);
        scheduler.replies.insert("/ws/v1/clusters".into(), clusters);
        scheduler.replies.get_mut("/ws/v1/config").unwrap()["Extra"] =
            json!({"admissionController.filtering.defaultQueue": "root.idle"});
        let answer =
            tried(&scheduler.read(None).state, &pod("new/p", labels, annotations).to_string());
        answer.request.unwrap().queue.to_string()
    };
    let both =
        |version| queue_in(version, json!({"queue": "root.idle"}), json!({"/queue": "root.adhoc"}));
    assert_eq!(["1.5.2", "1.6.0"].map(both), ["root.idle", "root.adhoc"]);
    let neither = |version| queue_in(version, json!({}), json!({}));
    assert_eq!(["1.5.2", "1.6.0"].map(neither), ["root.idle", "root.tenants.new"]);
    let annotated = |version| queue_in(version, json!({}), json!({"/queue": "root.adhoc"}));
    assert_eq!(["1.4.0", "1.6.0"].map(annotated), ["root.idle", "root.adhoc"]);
}

#[test]
fn a_given_user_and_groups_replace_those_of_the_manifest() {
    let cluster = open_texts(&[RULES, NODES]).unwrap().cluster;
    let outcome = |annotations: Value, user: Option<&str>, groups: Option<&str>| {
        let manifest = pod("a/p", json!({"queue": "private"}), annotations).to_string();
        let (user, groups) = (user.map(Into::into), groups.map(Into::into));
        let given = WorkOverrides { queue: None, user, groups };
        let answer = loader::work(manifest.as_bytes(), &cluster, &given).unwrap().fit().unwrap();
        (answer.verdict, answer.request.map(|request| request.queue.to_string()))
    };
    let starts_in = |path: &str| (Verdict::Starts, Some(path.into()));
    assert_eq!(outcome(json!({}), None, None).0, Verdict::Unknown);
    assert_eq!(outcome(json!({}), Some("ann"), Some("")), starts_in("root.private"));
    assert_eq!(outcome(json!({}), Some("bob"), Some("sre")), starts_in("root.ops"));
    assert_eq!(outcome(as_user("ann", "g"), Some("bob"), Some("g")).0, Verdict::Never);
    assert_eq!(outcome(as_user("ann", "sre"), Some("ann"), None), starts_in("root.ops"));
    assert_eq!(outcome(as_user("ann", "sre"), Some("bob"), None).0, Verdict::Unknown);
}
