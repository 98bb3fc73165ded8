//! The pages between an admin's form and its confirmation: the preview, and the notice of a
//! conflict.

use super::history::{self, MAX_SENTENCES};
use super::{AdminRequest, FormStep, changed_bars, diff, post_form, sentences};
use crate::pages::what_if::server::impact;
use crate::prelude::*;

const MAX_NODES: usize = 20;

/// A form that posts `values` on to the `next` step, with a button that goes back to editing them.
fn step_form(
    request: &AdminRequest,
    values: &Params,
    fields: AnyView,
    next: Option<(FormStep, &'static str)>,
) -> AnyView {
    let page = request.page_url.url();
    let back = links::href(FormStep::Edit.url(&page));
    let back = view! { <button class="button" formaction=back>"Back"</button> }.into_any();
    let (step, buttons) = match next {
        Some((step, words)) => (step, actions(words, true, back)),
        None => (FormStep::Edit, block("actions", [back])),
    };
    post_form("form", step.url(&page), all([fields, hidden_fields(values), buttons]))
}

/// `values` without the parameters that an earlier preview added.
fn without_preview_params(values: &Params) -> Params {
    changed_bars::PARAMETERS.iter().fold(values.clone(), |values, name| values.without(name))
}

pub fn preview(request: &AdminRequest, values: &Params, preview: &Preview) -> AnyView {
    let Preview { base, changed, difference, outcome: impact } = preview;
    if !changed {
        let idle = notice("info", "Everything is so already. There is nothing to apply.");
        return card("Preview", nothing(), [idle, step_form(request, values, nothing(), None)]);
    }
    let lead = note("It would go into the history as");
    let what = block("pad lead", [lead, sentences(&impact.changes, MAX_SENTENCES)]);
    let form_state = FormState { values, errors: &[] };
    let comment = form_state.input("comment", "Comment", "optional", "Why, for the history.");
    let moved = changed_bars::changed_by(impact);
    let carried = without_preview_params(values).without("comment").with("base", base);
    let carried = moved.iter().fold(carried, |all, (name, value)| all.plus(name, value));
    let fields = all([what, block("pad comment", [comment])]);
    let form = step_form(request, &carried, fields, Some((FormStep::Apply, "Apply")));
    let nodes = &difference.nodes[..difference.nodes.len().min(MAX_NODES)];
    let rest = difference.node_count.saturating_sub(nodes.len() as u64);
    let rest = when(rest > 0, || block("pager", [muted(format!("And {} more", integer(rest)))]));
    let remark = muted(format!("Tried on a copy of version {base}. Nothing has changed yet."));
    all([
        card("Preview", remark, [form]),
        impact::totals(impact),
        diff::config_card(difference),
        diff::node_card(request.cluster(), nodes, difference.node_count, None, rest),
        impact::details(impact, None),
    ])
}

pub fn outdated(
    request: &AdminRequest,
    values: &Params,
    cause: &str,
    later: &VersionList,
) -> AnyView {
    let words = format!("Nothing was changed. {cause}");
    let again = without_preview_params(values).with("base", later.total);
    let advice =
        "What you typed is kept. A new preview shows what it would do to the version in force.";
    let form = step_form(request, &again, nothing(), Some((FormStep::Preview, "Preview again")));
    all([
        view! { <p class="callout warn" role="alert">{words}</p> }.into_any(),
        card("Changed meanwhile", muted(advice), [history::version_table(later, None), form]),
    ])
}

/// The confirmation of a change that made no version, or came with notes.
pub fn applied_with_notes(request: &AdminRequest, values: &Params, applied: &Applied) -> AnyView {
    let lead = if applied.changed { "Applied. " } else { "Everything was so already. " };
    let version = link(history::url(applied.version), format!("Version {}", applied.version));
    let notes = applied.notes.iter().map(|note| notice("warn", note));
    all([
        view! { <p class="callout good" role="status">{lead} {version} " is in force."</p> }
            .into_any(),
        all(notes),
        block("card pad", [sentences(&applied.changes, MAX_SENTENCES)]),
        changed_bars::cards(values, request.cluster(), None),
    ])
}
