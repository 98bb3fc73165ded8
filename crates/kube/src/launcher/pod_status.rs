//! What a pod's status says of its one container.

use serde_json::Value;
use serde_json::value::RawValue;

use crate::client::request::sanitize_message;

pub(super) struct PodStatus {
    pub name: String,
    pub uid: String,
    pub node: String,
    pub state: TaskState,
    /// Why the cluster takes it away, if it does: a preemption, say, or a drain.
    pub disruption: Option<String>,
    pub is_terminating: bool,
}

pub(super) enum TaskState {
    /// With the reason, if one is given.
    Waiting(Option<String>),
    Rejected(String),
    Running,
    /// With its exit status, and the cause if that is not the command's own.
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

/// The message of a status or a state, else its reason.
fn why(part: &Value) -> Option<String> {
    let given = |field: &str| part[field].as_str().filter(|text| !text.is_empty());
    given("message").or(given("reason")).map(sanitize_message)
}
