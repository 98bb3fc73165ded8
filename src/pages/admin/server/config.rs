//! `/admin/config`: the whole configuration as one file, to edit or to paste over.

use std::convert::Infallible;

use allot_model::admin::Edit;

use super::{AdminAction, AdminRequest, change_form};
use crate::prelude::*;

pub const FIELD: &str = "file";

pub fn read(fields: &mut FormReader) -> Option<Edit> {
    // The untrimmed text, so that an error's line numbers match what the admin typed.
    let text = fields.values.get(FIELD).unwrap_or_default().replace("\r\n", "\n");
    fields.require(FIELD, |_| Ok::<_, Infallible>(Edit::Apply { name: "the file".into(), text }))
}

pub fn page(request: &AdminRequest, now: &Configuration) -> AnyView {
    let current = || param(FIELD, &now.text).with("base", now.version);
    let values = request.sent().cloned().unwrap_or_else(current);
    let form_state = FormState { values: &values, ..request.form_state() };
    let hint = "Edit it, or paste a whole allot.yaml, capacity-scheduler.xml or queues.yaml over it. \
                Queues that it leaves out drain. What admins have set on nodes stays.";
    let content = all([
        block("fields whole-file", [text_area(&form_state, Field::text(FIELD, "File", ""), hint)]),
        hidden_fields(&values.only(&["base"])),
        actions("Preview", true, muted("Nothing changes until you apply it.")),
    ]);
    let version = link(super::history::url(now.version), format!("Version {}", now.version));
    let form = change_form("form", "/admin/config", AdminAction::Config, content);
    card("Partitions, queues and policies", version, [form])
}
