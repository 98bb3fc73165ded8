//! The form fields that describe an application of identical tasks, on `/submit` and `/fit`.

#[cfg(feature = "ssr")]
pub mod server;

use crate::prelude::*;

/// The cluster's leaf queues, partitions and resources, for fields to suggest.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FieldChoices {
    pub queues: Vec<String>,
    pub partitions: Vec<String>,
    pub resources: Vec<String>,
}

/// A link to `/submit`, with `values` filled in.
pub fn submit_button(values: &Params) -> AnyView {
    button_link(values.url("/submit"), "Submit work")
}

pub fn work_fields(form_state: &FormState, choices: &FieldChoices) -> AnyView {
    let field = |name, label, placeholder, hint: &str, choices: &[String]| {
        form_state.field(Field::text(name, label, placeholder), hint, choices)
    };
    let resources = match choices.resources.join(", ") {
        names if names.is_empty() => "For each task, such as cpu=2, memory=4Gi.".into(),
        names => format!("For each task, such as cpu=2, memory=4Gi. The nodes have {names}."),
    };
    let gang = Field::checkbox("gang", "Gang");
    let queue_hint = "A leaf queue. Placement rules may choose it.";
    all([
        field("queue", "Queue", "", queue_hint, &choices.queues),
        field("partition", "Partition", "the queue's default", "", &choices.partitions),
        field("resources", "Resources", "", &resources, &[]),
        field("count", "Count", "1", "How many tasks.", &[]),
        field("selector", "Selector", "any node", "Such as zone in (a,b), !spot.", &[]),
        field("tolerations", "Tolerations", "none", "Taints, such as spot, gpu=a100.", &[]),
        field("priority", "Priority", "0", "Higher goes first in its queue.", &[]),
        field("duration", "Duration", "for ever", "Of each task, such as 90s or 1h30m.", &[]),
        field("user", "User", "unknown", "For user limits and placement rules.", &[]),
        form_state.field(gang, "All tasks start together, or none does.", &[]),
    ])
}
