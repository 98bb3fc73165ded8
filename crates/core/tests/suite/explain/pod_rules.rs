//! Volumes, holds and the rules about other tasks, as explanations give them.

use std::sync::Arc;

use allot_model::disruption::OnDrain;
use allot_model::owner::SchedulerKind;
use allot_model::report::ReasonCode::*;
use allot_model::report::Verdict::{Never, Starts, Unknown, Waits};
use allot_model::report::{StepKind, SuggestionCode};
use allot_model::semantics::SchedulingOrder;
use allot_model::spec::{NodeRequirement, NodeTerm, RequirementOrigin, RunningTask};
use allot_model::workload::{Hold, StalledTask, WaitingTask, Workload};

use super::*;
use crate::affinity::{AffinityBuilder, labelled};

const HOST: &str = "kubernetes.io/hostname";

fn zoned_node(name: &str) -> NodeSpec {
    node(name, "cpu=4", &format!("{HOST}={name} zone={}", &name[..1]))
}

/// Nodes of 4 cores, each in the zone that its name begins with.
fn zoned(names: &str) -> ClusterBuilder {
    let mut given = given().queue(queue("q"));
    given.0.config.owner = owner_spec(SchedulerKind::Kubernetes);
    given.0.config.owner.semantics.cordon_taint = Some("node.kubernetes.io/unschedulable");
    names.split_whitespace().map(zoned_node).fold(given, ClusterBuilder::node)
}

fn workload(kind: &str, id: &str, change: impl FnOnce(&mut Workload)) -> App {
    let (mut app, mut workload) = (app(id, "q"), Workload::default());
    (workload.kind, workload.runs_to_completion) = (kind.into(), kind == "Job");
    change(&mut workload);
    app.0.workload = Some(Arc::new(workload));
    app
}

/// `shop/web`, with pods of 1 core: one on each of `nodes`, and `pending` that wait.
fn web(kind: &str, nodes: &str, pending: u32, rules: AffinityBuilder) -> App {
    let task =
        |node: &str| RunningTask { node: node.into(), name: Some(format!("web-{node}").into()) };
    let app = workload(kind, "shop/web", |_| {}).tasks(pending, "cpu=1").among(rules);
    app.with(|group| group.running = nodes.split_whitespace().map(task).collect())
}

fn pod() -> AffinityBuilder {
    labelled("app=web allot/namespace=shop")
}

const WEB: &str = "app=web,allot/namespace=shop";

fn filler(nodes: &str) -> App {
    nodes
        .split(' ')
        .fold(app("other/big", "q"), |app, node| app.running(node, "cpu=3500m"))
        .among(labelled("allot/namespace=other"))
}

fn in_zone(zone: &str) -> NodeRequirement {
    let any_of = vec![NodeTerm { selector: parse(&format!("zone={zone}")), ..NodeTerm::default() }];
    NodeRequirement { origin: RequirementOrigin::BoundVolume, name: "data".into(), any_of }
}

fn fragment(answer: &Explanation, code: SuggestionCode) -> &str {
    let suggestion = answer.suggestions.iter().find(|suggestion| suggestion.code == code);
    suggestion.unwrap_or_else(|| panic!("only {:?}", advice(answer))).manifest.as_ref().unwrap()
}

#[test]
fn a_port_is_taken_for_good_only_by_pods_that_belong_to_their_nodes() {
    let answer = |on_drain, fill: &str| {
        let holder = web("DaemonSet", "a1 b1", 0, labelled("").port("", "TCP", 9100));
        let mut holder = holder.with(|group| group.on_drain = on_drain);
        holder.0.id = "monitoring/exporter".into();
        let given = zoned("a1 b1").app(holder).app(filler(fill));
        fit(&given.build(), web("Deployment", "", 1, pod().port("", "TCP", 9100)))
    };
    let cause =
        "the host port 9100/TCP is held by pods of monitoring/exporter on both matching nodes.";
    for fill in ["a1", "a1 b1"] {
        let never = format!("It cannot start on today's nodes: {cause}");
        says(&answer(OnDrain::Stays, fill), Never, PortTaken, &never);
        says(
            &answer(OnDrain::Recreated, fill),
            Waits,
            PortTaken,
            &format!("It would wait: {cause}"),
        );
    }
    let answer = answer(OnDrain::Stays, "a1");
    assert_eq!(advice(&answer), ["Use host port 9101/TCP, in place of 9100"]);
    assert!(fragment(&answer, SuggestionCode::ChangePort).contains("- hostPort: 9101"));
}

#[test]
fn a_daemons_room_is_counted_on_every_node_of_a_large_cluster() {
    let names: Vec<_> = (0..150).map(|number| format!("a{number}")).collect();
    let verdict = |with_agent: &[String]| {
        let agent = with_agent.iter().fold(app("monitoring/agent", "q"), |agent, node| {
            agent.running(node, "cpu=500m").with(|group| group.on_drain = OnDrain::Stays)
        });
        let cluster = zoned(&names.join(" ")).app(agent).app(filler("a149")).build();
        fit(&cluster, workload("Job", "shop/x", |_| {}).tasks(1, "cpu=3800m")).verdict
    };
    assert_eq!([verdict(&names), verdict(&names[..149])], [Never, Waits]);
}

#[test]
fn the_room_of_pods_that_belong_to_a_node_never_comes_free_even_on_a_new_one() {
    let agent = app("monitoring/agent", "q").running("a1", "cpu=500m");
    let cluster = zoned("a1").app(agent.with(|group| group.on_drain = OnDrain::Stays)).build();
    let answer = |count, size| fit(&cluster, workload("Job", "shop/x", |_| {}).tasks(count, size));
    says(
        &answer(1, "cpu=3800m"),
        Never,
        TooLarge,
        "It cannot start on today's nodes: it needs 3.8 CPU, and DaemonSets and static pods leave at \
         most 3.5 on any matching node.",
    );
    assert!(advice(&answer(3, "cpu=2")).contains(&"Add 2 nodes like a1"));
}

#[test]
fn a_fourth_replica_has_no_zone_unless_the_others_end() {
    let answer = |kind| {
        let work = web(kind, "a1 b1 c1", 1, pod().without(WEB, "zone"));
        why(&zoned("a1 a2 b1 c1").app(work).build(), "shop/web")
    };
    let service = answer("Deployment");
    says(
        &service,
        Never,
        TaskAntiAffinity,
        "It cannot start on today's nodes: its anti-affinity to pods matching app=web in namespace \
         shop by zone rules out all 4 matching nodes: its own pods already run in a, b and c.",
    );
    assert_eq!(
        fragment(&service, SuggestionCode::RelaxAffinity),
        "# In the pod's spec, in place of the old term\naffinity:\n  podAntiAffinity:\n    \
         requiredDuringSchedulingIgnoredDuringExecution:\n    - topologyKey: kubernetes.io/hostname\n      \
         labelSelector: {matchLabels: {\"app\": \"web\"}}\n"
    );
    assert!(fragment(&service, SuggestionCode::AskFewer).ends_with("replicas: 3\n"));
    assert_eq!((answer("Job").verdict, codes(&answer("Job"))[0]), (Waits, TaskAntiAffinity));
}

#[test]
fn more_replicas_than_nodes_never_all_start_though_room_is_short_first() {
    let cluster = zoned("a1 a2 b1").app(filler("a2")).build();
    let replicas = |count| fit(&cluster, web("Deployment", "", count, pod().without(WEB, HOST)));
    says(
        &replicas(4),
        Never,
        TaskAntiAffinity,
        "2 of 4 pods would start now, and the rest cannot on today's nodes: its anti-affinity allows \
         one pod for each value of kubernetes.io/hostname, and the matching nodes leave 1 for its 2 \
         waiting pods.",
    );
    let answer = replicas(3);
    assert_eq!((answer.verdict, answer.starts.tasks), (Waits, 2));
    assert!(
        answer.summary.ends_with("the one node that it may use has 0.5 CPU free, and it needs 1.")
    );
}

#[test]
fn a_spread_names_the_domain_that_skews_it() {
    let work = || web("Deployment", "a1 b1", 4, pod().spread(WEB, "zone", |_| {}));
    let full = why(&zoned("a1 b1 c1").app(filler("c1")).app(work()).build(), "shop/web");
    let rule =
        "its spread of pods matching app=web in namespace shop by zone (max skew 1) rules out";
    says(
        &full,
        Waits,
        Spread,
        &format!(
            "It waits: {rule} the 2 matching nodes with room for it: a has 1 and b has 1, while c has \
             0 pods; the one node that it may use has 0.5 CPU free, and it needs 1."
        ),
    );
    // A skew of 2 would start only two of the four.
    assert_eq!(advice(&full)[0], "Allow a skew of 3 over zone");

    let given = zoned("a1 b1").node(tainted(zoned_node("c1"), "team", "db"));
    let kept = why(&given.app(work()).build(), "shop/web");
    assert_eq!((kept.verdict, codes(&kept)[0]), (Never, Spread));
    assert!(
        kept.summary.ends_with("and the one matching node there is tainted team=db:NoSchedule.")
    );
    assert!(fragment(&kept, SuggestionCode::RelaxSpread).contains("nodeTaintsPolicy: Honor"));
}

#[test]
fn an_affinity_to_no_pod_is_the_cause_even_on_full_nodes() {
    let work = web("Deployment", "", 1, pod().with("app=db,allot/namespace=shop", HOST));
    let answer = why(&zoned("a1").app(filler("a1")).app(work).build(), "shop/web");
    assert_eq!(codes(&answer), [TaskAffinity, NoRoom]);
    assert_eq!(
        answer.summary,
        "It waits: its affinity to pods matching app=db in namespace shop by kubernetes.io/hostname \
         cannot be met: no such pod runs."
    );
}

#[test]
fn a_volume_is_the_cause_only_if_nodes_elsewhere_would_do() {
    let cluster = zoned("c1").node(node("a1", "cpu=4 gpu=1", "zone=a")).app(filler("c1")).build();
    let answer = |resources| {
        let work = workload("Job", "shop/x", |_| {}).tasks(1, resources);
        fit(&cluster, work.with(|group| group.constraints.required = vec![in_zone("c")]))
    };
    says(
        &answer("gpu=1"),
        Never,
        VolumeNodes,
        "It cannot start on today's nodes: the volume of its claim data can be used only on nodes \
         with zone=c, and no matching node there has 1 GPU; the one node that otherwise suits it is in a.",
    );
    assert_eq!(codes(&answer("gpu=2")), [TooLarge]);
    let full = answer("cpu=1");
    assert_eq!((full.verdict, codes(&full)[0]), (Waits, NoRoom));
    assert!(full.summary.contains("1 other node has room, but the volume of its claim data"));
}

#[test]
fn an_attach_limit_is_a_step_of_its_own() {
    let volumes = "cpu=1 attachable-volumes-csi-ebs=1";
    let given = zoned("").node(node("a1", "cpu=4 attachable-volumes-csi-ebs=1", ""));
    let cluster = given.app(app("old", "q").running("a1", volumes)).build();
    let answer = fit(&cluster, workload("Job", "shop/x", |_| {}).tasks(1, volumes));
    assert_eq!(
        (answer.verdict, codes(&answer), advice(&answer).len()),
        (Waits, vec![AttachLimit], 1)
    );
    assert_eq!(answer.funnel.last().unwrap().kind, StepKind::AttachLimit);
}

#[test]
fn each_rule_is_a_step_whose_link_lists_its_nodes() {
    let other = |id: &str, node, rules| app(id, "q").running(node, "cpu=1").among(rules);
    let mut given = zoned("a1 a2 a3 a4 a5 b1 b2 c1 d1")
        .app(other("port", "a1", labelled("").port("", "TCP", 80)))
        .app(other("noisy", "a2", labelled("app=noisy")))
        .app(other("shy", "a3", labelled("").without(WEB, HOST)))
        .app(other("db-a", "a4", labelled("app=db")))
        .app(other("db-b", "b1", labelled("app=db")))
        .app(other("twin", "b1", pod()))
        .app(other("triplet", "a4", labelled("tier=1")));
    given
        .0
        .nodes
        .iter_mut()
        .skip(1)
        .for_each(|node| drop(node.labels.insert(parse("rack"), node.name.clone())));
    let rules = pod().port("", "TCP", 80).without("app=noisy", HOST).with("app=db", "zone");
    let rules =
        rules.spread(WEB, "zone", |_| {}).spread("tier=1", "rack", |rule| rule.max_skew = 0);
    let mut outside_d = in_zone("a");
    outside_d.any_of.extend(["b", "c"].into_iter().flat_map(|zone| in_zone(zone).any_of));
    let work =
        web("Deployment", "", 1, rules).with(|group| group.constraints.required = vec![outside_d]);
    let answer = fit(&given.build(), work);
    use StepKind as Step;
    let steps = answer.funnel.iter().skip_while(|step| step.kind != Step::Volume);
    let steps: Vec<_> = steps.map(|step| (step.kind, step.left)).collect();
    assert_eq!(
        steps,
        [
            (Step::Volume, 8),
            (Step::Room, 8),
            (Step::Ports, 7),
            (Step::TaskAntiAffinity, 6),
            (Step::TaskAntiAffinity, 5),
            (Step::TaskAffinity, 4),
            (Step::Spread, 2),
            (Step::Spread, 1),
        ]
    );
    assert!(answer.funnel.iter().all(|step| !step.nodes.contains("among=")));
    assert_eq!((answer.verdict, &*answer.starts.nodes[0].node), (Starts, "a5"));
}

#[test]
fn a_link_stays_short_and_is_refused_once_its_nodes_have_changed() {
    let mut cluster = zoned("").nodes("n", 5000, "cpu=4", "").build();
    let named = |number| NodeTerm { named: vec![format!("n{number}")], ..NodeTerm::default() };
    let devices = NodeRequirement {
        origin: RequirementOrigin::DeviceClaim,
        name: "gpus".into(),
        any_of: (0..5000).step_by(2).map(named).collect(),
    };
    let work = web("Job", "", 1, pod().port("", "TCP", 80));
    let answer = fit(&cluster, work.with(|group| group.constraints.required = vec![devices]));
    let last = answer.funnel.last().unwrap();
    assert_eq!(last.left, 2500);
    assert!(answer.funnel.iter().all(|step| step.nodes.len() < 1000));

    cluster.remove_node("n2");
    cluster.put_nodes(vec![node("new", "cpu=4", "")]).unwrap();
    let filter = NodeFilter::from_params(&Params::parse(&last.nodes)).unwrap();
    let listed = query::nodes(&cluster, &filter, &NodeOrder::default(), Paging::first(0));
    assert!(listed.unwrap_err().to_string().contains("have changed"));
}

#[test]
fn no_group_hides_another_and_a_pod_is_explained_by_its_own() {
    let named = |name: &str| {
        let task =
            WaitingTask { name: name.into(), message: Some(format!("{name}?")), nominated: None };
        move |group: &mut GroupSpec| group.waiting = vec![task]
    };
    let gate = Hold::new(SchedulingGate, "The scheduling gate x/y holds it");
    let work = web("StatefulSet", "a1", 1, pod())
        .with(named("gated"))
        .with(|group| group.hold = Some(gate));
    let work = work.tasks(1, "cpu=1").with(named("small")).tasks(1, "cpu=9").with(named("huge"));
    let cluster = zoned("a1").app(work).build();
    let all = why(&cluster, "shop/web");
    assert_eq!(
        (all.verdict, codes(&all), all.starts.tasks),
        (Never, vec![TooLarge, SchedulingGate], 1)
    );
    assert_eq!(all.owner_message.as_deref(), Some("huge?"));

    let gated = why(&cluster, "shop/gated");
    says(&gated, Waits, SchedulingGate, "It waits: the scheduling gate x/y holds it.");
    assert_eq!(gated.owner_message.as_deref(), Some("gated?"));
    assert_eq!(why(&cluster, "shop/small").verdict, Starts);
    assert_eq!(
        why(&cluster, "shop/web-a1").summary,
        "Pod web-a1 does not wait: it runs on a1. 3 other pods of shop/web wait: ask about that to see why."
    );
    let rows = explain::bottlenecks(&cluster, Paging::ALL).items;
    let mut rows: Vec<_> = rows.iter().map(|row| (row.code, row.verdict, row.tasks)).collect();
    rows.sort();
    assert_eq!(rows, [(TooLarge, Never, 2)]);
}

#[test]
fn a_refusal_by_admission_is_for_good_and_other_obstacles_follow_it() {
    let hold = Hold::new(LimitRange, "The LimitRange allows 8 CPU");
    let work =
        workload("Job", "shop/x", |_| {}).tasks(1, "cpu=12").with(|group| group.hold = Some(hold));
    let answer = fit(&zoned("a1").build(), work);
    says(&answer, Never, LimitRange, "It cannot start: the LimitRange allows 8 CPU.");
    assert_eq!((codes(&answer), answer.notes.len()), (vec![LimitRange, TooLarge], 0));
}

#[test]
fn a_stalled_pod_waits_and_an_ended_one_is_said_to_have() {
    let cause = Hold::new(ImagePull, "Its image cannot be pulled");
    let work = workload("Job", "shop/x", |workload| {
        workload.stalled = vec![StalledTask { name: "x-1".into(), node: "a1".into(), cause }];
        workload.aliases = vec!["x-0".into()];
    });
    let work = work.running("a1", "cpu=1").with(|group| group.running[0].name = Some("x-1".into()));
    let cluster = zoned("a1").app(work).build();
    let summary = "Pod x-1 is bound to a1 but does not run: its image cannot be pulled.";
    for name in ["shop/x", "shop/x-1", "shop/x-0"] {
        says(&why(&cluster, name), Waits, ImagePull, summary);
    }
    assert!(why(&cluster, "shop/x-0").notes[0].contains("it has ended"));
    assert_eq!(explain::bottlenecks(&cluster, Paging::ALL).items[0].code, ImagePull);
}

#[test]
fn what_cannot_be_checked_is_unknown_unless_a_shortfall_is_certain() {
    let answer = |count| {
        let unsure =
            |group: &mut GroupSpec| group.constraints.unmodelled = vec!["its claim".into()];
        fit(&zoned("a1").build(), web("Job", "", count, pod()).with(unsure))
    };
    assert_eq!((answer(4).verdict, answer(4).starts.tasks), (Unknown, 0));
    assert_eq!((answer(5).verdict, codes(&answer(5))), (Waits, vec![NoRoom, NotModelled]));
}

#[test]
fn no_fault_and_no_control_plane_is_tolerated() {
    let advised = |key: &str, value: &str| {
        let cluster = zoned("").node(tainted(zoned_node("a1"), key, value)).build();
        let answer = fit(&cluster, web("Job", "", 1, pod()));
        answer.suggestions.into_iter().find_map(|suggestion| suggestion.manifest)
    };
    for (key, value) in [
        ("node.kubernetes.io/disk-pressure", ""),
        ("node-role.kubernetes.io/control-plane", ""),
        ("example.com/gpu-xid-error", "79"),
        ("example.com/status", "Unhealthy"),
        ("UnderMaintenance", ""),
    ] {
        assert_eq!(advised(key, value), None, "{key}");
    }
    assert_eq!(
        advised("healthco.example/pool", "default").unwrap(),
        "# In the pod's spec, beside any that it has\ntolerations:\n- key: \"healthco.example/pool\"\n  \
         operator: Equal\n  value: \"default\"\n  effect: NoSchedule\n"
    );
}

#[test]
fn a_looser_selector_keeps_to_the_architecture() {
    let machine = |name, labels| node(name, "cpu=4", labels);
    let given = zoned("")
        .node(machine("a1", "pool=a kubernetes.io/arch=arm64"))
        .node(machine("b1", "pool=b kubernetes.io/arch=arm64"))
        .node(machine("c1", "pool=c kubernetes.io/arch=amd64"));
    let answer =
        fit(&given.app(filler("a1")).build(), web("Job", "", 1, pod()).selecting("pool=a"));
    assert_eq!(
        fragment(&answer, SuggestionCode::ChangeSelector),
        "# In the pod's spec, in place of pool=a\nnodeSelector:\n  \"kubernetes.io/arch\": \"arm64\"\n"
    );
}

#[test]
fn a_taint_is_the_cause_if_only_tainted_nodes_have_the_device() {
    let cluster = zoned("a1").node(tainted(node("g", "cpu=4 gpu=1", ""), "gpu", "")).build();
    let answer = fit(&cluster, workload("Job", "shop/x", |_| {}).tasks(1, "gpu=1"));
    assert_eq!((answer.verdict, codes(&answer)), (Never, vec![UntoleratedTaint]));
}

#[test]
fn one_pod_starts_on_each_node_with_room_even_if_that_is_cordoned() {
    let mut rules = pod();
    rules.0.one_per_node = true;
    let work = web("DaemonSet", "", 3, rules).with(|group| {
        group.constraints.tolerations = vec![parse("node.kubernetes.io/unschedulable")];
    });
    let cluster = zoned("a1 a2").node(cordoned(zoned_node("b1"))).app(filler("a2")).build();
    says(
        &fit(&cluster, work),
        Waits,
        NoRoom,
        "2 of 3 pods would start now, and the rest would wait: the one matching node, a2, has 0.5 CPU \
         free, and it needs 1.",
    );
}

#[test]
fn the_spread_of_a_pod_for_each_node_counts_only_its_own_node() {
    let starts = |min_domains| {
        let mut rules = pod().spread(WEB, "zone", |rule| rule.min_domains = min_domains);
        rules.0.one_per_node = true;
        let twin = app("twin", "q").running("a1", "cpu=1").among(pod());
        fit(&zoned("a1 a2 a3 b1").app(twin).build(), web("DaemonSet", "", 4, rules)).starts.tasks
    };
    assert_eq!([starts(1), starts(2)], [4, 3]);
}

#[test]
fn a_workload_that_can_never_start_whole_still_names_whom_it_preempts() {
    let port = || pod().port("", "TCP", 80);
    let holder =
        |id, node| app(id, "q").running(node, "cpu=1").among(labelled("").port("", "TCP", 80));
    let mut given = zoned("a1 a2").app(holder("one", "a1")).app(holder("two", "a2"));
    given.0.config.owner.semantics.order = SchedulingOrder::TaskPriority;
    let cluster = given.build();
    let answer = fit(&cluster, web("Deployment", "", 3, port()).priority(10));
    assert_eq!((answer.verdict, answer.starts.tasks), (Never, 0));
    assert!(answer.summary.ends_with("It would preempt 2 pods of one and two, and so start 2."));
    let equal = fit(&cluster, web("Deployment", "", 1, port()));
    assert!(equal.summary.ends_with("held by pods of one and two on both matching nodes."));
}

#[test]
fn several_workloads_share_the_room_and_need_no_queue() {
    let work = |id: &str, count| {
        let mut spec = workload("Job", id, |_| {}).tasks(count, "cpu=1").0;
        spec.queue = path("root");
        spec
    };
    let cluster = zoned("a1").build();
    let answer = explain::fit_together(&cluster, vec![work("s/a", 3), work("s/b", 3)]).unwrap();
    assert_eq!((answer.verdict, answer.starts.tasks, answer.starts.of), (Waits, 4, 6));
    assert!(
        answer
            .summary
            .starts_with("4 of the 6 pods of 2 workloads would start now. For s/b, 1 of 3")
    );
    assert_eq!(answer.request.unwrap().queue, path("root"));
}
