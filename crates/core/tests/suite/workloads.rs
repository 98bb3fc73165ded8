//! Applications as workloads: their names, their reports, and where their demand counts.

use std::sync::Arc;

use allot_core::{Cluster, query};
use allot_model::query::{AppFilter, Paging};
use allot_model::report::{AppState, ReasonCode};
use allot_model::spec::{NodeRequirement, NodeSpec, NodeTerm, RequirementOrigin};
use allot_model::workload::{Hold, StalledTask, WaitingTask, Workload};
use allot_model::{Taint, TaintEffect};

use crate::builders::*;

impl App {
    fn workload(mut self, change: impl FnOnce(&mut Workload)) -> Self {
        change(Arc::make_mut(self.0.workload.get_or_insert_default()));
        self
    }

    fn of_kind(self, kind: &str) -> Self {
        self.workload(|workload| workload.kind = kind.into())
    }

    fn running_pod(self, name: &str) -> Self {
        self.running("n", "cpu=1").with(|group| group.running[0].name = Some(name.into()))
    }

    fn waiting_pod(self, name: &str) -> Self {
        let task = WaitingTask { name: name.into(), ..WaitingTask::default() };
        self.tasks(1, "cpu=2").with(|group| group.waiting.push(task))
    }

    fn stalled_pod(self, name: &str) -> Self {
        let cause = Hold::new(ReasonCode::ImagePull, "Its image cannot be pulled");
        let task = StalledTask { name: name.into(), node: "n".into(), cause };
        self.running_pod(name).workload(|workload| workload.stalled.push(task))
    }

    /// Gives the group added last a volume in `zone`.
    fn claiming(self, name: &str, zone: &str) -> Self {
        let term = NodeTerm { selector: parse(&format!("zone={zone}")), ..NodeTerm::default() };
        let (origin, name) = (RequirementOrigin::BoundVolume, name.into());
        let requirement = NodeRequirement { origin, name, any_of: vec![term] };
        self.with(|group| group.constraints.required.push(requirement))
    }
}

fn one_node() -> ClusterBuilder {
    given().node(node("n", "cpu=64", "zone=a"))
}

fn shop() -> Cluster {
    let web = app("shop/web", "root").of_kind("Deployment").workload(|workload| {
        workload.aliases = vec!["web-5d8f".into(), "web-5d8f-ended".into()];
        workload.created = Some(1000);
    });
    let mut given = one_node()
        .app(app("shop/db", "root").of_kind("StatefulSet").running_pod("db-0"))
        .app(web.running_pod("web-5d8f-k2x9q").waiting_pod("web-5d8f-zt7bw"))
        .app(app("lab/db", "root").of_kind("Job").stalled_pod("db-0"))
        .app(app("plain", "root").tasks(1, "cpu=1"));
    given.0.source.time = Some(1060);
    given.build()
}

fn ids(cluster: &Cluster, filter: AppFilter) -> Vec<String> {
    let list = query::apps(cluster, &filter, Paging::ALL).unwrap();
    list.items.into_iter().map(|row| row.id).collect()
}

#[test]
fn any_pod_or_owner_finds_its_application() {
    let cluster = shop();
    for (name, id, task) in [
        ("shop/web", "shop/web", None),
        ("web", "shop/web", None),
        ("shop/web-5d8f", "shop/web", None),
        ("rs/web-5d8f", "shop/web", None),
        ("web-5d8f-ended", "shop/web", None),
        ("shop/web-5d8f-k2x9q", "shop/web", Some("web-5d8f-k2x9q")),
        ("web-5d8f-zt7bw", "shop/web", Some("web-5d8f-zt7bw")),
        ("pod/web-5d8f-zt7bw", "shop/web", Some("web-5d8f-zt7bw")),
        ("deployment.apps/web", "shop/web", None),
        ("sts/db", "shop/db", None),
        ("lab/jobs/db", "lab/db", None),
        ("lab/db-0", "lab/db", Some("db-0")),
    ] {
        let found = query::app(&cluster, name, Paging::ALL).unwrap();
        assert_eq!((&*found.app.id, found.named_task.as_deref()), (id, task), "{name}");
    }
}

#[test]
fn a_name_that_finds_none_or_several_says_which_to_try() {
    let cluster = shop();
    for (name, ending) in [
        ("db", "`db` could mean `lab/db` or `shop/db`"),
        ("db-0", "could mean `lab/db-0` of `lab/db` or `shop/db-0` of `shop/db`"),
        ("shop/wbe", "did you mean `shop/web`?"),
        ("shop/web-5d8f-zt7bx", "did you mean `shop/web-5d8f-zt7bw`?"),
        ("web-5d8f-k2x9", "did you mean `shop/web-5d8f-k2x9q`?"),
        ("lab/web-5d8f-k2x9q", "did you mean `shop/web-5d8f-k2x9q`?"),
        ("shop/web-77c4b9-replaced", "did you mean `shop/web`?"),
        ("statefulset/web", "did you mean `shop/web`?"),
        ("shop/nothing", "there is no application `shop/nothing`"),
        ("/", "there is no application `/`"),
    ] {
        let message = cluster.app_id(name).unwrap_err().to_string();
        assert!(message.ends_with(ending), "{name}: {message}");
    }
}

#[test]
fn only_its_id_changes_an_application() {
    let mut cluster = shop();
    let before = cluster.describe();
    for name in ["shop/web-5d8f-k2x9q", "web", "deployment/web"] {
        let refusal = cluster.end_app(name, false).unwrap_err().to_string();
        assert!(refusal.ends_with("did you mean `shop/web`?"), "{refusal}");
        assert!(cluster.release(name, 0, false).is_err() && cluster.renew(name).is_err());
        assert!(cluster.require_app(name).is_err() && !cluster.remove_app(name));
    }
    assert_eq!(cluster.describe(), before);
}

#[test]
fn waiting_lists_whatever_has_a_waiting_or_stalled_task() {
    let cluster = shop();
    let in_state = |state| ids(&cluster, AppFilter { state, ..AppFilter::default() });
    assert_eq!(in_state(Some(AppState::Waiting)), ["plain", "shop/web", "lab/db"]);
    assert_eq!(in_state(Some(AppState::Running)), ["shop/db", "shop/web", "lab/db"]);
    assert_eq!(in_state(None), ["plain", "shop/web", "lab/db", "shop/db"]);
    let counts = query::overview(&cluster, 0).apps;
    assert_eq!((counts.waiting, counts.running, counts.total()), (3, 3, 4));
}

#[test]
fn reports_have_the_kind_the_age_and_the_pods() {
    let cluster = shop();
    let web = query::app(&cluster, "shop/web", Paging::ALL).unwrap();
    assert_eq!((web.app.kind.as_deref(), web.app.age_seconds), (Some("Deployment"), Some(60)));
    assert_eq!((web.waiting.total, &*web.waiting.items[0].name), (1, "web-5d8f-zt7bw"));
    let db = query::app(&cluster, "lab/db", Paging::ALL).unwrap();
    let cause = Some("Its image cannot be pulled");
    assert_eq!((db.app.stalled, Some(&*db.app.message)), (1, cause));
    assert_eq!(db.tasks.items[0].stalled.as_deref(), cause);
    assert_eq!(db.waiting.items[0].resources, amounts("cpu=1"));
    assert_eq!(status(&cluster, "plain").kind, None);
}

#[test]
fn the_search_finds_by_pod_name() {
    let cluster = shop();
    let search =
        |text: &str| ids(&cluster, AppFilter { search: Some(text.into()), ..Default::default() });
    for text in ["K2X9Q", "zt7", "shop/web-5d8f-z", "ended"] {
        assert_eq!(search(text), ["shop/web"], "{text}");
    }
    assert_eq!(search("db-0"), ["lab/db", "shop/db"]);
    assert_eq!(search("lab/web"), [""; 0]);
}

#[test]
fn replicas_that_differ_in_their_claims_are_one_row() {
    let replica = |app: App, (n, zone)| {
        app.running_pod(&format!("db-{n}")).claiming(&format!("data-db-{n}"), zone)
    };
    let zones = ["a", "b"].into_iter().cycle().take(60).enumerate();
    let db = zones.fold(app("shop/db", "root").of_kind("StatefulSet"), replica);
    let given = one_node().node(node("m", "cpu=1", "zone=b")).node(node("o", "cpu=1", "zone=c"));
    let detail = query::app(&given.app(db).build(), "shop/db", Paging::ALL).unwrap();
    let [row] = &detail.groups[..] else { panic!("{} rows", detail.group_count) };
    assert_eq!((row.running, row.requirement_count, row.eligible_nodes), (60, 60, 2));
    assert_eq!(row.requirements[0], "volume claim data-db-0");
}

#[test]
fn an_update_in_place_equals_a_fresh_build() {
    let base = || app("shop/web", "root").of_kind("Deployment");
    let hold = Hold::new(ReasonCode::SchedulingGate, "A gate holds it");
    let steps = [
        base().waiting_pod("a"),
        base().waiting_pod("b"),
        base().stalled_pod("b").waiting_pod("c").with(|group| group.hold = Some(hold)),
        base().running_pod("b").waiting_pod("c").with(|group| group.priority = Some(7)),
        base().running_pod("b").workload(|workload| workload.aliases.push("c".into())),
    ];
    let mut cluster = one_node().build();
    for App(spec) in steps {
        cluster.update_app(spec.clone()).unwrap();
        let fresh = one_node().app(App(spec)).build();
        let mut reconfigured = cluster.clone();
        reconfigured.reconfigure(cluster.describe_config()).unwrap();
        let restored = Cluster::restore(cluster.delta_since(None)).unwrap();
        for other in [&cluster, &reconfigured, &restored] {
            assert_eq!(query::overview(other, 9), query::overview(&fresh, 9));
            assert_eq!(query::partition(other, None), query::partition(&fresh, None));
            for name in ["a", "b", "c"] {
                assert_eq!(other.app_id(name), fresh.app_id(name));
            }
        }
        assert_eq!(cluster.describe(), fresh.describe());
        assert_eq!(restored.describe().apps[0].workload, fresh.describe().apps[0].workload);
    }
}

/// The partitions that count pending demand. The applications of each are checked to agree.
fn waited_on(cluster: &Cluster) -> Vec<String> {
    let mut rows = query::partitions(cluster, Paging::ALL).items;
    rows.retain(|row| {
        let filter = AppFilter { partition: row.name.clone(), ..AppFilter::default() };
        assert_eq!(ids(cluster, filter).is_empty(), row.pending_tasks == 0);
        row.pending_tasks > 0
    });
    rows.into_iter().filter_map(|row| Some(row.name?.to_string())).collect()
}

fn tainted(node: NodeSpec) -> NodeSpec {
    let taint = Taint { key: "only".into(), value: String::new(), effect: TaintEffect::NoSchedule };
    NodeSpec { taints: vec![taint], ..node }
}

#[test]
fn pending_demand_counts_only_where_an_empty_node_could_take_it() {
    let with = |work: App| {
        let given = given()
            .partition_by("pool")
            .node(node("a", "cpu=2", "pool=small zone=a"))
            .node(node("b", "cpu=8", "pool=large zone=b"))
            .node(tainted(node("c", "cpu=8", "pool=tainted zone=a")))
            .node(cordoned(node("d", "cpu=8", "pool=cordoned zone=a")));
        let cluster = given.app(work).build();
        assert_eq!(query::partition(&cluster, None).unwrap().pending_tasks, 1);
        waited_on(&cluster)
    };
    let task = |resources| app("x", "root").tasks(1, resources);
    assert_eq!(with(task("cpu=1")), ["large", "small"]);
    assert_eq!(with(task("cpu=4")), ["large"]);
    assert_eq!(with(task("cpu=1").selecting("zone=a")), ["small"]);
    assert_eq!(with(task("cpu=1").claiming("data", "b")), ["large"]);
    assert_eq!(with(task("cpu=9")), [""; 0]);
    let hold = Hold::new(ReasonCode::Suspended, "It is suspended");
    assert_eq!(with(task("cpu=1").with(|group| group.hold = Some(hold))), [""; 0]);
    assert_eq!(with(task("cpu=1").with(|group| group.uncreated = true)), [""; 0]);
}

#[test]
fn pending_demand_follows_the_nodes() {
    let work = app("x", "root").tasks(2, "cpu=4").claiming("data", "a");
    let mut cluster = given().partition_by("pool").app(work).build();
    let fitting = |name, pool| node(name, "cpu=4", &format!("pool={pool} zone=a"));
    for (changed, expected) in [
        (fitting("a", "p"), &["p"][..]),
        (fitting("b", "p"), &["p"]),
        (tainted(fitting("a", "p")), &["p"]),
        (fitting("b", "q"), &["q"]),
        (fitting("a", "p"), &["p", "q"]),
        (node("a", "cpu=4", "pool=p zone=b"), &["q"]),
        (node("a", "cpu=3", "pool=p zone=a"), &["q"]),
    ] {
        cluster.put_nodes(vec![changed.clone()]).unwrap();
        assert_eq!(waited_on(&cluster), expected, "after {changed:?}");
    }
    cluster.unlist_nodes(["b"]);
    assert_eq!(waited_on(&cluster), [""; 0]);
    assert_eq!(query::partition(&cluster, None).unwrap().pending_tasks, 2);
}
