//! Completed and rejected applications, which are read seldom.

use allot_model::report::AppState;
use allot_sources::yunikorn::YuniKorn;
use serde_json::json;

use crate::support::*;

#[test]
fn they_are_not_read_again_at_once_and_stay_listed() {
    let (mut scheduler, mut reader) = (MockYuniKorn::captured(), YuniKorn::new(None));
    for _ in 0..3 {
        let cluster = scheduler.read_by(&mut reader, None).state;
        let states = ["report", "pretrain"].map(|id| app(&cluster, id).app.state);
        assert_eq!(states, [AppState::Finished, AppState::Rejected]);
    }
    let times = |end: &str| scheduler.asked.iter().filter(|path| path.ends_with(end)).count();
    assert_eq!(["active", "completed", "rejected"].map(times), [3, 1, 1]);
}

#[test]
fn a_list_that_fails_or_is_too_long_is_a_note() {
    let mut scheduler = MockYuniKorn::captured();
    scheduler.failures.insert(format!("{PARTITION}/applications/completed"), 503);
    *scheduler.reply("applications/rejected") = json!({"hello": "world"});
    let reading = scheduler.read(None);
    assert_queues_agree(&reading.state);
    assert_noted(&reading.notes, "Some completed applications may be missing");
    assert_noted(&reading.notes, "Some rejected applications may be missing");

    let mut scheduler = MockYuniKorn::captured();
    let ended = |time| json!({"applicationID": format!("a{time}"), "applicationState": "Completed", "submissionTime": time});
    *scheduler.reply("applications/completed") = (0..20_001).map(ended).collect();
    let reading = scheduler.read(None);
    assert_noted(&reading.notes, "Only the latest 20,000 completed");
    assert_eq!(app(&reading.state, "a20000").app.state, AppState::Finished);
}

#[test]
fn an_application_that_ends_between_two_lists_ends_once() {
    let (mut scheduler, mut reader) = (MockYuniKorn::captured(), YuniKorn::new(None));
    let mut before = scheduler.read_by(&mut reader, None).state;
    let active = scheduler.reply("applications/active").as_array_mut().unwrap();
    active.retain(|app| app["applicationID"] != "finetune");
    let mut messages = Vec::new();
    for _ in 0..3 {
        let after = scheduler.read_by(&mut reader, None).state;
        assert_eq!(app(&after, "finetune").app.state, AppState::Finished);
        let events = after.events_since(&before, Default::default());
        messages.extend(events.into_iter().map(|event| event.message));
        before = after;
    }
    assert!(matches!(&messages[..], [only] if only.ends_with("finished")), "{messages:?}");
}
