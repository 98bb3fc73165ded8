//! Lists, watches, and what becomes of a reading when they break.

use allot_core::query;
use allot_kube::watch_nodes;
use allot_model::query::Paging;
use serde_json::json;

use crate::mock_api_server::{Behavior, Expiry, node, pod, serving};
use crate::support::{attached, names, next, until, until_error};

#[test]
fn a_list_goes_on_past_an_empty_page_and_only_reads() {
    let mock = serving(&["n1", "n2", "n3", "n4", "n5"]);
    let reading = next(&mut attached(&mock)).unwrap();
    assert_eq!(names(&reading.state, ""), ["n1", "n2", "n3", "n4", "n5"]);
    assert_eq!(reading.version.as_deref(), Some("1.34.3"));
    assert_eq!(mock.count("GET list nodes next page"), 4);
    assert!(mock.requests().iter().all(|request| request.starts_with("GET ")));
}

#[test]
fn the_bound_pods_of_a_daemon_set_are_one_group() {
    let mock = serving(&["n1", "n2", "n3"]);
    for (target, bound) in [("n1", "n1"), ("n2", "n2"), ("n3", "")] {
        let mut pod = pod(&format!("agent-{target}"), bound, "1");
        let field = json!({"key": "metadata.name", "operator": "In", "values": [target]});
        pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
            json!({"nodeSelectorTerms": [{"matchFields": [field]}]});
        pod["metadata"]["ownerReferences"] =
            json!([{"kind": "DaemonSet", "name": "agent", "controller": true}]);
        mock.change(|state| state.put("pods", pod));
    }
    let cluster = next(&mut attached(&mock)).unwrap().state;
    let groups = query::app(&cluster, "ml/agent", Paging::ALL).unwrap().groups;
    let counts = groups.iter().map(|group| (group.running, group.pending, group.eligible_nodes));
    assert_eq!(counts.collect::<Vec<_>>(), [(2, 0, 3), (0, 1, 1)]);
}

#[test]
fn a_dropped_watch_resumes_with_no_list() {
    let mock = serving(&["n1", "n2"]);
    let mut source = attached(&mock);
    next(&mut source).unwrap();
    mock.change(|state| state.put("nodes", node("n1", "b")));
    until(&mut source, |reading| names(&reading.state, "pool=b") == ["n1"]);

    mock.change(|state| {
        state.drop_watches();
        state.delete("nodes", "n2");
    });
    until(&mut source, |reading| names(&reading.state, "") == ["n1"]);
    assert_eq!(mock.count("GET list nodes"), 1);
}

#[test]
fn a_bookmark_keeps_a_quiet_watch_from_expiring() {
    let mock = serving(&["n1"]);
    let mut source = attached(&mock);
    next(&mut source).unwrap();
    mock.change(|state| state.record("nodes", "BOOKMARK", json!({})));
    // Time for the bookmark to arrive: with no change, a reading takes a few seconds.
    next(&mut source).unwrap();
    mock.change(|state| {
        state.expire_history(Expiry::AsStatus);
        state.drop_watches();
        state.put("nodes", node("n2", "a"));
    });
    until(&mut source, |_| mock.count("GET list pods") == 2);
    until(&mut source, |reading| names(&reading.state, "") == ["n1", "n2"]);
    assert_eq!(mock.count("GET list nodes"), 1);
}

#[test]
fn expired_history_is_listed_again_and_a_stop_is_an_error_not_zeros() {
    let mock = serving(&["n1", "n2", "n3", "n4", "n5"]);
    let mut source = attached(&mock);
    let mut expected = names(&next(&mut source).unwrap().state, "");
    for expiry in [Expiry::AsStatus, Expiry::AsEvent] {
        let (before, gone) = (expected.clone(), expected.remove(0));
        mock.change(|state| {
            state.drop_watches();
            state.delete("nodes", &gone);
            state.expire_history(expiry);
        });
        until(&mut source, |reading| {
            let nodes = names(&reading.state, "");
            assert!(nodes == before || nodes == expected, "{expiry:?}: a part, {nodes:?}");
            nodes == expected
        });
    }
    assert_eq!(mock.count("GET list nodes"), 3);

    mock.change(|state| state.set_behavior(Behavior::Stopped));
    let error = until_error(&mut source);
    assert!(error.message.contains(&mock.address.to_string()), "{error}");
    assert!(next(&mut source).is_err());

    mock.change(|state| {
        state.delete("nodes", "n3");
        state.set_behavior(Behavior::Normal);
    });
    until(&mut source, |reading| names(&reading.state, "") == ["n4", "n5"]);
}

#[test]
fn a_list_that_fails_halfway_gives_no_reading() {
    let mock = serving(&["n1", "n2", "n3"]);
    mock.change(|state| state.set_behavior(Behavior::Refuses("next page", 503)));
    let mut source = attached(&mock);
    let error = next(&mut source).unwrap_err();
    assert!(error.message.ends_with("503 Service Unavailable when asked to list nodes"), "{error}");
    mock.change(|state| state.set_behavior(Behavior::Normal));
    assert_eq!(names(&until(&mut source, |_| true).state, ""), ["n1", "n2", "n3"]);
}

#[test]
fn a_server_that_goes_silent_is_noticed() {
    let mock = serving(&["n1"]);
    let mut source = attached(&mock);
    next(&mut source).unwrap();
    mock.change(|state| state.set_behavior(Behavior::Silent));
    let error = until_error(&mut source);
    assert!(error.message.contains("does not answer in time"), "{error}");
    mock.change(|state| state.set_behavior(Behavior::Normal));
    assert_eq!(names(&until(&mut source, |_| true).state, ""), ["n1"]);
}

#[test]
fn a_malformed_object_is_left_out_until_it_is_mended() {
    let mock = serving(&["n1"]);
    mock.change(|state| {
        state.put("nodes", json!({"metadata": {"name": "n2", "labels": ["pool"]}}));
        state.put("pods", pod("greedy", "n1", "lots"));
    });
    let mut source = attached(&mock);
    let reading = next(&mut source).unwrap();
    assert_eq!(names(&reading.state, ""), ["n1"]);
    let [first, second] = reading.notes.as_slice() else { panic!("{:?}", reading.notes) };
    assert_eq!(first, "Left out Node `n2`: a field has the wrong type.");
    assert!(second.starts_with("Left out Pod `greedy`: cpu: "), "{second}");

    mock.change(|state| {
        state.put("nodes", node("n2", "a"));
        state.delete("pods", "greedy");
    });
    assert_eq!(names(&until(&mut source, |it| it.notes.is_empty()).state, ""), ["n1", "n2"]);
}

#[test]
fn nodes_alone_need_no_other_permission() {
    let mock = serving(&["n1", "n2", "n3"]);
    mock.change(|state| state.set_behavior(Behavior::Refuses("pods", 403)));
    let nodes = watch_nodes(mock.options()).unwrap().nodes().unwrap();
    assert_eq!(nodes.iter().map(|node| &node.name).collect::<Vec<_>>(), ["n1", "n2", "n3"]);
}

#[test]
fn a_429_repeats_only_its_own_page() {
    let mock = serving(&["n1", "n2", "n3"]);
    mock.change(|state| state.set_behavior(Behavior::ThrottlesOnce("nodes next page")));
    assert_eq!(names(&next(&mut attached(&mock)).unwrap().state, ""), ["n1", "n2", "n3"]);
    assert_eq!((mock.count("GET list nodes"), mock.count("GET list nodes next page")), (1, 3));
}

#[test]
fn a_server_that_keeps_answering_429_is_reported() {
    let mock = serving(&["n1"]);
    mock.change(|state| state.set_behavior(Behavior::Refuses("watch nodes", 429)));
    let error = next(&mut attached(&mock)).unwrap_err();
    assert!(error.message.ends_with("429 Too Many Requests when asked to watch nodes"), "{error}");
}

#[test]
fn one_kinds_expired_watch_leaves_the_others_open() {
    let mock = serving(&["n1"]);
    let mut source = attached(&mock);
    next(&mut source).unwrap();
    mock.change(|state| {
        state.set_behavior(Behavior::Holds("list limitranges"));
        state.record("limitranges", "ERROR", json!({"kind": "Status", "code": 410}));
    });
    mock.until(|state| {
        (state.requests.iter().filter(|made| *made == "GET list limitranges").count() == 2)
            .then_some(())
    });
    mock.change(|state| {
        state.put("nodes", node("n2", "a"));
        state.set_behavior(Behavior::Normal);
    });
    until(&mut source, |reading| {
        mock.count("GET watch limitranges") == 2 && names(&reading.state, "") == ["n1", "n2"]
    });
    assert_eq!((mock.count("GET watch nodes"), mock.count("GET watch pods")), (1, 1));
}
