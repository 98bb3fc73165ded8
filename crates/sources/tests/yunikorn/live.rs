//! The captured scheduler, read as if it were running.

use std::sync::mpsc::{Receiver, channel};

use allot_core::query;
use allot_formats::source::{NodeSource, SourceError};
use allot_model::format::resources;
use allot_model::owner::{QueueState, ReportedField};
use allot_model::query::{AppFilter, Paging};
use allot_model::report::AppState;
use allot_model::spec::NodeSpec;
use allot_model::{NodeState, ResourceName};
use allot_sources::poller::PolledSource;
use allot_sources::yunikorn::YuniKorn;
use serde_json::{Value, json};

use crate::support::*;

/// Gives what it is sent, one answer a call.
struct FakeNodeSource(Receiver<Result<Vec<NodeSpec>, SourceError>>);

impl NodeSource for FakeNodeSource {
    fn nodes(&mut self) -> Result<Vec<NodeSpec>, SourceError> {
        self.0.try_recv().unwrap()
    }
}

fn with_kubernetes(answers: Vec<Result<Vec<NodeSpec>, SourceError>>) -> YuniKorn {
    let (sender, receiver) = channel();
    answers.into_iter().for_each(|answer| sender.send(answer).unwrap());
    YuniKorn::new(Some(Box::new(FakeNodeSource(receiver))))
}

fn kubernetes_nodes() -> Vec<NodeSpec> {
    let cluster = open(&["kubernetes.json"], None).cluster;
    let replies = json(&capture("nodes.json"));
    let rows =
        replies.as_array().unwrap().iter().map(|it| node(&cluster, it["nodeID"].as_str().unwrap()));
    rows.map(|row| NodeSpec {
        name: row.name,
        labels: row.labels.into(),
        taints: row.taints,
        state: row.state,
        ..NodeSpec::default()
    })
    .collect()
}

fn fact(facts: &[ReportedField], key: &str) -> String {
    facts.iter().find(|fact| fact.key == key).unwrap().value.describe()
}

#[test]
fn every_queue_and_node_has_the_figures_that_yunikorn_reports() {
    let reading = MockYuniKorn::captured().read(None);
    assert_eq!((reading.subcluster, reading.version.as_deref()), (None, Some("1.8.0")));
    assert_queues_agree(&reading.state);
    assert_nodes_agree(&reading.state);
}

#[test]
fn the_dump_gives_labels_taints_and_cordons_and_is_not_read_again_at_once() {
    let (mut scheduler, mut reader) = (MockYuniKorn::captured(), YuniKorn::new(None));
    scheduler.read_by(&mut reader, None);
    let reading = scheduler.read_by(&mut reader, Some("pool"));
    assert_eq!(scheduler.asked.iter().filter(|path| *path == DUMP).count(), 1);
    assert_noted(&reading.notes, "come from YuniKorn's state dump");
    assert_pools_agree(&reading.state);
    assert_eq!(node(&reading.state, "general-c1").state, NodeState::Cordoned);
    assert_eq!(node(&reading.state, "spot-b1").taints[0].to_string(), "spot=true:NoSchedule");
}

#[test]
fn a_waiting_pod_is_pending_only_where_its_selector_lets_it_run() {
    let cluster = MockYuniKorn::captured().read(Some("pool")).state;
    let waiting = |id| app(&cluster, id).groups.into_iter().find(|it| it.pending > 0).unwrap();
    assert_eq!((waiting("llm").eligible_nodes, waiting("cache").eligible_nodes), (0, 1));
    let pending = |pool| queue_on(&cluster, "root.prod.web", pool).pending_tasks;
    assert_eq!((pending("highmem"), pending("general")), (1, 0));
}

#[test]
fn kubernetes_takes_the_place_of_the_dump_and_its_last_nodes_outlive_it() {
    let down = SourceError::new("the API server is down");
    let mut reader = with_kubernetes(vec![Ok(kubernetes_nodes()), Err(down)]);
    let mut scheduler = MockYuniKorn::captured();
    let first = scheduler.read_by(&mut reader, Some("pool"));
    let second = scheduler.read_by(&mut reader, Some("pool"));
    assert_eq!(first.notes, [""; 0]);
    assert_noted(&second.notes, "the last that Kubernetes gave: the API server is down");
    for reading in [first, second] {
        assert_pools_agree(&reading.state);
        assert_nodes_agree(&reading.state);
        assert_eq!(node(&reading.state, "general-c1").state, NodeState::Cordoned);
    }
    assert!(!scheduler.asked.contains(&DUMP.into()));
}

#[test]
fn the_dump_stands_in_until_kubernetes_first_answers() {
    let mut reader = with_kubernetes(vec![Err(SourceError::new("forbidden")), Ok(Vec::new())]);
    let mut scheduler = MockYuniKorn::captured();
    let reading = scheduler.read_by(&mut reader, Some("pool"));
    assert_noted(&reading.notes, "Kubernetes gives no nodes: forbidden");
    assert_pools_agree(&reading.state);
    assert_noted(&scheduler.read_by(&mut reader, None).notes, "does not list 8 nodes");
}

#[test]
fn with_no_source_of_labels_a_note_says_why() {
    let mut scheduler = MockYuniKorn::captured();
    scheduler.failures.insert(DUMP.into(), 403);
    let reading = scheduler.read(None);
    assert_noted(&reading.notes, "cordons cannot be seen");
    assert_noted(&reading.notes, "answers 403");
    assert_eq!(node(&reading.state, "general-c1").labels.len(), 0);
    assert_queues_agree(&reading.state);
}

#[test]
fn resolved_max_names_the_ancestor_and_never_the_root() {
    let (cluster, gpu) = (MockYuniKorn::captured().read(None).state, ResourceName::gpu());
    let training = queue(&cluster, "root.research.vision.training").row;
    assert_eq!(limited(&training.resolved_max)["nvidia.com/gpu"], 10);
    assert_eq!(training.resolved_from[&gpu].as_str(), "root.research");
    assert_eq!(training.headroom.get(&gpu), 2);
    assert_eq!(limited(&queue(&cluster, "root.prod.web").row.resolved_max), AmountMap::new());
    assert_eq!(queue(&cluster, "root.prod.etl").row.forbidden, [gpu]);
}

#[test]
fn a_max_that_limits_nothing_is_pointed_out() {
    let mut scheduler = MockYuniKorn::captured();
    let children = scheduler.reply("queues")["children"].as_array_mut().unwrap();
    let adhoc = children.iter_mut().find(|it| it["queuename"] == "root.adhoc").unwrap();
    adhoc["maxResource"] = json!({"cpu": 1});
    adhoc["status"] = json!("Draining");
    let cluster = scheduler.read(None).state;
    for (path, words) in [("root.sandbox", "all zeros"), ("root.adhoc", "calls CPU `vcore`")] {
        assert_noted(&queue(&cluster, path).settings.notes, words);
        assert_eq!(limited(&queue(&cluster, path).row.max), AmountMap::new());
    }
    assert_eq!(queue(&cluster, "root.prod.etl").settings.notes, [""; 0]);
    assert_eq!(queue(&cluster, "root.adhoc").row.state, QueueState::Draining);
}

#[test]
fn applications_carry_what_yunikorn_says_of_them() {
    let cluster = MockYuniKorn::captured().read(None).state;
    assert_eq!(query::apps(&cluster, &AppFilter::default(), Paging::ALL).unwrap().total, 18);
    let row = |id| app(&cluster, id).app;
    let states = ["resnet", "finetune", "pretrain", "report"].map(|id| row(id).state);
    assert_eq!(
        states,
        [AppState::Running, AppState::Waiting, AppState::Rejected, AppState::Finished]
    );
    assert!(row("pretrain").gang);
    assert!(row("pretrain").message.contains("larger than max queue allocation"));
    assert_eq!(
        row("notebook").message,
        "YuniKorn's tally of refusals so far, which may omit the cause: \
         Not enough user quota (424 times)."
    );
    assert!(row("finetune").message.contains("cause: Not enough queue quota (402 times); Pre"));
    assert_eq!(
        row("nightly-c").message,
        "`root.batch` already runs 2 applications, the most that it may."
    );

    let sweep = app(&cluster, "sweep");
    let groups: Vec<_> = sweep.groups.iter().map(|it| (it.name.as_str(), it.running)).collect();
    assert_eq!(groups, [("workers", 1), ("workers placeholders", 2)]);
    assert_eq!(
        fact(&sweep.owner_facts, "taskGroup:workers"),
        "3 members of 4 CPU, 16 GiB, 1 pod each; \
         placeholders: 2 placed, 0 waiting, 1 replaced, 0 timed out"
    );
}

#[test]
fn a_reservation_holds_a_nodes_free_room_and_is_still_pending_in_its_queue() {
    let cluster = MockYuniKorn::captured().read(None).state;
    assert_eq!(resources(&node(&cluster, "highmem-a1").reserved), "4 CPU, 48 GiB, 1 pod");
    assert!(app(&cluster, "cache").app.message.starts_with("It has reserved highmem-a1"));
    let web = queue(&cluster, "root.prod.web").row;
    assert_eq!((web.reserved.is_zero(), web.pending_tasks), (true, 1));
}

#[test]
fn users_and_groups_have_their_usage_and_limits() {
    let mut scheduler = MockYuniKorn::captured();
    *scheduler.reply("usage/groups") = json!([{"groupName": "batch", "queues": {
        "queuePath": "root.adhoc", "resourceUsage": {"vcore": 1000}, "maxApplications": 7}}]);
    let root =
        &mut scheduler.replies.get_mut("/ws/v1/config").unwrap()["Partitions"][0]["Queues"][0];
    let limit = json!({"Users": ["zoe", "*"], "MaxApplications": 1});
    root["Queues"][3]["Limits"].as_array_mut().unwrap().push(limit);
    let cluster = scheduler.read(None).state;

    let users = queue(&cluster, "root.adhoc").users;
    let rows = users.iter().map(|it| {
        let cpu = it.used.as_ref().map(|used| used.get(&ResourceName::cpu()));
        (it.name.as_str(), it.group, cpu, it.max_applications)
    });
    assert_eq!(
        rows.collect::<Vec<_>>(),
        [
            ("dave", false, Some(3000), Some(3)),
            ("batch", true, Some(1000), Some(7)),
            ("zoe", false, Some(0), Some(1)),
            ("*", false, None, Some(1)),
        ]
    );
    assert_eq!(limited(&users[0].max), theirs(&json!({"vcore": 4000, "memory": 16_u64 << 30})));
}

#[test]
fn the_order_of_a_reply_does_not_matter() {
    fn reverse(value: &mut Value) {
        match value {
            Value::Array(items) => {
                items.reverse();
                items.iter_mut().for_each(reverse);
            }
            Value::Object(map) => map.values_mut().for_each(reverse),
            _ => {}
        }
    }
    let read = |scheduler: &mut MockYuniKorn| {
        let mut spec = YuniKorn::new(None).read(scheduler).unwrap().remove(0).state;
        spec.apps.iter_mut().flat_map(|app| &mut app.observed).for_each(|it| it.age_seconds = None);
        spec
    };
    let mut scheduler = MockYuniKorn::captured();
    let first = read(&mut scheduler);
    for route in ["queues", "nodes", "applications/active", "usage/users"] {
        reverse(scheduler.reply(route));
    }
    assert_eq!(first, read(&mut scheduler));
}

#[test]
fn replies_of_different_moments_still_make_a_reading() {
    let mut scheduler = MockYuniKorn::captured();
    scheduler.reply("nodes").as_array_mut().unwrap().retain(|it| it["nodeID"] != "spot-b1");
    let children = scheduler.reply("queues")["children"].as_array_mut().unwrap();
    children.retain(|it| it["queuename"] != "root.tenants");
    scheduler.reply("applications/completed")[0]["applicationID"] = json!("resnet");
    let cluster = scheduler.read(None).state;

    let root = queue(&cluster, "root").row;
    assert_eq!(ours(&[&root.used, &root.used_not_ready])["cpu"], 73_000);
    assert_eq!(ours(&[&queue(&cluster, "root.batch").row.used_not_ready])["cpu"], 6000);
    assert_eq!(app(&cluster, "api").app.queue.as_str(), "root.tenants.team-blue");
    assert_eq!(app(&cluster, "resnet").app.state, AppState::Running);
}

#[test]
fn a_failure_is_an_error_and_never_an_empty_cluster() {
    for route in ["queues", "nodes", "applications/active", "usage/users"] {
        let mut scheduler = MockYuniKorn::captured();
        scheduler.failures.insert(format!("{PARTITION}/{route}"), 503);
        assert_eq!(YuniKorn::new(None).read(&mut scheduler).unwrap_err().status, Some(503));
    }
    for route in ["queues", "nodes", "applications/active"] {
        let mut scheduler = MockYuniKorn::captured();
        *scheduler.reply(route) = json!({"hello": "world"});
        assert!(YuniKorn::new(None).read(&mut scheduler).unwrap_err().message.contains(route));
    }
    let mut scheduler = MockYuniKorn::captured();
    scheduler.failures.insert("/ws/v1/config".into(), 403);
    assert_noted(&scheduler.read(None).notes, "configuration cannot be read");
}

#[test]
fn each_partition_is_a_reading() {
    let mut scheduler = MockYuniKorn::captured();
    scheduler
        .replies
        .insert("/ws/v1/partitions".into(), json!([{"name": "a/b"}, {"name": "default"}]));
    for (route, reply) in [
        ("queues", json!({"queuename": "root"})),
        ("nodes", Value::Null),
        ("applications/active", Value::Null),
    ] {
        scheduler.replies.insert(format!("/ws/v1/partition/a%2Fb/{route}"), reply);
    }
    let readings = YuniKorn::new(None).read(&mut scheduler).unwrap();
    let parts: Vec<_> =
        readings.iter().map(|it| (it.subcluster.as_deref(), it.state.nodes.len())).collect();
    assert_eq!(parts, [(None, 8), (Some("a/b"), 0)]);
}
