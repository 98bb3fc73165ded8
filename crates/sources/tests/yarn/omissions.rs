//! Replies that omit or hide figures: old releases, and a caller without view rights.

use allot_core::{Cluster, explain, query};
use allot_formats::export::Record;
use allot_model::ResourceName;
use allot_model::owner::{Figure, SchedulerProfile};
use allot_model::query::{AppFilter, Paging};
use allot_model::report::{AppRow, Bottleneck, Verdict};
use allot_model::spec::AppSpec;
use allot_sources::loader::load;
use serde_json::{Value, json};

use crate::explain_support::{fit, why, work};
use crate::support::{
    MockResourceManager, RELEASES, attached, capture, fact, files, gib, max, reply, row,
};

const FIRST: &str = "application_1_0001";
const LEAF: &str = "/scheduler/schedulerInfo/queues/queue/0";

fn case(name: &str) -> Cluster {
    load(&[capture(&format!("cases/{name}"))], None).unwrap().cluster
}

/// A case's replies, after `change` has had those of `route`.
fn changed(name: &str, route: &str, change: impl FnOnce(&mut Value)) -> Cluster {
    let folder = format!("cases/{name}");
    let mut body = reply(&folder, route);
    change(&mut body);
    let others = ["scheduler", "nodes", "apps"].into_iter().filter(|&other| other != route);
    let others = others.filter(|other| capture(&format!("{folder}/{other}.json")).exists());
    let all: Vec<_> =
        others.map(|other| reply(&folder, other)).chain([body]).map(|it| it.to_string()).collect();
    files(&all.iter().map(String::as_str).collect::<Vec<_>>())
}

fn apps(cluster: &Cluster) -> Vec<AppRow> {
    query::apps(cluster, &AppFilter::default(), Paging::ALL).unwrap().items
}

fn app(cluster: &Cluster) -> AppRow {
    query::app(cluster, FIRST, Paging::ALL).unwrap().app
}

fn remove(value: &mut Value, keys: &[&str]) {
    match value {
        Value::Object(fields) => {
            fields.retain(|key, _| !keys.contains(&key.as_str()));
            fields.values_mut().for_each(|field| remove(field, keys));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| remove(item, keys)),
        _ => {}
    }
}

#[test]
fn a_reply_of_2_7_has_its_limits_and_usage_from_its_flat_figures() {
    let cluster = case("reply-2.7");
    let (etl, idle) = (row(&cluster, "root.etl", "default"), row(&cluster, "root.default", "*"));
    assert_eq!([&etl.used, &etl.guaranteed, &etl.headroom].map(gib), [40.0, 30.0, 0.0]);
    assert_eq!(max(&etl, "memory"), "40 GiB from etl");
    assert_eq!([&idle.guaranteed, &idle.headroom].map(gib), [70.0, 60.0]);
    // Nothing says what the busy queue waits for. The other has no application.
    assert_eq!((&etl.unknown[..], &idle.unknown[..]), (&[Figure::Pending][..], &[][..]));
    assert_eq!(row(&cluster, "root", "*").unknown, [Figure::Pending]);
    assert_eq!((fact(&etl, "pending"), fact(&etl, "reserved")), (None, None));
    assert_eq!(explain::bottlenecks(&cluster, Paging::ALL).items[0].verdict, Verdict::Unknown);
    assert_eq!(fit(&cluster, work("etl", "bo", 1, "memory=1Gi")).verdict, Verdict::Waits);
    assert_eq!(fit(&cluster, work("default", "bo", 1, "memory=1Gi")).verdict, Verdict::Starts);
}

#[test]
fn applications_of_2_7_give_the_pending_sum_if_they_list_their_requests() {
    let with = |requests: Value| {
        let apps = json!({"apps": {"app": {"id": FIRST, "user": "bo", "queue": "etl", "state": "RUNNING",
            "startedTime": 5, "allocatedMB": 40960, "runningContainers": 10, "resourceRequests": requests}}});
        let [scheduler, nodes] =
            ["scheduler", "nodes"].map(|it| reply("cases/reply-2.7", it).to_string());
        files(&[&scheduler, &nodes, &apps.to_string()])
    };
    let listed = with(
        json!({"resourceName": "*", "numContainers": 3, "capability": {"memory": 2048, "virtualCores": 2}}),
    );
    let etl = row(&listed, "root.etl", "default");
    assert_eq!(
        (etl.pending.spell(), etl.pending_tasks, etl.unknown),
        ("cpu=6,memory=6Gi".into(), 3, vec![])
    );
    assert_eq!(why(&listed, FIRST).verdict, Verdict::Waits);

    let unlisted = with(Value::Null);
    assert_eq!(app(&unlisted).unknown, [Figure::Pending, Figure::PendingTasks]);
    assert_eq!(why(&unlisted, FIRST).verdict, Verdict::Unknown);
}

#[test]
fn flat_figures_agree_with_the_rows_and_say_nothing_of_labels() {
    let mut scheduler = reply("3.3.6", "scheduler");
    remove(&mut scheduler, &["capacities", "resources"]);
    let old = MockResourceManager::captured("3.3.6").with("scheduler", scheduler).read().state;
    let new = attached("3.3.6");
    for path in ["root.adhoc", "root.prod", "root.prod.etl", "root.research.vision.training"] {
        let (old, new) = (row(&old, path, "default"), row(&new, path, "default"));
        assert_eq!((&old.used, max(&old, "memory")), (&new.used, max(&new, "memory")), "{path}");
        assert!((gib(&old.guaranteed) - gib(&new.guaranteed)).abs() < 0.002, "{path}");
    }
    let (training, memory) =
        (row(&old, "root.research.vision.training", "gpu"), ResourceName::memory());
    assert_eq!(training.max_text(&memory), "unknown");
    for figure in [Figure::Used, Figure::Guaranteed, Figure::Headroom] {
        assert_eq!(training.amount_text(figure, &memory), "unknown");
    }
}

#[test]
fn an_absent_limit_or_usage_is_unknown_and_closes_nothing() {
    let without = |keys: &[&str]| {
        changed("scheduling-request", "scheduler", |body| {
            remove(body.pointer_mut(LEAF).unwrap(), keys)
        })
    };
    let derived =
        row(&without(&["absoluteMaxCapacity", "effectiveMaxResource"]), "root.a", "default");
    assert_eq!((derived.closed_by, derived.unknown), (None, vec![]));
    for (keys, unknown) in [
        (
            &["maxCapacity", "absoluteMaxCapacity", "effectiveMaxResource"][..],
            &[Figure::Max, Figure::Headroom][..],
        ),
        (&["capacity", "absoluteCapacity", "effectiveMinResource"], &[Figure::Guaranteed]),
        (&["used"], &[Figure::Used, Figure::Headroom]),
        (&["userLimit"], &[]),
    ] {
        let cluster = without(keys);
        assert_eq!(row(&cluster, "root.a", "default").unknown, unknown, "{keys:?}");
        let verdict = fit(&cluster, work("a", "bo", 1, "memory=1Gi")).verdict;
        assert_eq!(verdict, Verdict::Unknown, "{keys:?}");
    }
}

#[test]
fn a_nodes_load_is_derived_or_else_said_to_be_missing() {
    let with =
        |node: Value| changed("scheduling-request", "nodes", |body| body["nodes"]["node"] = node);
    let total = json!({"memory": 8192, "vCores": 8});
    let derived = with(
        json!({"id": "a:1", "state": "RUNNING", "totalResource": total, "availMemoryMB": 2048}),
    );
    assert_eq!(gib(&query::partition(&derived, None).unwrap().used), 6.0);
    let missing = with(json!({"id": "a:1", "state": "RUNNING", "totalResource": total}));
    assert_eq!(fit(&missing, work("a", "bo", 1, "memory=1Gi")).verdict, Verdict::Unknown);
}

#[test]
fn a_caller_without_view_rights_is_told_so_everywhere() {
    let cluster = case("no-view-acl");
    let names_it =
        |text: &str| text.contains("`acl_administer_queue`") && text.contains("`yarn.admin.acl`");
    let answer = why(&cluster, FIRST);
    assert_eq!(answer.verdict, Verdict::Unknown);
    assert!(answer.summary.contains("38 GiB") && names_it(&answer.summary), "{}", answer.summary);
    let master = why(&cluster, "application_1_0002");
    assert_eq!(master.verdict, Verdict::Unknown);
    assert!(master.reasons.iter().any(|reason| names_it(&reason.message)), "{master:?}");

    let running = app(&cluster);
    assert_eq!((gib(&running.used), gib(&running.wanted), running.age_seconds), (12.0, 38.0, None));
    assert!(running.lacks(Figure::RunningTasks) && running.lacks(Figure::PendingTasks));
    assert!(names_it(&running.unknown_cause.unwrap()));
    let overview = query::overview(&cluster, 10);
    assert_eq!(overview.apps.waiting, 2);
    assert!(overview.attention.iter().any(|alert| names_it(&alert.detail)));
    // The second has a message as well, and counts under that alone.
    let rows = explain::bottlenecks(&cluster, Paging::ALL).items;
    let (hidden, stated): (Vec<_>, Vec<_>) = rows.iter().partition(|row| names_it(&row.title));
    let figures = |row: &&Bottleneck| (row.verdict, row.apps, gib(&row.demand));
    assert_eq!(Vec::from_iter(hidden.iter().map(figures)), [(Verdict::Unknown, 1, 38.0)]);
    assert_eq!(Vec::from_iter(stated.iter().map(figures)), [(Verdict::Unknown, 1, 2.0)]);
    assert!(stated[0].title.contains("AM resource limit exceeded"), "{stated:?}");
    assert_eq!(fit(&cluster, work("a", "bo", 1, "memory=1Gi")).verdict, Verdict::Unknown);
}

#[test]
fn what_is_hidden_is_still_unknown_after_an_export() {
    let spec = case("no-view-acl").describe().apps.remove(0);
    assert!(spec.observed.as_ref().unwrap().unreported.is_some());
    let saved = spec.clone().encode().unwrap();
    assert_eq!(AppSpec::decode(&saved, |_| SchedulerProfile::ALLOT).unwrap(), spec);
}

#[test]
fn real_replies_lack_nothing() {
    for cluster in RELEASES.map(attached) {
        assert!(apps(&cluster).iter().all(|app| app.unknown.is_empty()));
        let rows = query::queues(&cluster, &Default::default(), Paging::ALL).unwrap().items;
        assert!(rows.iter().all(|row| row.unknown.is_empty() && row.shares.is_none()));
    }
}

#[test]
fn of_leaves_that_share_a_name_an_application_is_in_the_one_that_lists_its_user() {
    assert_eq!(app(&case("same-leaf-name-3.3")).queue.as_str(), "root.dev.etl");

    let with_user_in_both = |gib_in_prod: u32| {
        changed("same-leaf-name-3.3", "scheduler", |body| {
            let parents = &mut body["scheduler"]["schedulerInfo"]["queues"]["queue"];
            let mut users = parents[0]["queues"]["queue"][0]["users"].clone();
            users["user"][0]["resources"]["resourceUsagesByPartition"][0]["used"]["memory"] =
                json!(gib_in_prod << 10);
            parents[1]["queues"]["queue"][0]["users"] = users;
        })
    };
    assert_eq!(app(&with_user_in_both(1)).queue.as_str(), "root.dev.etl");
    let either = with_user_in_both(12);
    assert_eq!((app(&either).queue.as_str(), app(&either).unknown), ("root", vec![Figure::Queue]));
    assert!(app(&either).unknown_cause.unwrap().contains("root.dev.etl or root.prod.etl"));
    assert_eq!(why(&either, FIRST).verdict, Verdict::Unknown);
}

#[test]
fn scheduling_requests_wait_and_their_placement_constraints_are_unknown() {
    let cluster = case("scheduling-request");
    let answer = why(&cluster, FIRST);
    assert_eq!((app(&cluster).pending, answer.verdict), (5, Verdict::Unknown));
    assert!(answer.summary.contains("notin,node,web"), "{}", answer.summary);
    let free = changed("scheduling-request", "apps", |body| remove(body, &["placementConstraint"]));
    assert_eq!(why(&free, FIRST).verdict, Verdict::Starts);

    let labelled = changed("scheduling-request", "apps", |body| {
        let request = &mut body["apps"]["app"][0]["resourceRequests"][0];
        request["placementConstraint"] = json!("node,EQ,yarn_node_partition/=[gpu]");
    });
    let group = labelled.describe().apps.remove(0).groups.remove(0);
    assert_eq!((group.partitions[0].as_str(), group.pending), ("gpu", 5));
}

#[test]
fn an_empty_parent_that_creates_queues_takes_no_work_itself() {
    let cluster = case("empty-parent");
    let users = query::queue(&cluster, &"root.users".parse().unwrap(), None).unwrap();
    assert!(users.settings.makes_children && !users.row.leaf);
    let direct = explain::fit(&cluster, work("users", "bo", 1, "memory=1Gi"));
    assert!(!direct.is_ok_and(|answer| answer.verdict == Verdict::Starts));
    assert_eq!(fit(&cluster, work("users.bo", "bo", 1, "memory=1Gi")).verdict, Verdict::Starts);
}

#[test]
fn allocation_sizes_and_the_release_are_read_from_real_replies() {
    for release in RELEASES {
        let root = attached(release).describe().config.queues.remove(0).rules;
        assert_eq!(root.max_allocation.spell(), "cpu=256,memory=1Ti");
        assert_eq!(root.min_allocation.spell(), "cpu=1,memory=1Gi");
        assert_eq!(root.factor_binds_without_guarantee, release == "3.3.6");
    }
}

#[test]
fn the_switch_for_acls_is_asked_for_only_where_it_matters() {
    let mut open = MockResourceManager::captured("3.4.1");
    open.read();
    assert!(open.asked.iter().all(|path| !path.starts_with("/conf")));

    let mut scheduler = reply("3.4.1", "scheduler");
    let acl = json!({"queueAcl": {"accessType": "SUBMIT_APP", "accessControlList": "ann"}});
    scheduler["scheduler"]["schedulerInfo"]["queueAcls"] = acl;
    let verdicts = [Some("true"), Some("false"), None].map(|switch| {
        let mut manager = MockResourceManager::captured("3.4.1").with("scheduler", &scheduler);
        if let Some(value) = switch {
            manager = manager
                .with("/conf", json!({"property": {"key": "yarn.acl.enable", "value": value}}));
        }
        fit(&manager.read().state, work("adhoc", "bo", 1, "memory=1Gi,cpu=1")).verdict
    });
    assert_eq!(verdicts, [Verdict::Never, Verdict::Starts, Verdict::Unknown]);
}
