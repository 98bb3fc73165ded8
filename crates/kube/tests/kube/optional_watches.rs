//! The kinds that the reader does without if it cannot read them.

use allot_core::explain::why;
use allot_kube::objects::kind::ObjectKind;
use allot_kube::watch_nodes;
use allot_model::report::Verdict;
use serde_json::json;

use crate::mock_api_server::{Behavior, MockApiServer, pod, serving};
use crate::support::{attached, names, next, until};

#[test]
fn a_refused_pod_is_reported_for_as_long_as_its_event_lasts() {
    let mock = serving(&["n1"]);
    // Where Jobs are read, an event about one that does not exist is stale.
    refuse(&mock, &["/jobs"], 403);
    let mut source = attached(&mock);
    let event = json!({
        "metadata": {"namespace": "ml", "name": "train.1"},
        "involvedObject": {"kind": "Job", "name": "train"},
        "reason": "FailedCreate",
        "message": "exceeded quota",
    });
    mock.change(|state| state.put("events", event));
    let reading = until(&mut source, |it| why(&it.state, "ml/train").is_ok());
    assert_eq!(why(&reading.state, "ml/train").unwrap().owner_message.unwrap(), "exceeded quota");
    mock.change(|state| state.delete("events", "train.1"));
    until(&mut source, |it| why(&it.state, "ml/train").is_err());
}

#[test]
fn without_permission_to_read_events_the_reading_has_a_note() {
    for denied in ["list events", "watch events"] {
        let mock = serving(&["n1"]);
        mock.change(|state| state.set_behavior(Behavior::Refuses(denied, 403)));
        let reading = next(&mut attached(&mock)).unwrap();
        assert_eq!(names(&reading.state, ""), ["n1"]);
        assert!(reading.notes.concat().starts_with("Allot may not list and watch events, so"));
    }
}

#[test]
fn another_scheduler_is_told_what_waiting_pods_demand() {
    let mock = serving(&["n1"]);
    let mut picky = pod("picky", "", "1");
    picky["spec"]["nodeSelector"] = json!({"pool": "b"});
    mock.change(|state| {
        [picky, pod("bound", "n1", "1")].into_iter().for_each(|it| state.put("pods", it))
    });
    let mut source = watch_nodes(mock.options()).unwrap();
    source.nodes().unwrap();
    let pods = source.pods();
    let (node, picky) = &pods["ml/picky"];
    assert_eq!((node, picky.constraints.selector.to_string()), (&None, "pool=b".into()));
    assert_eq!(pods["ml/bound"].0.as_deref(), Some("n1"));
}

fn refuse(mock: &MockApiServer, paths: &[&str], status: u16) {
    let refused = paths.iter().map(|&path| (path.to_owned(), status));
    mock.change(|state| state.refused_paths.extend(refused));
}

/// A server with a pod that mounts a claim, which does not exist.
fn with_a_claimless_pod() -> MockApiServer {
    let (mock, mut pod) = (serving(&["n1"]), pod("db", "", "1"));
    pod["spec"]["volumes"] = json!([{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]);
    mock.change(|state| state.put("pods", pod));
    mock
}

#[test]
fn forbidden_kinds_share_one_note_and_are_read_once_they_are_granted() {
    let mock = with_a_claimless_pod();
    let optional = ObjectKind::ALL.into_iter().filter(|kind| kind.is_optional());
    refuse(&mock, &Vec::from_iter(optional.map(ObjectKind::resource)), 403);
    let mut source = attached(&mock);
    let reading = next(&mut source).unwrap();
    let [note] = &reading.notes[..] else { panic!("{:?}", reading.notes) };
    let start = "Allot may not list and watch namespaces, resourcequotas, limitranges and 23 more";
    assert!(note.starts_with(start) && note.contains("read-only.yaml"), "{note}");
    assert_eq!(why(&reading.state, "ml/db").unwrap().verdict, Verdict::Unknown);

    mock.change(|state| state.refused_paths.clear());
    let reading = until(&mut source, |reading| reading.notes.is_empty());
    let answer = why(&reading.state, "ml/db").unwrap();
    assert!(answer.summary.contains("`data`") && answer.verdict != Verdict::Unknown, "{answer:?}");
    assert_eq!(mock.count("GET list pods"), 1);
}

#[test]
fn a_kind_that_is_not_served_needs_no_note_though_it_is_forbidden_too() {
    let mock = serving(&["n1"]);
    refuse(&mock, &["clusterresourcequotas"], 403);
    refuse(&mock, &["quota.openshift.io", "resource.k8s.io"], 404);
    assert_eq!(next(&mut attached(&mock)).unwrap().notes, [""; 0]);
}

#[test]
fn an_older_version_of_a_kind_is_read_if_the_newest_is_not_served() {
    let mock = serving(&["n1"]);
    refuse(&mock, &["resource.k8s.io/v1/", "resource.k8s.io/v1beta2/"], 404);
    next(&mut attached(&mock)).unwrap();
    let requests = ["list", "watch"].map(|verb| mock.count(&format!("GET {verb} resourceslices")));
    assert_eq!(requests, [3, 1]);
}

#[test]
fn an_optional_kind_that_fails_fails_no_reading_and_renews_no_credentials() {
    for status in [401, 500] {
        let mock = with_a_claimless_pod();
        refuse(&mock, &["persistentvolumeclaims"], status);
        let mut source = attached(&mock);
        let reading = next(&mut source).unwrap();
        let start = "Allot cannot read persistentvolumeclaims, so";
        assert!(reading.notes.concat().starts_with(start), "{:?}", reading.notes);
        mock.change(|state| state.refused_paths.clear());
        until(&mut source, |reading| reading.notes.is_empty());
        assert_eq!(mock.count("GET watch nodes"), 1);
    }
}

#[test]
fn the_manifest_and_the_chart_grant_every_kind_that_is_watched() {
    let mock = serving(&["n1"]);
    next(&mut attached(&mock)).unwrap();
    let requests = mock.requests();
    for rules in [
        include_str!("../../../../deploy/kubernetes/read-only.yaml"),
        include_str!("../../../../deploy/helm/allot/templates/rbac.yaml"),
    ] {
        let words: Vec<_> = rules.split(|letter: char| !letter.is_alphabetic()).collect();
        for resource in requests.iter().filter_map(|request| request.strip_prefix("GET watch ")) {
            assert!(words.contains(&resource), "{resource}");
        }
    }
}
