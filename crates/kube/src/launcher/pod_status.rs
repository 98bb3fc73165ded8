//! Reads the state of a launched pod, which has one container, from its status.

use serde_json::Value;
use serde_json::value::RawValue;

use crate::client::request::sanitize_message;

pub(super) struct PodStatus {
    pub name: String,
    pub uid: String,
    pub node: String,
    pub state: TaskState,
    /// The message of its `DisruptionTarget` condition, which a preemption or a drain sets.
    pub disruption: Option<String>,
    pub is_terminating: bool,
}

pub(super) enum TaskState {
    /// Not yet running, with the scheduler's or the kubelet's reason if there is one.
    Waiting(Option<String>),
    Rejected(String),
    Running,
    /// The exit status, and the cause if the command did not exit by itself (`OOMKilled`, say).
    Ended(u8, Option<String>),
}

impl PodStatus {
    pub fn of(object: &RawValue) -> Self {
        let pod: Value = serde_json::from_str(object.get()).unwrap_or_default();
        let (metadata, status) = (&pod["metadata"], &pod["status"]);
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let condition = |name: &str, value: &str| {
            let mut all = status["conditions"].as_array()?.iter();
            all.find(|condition| condition["type"] == name && condition["status"] == value)
        };
        let container = &status["containerStatuses"][0]["state"];
        let state = match status["phase"].as_str() {
            Some("Running") => TaskState::Running,
            Some("Succeeded") => TaskState::Ended(0, None),
            Some("Failed") => {
                let end = &container["terminated"];
                let code = end["exitCode"].as_u64().and_then(|code| code.try_into().ok());
                let cause =
                    why(status).or_else(|| if end["reason"] == "Error" { None } else { why(end) });
                TaskState::Ended(code.filter(|&code| code > 0).unwrap_or(1), cause)
            }
            _ => match condition("PodScheduled", "False") {
                Some(scheduled) if scheduled["reason"] == "Rejected" => {
                    TaskState::Rejected(text(&scheduled["message"]))
                }
                Some(scheduled) => {
                    TaskState::Waiting(scheduled["message"].as_str().map(Into::into))
                }
                None if container["waiting"]["reason"] == "ContainerCreating" => {
                    TaskState::Waiting(None)
                }
                None => TaskState::Waiting(why(&container["waiting"])),
            },
        };
        Self {
            name: text(&metadata["name"]),
            uid: text(&metadata["uid"]),
            node: text(&pod["spec"]["nodeName"]),
            state,
            disruption: condition("DisruptionTarget", "True").and_then(why),
            is_terminating: metadata["deletionTimestamp"].is_string(),
        }
    }
}

/// The `message` of a status, a condition or a container state, else its `reason`.
fn why(part: &Value) -> Option<String> {
    let given = |field: &str| part[field].as_str().filter(|text| !text.is_empty());
    given("message").or(given("reason")).map(sanitize_message)
}
