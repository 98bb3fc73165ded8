//! YARN's limits on masters, users and container sizes, its ACLs, and the queues that it makes.

use std::fs;

use allot_core::{Cluster, explain};
use allot_model::policy::PlacementRule;
use allot_model::report::Verdict::{self, Never, Starts, Unknown, Waits};
use allot_model::spec::{AppSpec, GroupSpec};
use allot_model::submission::{ASSUMED_USER_TAG, AclEnforcement, SubmitAcl};

use crate::explain_support::*;
use crate::{case, edited, in_groups, of_texts, path, with_queue, with_rules};

fn master(queue: &str, user: &str, request: &str) -> AppSpec {
    let mut app = work(queue, user, 1, request);
    app.groups[0].driver = true;
    app
}

fn error(cluster: &Cluster, work: AppSpec) -> String {
    explain::fit(cluster, work).unwrap_err().to_string()
}

/// Two nodes of 64 GiB under a configuration with a property for each `key=value` of `settings`.
fn configured(settings: &str) -> Cluster {
    of_texts(&[&xml(settings), "name,cpu,memory\nn1,16,64Gi\nn2,16,64Gi\n"])
}

fn xml(settings: &str) -> String {
    let property = |setting: &str| {
        let (key, value) = setting.split_once('=').unwrap();
        format!(
            "<property><name>yarn.scheduler.capacity.{key}</name><value>{value}</value></property>"
        )
    };
    let properties: String = settings.split_whitespace().map(property).collect();
    format!("<configuration>{properties}</configuration>")
}

#[test]
fn the_am_limit_is_waived_for_a_queues_first_master_and_not_for_a_users() {
    let cluster = case("user-first-master");
    assert_eq!(
        gist(&why(&cluster, "application_1_0002")),
        "waits, DriverShare, root.a, on default, bob, limit 1 GiB, used 0, needed 2 GiB"
    );
    assert_eq!(fit(&cluster, master("a", "cy", "memory=1Gi")).verdict, Starts);
    let small_share = [(r#""maxAMLimitPercentage":10"#, r#""maxAMLimitPercentage":1"#)];
    let idle_queue =
        fit(&edited("user-first-master", &small_share), master("b", "cy", "memory=8Gi"));
    assert_eq!(idle_queue.verdict, Starts);
}

#[test]
fn with_no_user_limit_factor_a_users_masters_still_get_only_the_am_share_of_the_guarantee() {
    let factor = |to| edited("user-first-master", &[(r#""userLimitFactor":1"#, to)]);
    let unlimited = why(&factor(r#""userLimitFactor":-1"#), "application_1_0002");
    assert!(
        gist(&unlimited).starts_with("waits, DriverShare, root.a, on default, bob, limit 1 GiB")
    );
    assert_eq!(
        fit(&factor(r#""userLimitFactor":2"#), master("a", "cy", "memory=2Gi")).verdict,
        Starts
    );
}

#[test]
fn tasks_without_a_master_are_not_said_to_start_where_no_master_would() {
    let cluster = case("user-first-master");
    let answer = fit(&cluster, work("a", "ann", 1, "memory=1Gi"));
    assert!(gist(&answer).starts_with("unknown, DriverShare, root.a, on default, ann"));
    assert_eq!(fit(&cluster, work("a", "cy", 1, "memory=1Gi")).verdict, Starts);
}

#[test]
fn with_no_guarantee_a_user_gets_one_minimum_allocation_up_to_3_3_and_the_max_after() {
    assert_eq!(
        gist(&why(&case("zero-guarantee-3.3"), "application_1_0001")),
        "waits, UserLimit, root.a, on default, ann, limit 1 GiB, used 2 GiB, needed 2 GiB"
    );
    let later = edited("zero-guarantee-3.3", &[("3.3.6", "3.4.1")]);
    assert_eq!(why(&later, "application_1_0001").verdict, Starts);
}

#[test]
fn a_batch_of_tasks_stops_at_the_user_limit() {
    let nodes: String = (0..100).map(|n| format!("n{n},64,100Gi\n")).collect();
    let xml = std::fs::read_to_string(crate::path("maximum-allocation/capacity-scheduler.xml"));
    let cluster = of_texts(&[xml.unwrap(), format!("name,cpu,memory\n{nodes}")]);
    // The limit is 2,000 GiB, and the task that passes it still starts.
    assert_eq!(fit(&cluster, work("small", "ann", 600, "memory=4Gi")).starts.tasks, 501);
}

#[test]
fn a_task_over_the_maximum_allocation_is_rejected() {
    let cluster = case("maximum-allocation");
    let answer = fit(&cluster, work("small", "ann", 1, "memory=16Gi"));
    assert_eq!(gist(&answer), "never, Rejected, root.small, limit 4 GiB, needed 16 GiB");
    assert_eq!(fit(&cluster, work("small", "ann", 1, "memory=4Gi")).verdict, Starts);

    let mut app = master("small", "ann", "memory=1Gi");
    let resources = "memory=5Gi".parse().unwrap();
    app.groups.push(GroupSpec { resources, pending: 3, ..GroupSpec::default() });
    let answer = fit(&cluster, app);
    assert_eq!((answer.verdict, answer.starts.tasks), (Never, 1));
}

#[test]
fn the_clusters_maximum_allocation_is_unknown_only_above_its_default() {
    let cluster = case("maximum-allocation");
    let verdict = |cluster: &Cluster, request| fit(cluster, work("big", "ann", 1, request)).verdict;
    assert_eq!(verdict(&cluster, "memory=8Gi,cpu=4"), Starts);
    assert_eq!(verdict(&cluster, "memory=16Gi"), Unknown);
    let max = "memory=16Gi,cpu=64".parse().unwrap();
    let known = with_rules(&cluster, "root", |rules| rules.max_allocation = max);
    assert_eq!(verdict(&known, "memory=16Gi,cpu=16"), Starts);
    assert_eq!(verdict(&known, "memory=17Gi"), Never);
    // No node has 17 cores, and that bounds a request even where only memory is scheduled.
    assert_eq!(verdict(&known, "memory=1Gi,cpu=17"), Never);
}

#[test]
fn requests_round_up_to_the_minimum_allocation_of_the_source() {
    let given = |min: &str, request| {
        let min = min.parse().unwrap();
        let cluster =
            with_rules(&case("maximum-allocation"), "root", |rules| rules.min_allocation = min);
        let answer = fit(&cluster, work("small", "ann", 1, request));
        answer.request.unwrap().resources.get(&"memory".parse().unwrap()) >> 20
    };
    assert_eq!(given("cpu=1", "memory=1100Mi"), 2048);
    assert_eq!(given("memory=512Mi", "memory=1100Mi"), 1536);
    assert_eq!(given("memory=3Gi", "memory=3100Mi"), 4096);
}

#[test]
fn an_empty_parent_takes_no_work_but_makes_a_leaf_for_it() {
    let cluster = case("empty-parent");
    let refusal = error(&cluster, work("users", "ann", 1, "memory=1Gi"));
    assert!(refusal.contains("not a leaf; a queue `root.users.NAME` would be made"), "{refusal}");
    let answer = fit(&cluster, work("users.ann", "ann", 1, "memory=1Gi"));
    assert_eq!(answer.verdict, Starts);
    assert_eq!(answer.notes[0], "root.users.ann does not exist yet. YARN would make it.");
}

#[test]
fn a_short_name_finds_the_only_queue_so_called() {
    let cluster = configured(
        "root.queues=dev,prod root.dev.capacity=50 root.prod.capacity=50
         root.dev.queues=etl root.dev.etl.capacity=100
         root.prod.queues=etl,web root.prod.etl.capacity=50 root.prod.web.capacity=50",
    );
    let answer = fit(&cluster, work("web", "ann", 1, "memory=1Gi"));
    assert_eq!((answer.verdict, answer.request.unwrap().queue.as_str()), (Starts, "root.prod.web"));
    let refusal = error(&cluster, work("etl", "ann", 1, "memory=1Gi"));
    assert!(refusal.contains("give root.dev.etl or root.prod.etl"), "{refusal}");
}

#[test]
fn an_application_that_waits_on_the_am_limit_keeps_its_place_among_the_parallel_ones() {
    let capped = |max| {
        with_queue(&case("user-first-master"), "root.a", |queue| queue.max_applications = Some(max))
    };
    let answer = |max| gist(&fit(&capped(max), master("a", "cy", "memory=1Gi")));
    assert_eq!(answer(2), "waits, ApplicationCap, root.a, limit 2, used 2, needed 1");
    assert_eq!(answer(3), "starts");
}

#[test]
fn acls_are_inherited_and_decide_only_what_allot_was_told() {
    let restricted = |enforcement: AclEnforcement| {
        let cluster = with_rules(&case("maximum-allocation"), "root", |rules| {
            (rules.acl, rules.acl_enforcement) = (SubmitAcl::parse([" ", "admin"]), enforcement)
        });
        with_rules(&cluster, "root.big", |rules| rules.acl = SubmitAcl::parse(["ann ml"]))
    };
    let (on, small) =
        (restricted(AclEnforcement::On), |queue, user| work(queue, user, 1, "memory=1Gi"));
    let verdict = |cluster: &Cluster, work| -> Verdict { fit(cluster, work).verdict };
    assert_eq!(verdict(&on, small("big", "ann")), Starts);
    assert_eq!(verdict(&on, small("big", "admin")), Starts);
    assert_eq!(gist(&fit(&on, small("small", "ann"))), "never, Rejected, root.small, ann");
    assert_eq!(verdict(&on, in_groups(small("big", "bob"), "web,ml")), Starts);
    assert_eq!(verdict(&on, in_groups(small("big", "bob"), "")), Never);

    let mut assumed = small("small", "ann");
    assumed.tags.insert(ASSUMED_USER_TAG.into(), "true".into());
    let untold = restricted(AclEnforcement::Unknown("the switch".into()));
    for (cluster, work, wanted) in [
        (&on, small("big", "bob"), "Give `--group`"),
        (&on, small("big", ""), "Give `--user`"),
        (&on, assumed, "Give `--user`"),
        (&untold, small("small", "ann"), "Give the switch"),
    ] {
        let answer = fit(cluster, work);
        assert_eq!((answer.verdict, answer.starts.tasks, answer.reasons.len()), (Unknown, 0, 1));
        assert!(answer.summary.contains(wanted), "{}", answer.summary);
    }
    assert_eq!(verdict(&untold, small("big", "ann")), Starts);
    // No node is that large, whoever asks.
    assert_eq!(verdict(&on, work("big", "bob", 1, "memory=100Gi")), Never);
    assert_eq!(verdict(&restricted(AclEnforcement::Off), small("small", "ann")), Starts);
}

#[test]
fn a_mapping_that_is_not_applied_matters_only_if_it_could_move_the_work() {
    let verdict = |overrides| {
        let rule = PlacementRule { queue: "g:ml:small".into(), overrides, ..Default::default() };
        let cluster = with_rules(&case("maximum-allocation"), "root", |rules| {
            rules.unapplied_placement = vec![rule]
        });
        fit(&cluster, work("big", "ann", 1, "memory=1Gi")).verdict
    };
    assert_eq!([false, true].map(verdict), [Starts, Unknown]);
}

#[test]
fn a_queue_that_is_over_its_max_in_one_resource_starts_nothing() {
    let cluster = with_rules(&case("user-first-master"), "root", |rules| rules.memory_only = false);
    let mut lowered = cluster.clone();
    lowered.apply(changes(&["max a@default memory=1Gi"])).unwrap();
    let cores_only = |cluster: &Cluster| {
        let free =
            with_rules(cluster, "root", |rules| rules.min_allocation = "memory=0".parse().unwrap());
        fit(&free, work("a", "cy", 1, "cpu=1")).verdict
    };
    assert_eq!([&cluster, &lowered].map(cores_only), [Starts, Waits]);
}

#[test]
fn a_mapping_takes_work_that_names_the_default_queue() {
    let cluster = configured(
        "root.queues=default,etl root.default.capacity=50 root.etl.capacity=50 queue-mappings=u:ann:etl",
    );
    let tried = |user| fit(&cluster, work("default", user, 1, "memory=1Gi"));
    let queue = |user| tried(user).request.unwrap().queue.to_string();
    assert_eq!(["ann", "bob"].map(queue), ["root.etl", "root.default"]);
    assert_eq!(tried("").verdict, Unknown);
}

#[test]
fn an_am_limit_that_may_be_out_of_date_decides_nothing() {
    let verdict = |cluster: &Cluster| fit(cluster, master("a", "cy", "memory=1Gi")).verdict;
    let as_reported = case("user-first-master");
    let outdated = with_rules(&as_reported, "root.a", |rules| {
        for limit in rules.driver_limits.values_mut() {
            limit.amount = "memory=1Gi,cpu=1".parse().unwrap();
        }
    });
    assert_eq!([&as_reported, &outdated].map(verdict), [Starts, Unknown]);
}

#[test]
fn the_mappings_of_a_configuration_go_with_the_queues_of_a_reply() {
    let reply = |name| fs::read_to_string(path("user-first-master").join(name)).unwrap();
    let tried = |mapping| {
        let settings = format!(
            "root.queues=a,b root.a.capacity=50 root.b.capacity=50 queue-mappings={mapping}
             queue-mappings-override.enable=true"
        );
        let [scheduler, nodes, apps] = ["scheduler.json", "nodes.json", "apps.json"].map(reply);
        let cluster = of_texts(&[xml(&settings), scheduler, nodes, apps]);
        fit(&cluster, work("a", "cy", 1, "memory=1Gi"))
    };
    assert_eq!(tried("u:cy:b").request.unwrap().queue.as_str(), "root.b");
    assert_eq!(["u:ann:b", "g:ml:b"].map(|mapping| tried(mapping).verdict), [Starts, Unknown]);
}

#[test]
fn a_made_queue_dilutes_weights_or_gets_no_guarantee_once_the_parents_is_spent() {
    let weighted = configured(
        "root.queues=a root.a.capacity=3w root.auto-queue-creation-v2.enabled=true
         root.auto-queue-creation-v2.leaf-template.user-limit-factor=1
         root.*.auto-queue-creation-v2.leaf-template.user-limit-factor=1",
    );
    // A quarter of 128 GiB is 8 tasks, and the one that passes the user limit still starts.
    for queue in ["new", "team.new"] {
        assert_eq!(fit(&weighted, work(queue, "ann", 20, "memory=4Gi")).starts.tasks, 9, "{queue}");
    }
    let mut spec = configured(
        "root.queues=users root.users.capacity=100 root.users.auto-create-child-queue.enabled=true
         root.users.leaf-queue-template.capacity=60",
    )
    .describe();
    spec.apps.push(AppSpec { id: "first".into(), ..work("users.ann", "ann", 1, "memory=1Gi") });
    let second = fit(&Cluster::build(spec).unwrap(), work("users.bob", "bob", 1, "memory=1Gi"));
    assert!(second.queue.unwrap().guaranteed.is_zero());
}
