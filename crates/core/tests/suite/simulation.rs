//! Runs in virtual time, with figures worked by hand.

use std::time::Duration;

use allot_core::{ClusterTime, Scenario};
use allot_model::report::{AppState, Simulation};
use allot_model::spec::{AppSpec, ReportedStatus};

use crate::builders::*;

fn at(seconds: u64, app: App) -> App {
    App(AppSpec { at: Duration::from_secs(seconds), ..app.0 })
}

fn simulate(given: ClusterBuilder, until: Option<u64>) -> Simulation {
    Scenario::new(given.0, ClusterTime(0)).unwrap().run(until.map(Duration::from_secs), |_| {})
}

/// The mean, the peak and the last percentage of the default partition's CPU.
fn cpu(report: &Simulation) -> [f64; 3] {
    let row = report.utilisation.iter().find(|row| row.partition.is_default()).unwrap();
    [&row.mean, &row.peak, &row.last].map(|figures| figures[&resource("cpu")])
}

/// Two at a time: they start at 0, 0, 4, 4 and 8 s, and the last ends at 12 s.
fn five_tasks() -> ClusterBuilder {
    let work = app("job", "a").tasks(5, "cpu=1").lasting(4);
    given().queue(queue("a")).nodes("n", 1, "cpu=2", "").app(work)
}

#[test]
fn a_run_ends_with_its_last_task() {
    let report = simulate(five_tasks(), None);
    assert_eq!((report.elapsed_ms, report.settled, report.started), (12_000, true, 5));
    assert_eq!(report.apps[0].state, AppState::Finished);
    let waits = &report.waits[0];
    assert_eq!((waits.median_ms, waits.p95_ms, waits.waiting), (Some(4000), Some(8000), 0));
    // 20 of 24 core-seconds.
    assert_eq!(cpu(&report), [83.3333, 100.0, 0.0]);
}

#[test]
fn what_happens_at_the_very_end_is_included() {
    let started = |until| simulate(five_tasks(), Some(until)).started;
    assert_eq!([0, 3, 4, 7, 8].map(started), [2, 2, 4, 4, 5]);
    let report = simulate(five_tasks(), Some(8));
    assert_eq!((report.elapsed_ms, report.settled), (8000, false));
    assert_eq!(cpu(&report), [100.0, 100.0, 50.0]);
}

#[test]
fn idle_time_before_the_end_counts() {
    let report = simulate(five_tasks(), Some(40));
    assert_eq!((report.elapsed_ms, report.settled), (40_000, true));
    assert_eq!(cpu(&report), [25.0, 100.0, 0.0]);
}

#[test]
fn percentiles_go_by_nearest_rank() {
    let work = app("job", "a").tasks(20, "cpu=1").lasting(1);
    let report = simulate(given().queue(queue("a")).nodes("n", 1, "cpu=1", "").app(work), None);
    let waits = &report.waits[0];
    assert_eq!([waits.median_ms, waits.p95_ms, waits.max_ms], [9000, 18_000, 19_000].map(Some));
}

#[test]
fn a_late_queue_takes_back_its_guarantee() {
    let scenario = given()
        .queue(queue("a").guaranteed("50%"))
        .queue(queue("b").guaranteed("50%"))
        .nodes("n", 1, "cpu=4", "")
        .app(at(60, app("late", "b").tasks(2, "cpu=1")))
        .app(app("early", "a").tasks(4, "cpu=1"));
    assert_eq!(simulate(scenario.clone(), Some(59)).apps.len(), 1);
    assert_eq!(simulate(scenario.clone(), Some(89)).preemptions, 0);
    let report = simulate(scenario, None);
    assert_eq!((report.settled, report.started, report.preemptions), (true, 6, 2));
    let rows = report.waits.iter().map(|row| (row.started, row.waiting, row.preempted, row.max_ms));
    assert_eq!(rows.collect::<Vec<_>>(), [(4, 2, 2, Some(0)), (2, 0, 0, Some(30_000))]);
}

#[test]
fn work_that_can_never_start_does_not_keep_a_run_going() {
    let scenario = given().queue(queue("a")).nodes("n", 1, "cpu=2", "");
    let scenario = scenario.app(app("endless", "a").tasks(1, "cpu=1"));
    let scenario = scenario.app(app("blocked", "a").tasks(1, "cpu=2"));
    let report = simulate(scenario.app(app("huge", "a").tasks(1, "cpu=3")), None);
    assert_eq!((report.settled, report.waits[0].waiting), (true, 2));
    assert_eq!(simulate(given(), None).elapsed_ms, 0);
}

#[test]
fn progress_counts_the_tasks_that_are_still_to_arrive() {
    let scenario = five_tasks().app(at(100, app("late", "a").tasks(1, "cpu=1")));
    let mut seen = Vec::new();
    let mut timeline = Scenario::new(scenario.0, ClusterTime(7000)).unwrap();
    timeline.run(None, |progress| {
        seen.push((progress.elapsed.as_secs(), progress.started, progress.remaining))
    });
    seen.dedup_by_key(|&mut (_, started, _)| started);
    assert_eq!(seen, [(0, 2, 4), (4, 4, 2), (8, 5, 1), (100, 6, 0)]);
}

#[test]
fn a_fault_in_a_late_application_is_found_at_the_start() {
    let scenario = five_tasks().app(at(100, app("late", "nowhere").tasks(1, "cpu=1")));
    let faults = Scenario::new(scenario.0, ClusterTime(0)).unwrap_err();
    assert!(faults[0].message.contains("root.nowhere"), "{faults:?}");
}

#[test]
fn waiting_work_that_another_scheduler_reported_is_taken_over() {
    let mut scenario = five_tasks();
    scenario.0.apps[0].observed = Some(ReportedStatus::new(AppState::Waiting));
    let report = Scenario::resume(scenario.build()).unwrap().run(None, |_| {});
    assert_eq!((report.started, report.apps[0].state), (5, AppState::Finished));
}
