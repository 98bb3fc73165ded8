//! Changes that would start the waiting work, each linking to the page that tries it.

use super::ExplanationSubject;
use crate::prelude::*;

/// The waiting tasks that `answer` is about, as the parameters of `/fit`.
pub fn fit_params(answer: &Explanation) -> Params {
    let app = answer.app.as_deref().unwrap_or_default();
    let name = match (&answer.task, app.split_once('/')) {
        (Some(task), Some((namespace, _))) => format!("{namespace}/{task}"),
        _ => app.to_owned(),
    };
    param("instead", name)
}

pub fn suggestions_card(
    suggestions: &[Suggestion],
    subject: ExplanationSubject,
    form: &Params,
) -> AnyView {
    let item = |suggestion: &Suggestion| {
        let button = match with_suggestion(form, suggestion) {
            Some(form) if subject == ExplanationSubject::NewWork => {
                button_link(form.url("/fit"), "Try it")
            }
            Some(form) => button_link(form.url("/fit"), "Try as new work"),
            None => when(!suggestion.changes.is_empty(), || {
                button_link(what_if_url(&suggestion.changes, subject, form), "See what it changes")
            }),
        };
        let fragment = suggestion.manifest.clone().map_or_else(nothing, |fragment| {
            view! { <pre class="fragment">{fragment}</pre> }.into_any()
        });
        view! { <li class="with-action"><p>{prose(&suggestion.message)}</p> {button} {fragment}</li> }
            .into_any()
    };
    when(!suggestions.is_empty(), || {
        let list = view! { <ul class="entries">{all(suggestions.iter().map(item))}</ul> };
        let tools = all([muted("Each was tried on a copy"), help_link("explain#suggestions")]);
        card("What would start it", tools, [list.into_any()])
    })
}

/// The what-if that makes `changes`, after any in `form`, and shows what becomes of the work.
fn what_if_url(changes: &[String], subject: ExplanationSubject, form: &Params) -> String {
    let plan = changes.iter().fold(form.only(&["change"]), |plan, line| plan.plus("change", line));
    let plan = match form.get("instead").filter(|_| subject == ExplanationSubject::Application) {
        Some(name) => plan.plus("app", name),
        None => plan.plus("work", form.without("change")),
    };
    plan.url("/whatif")
}

/// `form` with the change of `suggestion`; `None` if no field can make that change.
fn with_suggestion(form: &Params, suggestion: &Suggestion) -> Option<Params> {
    let Suggestion { resources, count, partition, selector, tolerations, .. } = suggestion;
    let fields = [
        ("resources", resources.as_ref().map(|resources| resources.without_own_slot().spell())),
        ("count", count.map(|count| count.to_string())),
        ("partition", partition.as_ref().map(ToString::to_string)),
        ("selector", selector.as_ref().map(ToString::to_string)),
    ];
    let fields: Vec<_> =
        fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    if fields.is_empty() && tolerations.is_empty() {
        return None;
    }
    let form = tolerations.iter().fold(form.clone(), |form, added| form.plus("tolerate", added));
    Some(fields.into_iter().fold(form, |form, (name, value)| match value.is_empty() {
        true => form.without(name).plus("clear", name),
        false => form.with(name, value),
    }))
}
