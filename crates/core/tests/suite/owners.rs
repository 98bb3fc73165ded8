//! Clusters that another scheduler owns, whose rules hold.

use allot_core::query;
use allot_model::owner::{ReportedStats, SchedulerKind};
use allot_model::query::{AppFilter, Paging};
use allot_model::report::AppState;
use allot_model::spec::{AppTotals, ReportedPartition, ReportedStatus};

use crate::builders::*;

fn owned_by(owner: SchedulerKind) -> ClusterBuilder {
    let mut given = given().pool("p", 1, "cpu=10");
    given.0.config.owner = owner_spec(owner);
    given
}

fn observed(mut app: App, report: ReportedStatus) -> App {
    app.0.observed = Some(report);
    app
}

#[test]
fn an_owners_guarantee_stands_under_a_parent_that_has_none() {
    let guaranteed = |owner| {
        let cluster =
            owned_by(owner).queue(queue("a")).queue(queue("a.b").guaranteed("cpu=40")).build();
        (row(&cluster, "a.b").guaranteed, cluster.warnings().len())
    };
    assert_eq!(guaranteed(SchedulerKind::YuniKorn), (amounts("cpu=40"), 0));
    assert_eq!(guaranteed(SchedulerKind::Allot), (amounts("cpu=0"), 1));
}

#[test]
fn the_owners_headroom_stands_beside_ours_even_below_zero() {
    let mut limited = queue("q").max("cpu=1");
    let headroom = Some([(resource("cpu"), -2000)].into());
    limited.0.owner = ReportedStats { headroom: headroom.clone(), ..ReportedStats::default() };
    let cluster = owned_by(SchedulerKind::YuniKorn)
        .queue(limited)
        .app(app("x", "q").running("p0", "cpu=3"))
        .build();
    check(&cluster, "q", "cpu", "used 3, max 1 from q, headroom 0 by q");
    assert_eq!(
        (row(&cluster, "q").owner_headroom, row(&cluster, "q@p").owner_headroom),
        (headroom, None)
    );
}

#[test]
fn an_observed_application_keeps_its_state_and_a_queue_that_is_gone() {
    let gang =
        observed(app("gang", "q").tasks(5, "cpu=1").gang(), ReportedStatus::new(AppState::Waiting));
    let old = observed(app("old", "q.gone"), ReportedStatus::new(AppState::Failed));
    let cluster =
        owned_by(SchedulerKind::YuniKorn).queue(queue("q").max("cpu=1")).app(gang).app(old).build();
    assert_eq!(
        (status(&cluster, "gang").state, status(&cluster, "gang").pending),
        (AppState::Waiting, 5)
    );
    assert_eq!(
        (status(&cluster, "old").state, status(&cluster, "old").queue),
        (AppState::Failed, path("q.gone"))
    );
}

#[test]
fn an_application_given_as_sums_is_listed_but_charges_no_queue() {
    let totals = AppTotals { running: 3, used: amounts("cpu=6"), partitions: vec![parse("p")] };
    let report = ReportedStatus {
        totals: Some(totals),
        name: Some("nightly".into()),
        ..ReportedStatus::new(AppState::Running)
    };
    let cluster = owned_by(SchedulerKind::Yarn)
        .queue(queue("q"))
        .app(observed(app("x", "q").tasks(2, "cpu=2"), report))
        .build();
    let x = status(&cluster, "x");
    assert_eq!(
        (x.running, x.pending, x.used, x.wanted),
        (3, 2, amounts("cpu=6"), amounts("cpu=4"))
    );
    assert!(row(&cluster, "q").used.is_zero() && row(&cluster, "q").pending.is_zero());
    let total = |partition: Option<&str>, pending| {
        let (partition, search) = (partition.map(parse), Some("night".into()));
        let filter = AppFilter { partition, pending, search, ..AppFilter::default() };
        query::apps(&cluster, &filter, Paging::ALL).unwrap().total
    };
    // It runs on `p`, but its request is for the default partition.
    assert_eq!([total(Some("p"), false), total(None, true), total(Some("p"), true)], [1, 1, 0]);
}

#[test]
fn a_partition_can_have_a_size_without_listed_nodes() {
    let mut given = given().queue(queue("q").max("50%"));
    let size = ReportedPartition {
        capacity: amounts("cpu=100"),
        used: amounts("cpu=70"),
        ..ReportedPartition::default()
    };
    given.0.figures.partitions.push(size);
    check(&given.build(), "q", "cpu", "used 0, max 50 from q, headroom 30 by nodes");
}
