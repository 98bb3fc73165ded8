//! The kinds that the reader does without if they are forbidden.

use allot_core::explain::why;
use allot_kube::watch_nodes;
use serde_json::json;

use crate::mock_api_server::{Behavior, pod, serving};
use crate::support::{attached, names, next, until};

#[test]
fn a_refused_pod_is_reported_for_as_long_as_its_event_lasts() {
    let mock = serving(&["n1"]);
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
        assert!(reading.notes.concat().starts_with("Left out events, which Allot may not"));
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
    let demands = source.demands().into_iter().map(|(pod, it)| format!("{pod} {}", it.selector));
    assert_eq!(demands.collect::<Vec<_>>(), ["ml/picky pool=b"]);
}
