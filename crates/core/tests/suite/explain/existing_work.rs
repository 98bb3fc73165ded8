//! Trials that start from an application which the cluster has.

use allot_core::explain::WaitingRequest;

use super::*;

#[test]
fn a_copy_has_every_task_that_runs_or_waits_and_none_is_placed() {
    let old = app("old", "q").running("n", "cpu=3").tasks(2, "cpu=4");
    let cluster = given().node(node("n", "cpu=4", "")).queue(queue("q")).app(old).run();
    let copy = explain::copy_of(&cluster, "old").unwrap();
    let groups = copy.groups.iter();
    let groups: Vec<_> = groups
        .map(|group| (format::resources(&group.resources), group.pending, group.running.len()))
        .collect();
    assert_eq!(groups, [("3 CPU".to_owned(), 1, 0), ("4 CPU".to_owned(), 2, 0)]);
    assert!(explain::copy_of(&cluster, "odl").is_err());
}

#[test]
fn a_changed_request_takes_the_place_of_the_one_that_waits() {
    let given = given().node(node("n", "cpu=4", "")).queue(queue("q"));
    let given = given.app(app("old", "q").running("n", "cpu=2"));
    let cluster = given.app(app("x", "q").tasks(1, "cpu=3")).run();
    let verdict = |resources: &str| {
        let request = WaitingRequest::of(&cluster, "x").unwrap();
        let mut groups = request.spec().groups.clone();
        groups[0].resources = resources.parse().unwrap();
        request.fit(&groups).unwrap().verdict
    };
    assert_eq!(
        ["cpu=3", "cpu=2", "cpu=5"].map(verdict),
        [Verdict::Waits, Verdict::Starts, Verdict::Never]
    );
    assert!(WaitingRequest::of(&cluster, "old").is_err());
}
