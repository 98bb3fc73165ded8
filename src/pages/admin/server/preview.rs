//! What stands between a form and its confirmation: the preview, or the news that it is outdated.

use allot_model::report::{Applied, Preview, VersionList};
use allot_model::{Params, format};
use leptos::prelude::*;

use super::change::Step;
use super::history::{self, MOST_SENTENCES};
use super::widgets::{post_form, sentences};
use super::{Visit, changed_bars, diff};
use crate::components::form::{Field, Filled, actions, hidden_fields};
use crate::components::layout::*;
use crate::links;
use crate::pages::what_if::server::impact;

const MOST_NODES: usize = 20;

/// Sends `values` on to `step`, or back to their form.
fn onward(
    visit: &Visit,
    values: &Params,
    fields: AnyView,
    next: Option<(Step, &'static str)>,
) -> AnyView {
    let page = visit.address.url();
    let back = links::here(Step::Edit.url(&page));
    let back = view! { <button class="button" formaction=back>"Back"</button> }.into_any();
    let (step, buttons) = match next {
        Some((step, words)) => (step, actions(words, true, back)),
        None => (Step::Edit, block("actions", [back])),
    };
    post_form("form", step.url(&page), all([fields, hidden_fields(values), buttons]))
}

/// `values`, less what an earlier preview has added to them.
fn as_typed(values: &Params) -> Params {
    changed_bars::PARAMETERS.iter().fold(values.clone(), |values, name| values.without(name))
}

pub fn preview(visit: &Visit, values: &Params, preview: &Preview) -> AnyView {
    let Preview { base, changed, difference: differs, outcome: follows } = preview;
    if !changed {
        let idle = callout("info", text("Everything is so already. There is nothing to apply."));
        return card("Preview", nothing(), [idle, onward(visit, values, nothing(), None)]);
    }
    let lead = span("note", text("It would go into the history as"));
    let what = block("pad lead", [lead, sentences(&follows.changes, MOST_SENTENCES)]);
    let comment = Filled { values, faults: &[] }.field(
        Field::text("comment", "Comment", "optional"),
        "Why, for the history.",
        &[],
    );
    let moved = changed_bars::moved_by(follows);
    let carried = as_typed(values).without("comment").with("base", base);
    let carried = moved.iter().fold(carried, |all, (name, value)| all.plus(name, value));
    let form = onward(
        visit,
        &carried,
        all([what, block("pad comment", [comment])]),
        Some((Step::Apply, "Apply")),
    );
    let nodes = &differs.nodes[..differs.nodes.len().min(MOST_NODES)];
    let rest = differs.node_count.saturating_sub(nodes.len() as u64);
    let rest = when(rest > 0, || {
        block("pager", [muted(format!("And {} more", format::integer(rest.into())))])
    });
    all([
        card(
            "Preview",
            muted(format!("Tried on a copy of version {base}. Nothing has changed yet.")),
            [form],
        ),
        impact::totals(follows),
        diff::config_card(differs),
        diff::node_card(visit.cluster(), nodes, differs.node_count, rest),
        impact::details(follows),
    ])
}

pub fn outdated(visit: &Visit, values: &Params, cause: &str, later: &VersionList) -> AnyView {
    let words = format!("Nothing was changed. {cause}");
    let again = as_typed(values).with("base", later.total);
    let advice =
        "What you typed is kept. A new preview shows what it would do to the version in force.";
    let form = onward(visit, &again, nothing(), Some((Step::Preview, "Preview again")));
    all([
        view! { <p class="callout warn" role="alert">{words}</p> }.into_any(),
        card("Changed meanwhile", muted(advice), [history::version_table(later), form]),
    ])
}

/// The confirmation of a change that made no version, or came with notes.
pub fn noted(visit: &Visit, values: &Params, applied: &Applied) -> AnyView {
    let lead = if applied.changed { "Applied. " } else { "Everything was so already. " };
    let version = link(history::url(applied.version), format!("Version {}", applied.version));
    let notes = applied.notes.iter().map(|note| callout("warn", text(note)));
    all([
        view! { <p class="callout good" role="status">{lead} {version} " is in force."</p> }
            .into_any(),
        all(notes),
        block("card pad", [sentences(&applied.changes, MOST_SENTENCES)]),
        changed_bars::cards(values, visit.cluster()),
    ])
}
