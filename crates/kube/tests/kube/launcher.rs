//! A command run as pods.

use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use allot_kube::launcher::{Launch, LaunchEvent, LaunchOptions, LaunchResult};
use allot_model::body::{Application, TaskRequest};
use serde_json::{Value, json};

use crate::mock_api_server::{Behavior, MockApiServer, TEST_TIMEOUT, allot_pod};

struct TestLaunch {
    launch: Launch,
    progress: Receiver<LaunchEvent>,
    /// Every event but the last, as text.
    output: Vec<String>,
}

fn options(mock: &MockApiServer, count: u32) -> LaunchOptions {
    let tasks = vec![TaskRequest { count: Some(count), ..TaskRequest::default() }];
    LaunchOptions {
        kube: mock.options(),
        namespace: Some("ml".into()),
        scheduler: "allot".into(),
        app: Application { id: "job".into(), tasks, ..Application::default() },
        ..LaunchOptions::default()
    }
}

impl TestLaunch {
    fn start(options: LaunchOptions) -> Self {
        let (notify, progress) = channel();
        let launch = Launch::start(options, move |it| notify.send(it).unwrap_or_default()).unwrap();
        Self { launch, progress, output: Vec::new() }
    }

    #[track_caller]
    fn next(&mut self) -> Option<LaunchResult> {
        self.output.push(match self.progress.recv_timeout(TEST_TIMEOUT).unwrap() {
            LaunchEvent::Note(text) | LaunchEvent::Warning(text) => text,
            LaunchEvent::Output(index, line) => {
                format!("[{index}] {}", String::from_utf8_lossy(&line))
            }
            LaunchEvent::Ended(ending) => return Some(ending),
        });
        None
    }

    #[track_caller]
    fn until(&mut self, text: &str) {
        while !self.output.iter().any(|it| it.contains(text)) {
            assert_eq!(self.next(), None, "{:?}", self.output);
        }
    }

    fn end(&mut self) -> LaunchResult {
        std::iter::repeat_with(|| self.next()).flatten().next().unwrap()
    }
}

#[track_caller]
fn patch(mock: &MockApiServer, pod: &str, patch: Value) {
    mock.until(|state| state.get("pods", pod));
    mock.change(|state| state.patch("pods", pod, patch));
}

fn unscheduled(reason: &str, message: &str) -> Value {
    let condition =
        json!({"type": "PodScheduled", "status": "False", "reason": reason, "message": message});
    json!({"status": {"conditions": [condition]}})
}

fn on_node(phase: &str, status: u8, log: Option<&str>) -> Value {
    let statuses = json!([{"state": {"terminated": {"exitCode": status, "reason": "Error"}}}]);
    json!({"spec": {"nodeName": "n1"}, "status": {"phase": phase, "containerStatuses": statuses}, "log": log})
}

#[test]
fn pods_request_what_the_launch_was_given_and_are_deleted_when_it_stops() {
    let mock = MockApiServer::start();
    mock.change(|state| {
        state.put(
            "pods",
            allot_pod("other", json!({"metadata": {"labels": {"allot/application": "job"}}})),
        )
    });
    let mut options = options(&mock, 2);
    options.command = vec!["echo".into(), "$(HOME) $$".into()];
    (options.app.queue, options.app.gang) = ("root.a".parse().ok(), true);
    let tasks = &mut options.app.tasks[0];
    tasks.resources =
        [("cpu", "2"), ("nvidia.com/gpu", "1")].map(|(k, v)| (k.parse().unwrap(), v.into())).into();
    tasks.partition = ["gpu", "cpu"].map(|it| it.parse().unwrap()).into();
    (tasks.selector, tasks.tolerations) =
        ("cores>8".parse().unwrap(), vec!["gpu:NoSchedule".into()]);
    let mut launched = TestLaunch::start(options);
    launched.until("Made 2 pods for ml/job.");

    let pod = mock.get("pods", "job-1").unwrap();
    let required = "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms";
    for (place, expected) in [
        ("/metadata/annotations", json!({"allot/queue": "root.a", "allot/partition": "gpu,cpu"})),
        ("/metadata/labels/allot~1gang-size", json!("2")),
        ("/spec/schedulerName", json!("allot")),
        ("/spec/restartPolicy", json!("Never")),
        ("/spec/containers/0/command", json!(["echo", "$$(HOME) $$$$"])),
        ("/spec/containers/0/resources/limits", json!({"nvidia.com/gpu": "1"})),
        ("/spec/containers/0/env/2", json!({"name": "ALLOT_TASK_INDEX", "value": "1"})),
        (
            "/spec/tolerations",
            json!([{"key": "gpu", "operator": "Exists", "value": null, "effect": "NoSchedule"}]),
        ),
        (
            required,
            json!([{"matchExpressions": [{"key": "cores", "operator": "Gt", "values": ["8"]}]}]),
        ),
    ] {
        assert_eq!(pod.pointer(place), Some(&expected), "{place}");
    }
    launched.launch.stop();
    assert_eq!(launched.end(), LaunchResult::Stopped);
    assert_eq!(
        ["job-0", "job-1", "other"].map(|it| mock.get("pods", it).is_some()),
        [false, false, true]
    );
}

#[test]
fn a_launch_reports_waits_and_logs_and_ends_with_the_first_failure() {
    let mock = MockApiServer::start();
    let mut launched = TestLaunch::start(options(&mock, 2));
    for why in ["No room.", "Over quota."] {
        patch(&mock, "job-0", unscheduled("Waiting", why));
        launched.until(&format!("Task 0 waits: {why}"));
    }
    let start = "2030-01-01T00:00:00.1Z one\n2030-01-01T00:00:00.1Z two\n";
    patch(&mock, "job-0", on_node("Running", 0, Some(start)));
    launched.until("[0] two");
    patch(&mock, "job-1", on_node("Failed", 3, None));
    launched.until("task 1 on n1 ended with status 3");
    patch(
        &mock,
        "job-0",
        on_node("Failed", 4, Some(&format!("{start}2030-01-01T00:00:00.2Z three"))),
    );
    assert_eq!(launched.end(), LaunchResult::Finished(3));
    let lines: Vec<_> = launched.output.iter().filter(|it| it.starts_with('[')).collect();
    assert_eq!(lines, ["[0] one\n", "[0] two\n", "[0] three"]);
    let warning = "cannot read the log of task 1: there is no kubelet";
    assert_eq!(launched.output.iter().filter(|it| *it == warning).count(), 1);
    assert_eq!(mock.calls("DELETE pods").len(), 2);
}

#[test]
fn a_pod_that_is_evicted_is_made_again() {
    let mock = MockApiServer::start();
    let mut launched = TestLaunch::start(options(&mock, 1));
    patch(&mock, "job-0", on_node("Running", 0, Some("")));
    launched.until("Task 0 runs on n1.");
    let evicted = json!([{"type": "DisruptionTarget", "status": "True", "message": "evicting"}]);
    patch(&mock, "job-0", json!({"status": {"conditions": evicted}}));
    mock.change(|state| state.delete("pods", "job-0"));
    patch(&mock, "job-0-2", on_node("Succeeded", 0, Some("")));
    assert_eq!(launched.end(), LaunchResult::Finished(0));
    launched.until("will run again: evicting");
}

#[test]
fn a_launch_that_fails_says_why_and_leaves_no_pod() {
    type Disruption = fn(&MockApiServer);
    let cases: [(Disruption, &str); 2] = [
        (
            |mock| patch(mock, "job-1", unscheduled("Rejected", "Too big.")),
            "task 1 was rejected: Too big.",
        ),
        (|mock| mock.change(|state| state.delete("pods", "job-1")), "the pod job-1 was deleted"),
    ];
    for (disrupt, expected) in cases {
        let mock = MockApiServer::start();
        let mut launched = TestLaunch::start(options(&mock, 2));
        launched.until("Made");
        disrupt(&mock);
        assert_eq!(launched.end(), LaunchResult::Failed(expected.into()));
        assert_eq!(mock.get("pods", "job-0"), None);
    }
    let mock = MockApiServer::start();
    mock.change(|state| state.put("pods", allot_pod("job-1", json!({}))));
    let ending = TestLaunch::start(options(&mock, 2)).end();
    assert!(
        matches!(&ending, LaunchResult::Failed(why) if why.starts_with("the id `job` is in use")),
        "{ending:?}"
    );
    assert_eq!(["job-0", "job-1"].map(|it| mock.get("pods", it).is_some()), [false, true]);
}

#[test]
fn a_launch_times_out_and_reports_pods_that_it_cannot_delete() {
    let mock = MockApiServer::start();
    mock.change(|state| state.set_behavior(Behavior::Refuses("DELETE", 403)));
    let timeout = Some(Duration::from_millis(100));
    let mut launched = TestLaunch::start(LaunchOptions { timeout, ..options(&mock, 1) });
    assert!(
        matches!(launched.end(), LaunchResult::Failed(why) if why.starts_with("gave up after waiting"))
    );
    launched.until("kubectl delete pods -n ml -l allot/run=");
}
