//! Quota terms that are checked when a task is created.

use std::sync::Arc;

use allot_core::{Cluster, explain, query};
use allot_model::admission::*;
use allot_model::change::WhatIfInput;
use allot_model::owner::SchedulerKind;
use allot_model::report::{Explanation, HeadroomBound, ReasonCode, SuggestionCode, Verdict};
use allot_model::semantics::QuotaCharge;
use allot_model::spec::{NodeSpec, QuotaAccounting};
use allot_model::workload::Hold;
use allot_model::{Quantity, Taint, TaintEffect};

use crate::builders::*;

/// Each term is `NAME=HARD`, or `NAME=USED/HARD` if its owner has counted it.
fn quota(name: &str, terms: &str) -> AdmissionQuota {
    let term = |text: &str| {
        let (name, numbers) = text.split_once('=').unwrap();
        let unit = unit_of(name);
        let read = |text| Quantity::amount(text, &unit).unwrap();
        let (used, hard) = match numbers.split_once('/') {
            Some((used, hard)) => (Some(read(used)), read(hard)),
            None => (None, read(numbers)),
        };
        let measure = match name {
            "pods" => Measure::Tasks,
            "requests.cpu" | "requests.memory" => Measure::Request(unit),
            "limits.cpu" | "limits.memory" => Measure::Limit(unit),
            _ => Measure::Objects(name.into()),
        };
        QuotaTerm { name: name.into(), measure, hard, used }
    };
    let terms = terms.split_whitespace().map(term).collect();
    AdmissionQuota { name: name.into(), terms, ..AdmissionQuota::default() }
}

fn scoped(quota: AdmissionQuota, scope: QuotaScope) -> AdmissionQuota {
    AdmissionQuota { scopes: vec![scope], ..quota }
}

fn shared(quota: AdmissionQuota) -> AdmissionQuota {
    AdmissionQuota { is_shared: true, ..quota }
}

fn namespace(name: &str, quotas: impl IntoIterator<Item = AdmissionQuota>) -> Queue {
    let rules = AdmissionRules { quotas: quotas.into_iter().collect(), ..Default::default() };
    let mut queue = queue(name);
    queue.0.quota.max = rules.max();
    queue.0.accounting = QuotaAccounting::Admitted { reported: rules.reported() };
    queue.0.rules.admission = rules;
    queue
}

/// One node of 16 CPU, and the namespace `shop`.
fn shop(quotas: impl IntoIterator<Item = AdmissionQuota>) -> ClusterBuilder {
    with_queue(namespace("shop", quotas))
}

fn with_queue(queue: Queue) -> ClusterBuilder {
    let mut given = given().node(node("n", "cpu=16 memory=64Gi pods=110", "")).queue(queue);
    given.0.config.owner = owner_spec(SchedulerKind::Kubernetes);
    given.0.config.owner.semantics.quota_charge = QuotaCharge::AtCreation;
    given
}

fn admitted_as(app: App, request: AdmissionRequest) -> App {
    app.with(|group| group.admission = Some(Arc::new(request)))
}

fn limited(app: App, limits: &str) -> App {
    admitted_as(app, AdmissionRequest { limits: amounts(limits), ..Default::default() })
}

fn refused(app: App) -> App {
    app.with(|group| group.uncreated = true)
}

fn new(count: u32, resources: &str) -> App {
    app("new", "shop").tasks(count, resources)
}

fn fit(cluster: &Cluster, app: App) -> Explanation {
    explain::fit(cluster, app.0).unwrap()
}

fn changed(cluster: &Cluster, proposal: WhatIfInput) -> Cluster {
    let mut changed = cluster.clone();
    changed.apply(proposal).unwrap();
    changed
}

fn after(cluster: &Cluster, changes: &[impl AsRef<str>]) -> Cluster {
    let changes = changes.iter().map(|change| parse(change.as_ref())).collect();
    changed(cluster, WhatIfInput { changes, ..Default::default() })
}

fn terms(cluster: &Cluster, queue: &str) -> Vec<String> {
    let terms = row(cluster, queue).quota_terms.into_iter();
    terms.map(|term| format!("{} {}: {}", term.quota, term.term, term.use_text())).collect()
}

#[test]
fn the_tightest_term_decides_how_many_are_created() {
    let cluster = shop([quota("q", "requests.cpu=1/12 limits.cpu=2/9 pods=1/20")]).build();
    let answer = fit(&cluster, limited(new(8, "cpu=1"), "cpu=2"));
    assert_eq!((answer.verdict, answer.starts.tasks), (Verdict::Waits, 3));
    let reason = &answer.reasons[0];
    assert_eq!(reason.code, ReasonCode::QuotaTerm);
    assert_eq!([reason.used, reason.limit, reason.needed], [8000, 9000, 2000].map(Some));
    assert_eq!(
        reason.message,
        "The quota q of namespace shop has 8 of its 9 limits.cpu taken once it has admitted 3 new \
         pods, so Kubernetes refuses to create another pod whose limit is 2"
    );
}

#[test]
fn a_large_batch_stops_at_the_quota() {
    let given = shop([quota("q", "pods=0/70")]).nodes("more", 60, "cpu=64 pods=110", "");
    assert_eq!(fit(&given.build(), new(500, "cpu=1")).starts.tasks, 70);
}

#[test]
fn a_term_that_the_task_adds_nothing_to_cannot_refuse_it() {
    let cluster = shop([quota("q", "limits.memory=9Gi/1Gi services=5/1")]).build();
    assert_eq!(fit(&cluster, limited(new(2, "cpu=1"), "cpu=1")).verdict, Verdict::Starts);
}

#[test]
fn a_created_task_uses_quota_though_it_finds_no_node() {
    let cluster = shop([quota("q", "pods=0/5")]).build();
    let work = new(3, "cpu=1").selecting("absent").tasks(4, "cpu=1");
    assert_eq!(fit(&cluster, work).starts.tasks, 2);
}

#[test]
fn a_suspended_workload_uses_no_quota() {
    let suspended = refused(app("job", "shop").tasks(5, "cpu=1"))
        .with(|group| group.hold = Some(Hold::new(ReasonCode::Suspended, "It is suspended")));
    let cluster = shop([quota("q", "pods=5")]).app(suspended).build();
    assert_eq!(fit(&cluster, new(5, "cpu=1")).verdict, Verdict::Starts);
}

#[test]
fn without_the_owner_s_count_running_and_waiting_tasks_are_counted() {
    let cluster = shop([quota("q", "limits.cpu=10 requests.storage=1Gi")])
        .app(limited(app("web", "shop").running("n", "cpu=1"), "cpu=3"))
        .app(limited(app("stuck", "shop").tasks(2, "cpu=99"), "cpu=2"))
        .app(refused(limited(app("refused", "shop").tasks(1, "cpu=1"), "cpu=4")))
        .build();
    assert_eq!(
        terms(&cluster, "shop"),
        ["q limits.cpu: 7 of 10", "q requests.storage: unknown of 1 GiB"]
    );
    let answer = explain::why(&cluster, "refused").unwrap();
    let holders = answer.reasons[0].holders.iter();
    let holders: Vec<_> = holders.map(|held| (held.app.as_deref().unwrap(), held.amount)).collect();
    assert_eq!(holders, [("stuck", 4000), ("web", 3000)]);
}

#[test]
fn a_refused_task_has_the_quota_first_and_then_its_other_obstacles() {
    let work = refused(app("web", "shop").tasks(1, "cpu=2").selecting("absent"));
    let cluster = shop([quota("q", "requests.cpu=3/4")]).app(work).build();
    let answer = explain::why(&cluster, "web").unwrap();
    let codes: Vec<_> = answer.reasons.iter().map(|reason| reason.code).collect();
    assert_eq!(codes, [ReasonCode::QueueMax, ReasonCode::NoMatchingNode]);
    assert!(answer.summary.contains("has 3 of its 4 requests.cpu taken"), "{}", answer.summary);
}

#[test]
fn a_scoped_quota_binds_only_the_tasks_that_it_selects() {
    let high = || vec!["high".to_owned()];
    let of_class =
        |name: &str| TaskClass { priority_class: Some(name.into()), ..Default::default() };
    let classes = [
        TaskClass::default(),
        of_class("high"),
        of_class("low"),
        TaskClass { has_deadline: true, ..Default::default() },
        TaskClass { best_effort: true, ..Default::default() },
        TaskClass { cross_namespace_affinity: true, ..Default::default() },
    ];
    for (scope, expected) in [
        (QuotaScope::PriorityClass(NameMatch::In(high())), [3, 1, 3, 3, 3, 3]),
        (QuotaScope::PriorityClass(NameMatch::NotIn(high())), [1, 3, 1, 1, 1, 1]),
        (QuotaScope::PriorityClass(NameMatch::Exists), [3, 1, 1, 3, 3, 3]),
        (QuotaScope::PriorityClass(NameMatch::DoesNotExist), [1, 3, 3, 1, 1, 1]),
        (QuotaScope::Deadline(true), [3, 3, 3, 1, 3, 3]),
        (QuotaScope::Deadline(false), [1, 1, 1, 3, 1, 1]),
        (QuotaScope::BestEffort(true), [3, 3, 3, 3, 1, 3]),
        (QuotaScope::BestEffort(false), [1, 1, 1, 1, 3, 1]),
        (QuotaScope::CrossNamespaceAffinity, [3, 3, 3, 3, 3, 1]),
        (QuotaScope::VolumeClass(NameMatch::DoesNotExist), [3; 6]),
    ] {
        let cluster = shop([scoped(quota("q", "pods=0/1"), scope.clone())]).build();
        let started = classes.clone().map(|class| {
            let request = AdmissionRequest { class, ..Default::default() };
            fit(&cluster, admitted_as(new(3, "cpu=1"), request)).starts.tasks
        });
        assert_eq!(started, expected, "{scope}");
        // Headroom is that of an ordinary task.
        let headroom = row(&cluster, "shop").headroom.get(&resource("pods"));
        assert_eq!(headroom, if expected[0] == 1 { 1 } else { 110 }, "{scope}");
    }
}

#[test]
fn objects_are_charged_for_each_task_or_once_for_all() {
    let object = |term: &str, amount| ObjectUse {
        title: format!("its {term}"),
        amounts: [(term.to_owned(), amount)].into(),
        ..Default::default()
    };
    let objects = vec![object("requests.storage", 3 << 30), object("services", 1).once()];
    let request = AdmissionRequest { objects, ..Default::default() };
    let work = || {
        admitted_as(
            admitted_as(new(2, "cpu=1"), request.clone()).tasks(2, "cpu=2"),
            request.clone(),
        )
    };
    for (terms, verdict, started) in [
        ("requests.storage=0/12Gi services=0/1", Verdict::Starts, 4),
        ("requests.storage=1Gi/12Gi", Verdict::Waits, 3),
        ("services=1/1", Verdict::Waits, 0),
        ("requests.storage=0/2Gi", Verdict::Never, 0),
    ] {
        let answer = fit(&shop([quota("q", terms)]).build(), work());
        assert_eq!((answer.verdict, answer.starts.tasks), (verdict, started), "{terms}");
    }
    assert_eq!(
        fit(&shop([quota("q", "services=1 secrets=1")]).build(), work()).notes,
        [
            "The status of the quota q of namespace shop has no count of services, so it was taken for unused."
        ]
    );
}

#[test]
fn a_task_that_exists_waits_for_its_claim_to_be_created() {
    let claim = ObjectUse {
        title: "its claim".into(),
        amounts: [("requests.storage".to_owned(), 2 << 30)].into(),
        ..Default::default()
    };
    let request = AdmissionRequest { objects: vec![claim], ..Default::default() };
    let cluster = shop([quota("q", "pods=3/3 requests.storage=1Gi/4Gi")])
        .app(admitted_as(app("web", "shop").tasks(3, "cpu=1"), request))
        .build();
    let answer = explain::why(&cluster, "web").unwrap();
    assert_eq!(answer.starts.tasks, 1);
    let raised = after(&cluster, &["quota shop q requests.storage=7Gi"]);
    assert_eq!(explain::why(&raised, "web").unwrap().starts.tasks, 3);
}

#[test]
fn a_gang_starts_only_if_all_of_it_is_created() {
    let cluster = shop([quota("q", "limits.cpu=2/5")]).build();
    let started = |count| fit(&cluster, new(count, "cpu=1").gang()).starts.tasks;
    assert_eq!([3, 4].map(started), [3, 0]);
}

#[test]
fn a_shared_quota_counts_all_its_queues_and_changes_in_all() {
    let team = || shared(quota("team", "requests.cpu=6"));
    let cluster = shop([team()])
        .queue(namespace("lab", [team()]))
        .app(app("run", "lab").running("n", "cpu=3"))
        .app(refused(app("earlier", "lab").tasks(1, "cpu=1")))
        .build();
    assert_eq!(fit(&cluster, new(5, "cpu=1")).starts.tasks, 2);
    let raised = after(&cluster, &["quota shop team requests.cpu=9"]);
    assert_eq!(terms(&raised, "lab"), ["team requests.cpu: 3 of 9"]);
    let queues = vec![namespace("root", [shared(quota("team", "requests.cpu=2"))]).0];
    let cut = changed(&cluster, WhatIfInput { queues, ..Default::default() });
    assert_eq!(terms(&cut, "shop"), ["team requests.cpu: 3 of 2"]);
    assert_eq!(terms(&cut, "root"), [""; 0]);
}

#[test]
fn a_bare_request_has_limits_equal_to_it_and_the_defaults_for_the_rest() {
    let mut queue = namespace("shop", [quota("q", "limits.cpu=0/8 limits.memory=0/6Gi")]);
    let memory = SizeBound::new("d".into(), Subject::Container, resource("memory"));
    let cpu = SizeBound::new("d".into(), Subject::Container, resource("cpu"));
    queue.0.rules.admission.bounds = vec![
        SizeBound { default_request: Some(1 << 30), default_limit: Some(2 << 30), ..memory },
        SizeBound { max: Some(6000), default_limit: Some(1000), ..cpu },
    ];
    let cluster = with_queue(queue).build();
    let answer = fit(&cluster, new(9, "cpu=1"));
    assert_eq!(answer.starts.tasks, 3);
    assert!(answer.notes[0].contains("whose limits equal its requests"), "{:?}", answer.notes);
    let answer = fit(&cluster, new(9, "cpu=4"));
    assert_eq!(answer.starts.tasks, 2);
    assert!(answer.summary.contains("(taking limits to equal requests)"), "{}", answer.summary);
    let answer = fit(&cluster, new(1, "cpu=7"));
    assert_eq!((answer.verdict, answer.reasons[0].code), (Verdict::Never, ReasonCode::LimitRange));
}

#[test]
fn the_suggested_quota_is_the_least_that_starts_every_task() {
    let cluster = shop([quota("q", "requests.cpu=2/4 limits.cpu=6/8")])
        .app(refused(limited(app("earlier", "shop").tasks(1, "cpu=1"), "cpu=3")))
        .build();
    let work = || limited(new(4, "cpu=1"), "cpu=2");
    let answer = fit(&cluster, work());
    let mut suggestions = answer.suggestions.iter();
    let raise = suggestions.find(|found| found.code == SuggestionCode::RaiseLimit).unwrap();
    assert_eq!(
        raise.message,
        "Raise requests.cpu in the quota q of namespace shop from 4 to 7, and limits.cpu in the \
         quota q of namespace shop from 8 to 17"
    );
    assert_eq!(fit(&after(&cluster, &raise.changes), work()).verdict, Verdict::Starts);
}

#[test]
fn a_changed_max_moves_the_terms_that_are_part_of_it() {
    let cluster = shop([quota("q", "requests.cpu=2/4 limits.cpu=2/40")]).build();
    let raised = after(&cluster, &["max shop cpu=10"]);
    assert_eq!(terms(&raised, "shop"), ["q requests.cpu: 2 of 10", "q limits.cpu: 2 of 40"]);
    assert_eq!(fit(&raised, new(12, "cpu=1")).starts.tasks, 8);
    assert_eq!(
        terms(&after(&cluster, &["max shop cpu=unlimited"]), "shop"),
        ["q limits.cpu: 2 of 40"]
    );
    let queues = vec![queue("shop").max("cpu=10").0];
    let from_file = changed(&cluster, WhatIfInput { queues, ..Default::default() });
    assert_eq!(terms(&from_file, "shop"), terms(&raised, "shop"));
}

#[test]
fn a_proposed_quota_replaces_only_its_namesake_and_keeps_the_count() {
    let cluster =
        shop([quota("q", "requests.cpu=2/4 limits.cpu=6/8"), quota("few", "pods=3/9")]).build();
    let queues = vec![namespace("shop", [quota("q", "limits.cpu=0/5")]).0];
    let cut = changed(&cluster, WhatIfInput { queues, ..Default::default() });
    assert_eq!(terms(&cut, "shop"), ["q limits.cpu: 6 of 5", "few pods: 3 of 9"]);
    let shown = row(&cut, "shop");
    assert_eq!([resource("cpu"), resource("pods")].map(|name| shown.max_text(&name)), ["N/A", "9"]);
}

#[test]
fn headroom_names_the_term_that_binds_it() {
    let cluster = shop([quota("q", "requests.cpu=1/8 limits.cpu=3/4 limits.memory=0/1Ti")]).build();
    for place in ["shop", "shop@default"] {
        let (shown, cpu) = (row(&cluster, place), resource("cpu"));
        assert_eq!(
            (shown.headroom.get(&cpu), &*shown.headroom_source(&cpu)),
            (1000, "quota on limits.cpu")
        );
        assert_eq!(shown.headroom_bound[&resource("memory")], HeadroomBound::FreeRoom);
    }
    let detail = query::queue(&cluster, &path("shop"), Some(&parse("default"))).unwrap();
    assert_eq!([detail.row.quota_terms.len(), detail.cluster.quota_terms.len()], [0, 3]);
}

#[test]
fn headroom_leaves_out_the_control_plane_and_tells_the_tainted_part() {
    let tainted = |name, key: &str, effect| NodeSpec {
        taints: vec![Taint { key: String::from(key), value: String::new(), effect }],
        ..node(name, "cpu=8", "")
    };
    let cluster = shop([])
        .queue(queue("small").max("cpu=10"))
        .queue(queue("large").max("cpu=27"))
        .node(tainted("control", "node-role.kubernetes.io/control-plane", TaintEffect::NoSchedule))
        .node(tainted("gpu", "nvidia.com/gpu", TaintEffect::NoSchedule))
        .node(tainted("spot", "spot", TaintEffect::PreferNoSchedule))
        .node(cordoned(tainted("off", "nvidia.com/gpu", TaintEffect::NoSchedule)))
        .build();
    let cores = |place| {
        let shown = row(&cluster, place);
        [shown.headroom, shown.headroom_tainted].map(|amounts| amounts.get(&resource("cpu")) / 1000)
    };
    let places = ["shop", "shop@default", "small", "large"];
    assert_eq!(places.map(cores), [[32, 8], [32, 8], [10, 0], [27, 3]]);
}
