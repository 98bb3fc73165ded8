//! `/admin/config`: the whole configuration as one file, to edit or to paste over.

use allot_model::Params;
use allot_model::admin::Edit;
use allot_model::report::Configuration;
use leptos::prelude::*;

use super::Visit;
use super::change::Deed;
use super::widgets::change_form;
use crate::components::form::{Field, Filled, actions, hidden_fields};
use crate::components::layout::*;
use crate::components::text_area::text_area;
use crate::ssr::form_reader::Fields;

pub const FIELD: &str = "file";

pub fn read(fields: &mut Fields<'_>) -> Option<Edit> {
    // Not the trimmed text, in which the lines of an error would be others.
    let text = fields.values.get(FIELD).unwrap_or_default().replace("\r\n", "\n");
    fields.require(FIELD, |_| Ok::<_, String>(Edit::Apply { name: "the file".into(), text }))
}

pub fn page(visit: &Visit, now: &Configuration) -> AnyView {
    let values = visit
        .sent()
        .cloned()
        .unwrap_or_else(|| Params::default().with(FIELD, &now.text).with("base", now.version));
    let filled = Filled { values: &values, ..visit.filled() };
    let hint = "Edit it, or paste a whole allot.yaml, capacity-scheduler.xml or queues.yaml over it. \
                Queues that it leaves out drain. What admins have set on nodes stays.";
    let content = all([
        block("fields whole-file", [text_area(&filled, Field::text(FIELD, "File", ""), hint)]),
        hidden_fields(&values.only(&["base"])),
        actions("Preview", true, muted("Nothing changes until you apply it.")),
    ]);
    let version = link(super::history::url(now.version), format!("Version {}", now.version));
    let form = change_form("form", "/admin/config", Deed::Config, content);
    card("Partitions, queues and policies", version, [form])
}
