//! Why, fit and what-if by YARN's rules. Each captured application is named after its fate.

use allot_core::Cluster;
use allot_model::report::{Explanation, ReasonCode, Verdict};
use allot_sources::loader::{self, load};
use serde_json::{Value, json};

use crate::explain_support::*;
use crate::support::{MockResourceManager, RELEASES, attached, capture, reply};

const CONFIGURATION: &str =
    include_str!("../../../../end2end/peers/yarn/scenarios/labelled/capacity-scheduler.xml");

fn named(cluster: &Cluster, release: &str, name: &str) -> Explanation {
    let apps = reply(release, "apps");
    let app = apps["apps"]["app"].as_array().unwrap().iter().find(|app| app["name"] == name);
    why(cluster, app.unwrap()["id"].as_str().unwrap())
}

/// The configuration of the captured cluster, with `key` set to `value`.
fn edited(key: &str, value: &str) -> String {
    let property = format!(
        "<property><name>yarn.scheduler.capacity.{key}</name><value>{value}</value></property>"
    );
    CONFIGURATION.replace("</configuration>", &format!("{property}</configuration>"))
}

/// The captured cluster, after `change` to the reply of the queue called `name`.
fn with_queue(name: &str, change: impl Fn(&mut Value)) -> Cluster {
    fn visit(queue: &mut Value, name: &str, change: &impl Fn(&mut Value)) {
        if queue["queueName"] == name {
            change(queue);
        }
        let children = queue.pointer_mut("/queues/queue").and_then(Value::as_array_mut);
        children.into_iter().flatten().for_each(|child| visit(child, name, change));
    }
    let mut scheduler = reply("3.4.1", "scheduler");
    visit(&mut scheduler["scheduler"]["schedulerInfo"], name, &change);
    MockResourceManager::captured("3.4.1").with("scheduler", scheduler).read().state
}

#[test]
fn every_captured_application_gets_the_cause_that_it_is_named_after() {
    let expected = [
        (
            "waits-on-am-limit",
            "waits, DriverShare, root.prod.etl, on default, limit 3 GiB, used 2 GiB, needed 2 GiB",
            "AM resource limit exceeded",
        ),
        (
            "waits-on-parent-max",
            "waits, QueueMax, root.research, on gpu, limit 6, used 6, needed 1",
            "",
        ),
        ("reserves-on-highmem", "waits, Fragmentation, on highmem, needed 72 GiB", ""),
        ("waits-on-empty-partition", "never, EmptyPartition, on fpga", "AM Partition = fpga"),
        ("waits-on-max-zero", "never, QueueClosed, root.frozen, on default", "is Activated"),
        ("fails-on-stopped-queue", "never, QueueStopped, root.retired", "is STOPPED"),
        ("runs-on-default", "none", ""),
    ];
    for release in RELEASES {
        for cluster in [attached(release), load(&[capture(release)], None).unwrap().cluster] {
            let answers = expected.map(|(name, ..)| named(&cluster, release, name));
            assert_eq!(answers.each_ref().map(gist), expected.map(|it| it.1), "{release}");
            for (answer, (name, _, words)) in answers.iter().zip(expected) {
                assert!(answer.estimate, "{name}");
                assert!(
                    answer.owner_message.as_deref().unwrap_or_default().contains(words),
                    "{name}"
                );
                assert_eq!(has(answer, ReasonCode::Reserving), name == "reserves-on-highmem");
            }
            // Its own reservation is not counted against it a second time.
            assert!(!has(&answers[2], ReasonCode::QueueMax));
        }
    }
}

#[test]
fn without_nodes_the_limits_still_tell_and_nothing_is_called_hopeless_for_that() {
    let cluster =
        load(&["3.4.1/scheduler.json", "3.4.1/apps.json"].map(capture), None).unwrap().cluster;
    let gist = |name| gist(&named(&cluster, "3.4.1", name));
    assert!(gist("waits-on-am-limit").starts_with("waits, DriverShare"));
    assert!(gist("waits-on-parent-max").starts_with("waits, QueueMax, root.research"));
    assert_eq!(gist("reserves-on-highmem"), "unknown, NotModelled");
}

#[test]
fn a_user_is_stopped_only_once_over_the_limit() {
    // Her limit is 29 GiB and 14 cores, of which the cores are the greater share of the cluster. She
    // holds 9, so the third container of 2 takes her over it. Five more borrow room on `highmem`.
    let answer = fit(&attached("3.4.1"), work("prod.etl", "erin", 12, "memory=5Gi,cpu=2"));
    assert_eq!(answer.starts.tasks, 3 + 5);
    assert_eq!(
        gist(&answer),
        "waits, UserLimit, root.prod.etl, on default, erin, limit 14, used 15, needed 2"
    );
    let other = fit(&attached("3.4.1"), work("prod.etl", "ann", 4, "memory=5Gi,cpu=1"));
    assert_eq!(other.verdict, Verdict::Starts);
}

#[test]
fn a_first_master_always_starts_and_a_users_second_has_a_limit_of_its_own() {
    let master = |queue, user, request| {
        let mut app = work(queue, user, 1, request);
        app.groups[0].driver = true;
        gist(&fit(&attached("3.4.1"), app))
    };
    assert_eq!(master("research.vision.notebooks", "ann", "memory=20Gi,cpu=1"), "starts");
    assert_eq!(master("prod.etl", "ann", "memory=1Gi,cpu=1"), "starts");
    // The limit is the one that YARN quotes in the diagnostics of the master that waits there.
    assert_eq!(
        master("prod.etl", "erin", "memory=1Gi"),
        "waits, DriverShare, root.prod.etl, on default, erin, limit 1, used 1, needed 1"
    );
}

#[test]
fn a_full_queue_refuses_one_more_application() {
    let small = |user| work("prod.etl", user, 1, "memory=1Gi");
    let full = with_queue("etl", |queue| queue["maxApplications"] = json!(2));
    assert_eq!(
        gist(&fit(&full, small("ann"))),
        "never, ApplicationCap, root.prod.etl, limit 2, used 2, needed 1"
    );
    let each = with_queue("etl", |queue| queue["maxApplicationsPerUser"] = json!(1));
    assert_eq!(fit(&each, small("erin")).reasons[0].code, ReasonCode::UserApplicationCap);
    assert_eq!(fit(&each, small("ann")).verdict, Verdict::Starts);
}

#[test]
fn the_memory_only_calculator_fits_memory_alone() {
    let cluster = attached("3.4.1-memory-only");
    let leaf = cluster.describe_config().queues.pop().unwrap().path;
    let greedy = fit(&cluster, work(leaf.as_str(), "ann", 1, "memory=1Gi,cpu=4"));
    assert_eq!(greedy.verdict, Verdict::Starts);
    assert_eq!(greedy.request.unwrap().resources, "memory=1Gi".parse().unwrap());
    // The cores are still checked against the maximum allocation.
    let refused = fit(&cluster, work(leaf.as_str(), "ann", 1, "memory=1Gi,cpu=1000"));
    assert_eq!(gist(&refused), "never, Rejected, limit 4, needed 1,000");
    let counted = fit(&attached("3.4.1"), work("prod.serving", "ann", 1, "memory=1Gi,cpu=1000"));
    assert_eq!(counted.verdict, Verdict::Never);
}

#[test]
fn an_edited_configuration_is_tried_against_the_cluster() {
    for release in RELEASES {
        let cluster = attached(release);
        let tried = |xml: &str| {
            what_if(&cluster, loader::proposal("new.xml", xml.as_bytes(), &cluster).unwrap())
        };
        let same = tried(CONFIGURATION);
        assert_eq!((rows(&same), verdicts(&same)), (vec![], vec![]), "{release}");

        let raised =
            tried(&edited("root.research.accessible-node-labels.gpu.maximum-capacity", "100"));
        assert_eq!(verdicts(&raised), ["0004 starts"]);
        assert!(raised.estimate && rows(&raised).contains(&"root.research.nlp@gpu".into()));
        let masters = tried(&edited("root.prod.etl.maximum-am-resource-percent", "0.1"));
        assert_eq!(verdicts(&masters), ["0002 starts"]);
        // The AM limit is a share of the max, and follows it.
        assert_eq!(
            verdicts(&tried(&edited("root.prod.etl.maximum-capacity", "100"))),
            ["0002 starts"]
        );
    }
}

#[test]
fn limits_that_are_percentages_follow_the_nodes() {
    let cluster = attached("3.4.1");
    let tried = |change| verdicts(&what_if(&cluster, changes(&[change])));
    assert_eq!(tried("add 1 like gpu-0:8041"), ["0004 starts"]);
    assert_eq!(tried("add 1 like worker-0:8041"), ["0002 starts"]);
    assert!(tried("move node worker-2:8041 to fpga").contains(&"0007 starts".into()));
}
